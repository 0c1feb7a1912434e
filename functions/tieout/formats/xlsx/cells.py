"""Turns the Python values that calamine gives into lettered cells, a band of rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import to_text
from tieout.formats.columnar import sheets
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.vectors import TEXT, Bytes, Indices, first_bytes, from_spans, joined, patched, spans, take
from tieout.formats.csv.cells import csv_lines

NumberedRow = tuple[int, list[Any]]

_LARGEST_EXACT_INTEGER = 2**53
_LETTERS = {
    str: sheets.STRING,
    float: sheets.NUMBER,
    int: sheets.NUMBER,
    bool: sheets.BOOLEAN,
    date: sheets.DATE,
    datetime: sheets.TIMESTAMP,
    time: sheets.TIME,
    timedelta: sheets.STRING,
}
_CODES = {kind: code for code, kind in enumerate(_LETTERS)}
_ARROW_TYPES = {str: TEXT, float: pa.float64(), bool: pa.bool_(), date: pa.date32(), datetime: pa.timestamp("us")}


def value_of(cell: Any) -> Any:
    """What a cell holds. This is the definition, which `lettered` follows for many cells at once."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= _LARGEST_EXACT_INTEGER:
        return int(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if cell.days < 0 else clock
    return None if cell == "" else cell


def lettered(rows: Sequence[Sequence[Any]]) -> pa.Array:
    """All the cells of these rows, one row after another."""
    cells = np.fromiter(chain.from_iterable(rows), object)
    codes = np.fromiter(map(_CODES.__getitem__, map(type, cells)), np.uint8, len(cells))
    order = np.zeros(len(cells), np.int64)
    pieces: list[pa.Array] = []
    for kind, code in _CODES.items():
        if len(places := np.flatnonzero(codes == code)):
            order[places] = np.arange(len(places)) + sum(map(len, pieces))
            texts = _texts(kind, cells[places].tolist())
            letters = pc.if_else(pc.equal(texts, ""), *pa.array([sheets.EMPTY, _LETTERS[kind]], TEXT))
            pieces.append(joined(letters, texts))
    return take(pa.concat_arrays(pieces), order)


def _texts(kind: type, cells: list[Any]) -> pa.Array:
    if kind not in _ARROW_TYPES:
        return pa.array([to_text(value_of(cell)) for cell in cells], TEXT)
    column = TypedColumn(pa.array(cells, _ARROW_TYPES[kind]))
    if kind is not float:
        return column.texts()
    numbers = column.array.to_numpy()
    is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) <= _LARGEST_EXACT_INTEGER)
    others = np.flatnonzero(~is_whole)
    return patched(
        pa.array(np.where(is_whole, numbers, 0).astype(np.int64)).cast(TEXT), others, column.take(others).texts()
    )


@dataclass(frozen=True)
class Band:
    """Consecutive filled rows. They wait, compressed, from when the workbook is opened until the side is read."""

    numbers: Indices
    width: int
    packed: bytes
    size: int
    """Their bytes once unpacked."""

    @classmethod
    def of(cls, numbers: Sequence[int], cells: pa.Array) -> Self:
        data, offsets = spans(cells)
        content = np.diff(offsets).astype(np.uint32).tobytes() + data.tobytes()
        packed = pa.Codec("zstd", 1).compress(content, asbytes=True)
        return cls(np.array(numbers), len(cells) // len(numbers), packed, len(content))

    def cells(self) -> pa.Array:
        content, count = pa.decompress(self.packed, self.size, "zstd"), len(self.numbers) * self.width
        offsets = np.append(0, np.cumsum(np.frombuffer(content, np.uint32, count), dtype=np.int64))
        return from_spans(np.frombuffer(content, np.uint8, offset=4 * count), offsets)

    def records(self, columns: Indices, timed: Indices) -> pa.Array:
        """The rows in a `SheetShape` of these `columns`. In the `timed` ones, a date is a timestamp at midnight."""
        cells = self.cells()
        letters = letters_of(cells, self.width)
        midnights = np.flatnonzero((letters == ord(sheets.DATE)) & np.isin(np.arange(self.width), timed))
        days = pc.binary_replace_slice(take(cells, midnights), 0, 1, sheets.TIMESTAMP)
        cells = patched(cells, midnights, joined(days, "T00:00:00"))
        cells = take(cells, (np.arange(len(letters))[:, None] * self.width + columns).ravel())
        data, offsets = spans(csv_lines([cells], ","))
        data = data.copy()
        data[offsets[1:].reshape(len(letters), -1)[:, :-1] - 1] = ord(",")
        return from_spans(data, offsets[:: len(columns)].copy())


def letters_of(cells: pa.Array, width: int) -> Bytes:
    """Each cell's letter, by row and column."""
    return first_bytes(cells).reshape(-1, width)
