"""Runs of one pipeline take turns from comparing to recording, so that each starts from what the last one released.

A turn is free once its execution has ended, which the host tells.
"""

import random

from tieout.errors import DownstreamFailed, OutOfTurn
from tieout.pipeline.state import clock, freshness
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.deliveries import prune_deliveries
from tieout.pipeline.state.ledger import Ledger, Release, Turn, update_ledger
from tieout.pipeline.state.run import Run

MOST_TRIES = 200
_WAIT_STEP_SECONDS = 5
_LONGEST_WAIT_SECONDS = 600


def take_turn(context: Context, run: Run) -> Run:
    run = run.but(check_keys=freshness.check_keys(context.spec))

    def take(ledger: Ledger) -> Run:
        if other := _take(context, ledger, run):
            return _wait_behind(other, run)
        # Asked only now, since taking over from a dead run may have recorded its release.
        if _is_duplicate(context, ledger, run):
            ledger.turn = None
            return run.with_turn(waiting=False).with_result(status="duplicate")
        taken = run.with_turn(waiting=False, wait_seconds=0, behind=None, revision=ledger.revision)
        return taken if context.spec.compare else taken.with_result(status="released")

    return update_ledger(context, take)


def confirm_turn(context: Context, run: Run) -> Ledger:
    """Raise OutOfTurn unless the run may go on. A redrive can resume a run long after it lost its turn."""

    def confirm(ledger: Ledger) -> Ledger:
        _confirm(context, ledger, run)
        return ledger

    # The write defeats a run that saw this one ended, just before its redrive, and is about to take over.
    return update_ledger(context, confirm, always_write=True)


def end_turn(context: Context, run: Run) -> None:
    def end(ledger: Ledger) -> None:
        if ledger.turn and ledger.turn.execution == run.execution:
            ledger.turn = None

    update_ledger(context, end)


def renew_turn(context: Context, execution: str) -> None:
    def renew(ledger: Ledger) -> None:
        if ledger.turn and ledger.turn.execution == execution:
            ledger.turn.renewed = clock.now()

    update_ledger(context, renew)


def fail_or_resume(context: Context, run: Run, step: str, error: str, *, redriven: bool) -> Run:
    """Fails the run when a downstream step has failed. A redrive calls this again, and then it leads back to the step.

    Redriving the step itself would apply old changes on top of those that a later run has released since.
    """
    if not redriven:
        raise DownstreamFailed(
            f'"{step}" failed with {error}; its cause is on that state. The delivery was not recorded as released.'
        )
    confirm_turn(context, run)
    return run


def record(context: Context, run: Run) -> Run:
    """Make the delivery the next baseline. Safe to repeat."""
    run = run.but(check_keys=freshness.check_keys(context.spec))

    def add(ledger: Ledger) -> Ledger | None:
        if not _is_recorded(ledger, run):
            if context.spec.uses_previous:
                _confirm(context, ledger, run)
            _add_release(context, ledger, run)
        return ledger if ledger.turn and ledger.turn.execution == run.execution else None

    # Outside its turn, a run might prune the copy that another has just made. The write is as in `confirm_turn`.
    ledger = update_ledger(context, add, always_write=True)
    if ledger and context.spec.compare and context.spec.uses_previous:
        prune_deliveries(context, ledger.needed_deliveries(context.spec.compare.keep))
    end_turn(context, run)
    return run


def _take(context: Context, ledger: Ledger, run: Run) -> str | None:
    """Give the run the turn, or return the running execution that has it."""
    if ledger.turn and run.is_peer(holder := ledger.turn.execution):
        if holder == run.execution:
            return None
        if context.host.keeps_turn(holder, ledger.turn.renewed):
            return holder
        # Consumers already have that run's changes, so the next comparison has to start from its delivery.
        if (finished := context.host.unrecorded_release(holder)) and not _is_recorded(ledger, finished):
            overtaken = context.spec.uses_previous and finished.turn.revision != ledger.revision
            if not overtaken:
                _add_release(context, ledger, finished)
    ledger.turn = Turn(execution=run.execution, renewed=None if context.host.deployed else clock.now())
    return None


def _confirm(context: Context, ledger: Ledger, run: Run) -> None:
    if other := _take(context, ledger, run):
        raise OutOfTurn(f"Another run has the turn: {other}. Redrive this one when that has ended.")
    if _is_overtaken(context, ledger, run):
        raise OutOfTurn(
            "Another run was released after this one's turn began, so this one's results no longer apply. "
            f"Start a new run if you still need the results for {run.result.date}."
        )


def _is_overtaken(context: Context, ledger: Ledger, run: Run) -> bool:
    """With `previous`, by any release. Otherwise by one for the same time, or of the same `fresh` file."""
    if context.spec.uses_previous:
        return ledger.revision != run.turn.revision
    since = ledger.released_since(run.turn.revision)
    same_time = any(release.scheduled_time == run.time for release in since)
    return same_time or freshness.file_was_released(context.spec, since, run)


def _is_duplicate(context: Context, ledger: Ledger, run: Run) -> bool:
    """A person may repeat a time, but not release the `fresh` file of an earlier one."""
    if run.deliberate:
        earlier = [release for release in ledger.releases if release.scheduled_time < run.time]
        return freshness.file_was_released(context.spec, earlier, run)
    return ledger.has_released(run.time) or freshness.file_was_released(context.spec, ledger.releases, run)


def _wait_behind(other: str, run: Run) -> Run:
    tries = run.turn.tries + 1
    if tries >= MOST_TRIES:
        raise OutOfTurn(f"An earlier run still has the turn: {other}. Stop it or let it end, then redrive this one.")
    # Runs that started together must not come back together, or only one would get on in each round.
    spread = random.Random(f"{run.id} {tries}").uniform(0.5, 1.5)
    wait = round(min(tries * _WAIT_STEP_SECONDS, _LONGEST_WAIT_SECONDS) * spread)
    return run.with_turn(waiting=True, wait_seconds=wait, tries=tries, behind=other)


def _is_recorded(ledger: Ledger, run: Run) -> bool:
    return any(release.run_id == run.id for release in ledger.releases)


def _add_release(context: Context, ledger: Ledger, run: Run) -> None:
    spec, now = context.spec, clock.now()
    # Announced first: if the write then fails, the event is repeated rather than lost.
    context.host.announce(run)
    release = Release(
        scheduled_time=run.time,
        run_id=run.id,
        newest_seen=freshness.times_to_record(run, now),
        recorded=now,
        delivery=run.plan.delivery if run.plan else None,
        baseline=run.plan.baseline if run.plan else None,
    )
    ledger.add(release, spec.compare.keep if spec.compare else 0)
