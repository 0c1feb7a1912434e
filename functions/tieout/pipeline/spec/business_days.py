"""Which days a pipeline's data comes on: the working days of a calendar, less the pipeline's own holidays."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator

if TYPE_CHECKING:
    from holidays import HolidayBase

_SATURDAY = 5


def _whole_date(value: object) -> object:
    if isinstance(value, datetime) or not re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)):
        raise ValueError("write a date, like 2026-12-24.")
    return value


Holiday = Annotated[date, BeforeValidator(_whole_date)]


@dataclass(frozen=True)
class BusinessDays:
    calendar: str | None = None
    """With none, Monday to Friday are business days."""
    holidays: tuple[date, ...] = ()

    def why_not(self, day: date) -> str | None:
        """A clause that says why a day is no business day, like "2026-03-07 is a Saturday". None if it is one."""
        if day in self.holidays:
            return f"{day} is one of the pipeline's holidays"
        known = _calendar(self.calendar) if self.calendar else None
        if known is not None and (name := known.get(day)):
            return f"{day} is {name} in the calendar {self.calendar}"
        is_working = day.weekday() < _SATURDAY if known is None else known.is_working_day(day)
        return None if is_working else f"{day} is a {day:%A}"

    def moved(self, day: date, count: int) -> date:
        """The business day that is `count` of them after `day`, or before it if `count` is negative."""
        step = timedelta(days=1 if count > 0 else -1)
        for _ in range(abs(count)):
            day += step
            while self.why_not(day):
                day += step
        return day


WEEKDAYS = BusinessDays()


def check_calendar(name: str) -> str:
    """Return the name, or raise ValueError if the holidays package has no such calendar."""
    _calendar(name)
    return name


@cache
def _calendar(name: str) -> "HolidayBase":
    import holidays  # Only the functions of a pipeline with a calendar have it.

    code, dash, region = name.partition("-")
    codes = [*holidays.registry.EntityLoader.get_country_codes(), *holidays.registry.EntityLoader.get_financial_codes()]
    if code not in codes:
        # The nearest code is seldom the one meant, so none is suggested.
        raise ValueError(
            f'there is no calendar "{code}". Give the ISO code, in capitals, of a country, a region or an exchange, '
            'like "US", "GB-ENG" or "XNYS".'
        )
    kind: type[HolidayBase] = getattr(holidays, code).get_entity()
    if dash and region not in kind.subdivisions:
        choices = f"Its regions are: {', '.join(kind.subdivisions)}." if kind.subdivisions else f'Write just "{code}".'
        raise ValueError(f'the calendar {code} has no region "{region}". {choices}')
    return kind(subdiv=region or None, language="en_US")
