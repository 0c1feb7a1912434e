"""Reads changed cells as finite numbers, and adds them up in decimal."""

from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import Self

import numpy as np
import pyarrow as pa

from tieout.comparison.notes import EXACT
from tieout.comparison.options import CompareOptions
from tieout.comparison.values.kinds import as_decimal, content_of, is_blank
from tieout.comparison.values.spelling import Notation, number_in
from tieout.engine.column_rules.comparable import ComparableColumn
from tieout.engine.column_rules.lazy import Lazy
from tieout.engine.column_rules.number_check import Doubles, Numbers
from tieout.engine.read.promises.sums import Adder
from tieout.formats.columnar.column import CellColumn, Column, PickledColumn, Tag
from tieout.formats.columnar.typed_column import TypedColumn, tag_of
from tieout.formats.columnar.vectors import Indices, Mask, byte_set, spans
from tieout.formats.options import ReadOptions

_DIGITS = 15
_MOST_PLACES = 22
_LONGEST_TEXT = 90
_LONG_EXPONENT = r".*[eE][+-]?\d{4,}"
_ORDINARY_EXPONENTS = range(-400, 400)
"""A number beyond these, like 1e999999999, would make an exact sum too long to hold."""
_SUMMED_AT_ONCE = 4096
_STARTS, _ENDS = byte_set(b"0123456789+-."), byte_set(b"0123456789.")
_LEAST_POWER = -200
_POWERS = np.array([float(f"1e{power}") for power in range(_LEAST_POWER, 220)])
_USUAL = Notation()


@dataclass
class ChangedNumbers:
    """One side's changed cells. Most numbers are held as doubles, and the few that do not suit those as Decimals."""

    numbers: Numbers
    usual: Mask
    odd: dict[int, Decimal]
    others: int
    """How many values are neither finite numbers nor blank."""
    currencies: frozenset[int]
    places: int
    """The most decimal places that the numbers seem to have."""

    @classmethod
    def of(cls, column: Column, notation: Notation, options: CompareOptions) -> Self | int:
        """The cells as numbers. If none is one, just how many are not blank."""
        if (others := _count_if_plainly_no_numbers(column, notation, options)) is not None:
            return others
        values = ComparableColumn(column, notation, options)
        numbers, blank = values.numbers, values.blank
        spelled = numbers.spelled & (values.number | values.text)
        usual = spelled & numbers.known & np.isfinite(numbers.values)
        is_text = pa.types.is_large_string(numbers.source.type)
        if is_text:
            usual &= values.outlines.lengths <= _LONGEST_TEXT
            if any(map(values.outlines.holds, "eE")) and usual.any():
                usual &= ~values.outlines.matching(_LONG_EXPONENT)
        unread = spelled & ~usual & (np.isfinite(numbers.values) | ~numbers.known)
        if values.opaque.any():
            unread |= values.opaque & (isinstance(column, PickledColumn) | (column.tags() <= Tag.NUMBER))
        odd, blanks = _by_the_rules(column, np.flatnonzero(unread), notation, options)
        others = len(column) - int(np.count_nonzero(blank | usual)) - len(odd) - blanks
        if not (odd or usual.any()):
            return others
        signs = () if values.currencies is None else np.unique(values.currencies[usual]).tolist()
        places = _places_of_texts(values) if is_text else _places_of_typed(numbers, usual)
        return cls(numbers, usual, odd, others, frozenset(signs) - {0}, min(places, _MOST_PLACES))

    @property
    def are_doubles(self) -> bool:
        return bool(pa.types.is_floating(self.numbers.source.type))

    def present(self) -> Mask:
        present = self.usual.copy()
        present[list(self.odd)] = True
        return present

    @Lazy
    @np.errstate(all="ignore")
    def steps(self) -> tuple[Doubles, Mask]:
        """The numbers in whole cents, or whatever `places` makes the unit, and where that is just what they are."""
        steps = np.rint(self.numbers.values * 10.0**self.places)
        whole = self.usual & self.numbers.exact & (steps / 10.0**self.places == self.numbers.values)
        return steps, whole & (np.abs(steps) < 10.0**_DIGITS)

    def total(self, options: CompareOptions) -> Decimal:
        steps, whole = self.steps
        total = EXACT.scaleb(_sum_of_whole(steps if whole.all() else steps[whole]), -self.places)
        if len(rest := np.flatnonzero(self.usual & ~whole)):
            if self.are_doubles:
                total = EXACT.add(total, _sum_of_doubles(self.numbers.values[rest]))
            else:
                total = EXACT.add(total, Adder(ReadOptions(), options).sum_of(self._column_at(rest)).total)
        return reduce(EXACT.add, self.odd.values(), total)

    def decimal_at(self, row: int) -> Decimal:
        if row in self.odd:
            return self.odd[row]
        value = self.numbers.source[row].as_py()
        return Decimal(value) if isinstance(value, str) else as_decimal(value)

    def _column_at(self, rows: Indices) -> Column:
        is_text = pa.types.is_large_string(self.numbers.source.type)
        return (CellColumn if is_text else TypedColumn)(self.numbers.source).subset(rows)


def _count_if_plainly_no_numbers(column: Column, notation: Notation, options: CompareOptions) -> int | None:
    """How many values are not blank, if their type, or a few of their characters, rule out numbers."""
    array = column.array
    if type(column) is TypedColumn and tag_of(array.type) not in (Tag.NUMBER, Tag.TEXT):
        return int(len(array) - array.null_count)
    is_text = isinstance(column, CellColumn) or (type(column) is TypedColumn and tag_of(array.type) is Tag.TEXT)
    if not is_text or notation != _USUAL or options.trim:
        return None
    data, offsets = spans(column.texts())
    starts, sizes = offsets[:-1], np.diff(offsets)
    if len(data):
        is_date = (sizes > 4) & (data.take(starts + 4, mode="clip") == ord("-"))  # As in 2026-03-02, but not 1.5e-3.
        is_date &= data.take(starts + 3, mode="clip") <= ord("9")
        rows = np.flatnonzero((sizes > 0) > is_date)
        if (_STARTS.take(data.take(starts[rows])) & _ENDS.take(data.take(offsets[rows + 1] - 1))).any():
            return None
    return int(np.count_nonzero(sizes))


def _by_the_rules(
    column: Column, rows: Indices, notation: Notation, options: CompareOptions
) -> tuple[dict[int, Decimal], int]:
    """The numbers in these rows, which the check too left to the rules, and how many of the rows are blank."""
    numbers, blanks = {}, 0
    for row, value in zip(rows.tolist(), column.take(rows).values() if len(rows) else (), strict=True):
        read = notation.read(value.strip() if options.trim and isinstance(value, str) else content_of(value))
        number = number_in(read)
        blanks += is_blank(read)
        if number is not None and number.is_finite() and number.adjusted() in _ORDINARY_EXPONENTS:
            numbers[row] = number
    return numbers, blanks


def _places_of_texts(values: ComparableColumn) -> int:
    outlines = values.outlines
    if not outlines.holds("."):
        return 0
    plain = outlines.grouped[0].filter(outlines.distinct_matching(r"[+-]?\d*\.\d*"))
    return max((len(outline.partition(".")[2]) for outline in plain.to_pylist()), default=0)


def _places_of_typed(numbers: Numbers, usual: Mask) -> int:
    kind = numbers.source.type
    if pa.types.is_decimal(kind):
        return max(0, int(kind.scale))
    if pa.types.is_integer(kind):
        return 0
    some = numbers.values[:64][usual[:64]]
    with np.errstate(all="ignore"):
        return next((it for it in range(9) if (np.rint(some * 10.0**it) / 10.0**it == some).all()), 0)


def _sum_of_whole(numbers: Doubles) -> Decimal:
    """The sum of whole numbers of up to 15 digits, in runs that cannot overflow."""
    if not len(numbers):
        return Decimal(0)
    return Decimal(sum(np.add.reduceat(numbers.astype(np.int64), np.arange(0, len(numbers), _SUMMED_AT_ONCE)).tolist()))


def _sum_of_doubles(values: Doubles) -> Decimal:
    """Each double counts as its first 15 digits, so 0.30000000000000004 is 0.3, and the order does not matter."""
    values = values[values != 0]
    sizes, total = np.abs(values), Decimal(0)
    powers = np.searchsorted(_POWERS, sizes, "right") - 1 + _LEAST_POWER
    for power in (np.flatnonzero(np.bincount(powers - _LEAST_POWER)) + _LEAST_POWER).tolist():
        places = _DIGITS - 1 - power
        digits = np.rint(values[powers == power] * _POWERS[places - _LEAST_POWER])
        total = EXACT.add(total, EXACT.scaleb(_sum_of_whole(digits), -places))
    shortest = EXACT.normalize(total)
    return shortest if shortest != shortest.to_integral_value() else Decimal(int(shortest))
