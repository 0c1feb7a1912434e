"""The model of a whole pipeline file: its top-level keys, and the rules that span several tables."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, model_validator

from tieout.checks.spec import LONGEST_WAIT, CheckSpec
from tieout.connectors.base import Connector
from tieout.connectors.registry import DEFAULT_SOURCE, AnyConnector
from tieout.errors import did_you_mean
from tieout.pipeline.spec import templates
from tieout.pipeline.spec.compare_table import CompareSpec
from tieout.pipeline.spec.deploy_tables import FunctionSize, KeyArn, SparkSize, Step, VpcIds
from tieout.pipeline.spec.paths import check_path
from tieout.pipeline.spec.schedule import Schedule, parse_cron, parse_zone
from tieout.settings import Duration, Settings, format_duration, format_size, parse_duration


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


def _check_address(address: str) -> str:
    if not re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", address):
        raise ValueError(f'"{address}" is not an email address.')
    return address


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", name, re.ASCII):
        raise ValueError(f'"{name}" cannot name a pipeline. Use up to 40 letters, digits, "-" and "_".')
    return name


def _check_schedule(schedule: str) -> str:
    parse_cron(schedule)
    return schedule


def _check_timeout(timeout: timedelta) -> timedelta:
    if not timedelta(minutes=1) <= timeout <= timedelta(days=365):
        raise ValueError('this must be from "1m" to "365d".')
    return timeout


def _check_expiry(age: timedelta) -> timedelta:
    if not age or age % timedelta(days=1):
        raise ValueError('S3 expires files by whole days. Write it like "30d".')
    return age


def rewrite_targets(check: CheckSpec, rewrite: Callable[[str], str]) -> CheckSpec:
    """The check with `rewrite` applied to every setting that may hold placeholders."""
    targets = ("path", "table", "task", "query")
    changes: dict[str, Any] = {key: rewrite(text) for key in targets if (text := getattr(check, key))}
    if check.partition:
        changes["partition"] = {column: rewrite(value) for column, value in check.partition.items()}
    return check.model_copy(update=changes)


class PipelineSpec(Settings):
    name: Annotated[str, AfterValidator(_check_name)]
    schedule: Annotated[str, AfterValidator(_check_schedule)] | None = None
    timezone: Annotated[str, AfterValidator(lambda name: parse_zone(name).key)] = "UTC"
    notify: Annotated[tuple[Annotated[str, AfterValidator(_check_address)], ...], BeforeValidator(_as_list)] = ()
    timeout: Annotated[Duration, AfterValidator(_check_timeout)] = parse_duration("2d")
    expire_runs_after: Annotated[Duration, AfterValidator(_check_expiry)] = parse_duration("30d")
    decrypt_with: Annotated[tuple[KeyArn, ...], BeforeValidator(_as_list)] = ()
    source: dict[str, AnyConnector] = {}
    check: Annotated[tuple[CheckSpec, ...], BeforeValidator(_as_list)] = ()
    compare: CompareSpec | None = None
    then: Annotated[tuple[Step, ...], BeforeValidator(_as_list)] = ()
    function: FunctionSize = FunctionSize()
    spark: SparkSize = SparkSize()
    vpc: VpcIds | None = None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def firings(self) -> Schedule:
        return Schedule(self.schedule, self.zone)

    @property
    def uses_previous(self) -> bool:
        return self.compare is not None and self.compare.uses_previous

    @property
    def needs_home(self) -> bool:
        """Whether a run uses a home: to write a comparison's outputs, or to resolve a check's relative path."""
        in_storage = (check.target for check in self.check if self.source_of(check).is_own_storage)
        return self.compare is not None or any(not path.startswith("s3://") for path in in_storage)

    def source_of(self, check: CheckSpec) -> Connector:
        return self.source[check.source] if check.source else DEFAULT_SOURCE

    def idle_settings(self) -> Iterator[str]:
        """A warning for each source, and each setting of one, that has no effect."""
        for name, source in self.source.items():
            if all(check.source != name for check in self.check):
                yield f'nothing uses [source.{name}]. A check looks there only with source = "{name}".'
            yield from (f"source.{name}: {warning}" for warning in source.idle_settings())

    def longest_wait(self, check: CheckSpec) -> timedelta:
        """The longest that the check can wait, over all of the schedule's firing times."""
        if check.until is None:
            return check.every * ((check.max_checks or 1) - 1)
        until = datetime.combine(date.min, check.until)
        longest = max((until - datetime.combine(date.min, time)) % LONGEST_WAIT for time in self.firings.times_of_day)
        clock_change = timedelta(hours=0 if self.timezone == "UTC" else 1)
        return min(LONGEST_WAIT, longest + clock_change)

    def to_json(self) -> str:
        """The settings as the functions receive them, without `notify` and `then`, which they never read."""
        return self.model_dump_json(exclude={"notify", "then"}, exclude_unset=True, by_alias=True)

    @model_validator(mode="after")
    def _check_tables_agree(self) -> Self:
        if not self.check and not self.compare:
            raise ValueError("a pipeline needs a [[check]] table, a [compare] table, or both.")
        for number, check in enumerate(self.check, 1):
            try:
                self._check_one(check)
            except ValueError as error:
                raise ValueError(f"check #{number}: {error}") from None
        if self.compare and self.compare.engine != "spark" and (self.compare.memory or 0) > self.function.memory:
            raise ValueError(
                f"compare.memory is more than the function's {format_size(self.function.memory)}. "
                "Leave it out, or raise memory under [function]."
            )
        if self.compare and self.compare.engine != "arrow" and self.vpc and not self.vpc.availability_zone:
            raise ValueError("a Glue job in a VPC needs the first subnet's availability_zone. Add it under [vpc].")
        return self

    def _check_one(self, check: CheckSpec) -> None:
        if check.source and check.source not in self.source:
            hint = did_you_mean(check.source, self.source) or f" Add a [source.{check.source}] table."
            raise ValueError(f'there is no source "{check.source}".{hint}')
        if check.path and not check.source:
            check_path(check.path)
        rewrite_targets(check, templates.as_glob)
        check.check_fits(self.source_of(check))
        if (wait := self.longest_wait(check)) >= self.timeout:
            raise ValueError(
                f"it may wait {format_duration(wait)}, and the run's timeout is {format_duration(self.timeout)}. "
                "Raise timeout."
            )
