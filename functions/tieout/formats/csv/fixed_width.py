"""Rewrites the lines of a fixed-width file as CSV."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.display import count_of
from tieout.formats.columnar.bits import bits_where, copy_of, count_before, is_one_of, places_of
from tieout.formats.columnar.vectors import TEXT, Bytes, from_spans, joined, spans, take, text_array
from tieout.formats.csv.cells import RETURN, STANDARD_QUOTE, csv_cells
from tieout.formats.csv.rewriting import Rewritten
from tieout.formats.text_chunks import Chunk


@dataclass(frozen=True)
class FixedWidths:
    """A line of any other length than their sum is no row: nothing shows which of its cells is out of place."""

    widths: tuple[int, ...]
    ragged: bool = False
    """Whether a shorter line is a row after all, whose trailing spaces were trimmed."""
    new_delimiter = ","
    new_quote = STANDARD_QUOTE

    def cells_of(self, line: str) -> list[str]:
        return [line[start:stop].strip(" ") for start, stop in pairwise(accumulate(self.widths, initial=0))]

    def within_cells(self, _: Bytes) -> None:
        return None

    def rewritten(self, chunk: Chunk) -> Rewritten:
        data, width = copy_of(chunk.data), len(self.widths)
        starts, ends = np.append(0, chunk.breaks[:-1] + 1), chunk.breaks - (data[chunk.breaks - 1] == RETURN)
        data[ends] = data[chunk.breaks] = ord(" ")  # A line's end becomes padding of its last cell.
        continuations = None
        if data.max() >= 0x80:  # Places count characters from here on. The later bytes of one are 0b10xxxxxx.
            (bits,) = bits_where(data, lambda piece: piece.view(np.int8) < -0x40)
            starts, ends = starts - count_before(bits, starts), ends - count_before(bits, ends)
            continuations = places_of(bits)

        bounds = np.full(len(starts) * width + 1, len(data), np.int64)
        cell_starts = bounds[:-1].reshape(-1, width)
        np.add(starts[:, None], np.cumsum([0, *self.widths[:-1]]), out=cell_starts)
        misfits = np.flatnonzero(ends - starts != sum(self.widths))
        cell_starts[misfits] = np.minimum(cell_starts[misfits], ends[misfits, None])
        if self.ragged:
            lengths = (ends - starts)[misfits]
            misfits = misfits[(lengths == 0) | (lengths > sum(self.widths))]
        if continuations is not None:
            next_cells = np.searchsorted(bounds[:-1], continuations - np.arange(len(continuations)))
            bounds[:-1] += np.cumsum(np.bincount(next_cells, minlength=len(bounds))[:-1])

        cells = pc.ascii_trim(from_spans(data, bounds), " ")
        if bits_where(data, is_one_of(b'",\r'))[0].any():
            cells = csv_cells(cells, self.new_delimiter)
        rows = pa.LargeListArray.from_arrays(np.arange(0, len(bounds), width), cells)
        lines = joined(pc.binary_join(rows, pa.scalar(self.new_delimiter, TEXT)), "\n")
        sizes, codes = np.unique((ends - starts)[misfits], return_inverse=True)
        causes = text_array(
            f"{count_of(size, 'character')} where `widths` add up to {sum(self.widths):,}" for size in sizes.tolist()
        )
        return Rewritten(spans(lines)[0], misfits, take(causes, codes))
