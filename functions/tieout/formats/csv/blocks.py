"""Reads a CSV file as blocks. Rows stay as the file's own bytes, and only the key cells are cut out."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow.compute as pc

from tieout.comparison.notes import Likeness, Notes, Place
from tieout.connectors.abilities import StoredFile
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.bits import (
    Bits,
    bits_from,
    count_before,
    lowest,
    places_of,
    without_lowest,
)
from tieout.formats.columnar.column import CellColumn, Column
from tieout.formats.columnar.shapes import CsvShape, Shape, batch_of
from tieout.formats.columnar.vectors import (
    Indices,
    Mask,
    byte_set,
    from_spans,
    gather,
    holding,
    matching,
    take,
    text_array,
)
from tieout.formats.csv.cells import (
    LINE_FEED,
    RETURN,
    cell_end_bits,
    cells_between,
    inside_quotes,
    with_standard_quotes,
)
from tieout.formats.csv.doubts import SWALLOWED_ROWS, quote_advice, repeated_headers, swallowing_rows
from tieout.formats.csv.layout import CsvLayout, open_csv
from tieout.formats.dropped_lines import Line, trailer_notes
from tieout.formats.failed_rows import FailedRows
from tieout.formats.header_names import REPEATED_HEADER
from tieout.formats.parts import Opening, Part, TextSeams
from tieout.formats.streams import open_span, require_utf8
from tieout.formats.text_chunks import Chunk, rereader, text_chunks

_FIRST_CELLS = 8
_STRAY_QUOTE = (
    "a quote opens a cell and closes in the middle of one on a later line, so several rows may be run together"
)


@dataclass(frozen=True)
class _Records:
    mark_bits: Bits
    """Set where each cell ends."""
    last_cells: Indices
    """For each record, the index in `marks` of its line feed."""
    offsets: Indices
    filled: Indices
    """The records that are not empty rows."""

    @cached_property
    def marks(self) -> Indices:
        return places_of(self.mark_bits)

    def cell_ends(self, rows: Indices, index: int) -> Indices:
        """Where the cell at `index` ends in each of these records, which all have one.

        A key is nearly always near the start of its row, where it is found without listing every cell's end.
        """
        starts = self.offsets[rows]
        if index < _FIRST_CELLS:
            ahead = bits_from(self.mark_bits, starts)
            for _ in range(index):
                ahead = without_lowest(ahead)
            if ahead.all():
                return starts + lowest(ahead)
        ends: Indices = self.marks[np.append(0, self.last_cells + 1)[rows] + index]
        return ends


def csv_part(file: StoredFile, opening: Opening) -> Part | None:
    layout, stream = open_csv(file, opening.read, opening.keys)
    stream.close()
    shape = CsvShape(layout.delimiter, layout.columns, layout.columns)
    seams = partial(TextSeams, layout.data_offset, layout.data_line, layout.delimiter, layout.quote)
    blocks = partial(_read, file, opening, layout)
    part = Part(file.location, shape, blocks, layout.warnings, None if layout.odd_line_ends else seams)
    return part if layout.columns else None


def _read(file: StoredFile, opening: Opening, layout: CsvLayout, shape: Shape, reading: Reading) -> Blocks:
    assert isinstance(shape, CsvShape)
    if reading.span is None:
        again = None if layout.odd_line_ends else rereader(file, opening, layout.data_offset)
        reading = replace(reading, first_line=layout.data_line, read_again=again)
        stream = open_csv(file, opening.read, opening.keys, opening.requests)[1]
    else:
        stream = open_span(file, reading.span, opening.requests)
    with stream:
        yield from csv_blocks(stream, layout, shape, reading)


def csv_blocks(stream: io.RawIOBase, layout: CsvLayout, shape: CsvShape, reading: Reading) -> Blocks:
    """The blocks of a stream that starts at a row. `shape` names this file's columns in their order."""
    if layout.titles and reading.first_line == layout.data_line:
        yield partial(Block, batch_of(text_array([])), [], notes=layout.titles)
    quoting = partial(inside_quotes, delimiter=layout.delimiter, quote=layout.quote)
    for chunk in text_chunks(
        stream, reading, quoting, lambda chunk: len(_records(chunk, shape).filled), layout.delimiter
    ):
        yield partial(_block, chunk, layout, shape, reading)


def _records(chunk: Chunk, shape: CsvShape) -> _Records:
    marks = cell_end_bits(chunk.data, shape.delimiter, chunk.inside)
    line_feeds = chunk.breaks if chunk.inside is None else chunk.breaks[~chunk.inside[chunk.breaks]]
    last_cells = count_before(marks, line_feeds)
    offsets = np.append(0, line_feeds + 1)
    first_bytes = chunk.data[offsets[:-1]]
    filled = first_bytes != LINE_FEED
    doubtful = np.flatnonzero(byte_set(b" \t\r" + shape.delimiter.encode())[first_bytes])
    if len(doubtful):
        spaces = "|[ \t]*" if len(shape.names) > 1 else ""
        empty = f"^(?:{re.escape(shape.delimiter)}*{spaces})\r?\n$"
        filled[doubtful] = ~matching(take(from_spans(chunk.data, offsets), doubtful), empty)
    return _Records(marks, last_cells, offsets, np.flatnonzero(filled))


def _block(chunk: Chunk, layout: CsvLayout, shape: CsvShape, reading: Reading) -> Block:
    data, width = chunk.data, len(shape.names)
    require_utf8(data.data, reading.location, chunk.first_line)
    records = _records(chunk, shape)
    rows = records.filled[: len(records.filled) - chunk.trailer]
    counts = np.diff(records.last_cells, prepend=-1)[rows]
    counts[_run_together(chunk, records, layout, rows)] = 0
    notes = _notes(chunk, records, layout, shape, reading.location)
    failed = []
    if (unreadable := counts != width).any():
        failed = [_failed_rows(chunk, records, rows[unreadable], counts[unreadable], layout, width, reading.location)]
        rows = rows[~unreadable]

    starts, line_feeds = records.offsets[rows], records.offsets[rows + 1] - 1
    ends = line_feeds - (data[line_feeds - 1] == RETURN)
    keys: list[Column] = []
    for path in reading.keys if len(rows) else ():
        index = shape.names.index(path.name)
        first = records.cell_ends(rows, index - 1) + 1 if index else starts
        last = np.minimum(records.cell_ends(rows, index), ends)
        keys.append(CellColumn(cells_between(data, first, last, layout.quote)))

    if len(rows) == len(records.last_cells) and np.array_equal(ends, line_feeds):
        lines, read_again = from_spans(data, records.offsets), chunk.read_again
    else:
        data[ends] = LINE_FEED
        lines, read_again = gather(data, starts, ends + 1), None
    standard = with_standard_quotes(lines, shape.delimiter, layout.quote)
    if len(repeats := repeated_headers(standard, shape.delimiter, layout.columns)):
        notes.doubt(REPEATED_HEADER, Place(reading.location, chunk.lines_at(starts[repeats[:1]])[0]), len(repeats))
    return Block(batch_of(standard), keys, failed, len(data), read_again if standard is lines else None, notes)


def _notes(chunk: Chunk, records: _Records, layout: CsvLayout, shape: CsvShape, location: str) -> Notes:
    notes = trailer_notes(_last_lines(chunk, records, layout, shape, location), chunk.trailer, chunk.trailer_after)
    may_span_lines = layout.odd_line_ends or len(chunk.breaks) > len(records.last_cells)
    if layout.quote_is_assumed and chunk.inside is not None and may_span_lines:
        width = len(shape.names)
        found = swallowing_rows(chunk.data, chunk.inside, layout.delimiter, width, layout.odd_line_ends)
        if len(found):
            notes.doubt(SWALLOWED_ROWS, Place(location, chunk.lines_at(found[:1])[0]), len(found))
    return notes


def _last_lines(chunk: Chunk, records: _Records, layout: CsvLayout, shape: CsvShape, location: str) -> Iterator[Line]:
    """The lines that `skip_last` drops from this chunk, the last one first."""
    for row in records.filled[::-1][: chunk.trailer]:
        start, stop = records.offsets[row : row + 2]
        text = chunk.data[start:stop].tobytes().rstrip(b"\r\n")
        marks = records.marks[records.last_cells[row - 1] + 1 if row else 0 : records.last_cells[row] + 1]
        ends = np.minimum(marks, start + len(text))
        cells = CellColumn(cells_between(chunk.data, np.append(start, ends[:-1] + 1), ends, layout.quote)).values()
        may_be_cut = chunk.is_unended and stop == len(chunk.data) and len(cells) < len(shape.names)
        likeness = Likeness.FULL if len(cells) == len(shape.names) else Likeness.PART if may_be_cut else Likeness.NONE
        place = Place(location, chunk.lines_at(records.offsets[row : row + 1])[0])
        yield Line(place, text.decode(), likeness, cells, dict(zip(shape.names, cells, strict=False)))


def _run_together(chunk: Chunk, records: _Records, layout: CsvLayout, rows: Indices) -> Mask:
    """Marks the rows with a cell that has a line break within its quotes and text after them: a stray quote's sign."""
    if chunk.inside is None:
        return np.zeros(len(rows), np.bool_)
    after_quotes = np.flatnonzero(chunk.inside[:-1] > chunk.inside[1:]) + 2
    stray = after_quotes[~byte_set(f"\r\n{layout.quote}{layout.delimiter}".encode())[chunk.data[after_quotes]]]
    if not len(stray):
        return np.zeros(len(rows), np.bool_)
    cells = np.unique(np.searchsorted(records.marks, stray))
    starts = np.where(cells > 0, records.marks[cells - 1] + 1, 0)
    spanning = cells[holding(gather(chunk.data, starts, records.marks[cells]), b"\n")]
    return np.isin(rows, np.searchsorted(records.last_cells, spanning))


def _failed_rows(
    chunk: Chunk, records: _Records, rows: Indices, counts: Indices, layout: CsvLayout, width: int, location: str
) -> FailedRows:
    """`counts` has the number of cells in each of the rows, or zero where a stray quote has run several together."""
    distinct, codes = np.unique(counts, return_inverse=True)
    causes = text_array(
        f"{count:,} cell{'s' * (count != 1)} where the header has {width:,}" if count else _STRAY_QUOTE
        for count in distinct.tolist()
    )
    raws = pc.ascii_rtrim(take(from_spans(chunk.data, records.offsets), rows), "\r\n")
    lines = chunk.first_line + np.searchsorted(chunk.breaks, records.offsets[rows])
    advice = partial(quote_advice, layout.delimiter, layout.quote)
    return FailedRows(location, lines, raws, take(causes, codes), advice=advice)
