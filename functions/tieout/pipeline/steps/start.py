"""Starts a run: fixes its scheduled time, date and deadlines, so that no later step derives them from a clock."""

import hashlib
from datetime import datetime, timedelta

from tieout.checks.policy import deadline_for
from tieout.errors import BadInput
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.freshness import last_released
from tieout.pipeline.state.kept.rollback import date_of, release_to_restore, rollback_time
from tieout.pipeline.state.ledger import Ledger, read_ledger, update_ledger
from tieout.pipeline.state.run import Result, Run, RunInput

SCHEDULE_RETRIES = timedelta(hours=1)
"""How long the schedule keeps trying to start a run. Past that, the alarm is of more use than another try."""
_MARGIN = timedelta(minutes=5)


def start(context: Context, given: RunInput, *, execution: str, now: datetime, entry: str = "") -> Run:
    """A new run, a "skipped" one or a "duplicate". `entry` tells apart one execution's passes through a construct."""
    spec = context.spec
    ledger = Ledger() if context.standalone else read_ledger(context)
    restored = release_to_restore(context, ledger, given.rollback_to) if given.rollback_to else None
    time = rollback_time(ledger) if restored else scheduled_time(spec, given, now)
    day_off = None if restored else spec.why_day_off(time)
    if day_off and given.accept:
        raise BadInput(f"There is nothing to accept: {day_off}. Give the date of the run that was rejected.")
    if spec.uses_previous and not day_off and not restored:
        _refuse_the_future(spec, time, now)
    suffix = hashlib.sha256(f"{execution} {entry}".encode()).hexdigest()[:8]
    run = Run(
        execution=execution,
        result=Result(
            pipeline=spec.name,
            run_id=f"{time:%Y%m%dT%H%M%SZ}-{suffix}",
            date=spec.date_of(time),
            scheduled_time=time,
            rolled_back_to=date_of(spec, restored) if restored else None,
        ),
        deliberate=given.deliberate,
        accept=given.accept,
        release=given.release,
        rollback_of=restored.run_id if restored else None,
        by=given.by,
        reason=given.reason,
        deadlines=[deadline_for(check, time, spec.zone) for check in spec.check],
        last_released=last_released(spec, ledger, time),
    )
    if day_off:
        return run.with_result(status="skipped", skipped_because=day_off)
    if context.standalone or given.deliberate:
        return run
    claimed = update_ledger(context, lambda newest: _claim_firing(context, newest, run, now))
    return run if claimed else run.with_result(status="duplicate")


def scheduled_time(spec: PipelineSpec, given: RunInput, now: datetime) -> datetime:
    """The time that the input names, or the first firing of its date, or else the latest firing."""
    if given.scheduled_time:
        return given.scheduled_time
    return spec.firings.first_on(given.day) if given.day else spec.firings.latest(now)


def _refuse_the_future(spec: PipelineSpec, time: datetime, now: datetime) -> None:
    # A dated file may come a day early. With a fixed name, a future run would take today's file for a later delivery.
    is_dated = all(spec.is_dated(compare.b) for compare in spec.comparisons if compare.uses_previous)
    if time > now + (timedelta(days=1) if is_dated else _MARGIN):
        raise BadInput(
            f"{time:%Y-%m-%d %H:%M} UTC is in the future, and releasing it would hold back every run until then. "
            "Check the date."
        )


def _claim_firing(context: Context, ledger: Ledger, run: Run, now: datetime) -> bool:
    """Record this execution as the one for its scheduled time. False if that time is released, or another has it."""
    other = ledger.firings.get(run.time, run.execution)
    if ledger.has_released(run.time):
        return False
    if other != run.execution and run.is_peer(other):
        # Once the schedule's retries are over, this must be a person who reused a failed run's input in the console.
        from_schedule = now <= run.time + SCHEDULE_RETRIES + _MARGIN
        if context.host.is_running(other) or (from_schedule and context.host.began_releasing(other)):
            return False
    ledger.firings[run.time] = run.execution
    return True
