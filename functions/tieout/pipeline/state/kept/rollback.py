"""Plans a rollback: a run that compares the last release's delivery with an earlier one, and releases that again.

It takes the scheduled time of the newest release, as a correction does. So the next run starts from its delivery.
"""

from datetime import date, datetime

from tieout.errors import BadInput
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.kept.baseline import BaselineChoice
from tieout.pipeline.state.kept.deliveries import (
    as_side,
    find_delivery,
    is_same_delivery,
    load_delivery,
    stored_delivery_ids,
)
from tieout.pipeline.state.ledger import Ledger, Release
from tieout.pipeline.state.request import StoredSide
from tieout.pipeline.state.run import Run

_DATES_LISTED = 5


def release_to_restore(context: Context, ledger: Ledger, wanted: str) -> Release:
    """The release with this run id, or the last one of this date. BadInput if its deliveries are not kept."""
    spec = context.spec
    if not spec.uses_previous:
        raise BadInput(f'{spec.name} keeps no deliveries to roll back to. Only a pipeline with a = "previous" does.')
    if others := [it.label for it in spec.comparisons if not it.uses_previous]:
        raise BadInput(f'{others[0]} does not use a = "previous", so a rollback would have no result for it.')
    kept, delivered = stored_delivery_ids(context), [release for release in ledger.by_time() if release.stored]

    def is_kept(release: Release) -> bool:
        """Whether its deliveries are there, leaving aside those of comparisons that have since been taken out."""
        return all(ids.delivery in kept for label, ids in release.stored.items() if label in delivered[-1].stored)

    own = [release for release in delivered if not release.rolled_back_to]
    named = [it for it in delivered if it.run_id == wanted] or [it for it in own if str(date_of(spec, it)) == wanted]
    of_the_day = [it for it in delivered if str(spec.date_of(it.scheduled_time)) == wanted]
    if named and of_the_day and (last := of_the_day[-1]).rolled_back_to and last is not delivered[-1]:
        raise BadInput(
            f"{wanted} ended with a rollback to {last.rolled_back_to}, so it could mean either of two deliveries. "
            f"Give --to {last.run_id} for the one that was restored, or --to {named[-1].run_id} for the one undone."
        )
    if named and is_kept(named[-1]):
        return named[-1]
    dates = list(dict.fromkeys(str(date_of(spec, it)) for it in reversed(own) if is_kept(it)))
    listed = (
        ", ".join(dates[:_DATES_LISTED]) + f" and others back to {dates[-1]}" * (len(dates) > _DATES_LISTED)
        if dates
        else ""
    )
    fault = "its delivery is no longer kept (see `keep`)" if named else "no delivery was released for it"
    choices = f"These are kept: {listed}." if dates else "Nothing has been released here."
    raise BadInput(f"{spec.name} cannot roll back to {wanted}: {fault}. {choices}")


def date_of(spec: PipelineSpec, release: Release) -> date:
    """The date of the delivery that a release sent."""
    return release.rolled_back_to or spec.date_of(release.scheduled_time)


def rollback_time(ledger: Ledger) -> datetime:
    return ledger.by_time()[-1].scheduled_time


def has_nothing_to_undo(ledger: Ledger, run: Run) -> bool:
    """Whether the last release sent the very deliveries that the run would restore, and the next starts from them."""
    wanted, *others = (
        {label: ids.delivery for label, ids in release.stored.items()}
        for release in (_restored(ledger, run), ledger.releases[-1], ledger.by_time()[-1])
    )
    return all(other == wanted for other in others)


def choose_rollback(context: Context, ledger: Ledger, run: Run) -> BaselineChoice:
    """The restored delivery as b, and what the steps last got as the baseline. `ledger` is the comparison's view."""
    name, restored = f"the delivery of {run.result.rolled_back_to}", _restored(ledger, run).delivery
    if restored is None:
        raise BadInput(f"{context.label} has no part in {name}, so it cannot be rolled back. Choose a later date.")
    b = context.comparison.b
    delivery, copies = load_delivery(context, restored)
    kept = as_side(name, delivery, copies, today=StoredSide(name=context.name_of(b, run.time), read=b.read))
    last_sent = next(release.delivery for release in reversed(ledger.releases) if release.delivery)
    return BaselineChoice(last_sent, restored, kept, kept_b=delivery)


def refuse_what_was_undone(context: Context, ledger: Ledger, run: Run, b: StoredSide) -> None:
    """Raise BadInput if the newest release is a rollback, and b is the file that it undid, still in its place.

    Otherwise a rerun, or an old alert's command, would put it straight back. `ledger` is the comparison's view.
    """
    delivered, side = ledger.delivered(), context.comparison.b
    if not delivered or not (rollback := delivered[-1]).rolled_back_to:
        return
    if context.place_of(side, run.time) != context.place_of(side, rollback.scheduled_time):
        return

    def is_b(release: Release) -> bool:
        delivery = find_delivery(context, release.delivery or "")
        return delivery is not None and is_same_delivery(context, b, delivery)

    undone = next(it for it in reversed(delivered) if not it.rolled_back_to)
    if is_b(undone) and not is_b(rollback):
        raise BadInput(
            f"{b.name}: this is still the delivery that was rolled back, by run {rollback.run_id}. "
            "Get a corrected one, or add --release to send it again."
        )


def _restored(ledger: Ledger, run: Run) -> Release:
    for release in ledger.releases:
        if release.run_id == run.rollback_of:
            return release
    raise BadInput(f"The ledger no longer has the release of {run.result.rolled_back_to}. Choose a later date.")
