"""A column whose rows come from parts that hold the field in different ways, or lack it."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tieout.comparison.values.kinds import MISSING
from tieout.formats.columnar.arrow_values import array_of
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.vectors import TEXT, Bytes, Indices, Mask, patched, take
from tieout.formats.json.column import absent_column

T = TypeVar("T", bound=np.generic)
Piece = tuple[Indices, Column]
"""Some rows, which ascend, and their values."""


class Variant(NamedTuple):
    """One way to hold a field's values."""

    form: str
    """The name of the column's class, which an Arrow field can carry."""
    type: pa.DataType

    @classmethod
    def of(cls, column: Column) -> Self:
        return cls(type(column).__name__, column.array.type)

    def column(self, array: pa.Array) -> Column:
        return _class_named(self.form)(array)

    def __hash__(self) -> int:
        return hash((self.form, self.type.id))  # Arrow hashes equal maps differently if their entries' names differ.


@cache
def _class_named(name: str) -> Callable[[pa.Array], Column]:
    classes: list[Any] = [Column]
    while (found := classes.pop()).__name__ != name:
        classes += found.__subclasses__()
    column_class: Callable[[pa.Array], Column] = found
    return column_class


class VariedColumn(Column):
    """A piece for each variant, and missing in the other rows, which therefore take no room.

    No value is converted, so each compares and is written just as it would be in a side of its own.
    """

    def __init__(self, source: pa.Array | tuple[int, list[Piece]]) -> None:
        """Takes another's `array`, or the count of rows and a piece for each variant."""
        count, pieces = source if isinstance(source, tuple) else (len(source), _unpacked(source))
        self._count: int = count
        self._every_piece: list[Piece] = pieces

    @classmethod
    def of(cls, count: int, pieces: Sequence[Piece], variants: Sequence[Variant] = ()) -> Self:
        """`count` rows, missing where no piece has them. Columns with the same `variants` have arrays of one type."""
        grouped: dict[Variant, list[Piece]] = {variant: [] for variant in variants}
        for rows, column in pieces:
            for own, plain in column.pieces() if isinstance(column, VariedColumn) else [(slice(None), column)]:
                grouped.setdefault(Variant.of(plain), []).append((rows[own], plain))
        return cls((count, [_merged(variant, some) for variant, some in grouped.items()]))

    @property
    def array(self) -> pa.Array:
        """A struct of `numbers`, and then a member for each variant. Keys are stored so."""
        members = [scattered(len(self), [(rows, it.array)], it.array.type) for rows, it in self._every_piece]
        forms = [Variant.of(column).form for _, column in self._every_piece]
        return pa.StructArray.from_arrays([self.numbers().astype(np.int16), *members], ["variant", *forms])

    def __len__(self) -> int:
        return self._count

    def numbers(self) -> Indices:
        """Each row's variant, counted from 1, with 0 for a missing field."""
        numbers = np.zeros(len(self), np.int64)
        for number, (rows, _) in enumerate(self._every_piece, 1):
            numbers[rows] = number
        return numbers

    def pieces(self) -> list[Piece]:
        """The rows and values of each variant that some row has."""
        return [piece for piece in self._every_piece if len(piece[0])]

    def take(self, rows: Indices) -> Self:
        pieces = []
        for own, column in self._every_piece:
            places = np.full(len(self), -1)
            places[own] = np.arange(len(own))
            found = np.flatnonzero((places := places[rows]) >= 0)
            pieces.append((found, column.take(places[found])))
        return type(self)((len(rows), pieces))

    def one_variant(self, rows: Indices) -> Column:
        """The values of `rows`, which ascend and are all of one variant or all missing."""
        for own, column in self.pieces() if len(rows) else ():
            if own[min(np.searchsorted(own, rows[0]), len(own) - 1)] == rows[0]:
                return column if len(rows) == len(own) else column.take(np.searchsorted(own, rows))
        return absent_column(len(rows))

    def values(self) -> list[Any]:
        values = [MISSING] * len(self)
        for rows, column in self.pieces():
            for row, value in zip(rows.tolist(), column.values(), strict=True):
                values[row] = value
        return values

    def tags(self) -> Bytes:
        tags = np.full(len(self), Tag.MISSING, np.uint8)
        for rows, column in self.pieces():
            tags[rows] = column.tags()
        return tags

    def present(self) -> Mask:
        present = np.zeros(len(self), np.bool_)
        for rows, column in self.pieces():
            present[rows] = column.present()
        return present

    def texts(self) -> pa.Array:
        return self._each(lambda column: column.texts(), TEXT).fill_null("")

    def json_texts(self) -> pa.Array:
        return self._each(lambda column: column.json_texts(), TEXT)

    def typed(self, kind: pa.DataType) -> pa.Array:
        typed = self._each(lambda column: column.typed(kind), kind)
        if not pa.types.is_struct(kind):
            return typed
        # The null of a missing row has null members too, which Parquet refuses if one of them is required.
        lacking = np.flatnonzero(self.numbers() == 0)
        return patched(typed, lacking, take(array_of([None], kind), np.zeros_like(lacking)))

    def members(self) -> dict[str, Column] | None:
        found: dict[str, list[Piece]] = {}
        for rows, column in self.pieces():
            if (members := column.members()) is None:
                return None
            for name, member in members.items():
                found.setdefault(name, []).append((rows, member))
        return {name: joined_pieces(len(self), pieces) for name, pieces in found.items()}

    def identical(self, other: Column) -> Mask:
        return each_variant(lambda x, y: x.identical(y), self, other)

    def _each(self, convert: Callable[[Column], pa.Array], kind: pa.DataType) -> pa.Array:
        return scattered(len(self), [(rows, convert(column)) for rows, column in self.pieces()], kind)


def is_varied(*columns: Column) -> bool:
    return any(isinstance(column, VariedColumn) for column in columns)


def each_variant(function: Callable[..., NDArray[T]], *columns: Column) -> NDArray[T]:
    """What a function gives for each row of these columns, from one call for each set of rows in which none varies."""
    if not is_varied(*columns):
        return function(*columns)
    groups = variant_groups(*columns)
    found = np.concatenate([function(*(one_variant(column, rows) for column in columns)) for rows in groups])
    found[np.concatenate(groups)] = found.copy()
    return found


def variant_groups(*columns: Column) -> list[Indices]:
    """The rows in sets in which no column varies. There is at least one set."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if isinstance(column, VariedColumn):
            numbers = column.numbers()
            codes = codes * (numbers.max(initial=0) + 1) + numbers
    return [rows for _, rows in grouped_rows(codes)] or [codes]


def one_variant(column: Column, rows: Indices) -> Column:
    return column.one_variant(rows) if isinstance(column, VariedColumn) else column.subset(rows)


def joined_pieces(count: int, pieces: Sequence[Piece]) -> Column:
    """The pieces as one column of `count` rows. It is varied only if they differ or leave some rows out."""
    varied = VariedColumn.of(count, pieces)
    return next((column for rows, column in varied.pieces() if len(rows) == count), varied)


def _merged(variant: Variant, pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    if not pieces:
        return np.zeros(0, np.int64), variant.column(pa.nulls(0, variant.type))
    rows = np.concatenate([rows for rows, _ in pieces])
    order = np.argsort(rows, kind="stable")
    return rows[order], variant.column(take(pa.concat_arrays([column.array for _, column in pieces]), order))


def _unpacked(array: pa.Array) -> list[Piece]:
    numbers, pieces = array.field(0).fill_null(0).to_numpy(), []
    for number, field in enumerate(list(array.type)[1:], 1):
        rows = np.flatnonzero(numbers == number)
        pieces.append((rows, Variant(field.name, field.type).column(array.field(number)).subset(rows)))
    return pieces


def grouped_rows(numbers: Indices) -> list[tuple[int, Indices]]:
    """Each of the small numbers that occurs, with the rows that have it."""
    counts = np.bincount(numbers)
    found = np.flatnonzero(counts)
    if len(found) < 5:
        return [(number, np.flatnonzero(numbers == number)) for number in found.tolist()]
    order = np.argsort(numbers.astype(np.min_scalar_type(len(counts))), kind="stable")
    return list(zip(found.tolist(), np.split(order, np.cumsum(counts[found])[:-1]), strict=True))


def scattered(count: int, pieces: Sequence[tuple[Indices, pa.Array]], kind: pa.DataType) -> pa.Array:
    """An array of `count` values, with each piece's at its rows, which ascend, and null elsewhere."""
    if not pieces:
        return pa.nulls(count, kind)
    if len(pieces[0][0]) == count:
        return pieces[0][1]
    rows = np.concatenate([rows for rows, _ in pieces])
    order = np.full(count, -1)
    order[rows] = np.arange(len(rows))
    values = pa.concat_arrays([array for _, array in pieces]) if len(pieces) > 1 else pieces[0][1]
    return take(values, order if len(rows) == count else pa.array(order, mask=order < 0))
