"""Opens a side when no key is known. The readers find a header by the key's names, so here it is found by its rows."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice

from tieout.comparison.values.json_text import to_text
from tieout.engine.key_search.traits import is_named_like_a_key
from tieout.engine.read.side_reader import SideReader
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.formats.blocks import Reading
from tieout.formats.columnar.shapes import CsvShape
from tieout.formats.columnar.sheets import SheetShape
from tieout.formats.guessed_headers import check_guessed_header
from tieout.formats.header_names import blank_column
from tieout.formats.parts import Part

_LINES_TRIED = 20
_ROWS_JUDGED, _BYTES_JUDGED = 100, 64_000


@dataclass(frozen=True)
class OpenedWithoutKey:
    reader: SideReader
    header_row: int | None = None
    """Where the header was found, if the readers would not take that line without a key or being told."""
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class _TriedLine:
    """A line that is tried as the header, and what lies below it."""

    names: list[str]
    rows: list[list[str]]
    is_mostly_read: bool
    """Whether most of the first lines below it have as many cells."""

    @classmethod
    def of(cls, part: Part, side: Side) -> "_TriedLine":
        rows: list[list[str]] = []
        read_rows = failed = 0
        with closing(part.blocks(part.shape, Reading(part.location, (), _BYTES_JUDGED, side.read.skip_last))) as blocks:
            for block in (read() for read in islice(blocks, 2)):  # The first may hold only the titles.
                read_rows, failed = read_rows + len(block.data), failed + sum(map(len, block.failed))
                some = part.shape.rows(block.data.slice(0, _ROWS_JUDGED)) if len(block.data) else []
                rows += ([to_text(cell) for cell in row.values()] for row in some)
        return cls(part.shape.declared_names(), rows, read_rows > failed)

    @property
    def named(self) -> int:
        return sum(name != blank_column(number) for number, name in enumerate(self.names, 1))

    @property
    def fits(self) -> bool:
        return len(self.names) > 1 and 2 * self.named > len(self.names) and self.is_mostly_read


def open_without_key(side: Side, open_reader: Callable[[Side], SideReader]) -> OpenedWithoutKey:
    """Raises BadInput if the line that would be the header looks like a row."""
    reader = open_reader(side)
    part = next((it for it in reader.parts if isinstance(it.shape, CsvShape | SheetShape)), None)
    if part is None or side.read.header_row or side.read.given_names or side.snapshot:
        return OpenedWithoutKey(reader)
    first = _TriedLine.of(part, side)
    is_one_column = isinstance(part.shape, SheetShape) and len(first.names) == 1
    if not is_one_column and not (first.fits and first.named == len(first.names)):
        alone = replace(side, files=tuple(file for file in side.files if file.location == part.location))
        if found := _first_line_that_fits(alone, open_reader):
            number, line = found
            # Above rows that are too long, a true header does not fit either. It is wider than a title, though.
            if line.names == first.names or first.named == 1 or any(map(is_named_like_a_key, line.names)):
                doubts = _doubts(f"{part.location}, line {number}", line, side)
                return OpenedWithoutKey(open_reader(_with_header_row(side, number)), number, doubts)
    return OpenedWithoutKey(reader, doubts=_doubts(part.location, first, side))


def _first_line_that_fits(side: Side, open_reader: Callable[[Side], SideReader]) -> tuple[int, _TriedLine] | None:
    for number in range(1, _LINES_TRIED + 1):
        with suppress(BadInput):  # The line is blank, or cannot be a header.
            for part in open_reader(_with_header_row(side, number)).parts:
                if (line := _TriedLine.of(part, side)).fits:
                    return number, line
    return None


def _with_header_row(side: Side, number: int) -> Side:
    return replace(side, read=side.read.model_copy(update={"header_row": number}))


def _doubts(place: str, line: _TriedLine, side: Side) -> tuple[str, ...]:
    """Judges the line as `key = "*"` does, and words the result for a user who gave no key."""

    def reworded(message: str) -> str:
        return message.replace('key = "*" takes', "with no key to go by, tieout takes")

    try:
        doubts = check_guessed_header(place, line.names, line.rows, side.read.null)
    except BadInput as error:
        raise BadInput(reworded(str(error))) from None
    return () if any(map(is_named_like_a_key, line.names)) else tuple(f"{place}: {reworded(it)}" for it in doubts)
