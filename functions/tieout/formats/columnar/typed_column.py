"""A column whose values have one Arrow type, as in Parquet."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.temporal import DAY
from tieout.formats.columnar import arrow_values
from tieout.formats.columnar.arrow_values import is_list, is_text, items_of, tick_nanos, ticks_of
from tieout.formats.columnar.column import Column, Tag, with_equal_nulls
from tieout.formats.columnar.marks import mark_of
from tieout.formats.columnar.texts import scalars
from tieout.formats.columnar.texts.escapes import json_strings
from tieout.formats.columnar.texts.numbers import float_texts
from tieout.formats.columnar.texts.structures import bracketed, json_objects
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
        if _is_structure(self.array.type):
            return self._or_null(self._structure_texts(), "")
        if (spelled := self._scalar_texts()) is None:
            return super().texts()
        texts, unusual = spelled
        return self._or_null(patched(texts, unusual, Column.texts(self.take(unusual))) if len(unusual) else texts, "")

    def json_texts(self) -> pa.Array:
        kind, tag = self.array.type, tag_of(self.array.type)
        if _is_structure(kind):
            return self._or_null(self._structure_texts())
        if pa.types.is_nested(kind) or (isinstance(kind, pa.BaseExtensionType) and kind != pa.uuid()):
            return super().json_texts()
        return self._or_null(self.texts() if tag in (Tag.NUMBER, Tag.BOOLEAN) else json_strings(self.texts()))

    def typed(self, kind: pa.DataType) -> pa.Array:
        own = self.array.type
        if kind == own:
            return self.array
        if is_text(kind):
            return self._or_null(self.texts(), None).cast(kind)
        if pa.types.is_integer(own) and (pa.types.is_integer(kind) or pa.types.is_float64(kind)):
            return self.array.cast(kind, safe=pa.types.is_integer(kind))
        return super().typed(kind)

    def _or_null(self, texts: pa.Array, word: str | None = "null") -> pa.Array:
        return pc.if_else(self.array.is_null(), pa.scalar(word, TEXT), texts) if self.array.null_count else texts

    def _scalar_texts(self) -> tuple[pa.Array, Indices] | None:
        """The texts of the values that are not null, and the rows where they may be wrong. None if all may be."""
        array, kind, types, none = self.array, self.array.type, pa.types, np.zeros(0, np.int64)
        if types.is_floating(kind):
            return float_texts(arrow_values.as_doubles(array)), none
        if types.is_timestamp(kind):
            return self._timestamp_texts(), none if kind.unit == "ns" else np.flatnonzero(self._unusual_moments())
        if types.is_date32(kind):
            return array.cast(TEXT), np.flatnonzero(self._unusual_moments())
        if types.is_decimal(kind):
            texts = array.cast(TEXT)
            if kind.scale > 0 and len(holding(texts, b"E")):  # Arrow writes zero like 0E-10.
                texts = pc.if_else(pc.starts_with(texts, "0E"), pa.scalar("0." + "0" * kind.scale, TEXT), texts)
            return texts, holding(texts, b"E")
        if tag_of(kind) <= Tag.TIMESTAMP or types.is_null(kind):
            return array.cast(TEXT), none
        if types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind):
            return scalars.base64_texts(array), none
        if types.is_time(kind):
            ticks, per_day = self.counts(), DAY // tick_nanos(kind)
            return scalars.clock_texts(ticks % per_day * tick_nanos(kind)), np.flatnonzero(ticks // per_day)
        if types.is_duration(kind):
            return scalars.duration_texts(self.counts(), tick_nanos(kind)), none
        return (scalars.uuid_texts(array), none) if kind == pa.uuid() else None

    def _structure_texts(self) -> pa.Array:
        array = self.array
        if pa.types.is_struct(array.type):
            members = zip(array.type, array.flatten(), strict=True)
            return json_objects({it.name: TypedColumn(member).json_texts() for it, member in members}, len(self))
        lists = arrow_values.as_entries(array) if pa.types.is_map(array.type) else array
        counts = pc.list_value_length(lists).fill_null(0).to_numpy()
        if is_list(array.type):
            return bracketed(offsets_of(counts), TypedColumn(items_of(lists)).json_texts())
        keys, values = map(TypedColumn, items_of(lists).flatten())
        names = pc.dictionary_encode(keys.texts())
        entries = joined(take(json_strings(names.dictionary), names.indices), ":", values.json_texts())
        # A map that has a key twice is written as a list of pairs.
        owned = np.sort(np.repeat(np.arange(len(self)), counts) * len(names.dictionary) + names.indices.to_numpy())
        rows = np.unique(owned[1:][owned[1:] == owned[:-1]] // len(names.dictionary))
        return patched(bracketed(offsets_of(counts), entries, "{}"), rows, Column.json_texts(self.take(rows)))

    def members(self) -> dict[str, Column] | None:
        return {it.name: TypedColumn(array) for it, array in zip(self.array.type, self.array.flatten(), strict=True)}

    def items(self) -> tuple[Indices, Column] | None:
        if not is_list(self.array.type):
            return None
        counts = pc.list_value_length(self.array).fill_null(0).to_numpy()
        return offsets_of(counts), TypedColumn(items_of(self.array))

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
        tick = tick_nanos(self.array.type)
        days, rest = np.divmod(self.counts(), DAY // tick)
        dates = pa.array(days.clip(_FIRST_DAY, _LAST_DAY).astype(np.int32), pa.date32()).cast(TEXT)
        return joined(dates, "T", scalars.clock_texts(rest * tick), "+00:00" if self.array.type.tz else "")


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


def _is_structure(kind: pa.DataType) -> bool:
    """A struct, a list, or a map whose keys are equal just where their texts are."""
    if pa.types.is_map(kind):
        return tag_of(kind.key_type) <= Tag.TIMESTAMP and not pa.types.is_floating(kind.key_type)
    return bool(pa.types.is_struct(kind) or is_list(kind))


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
    equal[owners[~_identical(items_of(x), items_of(y))]] = False
    return equal
