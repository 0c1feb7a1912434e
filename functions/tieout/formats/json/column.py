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
_MAY_END_A_LIST = vectors.byte_set(b"] \t\r\n")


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
        counts, items_at = self.item_finder()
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
