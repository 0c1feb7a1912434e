"""One turn of the check loop: look, judge, and say whether to go on, wait or stop."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

from pydantic import BaseModel, ConfigDict

from tieout.checks.conditions import Sighting, judge_items, judge_sync, newest, sight
from tieout.checks.policy import seconds_to_wait
from tieout.checks.probe import look, match
from tieout.checks.spec import CheckSpec, format_clock_time
from tieout.connectors.base import Connector, Entry, SyncProgress
from tieout.connectors.locations import fingerprint
from tieout.connectors.registry import DEFAULT_SOURCE
from tieout.errors import DataLate, SourceMisconfigured, SourceUnreachable
from tieout.settings import format_duration

# A check that comes this long after it was due is a redrive: nobody was watching in between.
_OVERDUE = timedelta(minutes=5)
_LONGEST_NOTE = 1000


class CheckState(BaseModel):
    """What passes from one check to the next. The default means that none has been made."""

    model_config = ConfigDict(frozen=True)

    count: int = 0
    first_try: datetime | None = None
    due: datetime | None = None
    seen: Sighting | None = None


@dataclass(frozen=True)
class Answer:
    kind: Literal["ready", "not yet", "unreachable", "misconfigured"]
    detail: str
    subject: str
    absent: bool = False
    seen: Sighting | None = None
    newest_modified: datetime | None = None
    fingerprint: str | None = None

    @property
    def note(self) -> str:
        """One line that says what was looked for and what was seen."""
        if self.absent:
            return _one_line(f"{self.subject} has not arrived. {self.detail}")
        verb = {"ready": "is ready", "not yet": "is not ready"}.get(self.kind, "could not be checked")
        return _one_line(f"{self.subject} {verb}: {self.detail}")


@dataclass(frozen=True)
class Decision:
    outcome: Literal["ready", "wait", "skip"]
    wait_seconds: int
    state: CheckState
    note: str
    newest_modified: datetime | None = None
    fingerprint: str | None = None
    """Of the matched files, when they are in tieout's own storage and so may be an input of the comparison."""


def poll(
    spec: CheckSpec,
    source: Connector,
    state: CheckState,
    *,
    scheduled_time: datetime,
    deadline: datetime | None,
    zone: tzinfo,
    now: datetime,
    last_released: datetime | None,
) -> Decision:
    """Check once. Raises DataLate, SourceUnreachable or SourceMisconfigured when the check has failed for good."""
    now = now.astimezone(UTC)
    answer = _answer(spec, source, state, scheduled_time, now, last_released)
    if answer.kind == "misconfigured":
        raise SourceMisconfigured(answer.note)
    count, first_try = state.count + 1, state.first_try or now
    state = CheckState(count=count, first_try=first_try, seen=answer.seen or state.seen)
    if answer.kind == "ready":
        return Decision("ready", 0, state, answer.note, answer.newest_modified, answer.fingerprint)

    wait = seconds_to_wait(spec, count=count, first_try=first_try, deadline=deadline, now=now)
    if wait is not None:
        return Decision("wait", wait, state.model_copy(update={"due": now + timedelta(seconds=wait)}), answer.note)

    cause = _final_cause(answer, _when_it_stopped(spec, count, deadline, zone, now))
    if answer.kind == "unreachable":
        raise SourceUnreachable(cause)
    if spec.on_late == "skip":
        return Decision("skip", 0, state, cause)
    raise DataLate(cause)


def probe_once(
    spec: CheckSpec, source: Connector, *, scheduled_time: datetime, now: datetime, last_released: datetime | None
) -> Answer:
    """One look, with no stop policy. A source's failure is an answer here, not an exception."""
    return _answer(spec, source, CheckState(), scheduled_time, now.astimezone(UTC), last_released)


def current_fingerprints(path: str) -> set[str]:
    """What `Decision.fingerprint` would be now for this S3 or local path, and in version 0.1, with hidden files too."""
    found = match(path, DEFAULT_SOURCE.find(path, {}))
    return {_fingerprint(found.items), _fingerprint(found.items + found.hidden)}


def _answer(
    spec: CheckSpec,
    source: Connector,
    state: CheckState,
    scheduled_time: datetime,
    now: datetime,
    last_released: datetime | None,
) -> Answer:
    scheduled_time = scheduled_time.astimezone(UTC)
    try:
        found = look(spec, source, now)
        if isinstance(found, SyncProgress):
            verdict = judge_sync(spec, found, scheduled_time=scheduled_time, now=now)
            return Answer("ready" if verdict.ready else "not yet", verdict.detail, spec.subject)
        if found.partial:
            return Answer("ready", "the folder exists", spec.subject)
        watched = state.due is not None and now <= state.due + _OVERDUE
        seen = sight(found.items + found.hidden, state.seen, now, watched=watched)
        if not found.exists:
            hint = f"Nearest: {found.nearest}" if found.nearest else ""
            return Answer("not yet", hint, spec.subject, absent=True, seen=seen)
        verdict = judge_items(spec, found.items, seen, scheduled_time=scheduled_time, last_released=last_released)
    except SourceUnreachable as error:
        return Answer("unreachable", str(error), spec.subject)
    except SourceMisconfigured as error:
        return Answer("misconfigured", str(error), spec.subject)

    if not verdict.ready:
        return Answer("not yet", verdict.detail, spec.subject, seen=seen)
    answer = Answer("ready", verdict.detail, spec.subject, seen=seen, newest_modified=newest(found.items))
    if source.is_own_storage:
        return replace(answer, fingerprint=_fingerprint(found.items))
    return answer


def _fingerprint(files: list[Entry]) -> str:
    return fingerprint((file.name, file.etag or "") for file in files)


def _when_it_stopped(spec: CheckSpec, count: int, deadline: datetime | None, zone: tzinfo, now: datetime) -> str:
    checks = f"{count:,} check{'' if count == 1 else 's'}"
    if deadline and now >= deadline:
        return f"by {format_clock_time(deadline.astimezone(zone).time())} {zone} ({checks})"
    if spec.max_checks and count >= spec.max_checks:
        return f"after {checks}" + (f", {format_duration(spec.every)} apart" if count > 1 else "")
    return f"within the 24 hours that a check may wait ({checks})"


def _final_cause(answer: Answer, when: str) -> str:
    if answer.absent:
        return _one_line(f"{answer.subject} had not arrived {when}. {answer.detail}")
    if answer.kind == "unreachable":
        return _one_line(f"{answer.subject} was not found ready {when}, and the last check failed: {answer.detail}")
    return _one_line(f"{answer.subject} was not ready {when}: {answer.detail}.")


def _one_line(text: str) -> str:
    """Names and replies come from other people's servers, and go to terminals and execution state."""
    line = "".join(character if character.isprintable() else " " for character in text).strip()
    return line if len(line) <= _LONGEST_NOTE else f"{line[: _LONGEST_NOTE - 1]}…"
