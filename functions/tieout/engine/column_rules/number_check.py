"""Compares decimal numbers as doubles, and answers only where rounding cannot change the answer."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tieout.comparison.tolerance import Tolerance
from tieout.comparison.values.spelling import NUMBER
from tieout.formats.columnar.vectors import Mask, flags, lengths, matching, take

_EXACT_DIGITS = 15
"""Two different numbers of up to this many digits never round to one double."""
_MODEST_NUMBER = r"^[+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][+-]?\d{1,2})?$"
_SLACK = 1e-14


@dataclass(frozen=True)
class Numbers:
    """An array of texts, read as numbers."""

    spelled: Mask
    """False where the text is surely no number."""
    known: Mask
    """True where `values` holds the nearest double, and that is far from overflow and underflow."""
    exact: Mask
    """True where the text is also so short that equal doubles mean equal numbers."""
    values: NDArray[np.float64]

    @classmethod
    def of(cls, texts: pa.Array) -> Self:
        known = matching(texts, _MODEST_NUMBER)
        rows, others = np.flatnonzero(known), np.flatnonzero(~known)
        values = np.zeros(len(texts))
        values[rows] = pc.ascii_ltrim(take(texts, rows), "+").cast(pa.float64()).to_numpy()
        spelled = known.copy()
        spelled[others] = matching(take(texts, others), f"(?i)^{NUMBER}$")
        return cls(spelled, known, known & (lengths(texts) <= _EXACT_DIGITS), values)


def same_digits(a: pa.Array, b: pa.Array) -> Mask:
    """Where two texts of numbers, however long, differ only in the zeros that end a fraction."""
    return flags(pc.equal(*map(_without_last_zeros, (a, b))))


def _without_last_zeros(texts: pa.Array) -> pa.Array:
    has_fraction = pc.match_substring_regex(texts, r"\d\.\d*$")
    return pc.if_else(has_fraction, pc.ascii_rtrim(pc.ascii_rtrim(texts, "0"), "."), texts)


def within(a: Numbers, b: Numbers, tolerance: Tolerance) -> tuple[Mask, Mask]:
    """Where the numbers are surely within the tolerance, and where they are surely outside it."""
    amount, relative = float(tolerance.amount), tolerance.unit == "percent"
    if amount > 1e100:
        return np.zeros(len(a.values), np.bool_), np.zeros(len(a.values), np.bool_)
    gap = np.abs(a.values - b.values)
    allowed = np.abs(a.values) * (amount / 100) if relative else amount
    slack = _SLACK * (np.abs(a.values) + np.abs(b.values) + allowed)
    inside, outside = gap + slack < allowed, gap - slack > allowed

    # Doubles cannot decide a gap that equals the tolerance, like one cent. So count in whole cents, or the like.
    places = max(0, -int(tolerance.amount.as_tuple().exponent))
    if not relative and places <= _EXACT_DIGITS:
        scale, on_grid = 10.0**places, a.exact & b.exact
        ours, theirs = (np.rint(it.values * scale) for it in (a, b))
        for steps, numbers in ((ours, a), (theirs, b)):
            on_grid &= (np.abs(steps) < 10.0**_EXACT_DIGITS) & (steps / scale == numbers.values)
        near = np.abs(ours - theirs) <= float(tolerance.amount.scaleb(places))
        inside, outside = inside | (on_grid & near), outside | (on_grid & ~near)
    return inside, outside
