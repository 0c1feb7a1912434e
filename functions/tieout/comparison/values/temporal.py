"""Timestamps, dates, times and durations that Python's own types cannot hold, and one measure for all of them.

Arrow counts nanoseconds, and years far past 9999, which databases use for infinity. A date or a time is held in a
class of this module only where Python's type fails, so the two forms never stand for the same value.
"""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

SECOND = 10**9
DAY = 86_400 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CYCLE_YEARS, _CYCLE_DAYS = 400, 146_097  # The calendar repeats itself after this long.


@dataclass(frozen=True)
class Temporal:
    """A count of nanoseconds. Each subclass's `str` is the text that outputs hold."""

    nanos: int


@dataclass(frozen=True)
class Timestamp(Temporal):
    """An instant, counted from 1970."""

    utc: bool = False

    def __str__(self) -> str:
        return f"{FarDate(self.nanos)}T{TimeOfDay(self.nanos % DAY)}{'+00:00' if self.utc else ''}"


class FarDate(Temporal):
    """A day before the year 1 or after 9999. ISO 8601 writes such a year with a sign."""

    def __str__(self) -> str:
        cycles, days = divmod(self.nanos // DAY, _CYCLE_DAYS)
        day = _EPOCH + timedelta(days)
        year = day.year + cycles * _CYCLE_YEARS
        return f"{year:04}-{day:%m-%d}" if 0 <= year <= 9999 else f"{year:+05}-{day:%m-%d}"


class TimeOfDay(Temporal):
    """A time that is finer than a microsecond, or outside the day, like PostgreSQL's 24:00:00."""

    def __str__(self) -> str:
        return "-" * (self.nanos < 0) + _clock(abs(self.nanos), hour_digits=2)


class Span(Temporal):
    """A duration of any size, written as a timedelta is."""

    def __str__(self) -> str:
        days, rest = divmod(self.nanos, DAY)
        return (f"{days} day{'' if abs(days) == 1 else 's'}, " if days else "") + _clock(rest, hour_digits=1)


def _clock(nanos: int, hour_digits: int) -> str:
    seconds, fraction = divmod(nanos, SECOND)
    text = f"{seconds // 3600:0{hour_digits}}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return text + f".{fraction:09}".removesuffix("000") if fraction else text


def date_at(nanos: int) -> date | FarDate:
    try:
        return _EPOCH.date() + timedelta(nanos // DAY)
    except OverflowError:
        return FarDate(nanos)


def date_of(year: int, month: int, day: int) -> date | FarDate:
    """Raises ValueError for a day that the calendar lacks."""
    if 1 <= year <= 9999:
        return date(year, month, day)
    cycles, years = divmod(year - _EPOCH.year, _CYCLE_YEARS)
    return FarDate(as_nanos(date(_EPOCH.year + years, month, day)) + cycles * _CYCLE_DAYS * DAY)


def timestamp_at(nanos: int, utc: bool) -> datetime | Timestamp:
    if nanos % 1000:
        return Timestamp(nanos, utc)
    try:
        return (_EPOCH if utc else _EPOCH.replace(tzinfo=None)) + timedelta(microseconds=nanos // 1000)
    except OverflowError:
        return Timestamp(nanos, utc)


def time_at(nanos: int) -> time | TimeOfDay:
    if nanos % 1000 or not 0 <= nanos < DAY:
        return TimeOfDay(nanos)
    return (_EPOCH + timedelta(microseconds=nanos // 1000)).time()


def duration_of(nanos: int) -> timedelta | Span:
    try:
        return Span(nanos) if nanos % 1000 else timedelta(microseconds=nanos // 1000)
    except OverflowError:
        return Span(nanos)


def as_nanos(value: date | time | timedelta | Temporal) -> int:
    """The value in nanoseconds. A timestamp or a date's midnight counts from 1970 in UTC, and a time from midnight."""
    if isinstance(value, Temporal):
        return value.nanos
    # pandas keeps its nanoseconds beside the fields of a datetime or a timedelta.
    if isinstance(value, datetime):
        zoned = value if value.tzinfo else value.replace(tzinfo=UTC)
        return datetime.__sub__(zoned, _EPOCH) // _MICROSECOND * 1000 + int(getattr(value, "nanosecond", 0))
    if isinstance(value, timedelta):
        return timedelta.__floordiv__(value, _MICROSECOND) * 1000 + int(getattr(value, "nanoseconds", 0))
    if isinstance(value, time):
        return as_nanos(datetime.combine(_EPOCH, value))
    return (value - _EPOCH.date()).days * DAY
