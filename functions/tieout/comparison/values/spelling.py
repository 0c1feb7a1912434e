"""Reads numbers, booleans, times and JSON from text. Each `read_` function returns None if the text is not one."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

from tieout.comparison.values.json_text import parse_json
from tieout.comparison.values.kinds import Cell, Kind, as_decimal, kind_of
from tieout.comparison.values.temporal import DAY, SECOND, FarDate, TimeOfDay, Timestamp, as_nanos, date_of, time_at

NUMBER = r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?|nan)"
COMMA_NUMBER = r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?"
GROUPED = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
"""Matches text like 1.750 and 1,750, whose mark is a decimal one on one side and may group thousands on the other."""

_NUMBER = re.compile(NUMBER, re.ASCII | re.IGNORECASE)
_COMMA_NUMBER = re.compile(COMMA_NUMBER, re.ASCII)
_MOMENT = re.compile(
    r"(\d{4}|[1-9]\d{4,6}|[+-]\d{4,20})-(\d\d)-(\d\d)"
    r"(?:[T ](\d\d:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)[.,](\d{1,9}))?(Z|[+-]\d\d(?::\d\d:\d\d|:?\d\d)?)?)?( BC)?",
    re.ASCII | re.IGNORECASE,
)
_TIME = re.compile(r"-?\d{2,}:.*", re.ASCII)
_SPAN = re.compile(r"(?:(-?\d{1,20}) days?,? )?(-)?(\d{1,20}):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)?", re.ASCII)
_JOINED_CODES = re.compile(r"(?:%[YymdHIMSj]){2,}")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def read_number(text: str) -> Decimal | None:
    try:
        return Decimal(text) if _NUMBER.fullmatch(text) else None
    except InvalidOperation:
        return None


def read_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.lower()) if len(text) <= len("false") else None


def read_moment(text: str) -> date | FarDate | Timestamp | None:
    match = _MOMENT.fullmatch(text)
    if not match:
        return None
    year, month, day_of_month, clock, fraction, zone, era = match.groups("")
    if era and (not year.isdigit() or not int(year)):
        return None
    try:
        day = date_of(1 - int(year) if era else int(year), int(month), int(day_of_month))
        if not clock:
            return day
        since_midnight = as_nanos(datetime.fromisoformat(f"1970-01-01T{clock}{zone.upper()}"))
    except ValueError:
        return None
    return Timestamp(as_nanos(day) + since_midnight + int(fraction.ljust(9, "0")))


def read_span(text: str) -> int | None:
    """The nanoseconds in a time of day, or in a duration like "2 days, 1:30:00"."""
    match = _SPAN.fullmatch(text)
    if not match:
        return None
    days, sign, hours, minutes, seconds, fraction = match.groups("0")
    clock = (int(hours) * 3600 + int(minutes) * 60 + int(seconds)) * SECOND + int(fraction.ljust(9, "0"))
    return int(days) * DAY + (-clock if sign == "-" else clock)


def read_time(text: str) -> time | TimeOfDay | None:
    nanos = read_span(text) if _TIME.fullmatch(text) else None
    return None if nanos is None else time_at(nanos)


def read_structure(text: str) -> Any:
    try:
        return parse_json(text) if text.lstrip().startswith(("{", "[")) else None
    except ValueError:
        return None


def number_in(value: Any) -> Decimal | None:
    """The number that a value is or spells."""
    if isinstance(value, str):
        return None if isinstance(value, Foreign) else read_number(value)
    return as_decimal(value) if kind_of(value) is Kind.NUMBER else None


def moment_in(value: Any) -> int | None:
    """The nanoseconds since 1970 of the timestamp or date that a value is or spells."""
    if isinstance(value, str) and not isinstance(value, Foreign):
        value = read_moment(value)
    return as_nanos(value) if kind_of(value) in (Kind.TIMESTAMP, Kind.DATE) else None


def span_in(value: Any) -> int | None:
    """The nanoseconds of the time of day or duration that a value is or spells."""
    if isinstance(value, str):
        return read_span(value)
    return as_nanos(value) if kind_of(value) in (Kind.TIME, Kind.DURATION) else None


class Respelled(Cell):
    """A number or a date that its side's notation has turned into the standard spelling."""

    original: str


class Foreign(str):
    """Text in the standard spelling of a number or a date, on a side whose notation rules that reading out.

    It is just text: 1.750 is no number where the decimal mark is a comma.
    """

    __slots__ = ()


@dataclass(frozen=True)
class Notation:
    """How one side writes numbers and dates in text."""

    decimal: str = "."
    date_format: str | None = None

    @property
    def is_standard(self) -> bool:
        return self.decimal == "." and not self.date_format

    @property
    def reads_iso_dates(self) -> bool:
        """Whether ISO 8601 dates are read besides `date_format`, which is one for all of a side's fields.

        They are, unless the format looks like ISO 8601 with the day and month swapped.
        """
        return not (self.date_format or "").startswith("%Y-%d-%m")

    def respell(self, text: str) -> str:
        """The text as Respelled if it is in this notation, as Foreign if this notation rules it out, or as it is."""
        if self.decimal == "," and _COMMA_NUMBER.fullmatch(text):
            standard: str | None = text.replace(",", ".")
        else:
            standard = _iso_text(text, self.date_format) if self.date_format and len(text) < 100 else None
        if standard is None:
            return Foreign(text) if self._rules_out(text) else text
        respelled = Respelled(standard)
        respelled.original = text
        return respelled

    def _rules_out(self, text: str) -> bool:
        if self.decimal == "," and "." in text and _NUMBER.fullmatch(text):
            return True
        return not self.reads_iso_dates and read_moment(text) is not None


STANDARD = Notation()


@lru_cache(maxsize=4096)
def _iso_text(text: str, date_format: str) -> str | None:
    try:
        moment = datetime.strptime(text, date_format)  # noqa: DTZ007 (no zone means UTC)
    except ValueError:
        return None
    # Require leading zeros where numbers touch. strptime does not, and would take 202611 for 20260101.
    if any(moment.strftime(codes) not in text for codes in _JOINED_CODES.findall(date_format)):
        return None
    return moment.isoformat().removesuffix("T00:00:00")
