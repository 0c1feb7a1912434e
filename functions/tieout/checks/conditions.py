"""Whether what a source showed is ready. Pure, and the same for every source."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, ConfigDict

from tieout.checks.spec import CheckSpec
from tieout.connectors.base import Entry, SyncProgress
from tieout.errors import SourceMisconfigured
from tieout.settings import format_duration, format_size

# A writer that records its local time as UTC is ahead by at most 14 hours.
_MOST_CLOCK_ERROR = timedelta(hours=15)


class Sighting(BaseModel):
    """What one check leaves for the next, so that a change between them shows."""

    model_config = ConfigDict(frozen=True)

    digest: str
    at: datetime
    unchanged_since: datetime


@dataclass(frozen=True)
class Verdict:
    ready: bool
    detail: str
    """What was seen: "2 files, 3.1 MB", or the first condition that is not met."""


def sight(items: Sequence[Entry], previous: Sighting | None, now: datetime, *, watched: bool) -> Sighting:
    """Work out since when `items` have not changed. `watched`: polling has gone on unbroken since `previous`."""
    facts = sorted(repr((item.name, item.size, _telling_time(item), item.etag)) for item in items)
    digest = hashlib.sha256("".join(facts).encode()).hexdigest()[:16] if items else ""
    modified = newest(items)
    if previous and previous.digest == digest:
        since = previous.unchanged_since
    elif modified is None or modified > now or any(item.modified is None for item in items):
        since = now
    elif previous and watched and (previous.digest or modified < previous.at):
        # It changed under our eyes, or arrived bearing a time at which it was not here yet.
        since = now
    else:
        since = modified
    return Sighting(digest=digest, at=now, unchanged_since=since)


def _telling_time(item: Entry) -> float | None:
    return item.modified.timestamp() if item.modified and not item.time_can_drift else None


def newest(items: Sequence[Entry]) -> datetime | None:
    return max((item.modified.astimezone(UTC) for item in items if item.modified), default=None)


def judge_items(
    spec: CheckSpec, items: Sequence[Entry], seen: Sighting, *, scheduled_time: datetime, last_released: datetime | None
) -> Verdict:
    """Apply the conditions to every matching file or partition. With no items, an empty folder matched."""
    if not items:
        return Verdict(not spec.conditions, "the folder is empty, or holds only hidden files")
    noun = "partition" if spec.table else "file"
    found = f"{len(items):,} {noun}{'' if len(items) == 1 else 's'}"
    if spec.min_count and len(items) < spec.min_count:
        return Verdict(False, f"{found}, and min_count is {spec.min_count:,}")
    for item in items:
        if fault := _size_fault(spec, item) or _age_fault(spec, item, scheduled_time, last_released, seen.at):
            return Verdict(False, f"{'it' if item.name == spec.path else item.name} {fault}")
    if spec.path and all(item.size is not None for item in items):
        found += f", {format_size(sum(item.size or 0 for item in items))}"
    if spec.unchanged_for is not None:
        quiet = max(seen.at - seen.unchanged_since, timedelta(0))
        found += f", unchanged for {_whole_seconds(quiet)}"
        if quiet < spec.unchanged_for:
            return Verdict(False, f"{found} of the {format_duration(spec.unchanged_for)} needed")
    elif modified := newest(items):
        found += f", modified {_instant(modified)}"
    return Verdict(True, found)


def judge_sync(spec: CheckSpec, progress: SyncProgress, *, scheduled_time: datetime, now: datetime) -> Verdict:
    if progress.written_until is None:
        return Verdict(False, progress.note)
    if spec.max_delay is not None:
        delay = now - progress.written_until if progress.delay is None else progress.delay
        return Verdict(delay < spec.max_delay, f"{progress.note}, and max_delay is {format_duration(spec.max_delay)}")
    ready = progress.written_until >= scheduled_time
    needed = "" if ready else f", and needed up to {_instant(scheduled_time)}"
    return Verdict(ready, f"{progress.note}; written up to {_instant(progress.written_until)}{needed}")


def _size_fault(spec: CheckSpec, item: Entry) -> str | None:
    if not spec.min_size:
        return None
    if item.size is None:
        raise SourceMisconfigured(f"The server gives no size for {item.name}, so min_size cannot be used.")
    return f"has {item.size:,} bytes, and min_size is {spec.min_size:,}" if item.size < spec.min_size else None


def _age_fault(
    spec: CheckSpec, item: Entry, scheduled_time: datetime, last_released: datetime | None, now: datetime
) -> str | None:
    if spec.max_age is None and not spec.fresh:
        return None
    if item.modified is None:
        raise SourceMisconfigured(f"The server gives no time for {item.name}, so max_age and fresh cannot be used.")
    modified = f"was modified {_instant(item.modified)}"
    if item.modified > now + _MOST_CLOCK_ERROR:
        # It would pass max_age every night, and no later delivery would ever be fresh.
        return f"{modified}, which is in the future and not trusted"
    if spec.max_age is not None and scheduled_time - item.modified > spec.max_age:
        return f"{modified}, more than max_age ({format_duration(spec.max_age)}) before the scheduled time"
    if spec.fresh and last_released and item.modified <= last_released:
        return f"{modified}, no later than what the last run released"
    return None


def _instant(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _whole_seconds(duration: timedelta) -> str:
    return format_duration(timedelta(seconds=int(duration.total_seconds())))
