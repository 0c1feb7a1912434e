"""One pass of the check loop: look, judge, and say whether to go on, wait or stop."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from typing import Literal

from pydantic import BaseModel, ConfigDict

from tieout.checks.conditions import Sighting, Verdict, judge_entries, judge_sync, newest, sight
from tieout.checks.policy import seconds_to_wait
from tieout.checks.probe import list_candidates, look, match
from tieout.checks.spec import CheckSpec, format_clock_time
from tieout.connectors.abilities import Entry, Secret, SyncProgress, fingerprint
from tieout.connectors.base import Connector
from tieout.errors import DataLate, SourceMisconfigured, SourceUnreachable
from tieout.settings import format_duration

# A check this long overdue comes from a redrive, so changes in between went unseen.
_OVERDUE = timedelta(minutes=5)
_LONGEST_NOTE = 1000


class CheckState(BaseModel):
    """What passes from one check to the next. The default means that none has been made."""

    model_config = ConfigDict(frozen=True)

    count: int = 0
    first_try: datetime | None = None
    due: datetime | None = None
    seen: Sighting | None = None


_NO_CHECK_YET = CheckState()


@dataclass(frozen=True)
class Answer:
    """What one look showed, before the stop policy is applied."""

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
    """What the loop does next."""

    outcome: Literal["ready", "wait", "skip"]
    wait_seconds: int
    state: CheckState
    note: str
    newest_modified: datetime | None = None
    fingerprint: str | None = None
    """A digest of the matched files, if they could be a side. The run stops if they change before it compares."""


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
    is_fetched: bool = False,
) -> Decision:
    """Check once. Raises DataLate, SourceUnreachable or SourceMisconfigured when the check has failed for good."""
    now = now.astimezone(UTC)
    answer = probe_once(
        spec, source, state, scheduled_time=scheduled_time, now=now, last_released=last_released, is_fetched=is_fetched
    )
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


def current_fingerprints(path: str, source: Connector, secret: Secret) -> set[str]:
    """The values of `Decision.fingerprint` that mean that this path is unchanged.

    There are two, because an execution begun under version 0.1 counted hidden files as well.
    """
    found = match(path, list_candidates(source, path, secret))
    return {_fingerprint(found.entries), _fingerprint(found.entries + found.hidden)}


def probe_once(
    spec: CheckSpec,
    source: Connector,
    state: CheckState = _NO_CHECK_YET,
    *,
    scheduled_time: datetime,
    now: datetime,
    last_released: datetime | None,
    is_fetched: bool = False,
) -> Answer:
    """Look once, with no stop policy. A source's failure is returned as an answer, not raised.

    `is_fetched` says that a side is read from this source, so that the answer needs a fingerprint.
    """
    is_side = is_fetched or source.is_own_storage
    scheduled_time, now = scheduled_time.astimezone(UTC), now.astimezone(UTC)
    answer = partial(Answer, subject=spec.subject)
    try:
        found = look(spec, source, now, is_side=is_side)
        if isinstance(found, SyncProgress):
            found = judge_sync(spec, found, scheduled_time=scheduled_time, now=now)
        if isinstance(found, Verdict):
            return answer("ready" if found.ready else "not yet", found.detail)
        if found.partial:
            return answer("ready", "the folder exists")
        watched = state.due is not None and now <= state.due + _OVERDUE
        seen = sight(found.entries + found.hidden, state.seen, now, watched=watched)
        if not found.exists:
            hint = f"Nearest: {found.nearest}" if found.nearest else ""
            return answer("not yet", hint, absent=True, seen=seen)
        verdict = judge_entries(spec, found.entries, seen, scheduled_time=scheduled_time, last_released=last_released)
    except SourceUnreachable as error:
        return answer("unreachable", str(error))
    except SourceMisconfigured as error:
        return answer("misconfigured", str(error))

    if not verdict.ready:
        return answer("not yet", verdict.detail, seen=seen)
    digest = _fingerprint(found.entries) if is_side else None
    return answer("ready", verdict.detail, seen=seen, newest_modified=newest(found.entries), fingerprint=digest)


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
    """The text as one short, printable line. Parts of it come from other people's servers."""
    line = "".join(character if character.isprintable() else " " for character in text).strip()
    return line if len(line) <= _LONGEST_NOTE else f"{line[: _LONGEST_NOTE - 1]}…"
