"""Says in a sentence what a comparison found, for the views that have only its summary."""

from tieout.comparison.summary import Summary
from tieout.comparison.values.display import count_of

_WORDS = {"in_a_only": "in A only", "different": "different", "in_b_only": "in B only"}


def finding_of(summary: Summary) -> str:
    """It never says "No differences" of rows that were not compared. It holds nothing that a user wrote."""
    counts, unreadable = summary.counts, summary.counts["error"]
    empty = [side.upper() for side, rows in summary.rows.items() if not rows]
    rows = "readable rows" if unreadable else "rows"
    if len(empty) == len(summary.rows):
        found = f"Nothing was compared: neither side has any {rows}."
    elif summary.differences:
        parts = ", ".join(f"{counts[output]:,} {words}" for output, words in _WORDS.items() if counts[output])
        found = "".join(f"{side} has no {rows}. " for side in empty)
        found += f"{count_of(summary.differences, 'difference')}: {parts}."
    else:
        found = "No differences among the readable rows." if unreadable else "No differences."
    return f"{count_of(unreadable, 'row')} could not be read. {found}" if unreadable else found
