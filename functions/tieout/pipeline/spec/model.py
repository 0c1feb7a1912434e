"""The model of a whole pipeline file: its top-level keys, and the rules that span several tables."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tieout.checks.spec import LONGEST_WAIT, CheckSpec
from tieout.connectors.base import Connector
from tieout.connectors.guards import refuse_password
from tieout.connectors.registry import DEFAULT_SOURCE, AnyConnector
from tieout.errors import did_you_mean
from tieout.pipeline.spec import templates
from tieout.pipeline.spec.business_days import BusinessDays, Holiday, check_calendar
from tieout.pipeline.spec.compare_defaults import check_defaults, completed
from tieout.pipeline.spec.compare_table import UNNAMED, CompareSpec, NamedCompareSpec, SideSpec, check_name
from tieout.pipeline.spec.deploy_tables import FunctionSize, KeyArn, SparkSize, Step, VpcIds
from tieout.pipeline.spec.paths import check_path
from tieout.pipeline.spec.recipients import Recipient, SlackWebhook
from tieout.pipeline.spec.schedule import Schedule, parse_cron
from tieout.settings import Duration, Settings, format_duration, format_size, parse_duration, parse_zone

MOST_COMPARISONS = 60
"""A run's result names every output of each, and Step Functions passes at most 256 KiB between states."""
_SEVERAL = "[[compare]]"


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | dict | date) else value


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


@contextmanager
def _at(place: str) -> Iterator[None]:
    """Put the place in the file before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def _place_of(compare: CompareSpec) -> str:
    return "compare" if compare.label == UNNAMED else f"compare {compare.label}"


CheckOrSide = TypeVar("CheckOrSide", CheckSpec, SideSpec)


def file_of(source: Connector) -> str | None:
    """The path of a source that is itself a file, as a SQLite database is."""
    return getattr(source, "path", None)


def rewrite_targets(user: CheckOrSide, rewrite: Callable[[str], str]) -> CheckOrSide:
    """The check or side with `rewrite` applied to every setting that may hold placeholders."""
    targets = ("path", "table", "task", "query")
    changes: dict[str, Any] = {key: rewrite(text) for key in targets if (text := getattr(user, key, None))}
    if user.partition:
        changes["partition"] = {column: rewrite(value) for column, value in user.partition.items()}
    return user.model_copy(update=changes)


class PipelineSpec(Settings):
    name: Annotated[str, AfterValidator(lambda name: check_name(name, "pipeline"))]
    schedule: Annotated[str, AfterValidator(_check_schedule)] | None = None
    timezone: Annotated[str, AfterValidator(lambda name: parse_zone(name).key)] = "UTC"
    calendar: Annotated[str, AfterValidator(check_calendar)] | None = None
    holidays: Annotated[tuple[Holiday, ...], BeforeValidator(_as_list)] = ()
    notify: Annotated[tuple[Recipient, ...], BeforeValidator(_as_list)] = ()
    timeout: Annotated[Duration, AfterValidator(_check_timeout)] = parse_duration("2d")
    expire_runs_after: Annotated[Duration, AfterValidator(_check_expiry)] = parse_duration("30d")
    decrypt_with: Annotated[tuple[KeyArn, ...], BeforeValidator(_as_list)] = ()
    source: dict[str, AnyConnector] = {}
    check: Annotated[tuple[CheckSpec, ...], BeforeValidator(_as_list)] = ()
    compare: CompareSpec | None = None
    """The single [compare] table. `comparisons` covers this and the next."""
    named_comparisons: tuple[NamedCompareSpec, ...] = Field((), alias=_SEVERAL)
    compare_defaults: dict[str, Any] = Field({}, exclude=True)
    """Already applied to each of `named_comparisons`."""
    then: Annotated[tuple[Step, ...], BeforeValidator(_as_list)] = ()
    function: FunctionSize = FunctionSize()
    spark: SparkSize = SparkSize()
    vpc: VpcIds | None = None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def emails(self) -> list[str]:
        return [it for it in dict.fromkeys(self.notify) if isinstance(it, str)]

    @property
    def slack_secrets(self) -> list[str]:
        return [it.slack for it in self.notify if isinstance(it, SlackWebhook)]

    @property
    def firings(self) -> Schedule:
        return Schedule(self.schedule, self.zone)

    @property
    def business_days(self) -> BusinessDays:
        return BusinessDays(self.calendar, self.holidays)

    @property
    def skips_days_off(self) -> bool:
        return bool(self.calendar or self.holidays)

    @property
    def comparisons(self) -> tuple[CompareSpec, ...]:
        return (self.compare,) if self.compare else self.named_comparisons

    @property
    def uses_previous(self) -> bool:
        return any(compare.uses_previous for compare in self.comparisons)

    @property
    def deliveries_to_keep(self) -> dict[str, int]:
        return {compare.label: compare.keep for compare in self.comparisons}

    @property
    def needs_home(self) -> bool:
        """Whether a run uses a home: to write a comparison's outputs, or to resolve a check's relative path."""
        in_storage = (check.target for check in self.check if self.source_of(check).is_own_storage)
        databases = filter(None, (file_of(self.source_of(check)) for check in self.check))
        return bool(self.comparisons) or any(not path.startswith("s3://") for path in (*in_storage, *databases))

    @property
    def fetched_sides(self) -> dict[str, SideSpec]:
        """Of `sides`, those that the fetch step reads: those that are not in the home or on S3."""
        return {name: side for name, side in self.sides.items() if not self.source_of(side).is_own_storage}

    @property
    def sides(self) -> dict[str, SideSpec]:
        """The sides of every comparison, by their places in the file, like "compare.a"."""
        return {f"{_place_of(it)}.{name}": side for it in self.comparisons for name, side in it.sides.items()}

    def date_of(self, time: datetime) -> date:
        """The date of the run for a scheduled time."""
        return time.astimezone(self.zone).date()

    def why_day_off(self, time: datetime) -> str | None:
        """Why a run for this scheduled time is skipped, as a clause. None if it is not."""
        return self.business_days.why_not(self.date_of(time)) if self.skips_days_off else None

    def source_of(self, user: CheckSpec | SideSpec) -> Connector:
        return self.source[user.source] if user.source else DEFAULT_SOURCE

    def is_dated(self, side: SideSpec) -> bool:
        """Whether a side reads other data for each scheduled time."""
        texts = side.target, file_of(self.source_of(side)) or "", *(side.partition or {}).values()
        return any(map(templates.is_dated, texts))

    def idle_settings(self) -> Iterator[str]:
        """A warning for each source, and each setting of one, that has no effect."""
        used = {check.source for check in self.check} | {side.source for side in self.sides.values()}
        for name, source in self.source.items():
            if name not in used:
                yield f'nothing uses [source.{name}]. A check or a side looks there only with source = "{name}".'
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

    @model_validator(mode="before")
    @classmethod
    def _set_several_apart(cls, values: Any) -> Any:
        """Give [[compare]] tables their defaults, and their own field, so that an error names just the form used."""
        if not isinstance(values, dict):
            return values
        tables, defaults = values.get("compare"), values.get("compare_defaults", {})
        if not isinstance(tables, list | tuple):
            if defaults:
                raise ValueError(f"compare_defaults applies only to {_SEVERAL} tables. Move its keys to [compare].")
            if isinstance(tables, dict) and "name" in tables:
                raise ValueError(f"compare: a comparison with a name is written {_SEVERAL}, with two brackets.")
            return values
        if not tables:
            raise ValueError("compare: the list is empty, so nothing would be compared. Fill it, or leave it out.")
        defaults = defaults if isinstance(defaults, dict) else {}
        check_defaults(defaults)
        whole = [completed(table, defaults) for table in tables]
        return {key: value for key, value in values.items() if key != "compare"} | {_SEVERAL: whole}

    @model_validator(mode="after")
    def _check_tables_agree(self) -> Self:
        if not self.check and not self.comparisons:
            raise ValueError("a pipeline needs a [[check]] table, a [compare] table, or both.")
        if len({step.command is None for step in self.then}) > 1:
            raise ValueError(
                "then: a command runs only on your machine, and the other steps only when deployed, so no run could "
                "start them all. Use one kind."
            )
        for name, source in self.source.items():
            if path := file_of(source):
                with _at(f"source.{name}.path"):
                    check_path(path)
        for number, check in enumerate(self.check, 1):
            with _at(f"check #{number}"):
                self._check_one(check)
        for place, side in self.sides.items():
            self._check_side(side, place)
        self._check_comparisons()
        return self

    def _check_comparisons(self) -> None:
        if self.compare and self.named_comparisons:
            raise ValueError(f"a pipeline has one [compare] table or several {_SEVERAL} tables, not both.")
        if len(self.comparisons) > MOST_COMPARISONS:
            raise ValueError(
                f"there are {len(self.comparisons)} {_SEVERAL} tables, and the limit is {MOST_COMPARISONS}. "
                "Split them between pipelines."
            )
        for name, count in Counter(compare.label.lower() for compare in self.comparisons).items():
            if count > 1:
                raise ValueError(f'{count} {_SEVERAL} tables are named "{name}". Give each its own name.')
        for compare in self.comparisons:
            if compare.engine != "spark" and (compare.memory or 0) > self.function.memory:
                raise ValueError(
                    f"{_place_of(compare)}.memory is more than the function's {format_size(self.function.memory)}. "
                    "Leave it out, or raise memory under [function]."
                )
            if compare.engine != "arrow" and self.vpc and not self.vpc.availability_zone:
                raise ValueError("a Glue job in a VPC needs the first subnet's availability_zone. Add it under [vpc].")

    def _require_source(self, name: str | None) -> None:
        if name and name not in self.source:
            refuse_password(name)
            hint = did_you_mean(name, self.source) or f" Add a [source.{name}] table."
            raise ValueError(f'there is no source "{name}".{hint}')

    def _check_side(self, side: SideSpec, place: str) -> None:
        with _at(place):
            self._require_source(side.source)
            if side.source:
                side.check_fits(self.source_of(side), f'source "{side.source}"')
            elif side.path is None:
                raise ValueError(
                    'a table or query needs a source: add a [source.NAME] table, and source = "NAME" here.'
                )
        with _at(place if side.path is None else f"{place}.path"):
            rewrite_targets(side, templates.as_glob)
            if side.path is not None and self.source_of(side).is_own_storage:
                check_path(side.path)
        with _at(place):
            in_path = check_path if self.source_of(side).is_own_storage else templates.as_glob
            side.with_promises(in_path, lambda line: templates.render_dates_only(line, datetime.fromtimestamp(0, UTC)))

    def _check_one(self, check: CheckSpec) -> None:
        self._require_source(check.source)
        if check.path and not check.source:
            check_path(check.path)
        rewrite_targets(check, templates.as_glob)
        check.check_fits(self.source_of(check))
        if (wait := self.longest_wait(check)) >= self.timeout:
            raise ValueError(
                f"it may wait {format_duration(wait)}, and the run's timeout is {format_duration(self.timeout)}. "
                "Raise timeout."
            )
