"""Decides whether a finished comparison is rejected. The reasons reach alerts, so they hold no row values."""

from collections.abc import Iterator, Sequence

from tieout.comparison.columns import SchemaChange
from tieout.comparison.explain.column_checks import listed
from tieout.comparison.limits import passed_limits
from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import Tally


def reasons_to_reject(
    tally: Tally, options: CompareOptions, changes: Sequence[SchemaChange], resent_from: str | None
) -> Iterator[str]:
    """Yield a sentence for each reason. `resent_from` is the date of an earlier delivery with B's very bytes."""
    yield from passed_limits(options.fail_over, tally.counts, tally.rows)
    if changes and options.on_schema_change == "fail":
        yield f'The columns changed, and on_schema_change is "fail": {listed(list(map(str, changes)))}.'
    if options.on_unchanged == "fail":
        if resent_from:
            yield f'B has the same bytes as the delivery of {resent_from}, and on_unchanged is "fail".'
        elif not any(tally.counts[output] for output in ("in_a_only", "different", "in_b_only")):
            yield 'No row was added, removed or changed, and on_unchanged is "fail".'
