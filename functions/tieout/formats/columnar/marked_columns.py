"""Typed columns whose values have a text that whole-column checks can work on: marked text, and UUIDs."""

import numpy as np
import pyarrow as pa

from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.marks import mark_of
from tieout.formats.columnar.texts.escapes import json_strings
from tieout.formats.columnar.texts.scalars import uuid_texts
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.vectors import (
    Bytes,
    Indices,
    first_bytes,
    flags,
    matching,
    patched,
    text_array,
)
from tieout.formats.json.column import JsonColumn
from tieout.formats.json.structure import without_spaces

_JSON_NUMBER = r"^(?:-?(?:(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d{1,9})?|Infinity)|NaN)$"


class _SpelledColumn(TypedColumn):
    """Values of one kind, each of which is known by its text."""

    tag = Tag.TEXT

    def tags(self) -> Bytes:
        return np.where(flags(self.array.is_null()), np.uint8(Tag.NULL), np.uint8(self.tag))

    def texts(self) -> pa.Array:
        return self.array.storage.fill_null("")

    def json_texts(self) -> pa.Array:
        return self._or_null(json_strings(self.texts()))


class MarkedCellColumn(_SpelledColumn):
    tag = Tag.CELL


class DatedTextColumn(_SpelledColumn):
    may_hold_dates_as_text = True


class UuidColumn(_SpelledColumn):
    def texts(self) -> pa.Array:
        return self._or_null(uuid_texts(self.array), "")


class NumberTextColumn(_SpelledColumn):
    tag = Tag.NUMBER

    def texts(self) -> pa.Array:
        odd = np.flatnonzero(~matching(self.array.storage, _JSON_NUMBER) & flags(self.array.is_valid()))
        return patched(super().texts(), odd, Column.texts(self.take(odd)))

    def json_texts(self) -> pa.Array:
        return self._or_null(self.texts())


class DocumentColumn(_SpelledColumn):
    tag = Tag.OTHER

    def json_texts(self) -> pa.Array:
        compact = without_spaces(self.texts())
        return Column.json_texts(self) if compact is None else self._or_null(compact)


class MixedColumn(TypedColumn):
    may_hold_dates_as_text = True

    def tags(self) -> Bytes:
        tags = self._as_json().tags()
        tags[self._blobs()] = Tag.OTHER
        return tags

    def texts(self) -> pa.Array:
        blobs = self._blobs()
        return patched(self._as_json().texts(), blobs, Column.texts(self.take(blobs)))

    def json_texts(self) -> pa.Array:
        blobs = self._blobs()
        return patched(self._as_json().array, blobs, Column.json_texts(self.take(blobs)))

    def _blobs(self) -> Indices:
        return np.flatnonzero(first_bytes(self.array.storage.fill_null("")) == ord("x"))

    def _as_json(self) -> JsonColumn:
        """The values with null in place of binary data, which JSON lacks."""
        blobs = self._blobs()
        return JsonColumn(patched(self.array.storage.fill_null("null"), blobs, text_array(["null"] * len(blobs))))


_BY_MARK: dict[str | None, type[TypedColumn]] = {
    None: TypedColumn,
    "number": NumberTextColumn,
    "json": DocumentColumn,
    "cell": MarkedCellColumn,
    "dated": DatedTextColumn,
    "mixed": MixedColumn,
}


def column_of(array: pa.Array) -> TypedColumn:
    """An array as the class of column that suits its type."""
    return UuidColumn(array) if isinstance(array.type, pa.UuidType) else _BY_MARK[mark_of(array.type)](array)
