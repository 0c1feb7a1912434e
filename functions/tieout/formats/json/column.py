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
from tieout.formats.columnar.vectors import TEXT, Bytes, Indices, Mask, gather, patched, spans, take
from tieout.formats.json.members import Members, values_between
from tieout.formats.json.structure import outer_marks

_TAGS = np.full(256, Tag.NUMBER, np.uint8)
_TAGS[list(b'"tfn{[')] = (Tag.TEXT, Tag.BOOLEAN, Tag.BOOLEAN, Tag.NULL, Tag.OBJECT, Tag.LIST)
_ITEMS_AT_ONCE = 1 << 19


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

    def items(self) -> tuple[Indices, Column]:
        data, offsets = spans(self.array)
        places = outer_marks(data, len(self) - self.array.null_count, b",")
        counts, pieces = np.zeros(len(self), np.int64), [self.array.slice(0, 0)]
        for start in range(0, len(places), _ITEMS_AT_ONCE):
            marks = places[start : start + _ITEMS_AT_ONCE + 1]
            before = np.flatnonzero(data.take(marks[:-1]) != ord("]"))
            texts = values_between(data, marks[before] + 1, marks[before + 1])
            filled = np.flatnonzero(vectors.lengths(texts))  # An empty list has no item between its brackets.
            counts += np.diff(np.searchsorted(marks[before[filled]], offsets))
            pieces.append(JsonColumn(texts).subset(filled).array)
        return vectors.offsets_of(counts), JsonColumn(pieces[1] if len(pieces) == 2 else pa.concat_arrays(pieces))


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
    return members and {name: JsonColumn(members.texts(name)) for name in members.places if wanted(name)}
