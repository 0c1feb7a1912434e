"""A column is one field of many rows. Each format holds it in its own way, behind one interface."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import dump_json, to_text
from tieout.comparison.values.kinds import MISSING, Cell
from tieout.formats.columnar.arrow_values import array_of, is_temporal, is_text
from tieout.formats.columnar.texts.escapes import json_strings
from tieout.formats.columnar.vectors import Bytes, Indices, Mask, flags, take, text_array


class Tag(IntEnum):
    """The kind of a value. For tags up to TIMESTAMP, two values are the same if their tags and texts are."""

    MISSING = 0
    NULL = 1
    CELL = 2
    TEXT = 3
    NUMBER = 4
    BOOLEAN = 5
    DATE = 6
    TIMESTAMP = 7
    OBJECT = 8
    LIST = 9
    OTHER = 10


def is_textual(tags: Bytes) -> Mask:
    textual: Mask = (tags == Tag.CELL) | (tags == Tag.TEXT)
    return textual


@dataclass(frozen=True)
class Column(ABC):
    array: pa.Array
    may_hold_dates_as_text: ClassVar[bool] = False
    """True if the values that are tagged TEXT are `DatedText`."""

    def __len__(self) -> int:
        return len(self.array)

    def take(self, rows: Indices) -> Self:
        return type(self)(take(self.array, rows))

    def subset(self, rows: Indices) -> Self:
        """Like `take` for rows that ascend, but with no copy if they are all the rows."""
        return self if len(rows) == len(self) else self.take(rows)

    @abstractmethod
    def values(self) -> list[Any]: ...

    @abstractmethod
    def tags(self) -> Bytes: ...

    def present(self) -> Mask:
        return np.ones(len(self), np.bool_)

    def texts(self) -> pa.Array:
        """Each value as a CSV cell holds it."""
        return text_array(map(to_text, self.values()))

    def json_texts(self) -> pa.Array:
        """Each value as JSON text, and null where the field is missing."""
        return text_array(None if value is MISSING else dump_json(value) for value in self.values())

    def typed(self, kind: pa.DataType) -> pa.Array:
        """The values as an Arrow array of this type."""
        return array_of(self.values(), kind)

    def members(self) -> dict[str, "Column"] | None:
        """The fields of values that are all tagged OBJECT, as columns. None if only `values` can show them."""
        return None

    def items(self) -> tuple[Indices, "Column"] | None:
        """For values that are all tagged LIST: the offsets between them, from 0, and one column of all their items.

        None if only `values` can show them.
        """
        return None

    def identical(self, other: "Column") -> Mask:
        """Marks the rows where both columns are known to hold just the same value. False proves nothing."""
        if type(other) is not type(self):
            return np.zeros(len(self), np.bool_)
        return with_equal_nulls(flags(pc.equal(self.array, other.array)), self.array, other.array)


class CellColumn(Column):
    """Text from a file that has no types, such as CSV."""

    def values(self) -> list[Any]:
        return list(map(Cell, self.array.to_pylist()))

    def tags(self) -> Bytes:
        return np.full(len(self), Tag.CELL, np.uint8)

    def texts(self) -> pa.Array:
        return self.array

    def json_texts(self) -> pa.Array:
        return json_strings(self.array)

    def typed(self, kind: pa.DataType) -> pa.Array:
        return self.array.cast(kind) if is_text(kind) else super().typed(kind)


class PickledColumn(Column):
    """Any Python values, each pickled. Only what the same run has pickled is ever unpickled."""

    @classmethod
    def of(cls, values: Sequence[Any]) -> Self:
        return cls(pa.array([None if value is MISSING else pickle.dumps(value) for value in values], pa.large_binary()))

    def values(self) -> list[Any]:
        return [MISSING if stored is None else pickle.loads(stored) for stored in self.array.to_pylist()]

    def tags(self) -> Bytes:
        return np.where(self.present(), Tag.OTHER, Tag.MISSING).astype(np.uint8)

    def present(self) -> Mask:
        return flags(self.array.is_valid())


def with_equal_nulls(equal: Mask, x: pa.Array, y: pa.Array) -> Mask:
    return equal | flags(pc.and_(x.is_null(), y.is_null())) if x.null_count and y.null_count else equal


def distinct(*columns: Column) -> tuple[Indices, Indices]:
    """The first row of each distinct combination of values, and for every row the number of its combination."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        tags = column.tags()
        own = np.arange(len(tags))
        plain = np.flatnonzero(tags <= Tag.TIMESTAMP)
        own[plain] = pc.dictionary_encode(column.subset(plain).texts()).indices.to_numpy()
        others = np.flatnonzero(tags == Tag.OTHER)
        if len(others) and is_temporal(column.array.type):  # Like infinity, which half of a database's column may hold.
            own[others] = pc.dictionary_encode(column.subset(others).array).indices.to_numpy()
        _, first, codes = np.unique((codes * len(tags) + own) * len(Tag) + tags, return_index=True, return_inverse=True)
    return first, codes
