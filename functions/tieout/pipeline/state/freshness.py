"""What a check with `fresh` compares with: the modified time of its newest file at each earlier release.

The ledger keys a time by the check's path and a digest of its source's address, so checks can be renamed or reordered.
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


def times_to_record(ledger: Ledger, run: Run, now: datetime) -> dict[str, datetime]:
    """Each check's newest modified time, by key. `now` stands in for an unknown one: no file is newer than that."""
    if run.rollback_of:  # It looked at no file, and the one that it undoes must not pass as fresh again.
        return ledger.by_time()[-1].newest_seen
    # A run begun by an older version carries no keys. Today's cannot stand in, since the checks may have changed.
    keys = run.check_keys or [f"check #{number}" for number, _ in enumerate(run.checks, 1)]
    return {key: seen.newest_modified or now for key, seen in zip(keys, run.checks, strict=True) if key}


def last_released(spec: PipelineSpec, ledger: Ledger, time: datetime) -> list[datetime | None]:
    """For each check, the time that a `fresh` file must be newer than. A rerun ignores its own time's release."""
    earlier = [release for release in ledger.by_time() if release.scheduled_time < time]
    return [_last_released(spec, check, earlier) if check.fresh else None for check in spec.check]


def file_was_released(spec: PipelineSpec, releases: list[Release], run: Run) -> bool:
    """Whether one of `releases` had a `fresh` file of this run. Runs that wait at once all find the same file."""
    return any(
        seen.newest_modified in _times_in(release, spec, check)
        for check, seen in zip(spec.check, run.checks, strict=True)
        # A backfill's dated files are often uploaded within one second, so an equal time does not mean the same file.
        if check.fresh and not (run.deliberate and templates.is_dated(check.target))
        for release in releases
    )


def _key(spec: PipelineSpec, check: CheckSpec) -> str | None:
    if not (check.path and check.source):
        return check.path
    where = spec.source_of(check).model_dump(include=_WHERE_A_SOURCE_POINTS, exclude_none=True)
    return f"{check.path} on #{hashlib.sha256(repr(sorted(where.items())).encode()).hexdigest()[:12]}"


def _last_released(spec: PipelineSpec, check: CheckSpec, releases: list[Release]) -> datetime | None:
    """The newest time in the releases since, and including, the last that has this check's own key."""
    times = []
    for release in reversed(releases):
        times += _times_in(release, spec, check)
        if _own_keys(spec, check) & release.newest_seen.keys():
            break
    return max(times, default=None)


def _times_in(release: Release, spec: PipelineSpec, check: CheckSpec) -> list[datetime]:
    """The times that a release may have recorded for this check: under its own key, or else under unclaimed keys.

    A check whose path or host was edited looks like a new one, and treating it as new would release an old file again.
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
    """The keys that may be this check's. Older ledgers use its `subject`, the text that names it in messages."""
    return {_key(spec, check) or check.subject, check.subject}
