"""One field of many rows. Each kind of file holds it in its own way, and all answer the same questions."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import dump_json, to_text
from tieout.comparison.values.kinds import MISSING, Cell
from tieout.formats.columnar.arrow_values import array_of, is_text
from tieout.formats.columnar.vectors import Bytes, Indices, Mask, flags, joined, matching, patched, take, text_array


class Tag(IntEnum):
    """What a value is. Up to TIMESTAMP, the tag and the text together tell all about it."""

    MISSING = 0
    NULL = 1
    CELL = 2
    TEXT = 3
    NUMBER = 4
    BOOLEAN = 5
    DATE = 6
    TIMESTAMP = 7
    OBJECT = 8
    OTHER = 9


def is_textual(tags: Bytes) -> Mask:
    textual: Mask = (tags == Tag.CELL) | (tags == Tag.TEXT)
    return textual


@dataclass(frozen=True)
class Column(ABC):
    array: pa.Array

    def __len__(self) -> int:
        return len(self.array)

    def take(self, rows: Indices) -> Self:
        return type(self)(take(self.array, rows))

    def subset(self, rows: Indices) -> Self:
        """As `take`, for rows that ascend."""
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
        """Null where the field is missing."""
        return text_array(None if value is MISSING else dump_json(value) for value in self.values())

    def typed(self, kind: pa.DataType) -> pa.Array:
        return array_of(self.values(), kind)

    def members(self) -> dict[str, "Column"] | None:
        """The fields of values that are all tagged OBJECT, or None if it takes `values` to see them."""
        return None

    def identical(self, other: "Column") -> Mask:
        """Where the two are known to hold just the same value."""
        if type(other) is not type(self):
            return np.zeros(len(self), np.bool_)
        return with_equal_nulls(flags(pc.equal(self.array, other.array)), self.array, other.array)


class CellColumn(Column):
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
    """Any Python values. Only this process reads what it has pickled."""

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


def json_strings(texts: pa.Array) -> pa.Array:
    escaped = np.flatnonzero(matching(texts, r'["\\\x00-\x1f]'))
    return patched(joined('"', texts, '"'), escaped, text_array(map(dump_json, take(texts, escaped).to_pylist())))


def distinct(*columns: Column) -> tuple[Indices, Indices]:
    """One row for each combination of values, and for every row which of those stands for it."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        tags = column.tags()
        own = np.arange(len(tags))
        plain = np.flatnonzero(tags <= Tag.TIMESTAMP)
        own[plain] = pc.dictionary_encode(column.subset(plain).texts()).indices.to_numpy()
        _, first, codes = np.unique((codes * len(tags) + own) * len(Tag) + tags, return_index=True, return_inverse=True)
    return first, codes
