"""Plans a rollback: a run that compares the last release's delivery with an earlier one, and releases that again.

It takes the scheduled time of the newest release, as a correction does. So the next run starts from its delivery.
"""

from datetime import date, datetime

from tieout.errors import BadInput
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.kept.baseline import BaselineChoice
from tieout.pipeline.state.kept.deliveries import as_side, load_delivery
from tieout.pipeline.state.ledger import Ledger, Release
from tieout.pipeline.state.request import StoredSide
from tieout.pipeline.state.run import Run

_DATES_LISTED = 5


def release_to_restore(spec: PipelineSpec, ledger: Ledger, wanted: str) -> Release:
    """The release with this run id, or the last one of this date. BadInput if its deliveries are not kept."""
    if not spec.uses_previous:
        raise BadInput(f'{spec.name} keeps no deliveries to roll back to. Only a pipeline with a = "previous" does.')
    if others := [it.label for it in spec.comparisons if not it.uses_previous]:
        raise BadInput(f'{others[0]} does not use a = "previous", so a rollback would have no result for it.')
    kept = ledger.needed_deliveries(spec.deliveries_to_keep)

    def is_kept(release: Release) -> bool:
        return all(ids.delivery in kept for ids in release.stored.values())

    delivered = [release for release in ledger.by_time() if release.stored]
    own = [release for release in delivered if not release.rolled_back_to]
    named = [it for it in delivered if it.run_id == wanted] or [it for it in own if str(date_of(spec, it)) == wanted]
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


def _restored(ledger: Ledger, run: Run) -> Release:
    for release in ledger.releases:
        if release.run_id == run.rollback_of:
            return release
    raise BadInput(f"The ledger no longer has the release of {run.result.rolled_back_to}. Choose a later date.")
