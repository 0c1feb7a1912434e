"""The turn: a lock in the ledger that one run of a pipeline holds from before it compares until it is recorded.

It makes each run start from what the last one released. Once its holder has ended, another run may take it.
"""

from tieout.errors import OutOfTurn
from tieout.pipeline.state import clock, freshness
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.ledger import DeliveryIds, Ledger, Release, Turn, update_ledger
from tieout.pipeline.state.run import Run


def confirm_turn(context: Context, run: Run) -> Ledger:
    """Return the ledger, or raise OutOfTurn. Steps call this, since a redrive can resume a run that lost its turn."""
    # Another run may have seen this one as ended, just before its redrive. Writing makes that run's takeover fail.
    return update_ledger(context, lambda ledger: require_turn(context, ledger, run), always_write=True)


def end_turn(context: Context, run: Run) -> None:
    def end(ledger: Ledger) -> None:
        if ledger.turn and ledger.turn.execution == run.execution:
            ledger.turn = None

    update_ledger(context, end)


def renew_turn(context: Context, execution: str) -> None:
    """Stamp the turn with the time, to show that the local run that holds it is still alive."""

    def renew(ledger: Ledger) -> None:
        if ledger.turn and ledger.turn.execution == execution:
            ledger.turn.renewed = clock.now()

    update_ledger(context, renew)


def offer_turn(context: Context, ledger: Ledger, run: Run) -> str | None:
    """Give the run the turn in `ledger` and return None, or return the running execution that keeps it."""
    if ledger.turn and run.is_peer(holder := ledger.turn.execution):
        if holder == run.execution:
            return None
        if context.host.keeps_turn(holder, ledger.turn.renewed):
            return holder
        # If the holder died after its downstream steps, consumers have its changes, so record its release for it.
        if (finished := context.host.unrecorded_release(holder)) and not ledger.has_recorded(finished.id):
            overtaken = context.spec.uses_previous and finished.turn.revision != ledger.revision
            if not overtaken:
                add_release(context, ledger, finished)
    ledger.turn = Turn(execution=run.execution, renewed=None if context.host.deployed else clock.now())
    return None


def require_turn(context: Context, ledger: Ledger, run: Run) -> Ledger:
    """Give the run the turn in `ledger`. Raise OutOfTurn if another keeps it, or has overtaken this run."""
    if other := offer_turn(context, ledger, run):
        raise OutOfTurn(f"Another run has the turn: {other}. Redrive this one when that has ended.")
    if _is_overtaken(context, ledger, run):
        raise OutOfTurn(
            "Another run was released after this one's turn began, so this one's results no longer apply. "
            f"Start a new run if you still need the results for {run.result.date}."
        )
    return ledger


def add_release(context: Context, ledger: Ledger, run: Run) -> None:
    """Announce the run's release, and add it to `ledger`."""
    spec, now = context.spec, clock.now()
    # Announced first: if the write then fails, the event is repeated rather than lost.
    context.host.announce(run)
    plans = {label: plan for label, plan in run.plans.items() if plan}
    if former := {label: plan.continues for label, plan in plans.items() if plan.continues is not None}:
        ledger.hand_over(former, staying=[label for label, plan in plans.items() if plan.delivery])
    settings = ledger.continued | {label: plan.continues_setting for label, plan in plans.items()}
    ledger.continued = {label: setting for label, setting in settings.items() if setting is not None}
    result = run.result
    release = Release(
        scheduled_time=run.time,
        run_id=run.id,
        newest_seen=freshness.times_to_record(ledger, run, now),
        recorded=now,
        counts=result.counts,
        counts_by_name={name: it.counts for name, it in (result.comparisons or {}).items()},
        rejected=ledger.rejected(run.time),
        accepted=run.accept,
        rolled_back_to=result.rolled_back_to,
        by=run.by,
        reason=run.reason,
    )
    ids = {label: DeliveryIds(delivery=it.delivery, baseline=it.baseline) for label, it in plans.items() if it.delivery}
    ledger.add(release.with_stored(ids), spec.deliveries_to_keep)


def _is_overtaken(context: Context, ledger: Ledger, run: Run) -> bool:
    """Whether a release since the run's turn began makes its results out of date. With `previous`, any does."""
    if context.spec.uses_previous:
        return ledger.revision != run.turn.revision
    since = ledger.released_since(run.turn.revision)
    same_time = any(release.scheduled_time == run.time for release in since)
    return same_time or freshness.file_was_released(context.spec, since, run)
