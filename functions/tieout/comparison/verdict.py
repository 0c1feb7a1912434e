"""Decides whether a finished comparison is rejected. The reasons reach alerts, so they hold no row values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from tieout.comparison.columns import SchemaChange
from tieout.comparison.explain.column_checks import listed
from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import Tally
from tieout.comparison.values.display import count_of


@dataclass(frozen=True)
class PassedLimit:
    output: str
    count: int
    limit: str
    share: str = ""
    """Where the limit is a percentage, the count as one, like "10% of A's 100"."""

    def __str__(self) -> str:
        found = ", ".join(filter(None, (count_of(self.count, "row"), self.share)))
        return f"{self.output} has {found}, over the limit of {self.limit}."


def reasons_to_reject(
    tally: Tally, options: CompareOptions, changes: Sequence[SchemaChange], resent_from: str | None
) -> Iterator[str]:
    """Yield a sentence for each reason. `resent_from` is the date of an earlier delivery with B's very bytes."""
    yield from map(str, passed_limits(tally.counts, tally.rows, options.fail_over))
    if changes and options.on_schema_change == "fail":
        yield f'The columns changed, and on_schema_change is "fail": {listed(list(map(str, changes)))}.'
    if options.on_unchanged == "fail":
        if resent_from:
            yield f'B has the same bytes as the delivery of {resent_from}, and on_unchanged is "fail".'
        elif not any(tally.counts[output] for output in ("in_a_only", "different", "in_b_only")):
            yield 'No row was added, removed or changed, and on_unchanged is "fail".'


def passed_limits(
    counts: Mapping[str, int], rows: Mapping[str, int], limits: Mapping[str, int | str]
) -> Iterator[PassedLimit]:
    """Yield each of the `fail_over` limits that its output's count is above."""
    for output, limit in limits.items():
        count = counts.get(output, 0)
        if output == "error":
            whole, whose = rows["a"] + rows["b"] + count, "both sides'"
        else:
            whole, whose = (rows["b"], "B's") if output == "in_b_only" else (rows["a"], "A's")
        if isinstance(limit, int):
            if count > limit:
                yield PassedLimit(output, count, f"{limit:,}")
        elif count * 100 > (allowed := Fraction(limit.removesuffix("%"))) * whole:
            # Under matches = "all", there can be more pairs than A has rows.
            part = "more than" if count > whole else f"{_percentage_above(Fraction(count * 100, whole), allowed)} of"
            yield PassedLimit(output, count, limit, f"{part} {whose} {whole:,}")


def _percentage_above(share: Fraction, limit: Fraction) -> str:
    """The share as text, with enough decimals that it does not read as equal to the limit."""
    places = next((places for places in range(1, 15) if round(share, places) > limit), 15)
    return f"{float(share):.{places}f}".removesuffix(".0") + "%"
