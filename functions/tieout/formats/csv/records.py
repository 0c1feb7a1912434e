"""Finds the records and cells of a chunk of CSV, after rewriting it if it has another layout."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.formats.columnar.bits import (
    Bits,
    bits_from,
    count_before,
    lowest,
    places_of,
    places_where,
    without_lowest,
)
from tieout.formats.columnar.vectors import (
    Bytes,
    Indices,
    Mask,
    from_spans,
    take,
)
from tieout.formats.csv.cells import (
    LINE_FEED,
    cell_end_bits,
    inside_quotes,
)
from tieout.formats.csv.layout import CsvLayout
from tieout.formats.csv.rewriting import Rewritten
from tieout.formats.text_chunks import Chunk

_FIRST_CELLS = 8


@dataclass(frozen=True)
class _Records:
    mark_bits: Bits
    """Set where each cell ends."""
    last_cells: Indices
    """For each record, the index in `marks` of its line feed."""
    offsets: Indices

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


@dataclass(frozen=True)
class ChunkText:
    """A chunk as the file has it, for messages and dropped lines, and as ordinary CSV, record for record."""

    own: Chunk
    own_offsets: Indices
    rewritten: Rewritten
    delimiter: str
    quote: str
    inside: Mask | None
    records: _Records

    @classmethod
    def of(cls, chunk: Chunk, layout: CsvLayout) -> Self:
        offsets = own_offsets = record_offsets(chunk.breaks, chunk.inside)
        rewritten, delimiter, quote, inside = Rewritten(chunk.data), layout.delimiter, layout.quote, chunk.inside
        if rewriter := layout.rewriter:
            rewritten, delimiter, quote = rewriter.rewritten(chunk), rewriter.new_delimiter, rewriter.new_quote
        if rewritten.data is not chunk.data:
            inside = inside_quotes(rewritten.data, delimiter, quote)
            offsets = record_offsets(places_where(rewritten.data, LINE_FEED), inside)
            assert len(offsets) == len(own_offsets)
        marks = cell_end_bits(rewritten.data, delimiter, inside)
        records = _Records(marks, count_before(marks, offsets[1:] - 1), offsets)
        return cls(chunk, own_offsets, rewritten, delimiter, quote, inside, records)

    @property
    def data(self) -> Bytes:
        return self.rewritten.data

    def lines_of(self, rows: Indices) -> Indices:
        return self.own.first_line + np.searchsorted(self.own.breaks, self.own_offsets[rows])

    def own_texts(self, rows: Indices) -> pa.Array:
        return pc.ascii_rtrim(take(from_spans(self.own.data, self.own_offsets), rows), "\r\n")


def record_offsets(breaks: Indices, inside: Mask | None) -> Indices:
    return np.append(0, (breaks if inside is None else breaks[~inside[breaks]]) + 1)
