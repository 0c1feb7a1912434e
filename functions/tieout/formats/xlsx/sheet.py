"""Reads one sheet of an Excel workbook as typed rows."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import islice, takewhile
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tieout.comparison.notes import Notes, Place
from tieout.connectors.abilities import StoredFile
from tieout.errors import BadInput, did_you_mean
from tieout.formats import header_names
from tieout.formats.blocks import Blocks, Reading
from tieout.formats.columnar.shapes import PickledShape, Shape
from tieout.formats.columnar.table_blocks import row_blocks
from tieout.formats.dropped_lines import as_line, title_notes
from tieout.formats.header_names import REPEATED_HEADER, missing_keys, name_columns, no_key_column
from tieout.formats.limits import MAX_SHEET_CELLS, MAX_TITLE_ROWS, MAX_WORKBOOK_BYTES
from tieout.formats.options import ReadOptions
from tieout.formats.parts import Opening, Part
from tieout.formats.streams import open_seekable
from tieout.formats.xlsx.blanks import overlapping_chunks, with_blanks_spelled_out
from tieout.settings import format_size

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')
_LARGEST_EXACT_INTEGER = 2**53

NumberedRow = tuple[int, list[Any]]


def sheet_part(file: StoredFile, opening: Opening) -> Part | None:
    """Loads the sheet into memory and finds its header. Empty rows and empty columns are left out."""
    read, keys = opening.read, opening.keys
    sheet, warnings = _load(file, read.sheet)
    place = f'{file.location}, sheet "{sheet.name}"'
    top = [(number, [str(_value(cell)) if cell != "" else "" for cell in row]) for number, row in _top(sheet, read)]
    if not top:
        if read.header_row and sheet.height:
            raise BadInput(f"{place}: `header_row` is {read.header_row}, but that row is empty.")
        return None

    found = next((index for index, (_, cells) in enumerate(top) if not missing_keys(cells, keys)), None)
    if found is None:
        for number, row in () if read.header_row else islice(_filled_rows(sheet), len(top), None):
            if not missing_keys((cell for cell in row if isinstance(cell, str)), keys):
                raise header_names.too_many_titles(place, "row", number)
        likely = max((cells for _, cells in top), key=lambda row: (-len(missing_keys(row, keys)), sum(map(bool, row))))
        raise no_key_column(place, likely, keys, "Check the key's name, and this side's `sheet` and `header_row`.")
    header_row, header = top[found]
    place += f", row {header_row}"
    above, below = ([cells for _, cells in rows] for rows in (top[:found], top[found + 1 :]))
    warnings += header_names.doubts_about_header(place, above, header, below, keys)

    types, repeats = _survey(sheet, header_row)
    used = [index for index, name in enumerate(header) if name or types[index]]
    # A timestamp at midnight is stored just as a date is.
    timed = [datetime in types[index] for index in used]
    rows = (
        (number, [_value(row[index], has_times) for index, has_times in zip(used, timed, strict=True)])
        for number, row in _filled_rows(sheet)
        if number > header_row
    )
    title_rows = takewhile(lambda row: row[0] < header_row, _filled_rows(sheet))
    notes = title_notes((Place(file.location, n, "row"), as_line(map(_value, row))) for n, row in title_rows)
    for number in repeats:
        notes.doubt(REPEATED_HEADER, Place(file.location, number, "row"))
    titles = {name: name for name in name_columns([header[index] for index in used], place)}
    return Part(file.location, PickledShape(titles), partial(_read, rows, notes), warnings) if titles else None


def _read(rows: Iterator[NumberedRow], notes: Notes, shape: Shape, reading: Reading) -> Blocks:
    names = shape.declared_names()
    return row_blocks(((number, dict(zip(names, values, strict=True))) for number, values in rows), reading, notes)


def _load(file: StoredFile, wanted: str | None) -> tuple[CalamineSheet, tuple[str, ...]]:
    _refuse_size(file.size, file.location)
    with open_seekable(file) as stream:
        content = io.BytesIO(stream.read())
    try:
        archive = zipfile.ZipFile(content)
        _refuse_oversized(archive, file.location)
        content = with_blanks_spelled_out(archive) or content
        content.seek(0)
        with CalamineWorkbook.from_filelike(content) as workbook:
            name, warnings = _choose_sheet(workbook, wanted, file.location)
            sheet = workbook.get_sheet_by_name(name)
            if wanted is None and not sheet.height:
                _refuse_cells_elsewhere(workbook, name, file.location)
            return sheet, warnings
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, CalamineError):
        raise BadInput(
            f"{file.location}: the workbook is cut short, corrupt, protected by a password or not .xlsx at all. "
            "Get a whole copy, saved as .xlsx without a password."
        ) from None


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None, location: str) -> tuple[str, tuple[str, ...]]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        if wanted not in names:
            hint = did_you_mean(wanted, names) or f" Its sheets are: {', '.join(names)}."
            raise BadInput(f'{location}: the workbook has no sheet "{wanted}".{hint}')
        return wanted, ()
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if not visible:
        raise BadInput(f"{location}: the workbook has no visible sheet of cells. Name one with `sheet`.")
    which = "first" if len(visible) == len(names) else "first visible one"
    warning = f'{location}: only the {which} of {len(names)} sheets, "{visible[0]}", is read. Set `sheet` to choose.'
    return visible[0], (warning,) if len(names) > 1 else ()


def _refuse_cells_elsewhere(workbook: CalamineWorkbook, empty: str, location: str) -> None:
    """Raises BadInput if a sheet other than the empty default has cells. The workbook would pass for having no rows."""
    for sheet in workbook.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and workbook.get_sheet_by_name(sheet.name).height:
            raise BadInput(
                f'{location}: the sheet "{empty}" is empty, but "{sheet.name}" is not. Set `sheet` to choose.'
            )


def _refuse_size(size: int, location: str) -> None:
    if size > MAX_WORKBOOK_BYTES:
        raise BadInput(
            f"{location}: the workbook unpacks to {format_size(size)} or more, and the limit is "
            f"{format_size(MAX_WORKBOOK_BYTES)}. Save the sheet as CSV."
        )


def _refuse_oversized(archive: zipfile.ZipFile, location: str) -> None:
    """Raises BadInput past the size limits. calamine allocates a sheet's whole rectangle, and aborts if it cannot."""
    _refuse_size(sum(member.file_size for member in archive.infolist()), location)
    for member in archive.infolist():
        # Reading to the end also holds each member to its stated size and CRC.
        if (cells := _extent(overlapping_chunks(archive, member))) > MAX_SHEET_CELLS:
            raise BadInput(
                f"{location}: a sheet spans {cells:,} cells, and the limit is {MAX_SHEET_CELLS:,}. "
                "Delete stray cells far from the table, or save the sheet as CSV."
            )


def _extent(xml: Iterator[bytes]) -> int:
    """The number of cells in the rectangle from A1 to a sheet's farthest filled row and column."""
    letters: set[bytes] = set()
    height = 0
    for cells in filter(None, map(_FILLED_CELL.findall, xml)):
        columns, rows = zip(*cells, strict=True)
        letters.update(columns)
        height = max(height, *map(int, set(rows)))
    widths = (sum((letter - 64) * 26**power for power, letter in enumerate(reversed(name))) for name in letters)
    return height * max(widths, default=0)


def _filled_rows(sheet: CalamineSheet) -> Iterator[NumberedRow]:
    if sheet.height:
        for number, row in enumerate(sheet.iter_rows(), 1):
            if row.count("") < len(row):
                yield number, row


def _top(sheet: CalamineSheet, read: ReadOptions) -> Iterator[NumberedRow]:
    """The rows that may be the header."""
    if read.header_row:
        return (row for row in islice(_filled_rows(sheet), read.header_row) if row[0] == read.header_row)
    return islice(_filled_rows(sheet), MAX_TITLE_ROWS + 1)


def _survey(sheet: CalamineSheet, header_row: int) -> tuple[list[set[type]], list[int]]:
    """The types in each column, and the numbers of the rows that repeat the header."""
    header: set[Any] = set()
    repeats = []
    types: list[set[type]] = [set() for _ in range(sheet.width)]
    for number, row in _filled_rows(sheet):
        if number == header_row:
            header = set(row)
        elif number > header_row:
            if row[-1] in header and set(row) == header:
                repeats.append(number)
            for seen, cell in zip(types, row, strict=True):
                if cell != "":
                    seen.add(type(cell))
    return types, repeats


def _value(cell: Any, has_times: bool = False) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= _LARGEST_EXACT_INTEGER:
        return int(cell)
    if has_times and type(cell) is date:
        return datetime.combine(cell, time())
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if cell.days < 0 else clock
    return None if cell == "" else cell
