"""The members of objects, structs and maps as one long list of entries, whose size does not grow with their names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import parse_json
from tieout.formats.columnar.arrow_values import as_entries, is_list, is_text, items_of
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.marked_columns import column_of
from tieout.formats.columnar.vectors import (
    TEXT,
    Bytes,
    Indices,
    Mask,
    gather,
    holding,
    offsets_of,
    patched,
    spans,
    take,
)
from tieout.formats.json.column import JsonColumn, absent_column
from tieout.formats.json.members import Members, values_between
from tieout.formats.json.structure import outer_marks

_NAME = pa.large_binary()
"""Names are bytes, since JSON can spell half a surrogate pair, which is not UTF-8."""
_FREQUENT = 500
_FIRST_ROWS = 32


class Numbered(NamedTuple):
    """Some members of a column of objects, and for each a number that no other has. The numbers ascend."""

    numbers: Indices
    values: Column


NO_MEMBERS = Numbered(np.zeros(0, np.int64), absent_column(0))


@dataclass(frozen=True)
class Entries:
    """Every member of some JSON objects or maps, in the order in which they stand."""

    rows: Indices
    names: pa.DictionaryArray
    values: Column

    @classmethod
    def of(cls, objects: Column) -> Self:
        if not isinstance(objects, JsonColumn):
            entries = as_entries(objects.array)
            rows = np.repeat(np.arange(len(entries)), pc.list_value_length(entries).fill_null(0).to_numpy())
            names, values = items_of(entries).flatten()
            return cls(rows, pc.dictionary_encode(names.cast(TEXT).view(_NAME)), column_of(values))
        data, offsets = spans(objects.array)
        marks = outer_marks(data, len(objects), b",:")
        colons = np.flatnonzero(data.take(marks) == ord(":"))
        middles = marks.take(colons)
        rows = np.repeat(np.arange(len(objects)), np.diff(np.searchsorted(middles, offsets)))
        spellings = pc.dictionary_encode(gather(data, marks.take(colons - 1) + 1, middles))
        names = pa.DictionaryArray.from_arrays(spellings.indices, _unquoted(spellings.dictionary), safe=False)
        return cls(rows, names, JsonColumn(values_between(data, middles + 1, marks.take(colons + 1))))

    def frequent_names(self) -> list[str]:
        """The names that so many objects have that a column for each repays its fixed cost."""
        frequent = np.flatnonzero(np.bincount(self.names.indices.to_numpy()) >= _FREQUENT)
        return [name.decode(errors="surrogatepass") for name in take(self.names.dictionary, frequent).to_pylist()]

    def split(self, names: Sequence[str]) -> tuple[list[Numbered], Self]:
        """The members of each of these names, numbered by their rows, and the remaining entries."""
        if not names:
            return [], self
        slots = pc.index_in(self.names.dictionary, _encoded(names)).fill_null(len(names)).to_numpy()
        slots = slots.astype(np.min_scalar_type(len(names))).take(self.names.indices.to_numpy())
        ends = np.cumsum(np.bincount(slots, minlength=len(names)))[: len(names)]
        *groups, rest = np.split(np.argsort(slots, kind="stable"), ends)
        named = [self._last_of_each(self.rows.take(group), group) if len(group) else NO_MEMBERS for group in groups]
        return named, type(self)(self.rows.take(rest), self.names.take(rest), self.values.subset(rest))

    def numbered(self, known: pa.Array) -> Numbered:
        """The members, each numbered by its row and its name's place among `known`, which has every name."""
        numbers = self._numbers(known)
        order = np.argsort(numbers, kind="stable")
        return self._last_of_each(numbers.take(order), order)

    def rows_that_repeat_a_name(self) -> Indices:
        numbers = np.sort(self._numbers(self.names.dictionary))
        rows: Indices = numbers[1:][numbers[1:] == numbers[:-1]] // max(1, len(self.names.dictionary))
        return rows

    def _numbers(self, known: pa.Array) -> Indices:
        codes = pc.index_in(self.names.dictionary, known).to_numpy()
        numbers: Indices = self.rows * len(known) + codes.take(self.names.indices.to_numpy())
        return numbers

    def _last_of_each(self, numbers: Indices, entries: Indices) -> Numbered:
        """Where a JSON object repeats a name, its last value counts."""
        if (repeated := np.flatnonzero(numbers[1:] == numbers[:-1])).size:
            numbers, entries = np.delete(numbers, repeated), np.delete(entries, repeated)
        return Numbered(numbers, self.values.take(entries))


def kinds_of(column: Column) -> Bytes:
    """The tags, but with OBJECT or LIST on just the values that `Entries`, `named_members` or `Lists` can open."""
    if type(column) is JsonColumn:
        return column.rough_tags()
    tags, kind = column.tags(), column.array.type
    if pa.types.is_map(kind) and (is_text(kind.key_type) or pa.types.is_integer(kind.key_type)):
        tags[tags == Tag.OTHER] = Tag.OBJECT
        tags[Entries.of(column).rows_that_repeat_a_name()] = Tag.OTHER  # To the rules, that is a list of pairs.
    elif not (isinstance(column, JsonColumn) or pa.types.is_struct(kind) or is_list(kind)):
        tags[tags >= Tag.OBJECT] = Tag.OTHER
    return tags


def is_structure(kinds: Bytes) -> Mask:
    nested: Mask = (kinds == Tag.OBJECT) | (kinds == Tag.LIST)
    return nested


def has_integer_names(column: Column) -> bool:
    """Whether these are maps with integers for names. `Entries` spells those, though they equal no text."""
    return bool(pa.types.is_map(column.array.type) and pa.types.is_integer(column.array.type.key_type))


def named_members(objects: Column) -> dict[str, Numbered] | None:
    """The members of structs, or of many JSON objects with the same names, numbered by their rows. None for others."""
    if isinstance(objects, JsonColumn):
        return _members_of_json(objects)
    if not pa.types.is_struct(objects.array.type):
        return None
    rows = np.arange(len(objects))
    return {name: Numbered(rows, column_of(column.array)) for name, column in (objects.members() or {}).items()}


def _members_of_json(objects: JsonColumn) -> dict[str, Numbered] | None:
    if len(objects) < _FREQUENT:
        return None
    first = Entries.of(JsonColumn(objects.array.slice(0, _FIRST_ROWS)))
    most_names = 2 * len(first.rows) // _FIRST_ROWS
    if len(first.names.dictionary) > most_names or not (members := Members.of(objects.array)):
        return None
    if len(members.places) > 2 * most_names:
        return None
    found = {name: members.present_texts(name) for name in members.places}
    return {name: Numbered(rows, JsonColumn(texts)) for name, (rows, texts) in found.items()}


class Lists(NamedTuple):
    counts: Indices
    items_at: Callable[[Indices, Indices], Column]
    """Gives the items in these rows at these indices, which come in the order in which the items stand."""

    @classmethod
    def of(cls, lists: Column) -> Self:
        if isinstance(lists, JsonColumn):
            return cls(*lists.item_finder())
        offsets = offsets_of(pc.list_value_length(lists.array).to_numpy())
        items = column_of(items_of(lists.array))
        return cls(np.diff(offsets), lambda rows, indices: items.subset(offsets.take(rows) + indices))

    def at(self, index: int) -> Numbered:
        """The items at one index, numbered by their rows."""
        rows = np.flatnonzero(self.counts > index)
        return Numbered(rows, self.items_at(rows, np.full(len(rows), index)))


def _encoded(names: Sequence[str]) -> pa.Array:
    return pa.array([name.encode(errors="surrogatepass") for name in names], _NAME)


def _unquoted(spellings: pa.Array) -> pa.Array:
    names = pc.binary_slice(pc.ascii_trim_whitespace(spellings).view(_NAME), 1, -1)
    escaped = holding(spellings, b"\\")
    return patched(names, escaped, _encoded(list(map(parse_json, take(spellings, escaped).to_pylist()))))
