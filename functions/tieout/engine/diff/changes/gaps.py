"""Finds the changed cell whose two numbers are furthest apart. Doubles narrow the search, and decimals decide it."""

from contextlib import suppress
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.notes import EXACT
from tieout.engine.diff.changes.amounts import ChangedNumbers
from tieout.formats.columnar.vectors import Indices, flags, lengths

_SLACK = 1e-15
_WIDE = pa.decimal256(75, 37)
_LONGEST_WIDE, _LARGEST_WIDE = 38, 1e37


def largest_gap(a: ChangedNumbers, b: ChangedNumbers, pairs: Indices) -> tuple[Decimal, int] | None:
    """B's number less A's, and its row. Of gaps of one size a rise comes before a fall, and then the first pair."""
    rows = _widest(a, b, pairs)
    if odd := [*a.odd, *b.odd]:
        both = a.present() & b.present()
        rows += [row for row in odd if both[row]]
    gaps = [(EXACT.subtract(b.decimal_at(row), a.decimal_at(row)), row) for row in rows]
    return max(gaps, key=lambda it: (it[0].copy_abs(), it[0], -pairs[it[1]]), default=None)


@np.errstate(all="ignore")
def _widest(a: ChangedNumbers, b: ChangedNumbers, pairs: Indices) -> list[int]:
    """Some rows with a usual number on both sides, among which is the one with the largest gap."""

    def first(rows: Indices, gaps: np.ndarray) -> list[int]:
        highest, lowest = gaps.max(), gaps.min()
        rows = rows[gaps == (highest if highest >= -lowest else lowest)]
        return [int(rows[pairs[rows].argmin()])]

    both = a.usual & b.usual
    if not len(rows := np.flatnonzero(both)):
        return []
    chosen = slice(None) if both.all() else rows
    (ours, our_whole), (theirs, their_whole) = a.steps, b.steps
    if (our_whole & their_whole)[chosen].all():
        places = max(a.places, b.places)
        ours, theirs = ours[chosen] * 10.0 ** (places - a.places), theirs[chosen] * 10.0 ** (places - b.places)
        if a.places == b.places or max(np.abs(ours).max(), np.abs(theirs).max()) < 2.0**52:
            return first(rows, theirs - ours)
    ours, theirs = a.numbers.values[chosen], b.numbers.values[chosen]
    gaps = theirs - ours
    sizes, slack = np.abs(gaps), (np.abs(ours) + np.abs(theirs)) * _SLACK
    near = np.flatnonzero(sizes + slack >= (sizes - slack).max())
    rows, gaps, ours, theirs = rows[near], gaps[near], ours[near], theirs[near]
    if len(rows) <= 8:
        return [*rows.tolist()]
    if a.are_doubles or b.are_doubles:  # What is left to decide is no more than their own noise.
        return first(rows, gaps)
    texts = a.numbers.texts(rows), b.numbers.texts(rows)
    if max(np.abs(ours).max(), np.abs(theirs).max()) < _LARGEST_WIDE and all(
        lengths(it).max() <= _LONGEST_WIDE for it in texts
    ):
        with suppress(pa.ArrowInvalid):
            exact = pc.subtract(texts[1].cast(_WIDE), texts[0].cast(_WIDE))
            ends = (rows[flags(pc.equal(exact, end))] for end in pc.min_max(exact).values())
            return [int(some[pairs[some].argmin()]) for some in ends]
    return [*rows.tolist()]
