"""A column whose values have one Arrow type, as in Parquet."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.temporal import DAY
from tieout.formats.columnar import arrow_values
from tieout.formats.columnar.arrow_values import is_list, is_text, tick_nanos, ticks_of
from tieout.formats.columnar.column import Column, Tag, json_strings, with_equal_nulls
from tieout.formats.columnar.marks import mark_of
from tieout.formats.columnar.vectors import (
    TEXT,
    Bytes,
    Indices,
    Mask,
    flags,
    holding,
    joined,
    offsets_of,
    patched,
    take,
)

_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # Of the years 1 to 9999, counted from 1970.


class TypedColumn(Column):
    def values(self) -> list[Any]:
        return arrow_values.values_of(self.array)

    def tags(self) -> Bytes:
        tag = tag_of(self.array.type)
        tags = np.full(len(self), tag, np.uint8)
        if tag in (Tag.DATE, Tag.TIMESTAMP):
            tags[self._unusual_moments()] = Tag.OTHER
        if self.array.null_count:
            tags[flags(self.array.is_null())] = Tag.NULL
        return tags

    def texts(self) -> pa.Array:
        array, tag = self.array, tag_of(self.array.type)
        unusual = np.zeros(0, np.int64)
        if tag > Tag.TIMESTAMP:
            return super().texts()
        if pa.types.is_floating(array.type):
            texts, unusual = _float_texts(arrow_values.as_doubles(array))
        elif tag is Tag.TIMESTAMP:
            texts, unusual = self._timestamp_texts(), np.flatnonzero(self._unusual_moments())
        else:
            texts = array.cast(TEXT)
            if pa.types.is_decimal(array.type):
                if array.type.scale > 0 and len(holding(texts, b"E")):  # Arrow writes zero like 0E-10.
                    zero = pa.scalar("0." + "0" * array.type.scale, TEXT)
                    texts = pc.if_else(pc.starts_with(texts, "0E"), zero, texts)
                unusual = holding(texts, b"E")
            elif tag is Tag.DATE:
                unusual = np.flatnonzero(self._unusual_moments())
        texts = patched(texts, unusual, Column.texts(self.take(unusual))) if len(unusual) else texts
        return texts.fill_null("") if texts.null_count else texts

    def json_texts(self) -> pa.Array:
        tag = tag_of(self.array.type)
        if tag > Tag.TIMESTAMP:
            return super().json_texts()
        texts = self.texts() if tag in (Tag.NUMBER, Tag.BOOLEAN) else json_strings(self.texts())
        return pc.if_else(self.array.is_null(), pa.scalar("null", TEXT), texts) if self.array.null_count else texts

    def typed(self, kind: pa.DataType) -> pa.Array:
        return self.array if kind == self.array.type else super().typed(kind)

    def members(self) -> dict[str, Column] | None:
        return {it.name: TypedColumn(array) for it, array in zip(self.array.type, self.array.flatten(), strict=True)}

    def items(self) -> tuple[Indices, Column] | None:
        if not is_list(self.array.type):
            return None
        counts = pc.list_value_length(self.array).fill_null(0).to_numpy()
        return offsets_of(counts), TypedColumn(self.array.flatten())

    def identical(self, other: Column) -> Mask:
        return _identical(self.array, other.array) if isinstance(other, TypedColumn) else super().identical(other)

    def counts(self) -> Indices:
        """Days or ticks since 1970, and zero for null."""
        counts: Indices = ticks_of(self.array).fill_null(0).to_numpy().astype(np.int64, copy=False)
        return counts

    def micros(self) -> Indices:
        nanos = tick_nanos(self.array.type)
        return self.counts() // 1000 if nanos == 1 else self.counts() * (nanos // 1000)

    def _unusual_moments(self) -> Mask:
        """Marks the values that Python's datetime cannot hold: outside its years, or finer than a microsecond."""
        days = self.counts()
        if pa.types.is_timestamp(self.array.type):
            if self.array.type.unit == "ns":
                finer: Mask = days % 1000 != 0
                return finer
            days = days // (DAY // tick_nanos(self.array.type))
        return (days < _FIRST_DAY) | (days > _LAST_DAY)

    def _timestamp_texts(self) -> pa.Array:
        micros = np.where(self._unusual_moments(), 0, self.micros())
        texts = pa.array(micros, pa.timestamp("us"), mask=flags(self.array.is_null())).cast(TEXT)
        texts = pc.binary_replace_slice(texts, 10, 11, "T")
        texts = pc.if_else(micros % 10**6 == 0, pc.binary_replace_slice(texts, 19, 26, ""), texts)
        return joined(texts, "+00:00") if self.array.type.tz else texts


def tag_of(kind: pa.DataType) -> Tag:
    if is_text(kind):
        return Tag.TEXT
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return Tag.NUMBER
    tests = (
        (pa.types.is_boolean, Tag.BOOLEAN),
        (pa.types.is_date32, Tag.DATE),
        (pa.types.is_timestamp, Tag.TIMESTAMP),
        (pa.types.is_struct, Tag.OBJECT),
        (is_list, Tag.LIST),
    )
    return next((tag for test, tag in tests if test(kind)), Tag.OTHER)


def _float_texts(doubles: pa.Array) -> tuple[pa.Array, Indices]:
    """The numbers as Arrow spells them, with ".0" after whole ones, and the rows where Python's spelling may differ."""
    texts = doubles.cast(TEXT)
    size = np.abs(doubles.fill_null(0.5).to_numpy())
    whole = np.flatnonzero(size == np.floor(size))
    texts = patched(texts, whole, joined(take(texts, whole), ".0"))
    return texts, np.flatnonzero(~((size == 0) | ((size >= 1e-4) & (size < 1e9))))


def _identical(x: pa.Array, y: pa.Array) -> Mask:
    x, y = _unmarked(x, y.type), _unmarked(y, x.type)
    kind = x.type
    if pa.types.is_struct(kind) and pa.types.is_struct(y.type):
        equal = _identical_structs(x, y)
    elif is_list(kind) and is_list(y.type):
        equal = _identical_lists(x, y)
    elif kind != y.type and not (is_text(kind) and is_text(y.type)):
        equal = np.zeros(len(x), np.bool_)
    elif pa.types.is_map(kind):
        equal = _identical_lists(arrow_values.as_entries(x), arrow_values.as_entries(y))
    elif isinstance(kind, pa.BaseExtensionType):
        equal = _identical(x.storage, y.storage)
    elif pa.types.is_floating(kind):
        x, y = x.cast(pa.float64()), y.cast(pa.float64())
        equal = flags(pc.or_(pc.equal(x, y), pc.and_(pc.is_nan(x), pc.is_nan(y))))
    else:
        try:
            equal = flags(pc.equal(x, y))
        except pa.ArrowNotImplementedError:
            equal = np.zeros(len(x), np.bool_)
    return with_equal_nulls(equal, x, y)


def _unmarked(array: pa.Array, other: pa.DataType) -> pa.Array:
    """The bare text of a marked array, if the other is text and the mark's values equal their own text."""
    return array.storage if is_text(other) and mark_of(array.type) in ("json", "cell", "dated") else array


def _identical_structs(x: pa.Array, y: pa.Array) -> Mask:
    ours, theirs = (TypedColumn(array).members() or {} for array in (x, y))
    equal = flags(pc.and_(x.is_valid(), y.is_valid())) & (ours.keys() == theirs.keys())
    for name in ours.keys() & theirs.keys():
        equal &= ours[name].identical(theirs[name])
    return equal


def _identical_lists(x: pa.Array, y: pa.Array) -> Mask:
    equal = flags(pc.equal(pc.list_value_length(x), pc.list_value_length(y))).copy()
    rows = np.flatnonzero(equal)
    x, y = take(x, rows), take(y, rows)
    owners = np.repeat(rows, pc.list_value_length(x).to_numpy())
    equal[owners[~_identical(x.flatten(), y.flatten())]] = False
    return equal
