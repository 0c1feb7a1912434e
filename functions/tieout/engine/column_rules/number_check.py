"""Compares numbers as doubles, and looks at their digits only where doubles are not enough."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tieout.comparison.tolerance import Tolerance
from tieout.comparison.values.spelling import NUMBER
from tieout.engine.column_rules.outlines import Outlines
from tieout.formats.columnar.arrow_values import as_doubles
from tieout.formats.columnar.hashes import Hashes, text_hashes
from tieout.formats.columnar.vectors import TEXT, Indices, Mask, flags, holding, kept, lengths, patched, take

Doubles = NDArray[np.float64]

_EXACT_DIGITS = 15
"""Two different numbers of up to this many digits never round to one double."""
_EXACT_POWERS = 22
"""A double holds each power of ten up to this one exactly."""
_POWERS = np.array([float(10**power) for power in range(40)])
_MOST_ZEROS = 18
_LEAST, _MOST = 1e-200, 1e200
_READABLE = r"(?i)[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,8})?|inf(?:inity)?)|nan"
_NEVER_TOO_LONG = 90
_NEVER_OVERFLOWS = rf"(?i)[+-]?(?:[\d.]{{1,{_NEVER_TOO_LONG}}}(?:e[+-]?\d\d?)?|inf(?:inity)?|nan)"
_SLACK = 1e-14
_SALT = np.uint64(0x5851F42D4C957F2D)  # So that zero does not hash like null.


@dataclass(frozen=True)
class Numbers:
    """A column, read as numbers."""

    spelled: Mask
    """False where the value is surely no number."""
    known: Mask
    """True where `values` holds the nearest double, and that did not overflow or underflow, or come near to it."""
    short: Mask
    """True where the number is known, and surely has no more than 15 digits."""
    values: Doubles
    source: pa.Array
    """The texts or typed numbers that were read."""

    @classmethod
    def of_texts(cls, outlines: Outlines) -> Self:
        texts, short = outlines.texts, outlines.lengths <= _EXACT_DIGITS
        if (
            len(texts)
            and outlines.lengths.max() <= _NEVER_TOO_LONG
            and (digits := flags(pc.ascii_is_decimal(texts))).all()
        ):
            return cls(digits, digits, short, texts.cast(pa.float64()).to_numpy(), texts)
        known, values = outlines.matching(_READABLE), np.zeros(len(texts))
        if known.any():
            readable = kept(texts, known)
            values[known] = (pc.ascii_ltrim(readable, "+") if outlines.holds("+") else readable).cast(pa.float64())
            if not (safe := outlines.matching(_NEVER_OVERFLOWS)).all():
                known &= safe | _is_modest(values)
        spelled = known if known.all() else outlines.matching(f"(?i){NUMBER}")
        return cls(spelled, known, known & short, values, texts)

    @classmethod
    def of_typed(cls, array: pa.Array) -> Self:
        valid = flags(array.is_valid())
        if pa.types.is_decimal(array.type):
            values, short = _short_decimals(array)
            if len(rows := np.flatnonzero(valid & ~short)):
                values[rows] = take(array, rows).cast(TEXT).cast(pa.float64())
            return cls(valid, valid & (abs(array.type.scale) < 100), valid & short, values, array)
        if pa.types.is_integer(array.type):
            values = array.fill_null(0).to_numpy().astype(np.float64)
            return cls(valid, valid, valid & (np.abs(values) < 10.0**_EXACT_DIGITS), values, array)
        doubles = as_doubles(array)
        values = doubles.fill_null(0).to_numpy()
        known = valid & (_is_modest(values) | (values == 0) | ~np.isfinite(values))
        return cls(valid, known, known & (np.abs(values) < 10.0**_EXACT_DIGITS) & _is_whole(values), values, doubles)

    def only(self, mask: Mask) -> Self:
        """These numbers, with none outside the mask."""
        return type(self)(self.spelled & mask, self.known & mask, self.short & mask, self.values, self.source)

    @property
    def exact(self) -> Mask:
        """True where the number is the shortest spelling of its double, so that equal doubles mean equal numbers."""
        return self.known if pa.types.is_floating(self.source.type) else self.short

    def texts(self, rows: Indices) -> pa.Array:
        return take(self.source, rows).cast(TEXT)

    def hashes(self) -> Hashes:
        """A hash of each known number. Long ones, like 19-digit ids, add their digits, since many share a double."""
        hashes = double_hashes(self.values)
        if len(rows := np.flatnonzero(self.known & ~self.short)):
            digits = _significant_digits(self.texts(rows))
            hashes[rows] ^= text_hashes(digits) * (lengths(digits) > _EXACT_DIGITS)
        return hashes


def double_hashes(values: Doubles) -> Hashes:
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64) ^ _SALT  # One NaN, and no minus zero.


def same_numbers(a: Numbers, b: Numbers, wanted: Mask) -> Mask:
    """Where, among the wanted rows, both numbers are known and are the same."""
    known = wanted & a.known & b.known
    same: Mask = known & (a.values == b.values)
    if len(rows := np.flatnonzero(same & ~(a.exact & b.exact))):
        ours, theirs = a.texts(rows), b.texts(rows)
        others = np.flatnonzero(flags(pc.not_equal(ours, theirs)))
        # Numbers that share a double are not ten times apart, so their digits alone decide.
        alike = flags(pc.equal(*(_significant_digits(take(texts, others)) for texts in (ours, theirs))))
        same[rows[others]] = alike | np.isinf(a.values[rows[others]])
    return same | (known & np.isnan(a.values) & np.isnan(b.values))


@np.errstate(all="ignore")
def numbers_within(a: Numbers, b: Numbers, tolerance: Tolerance) -> tuple[Mask, Mask]:
    """Where the numbers are surely within the tolerance, and where they are surely outside it."""
    amount, relative = float(tolerance.amount), tolerance.unit == "percent"
    known, finite = a.known & b.known, np.isfinite(a.values) & np.isfinite(b.values)
    if amount > 1e100:
        return np.zeros_like(known), known & ~finite
    gap = np.abs(a.values - b.values)
    allowed = np.abs(a.values) * (amount / 100) if relative else amount
    slack = _SLACK * (np.abs(a.values) + np.abs(b.values) + allowed)
    inside, outside = gap + slack < allowed, gap - slack > allowed

    # Doubles cannot decide a gap that equals the tolerance, like one cent. So count in whole cents, or the like.
    places = max(0, -int(tolerance.amount.as_tuple().exponent))
    if not relative and places <= _EXACT_DIGITS and (known & ~inside & ~outside).any():
        scale, on_grid = 10.0**places, a.exact & b.exact
        ours, theirs = (np.rint(it.values * scale) for it in (a, b))
        for steps, numbers in ((ours, a), (theirs, b)):
            on_grid &= (np.abs(steps) < 10.0**_EXACT_DIGITS) & (steps / scale == numbers.values)
        near = np.abs(ours - theirs) <= float(tolerance.amount.scaleb(places))
        inside, outside = inside | (on_grid & near), outside | (on_grid & ~near)
    inside |= same_numbers(a, b, ~inside)
    return known & finite & inside, known & (outside | ~finite)


def _is_modest(values: Doubles) -> Mask:
    size = np.abs(values)
    return (size > _LEAST) & (size < _MOST)


@np.errstate(invalid="ignore")
def _is_whole(values: Doubles) -> Mask:
    whole: Mask = values == np.floor(values)
    return whole


def _short_decimals(array: pa.Array) -> tuple[Doubles, Mask]:
    """The decimals as doubles, and where that is surely the nearest double to a number of up to 15 digits.

    A decimal is an integer over a power of ten, and one exact double divided by another gives the nearest double.
    """
    count, width = len(array), array.type.byte_width // 8
    if not count or width < 2:
        return np.zeros(count), np.zeros(count, np.bool_)
    words = np.frombuffer(array.buffers()[1], "<i8", count * width, array.offset * width * 8).reshape(count, width)
    low, high = words[:, 0].copy(), words[:, 1].copy()
    digits, places = (high + (low < 0)) * 2.0**64 + low, np.full(count, array.type.scale)
    short = (words[:, 2:] == (high >> 63)[:, None]).all(axis=1) if width > 2 else np.ones(count, np.bool_)
    if (np.abs(digits) >= 10.0**_EXACT_DIGITS).any():
        # A large scale pads the integer with zeros. Rounding them off errs by less than 2**64, so `low` can check it.
        zeros = np.searchsorted(_POWERS[_EXACT_DIGITS : _EXACT_DIGITS + _MOST_ZEROS], np.abs(digits), "right")
        digits, places = np.rint(digits / _POWERS[zeros]).clip(-1e18, 1e18), places - zeros
        short &= digits.astype(np.int64) * _POWERS[zeros].astype(np.int64) == low
    short &= (np.abs(digits) < 10.0**_EXACT_DIGITS) & (places >= 0) & (places <= _EXACT_POWERS)
    return digits / _POWERS.take(places, mode="clip"), short


def _significant_digits(texts: pa.Array) -> pa.Array:
    """Numbers without their sign, point, exponent, and the zeros at either end."""
    rows = holding(texts, b"eE")
    texts = patched(texts, rows, pc.ascii_rtrim(pc.ascii_rtrim(take(texts, rows), "0123456789+-"), "eE"))
    return pc.replace_substring(pc.ascii_trim(texts, "0.+-"), ".", "")
