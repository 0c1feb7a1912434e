"""What `fresh` remembers: the modified time of each check's newest file, for every release.

A time is filed under the check's path and a digest of where its source points, so names and order play no part.
"""

import hashlib
from datetime import datetime

from tieout.checks.spec import CheckSpec
from tieout.pipeline.spec import templates
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.state.ledger import Ledger, Release
from tieout.pipeline.state.run import Run

# The login counts too, since two accounts on one server may each see their own file at one path.
_WHERE_A_SOURCE_POINTS = {"type", "host", "port", "endpoint", "bucket", "user", "secret"}


def check_keys(spec: PipelineSpec) -> list[str | None]:
    """Each check's key in the ledger. None for a check that looks for no file."""
    return [_key(spec, check) for check in spec.check]


def times_to_record(run: Run, now: datetime) -> dict[str, datetime]:
    """Where a check passed without learning a modified time, `now` stands in: its files are no newer than that."""
    # A run that took its turn before keys were carried has none, and the pipeline's checks may have changed since.
    keys = run.check_keys or [f"check #{number}" for number, _ in enumerate(run.checks, 1)]
    return {key: seen.newest_modified or now for key, seen in zip(keys, run.checks, strict=True) if key}


def last_released(spec: PipelineSpec, ledger: Ledger, time: datetime) -> list[datetime | None]:
    """For each check, what `fresh` compares with. Only earlier times count, so that a rerun finds its own file."""
    earlier = [release for release in ledger.by_time() if release.scheduled_time < time]
    return [_last_released(spec, check, earlier) if check.fresh else None for check in spec.check]


def file_was_released(spec: PipelineSpec, releases: list[Release], run: Run) -> bool:
    """Whether one of `releases` had a `fresh` file of this run. Runs that wait side by side all find the same one."""
    return any(
        seen.newest_modified in _times_in(release, spec, check)
        for check, seen in zip(spec.check, run.checks, strict=True)
        # The dated files of a range that someone starts are often uploaded within one second.
        if check.fresh and not (run.deliberate and templates.is_dated(check.target))
        for release in releases
    )


def _key(spec: PipelineSpec, check: CheckSpec) -> str | None:
    if not (check.path and check.source):
        return check.path
    where = spec.source_of(check).model_dump(include=_WHERE_A_SOURCE_POINTS, exclude_none=True)
    return f"{check.path} on #{hashlib.sha256(repr(sorted(where.items())).encode()).hexdigest()[:12]}"


def _last_released(spec: PipelineSpec, check: CheckSpec, releases: list[Release]) -> datetime | None:
    times = []
    for release in reversed(releases):
        times += _times_in(release, spec, check)
        if _own_keys(spec, check) & release.newest_seen.keys():
            break
    return max(times, default=None)


def _times_in(release: Release, spec: PipelineSpec, check: CheckSpec) -> list[datetime]:
    """The times that a release may have recorded for this check: its own, or else those that no check now owns.

    An edited path or host cannot be told from a new one, and taking it for new would release an old file again.
    """
    seen = release.newest_seen
    if not seen:
        return [release.recorded or release.scheduled_time]
    if own := _own_keys(spec, check) & seen.keys():
        return [seen[key] for key in own]
    unowned = seen.keys() - {key for other in spec.check for key in _own_keys(spec, other)}
    same_path = {key for key in unowned if key == check.path or key.startswith(f"{check.path} on ")}
    return [seen[key] for key in same_path or unowned]


def _own_keys(spec: PipelineSpec, check: CheckSpec) -> set[str]:
    """Older ledgers have the check as messages name it."""
    return {_key(spec, check) or check.subject, check.subject}
