"""Works out the columns and types that hold a set of rows without loss, to write untyped rows as CSV or Parquet."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from tieout.comparison.values.kinds import Kind, as_decimal, kind_of
from tieout.comparison.values.temporal import DAY, Timestamp, as_nanos
from tieout.errors import BadInput
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.shapes import CsvShape, JsonShape, Shape, batch_of, in_small_batches
from tieout.formats.columnar.surveying.witnesses import witnesses
from tieout.formats.columnar.vectors import spans
from tieout.formats.json.column import JsonColumn
from tieout.formats.json.entries import JsonEntries
from tieout.formats.limits import MAX_COLUMNS

_PLAIN_TYPES = {Kind.BOOLEAN: pa.bool_(), Kind.BYTES: pa.binary()}
_TEMPORAL = (Kind.TIMESTAMP, Kind.DATE, Kind.TIME)
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_DIGITS = 76
_TOLD_KINDS = (Kind.TEXT, Kind.BOOLEAN, Kind.NULL)
_TOLD = np.zeros(256, np.uint8)
"""By a JSON value's first byte: its place among those kinds, counted from 1, or 0."""
_TOLD[list(b'"tfn')] = (1, 2, 2, 3)
_FEW_BYTES = 200
"""Python reads this much JSON sooner than the calls for a whole column return."""
_DEEPEST = 30
"""Parquet readers refuse schemas that nest much further."""


def _can_name_a_column(name: object) -> bool:
    return isinstance(name, str) and not _SURROGATE.search(name)


@dataclass
class Survey:
    """The kinds and sizes of the values seen in one field, or in whole rows. If no one type holds them, text does."""

    kinds: set[Kind] = field(default_factory=set)
    traits: set[str] = field(default_factory=set)
    whole_digits: int = 1
    scale: int = 0
    most_nanos: int = 0
    """How far from 1970, or from midnight, the farthest timestamp, date or time is."""
    members: dict[str, "Survey"] = field(default_factory=dict)
    """An object's members, or a list's items under the empty name."""

    def add(self, values: Iterable[Any]) -> "Survey":
        inner: dict[str, list[Any]] = {}
        for value in values:
            kind = kind_of(value)
            self.kinds.add(kind)
            if kind is Kind.OBJECT:
                for name, member in value.items():
                    inner.setdefault(name, []).append(member)
            elif kind is Kind.LIST:
                inner.setdefault("", []).extend(value)
            elif kind is Kind.NUMBER:
                self._add_number(value)
            elif kind in _TEMPORAL:
                self._add_temporal(value)
        for name, members in inner.items():
            self.members.setdefault(name, Survey()).add(members)
        return self

    def add_batch(self, shape: Shape, batch: pa.RecordBatch, with_types: bool) -> "Survey":
        """As `add` for the batch's rows. Without `with_types`, only the names of their fields are sure to be seen."""
        for layout, run in shape.runs(batch):
            if isinstance(layout, JsonShape):
                entries = JsonEntries.of(run.column(0))
                if with_types:
                    self._add_entries(entries)
                else:
                    self.add([dict.fromkeys(entries.names)])
            elif layout.fixed_schema() is None:
                for (some,) in in_small_batches(run):
                    self.add(layout.rows(some))
            elif isinstance(layout, CsvShape) or not with_types:
                self.add([dict.fromkeys(layout.declared_names(), "")])
            else:
                self._add_members(layout.columns(run) or {})
        return self

    def merge(self, other: "Survey") -> "Survey":
        self.kinds |= other.kinds
        self.traits |= other.traits
        self.whole_digits, self.scale = max(self.whole_digits, other.whole_digits), max(self.scale, other.scale)
        self.most_nanos = max(self.most_nanos, other.most_nanos)
        for name, member in other.members.items():
            self.members.setdefault(name, Survey()).merge(member)
        return self

    def schema(self) -> pa.Schema:
        if not all(map(_can_name_a_column, self.members)):
            raise BadInput(
                "A field's name holds half a surrogate pair, which a column's name cannot. "
                'Set output_format = "jsonl".'
            )
        return pa.schema([(name, member._type(1)) for name, member in self.members.items()])

    def mixed_fields(self) -> list[str]:
        return [name for name, member in self.members.items() if member.is_mixed()]

    def is_mixed(self) -> bool:
        return len(self.kinds - {Kind.NULL}) > 1 or any(member.is_mixed() for member in self.members.values())

    def _add_column(self, column: Column) -> None:
        if isinstance(column, JsonColumn) and len(spans(column.array)[0]) < _FEW_BYTES:
            self.add(column.values())
            return
        tags = column.tags()
        for tag in np.flatnonzero(np.bincount(tags)).tolist():
            self._add_alike(column.subset(np.flatnonzero(tags == tag)), Tag(tag))

    def _add_alike(self, column: Column, tag: Tag) -> None:
        if tag is Tag.OBJECT and isinstance(column, JsonColumn):
            self._add_entries(JsonEntries.of(column.array))
        elif tag is Tag.OBJECT and (members := column.members()) is not None:
            self._add_members(members)
        elif tag is Tag.LIST and (items := column.items()) is not None:
            self.kinds.add(Kind.LIST)
            self.members.setdefault("", Survey())._add_column(items[1])
        else:
            for (some,) in in_small_batches(batch_of(column.take(witnesses(column, tag)).array)):
                self.add(type(column)(some.column(0)).values())

    def _add_entries(self, entries: JsonEntries) -> None:
        self.kinds.add(Kind.OBJECT)
        members = [self.members.setdefault(name, Survey()) for name in entries.names]
        # Of a text, a boolean or a null there is nothing to learn but its kind, which its first byte tells.
        told = _TOLD.take(entries.first_bytes())
        seen = np.bincount(entries.codes * 4 + told, minlength=4 * len(members)).reshape(-1, 4)
        for code, number in np.argwhere(seen[:, 1:]).tolist():
            members[code].kinds.add(_TOLD_KINDS[number])
        rest = entries.only(np.flatnonzero(told == 0))
        for member, (_, chosen) in zip(members, rest.by_name(), strict=True):
            if len(chosen):
                member._add_column(JsonColumn(rest.values(chosen)))

    def _add_members(self, members: dict[str, Column]) -> None:
        self.kinds.add(Kind.OBJECT)
        for name, column in members.items():
            self.members.setdefault(name, Survey())._add_column(column)

    def _add_temporal(self, value: Any) -> None:
        nanos = as_nanos(value)
        self.most_nanos = max(self.most_nanos, abs(nanos))
        if nanos % 1000:
            self.traits.add("nanoseconds")
        if value.utc if isinstance(value, Timestamp) else getattr(value, "tzinfo", None):
            self.traits.add("zoned")

    def _add_number(self, number: int | float | Decimal) -> None:
        if isinstance(number, int) and abs(number) <= 2**53:
            self.whole_digits = max(self.whole_digits, 16)
            return
        exact = as_decimal(number)
        if not (isinstance(number, int) and -(2**63) <= number < 2**63):
            self.traits.add("not an integer")
        if not exact.is_finite():
            self.whole_digits = max(self.whole_digits, _MOST_DIGITS + 1)
            return
        if type(number) is Decimal or (not isinstance(number, float) and as_decimal(float(exact)) != exact):
            self.traits.add("not a double")
        self.whole_digits = max(self.whole_digits, exact.adjusted() + 1)
        self.scale = max(self.scale, -int(exact.as_tuple().exponent))

    def _type(self, depth: int) -> pa.DataType:
        kinds = self.kinds - {Kind.NULL}
        kind = kinds.pop() if len(kinds) == 1 and depth < _DEEPEST else Kind.TEXT
        if kind is Kind.OBJECT and 0 < len(self.members) <= MAX_COLUMNS and all(map(_can_name_a_column, self.members)):
            return pa.struct([(name, member._type(depth + 1)) for name, member in self.members.items()])
        if kind is Kind.LIST:
            return pa.list_(self.members[""]._type(depth + 1))
        if kind is Kind.NUMBER:
            return self._number_type()
        return self._temporal_type(kind) if kind in _TEMPORAL else _PLAIN_TYPES.get(kind, pa.string())

    def _temporal_type(self, kind: Kind) -> pa.DataType:
        if kind is Kind.DATE:
            return pa.date32() if self.most_nanos // DAY < 2**31 else pa.string()
        unit, tick = ("ns", 1) if "nanoseconds" in self.traits else ("us", 1000)
        zoned = "zoned" in self.traits
        if self.most_nanos // tick >= 2**63 or (zoned and kind is Kind.TIME):
            return pa.string()
        return pa.time64(unit) if kind is Kind.TIME else pa.timestamp(unit, "UTC" if zoned else None)

    def _number_type(self) -> pa.DataType:
        digits = self.whole_digits + self.scale
        if "not an integer" not in self.traits:
            return pa.int64()
        if "not a double" not in self.traits:
            return pa.float64()
        if digits > _MOST_DIGITS:
            return pa.string()
        return pa.decimal128(38, self.scale) if digits <= 38 else pa.decimal256(_MOST_DIGITS, self.scale)
