"""What changed, field by field."""

from dataclasses import dataclass, replace
from decimal import Context, Decimal

from tieout.comparison.changes.found import CommonChange, Example, FieldChanges, Totals
from tieout.comparison.notes import EXACT
from tieout.comparison.values.display import count_of
from tieout.report.finished import FinishedComparison
from tieout.report.view.counts import share_of
from tieout.report.view.sizes import as_many_as_fit
from tieout.report.view.values import Shown, ShownChange, length_of, shown_change, shown_key

_MOST_IN_FULL = 60
_MOST_LINES = 5
_SURELY_COMMON = 10
_DIGITS, _MOST_DIGITS = 12, 30


@dataclass(frozen=True)
class KeyedChange:
    key: tuple[Shown, ...]
    change: ShownChange


@dataclass(frozen=True)
class CountedChange:
    count: str
    change: ShownChange


@dataclass(frozen=True)
class ShownTotals:
    over: str
    left_out: int
    a: str
    b: str
    net: str
    largest_gap: str | None
    largest_at: KeyedChange | None


@dataclass(frozen=True)
class ShownField:
    path: str
    count: int
    is_estimate: bool
    share: str
    percent: float
    examples: tuple[KeyedChange, ...] = ()
    commonest: tuple[CountedChange, ...] = ()
    totals: ShownTotals | None = None


@dataclass(frozen=True)
class FieldList:
    count: int
    in_full: tuple[ShownField, ...]
    in_brief: tuple[ShownField, ...]
    """The fields that changed less, with one example at most."""
    left_out: int


def fields_of(finished: FinishedComparison) -> FieldList:
    counts, samples = finished.summary.counts, finished.rules.options.samples
    pairs = counts["same"] + counts["different"]
    changes = finished.tally.changes
    in_full = as_many_as_fit((_in_full(it, pairs, samples) for it in changes[:_MOST_IN_FULL] if samples), _size_of)
    in_brief = as_many_as_fit((_field(it, pairs, min(samples, 1)) for it in changes[len(in_full) :]), _size_of)
    return FieldList(len(changes), in_full, in_brief, len(changes) - len(in_full) - len(in_brief))


def _field(
    found: FieldChanges,
    pairs: int,
    examples: int,
    commonest: tuple[CountedChange, ...] = (),
    totals: ShownTotals | None = None,
) -> ShownField:
    shown = tuple(map(_keyed, found.examples[:examples]))
    share, percent = share_of(found.count, pairs), round(100 * found.count / pairs, 1)
    return ShownField(found.path, found.count, found.is_estimate, share, percent, shown, commonest, totals)


def _in_full(found: FieldChanges, pairs: int, samples: int) -> ShownField:
    lines = min(samples, _MOST_LINES)
    commonest = tuple(
        CountedChange(f"{'at least ' * (not it.is_exact)}{it.count:,}", _change(it))
        for it in found.commonest[:lines]
        if it.count > 1 and it.count >= min(_SURELY_COMMON, found.count / 100)
    )
    return _field(found, pairs, lines, commonest, _totals(found.totals, found.count) if found.totals else None)


def _keyed(example: Example) -> KeyedChange:
    return KeyedChange(shown_key(example.key), _change(example))


def _change(found: Example | CommonChange) -> ShownChange:
    change = shown_change(found.a, found.b)
    return replace(change, note="Only the part around the first difference is shown") if found.is_cut else change


def _totals(totals: Totals, changed: int) -> ShownTotals:
    return ShownTotals(
        over=f"{totals.pairs:,} of " * (totals.pairs < changed) + f"the {count_of(changed, 'changed row')}",
        left_out=totals.left_out,
        a=_figure(totals.a),
        b=_figure(totals.b),
        net=_figure(EXACT.subtract(totals.b, totals.a), "+"),
        largest_gap=None if totals.largest_gap is None else _figure(totals.largest_gap, "+"),
        largest_at=_keyed(totals.largest_at) if totals.largest_at else None,
    )


def _figure(number: Decimal, sign: str = "") -> str:
    """Exact to at least four decimal places, if it is of any ordinary size."""
    digits = min(max(_DIGITS, number.adjusted() + 5), _MOST_DIGITS)
    context = Context(prec=digits)
    is_plain = abs(number.adjusted()) < digits
    rounded = context.plus(number) if is_plain else context.normalize(number)
    spelled = format(rounded, f"{sign * bool(number)},{'f' if is_plain else 'g'}")
    return spelled if rounded == number else f"about {spelled}"


def _size_of(field: ShownField) -> int:
    keys = (part for it in field.examples for part in it.key)
    changes = [it.change for it in field.examples] + [it.change for it in field.commonest]
    return 150 + len(field.path) + length_of(*keys, *(side for it in changes for side in (it.a, it.b)))
