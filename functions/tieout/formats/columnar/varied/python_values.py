"""Makes columns of Python's values. Those that an Arrow type gives back unchanged are typed, and the rest pickled."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from tieout.comparison.values.kinds import Cell, Missing
from tieout.formats.columnar.column import CellColumn, Column, PickledColumn
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.varied.column import Piece, Variant, VariedColumn, grouped_rows, joined_pieces
from tieout.formats.columnar.vectors import TEXT, Indices

PICKLED = Variant.of(PickledColumn.of([]))
_PLAIN_TYPES = {
    str: TEXT,
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    date: pa.date32(),
    NoneType: pa.null(),
}
_SCALARS = frozenset({*_PLAIN_TYPES, datetime, Decimal, bytes})
_KEY_VARIANTS = [
    *(Variant(TypedColumn.__name__, it) for it in (TEXT, pa.int64(), pa.date32(), pa.timestamp("us"))),
    PICKLED,
]
_FEWEST_HALVED = 16
_NAIVE, _IN_UTC = pa.timestamp("us"), pa.timestamp("us", "UTC")
_DECIMALS: dict[int | str, pa.DataType] = {-scale: pa.decimal128(38, scale) for scale in range(19)}


def is_ordinary(row: Any) -> bool:
    """Whether a row is a dict of plain names and Python's own scalars, which needs no further check or conversion."""
    return type(row) is dict and _SCALARS.issuperset(map(type, row.values())) and {str}.issuperset(map(type, row))


def column_of_values(values: Sequence[Any]) -> Column:
    return joined_pieces(len(values), list(_pieces(values)))


def key_column_of(values: Sequence[Any]) -> Column:
    """As `column_of_values`, with an array of one type whatever the values are, since a side's keys are joined."""
    return with_variants(column_of_values(values), _KEY_VARIANTS)


def with_variants(column: Column, variants: Sequence[Variant]) -> Column:
    """The column with just these variants, which include PICKLED for the values of any other."""
    pieces = column.pieces() if isinstance(column, VariedColumn) else [(np.arange(len(column)), column)]
    fitted = [(rows, it if Variant.of(it) in variants else PickledColumn.of(it.values())) for rows, it in pieces]
    return VariedColumn.of(len(column), fitted, variants)


def _pieces(values: Sequence[Any]) -> Iterator[Piece]:
    kinds = set(map(type, values))
    if len(kinds) == 1 or (len(kinds) == 2 and NoneType in kinds and kinds <= _PLAIN_TYPES.keys()):
        yield from _of_one_class(np.arange(len(values)), values, next(iter(kinds - {NoneType}), NoneType))
        return
    for kind, rows in _grouped(values, type):
        yield from _of_one_class(rows, [values[row] for row in rows.tolist()], kind)


def _of_one_class(rows: Indices, values: Sequence[Any], kind: type) -> Iterator[Piece]:
    if kind in _PLAIN_TYPES:
        yield from _converted(rows, values, _PLAIN_TYPES[kind])
    elif kind is Cell:
        yield from _converted(rows, values, TEXT, CellColumn)
    elif kind in (datetime, Decimal):
        for arrow_type, some in _grouped(values, _timestamp_type if kind is datetime else _decimal_type):
            yield from _converted(rows[some], [values[row] for row in some.tolist()], arrow_type)
    elif kind is not Missing:
        yield rows, PickledColumn.of(values)


def _converted(
    rows: Indices, values: Sequence[Any], kind: pa.DataType | None, form: type[Column] = TypedColumn
) -> Iterator[Piece]:
    """Halves the values until those that Arrow refuses, like a number beyond 64 bits, have few others with them."""
    column = None
    with suppress(OverflowError, UnicodeError, pa.ArrowInvalid):
        column = PickledColumn.of(values) if kind is None else form(pa.array(values, kind))
    if column is not None or len(values) < _FEWEST_HALVED:
        yield rows, PickledColumn.of(values) if column is None else column
        return
    for half in (slice(len(rows) // 2), slice(len(rows) // 2, None)):
        yield from _converted(rows[half], values[half], kind, form)


def _grouped(values: Sequence[Any], key: Callable[[Any], Any]) -> list[tuple[Any, Indices]]:
    """Each object that `key` gives, with its rows. They go by identity, since Arrow's types are slow to hash."""
    keys = list(map(key, values))
    found = list({id(it): it for it in keys}.values())
    numbers = {id(it): number for number, it in enumerate(found)}
    codes = np.fromiter(map(numbers.__getitem__, map(id, keys)), np.int64, len(keys))
    return [(found[number], rows) for number, rows in grouped_rows(codes)]


def _timestamp_type(moment: datetime) -> pa.DataType | None:
    """None for another zone than UTC, whose offset the outputs keep."""
    return _NAIVE if moment.tzinfo is None else _IN_UTC if moment.tzinfo is UTC else None


def _decimal_type(number: Decimal) -> pa.DataType | None:
    """A type with just the number's own places. None for minus zero, whose sign would be lost."""
    return _DECIMALS.get(number.as_tuple().exponent) if number or not number.is_signed() else None
