"""How a workbook's rows are held. Each cell has a type of its own, so it is kept as a letter for that, and its text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import parse_json
from tieout.comparison.values.kinds import MISSING, FolderCell, Row
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.shapes import CsvShape, Shape, Wanted, every_name
from tieout.formats.columnar.texts.escapes import json_strings
from tieout.formats.columnar.vectors import TEXT, Bytes, Mask, first_bytes, flags, patched, take

EMPTY, STRING, NUMBER, BOOLEAN, DATE, TIMESTAMP, TIME, FROM_FOLDER = "-snbdtcf"

_KINDS: dict[str, tuple[Tag, Callable[[str], Any]]] = {
    EMPTY: (Tag.NULL, lambda _: None),
    STRING: (Tag.TEXT, str),
    NUMBER: (Tag.NUMBER, parse_json),
    BOOLEAN: (Tag.BOOLEAN, "true".__eq__),
    DATE: (Tag.DATE, date.fromisoformat),
    TIMESTAMP: (Tag.TIMESTAMP, datetime.fromisoformat),
    TIME: (Tag.OTHER, time.fromisoformat),
    FROM_FOLDER: (Tag.CELL, FolderCell),
}
_TAGS = np.full(256, Tag.MISSING, np.uint8)
_TAGS[list(map(ord, _KINDS))] = [tag for tag, _ in _KINDS.values()]


class SheetColumn(Column):
    """Lettered cells, and null where the sheet has no such column."""

    def values(self) -> list[Any]:
        return [MISSING if cell is None else _KINDS[cell[0]][1](cell[1:]) for cell in self.array.to_pylist()]

    def tags(self) -> Bytes:
        return _TAGS[first_bytes(self._filled())]

    def present(self) -> Mask:
        return flags(self.array.is_valid())

    def texts(self) -> pa.Array:
        return pc.binary_replace_slice(self._filled(), 0, 1, "")

    def json_texts(self) -> pa.Array:
        tags, texts = self.tags(), self.texts()
        quoted = np.flatnonzero((tags > Tag.NULL) & (tags != Tag.NUMBER) & (tags != Tag.BOOLEAN))
        texts = patched(texts, quoted, json_strings(take(texts, quoted)))
        return pc.if_else(tags <= Tag.NULL, pc.if_else(tags == Tag.NULL, *pa.array(["null", None], TEXT)), texts)

    def _filled(self) -> pa.Array:
        return self.array.fill_null("") if self.array.null_count else self.array


@dataclass(frozen=True)
class SheetShape(Shape):
    """One text column of CSV records, whose cells are lettered. So rows with the same bytes have the same values."""

    names: tuple[str, ...]
    titles: tuple[str, ...] = field(compare=False)

    def declared_names(self) -> list[str]:
        return list(self.names)

    def spellings(self) -> dict[str, str]:
        return dict(zip(self.names, self.titles, strict=True))

    def rows(self, batch: pa.RecordBatch) -> list[Row]:
        columns: Sequence[list[Any]] = [column.values() for column in self.columns(batch).values()]
        return [dict(zip(self.names, cells, strict=True)) for cells in zip(*columns, strict=True)]

    def columns(self, batch: pa.RecordBatch, wanted: Wanted = every_name) -> dict[str, Column]:
        return {name: SheetColumn(it.array) for name, it in CsvShape(",", self.names).columns(batch, wanted).items()}
