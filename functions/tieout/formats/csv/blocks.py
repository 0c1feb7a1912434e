"""Reads a CSV file as blocks. Rows stay as the file's own bytes, and only the key cells are cut out."""

import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from tieout.comparison.notes import Likeness, Notes, Place
from tieout.comparison.values.display import count_of
from tieout.connectors.abilities import StoredFile
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.column import CellColumn, Column
from tieout.formats.columnar.shapes import CsvShape, Shape, batch_of
from tieout.formats.columnar.vectors import (
    Bytes,
    Indices,
    Mask,
    byte_set,
    flags,
    from_spans,
    gather,
    holding,
    joined,
    matching,
    patched,
    take,
    text_array,
)
from tieout.formats.csv.advice import CTRL_Z, row_advice, unended_row, width_advice
from tieout.formats.csv.cells import (
    LINE_FEED,
    RETURN,
    cells_between,
    inside_quotes,
    with_standard_quotes,
)
from tieout.formats.csv.dialect import Dialect
from tieout.formats.csv.doubts import (
    CTRL_Z_IN_A_CELL,
    ESCAPED_QUOTE,
    STRAY_QUOTE,
    SWALLOWED_ROWS,
    UNQUOTED_ESCAPE,
    repeated_headers,
    swallowing_rows,
)
from tieout.formats.csv.layout import CsvLayout, open_csv
from tieout.formats.csv.records import ChunkText, record_offsets
from tieout.formats.dropped_lines import Line, trailer_notes
from tieout.formats.failed_rows import FailedRows
from tieout.formats.header_names import REPEATED_HEADER
from tieout.formats.parts import Opening, Part, TextSeams
from tieout.formats.streams import open_span, require_utf8
from tieout.formats.text_chunks import Chunk, Quoting, rereader, text_chunks


def csv_part(file: StoredFile, opening: Opening) -> Part | None:
    layout, stream = open_csv(file, opening.read, opening.keys, is_keyless=opening.is_keyless)
    stream.close()
    rewriter = layout.rewriter
    shape = CsvShape(rewriter.new_delimiter if rewriter else layout.delimiter, layout.columns, layout.columns)
    blocks = partial(_read, file, opening, layout)
    part = Part(
        file.location, shape, blocks, layout.warnings, None if layout.odd_line_ends else partial(_seams, layout)
    )
    return part if layout.columns else None


def _seams(layout: CsvLayout) -> TextSeams:
    seams = TextSeams(layout.data_offset, layout.data_line, layout.delimiter, layout.quote, layout.escape)
    if isinstance(dialect := layout.rewriter, Dialect):
        return replace(seams, delimiter=dialect.skeleton_delimiter, skeleton=dialect.skeleton)
    return seams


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
    quoting: Quoting = partial(inside_quotes, delimiter=layout.delimiter, quote=layout.quote)
    if layout.rewriter:
        quoting = layout.rewriter.within_cells
        reading = replace(reading, block_bytes=-(-reading.block_bytes // layout.weight))

    def count(chunk: Chunk) -> int:
        return len(_filled(chunk.data, record_offsets(chunk.breaks, chunk.inside), layout, shape))

    advice = partial(unended_row, Dialect(layout.delimiter, layout.quote, layout.escape))
    for chunk in text_chunks(stream, reading, quoting, count, chr(layout.delimiter.encode()[0]), advice):
        yield partial(_block, chunk, layout, shape, reading)


def _filled(data: Bytes, offsets: Indices, layout: CsvLayout, shape: CsvShape) -> Indices:
    """Of records as the file has them, those that are not empty rows."""
    first_bytes = data[offsets[:-1]]
    filled = first_bytes != LINE_FEED
    doubtful = np.flatnonzero(byte_set(b" \t\r" + layout.delimiter.encode()[:1])[first_bytes])
    if len(doubtful):
        spaces = "|[ \t]*" if len(shape.names) > 1 else ""
        delimiter = "".join(f"\\x{{{ord(character):x}}}" for character in layout.delimiter)
        empty = f"^(?:(?:{delimiter})*{spaces})\r?\n$"
        filled[doubtful] = ~matching(take(from_spans(data, offsets), doubtful), empty)
    return np.flatnonzero(filled)


def _block(chunk: Chunk, layout: CsvLayout, shape: CsvShape, reading: Reading) -> Block:
    require_utf8(chunk.data.data, reading.location, chunk.first_line)
    text = ChunkText.of(chunk, layout)
    data, records = text.data, text.records
    filled = _filled(chunk.data, text.own_offsets, layout, shape)
    rows, last_rows = np.split(filled, [len(filled) - chunk.trailer])
    last_lines = _last_lines(text, last_rows, layout, shape, reading.location)
    notes = trailer_notes(last_lines, chunk.trailer, chunk.trailer_after)
    strays = _after_stray_quotes(text)
    _add_doubts(notes, text, strays, layout, len(shape.names), reading.location)

    line_feeds = records.offsets[rows + 1] - 1
    ends = line_feeds - (data[line_feeds - 1] == RETURN)
    counts = np.diff(records.last_cells, prepend=-1)[rows]
    readable = counts == len(shape.names) + layout.ends_in_delimiter
    if layout.ends_in_delimiter:
        ends -= 1
        readable &= data[ends] == ord(text.delimiter)
    counts[_run_together(text, strays, rows)] = 0
    readable &= (counts > 0) & ~np.isin(rows, text.rewritten.misfits)
    failed = []
    if not readable.all():
        failed = [_failed_rows(text, rows[~readable], counts[~readable], layout, len(shape.names), reading.location)]
        rows, line_feeds, ends = rows[readable], line_feeds[readable], ends[readable]
    if len(rows) and _ends_in_ctrl_z(text, rows[-1:]):
        notes.doubt(CTRL_Z_IN_A_CELL, Place(reading.location, int(text.lines_of(rows[-1:])[0])))

    starts = records.offsets[rows]
    keys: list[Column] = []
    for path in reading.keys if len(rows) else ():
        index = shape.names.index(path.name)
        first = records.cell_ends(rows, index - 1) + 1 if index else starts
        last = np.minimum(records.cell_ends(rows, index), ends)
        keys.append(CellColumn(cells_between(data, first, last, text.quote)))

    if len(rows) == len(records.last_cells) and np.array_equal(ends, line_feeds):
        lines, read_again = from_spans(data, records.offsets), chunk.read_again if data is chunk.data else None
    else:
        data = data if data.flags.writeable else data.copy()
        data[ends] = LINE_FEED
        lines, read_again = gather(data, starts, ends + 1), None
    standard = with_standard_quotes(lines, shape.delimiter, text.quote)
    if layout.has_header and len(repeats := repeated_headers(standard, shape.delimiter, layout.columns)):
        notes.doubt(REPEATED_HEADER, Place(reading.location, int(text.lines_of(rows[repeats])[0])), len(repeats))
    return Block(batch_of(standard), keys, failed, len(chunk.data), read_again if standard is lines else None, notes)


def _ends_in_ctrl_z(text: ChunkText, last_row: Indices) -> bool:
    """Whether the row is nothing but a Ctrl-Z, or has one as the file's last byte."""
    own: str = text.own_texts(last_row)[0].as_py()
    ends_the_file = text.own.is_unended and last_row[0] == len(text.records.last_cells) - 1
    return own.endswith(CTRL_Z) and (ends_the_file or not own.strip(CTRL_Z))


def _add_doubts(notes: Notes, text: ChunkText, strays: Indices, layout: CsvLayout, width: int, location: str) -> None:
    chunk, doubts = text.own, dict(text.rewritten.doubts)
    if not layout.quote_is_assumed:
        doubts.pop(UNQUOTED_ESCAPE, None)
    if not layout.escape and len(strays):
        after_backslashes = strays[text.data[strays - 2] == ord("\\")]
        doubts[ESCAPED_QUOTE] = text.own_offsets[np.searchsorted(text.records.offsets, after_backslashes, "right") - 1]
    may_span_lines = layout.odd_line_ends or len(chunk.breaks) > len(text.records.last_cells)
    if layout.quote_is_assumed and chunk.inside is not None and may_span_lines:
        dialect = Dialect(layout.delimiter, layout.quote, layout.escape)
        skeleton, width = dialect.skeleton(chunk.data), width + layout.ends_in_delimiter
        doubts[SWALLOWED_ROWS] = swallowing_rows(
            skeleton, chunk.inside, dialect.skeleton_delimiter, width, layout.odd_line_ends
        )
    for message, places in doubts.items():
        if len(places):
            notes.doubt(message, Place(location, chunk.lines_at(places[:1])[0]), len(places))


def _last_lines(text: ChunkText, rows: Indices, layout: CsvLayout, shape: CsvShape, location: str) -> Iterator[Line]:
    """The lines that are dropped from this chunk, which are these records, the last one first."""
    records = text.records
    for row in rows[::-1]:
        start, stop = records.offsets[row : row + 2]
        marks = records.marks[records.last_cells[row - 1] + 1 if row else 0 : records.last_cells[row] + 1]
        ends = np.minimum(marks, start + len(text.data[start:stop].tobytes().rstrip(b"\r\n")))
        cells = CellColumn(cells_between(text.data, np.append(start, ends[:-1] + 1), ends, text.quote)).values()
        spare = len(cells) - len(shape.names) - layout.ends_in_delimiter
        own = text.own_texts(np.array([row]))[0].as_py()
        if layout.widths:
            spare = 0 if layout.ragged and len(own) < sum(layout.widths) else len(own) - sum(layout.widths)
        may_be_cut = text.own.is_unended and stop == len(text.data) and spare < 0
        likeness = Likeness.FULL if not spare else Likeness.PART if may_be_cut else Likeness.NONE
        place = Place(location, int(text.lines_of(np.array([row]))[0]))
        yield Line(place, own, likeness, cells, dict(zip(shape.names, cells, strict=False)))


def _after_stray_quotes(text: ChunkText) -> Indices:
    """Where a cell goes on after its closing quote."""
    if text.inside is None:
        return np.zeros(0, np.int64)
    after_quotes = np.flatnonzero(text.inside[:-1] > text.inside[1:]) + 2
    strays: Indices = after_quotes[~byte_set(f"\r\n{text.quote}{text.delimiter}".encode())[text.data[after_quotes]]]
    return strays


def _run_together(text: ChunkText, strays: Indices, rows: Indices) -> Mask:
    """Marks the rows with a cell that has a line break within its quotes and text after them: a stray quote's sign."""
    if not len(strays):
        return np.zeros(len(rows), np.bool_)
    records = text.records
    cells = np.unique(np.searchsorted(records.marks, strays))
    starts = np.where(cells > 0, records.marks[cells - 1] + 1, 0)
    spanning = cells[holding(gather(text.data, starts, records.marks[cells]), b"\n")]
    return np.isin(rows, np.searchsorted(records.last_cells, spanning))


def _failed_rows(
    text: ChunkText, rows: Indices, counts: Indices, layout: CsvLayout, width: int, location: str
) -> FailedRows:
    """`counts` has the number of cells in each of the rows, or zero where a stray quote has run several together."""
    wanted = f"`columns` names {width:,}" if layout.names_are_given else f"the header has {width:,}"
    if layout.ends_in_delimiter:
        wanted = f"the first rows have {width:,} and a delimiter after the last"
    distinct, codes = np.unique(counts, return_inverse=True)
    causes = text_array(f"{count_of(it, 'cell')} where {wanted}" if it else STRAY_QUOTE for it in distinct.tolist())
    _, misfits, found = np.intersect1d(rows, text.rewritten.misfits, assume_unique=True, return_indices=True)
    causes = patched(take(causes, codes), misfits, take(text.rewritten.causes, found))
    texts = text.own_texts(rows)
    marked = np.flatnonzero(flags(pc.ends_with(texts, CTRL_Z)))
    causes = patched(causes, marked, joined(take(causes, marked), ", and the line ends in a Ctrl-Z (byte 0x1A)"))
    advice = partial(row_advice, layout.delimiter, layout.quote, layout.escape, layout.names_are_given)
    return FailedRows(location, text.lines_of(rows), texts, causes, advice=width_advice if layout.widths else advice)
