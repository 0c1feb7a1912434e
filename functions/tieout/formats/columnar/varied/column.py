"""A column whose rows come from parts that hold the field in different ways, or lack it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tieout.comparison.values.kinds import MISSING
from tieout.formats.columnar.arrow_values import array_of
from tieout.formats.columnar.column import CellColumn, Column, PickledColumn, Tag
from tieout.formats.columnar.marked_columns import column_of
from tieout.formats.columnar.untyped_columns import UntypedJsonColumn, UntypedTextColumn
from tieout.formats.columnar.vectors import TEXT, Bytes, Indices, Mask, patched, take
from tieout.formats.json.column import JsonColumn, absent_column

T = TypeVar("T", bound=np.generic)
Piece = tuple[Indices, Column]
"""Some rows, which ascend, and their values."""

_CLASSES: dict[str, Callable[[pa.Array], Column]] = {
    it.__name__: it for it in (CellColumn, JsonColumn, PickledColumn, UntypedJsonColumn, UntypedTextColumn)
}


class Variant(NamedTuple):
    """One way to hold a field's values."""

    form: str
    """The name of the column's class, or "typed" where the type decides that."""
    type: pa.DataType

    @classmethod
    def of(cls, column: Column) -> Self:
        name = type(column).__name__
        return cls(name if name in _CLASSES else "typed", column.array.type)

    def column(self, array: pa.Array) -> Column:
        return _CLASSES.get(self.form, column_of)(array)


class VariedColumn(Column):
    """A struct of each row's variant, counted from 1 with 0 for a missing field, and then a member for each variant.

    No value is converted, so each compares and is written just as it would be in a side of its own.
    """

    @classmethod
    def of(cls, count: int, pieces: Sequence[Piece], variants: Sequence[Variant] = ()) -> Self:
        """`count` rows, missing where no piece has them. Columns with the same `variants` can be joined later."""
        grouped: dict[Variant, list[Piece]] = {variant: [] for variant in variants}
        for rows, column in pieces:
            grouped.setdefault(Variant.of(column), []).append((rows, column))
        numbers, members = np.zeros(count, np.int16), []
        for number, (variant, some) in enumerate(grouped.items(), 1):
            for rows, _ in some:
                numbers[rows] = number
            members.append(scattered(count, [(rows, column.array) for rows, column in some], variant.type))
        return cls(pa.StructArray.from_arrays([numbers, *members], ["variant", *(it.form for it in grouped)]))

    @cached_property
    def numbers(self) -> Indices:
        numbers = self.array.field(0)
        found: Indices = (numbers.fill_null(0) if numbers.null_count else numbers).to_numpy().astype(np.int64)
        return found

    def variant_at(self, number: int, rows: Indices) -> Column:
        """The values of `rows`, which ascend and are all of this variant."""
        if not number:
            return absent_column(len(rows))
        field = self.array.type.field(number)
        return Variant(field.name, field.type).column(self.array.field(number)).subset(rows)

    def values(self) -> list[Any]:
        values = [MISSING] * len(self)
        for rows, column in self._pieces():
            for row, value in zip(rows.tolist(), column.values(), strict=True):
                values[row] = value
        return values

    def tags(self) -> Bytes:
        tags = np.full(len(self), Tag.MISSING, np.uint8)
        for rows, column in self._pieces():
            tags[rows] = column.tags()
        return tags

    def present(self) -> Mask:
        present = np.zeros(len(self), np.bool_)
        for rows, column in self._pieces():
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
        lacking = np.flatnonzero(self.numbers == 0)
        return patched(typed, lacking, take(array_of([None], kind), np.zeros_like(lacking)))

    def members(self) -> dict[str, Column] | None:
        found: dict[str, list[Piece]] = {}
        for rows, column in self._pieces():
            if (members := column.members()) is None:
                return None
            for name, member in members.items():
                found.setdefault(name, []).append((rows, member))
        return {name: joined_pieces(len(self), pieces) for name, pieces in found.items()}

    def identical(self, other: Column) -> Mask:
        return each_variant(lambda x, y: x.identical(y), self, other)

    def _pieces(self) -> Iterator[Piece]:
        """The rows and values of each variant that some row has."""
        return ((rows, self.variant_at(number, rows)) for number, rows in grouped_rows(self.numbers) if number)

    def _each(self, convert: Callable[[Column], pa.Array], kind: pa.DataType) -> pa.Array:
        return scattered(len(self), [(rows, convert(column)) for rows, column in self._pieces()], kind)


def is_varied(*columns: Column) -> bool:
    return any(isinstance(column, VariedColumn) for column in columns)


def each_variant(function: Callable[..., NDArray[T]], *columns: Column) -> NDArray[T]:
    """What a function gives for each row of these columns, from one call for each set of rows in which none varies."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if isinstance(column, VariedColumn):
            codes = codes * column.array.type.num_fields + column.numbers
    groups = [rows for _, rows in grouped_rows(codes)] or [codes]
    found = np.concatenate([function(*(_one_variant(column, rows) for column in columns)) for rows in groups])
    found[np.concatenate(groups)] = found.copy()
    return found


def _one_variant(column: Column, rows: Indices) -> Column:
    if isinstance(column, VariedColumn):
        return column.variant_at(int(column.numbers[rows[:1]].sum()), rows)
    return column.subset(rows)


def joined_pieces(count: int, pieces: Sequence[Piece]) -> Column:
    """The pieces as one column of `count` rows. It is varied only if they differ or leave some rows out."""
    variants = {Variant.of(column) for _, column in pieces}
    if len(variants) > 1 or sum(len(rows) for rows, _ in pieces) < count:
        return VariedColumn.of(count, pieces)
    variant = variants.pop()
    return variant.column(scattered(count, [(rows, column.array) for rows, column in pieces], variant.type))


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
