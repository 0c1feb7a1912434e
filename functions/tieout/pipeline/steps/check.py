"""Tries one of a run's checks once, and says whether to wait and try again."""

from datetime import datetime

from tieout.checks.poll import Decision, poll
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.run import CheckProgress, Run


def check_once(context: Context, run: Run, index: int, now: datetime) -> CheckProgress:
    if run.rollback_of:
        return CheckProgress(waiting=False, note="A rollback waits for no data.")
    check = context.check_at(index, run.time)
    decision = poll(
        check,
        context.source_at(check, run.time),
        run.check.state,
        scheduled_time=run.time,
        deadline=run.deadlines[index],
        zone=context.spec.zone,
        now=now,
        last_released=run.last_released[index],
        is_fetched=context.spec.source_of(check) in map(context.spec.source_of, context.spec.fetched_sides.values()),
    )
    return progress_of(decision)


def progress_of(decision: Decision) -> CheckProgress:
    flags = {"waiting": decision.outcome == "wait", "skipped": decision.outcome == "skip"}
    return CheckProgress.model_validate(vars(decision) | flags)
