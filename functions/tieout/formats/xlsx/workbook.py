"""Opens a workbook, within the limits on its size, and loads the one sheet that is wanted."""

import io
import threading
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tieout.connectors.abilities import StoredFile
from tieout.errors import BadInput, did_you_mean
from tieout.formats.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from tieout.formats.parts import Opening
from tieout.formats.room import require_room
from tieout.formats.streams import chunks_of, open_seekable
from tieout.formats.xlsx.archive import member_of, overlapping_chunks, rewritten
from tieout.formats.xlsx.blanks import has_such_cells, spelled_out
from tieout.formats.xlsx.cells import NumberedRow
from tieout.formats.xlsx.extent import SheetExtent, extent_of
from tieout.settings import format_size
from tieout.stopping import Threads

_ONE_LARGE_SHEET = threading.Lock()


@dataclass
class LoadedSheet:
    cells: CalamineSheet
    warnings: tuple[str, ...]
    row_numbers: Sequence[int]
    """The number that each row had before the gaps were closed. Empty if they were not."""

    def filled_rows(self) -> Iterator[NumberedRow]:
        rows = self.cells.iter_rows() if self.cells.height else ()
        for number, row in zip(self.row_numbers or count(1), rows, strict=False):
            if any(row) or row.count("") < len(row):
                yield number, row


@contextmanager
def loaded_sheet(file: StoredFile, opening: Opening) -> Iterator[LoadedSheet]:
    """The sheet, in memory until the block ends. Sheets that are larger than a job should be take turns."""
    # On another thread, since the main one would not notice Ctrl-C while calamine parses.
    with ExitStack() as turn, Threads(1) as other:
        with _explained(file.location):
            content, extents = _checked(file)
            if sum(it.least_bytes for it in extents.values()) > opening.most_held:
                turn.enter_context(_ONE_LARGE_SHEET)
            sheet = other.submit(_load, content, extents, opening.read.sheet, file.location).result()
        del content
        try:
            yield sheet
        finally:
            del sheet.cells  # The caller still refers to `sheet`, and the next one needs the room.


@contextmanager
def _explained(location: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, CalamineError):
        raise BadInput(
            f"{location}: the workbook is cut short, corrupt, protected by a password or not .xlsx at all. "
            "Get a whole copy, saved as .xlsx without a password."
        ) from None


def _checked(file: StoredFile) -> tuple[io.BytesIO, dict[str, SheetExtent]]:
    """The workbook as calamine should see it, and the extent of each file in it. Raises BadInput past the limits."""
    _refuse_size(file.size, file.location)
    with open_seekable(file) as stream:
        content = io.BytesIO(b"".join(chunks_of(stream)))
    archive, extents = zipfile.ZipFile(content), {}
    _refuse_size(sum(member.file_size for member in archive.infolist()), file.location)
    for member in archive.infolist():
        # Reading to the end also holds each member to its stated size and CRC.
        extent = extents[member.filename] = extent_of(partial(overlapping_chunks, archive, member))
        if extent.span > MAX_SHEET_CELLS:
            raise BadInput(
                f"{file.location}: a sheet spans {extent.span:,} cells, and the limit is {MAX_SHEET_CELLS:,}. "
                "Delete stray cells far from the table, or save the sheet as CSV."
            )
    blanked = [name for name in extents if "worksheets/" in name and has_such_cells(overlapping_chunks(archive, name))]
    return rewritten(archive, dict.fromkeys(blanked, spelled_out)) if blanked else content, extents


def _load(content: io.BytesIO, extents: dict[str, SheetExtent], wanted: str | None, location: str) -> LoadedSheet:
    archive = zipfile.ZipFile(content)
    content.seek(0)
    with ExitStack() as opened:
        workbook = opened.enter_context(CalamineWorkbook.from_filelike(content))
        name, warnings = _choose_sheet(workbook, wanted, location)
        member = member_of(archive, name) or ""
        extent = extents.get(member, SheetExtent())
        require_room(extent.least_bytes, f'{location}: the sheet "{name}"', "save the sheet as CSV")
        if extent.rows:
            opened.close()
            closer = rewritten(archive, {member: extent.gap_closer()})
            workbook = opened.enter_context(CalamineWorkbook.from_filelike(closer))
        sheet = workbook.get_sheet_by_name(name)
        if wanted is None and not sheet.height:
            _refuse_cells_elsewhere(workbook, name, location)
        return LoadedSheet(sheet, warnings, extent.rows)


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
