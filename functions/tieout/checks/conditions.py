"""Judges whether what a source showed is ready. The same for every source, and it reads no clock."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, ConfigDict

from tieout.checks.spec import CheckSpec
from tieout.connectors.abilities import Entry, SyncProgress
from tieout.errors import SourceMisconfigured
from tieout.settings import format_duration, format_size

# A writer that records its local time as UTC is ahead by at most 14 hours.
_MOST_CLOCK_ERROR = timedelta(hours=15)


class Sighting(BaseModel):
    """A digest of what one check saw. The next check compares with it to tell whether anything changed."""

    model_config = ConfigDict(frozen=True)

    digest: str
    at: datetime
    unchanged_since: datetime


@dataclass(frozen=True)
class Verdict:
    ready: bool
    detail: str
    """What was seen: "2 files, 3.1 MB", or the first condition that is not met."""


def sight(entries: Sequence[Entry], previous: Sighting | None, now: datetime, *, watched: bool) -> Sighting:
    """Digest `entries`, and date their last change. `watched` is true if no poll was missed since `previous`."""
    facts = sorted(repr((entry.name, entry.size, _stable_time(entry), entry.own_etag)) for entry in entries)
    digest = hashlib.sha256("".join(facts).encode()).hexdigest()[:16] if entries else ""
    modified = newest(entries)
    if previous and previous.digest == digest:
        since = previous.unchanged_since
    elif modified is None or modified > now or any(entry.modified is None for entry in entries):
        since = now
    elif previous and watched and (previous.digest or modified < previous.at):
        # It changed between two checks, or arrived with an older time of its own, as a copy that keeps times does.
        since = now
    else:
        since = modified
    return Sighting(digest=digest, at=now, unchanged_since=since)


def _stable_time(entry: Entry) -> float | None:
    return entry.modified.timestamp() if entry.modified and not entry.time_can_drift else None


def newest(entries: Sequence[Entry]) -> datetime | None:
    return max((entry.modified.astimezone(UTC) for entry in entries if entry.modified), default=None)


def judge_entries(
    spec: CheckSpec,
    entries: Sequence[Entry],
    seen: Sighting,
    *,
    scheduled_time: datetime,
    last_released: datetime | None,
) -> Verdict:
    """Apply the conditions to every matching file or partition. With no entries, an empty folder matched."""
    if not entries:
        return Verdict(not spec.conditions, "the folder is empty, or holds only hidden files")
    noun = "partition" if spec.table else "file"
    found = f"{len(entries):,} {noun}{'' if len(entries) == 1 else 's'}"
    if spec.min_count and len(entries) < spec.min_count:
        return Verdict(False, f"{found}, and min_count is {spec.min_count:,}")
    for entry in entries:
        if fault := _size_fault(spec, entry) or _age_fault(spec, entry, scheduled_time, last_released, seen.at):
            return Verdict(False, f"{'it' if entry.name == spec.path else entry.name} {fault}")
    if spec.path and all(entry.size is not None for entry in entries):
        found += f", {format_size(sum(entry.size or 0 for entry in entries))}"
    if spec.unchanged_for is not None:
        quiet = max(seen.at - seen.unchanged_since, timedelta(0))
        found += f", unchanged for {_whole_seconds(quiet)}"
        if quiet < spec.unchanged_for:
            return Verdict(False, f"{found} of the {format_duration(spec.unchanged_for)} needed")
    elif modified := newest(entries):
        found += f", modified {_instant(modified)}"
    return Verdict(True, found)


def judge_sync(spec: CheckSpec, progress: SyncProgress, *, scheduled_time: datetime, now: datetime) -> Verdict:
    """Ready if the task is within `max_delay`, or without one, has written everything up to the scheduled time."""
    if progress.written_until is None:
        return Verdict(False, progress.note)
    if spec.max_delay is not None:
        delay = now - progress.written_until if progress.delay is None else progress.delay
        return Verdict(delay < spec.max_delay, f"{progress.note}, and max_delay is {format_duration(spec.max_delay)}")
    ready = progress.written_until >= scheduled_time
    needed = "" if ready else f", and needed up to {_instant(scheduled_time)}"
    return Verdict(ready, f"{progress.note}; written up to {_instant(progress.written_until)}{needed}")


def _size_fault(spec: CheckSpec, entry: Entry) -> str | None:
    if not spec.min_size:
        return None
    if entry.size is None:
        raise SourceMisconfigured(f"The server gives no size for {entry.name}, so min_size cannot be used.")
    return f"has {entry.size:,} bytes, and min_size is {spec.min_size:,}" if entry.size < spec.min_size else None


def _age_fault(
    spec: CheckSpec, entry: Entry, scheduled_time: datetime, last_released: datetime | None, now: datetime
) -> str | None:
    if spec.max_age is None and not spec.fresh:
        return None
    if entry.modified is None:
        raise SourceMisconfigured(f"The server gives no time for {entry.name}, so max_age and fresh cannot be used.")
    modified = f"was modified {_instant(entry.modified)}"
    if entry.modified > now + _MOST_CLOCK_ERROR:
        # Such a time would pass max_age every night, and no later delivery would ever count as fresh.
        return f"{modified}, which is in the future and not trusted"
    if spec.max_age is not None and scheduled_time - entry.modified > spec.max_age:
        return f"{modified}, more than max_age ({format_duration(spec.max_age)}) before the scheduled time"
    if spec.fresh and last_released and entry.modified <= last_released:
        return f"{modified}, no later than what the last run released"
    return None


def _instant(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _whole_seconds(duration: timedelta) -> str:
    return format_duration(timedelta(seconds=int(duration.total_seconds())))
