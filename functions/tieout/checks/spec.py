"""One [[check]] table: what to look for, when it counts as ready, and when to stop looking."""

import re
from datetime import time, timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, model_validator

from tieout.connectors.abilities import ListsFiles, ListsPartitions, ReadsRows, ReportsProgress
from tieout.connectors.base import Connector
from tieout.connectors.guards import refuse_password
from tieout.connectors.registry import connector_for
from tieout.connectors.tables.partitions import parse_partition, partition_name
from tieout.settings import Duration, Settings, Size, format_duration, parse_duration

LONGEST_WAIT = timedelta(hours=24)

_ABILITIES: dict[str, type] = {
    "path": ListsFiles,
    "table": ListsPartitions,
    "task": ReportsProgress,
    "query": ReadsRows,
}
_CONDITIONS = {
    "path": ("min_size", "min_count", "max_age", "fresh", "unchanged_for"),
    "table": ("unchanged_for",),
    "task": ("max_delay",),
    "query": (),
}
_USE_A_QUERY = """In a database, wait on a query, like query = "select count(*) from loads where day = '{date}'"."""
_LONGEST_QUERY_SHOWN = 300


def _parse_clock_time(value: object) -> time:
    if isinstance(value, time) and value.tzinfo is None:
        return value.replace(microsecond=0)
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", str(value))
    if not match:
        raise ValueError(f'{value!r} is not a time of day. Write it like "06:00" or "22:30".')
    return time(int(match[1]), int(match[2]), int(match[3] or 0))


def format_clock_time(value: time) -> str:
    return value.isoformat("seconds" if value.second else "minutes")


ClockTime = Annotated[time, BeforeValidator(_parse_clock_time), PlainSerializer(format_clock_time, when_used="json")]
Text = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=1, strict=True)]


class CheckSpec(Settings):
    name: Text | None = None
    source: Text | None = None

    path: Annotated[Text, AfterValidator(refuse_password)] | None = None
    table: Text | None = None
    partition: Annotated[dict[str, str], BeforeValidator(parse_partition)] | None = None
    task: Annotated[Text, BeforeValidator(lambda task: str(task) if type(task) is int else task)] | None = None
    query: Text | None = None

    every: Duration = parse_duration("5m")
    max_checks: Count | None = None
    until: ClockTime | None = None
    on_late: Literal["fail", "skip"] = "fail"

    min_size: Size | None = None
    min_count: Count | None = None
    max_age: Duration | None = None
    fresh: bool = False
    unchanged_for: Duration | None = None
    max_delay: Duration | None = None

    @property
    def target(self) -> str:
        """The path, table, task or query."""
        return self.path or self.table or self.task or self.query or ""

    @property
    def subject(self) -> str:
        """What is looked for, as messages name it."""
        levels = partition_name(self.partition or {})
        what = f"partition {levels} of {self.table}" if self.table else self.path or f"task {self.task}"
        if self.query:
            line = " ".join(self.query.split())
            what = f'query "{line if len(line) <= _LONGEST_QUERY_SHOWN else line[:_LONGEST_QUERY_SHOWN] + "…"}"'
        return f"{what} on {self.source}" if self.source else what

    @property
    def conditions(self) -> list[str]:
        """The names of the conditions that are set. With none, it is enough to exist."""
        names = dict.fromkeys(name for names in _CONDITIONS.values() for name in names)
        return [name for name in names if getattr(self, name) is not None and getattr(self, name) is not False]

    @property
    def _target_key(self) -> str:
        return next(key for key in _ABILITIES if getattr(self, key))

    @model_validator(mode="after")
    def _looks_for_one_thing(self) -> Self:
        if sum(getattr(self, key) is not None for key in _ABILITIES) != 1:
            raise ValueError('a check takes exactly one of "path", "table", "task" and "query".')
        if self.query and self.query.isspace():
            raise ValueError('"query" is blank.')
        if bool(self.table) != bool(self.partition):
            hint = f" {_USE_A_QUERY}" if self.table else ""
            raise ValueError('"table" and "partition" go together, like partition = "ds={date:%Y%m%d}".' + hint)
        if self.query and self.conditions:
            raise ValueError(f'"{self.conditions[0]}" does not apply to a query. Put the condition in its SQL.')
        allowed = _CONDITIONS[self._target_key]
        for name in self.conditions:
            if name not in allowed:
                raise ValueError(f'"{name}" does not apply to a {self._target_key}, which takes: {", ".join(allowed)}.')
        if self.max_delay == timedelta(0):
            raise ValueError('no delay is under max_delay = "0s". Leave it out to wait until the task has caught up.')
        return self

    @model_validator(mode="after")
    def _stops_within_a_day(self) -> Self:
        if self.max_checks is None and self.until is None:
            raise ValueError('say when to stop, with until = "06:00" or max_checks = 48.')
        if self.max_checks is not None and self.until is not None:
            raise ValueError('a check takes "until" or "max_checks", not both.')
        if not timedelta(seconds=1) <= self.every <= LONGEST_WAIT:
            raise ValueError('"every" must be from "1s" to "24h".')
        if self.max_checks and self.max_checks > (most := LONGEST_WAIT // self.every):
            raise ValueError(
                f"{self.max_checks} checks, {format_duration(self.every)} apart, take longer than the 24 hours that "
                f'a check may wait. Set max_checks to {most} or fewer, or shorten "every".'
            )
        return self

    def check_fits(self, source: Connector) -> None:
        """Raise ValueError unless `source` can look for this."""
        if not isinstance(source, _ABILITIES[self._target_key]):
            takes = " or ".join(f'"{key}"' for key, ability in _ABILITIES.items() if isinstance(source, ability))
            hint = f" {_USE_A_QUERY}" if isinstance(source, ReadsRows) else ""
            raise ValueError(
                f'source "{self.source}" is of type {source.type}, which takes {takes}, not "{self._target_key}".{hint}'
                if self.source
                else f'a {self._target_key} needs a source: add a [source.NAME] table, and source = "NAME" here.'
            )
        connector_for(source, self.target).check_target(self.target)
        if self.unchanged_for is not None:
            source.check_unchanged_for()
