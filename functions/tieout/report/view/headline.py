"""The top of the report: the verdict, why, and what to do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tieout.comparison.summary import Summary
from tieout.comparison.values.display import count_of
from tieout.comparison.verdict import PassedLimit, passed_limits
from tieout.report.finished import FinishedComparison

Tone = Literal["good", "neutral", "notice", "bad"]

# What one row did, and what several did.
_BETWEEN_SIDES = {
    "in_a_only": ("of A is missing from B", "of A are missing from B"),
    "same": ("is the same", "are the same"),
    "different": ("differs", "differ"),
    "in_b_only": ("of B is missing from A", "of B are missing from A"),
    "error": ("could not be read", "could not be read"),
}
_AGAINST_PREVIOUS = _BETWEEN_SIDES | {
    "in_a_only": ("was removed", "were removed"),
    "same": ("is unchanged", "are unchanged"),
    "different": ("changed", "changed"),
    "in_b_only": ("was added", "were added"),
}


@dataclass(frozen=True)
class Headline:
    tone: Tone
    title: str
    reasons: tuple[str, ...] = ()
    """The limits that were passed, and whatever else the title must not be read without."""
    remarks: tuple[str, ...] = ()
    command: str | None = None
    """What to type next. The last remark leads up to it."""


def headline_of(finished: FinishedComparison) -> Headline:
    summary = finished.summary
    limits = plain_reasons(summary, finished.is_against_previous) if finished.applies_limits else ()
    gaps = list(_gaps(finished))
    if verdict := _verdict(finished):
        tone, title = verdict
    elif gaps:
        tone, title = "notice", gaps.pop(0)
    else:
        tone, title = _outcome(summary)
    return Headline(
        tone="notice" if gaps and tone != "bad" else tone,
        title=title,
        reasons=(*limits, *(f"{gap}." for gap in gaps)),
        remarks=tuple(_remarks(finished)),
        command=finished.occasion.accept_command if summary.status == "rejected" else None,
    )


def limits_passed_by(summary: Summary) -> Iterator[PassedLimit]:
    return passed_limits(summary.counts, summary.rows, summary.options.get("fail_over", {}))


def plain_reasons(summary: Summary, is_against_previous: bool = False) -> tuple[str, ...]:
    """The summary's `over_limit`, with what happened to the rows in place of each output's name."""
    plain = {str(it): _plainly(it, is_against_previous) for it in limits_passed_by(summary)}
    return tuple(plain.get(sentence, sentence) for sentence in summary.over_limit)


def _plainly(passed: PassedLimit, is_against_previous: bool) -> str:
    share = passed.share
    if is_against_previous:
        share = share.replace("A's", "the previous delivery's").replace("B's", "this delivery's")
    happened = (_AGAINST_PREVIOUS if is_against_previous else _BETWEEN_SIDES)[passed.output][passed.count != 1]
    return f"{count_of(passed.count, 'row')} {happened}{f': {share}' * bool(share)}. The limit is {passed.limit}."


def _verdict(finished: FinishedComparison) -> tuple[Tone, str] | None:
    """The title of a run that was stopped, or that no limit could stop."""
    summary, occasion = finished.summary, finished.occasion
    if summary.status == "rejected":
        return "bad", "Rejected: nothing was released" if summary.pipeline else "Rejected"
    if occasion.rollback_to:
        return "neutral", f"Rollback to the delivery of {occasion.rollback_to}"
    if finished.is_first_run:
        return "neutral", f"First run: {count_of(summary.rows['b'], 'row')}, and nothing yet to compare with"
    if summary.over_limit:
        return "notice", f"{'Accepted' if occasion.by or occasion.reason else 'Let through'} over its limits"
    return None


def _gaps(finished: FinishedComparison) -> Iterator[str]:
    """What was missing from the comparison: rows that could not be read, and sides with no rows."""
    rows, unreadable = finished.summary.rows, finished.summary.counts["error"]
    failed = {side: finished.tally.notes[side].unreadable_count for side in rows}
    if unreadable:
        shares = [f"{n:,} of {count_of(n + rows[side], 'row')} in {side.upper()}" for side, n in failed.items() if n]
        yield f"{' and '.join(shares)} could not be read"
    empty = [side.upper() for side in rows if not rows[side] + failed[side]]
    if finished.is_first_run:
        empty = [side for side in empty if side != "A"]
    if empty:
        yield f"{empty[0]} is empty" if len(empty) == 1 else "Both sides are empty, so nothing was compared"


def _outcome(summary: Summary) -> tuple[Tone, str]:
    if not summary.differences:
        return "good", "No differences"
    found = count_of(summary.differences, "difference")
    return ("good", f"Within its limits, with {found}") if summary.options["fail_over"] else ("neutral", found)


def _remarks(finished: FinishedComparison) -> Iterator[str]:
    summary, occasion = finished.summary, finished.occasion
    if summary.counts["error"] and all(summary.rows.values()):
        yield f"The rows that could be read have {count_of(summary.differences, 'difference')}."
    if summary.status == "rejected":
        if summary.pipeline:
            yield "If the data is wrong, have it corrected and run again." + (
                " If these changes are real, accept them:" if occasion.accept_command else ""
            )
        return
    if occasion.by or occasion.reason:
        who = f"{'Rolled back' if occasion.rollback_to else 'Accepted'}{f' by {occasion.by}' * bool(occasion.by)}"
        yield f"{who}: “{occasion.reason}”" if occasion.reason else f"{who}."
    if occasion.rollback_to:
        yield "The changes below undo what was released after it. No limit applies to a rollback."
    elif finished.is_first_run:
        yield "Every row counts as added, and no limit applies."
    if summary.pipeline:
        others = " The run's other comparisons must pass too." if occasion.comparison else ""
        yield f"This page is written before the run's steps, so it does not show whether they released it.{others}"
