"""Measures a sheet from its XML, and closes the gaps in a sparse one.

calamine allocates the whole rectangle around a sheet's filled cells, and aborts the process if it cannot.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise

import numpy as np

from tieout.formats.limits import MAX_SHEET_CELLS

_FILLED_CELL = re.compile(rb'(<(?:\w+:)?c [^>]*?\br=")([A-Z]{1,3})(\d{1,7})("[^>]*(?<!/)>)')
_UNPLACED_CELL = re.compile(rb'<(?:\w+:)?c(?:/?>|\s(?![^>]*\br="[A-Z]{1,3}[1-9]\d{0,6}")|[^ \S])')
_LONGEST_NAME = 10
_FEW_CELLS = 100_000
_BYTES_PER_CELL, _BYTES_PER_VALUE = 32, 36


@dataclass
class SheetExtent:
    values: int = 0
    """About how many cells hold a value."""
    span: int = 0
    """The cells in the rectangle from A1 to the farthest filled row and column. For a dense sheet, at least that."""
    rows: list[int] = field(default_factory=list)
    columns: dict[bytes, int] = field(default_factory=dict)
    """With `rows`, only for a sparse sheet: the filled ones, and each column's number once the gaps are closed."""
    area: int = 0
    """The cells that calamine surely allocates."""

    @property
    def least_bytes(self) -> int:
        return _BYTES_PER_CELL * max(self.area, self.values) + _BYTES_PER_VALUE * self.values

    def gap_closer(self) -> Callable[[bytes], bytes]:
        """A function that moves the cells in a piece of XML, so that no row is empty, and no two adjacent columns."""
        rows = {number: b"%d" % place for place, number in enumerate(self.rows, 1)}
        columns = {name: _name_of(number) for name, number in self.columns.items()}
        return lambda xml: _FILLED_CELL.sub(lambda it: it[1] + columns[it[2]] + rows[int(it[3])] + it[4], xml)


def extent_of(chunks: Callable[[], Iterable[bytes]]) -> SheetExtent:
    """The extent of the XML that `chunks` gives. Only a sheet that seems sparse or too large is read by cell."""
    values = height = width = 0
    for xml in chunks():
        values += xml.count(b"</v>") + xml.count(b"</is>")
        row, column = _farthest_names(xml)
        height, width = max(height, row), max(width, column)
    if height * width <= min(MAX_SHEET_CELLS, 2 * values + _FEW_CELLS):
        return SheetExtent(values, height * width)

    names: set[bytes] = set()
    rows: set[int] = set()
    filled, may_move = 0, True
    for xml in chunks():
        found = _FILLED_CELL.findall(xml)
        names.update(cell[1] for cell in found)
        rows.update(map(int, {cell[2] for cell in found}))
        filled += len(found)
        may_move = may_move and not _UNPLACED_CELL.search(xml, 0, xml.rfind(b">") + 1)
    numbers = sorted((reduce(lambda number, letter: 26 * number + letter - 64, name, 0), name) for name in names)
    extent = SheetExtent(values, max(rows, default=0) * max(numbers, default=(0,))[0])
    place, columns = 0, {}
    for (before, _), (number, name) in pairwise([(0, b""), *numbers]):
        columns[name] = place = place + min(number - before, 2)
    if may_move and 2 * len(rows) * place < extent.span:
        extent.rows, extent.columns = sorted(rows), columns
    extent.area = len(rows) * len(columns) if values >= filled else 0
    return extent


def _farthest_names(xml: bytes) -> tuple[int, int]:
    """The highest row and column among all that looks like r="B2", be it an empty cell's name or no cell's."""
    data = np.frombuffer(xml + bytes(_LONGEST_NAME + 2), np.uint8)
    signs = np.flatnonzero(data == ord("="))
    places = signs[(data[signs - 1] == ord("r")) & (data[signs + 1] == ord('"'))] + 2
    found = []
    for first, base, lowest, longest in ((ord("A"), 26, 1, 3), (ord("0"), 10, 0, 7)):
        numbers = np.zeros(len(places), np.int64)
        for _ in range(longest):
            digits = data[places] - np.uint8(first)
            numbers = np.where(digits < base, numbers * base + digits + lowest, numbers)
            places += digits < base
        found.append(numbers)
    columns, rows = found
    return int(rows[columns > 0].max(initial=0)), int(columns.max(initial=0))


def _name_of(column: int) -> bytes:
    return _name_of((column - 1) // 26) + bytes([65 + (column - 1) % 26]) if column else b""
