"""JSON values kept as their text, so that no number is rounded and a missing field is not null."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import parse_json
from tieout.comparison.values.kinds import MISSING
from tieout.errors import BadInput
from tieout.formats.columnar import vectors
from tieout.formats.columnar.arrow_values import is_text
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.vectors import TEXT, Bits, Bytes, Indices, Mask, gather, patched, spans, take

_TAGS = np.full(256, Tag.NUMBER, np.uint8)
_TAGS[list(b'"tfn{[')] = (Tag.TEXT, Tag.BOOLEAN, Tag.BOOLEAN, Tag.NULL, Tag.OBJECT, Tag.LIST)
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"{[]}")] = (1, 1, -1, -1)
_MOST_NAMES = 2**16
_SPARSEST = 50


class JsonColumn(Column):
    """Each value is valid JSON text with no outer spaces. An Arrow null stands for a missing field."""

    def values(self) -> list[Any]:
        return [MISSING if text is None else parse_checked(text) for text in self.array.to_pylist()]

    def tags(self) -> Bytes:
        tags = _TAGS[vectors.first_bytes(self.array)]
        escaped = vectors.holding(self.array, b"\\")
        escaped = escaped[tags[escaped] == Tag.TEXT]
        if len(escaped):  # Half a surrogate pair has no UTF-8 text.
            tags[escaped[vectors.matching(take(self.array, escaped), r"\\u[dD][89a-fA-F]")]] = Tag.OTHER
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
        parsed = tags >= Tag.OBJECT
        parsed[vectors.holding(self.array, b"\\")] = True
        rows = np.flatnonzero(parsed)
        return patched(texts, rows, Column.texts(self.take(rows))) if len(rows) else texts

    def json_texts(self) -> pa.Array:
        return self.array

    def typed(self, kind: pa.DataType) -> pa.Array:
        if is_text(kind) or kind in (pa.int64(), pa.bool_()):
            texts = pc.if_else(self.tags() <= Tag.NULL, pa.scalar(None, TEXT), self.texts())
            return texts.cast(kind)
        return super().typed(kind)

    def members(self) -> dict[str, Column] | None:
        return members_of(self.array, lambda _: True)

    def items(self) -> tuple[Indices, Column] | None:
        data, offsets = spans(self.array)
        places, characters, depths = structure_of(data)
        top = np.flatnonzero(depths + ((characters | 0x20) == ord("}")) == 1)
        places, before = places[top], np.flatnonzero(characters[top] != ord("]"))
        starts, ends = places[before] + 1, places[before + 1]
        texts = _values_between(data, starts, ends) if len(starts) else self.array
        filled = np.flatnonzero(vectors.lengths(texts))  # An empty list has no item between its brackets.
        items = JsonColumn(texts).subset(filled)
        return np.searchsorted(starts[filled], offsets), items


def parse_checked(text: str) -> Any:
    """Parses a row whose grammar was checked when it was read. An exponent out of range shows only now, as BadInput."""
    try:
        return parse_json(text)
    except ValueError as error:
        raise BadInput(f"A JSON row cannot be compared: {error}. Write that number as text.") from None


def absent_column(rows: int) -> Column:
    return JsonColumn(pa.nulls(rows, TEXT))


def escaped_places(data: Bytes) -> Indices:
    """The positions of the characters that a backslash escapes."""
    slashes = np.flatnonzero(data[:-1] == ord("\\"))
    index = np.arange(len(slashes))
    run_start = np.maximum.accumulate(np.where(np.diff(slashes, prepend=-2) != 1, index, 0))
    escaped: Indices = slashes[(index - run_start) % 2 == 0] + 1
    return escaped


def inside_strings(data: Bytes, escaped: Indices) -> Bits:
    quotes = data == ord('"')
    quotes[escaped] = False
    return vectors.between_toggles(quotes)


def without_spaces(documents: pa.Array) -> pa.Array | None:
    """Valid JSON texts without the white space between their tokens. None if one has a string that never ends."""
    data, offsets = spans(documents)
    inside = vectors.mask_of(inside_strings(data, escaped_places(data)), len(data))
    if inside[offsets[offsets > 0] - 1].any():
        return None
    spaces = (data <= ord(" ")) & ~inside
    return vectors.from_spans(data[~spaces], offsets - np.searchsorted(np.flatnonzero(spaces), offsets))


def structure_of(data: Bytes) -> tuple[Indices, Bytes, Indices]:
    """Where the brackets, commas and colons are, which they are, and the depth after each."""
    folded = data | 0x20  # A square bracket becomes its curly one.
    marks = (folded == ord("{")) | (folded == ord("}")) | (data == ord(",")) | (data == ord(":"))
    places = np.flatnonzero(marks > vectors.mask_of(inside_strings(data, escaped_places(data)), len(data)))
    characters = data[places]
    return places, characters, np.cumsum(_DEPTH_STEPS.take(characters), dtype=np.int32)


def members_of(objects: pa.Array, wanted: Callable[[str], bool]) -> dict[str, Column] | None:
    """The top-level fields of valid objects, or None when the names vary so much that columns would be mostly empty."""
    data, offsets = spans(objects)
    places, characters, depths = structure_of(data)
    if depths.max(initial=0) > 1:
        top = np.flatnonzero(depths + ((characters | 0x20) == ord("}")) == 1)
        places, characters = places[top], characters[top]
    colons = np.flatnonzero(characters == ord(":"))
    middles = places[colons]
    rows = np.repeat(np.arange(len(objects)), np.diff(np.searchsorted(middles, offsets)))

    spellings = pc.dictionary_encode(gather(data, places[colons - 1] + 1, middles))
    if len(spellings.dictionary) > min(_MOST_NAMES, _SPARSEST * (1 + len(colons) / max(len(objects), 1))):
        return None
    names: dict[str, int] = {}
    renumbered = [names.setdefault(parse_json(text), len(names)) for text in spellings.dictionary.to_pylist()]
    codes = np.array(renumbered, np.uint16)[spellings.indices.to_numpy()]
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(codes))[:-1]) if names else []
    return {
        name: _spread(_values_between(data, middles[group] + 1, places[colons[group] + 1]), rows[group], len(objects))
        for name, group in zip(names, groups, strict=True)
        if wanted(name)
    }


def _values_between(data: Bytes, starts: Indices, ends: Indices) -> pa.Array:
    values = gather(data, starts, ends)
    spaced = min(data[starts].min(), data[ends - 1].min()) <= ord(" ")
    return pc.ascii_trim_whitespace(values) if spaced else values


def _spread(values: pa.Array, rows: Indices, count: int) -> Column:
    """A column of `count` rows with `values` at `rows`. Where an object repeats a name, its last value counts."""
    last = np.flatnonzero(np.diff(rows, append=count))
    if len(last) == len(rows) == count:
        return JsonColumn(values)
    slots = np.full(count, -1)
    slots[rows[last]] = last
    return JsonColumn(values.take(pa.array(slots, mask=slots < 0)))
