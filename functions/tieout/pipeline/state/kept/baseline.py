"""Chooses the baseline: the stored delivery that `a = "previous"` means for one run.

The aim is that a consumer who applies each released run's changes ends up with the vendor's data.
"""

from dataclasses import dataclass
from functools import partial

from tieout.errors import BadInput
from tieout.pipeline.spec.compare_table import UNNAMED
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.inputs import pinned_side
from tieout.pipeline.state.kept.deliveries import (
    Delivery,
    as_kept,
    as_side,
    find_delivery,
    is_same_delivery,
    load_delivery,
    pruned,
)
from tieout.pipeline.state.ledger import Ledger
from tieout.pipeline.state.request import StoredSide
from tieout.pipeline.state.run import Run


@dataclass(frozen=True)
class BaselineChoice:
    baseline: str | None
    """The id of the stored delivery to compare with. None on a first run."""
    delivery: str
    """The id under which b is stored. It is `Context.delivery_id` if b has yet to be copied."""
    b: StoredSide
    older: bool = False
    """Whether a run for a later time has already been released."""
    repeat: bool = False
    """Whether the same comparison, of the same files, has already been released."""
    kept_b: Delivery | None = None
    """In a rollback, the stored delivery that b is."""


def choose_baseline(context: Context, ledger: Ledger, run: Run) -> BaselineChoice:
    """Choose the baseline and pin b, for a new time, a time before the newest release, or that release's time.

    Here and below, `ledger` is as the context's comparison sees it.
    """
    b, new_id, delivered = context.comparison.b, context.delivery_id(run.id), ledger.delivered()
    pin_b = partial(pinned_side, context, ledger, run, "b")
    if not delivered or delivered[-1].scheduled_time < run.time:
        return BaselineChoice(_last_before(ledger, run), new_id, pin_b())

    newest = delivered[-1]
    if newest.scheduled_time > run.time:
        if context.place_of(b, run.time) != context.place_of(b, newest.scheduled_time):
            return BaselineChoice(_last_before(ledger, run), new_id, pin_b(), older=True)
        path = context.name_of(b, run.time)
        own = next((old.delivery for old in reversed(delivered) if old.scheduled_time == run.time), None)
        if own is None:
            raise BadInput(
                f"{path} now holds a later delivery, and none was released for {run.result.date}, so there is no "
                "stored copy. To run past dates, put {date} in b's name."
            )
        kept = as_side(path, *load_delivery(context, own), today=StoredSide(name=path, read=b.read))
        return BaselineChoice(_last_before(ledger, run), own, kept, older=True)

    pinned = pin_b()
    assert newest.delivery
    stored, _ = load_delivery(context, newest.delivery)
    unchanged = stored.read.model_dump() == as_kept(pinned.read).model_dump() and is_same_delivery(
        context, pinned, stored
    )
    delivery = newest.delivery if unchanged else new_id
    if ledger.releases[-1].scheduled_time < run.time:
        # The last release was of an older date, so the consumer is replaying history and has not reached this one.
        return BaselineChoice(_last_before(ledger, run), delivery, pinned)
    if unchanged and not newest.rolled_back_to:
        return BaselineChoice(newest.baseline, delivery, pinned, repeat=True)
    return BaselineChoice(newest.delivery, delivery, pinned)


def date_resent_from(context: Context, ledger: Ledger, run: Run, b: StoredSide) -> str | None:
    """The date of the newest kept delivery, of another scheduled time, that has the same bytes as b. Or None."""
    kept = ledger.needed_deliveries({UNNAMED: context.comparison.keep})
    for release in reversed(ledger.delivered()):
        if release.scheduled_time != run.time and release.delivery in kept and not release.rolled_back_to:
            delivery = find_delivery(context, release.delivery)
            if delivery and is_same_delivery(context, b, delivery, context.comparison.skip):
                local_time = release.scheduled_time.astimezone(context.spec.zone)
                return local_time.strftime("%Y-%m-%d %H:%M" if context.spec.firings.several_a_day else "%Y-%m-%d")
    return None


def _last_before(ledger: Ledger, run: Run) -> str | None:
    """The id of the last delivery before the run's time. None if there never was one; BadInput if it is forgotten."""
    earlier = [release for release in ledger.delivered() if release.scheduled_time < run.time]
    if earlier:
        return earlier[-1].delivery
    if ledger.first_delivery_time and ledger.first_delivery_time < run.time:
        raise pruned(f"The last delivery before {run.result.date}")
    return None
