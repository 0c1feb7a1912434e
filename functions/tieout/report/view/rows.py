"""The sample rows of each output."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from tieout.comparison.keys import EVERY_COLUMN, SideName
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.comparison.values.display import spell
from tieout.comparison.values.kinds import MISSING, Row
from tieout.comparison.values.lookalikes import looks_of, unseen_difference
from tieout.comparison.whole_rows import whole_row_key
from tieout.report.finished import LeavesOf
from tieout.report.view.sizes import as_many_as_fit
from tieout.report.view.values import Shown, ShownChange, length_of, shown_change, shown_key, shown_value

_MOST_COLUMNS = 200
_MOST_CHANGES = 2000
_MOST_FOR_CONTEXT, _CONTEXT_WIDTH = 6, 48
_CHARACTERS_ACROSS = 160
_WRAPS_AT, _WIDEST_CELL = 12, 48


@dataclass(frozen=True)
class ChangedRow:
    key: tuple[Shown, ...]
    changes: tuple[tuple[str, ShownChange], ...]
    changes_left_out: int
    context: tuple[tuple[str, Shown], ...]
    """A few of its other fields, to tell what the row is."""


@dataclass(frozen=True)
class SampleRow:
    cells: tuple[tuple[str, Shown], ...]
    note: str | None


@dataclass(frozen=True)
class SampleTable:
    columns: tuple[str, ...]
    columns_left_out: int
    rows: tuple[SampleRow, ...]
    is_wide: bool
    """Whether its columns cannot stand side by side on a page."""


def changed_rows(tally: Tally, rules: Rules, leaves_of: LeavesOf) -> tuple[ChangedRow, ...]:
    """Some of the sampled pairs, evenly spread, since the sample is in the order of the file."""
    if rules.keys.is_whole_row:
        columns = whole_row_key(list(tally.columns.values()), rules)
        rules = rules.matching_on(columns or rules.options.paths(EVERY_COLUMN))

    def size_of(row: ChangedRow) -> int:
        changes = (side for _, change in row.changes for side in (change.a, change.b))
        return length_of(*row.key, *changes, *(value for _, value in row.context))

    pairs = tally.changed_pairs
    wanted = min(rules.options.samples, len(pairs))
    spread = (pairs[index * len(pairs) // wanted] for index in range(wanted))
    return as_many_as_fit((_changed_row(a, b, rules, leaves_of) for a, b in spread), size_of)


def sample_table(output: str, tally: Tally, rules: Rules) -> SampleTable:
    side: SideName = "b" if output == "in_b_only" else "a"
    samples = tally.samples.get(output, [])[: rules.options.samples]
    present = dict.fromkeys(name for row in samples for name in rules.fields_of(row))
    keys = [path.name if path.name in present else path.steps[0] for path in rules.keys.paths[side]]
    ordered = list(dict.fromkeys(name for name in (*keys, *present) if name in present))
    columns = ordered[:_MOST_COLUMNS]
    others = {"in_a_only": "in_b_only", "in_b_only": "in_a_only"}.get(output, "")
    twins = _keys_by_looks(tally.samples.get(others, []) if samples else [], "a" if side == "b" else "b", rules)

    def shown(row: Row) -> SampleRow:
        fields = rules.fields_of(row)
        values = ((name, fields.get(name, MISSING)) for name in columns)
        cells = tuple((name, shown_key([it])[0] if name in keys else shown_value(it)) for name, it in values)
        return SampleRow(cells, _twin_note(_key_text(row, side, rules), side, twins))

    rows = as_many_as_fit(map(shown, samples), lambda row: sum(len(name) + length_of(it) for name, it in row.cells))
    return SampleTable(tuple(columns), len(ordered) - len(columns), rows, _width_of(columns, rows) > _CHARACTERS_ACROSS)


def _changed_row(a: Row, b: Row, rules: Rules, leaves_of: LeavesOf) -> ChangedRow:
    theirs, leaves = rules.fields_of(b), iter(leaves_of(rules, a, b))
    shown = list(islice(leaves, _MOST_CHANGES))
    left_out = Counter(name for name, *_ in leaves)
    not_context = {*(name for name, *_ in shown), *left_out, *(path.name for path in rules.keys.paths["b"])}
    context = [name for name, it in theirs.items() if name not in not_context and it is not None and it != ""]
    return ChangedRow(
        key=shown_key(rules.keys.values(a, "a")),
        changes=tuple((path, shown_change(x, y)) for _, path, x, y in shown),
        changes_left_out=left_out.total(),
        context=tuple((name, shown_value(theirs[name], _CONTEXT_WIDTH)) for name in context[:_MOST_FOR_CONTEXT]),
    )


def _key_text(row: Row, side: SideName, rules: Rules) -> str:
    return ", ".join(it if isinstance(it, str) else spell(it) for it in rules.keys.values(row, side))


def _keys_by_looks(rows: Sequence[Row], side: SideName, rules: Rules) -> dict[str, str]:
    return {looks_of(key): key for key in (_key_text(row, side, rules) for row in rows)}


def _twin_note(key: str, side: SideName, twins: dict[str, str]) -> str | None:
    """Says so if the other side has an unmatched row whose key looks like this one."""
    twin = twins.get(looks_of(key), key)
    unseen = unseen_difference(key, twin) if side == "a" else unseen_difference(twin, key)
    return unseen and f"A key in {'B' if side == 'a' else 'A'} differs from this one only in {unseen}"


def _width_of(columns: Sequence[str], rows: Sequence[SampleRow]) -> int:
    """About how many characters wide the table must be, if its cells wrap between words."""

    def least_width(text: str) -> int:
        longest_word = max(map(len, text.replace("-", "- ").split()), default=0)
        return max(min(longest_word, _WIDEST_CELL), min(len(text), _WRAPS_AT))

    texts = (["".join(piece.text for piece in cell) for _, cell in row.cells] for row in rows)
    return sum(max(map(least_width, column)) + 3 for column in zip(columns, *texts, strict=True))
