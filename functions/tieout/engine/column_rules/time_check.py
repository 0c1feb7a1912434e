"""Reads whole columns of timestamps, dates, times and durations as counts of seconds, and compares those."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pyarrow as pa

from tieout.comparison.tolerance import Tolerance
from tieout.comparison.values.temporal import DAY, SECOND
from tieout.comparison.values.zones import MOST_SECONDS, offsets_between
from tieout.engine.column_rules.outlines import Captures, Outlines
from tieout.formats.columnar.arrow_values import tick_nanos, ticks_of
from tieout.formats.columnar.hashes import Hashes
from tieout.formats.columnar.vectors import Bytes, Indices, Mask, flags

# The forms that a value can have. They are plain integers because numpy compares those faster than an enum's members.
NO_TIME = 0
UNREAD = 1
"""Perhaps a time, but one that is left to the rules, like a date before Christ or an impossible one."""
DATE = 2
TIMESTAMP = 3
CLOCK = 4
"""A time of day, or a text that can be one."""
DURATION = 5
INTERVAL = 6
"""A duration as only PostgreSQL writes it, like "3 days"."""

ZONE = r"(?P<zone_sign>[+-])(?P<zone_hours>\d\d)"
MAY_BE_A_TIME = (
    r"[+-]?\d{4,}-\d\d-\d\d(?:[Tt ]\d\d:[\d:.,Zz+-]+(?: (?i:utc))?)?(?: [Bb][Cc])?"
    r"|(?:-?\d+ days?,? )?[+-]?\d+:\d\d(?::[\d.]+)?|-?\d+ days?|-?infinity"
)
"""Matches every text that spells a timestamp, date, time or duration, and few others."""
MAY_BE_LOCAL = r"[+-]?\d{4,}-\d\d-\d\d[Tt ]\d\d:[\d:.,]+(?: [Bb][Cc])?"
"""The same for a timestamp that has no zone."""

# Groups are named after strptime's codes.
_ISO = (
    r"(?P<Y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)(?:[Tt ](?P<H>\d\d):(?P<M>\d\d)(?::(?P<S>\d\d)(?:[.,](?P<f>\d{1,9}))?)?"
    rf"(?:[Zz]| (?i:utc)|{ZONE}(?::?(?P<zone_minutes>\d\d))?)?)?"
)
_DAYS = r"(?P<days_sign>-?)(?P<days>\d{1,9}) days?"
_CLOCK = r"(?P<H>\d{1,9}):(?P<M>\d\d)(?::(?P<S>\d\d)(?:\.(?P<f>\d{1,9}))?)?"
_SPANS = {DURATION: rf"(?:{_DAYS},? )?(?P<sign>-?){_CLOCK}", INTERVAL: rf"{_DAYS}(?: \+{_CLOCK})?"}
_SPAN_BITS = 25
"""A zone's offsets are looked up for spans of this many bits of seconds, which is about a year."""
_NO_OFFSET = 2**20
_SALT = np.uint64(0x2545F4914F6CDD1D)  # So that midnight does not hash like null.


@dataclass(frozen=True)
class Times:
    """A column, read as times: exact whole seconds, from 1970 or from midnight, plus nanoseconds."""

    forms: Bytes
    seconds: Indices
    nanos: Indices

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(np.zeros(count, np.uint8), np.zeros(count, np.int64), np.zeros(count, np.int64))

    @classmethod
    def of_typed(cls, array: pa.Array) -> Self:
        kind, tick = array.type, tick_nanos(array.type)
        counts, in_a_second = ticks_of(array).fill_null(0).to_numpy().astype(np.int64), max(SECOND // tick, 1)
        whole = counts // in_a_second
        seconds, nanos = whole * max(tick // SECOND, 1), (counts - whole * in_a_second) * tick
        form = TIMESTAMP if pa.types.is_timestamp(kind) else CLOCK if pa.types.is_time(kind) else DURATION
        forms = np.full(len(array), form, np.uint8)
        if pa.types.is_date(kind):  # A date64 counts milliseconds, and is a timestamp if it has a time of day.
            forms = np.where(counts % (DAY // tick), np.uint8(TIMESTAMP), np.uint8(DATE))
        forms[(seconds <= -MOST_SECONDS) | (seconds >= MOST_SECONDS)] = UNREAD  # Their gaps could overflow.
        return cls(forms * flags(array.is_valid()), seconds, nanos)

    @classmethod
    def of_texts(cls, outlines: Outlines) -> Self:
        """Read the standard spellings."""
        times = cls.none(len(outlines.texts))
        times.forms[:] = outlines.matching(MAY_BE_A_TIME)
        if times.forms.any():
            found = Captures(outlines, _ISO)
            year, month, day, hour = map(found.number, "YmdH")
            seconds, valid = moments_of(found, year, month, day, hour)
            forms = np.where(found.has("H"), np.uint8(TIMESTAMP), np.uint8(DATE))
            times.put(found.rows, np.where(valid, forms, np.uint8(UNREAD)), seconds, found.nanos("f"))
        for form, pattern in _SPANS.items():
            if (times.forms == UNREAD).any():
                times._read_spans(Captures(outlines, pattern), form)
        return times

    @property
    def moment(self) -> Mask:
        moment: Mask = (self.forms == DATE) | (self.forms == TIMESTAMP)
        return moment

    def put(self, rows: Indices, forms: Bytes, seconds: Indices, nanos: Indices) -> None:
        where = slice(None) if len(rows) == len(self.forms) else rows
        self.forms[where], self.seconds[where], self.nanos[where] = forms, seconds, nanos

    def move_to_utc(self, local: Mask, zone: str) -> Mask:
        """Turn the `local` timestamps into instants. Returns where that cannot be done, since the clocks changed."""
        seconds = self.seconds if local.all() else self.seconds[local]
        failed = np.zeros(len(local), np.bool_)
        if len(seconds):
            spans = seconds >> _SPAN_BITS
            starts = ((np.flatnonzero(np.bincount(spans - spans.min())) + spans.min()) << _SPAN_BITS).tolist()
            changes = [it for start in starts for it in offsets_between(zone, start, start + (1 << _SPAN_BITS) - 1)]
            edges, known = np.array([(at, _NO_OFFSET if it is None else it) for at, it in changes]).T
            offsets = known.take(np.searchsorted(edges, seconds, "right") - 1)
            self.seconds[local], failed[local] = seconds - offsets, offsets == _NO_OFFSET
        return failed

    def hashes(self) -> Hashes:
        return nanos_hashes((self.seconds * SECOND + self.nanos).view(np.uint64))

    def _read_spans(self, found: Captures, form: int) -> None:
        days, hours, minutes, seconds = map(found.number, ("days", "H", "M", "S"))
        sign = found.sign("sign")
        borrowed, nanos = np.divmod(sign * found.nanos("f"), SECOND)
        total = found.sign("days_sign") * days * 86_400 + sign * ((hours * 60 + minutes) * 60 + seconds) + borrowed
        forms = np.where((found.by_outline("H", len) > 1) & ~found.has("days"), np.uint8(CLOCK), np.uint8(form))
        self.put(
            found.rows, np.where((minutes < 60) & (seconds < 60), forms, np.uint8(UNREAD)), total.astype(int), nanos
        )


def nanos_hashes(nanos: Hashes) -> Hashes:
    """The hashes of times, from the low 64 bits of their nanoseconds."""
    return nanos ^ _SALT


def moments_of(found: Captures, year: Indices, month: Indices, day: Indices, hour: Indices) -> tuple[Indices, Mask]:
    """The seconds since 1970, with the minute, second and zone that were found. And where there is such a moment."""
    months, starts = year * 12 + month, _month_starts()
    days = starts.take(months - 1, mode="clip") + (day - 1)
    valid = (year > 0) & (month > 0) & (month <= 12) & (day > 0) & (days < starts.take(months, mode="clip"))
    seconds = days * 86_400
    if found.has_any("H", "I", "M", "S"):
        minute, second = map(found.number, "MS")
        valid &= (hour < 24) & (minute < 60) & (second < 60)
        seconds += (hour * 60 + minute) * 60 + second
    if found.has_any("zone_hours"):
        hours, minutes = map(found.number, ("zone_hours", "zone_minutes"))
        valid &= (hours < 24) & (minutes < 60)
        seconds -= (hours * 3600 + minutes * 60) * found.sign("zone_sign")
    return seconds, valid


@cache
def _month_starts() -> Indices:
    """The first day of each month from the year 0 until 10000, counted from 1970."""
    return np.arange(-1970 * 12, (10_000 - 1970) * 12 + 1).astype("M8[M]").astype("M8[D]").astype(np.int64)


def same_times(a: Times, b: Times) -> Mask:
    """Where the counts are the same. The caller judges whether their forms can be compared."""
    same: Mask = (a.seconds == b.seconds) & (a.nanos == b.nanos)
    return same


def times_within(a: Times, b: Times, tolerance: Tolerance) -> Mask:
    """As `same_times`, for counts that are no further apart than the tolerance."""
    most_seconds, most_nanos = divmod(min(int(tolerance.amount), 2**62 * SECOND), SECOND)
    inside = np.ones(len(a.forms), np.bool_)
    for later, earlier in ((a, b), (b, a)):
        borrowed = later.nanos < earlier.nanos
        seconds, nanos = later.seconds - earlier.seconds - borrowed, later.nanos - earlier.nanos + borrowed * SECOND
        inside &= (seconds < most_seconds) | ((seconds == most_seconds) & (nanos <= most_nanos))
    return inside
