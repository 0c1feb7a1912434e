"""The ledger: one file that records whose turn it is and what was released. Only conditional writes change it.

This is a stored format. Fields may be added, with defaults; none may be renamed or change its meaning.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from tieout.errors import BadInput, SourceUnreachable
from tieout.pipeline.spec.compare_table import UNNAMED
from tieout.pipeline.state.context import Context

T = TypeVar("T")

_VERSION = 2
"""A ledger stays at version 1 until it records a named comparison, which a reader of that version would lose."""
_SWAP_TRIES = 30
_RELEASES_REMEMBERED = 500
_TIMES_REMEMBERED = 100
RELEASES_CHARTED = 30


class DeliveryIds(BaseModel):
    """The ids of the stored deliveries that one comparison released, and compared that with."""

    delivery: str
    baseline: str | None = None


class Release(BaseModel):
    """A run whose downstream steps all succeeded. `delivery` and `baseline` are those of a single [compare]."""

    scheduled_time: datetime
    run_id: str
    newest_seen: dict[str, datetime] = {}
    """By check key, the modified time of the newest file, which the next `fresh` file must exceed."""
    recorded: datetime | None = None
    delivery: str | None = None
    baseline: str | None = None
    comparisons: dict[str, DeliveryIds] = {}
    """Those of each named comparison that uses `previous`."""
    counts: dict[str, int] | None = None
    counts_by_name: dict[str, dict[str, int]] = {}
    """Each named comparison's counts. Only the latest releases keep them, which is enough for the report's chart."""
    rejected: dict[str, str] = {}
    """By label, the fingerprints of the inputs that had been rejected for this time before it was released."""
    accepted: bool = False
    rolled_back_to: date | None = None
    by: str | None = None
    reason: str | None = None

    @property
    def stored(self) -> dict[str, DeliveryIds]:
        """The ids of every comparison that has some, by its label."""
        single = {UNNAMED: DeliveryIds(delivery=self.delivery, baseline=self.baseline)} if self.delivery else {}
        return single | self.comparisons

    def with_stored(self, stored: Mapping[str, DeliveryIds | None]) -> "Release":
        named = {label: ids for label, ids in stored.items() if ids}
        single = dict(named.pop(UNNAMED, None) or {"delivery": None, "baseline": None})
        return self.model_copy(update=single | {"comparisons": named})


class Turn(BaseModel):
    execution: str
    renewed: datetime | None = None
    """When a local run last showed that it was alive."""


class Ledger(BaseModel):
    model_config = ConfigDict(extra="allow")

    schema_version: int = 1
    writes: int = 0
    """Counts the writes, so that each has new content and therefore a new ETag."""
    deployed: bool = False
    turn: Turn | None = None
    revision: int = 0
    """How many releases have ever been recorded."""
    releases: list[Release] = []
    """In the order of release."""
    first_delivery_time: datetime | None = None
    first_delivery_times: dict[str, datetime] = {}
    """As `first_delivery_time`, for each named comparison."""
    continued: dict[str, str | bool] = {}
    """By label, the `continues` setting with which a comparison was last released, so that each is acted on once."""
    firings: dict[datetime, str] = {}
    """The execution that the schedule started for each recent time."""
    rejections: dict[datetime, str] = {}
    """For each recent time, the fingerprint of the sides' files that were last rejected."""
    named_rejections: dict[datetime, dict[str, str]] = {}
    """As `rejections`, for each named comparison that finished in a run that did not pass."""

    def seen_by(self, label: str) -> "Ledger":
        """The ledger of a pipeline whose single comparison released what the one with this label did."""
        releases = [release.with_stored({UNNAMED: release.stored.get(label)}) for release in self.releases]
        return self.model_copy(update={"releases": releases, "first_delivery_time": self._first_times().get(label)})

    def comparison_names(self) -> set[str]:
        """The labels of the comparisons that have released a delivery."""
        return {label for release in self.releases for label in release.stored}

    def rejected(self, time: datetime) -> dict[str, str]:
        """By label, the fingerprints of the inputs of the run that was last rejected for this time."""
        return {UNNAMED: self.rejections[time]} if time in self.rejections else self.named_rejections.get(time, {})

    def set_rejected(self, time: datetime, fingerprints: Mapping[str, str]) -> None:
        self.rejections.pop(time, None)
        self.named_rejections.pop(time, None)
        if UNNAMED in fingerprints:
            self.rejections[time] = fingerprints[UNNAMED]
        elif fingerprints:
            self.named_rejections[time] = dict(fingerprints)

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

    def needed_deliveries(self, keep: Mapping[str, int]) -> set[str]:
        """The ids to keep: each comparison's newest, and those released last, from which a replay carries on.

        `keep` has the number for each label. A comparison that was taken out keeps one, in case it is put back.
        """
        newest_first: dict[str, dict[str, None]] = defaultdict(dict)
        for release in reversed(self.by_time()):
            for label, ids in release.stored.items():
                newest_first[label][ids.delivery] = None
        newest = {delivery for label, ids in newest_first.items() for delivery in list(ids)[: keep.get(label, 1)]}
        return newest | {ids.delivery for last in self.releases[-1:] for ids in last.stored.values()}

    def hand_over(self, former: Mapping[str, str], staying: Collection[str]) -> None:
        """Replace each label's history with its `former` one's, which loses it unless it is among those `staying`."""

        def handed_over(by_label: Mapping[str, T]) -> dict[str, T]:
            gone = former.keys() | (set(former.values()) - set(staying))
            kept = {label: it for label, it in by_label.items() if label not in gone}
            return kept | {label: by_label[old] for label, old in former.items() if old in by_label}

        self.releases = [release.with_stored(handed_over(release.stored)) for release in self.releases]
        self._set_first_times(handed_over(self._first_times()))

    def add(self, release: Release, keep: Mapping[str, int]) -> None:
        """Append a release, and forget the oldest, except those whose deliveries are still kept."""
        self.revision += 1
        self.releases.append(release)
        for old in self.releases[:-RELEASES_CHARTED]:
            old.counts_by_name = {}
        if not release.rolled_back_to:
            self.set_rejected(release.scheduled_time, {})
        first, time = self._first_times(), release.scheduled_time
        self._set_first_times(first | {label: min(time, first.get(label, time)) for label in release.stored})
        if release.comparisons:
            self.schema_version = _VERSION
        needed = self.needed_deliveries(keep)
        oldest = self.by_time()[:-_RELEASES_REMEMBERED]
        forgotten = {old.run_id for old in oldest if needed.isdisjoint(ids.delivery for ids in old.stored.values())}
        self.releases = [kept for kept in self.releases if kept is release or kept.run_id not in forgotten]

    def _first_times(self) -> dict[str, datetime]:
        return ({UNNAMED: self.first_delivery_time} if self.first_delivery_time else {}) | self.first_delivery_times

    def _set_first_times(self, times: dict[str, datetime]) -> None:
        self.first_delivery_time = times.pop(UNNAMED, None)
        self.first_delivery_times = times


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
        ledger.named_rejections = dict(list(ledger.named_rejections.items())[-_TIMES_REMEMBERED:])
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
