"""Reads one sheet of an Excel workbook: finds its header, and gives the rows below it as lettered cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa

from tieout.comparison.notes import MAX_LINES_OF_A_FILE, Notes, Place
from tieout.comparison.values.kinds import Row
from tieout.connectors.abilities import StoredFile
from tieout.errors import BadInput
from tieout.formats import header_names
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar import sheets
from tieout.formats.columnar.shapes import Shape, batch_of
from tieout.formats.columnar.sheets import SheetColumn, SheetShape
from tieout.formats.columnar.vectors import TEXT, Indices, Mask, text_array
from tieout.formats.dropped_lines import as_line, last_row_notes, title_notes
from tieout.formats.guessed_headers import check_guessed_header
from tieout.formats.header_names import REPEATED_HEADER, missing_keys, name_columns, new_names, no_key_column, old_names
from tieout.formats.limits import MAX_TITLE_ROWS
from tieout.formats.options import ReadOptions
from tieout.formats.parts import Opening, Part
from tieout.formats.xlsx.cells import Band, NumberedRow, lettered, letters_of, value_of
from tieout.formats.xlsx.workbook import LoadedSheet, loaded_sheet
from tieout.stopping import stop_if_abandoned

_CELLS_IN_A_BAND = 100_000
_FIRST_BAND_ROWS = 16
_BYTES_IN_A_BAND = 2_000_000


@dataclass
class _Table:
    """The rows below the header."""

    bands: list[Band]
    notes: Notes
    filled: Mask
    """Marks the columns that have any value."""
    timed: Mask
    """Marks the columns that have a timestamp. One at midnight is stored just as a date is."""
    first_gaps: Indices
    """For each column, how many rows come before its first empty cell."""
    rows: int = 0

    def add(self, rows: Sequence[NumberedRow]) -> Band:
        cells = lettered([row for _, row in rows])
        letters = letters_of(cells, len(self.filled))
        empty = letters == ord(sheets.EMPTY)
        self.filled |= ~empty.all(axis=0)
        self.timed |= (letters == ord(sheets.TIMESTAMP)).any(axis=0)
        self.first_gaps += np.where(empty.any(axis=0), empty.argmax(axis=0), len(rows)) * (self.first_gaps == self.rows)
        self.rows += len(rows)
        self.bands.append(Band.of([number for number, _ in rows], cells))
        return self.bands[-1]


def sheet_part(file: StoredFile, opening: Opening) -> Part | None:
    """Loads the sheet and finds its header. Empty rows and empty columns are left out."""
    with loaded_sheet(file, opening) as sheet:
        return _part(sheet, file, opening)


def _part(sheet: LoadedSheet, file: StoredFile, opening: Opening) -> Part | None:
    read, keys, warnings = opening.read, opening.keys, sheet.warnings
    place = f'{file.location}, sheet "{sheet.cells.name}"'
    top = [(number, [str(value_of(cell)) if cell != "" else "" for cell in row]) for number, row in _top(sheet, read)]
    if not top:
        if read.header_row and sheet.cells.height:
            raise BadInput(f"{place}: `header_row` is {read.header_row}, but that row is empty.")
        return None

    def missing(cells: Sequence[str]) -> list[str]:
        return missing_keys(new_names(cells, read.rename), keys)

    found = next((index for index, (_, cells) in enumerate(top) if not missing(cells)), None)
    if found is None:
        for number, row in () if read.header_row else islice(sheet.filled_rows(), len(top), None):
            if not missing([cell for cell in row if isinstance(cell, str)]):
                raise header_names.too_many_titles(place, "row", number)
        likely = max((cells for _, cells in top), key=lambda row: (-len(missing(row)), sum(map(bool, row))))
        advice = "Check the key's name, and this side's `sheet` and `header_row`."
        raise no_key_column(place, new_names(likely, read.rename), keys, advice)
    header_row, header = top[found]
    place += f", row {header_row}"
    above, below = ([cells for _, cells in rows] for rows in (top[:found], top[found + 1 :]))
    warnings += header_names.doubts_about_header(place, above, header, below, old_names(keys, header, read.rename))

    table = _table(sheet, header_row, file.location)
    used = np.flatnonzero(table.filled | list(map(bool, header)))
    if opening.is_keyless and not read.header_row and len(used):
        first, *others = ([cells[index] for index in used] for cells in (header, *below))
        warnings += check_guessed_header(place, first, others, read.null)
    names = name_columns([header[index] for index in used], place)
    return Part(file.location, SheetShape(names, names), partial(_read, table, used), warnings) if names else None


def _top(sheet: LoadedSheet, read: ReadOptions) -> Iterator[NumberedRow]:
    """The rows that may be the header."""
    if read.header_row:
        return (row for row in islice(sheet.filled_rows(), read.header_row) if row[0] == read.header_row)
    return islice(sheet.filled_rows(), MAX_TITLE_ROWS + 1)


def _table(sheet: LoadedSheet, header_row: int, location: str) -> _Table:
    titles = takewhile(lambda row: row[0] < header_row, sheet.filled_rows())
    notes = title_notes((Place(location, number, "row"), as_line(map(value_of, row))) for number, row in titles)
    rows = sheet.filled_rows()
    header = next(row for number, row in rows if number == header_row)
    width, names = len(header), set(header)
    table = _Table([], notes, np.zeros(width, np.bool_), np.zeros(width, np.bool_), np.zeros(width, np.int64))
    most_rows = max(1, _CELLS_IN_A_BAND // width)
    count = min(_FIRST_BAND_ROWS, most_rows)
    while some := list(islice(rows, count)):
        stop_if_abandoned()
        for number in (number for number, row in some if row[-1] in names and set(row) == names):
            notes.doubt(REPEATED_HEADER, Place(location, number, "row"))
        count = max(1, min(most_rows, 8 * count, count * _BYTES_IN_A_BAND // table.add(some).size))
    return table


def _read(table: _Table, used: Indices, shape: Shape, reading: Reading) -> Blocks:
    kept = max(0, table.rows - reading.skip_last)
    records = partial(Band.records, columns=used, timed=np.flatnonzero(table.timed))

    def block(bands: Sequence[Band], count: int) -> Block:
        batch = batch_of(pa.concat_arrays(list(map(records, bands)))[:count])
        columns = shape.columns(batch, {path.name for path in reading.keys}.__contains__) or {}
        keys = [columns.get(path.name, SheetColumn(pa.nulls(len(batch), TEXT))) for path in reading.keys]
        return Block(batch, keys, row_numbers=np.concatenate([band.numbers for band in bands])[:count])

    def last_first() -> Iterator[tuple[int, Row]]:
        for band in reversed(table.bands):
            rows = shape.rows(batch_of(records(band)[-MAX_LINES_OF_A_FILE:]))
            yield from zip(band.numbers[::-1].tolist(), reversed(rows), strict=False)

    gathered: list[Band] = []
    left = kept
    for band in table.bands:
        gathered.append(band)
        count = sum(len(it.numbers) for it in gathered)
        if left > 0 and (count >= left or sum(it.size for it in gathered) >= reading.block_bytes // 2):
            yield partial(block, gathered, left)
            gathered, left = [], left - count
    optional = {name for name, gap in zip(shape.declared_names(), table.first_gaps[used], strict=True) if gap < kept}
    dropped = last_row_notes(islice(last_first(), table.rows - kept), table.rows - kept, optional, reading.location)
    if notes := Notes.total([table.notes, dropped]):
        yield partial(Block, batch_of(text_array([])), [], notes=notes)
