"""JSON values kept as their text, so that no number is rounded and a missing field is not null."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tieout.comparison.values.json_text import dump_json, parse_json, to_text
from tieout.comparison.values.kinds import MISSING
from tieout.errors import BadInput
from tieout.formats.columnar import vectors
from tieout.formats.columnar.arrow_values import is_text
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.texts.escapes import json_strings, unescaped, with_half_a_pair
from tieout.formats.columnar.texts.structures import bracketed
from tieout.formats.columnar.vectors import TEXT, Bytes, Indices, Mask, gather, patched, spans, take
from tieout.formats.json.entries import JsonEntries
from tieout.formats.json.members import Members, values_between
from tieout.formats.json.structure import outer_marks
from tieout.formats.json.typed_fields import TypedFields, among_nulls
from tieout.formats.room import require_room

_TAGS = np.full(256, Tag.NUMBER, np.uint8)
_TAGS[list(b'"tfn{[')] = (Tag.TEXT, Tag.BOOLEAN, Tag.BOOLEAN, Tag.NULL, Tag.OBJECT, Tag.LIST)
_MAY_END_A_LIST = vectors.byte_set(b"] \t\r\n")
_BYTES_PER_ITEM = 96  # The least that each item takes in `items`, which works with a dozen arrays of indices.


class JsonColumn(Column):
    """Each value is valid JSON text with no outer spaces. An Arrow null stands for a missing field."""

    def values(self) -> list[Any]:
        return [MISSING if text is None else parse_checked(text) for text in self.array.to_pylist()]

    def tags(self) -> Bytes:
        tags = self.rough_tags()
        escaped = vectors.holding(self.array, b"\\")
        escaped = escaped[tags[escaped] == Tag.TEXT]
        if len(escaped):
            tags[escaped[with_half_a_pair(take(self.array, escaped))]] = Tag.OTHER
        return tags

    def rough_tags(self) -> Bytes:
        """As `tags`, from first characters alone: text with half a surrogate pair is TEXT too."""
        tags: Bytes = _TAGS[vectors.first_bytes(self.array)]
        tags[~self.present()] = Tag.MISSING
        return tags

    def present(self) -> Mask:
        return vectors.flags(self.array.is_valid())

    def texts(self) -> pa.Array:
        data, offsets = spans(self.array)
        tags = _TAGS[vectors.first_bytes(self.array)]
        present = self.present()
        if present.all() and (tags == Tag.NUMBER).all():
            return self.array
        quoted = (tags == Tag.TEXT) & present
        starts = offsets[:-1] + quoted
        texts = gather(data, starts, np.where(present & (tags != Tag.NULL), offsets[1:] - quoted, starts))
        if len(rows := np.flatnonzero(tags >= Tag.OBJECT)):
            texts = patched(texts, rows, self.subset(rows).compact())
        rows = vectors.holding(self.array, b"\\")
        if len(rows := rows[quoted[rows]]):
            texts = patched(texts, rows, self.subset(rows)._strings(unescaped, to_text))
        return texts

    def json_texts(self) -> pa.Array:
        return self.array

    def compact(self) -> pa.Array:
        """Each value as `dump_json` writes it: with no spaces, no needless escapes, and no name twice in an object."""
        texts, starts = self.array, vectors.first_bytes(self.array)
        if len(rows := np.flatnonzero(starts == ord("{"))):
            texts = patched(texts, rows, compacted(JsonEntries.of(self.subset(rows).array)).objects())
        loose = vectors.holding(self.array, b" \t\r\n{\\")
        if len(rows := loose[starts[loose] == ord("[")]):
            offsets, items = self.subset(rows).items()
            texts = patched(texts, rows, bracketed(offsets, JsonColumn(items.array).compact()))
        rows = vectors.holding(self.array, b"\\")
        if len(rows := rows[starts[rows] == ord('"')]):
            texts = patched(texts, rows, self.subset(rows)._strings(lambda it: json_strings(unescaped(it)), dump_json))
        return texts

    def _strings(self, of_array: Callable[[pa.Array], pa.Array], of_value: Callable[[str], str]) -> pa.Array:
        """Converts strings together, apart from those that only Python can hold."""
        odd = with_half_a_pair(self.array)
        texts = of_array(patched(self.array, odd, vectors.text_array(['""'] * len(odd))))
        return patched(texts, odd, vectors.text_array(map(of_value, self.take(odd).values())))

    def typed(self, kind: pa.DataType) -> pa.Array:
        starts, types = vectors.first_bytes(self.array), pa.types
        is_null = (starts == 0) | (starts == ord("n"))
        rows = np.flatnonzero(~is_null)
        if types.is_struct(kind) and (starts[rows] == ord("{")).all() and "not null" not in str(kind):
            entries = JsonEntries.of(self.subset(rows).array)
            members = TypedFields(kind).arrays(replace(entries, count=len(self), rows=rows[entries.rows]), typed_json)
            return pa.StructArray.from_arrays(members, fields=list(kind), mask=pa.array(is_null))
        if types.is_list(kind) and (starts[rows] == ord("[")).all():
            offsets, items = self.subset(rows).items()
            offsets = offsets[vectors.offsets_of((~is_null).astype(np.int64))]
            return pa.ListArray.from_arrays(offsets, items.typed(kind.value_type), kind, mask=pa.array(is_null))
        if len(rows) < len(self):
            return among_nulls(self.take(rows).typed(kind), rows, len(self))
        if is_text(kind):
            return self.texts().cast(kind)
        if types.is_integer(kind) or types.is_boolean(kind) or types.is_float64(kind) or types.is_decimal(kind):
            with suppress(pa.ArrowInvalid):  # Arrow's decimals lack some spellings, such as a zero with an exponent.
                return self.array.cast(kind)
        return super().typed(kind)

    def members(self) -> dict[str, Column] | None:
        return members_of(self.array, lambda _: True)

    def items(self) -> tuple[Indices, Column]:
        counts, items_at = self.item_finder()
        most = int(counts.max(initial=0))
        require_room(most * _BYTES_PER_ITEM, f"A JSON list of {most:,} items", 'set output_format = "jsonl"')
        offsets, rows = vectors.offsets_of(counts), np.repeat(np.arange(len(self)), counts)
        return offsets, items_at(rows, np.arange(len(rows)) - offsets.take(rows))

    def item_finder(self) -> tuple[Indices, Callable[[Indices, Indices], Column]]:
        """The lengths of lists, and a function from rows and indices, in order, to those items.

        Unlike `items` this copies only what is asked for, so a giant list can be read a part at a time.
        """
        data, offsets = spans(self.array)
        marks = outer_marks(data, len(self) - self.array.null_count, b",")
        firsts = np.searchsorted(marks, offsets)
        counts = np.maximum(np.diff(firsts) - 1, 0)

        def items_at(rows: Indices, indices: Indices) -> Column:
            before = firsts.take(rows) + indices
            return JsonColumn(values_between(data, marks.take(before) + 1, marks.take(before + 1)))

        short = np.flatnonzero(counts == 1)
        short = short[_MAY_END_A_LIST[data.take(offsets.take(short) + 1)]]
        counts[short] = vectors.lengths(items_at(short, np.zeros_like(short)).array) > 0
        return counts, items_at


def typed_json(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    return JsonColumn(texts).typed(kind)


def compacted(entries: JsonEntries) -> JsonEntries:
    """The entries with each value as `dump_json` writes it."""
    odd = entries.first_bytes() | 0x20 == ord("{")
    if len(escaped := vectors.holding(entries.texts, b"\\")):
        odd |= np.isin(entries.slots, escaped, kind="table")
    if not len(chosen := np.flatnonzero(odd)):
        return entries
    values = entries.values(chosen)
    compact = JsonColumn(values).compact()
    return entries if compact.equals(values) else entries.with_values(chosen, compact)


def parse_checked(text: str) -> Any:
    """Parses a row whose grammar was checked when it was read. An exponent out of range shows only now, as BadInput."""
    try:
        return parse_json(text)
    except ValueError as error:
        raise BadInput(f"A JSON row cannot be compared: {error}. Write that number as text.") from None


def absent_column(rows: int) -> Column:
    return JsonColumn(pa.nulls(rows, TEXT))


def members_of(objects: pa.Array, wanted: Callable[[str], bool]) -> dict[str, Column] | None:
    """The top-level fields of valid objects, or None when the names vary so much that columns would be mostly empty."""
    members = Members.of(objects)
    if members is None:
        return None
    return {name: JsonColumn(members.texts(name)) for name in members.places if wanted(name)}
