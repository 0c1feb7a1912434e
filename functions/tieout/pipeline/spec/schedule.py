"""When a pipeline fires, by the rules of EventBridge Scheduler. Firings are returned in UTC."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

from aws_croniter import AwsCroniter
from aws_croniter.exceptions import AwsCroniterExpressionError

_EXAMPLE = '"cron(0 2 * * ? *)", which is minute, hour, day of month, month, day of week and year'
# A search for firings starts this far outside its range, so that a daylight-saving change cannot hide one.
_CLOCK_CHANGE = timedelta(hours=2)


class Schedule:
    def __init__(self, expression: str | None, zone: ZoneInfo) -> None:
        """With no expression, a pipeline's runs count as scheduled for the start of their day."""
        self._zone = zone
        self._manual = expression is None
        self._cron = parse_cron(expression or "cron(0 0 * * ? *)")

    @property
    def several_a_day(self) -> bool:
        return len(self.times_of_day) > 1

    @property
    def times_of_day(self) -> set[time]:
        return {time(hour, minute) for hour in self._cron.hours for minute in self._cron.minutes}

    def latest(self, now: datetime) -> datetime:
        """The last firing at or before `now`, or today's first if there has been none."""
        earlier = (firing for firing in self._walk(now + _CLOCK_CHANGE, backwards=True) if firing <= now)
        today = self.first_on(now.astimezone(self._zone).date())
        return today if self._manual else next(earlier, today)

    def next(self, now: datetime) -> datetime | None:
        """The first firing after `now`. None if there is no schedule, or it never fires again."""
        later = (firing for firing in self._walk(now - _CLOCK_CHANGE) if firing > now)
        return None if self._manual else next(later, None)

    def on(self, day: date) -> list[datetime]:
        """The firings of a day in the pipeline's zone. With no schedule, the day's start."""
        if self._manual:
            return [self._midnight(day)]
        start, end = self._midnight(day), self._midnight(day + timedelta(days=1))
        return [firing for firing in takewhile(end.__gt__, self._walk(start - _CLOCK_CHANGE)) if firing >= start]

    def first_on(self, day: date) -> datetime:
        return next(iter(self.on(day)), self._midnight(day))

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self._zone).astimezone(UTC)

    def _walk(self, start: datetime, *, backwards: bool = False) -> Iterator[datetime]:
        # The cron library knows only UTC, so it is given local wall-clock times that are labelled as UTC.
        wall = start.astimezone(self._zone).replace(tzinfo=UTC, second=0, microsecond=0)
        step = self._cron.get_prev if backwards else self._cron.get_next
        while wall := step(wall)[0]:
            firing = wall.replace(tzinfo=self._zone, fold=0).astimezone(UTC)
            skipped_by_daylight_saving = firing.astimezone(self._zone).replace(tzinfo=UTC) != wall
            if not skipped_by_daylight_saving:
                yield firing


def parse_cron(expression: str) -> AwsCroniter:
    fields = re.fullmatch(r"cron\((.*)\)", expression)
    if not fields:
        reason = "rate(…) has no fixed firing times. " if expression.startswith("rate") else ""
        raise ValueError(f"{reason}Write the schedule like {_EXAMPLE}.")
    try:
        return AwsCroniter(fields[1].upper())
    except (AwsCroniterExpressionError, ValueError) as error:
        raise ValueError(f"{str(error).replace('.One', '. One').rstrip('.')}. Write it like {_EXAMPLE}.") from None
