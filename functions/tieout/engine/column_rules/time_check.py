"""Applies a tolerance that is a duration to whole columns of timestamps, dates, times and durations."""

import calendar
import re
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.options import CompareOptions
from tieout.comparison.tolerance import Tolerance
from tieout.comparison.values.spelling import Notation
from tieout.comparison.values.temporal import SECOND
from tieout.engine.column_rules.text_rules import may_be_dates, trimmed
from tieout.formats.columnar.arrow_values import is_temporal, tick_nanos
from tieout.formats.columnar.column import Column, is_textual
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.vectors import Indices, Mask, flags, take

_MOST_SECONDS = 2**61
"""Below this, a gap between two values cannot overflow."""

# Groups are named after strptime's codes.
_ZONE = r"(?P<zone_sign>[+-])(?P<zone_hours>[01]\d|2[0-3])"
_ISO = (
    r"^(?P<Y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)(?:[Tt ](?P<H>\d\d):(?P<M>\d\d)(?::(?P<S>\d\d)(?:[.,](?P<f>\d{1,9}))?)?"
    rf"(?:[Zz]|{_ZONE}(?::?(?P<zone_minutes>[0-5]\d))?)?)?$"
)
_SPAN = r"^(?:(?P<days>-?\d{1,9}) days?,? )?(?P<H>\d{1,9}):(?P<M>[0-5]\d)(?::(?P<S>[0-5]\d)(?:\.(?P<f>\d{1,9}))?)?$"
_WORDS = {"b": calendar.month_abbr[1:], "B": calendar.month_name[1:], "p": ["AM", "PM"]}


@dataclass(frozen=True)
class Times:
    """A column of times, each as exact whole seconds plus nanoseconds."""

    moment: Mask
    """True where the value is known to be a timestamp or a date, counted from 1970."""
    span: Mask
    """True where it is known to be a time of day or a duration."""
    seconds: Indices
    nanos: Indices

    @classmethod
    def of(cls, column: Column, notation: Notation, options: CompareOptions) -> Self:
        """Read a column. A value with an unusual spelling is neither `moment` nor `span`, and is left to the rules."""
        if isinstance(column, TypedColumn) and is_temporal(column.array.type):
            return cls._of_typed(column)
        count = len(column)
        times = cls(np.zeros(count, np.bool_), np.zeros(count, np.bool_), *np.zeros((2, count), np.int64))
        rows = np.flatnonzero(is_textual(column.tags()))
        if len(rows):
            texts = trimmed(column.subset(rows).texts(), options)
            in_format = may_be_dates(texts, notation.date_format)
            if notation.date_format and (pattern := _pattern_of(notation.date_format)):
                times._read_moments(rows[in_format], texts.filter(in_format), pattern)
            if notation.reads_iso_dates:
                times._read_moments(rows[~in_format], texts.filter(~in_format), _ISO)
            others = ~in_format & ~times.moment[rows]
            times._read_spans(rows[others], texts.filter(others))
        return times

    @classmethod
    def _of_typed(cls, column: TypedColumn) -> Self:
        kind, tick = column.array.type, tick_nanos(column.array.type)
        whole, rest = np.divmod(column.counts(), max(SECOND // tick, 1))
        seconds = whole * max(tick // SECOND, 1)
        known = flags(column.array.is_valid()) & (seconds > -_MOST_SECONDS) & (seconds < _MOST_SECONDS)
        is_moment = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
        return cls(known & is_moment, known & (not is_moment), seconds, rest * tick)

    def _read_moments(self, rows: Indices, texts: pa.Array, pattern: str) -> None:
        found = _Captures(texts, pattern)
        year, short_year = found.number("Y"), found.number("y")
        if "y" in found.groups:
            year = short_year + np.where(short_year < 69, 2000, 1900)
        month = found.number("m") + found.word("b") + found.word("B")
        day, hour, minute, second = map(found.number, "dHMS")
        months = (year - 1970) * 12 + month - 1
        first, following = ((months + it).astype("M8[M]").astype("M8[D]").astype(np.int64) for it in (0, 1))
        valid = (year > 0) & (month > 0) & (month <= 12) & (day > 0) & (day <= following - first)
        if "I" in found.groups:
            on_the_dial = found.number("I")
            valid &= (on_the_dial > 0) & (on_the_dial <= 12)
            hour = on_the_dial % 12 + 12 * (found.word("p") == 2)
        valid &= (hour < 24) & (minute < 60) & (second < 60)
        offset = (found.number("zone_hours") * 60 + found.number("zone_minutes")) * found.sign("zone_sign")
        rows = rows[found.rows]
        self.moment[rows] = valid
        self.seconds[rows] = (((first + day - 1) * 24 + hour) * 60 + minute - offset) * 60 + second
        self.nanos[rows] = found.fraction()

    def _read_spans(self, rows: Indices, texts: pa.Array) -> None:
        found = _Captures(texts, _SPAN)
        days, hours, minutes, seconds = map(found.number, ("days", "H", "M", "S"))
        rows = rows[found.rows]
        self.span[rows] = True
        self.seconds[rows] = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        self.nanos[rows] = found.fraction()


def times_within(a: Times, b: Times, tolerance: Tolerance) -> tuple[Mask, Mask]:
    """Where the values are surely within the tolerance, and where they are surely outside it."""
    most_seconds, most_nanos = divmod(min(int(tolerance.amount), 2 * _MOST_SECONDS * SECOND), SECOND)
    known = (a.moment & b.moment) | (a.span & b.span)
    inside = known.copy()
    for later, earlier in ((a, b), (b, a)):
        borrowed, nanos = np.divmod(later.nanos - earlier.nanos, SECOND)
        seconds = later.seconds - earlier.seconds + borrowed
        inside &= (seconds < most_seconds) | ((seconds == most_seconds) & (nanos <= most_nanos))
    return inside, known & ~inside


class _Captures:
    """The named groups of the texts that match a pattern. A group that is absent or empty counts as zero."""

    def __init__(self, texts: pa.Array, pattern: str) -> None:
        matches = pc.extract_regex(texts, pattern)
        self.rows = np.flatnonzero(flags(matches.is_valid()))
        self.groups = dict(zip(matches.type.names, take(matches, self.rows).flatten(), strict=True))

    def number(self, name: str) -> Indices:
        return self._integers(pc.ascii_lpad(self._group(name), 1, "0"))

    def fraction(self) -> Indices:
        """The fraction of a second, in nanoseconds."""
        return self._integers(pc.ascii_rpad(self._group("f"), 9, "0"))

    def sign(self, name: str) -> Indices:
        return np.where(flags(pc.equal(self._group(name), "-")), -1, 1)

    def word(self, name: str) -> Indices:
        """The number of a month's name, or of AM or PM, counted from 1."""
        words = pa.array(["", *map(str.lower, _WORDS[name])])
        return self._integers(pc.index_in(pc.utf8_lower(self._group(name)), words).fill_null(0))

    def _group(self, name: str) -> pa.Array:
        return self.groups[name] if name in self.groups else pa.repeat("", len(self.rows))

    @staticmethod
    def _integers(values: pa.Array) -> Indices:
        integers: Indices = values.cast(pa.int64()).to_numpy()
        return integers


@cache
def _pattern_of(date_format: str) -> str | None:
    """A regular expression for nearly all that strptime reads with the format. None if it has a rare code, like %j."""
    # Where two numbers touch, as in %Y%m%d, each must have its full width.
    digits = r"\d\d" if re.search(r"(?:%[YymdHIMSf]|\d){2}", date_format) else r"\d\d?"
    codes = {
        **{code: f"(?P<{code}>{digits})" for code in "mdHIMS"},
        **{code: f"(?P<{code}>(?i:{'|'.join(map(re.escape, words))}))" for code, words in _WORDS.items()},
        "Y": r"(?P<Y>\d{4})",
        "y": r"(?P<y>\d\d)",
        "f": r"(?P<f>\d{1,6})",
        "z": rf"(?:Z|{_ZONE}:?(?P<zone_minutes>[0-5]\d))",
    }
    used = set(re.findall("%(.)", date_format))
    if not used <= codes.keys() or any(len(used & set(alike)) > 1 for alike in ("Yy", "mbB", "HI")):
        return None
    return "^" + re.sub("%(.)|.", lambda it: codes[it[1]] if it[1] else rf"\x{{{ord(it[0]):x}}}", date_format) + "$"
