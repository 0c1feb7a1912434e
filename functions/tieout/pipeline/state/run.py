"""A run as JSON: its input, its result, and what passes between its steps. None of it holds rows or secrets."""

import datetime as dt
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StrictBool, model_serializer, model_validator

from tieout.checks.poll import CheckState
from tieout.pipeline.spec.compare_table import UNNAMED
from tieout.settings import Settings

Status = Literal["running", "released", "skipped", "duplicate", "held"]
OPTIONAL_IN_RESULT = ("comparisons", "skipped_because", "rolled_back_to")
"""A result has these keys only where they apply."""
_LONGEST_REMARK = 400


def _iso_text(value: object) -> object:
    with suppress(ValueError):
        if isinstance(value, date) or (isinstance(value, str) and "-" in value and datetime.fromisoformat(value)):
            return value
    raise ValueError('write a date like "2026-03-02", and a time like "2026-03-02T02:00:00Z".')


def _plausible(value: date) -> date:
    if not 1971 <= value.year <= 2198:
        raise ValueError("the year must be from 1971 to 2198.")
    return value


def _in_utc(time: datetime) -> datetime:
    if time.tzinfo is None:
        raise ValueError('end the time with its zone, like "2026-03-02T02:00:00Z" or "2026-03-02T03:00:00+01:00".')
    _plausible(time)
    return time.astimezone(UTC).replace(microsecond=0)


def _date_or_run_id(text: str) -> str:
    if re.fullmatch(r"\d{8}T\d{6}Z-[0-9a-f]{8}", text):
        return text
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError('write a date like "2026-03-02", or the id of a run from `tieout history`.') from None


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if not 0 < len(line) <= _LONGEST_REMARK or any(unicodedata.category(it) in ("Cc", "Cs") for it in line):
        raise ValueError(f"write plain text of 1 to {_LONGEST_REMARK} characters.")
    return line


Remark = Annotated[str, AfterValidator(_one_line)]


class RunInput(Settings):
    """An execution's input. It cannot name a path, so whoever starts a run cannot point it at other files."""

    scheduled_time: Annotated[datetime, BeforeValidator(_iso_text), AfterValidator(_in_utc)] | None = None
    day: Annotated[date, BeforeValidator(_iso_text), AfterValidator(_plausible)] | None = Field(None, alias="date")
    accept: StrictBool = False
    release: StrictBool = False
    rerun: StrictBool = False
    rollback_to: Annotated[str, AfterValidator(_date_or_run_id)] | None = None
    reason: Remark | None = None
    by: Remark | None = None
    """Who asked for the run, by their own account."""

    @property
    def deliberate(self) -> bool:
        """Whether a person asked for this run: the schedule sends `scheduled_time` and nothing else."""
        return self.scheduled_time is None or self.accept or self.release or self.rerun

    @property
    def overrides(self) -> bool:
        """Whether somebody is overruling the pipeline, so that the history should say who."""
        return self.accept or self.release or self.rollback_to is not None

    @model_validator(mode="after")
    def _names_one_time(self) -> Self:
        if self.scheduled_time and self.day:
            raise ValueError('give "scheduled_time" or "date", not both.')
        return self

    @model_validator(mode="after")
    def _is_a_whole_rollback(self) -> Self:
        if self.rollback_to and (self.scheduled_time or self.day or self.accept or self.release or self.rerun):
            raise ValueError('a rollback takes only "rollback_to", "reason" and "by".')
        if self.rollback_to and not self.reason:
            raise ValueError('a rollback needs a "reason".')
        return self


class ComparisonResult(BaseModel):
    """The result of one of a run's several comparisons."""

    counts: dict[str, int]
    outputs: dict[str, str]
    summary: str
    report: str


class Result(BaseModel):
    """A run's result: the execution's output, and what each downstream step receives."""

    schema_version: int = 1
    pipeline: str
    run_id: str
    date: date
    scheduled_time: datetime
    status: Status = "running"
    counts: dict[str, int] | None = None
    outputs: dict[str, str] | None = None
    summary: str | None = None
    report: str | None = None
    comparisons: dict[str, ComparisonResult] | None = None
    skipped_because: str | None = None
    """Why the run's date is no business day."""
    rolled_back_to: dt.date | None = None
    """In a rollback, the date whose delivery is released again. `date` is then that of the newest release."""

    @model_serializer(mode="wrap")
    def _without_idle_keys(self, serialize: Any) -> Any:
        return {key: it for key, it in serialize(self).items() if it is not None or key not in OPTIONAL_IN_RESULT}


class CheckProgress(BaseModel):
    """The outcome of a check's latest try, and the state that its next try needs."""

    waiting: bool = True
    skipped: bool = False
    wait_seconds: int = 0
    note: str = ""
    state: CheckState = CheckState()
    newest_modified: datetime | None = None
    fingerprint: str | None = None


class TurnProgress(BaseModel):
    waiting: bool = False
    wait_seconds: int = 0
    tries: int = 0
    behind: str | None = None
    """The execution that has the turn."""
    revision: int = 0
    """How many releases the ledger had recorded when this run's turn began."""
    redrives: int | None = None
    """The execution's redrive count when the turn was last confirmed. Downstream steps refuse to start at another."""


class StepsProgress(BaseModel):
    done: bool = False
    """Whether every downstream step has succeeded. The state machine sets it."""


class Plan(BaseModel):
    """What `list_inputs` decided. `request` is the location of the stored request."""

    request: str
    spark: bool
    fingerprint: str
    """A digest of both sides' file versions. `accept` works only while it is that of the rejected run."""
    held: bool = False
    baseline: str | None = None
    delivery: str | None = None
    """The id under which b is stored. It is `Context.delivery_id` if b has yet to be copied."""
    continues: str | None = None
    """The label under which the ledger has this comparison's earlier deliveries, until this run is recorded."""
    continues_setting: str | bool | None = None


class Compared(BaseModel):
    """What one of a run's several comparisons hands back. One that failed has no plan."""

    comparison: str
    plan: Plan | None


class Run(BaseModel):
    """One pass of a pipeline for one scheduled time. Each step takes it and returns a changed copy."""

    execution: str
    result: Result
    deliberate: bool
    accept: bool
    release: bool
    rollback_of: str | None = None
    """In a rollback, the id of the run whose delivery it releases again."""
    by: str | None = None
    reason: str | None = None
    deadlines: list[datetime | None]
    last_released: list[datetime | None]
    check: CheckProgress = CheckProgress()
    """The progress of one check, within its own branch. `checks` collects them all once they have ended."""
    checks: list[CheckProgress] = []
    check_keys: list[str | None] = []
    """The checks' keys in the ledger. The run carries them, since a later version of the pipeline may record it."""
    turn: TurnProgress = TurnProgress()
    comparison: str = UNNAMED
    plan: Plan | None = None
    """With several comparisons, these two are set only within each one's branch. `compared` then collects them."""
    compared: list[Compared] = []
    steps: StepsProgress = StepsProgress()

    @property
    def plans(self) -> dict[str, Plan | None]:
        """Each comparison's plan, by its label."""
        return {UNNAMED: self.plan} if self.plan else {it.comparison: it.plan for it in self.compared}

    @property
    def id(self) -> str:
        return self.result.run_id

    @property
    def time(self) -> datetime:
        return self.result.scheduled_time

    def is_peer(self, execution: str) -> bool:
        """Whether an execution is of this run's state machine, the only one whose executions its role can read."""
        return execution.rpartition(":")[0] == self.execution.rpartition(":")[0]

    def but(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return self.model_copy(update=changes)

    def with_result(self, **changes: Any) -> Self:
        return self.but(result=self.result.model_copy(update=changes))

    def with_turn(self, **changes: Any) -> Self:
        return self.but(turn=self.turn.model_copy(update=changes))
