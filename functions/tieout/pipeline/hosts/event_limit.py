"""Finds checks that could pass Step Functions' limit on an execution's events, which ends a run with no verdict."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import timedelta
from math import ceil

from tieout.checks.spec import LONGEST_WAIT
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.steps.take_turn import MOST_TRIES
from tieout.settings import format_duration

RETRIES = 3

_SECOND = timedelta(seconds=1)
_MOST_EVENTS = 25_000
_EVENTS_PER_LOOP = 9 + 3 * RETRIES
_EVENTS_OUTSIDE_LOOPS = 500
_LOOPS_PER_COMPARISON = 5
"""Each of several comparisons calls up to this many tasks, none of which makes more events than a check's loop."""
_MOST_CHECKS = (_MOST_EVENTS - _EVENTS_OUTSIDE_LOOPS) // _EVENTS_PER_LOOP


def history_overflow(specs: Sequence[PipelineSpec], *, takes_turns: bool) -> str | None:
    """Advice on what to change if one state machine's checks could pass the limit. None if they fit."""
    allowed = _MOST_CHECKS - (MOST_TRIES if takes_turns else 0)
    allowed -= _LOOPS_PER_COMPARISON * sum(len(spec.named_comparisons) for spec in specs)
    # With no schedule, a run may be given any time of day.
    spans = [
        (check, spec.longest_wait(check) if spec.schedule or check.max_checks else LONGEST_WAIT)
        for spec in specs
        for check in spec.check
    ]

    def checks_at(shortest: timedelta) -> list[int]:
        return [ceil(span / max(check.every, shortest)) + 1 for check, span in spans]

    needed = sum(checks_at(timedelta(0)))
    if needed <= allowed:
        return None
    intervals = range(LONGEST_WAIT // _SECOND)
    every = _SECOND * bisect_left(intervals, True, key=lambda seconds: sum(checks_at(seconds * _SECOND)) <= allowed)
    fewer = [
        f", and max_checks = {count} in place of {check.max_checks}"
        for (check, _), count in zip(spans, checks_at(every), strict=True)
        if check.max_checks and count < check.max_checks
    ]
    return (
        f"one run could make {needed:,} checks, and with retries an execution's history holds only {allowed:,}. "
        f'The smallest interval that fits is every = "{format_duration(every)}"{"".join(fewer)}.'
    )
