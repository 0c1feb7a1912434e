"""The count of each output, and in a `previous` pipeline its chart: the same count in earlier releases."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from tieout.comparison.summary import titles_to_show
from tieout.report.finished import FinishedComparison
from tieout.report.occasion import EarlierRun
from tieout.report.view.headline import limits_passed_by

_MOST_EARLIER = 30
_CHARTED = ("in_a_only", "different", "in_b_only")

BarKind = Literal["earlier", "accepted", "first", "now"]


@dataclass(frozen=True)
class ChartBar:
    kind: BarKind
    label: str
    count: int
    height: float
    """As a percentage of the chart's."""


@dataclass(frozen=True)
class CountTile:
    output: str
    title: str
    count: int
    share: str
    limit: str | None
    is_over: bool
    bars: tuple[ChartBar, ...]
    earlier_range: str | None
    """The least and the most that earlier releases had."""


@dataclass(frozen=True)
class ChartLegend:
    releases: int
    since: date
    kinds: frozenset[BarKind]


def tiles_of(finished: FinishedComparison) -> tuple[CountTile, ...]:
    counts = finished.summary.counts
    limits = finished.rules.options.fail_over if finished.applies_limits else {}
    over = {it.output for it in limits_passed_by(finished.summary) if it.output in limits}
    tiles = []
    for output in titles_to_show(counts["error"]):
        earlier = finished.occasion.earlier[-_MOST_EARLIER:] if output in _CHARTED else ()
        usual = [run.counts.get(output, 0) for run in earlier if _kind_of(run) != "first"]
        limit = limits.get(output)
        tile = CountTile(
            output=output,
            title=finished.titles[output],
            count=counts[output],
            share=_share_of_its_side(finished, output),
            limit=f"{limit:,}" if isinstance(limit, int) else limit,
            is_over=output in over,
            bars=_bars(earlier, output, counts[output], tallest=max(*usual, counts[output], 1)),
            earlier_range=" to ".join(f"{it:,}" for it in sorted({min(usual), max(usual)})) if usual else None,
        )
        tiles.append(tile)
    return tuple(tiles)


def legend_of(finished: FinishedComparison) -> ChartLegend | None:
    earlier = finished.occasion.earlier[-_MOST_EARLIER:]
    return ChartLegend(len(earlier), earlier[0].date, frozenset(map(_kind_of, earlier))) if earlier else None


def share_of(count: int, whole: int) -> str:
    """A percentage that reads as none or all only if it is."""
    percent = 100 * count / whole if whole else 0
    if 0 < percent < 0.1:
        return "under 0.1%"
    return "over 99.9%" if 99.9 < percent < 100 else f"{percent:.1f}".removesuffix(".0") + "%"


def _share_of_its_side(finished: FinishedComparison, output: str) -> str:
    rows, counts = finished.summary.rows, finished.summary.counts
    if output == "error":
        whole, name = rows["a"] + rows["b"] + counts["error"], "both sides"
    elif output in ("same", "different") and finished.rules.options.matches == "all":  # A row can be in many pairs.
        whole, name = counts["same"] + counts["different"], "pairs"
    else:
        whole, name = (rows["b"], "B") if output == "in_b_only" else (rows["a"], "A")
    return f"{share_of(counts[output], whole)} of {name}" if whole else ""


def _kind_of(run: EarlierRun) -> BarKind:
    """A release into nothing has every row added. It is left off the scale, where it would flatten the rest."""
    if run.counts.get("in_b_only") and not any(run.counts.get(it) for it in ("in_a_only", "same", "different")):
        return "first"
    return "accepted" if run.was_accepted else "earlier"


def _bars(earlier: Sequence[EarlierRun], output: str, count: int, tallest: int) -> tuple[ChartBar, ...]:
    def bar(kind: BarKind, label: str, count: int) -> ChartBar:
        return ChartBar(kind, label, count, round(100 * min(count / tallest, 1), 1))

    before = [bar(_kind_of(run), str(run.date), run.counts.get(output, 0)) for run in earlier]
    return (*before, bar("now", "This run", count)) if before else ()
