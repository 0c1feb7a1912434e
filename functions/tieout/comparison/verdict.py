"""Decides whether a finished comparison is rejected. The reasons reach alerts, so they hold no row values."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from tieout.comparison.columns import SchemaChange
from tieout.comparison.explain.column_checks import listed
from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import Tally
from tieout.comparison.values.display import count_of


def reasons_to_reject(
    tally: Tally, options: CompareOptions, changes: Sequence[SchemaChange], resent_from: str | None
) -> Iterator[str]:
    """Yield a sentence for each reason. `resent_from` is the date of an earlier delivery with B's very bytes."""
    for output, limit in options.fail_over.items():
        yield from _passed_limit(tally, output, limit)
    if changes and options.on_schema_change == "fail":
        yield f'The columns changed, and on_schema_change is "fail": {listed(list(map(str, changes)))}.'
    if options.on_unchanged == "fail":
        if resent_from:
            yield f'B has the same bytes as the delivery of {resent_from}, and on_unchanged is "fail".'
        elif not any(tally.counts[output] for output in ("in_a_only", "different", "in_b_only")):
            yield 'No row was added, removed or changed, and on_unchanged is "fail".'


def _passed_limit(tally: Tally, output: str, limit: int | str) -> Iterator[str]:
    """Yield a sentence if the output's count is above its limit, which is a count or a percentage like "2%"."""
    count = tally.counts.get(output, 0)
    found = f"{output} has {count_of(count, 'row')}"
    if isinstance(limit, int):
        if count > limit:
            yield f"{found}, over the limit of {limit:,}."
        return
    if output == "error":
        whole, whose = tally.rows["a"] + tally.rows["b"] + count, "both sides'"
    else:
        whole, whose = (tally.rows["b"], "B's") if output == "in_b_only" else (tally.rows["a"], "A's")
    allowed = Fraction(limit.removesuffix("%"))
    if count * 100 > allowed * whole:
        share = _percentage_above(Fraction(count * 100, whole), allowed)
        yield f"{found}, {share} of {whose} {whole:,}, over the limit of {limit}."


def _percentage_above(share: Fraction, limit: Fraction) -> str:
    """The share as text, with enough decimals that it does not read as equal to the limit."""
    places = next((places for places in range(1, 15) if round(share, places) > limit), 15)
    return f"{float(share):.{places}f}".removesuffix(".0") + "%"
