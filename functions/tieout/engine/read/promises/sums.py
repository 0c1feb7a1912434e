"""Counts a side's rows and adds up its columns, file by file, exactly and in decimal."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.notes import EXACT, FieldSum, FileTotals, Notes
from tieout.comparison.options import CompareOptions
from tieout.comparison.paths import FieldPath
from tieout.comparison.values.spelling import Notation
from tieout.engine.column_rules.comparable import ComparableColumn
from tieout.engine.column_rules.outlines import Outlines
from tieout.formats.blocks import Block, Blocks
from tieout.formats.columnar.column import CellColumn, Column
from tieout.formats.columnar.fields import column_at
from tieout.formats.columnar.shapes import CsvShape, Shape
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.vectors import kept, text_array
from tieout.formats.header_names import align_names
from tieout.formats.options import ReadOptions
from tieout.formats.options.promises import slots_in

_SHORT = r"[+-]?(?:\d{1,28}(?:\.\d{0,38})?|\.\d{1,38})"
"""What Arrow's widest decimal can add up, with digits to spare for the carries of a block."""
_FINITE = r"[+-]?(?:\d{1,400}(?:\.\d{0,400})?|\.\d{1,400})(?:[eE][+-]?\d{1,3})?"
_CARRY_DIGITS = 10


class Adder:
    """Works out the totals that a side's templates name."""

    def __init__(self, read: ReadOptions, options: CompareOptions) -> None:
        slots = [slot for template in read.templates.values() for slot in slots_in(template)]
        self.is_needed = any(slot.kind in ("rows", "sum") for slot in slots)
        self._fields = list(dict.fromkeys(slot.field for slot in slots if slot.kind == "sum"))
        # A sender adds up the values that it wrote, so nothing that changes a value applies.
        self._notation = Notation(read.decimal, thousands=read.thousands, null=read.notation.null)
        self._options = options.model_copy(update={"trim": True})

    def counted(self, blocks_of: Callable[[Sequence[FieldPath]], Blocks], location: str, shape: Shape) -> Blocks:
        """One file's blocks, each with its totals among its notes. `blocks_of` takes more fields to read as keys."""
        names, items = align_names(self._fields, shape.declared_names()), self._options.items
        paths = [FieldPath.parse(name, self._options.dot_notation) for name in names]
        # A CSV reader has found the cells' ends already, so it cuts out a column far more cheaply than `column_at`.
        as_keys = paths if isinstance(shape, CsvShape) and set(names) <= set(shape.names) else []

        def with_totals(read: Callable[[], Block]) -> Block:
            block = read()
            own = len(block.keys) - len(as_keys) if len(block.data) else 0
            columns = block.keys[own:] if as_keys else (column_at(shape, block.data, it, items) for it in paths)
            sums = dict(zip(self._fields, map(self.sum_of, columns), strict=True)) if len(block.data) else {}
            totals = FileTotals(len(block.data), sum(map(len, block.failed)), sums)
            notes = Notes.total([block.notes, Notes(totals={location: totals})])
            return replace(block, keys=block.keys[:own] if as_keys else block.keys, notes=notes)

        with closing(blocks_of(as_keys)) as blocks:
            yield from (partial(with_totals, read) for read in blocks)

    def number_in(self, text: str) -> FieldSum:
        """A promised figure, read just as a cell is."""
        return self.sum_of(CellColumn(text_array([text])))

    def sum_of(self, column: Column) -> FieldSum:
        if not len(column):
            return FieldSum()
        if isinstance(column, TypedColumn) and (wide := _widened(column.array.type)):
            total = pc.sum(column.array.cast(wide), min_count=0).as_py()
            return FieldSum(total, len(column) - column.array.null_count, is_present=True)
        values = ComparableColumn(column, self._notation, self._options)
        filled = ~values.blank
        outlines = (
            Outlines(column.texts()) if isinstance(column, TypedColumn) and values.number.any() else values.outlines
        )
        numbers = filled & (values.text | values.number) & ~values.foreign & outlines.matching(_FINITE)
        short = numbers & outlines.matching(_SHORT)
        total = _sum_of_short(outlines, kept(outlines.texts, short)) if short.any() else Decimal(0)
        if (others := numbers & ~short).any():
            total = EXACT.add(total, _sum_of_any(kept(outlines.texts, others)))
        count = np.count_nonzero(numbers)
        return FieldSum(total, int(count), int(np.count_nonzero(filled) - count), not values.missing.all())


def _widened(kind: pa.DataType) -> pa.DataType | None:
    """For integers and decimals, a type in which their sum cannot overflow."""
    if pa.types.is_integer(kind):
        return pa.decimal128(38, 0)
    return _decimal(kind.precision, kind.scale) if pa.types.is_decimal(kind) else None


def _decimal(digits: int, places: int) -> pa.DataType | None:
    room = digits + _CARRY_DIGITS
    return pa.decimal128(38, places) if room <= 38 else pa.decimal256(76, places) if room <= 76 else None


def _sum_of_short(outlines: Outlines, texts: pa.Array) -> Decimal:
    """The sum of some of the texts that `outlines` describes, all of which match `_SHORT`."""
    shapes = [it.partition(".") for it in outlines.grouped[0].to_pylist() if re.fullmatch(_SHORT, it, re.ASCII)]
    places = max(len(fraction) for _, _, fraction in shapes)
    kind = _decimal(max(len(whole.lstrip("+-")) for whole, _, _ in shapes) + places, places)
    total: Decimal = pc.sum(texts.cast(kind)).as_py()
    return total


def _sum_of_any(texts: pa.Array) -> Decimal:
    """The sum of finite numbers. Those that share an exponent are added up together, as their mantissas."""
    parts = pc.extract_regex(texts, r"(?P<mantissa>[^eE]+)[eE]?(?P<exponent>.*)")
    exponents, total = parts.field("exponent").dictionary_encode(), Decimal(0)
    codes = exponents.indices.to_numpy()
    for code, exponent in enumerate(exponents.dictionary.to_pylist()):
        mantissas = Outlines(kept(parts.field("mantissa"), codes == code))
        if mantissas.matching(_SHORT).all():
            some = _sum_of_short(mantissas, mantissas.texts)
        else:
            some = reduce(EXACT.add, map(Decimal, mantissas.texts.to_pylist()))
        total = EXACT.add(total, EXACT.scaleb(some, int(exponent or 0)))
    return total
