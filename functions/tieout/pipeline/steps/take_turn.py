"""Takes the pipeline's turn for a run, or says how long to wait for it."""

import random

from tieout.errors import OutOfTurn
from tieout.pipeline.state import freshness
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.kept.rollback import has_nothing_to_undo, rollback_time
from tieout.pipeline.state.ledger import Ledger, update_ledger
from tieout.pipeline.state.run import Run
from tieout.pipeline.state.turns import offer_turn

MOST_TRIES = 200
_WAIT_STEP_SECONDS = 5
_LONGEST_WAIT_SECONDS = 600


def take_turn(context: Context, run: Run) -> Run:
    """The run with the turn, or with `turn.waiting` set, or as a "duplicate" if it has nothing new to release."""
    run = run.but(check_keys=freshness.check_keys(context.spec))

    def take(ledger: Ledger) -> Run:
        if other := offer_turn(context, ledger, run):
            return _wait_behind(other, run)
        # Asked only now, since taking over from a dead run may have recorded its release.
        if _is_duplicate(context, ledger, run):
            ledger.turn = None
            return run.with_turn(waiting=False).with_result(status="duplicate")
        taken = run.with_turn(waiting=False, wait_seconds=0, behind=None, revision=ledger.revision)
        if run.rollback_of:  # The run that it waited for may have been released.
            time = rollback_time(ledger)
            return taken.with_result(scheduled_time=time, date=context.spec.date_of(time))
        return taken if context.spec.comparisons else taken.with_result(status="released")

    return update_ledger(context, take)


def _is_duplicate(context: Context, ledger: Ledger, run: Run) -> bool:
    """Whether the run's time or `fresh` file was released. A person may repeat a time, but not an earlier file."""
    if run.rollback_of:
        return has_nothing_to_undo(ledger, run)
    if run.deliberate:
        earlier = [release for release in ledger.releases if release.scheduled_time < run.time]
        return freshness.file_was_released(context.spec, earlier, run)
    return ledger.has_released(run.time) or freshness.file_was_released(context.spec, ledger.releases, run)


def _wait_behind(other: str, run: Run) -> Run:
    tries = run.turn.tries + 1
    if tries >= MOST_TRIES:
        raise OutOfTurn(f"An earlier run still has the turn: {other}. Stop it or let it end, then redrive this one.")
    # The waits are spread out. If runs all tried again at once, only one would get the turn in each round.
    spread = random.Random(f"{run.id} {tries}").uniform(0.5, 1.5)
    wait = round(min(tries * _WAIT_STEP_SECONDS, _LONGEST_WAIT_SECONDS) * spread)
    return run.with_turn(waiting=True, wait_seconds=wait, tries=tries, behind=other)
