"""The ledger: one file that records whose turn it is and what was released. Only conditional writes change it.

This is a stored format. Fields may be added, with defaults; none may be renamed or change its meaning.
"""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from tieout.errors import BadInput, SourceUnreachable
from tieout.pipeline.state.context import Context

T = TypeVar("T")

_VERSION = 1
_SWAP_TRIES = 30
_RELEASES_REMEMBERED = 500
_TIMES_REMEMBERED = 100


class Release(BaseModel):
    """A run whose downstream steps all succeeded. `delivery` and `baseline` are the ids of stored deliveries."""

    scheduled_time: datetime
    run_id: str
    newest_seen: dict[str, datetime] = {}
    """By check key, the modified time of the newest file, which the next `fresh` file must exceed."""
    recorded: datetime | None = None
    delivery: str | None = None
    baseline: str | None = None


class Turn(BaseModel):
    execution: str
    renewed: datetime | None = None
    """When a local run last showed that it was alive."""


class Ledger(BaseModel):
    model_config = ConfigDict(extra="allow")

    schema_version: int = _VERSION
    writes: int = 0
    """Counts the writes, so that each has new content and therefore a new ETag."""
    deployed: bool = False
    turn: Turn | None = None
    revision: int = 0
    """How many releases have ever been recorded."""
    releases: list[Release] = []
    """In the order of release."""
    first_delivery_time: datetime | None = None
    firings: dict[datetime, str] = {}
    """The execution that the schedule started for each recent time."""
    rejections: dict[datetime, str] = {}
    """For each recent time, the fingerprint of the sides' files that were last rejected."""

    def by_time(self) -> list[Release]:
        """The releases, oldest scheduled time first. Those of one time stay in the order of release."""
        return sorted(self.releases, key=lambda release: release.scheduled_time)

    def delivered(self) -> list[Release]:
        return [release for release in self.by_time() if release.delivery]

    def has_released(self, time: datetime) -> bool:
        return any(release.scheduled_time == time for release in self.releases)

    def has_recorded(self, run_id: str) -> bool:
        return any(release.run_id == run_id for release in self.releases)

    def released_since(self, revision: int) -> list[Release]:
        count = self.revision - revision
        return self.releases[-count:] if count > 0 else []

    def needed_deliveries(self, count: int) -> set[str]:
        """The ids to keep: the newest `count`, and the one released last, from which a replay carries on."""
        newest_first = dict.fromkeys(filter(None, (release.delivery for release in reversed(self.by_time()))))
        return {*list(newest_first)[:count], *(last.delivery for last in self.releases[-1:] if last.delivery)}

    def add(self, release: Release, keep: int) -> None:
        """Append a release, and forget the oldest, except those whose deliveries are still kept."""
        self.revision += 1
        self.releases.append(release)
        self.rejections.pop(release.scheduled_time, None)
        if release.delivery:
            self.first_delivery_time = min(filter(None, (self.first_delivery_time, release.scheduled_time)))
        needed = self.needed_deliveries(keep)
        forgotten = {old.run_id for old in self.by_time()[:-_RELEASES_REMEMBERED] if old.delivery not in needed}
        self.releases = [kept for kept in self.releases if kept is release or kept.run_id not in forgotten]


def read_ledger(context: Context) -> Ledger:
    return _read(context)[0]


def update_ledger(context: Context, change: Callable[[Ledger], T], *, always_write: bool = False) -> T:
    """Apply `change` to the ledger and return its result. It is called again after a conflict or a lost reply."""
    for _ in range(_SWAP_TRIES):
        ledger, etag = _read(context)
        if ledger.deployed and not context.host.deployed:
            raise BadInput(
                f"{context.ledger}: a deployed pipeline keeps its record here, and a local run starts no downstream "
                "step. Use `tieout start`, or another --home."
            )
        before = ledger.model_copy(deep=True)
        outcome = change(ledger)
        if ledger == before and not always_write:
            return outcome
        ledger.writes += 1
        ledger.deployed = context.host.deployed
        ledger.firings = dict(list(ledger.firings.items())[-_TIMES_REMEMBERED:])
        ledger.rejections = dict(list(ledger.rejections.items())[-_TIMES_REMEMBERED:])
        if context.store.swap(context.ledger, ledger.model_dump_json().encode(), etag):
            return outcome
    raise SourceUnreachable(f"{context.ledger}: other runs kept changing it. Try again when fewer are running.")


def _read(context: Context) -> tuple[Ledger, str | None]:
    stored = context.store.read(context.ledger)
    if stored is None:
        return Ledger(), None
    try:
        ledger = Ledger.model_validate_json(stored[0])
    except ValidationError:
        raise BadInput(
            f"{context.ledger}: this is not a tieout ledger. Restore it, or delete it to start again from a first run."
        ) from None
    if ledger.schema_version > _VERSION:
        raise BadInput(f"{context.ledger}: a newer tieout wrote this. Upgrade tieout.")
    return ledger, stored[1]
