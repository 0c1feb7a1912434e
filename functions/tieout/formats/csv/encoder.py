"""Writes outputs as CSV or TSV."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.connectors.abilities import Upload
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.shapes import CsvShape, Shape
from tieout.formats.columnar.varied.column import grouped_rows, scattered
from tieout.formats.columnar.varied.shape import VariedShape
from tieout.formats.columnar.vectors import (
    TEXT,
    TO_THE_END,
    Indices,
    byte_set,
    first_bytes,
    holding,
    joined,
    matching,
    patched,
    take,
    text_array,
)
from tieout.formats.csv.cells import csv_lines
from tieout.formats.encoders import Encoder, Packing, Writer

_FORMULA_STARTS = byte_set(b"=+-@\t\r")


class CsvEncoder(Encoder):
    delimiter = ","

    def writer(self, upload: Upload, most_held: int, packing: Packing) -> Writer:
        writer = Writer(upload)
        writer.write(self.lines([text_array([title]) for title in self.layout.titled_schema().names]))
        return writer

    def of_batch(self, shape: Shape, batch: pa.RecordBatch) -> pa.Array:
        if shape == CsvShape(self.delimiter, tuple(self.layout.schema.names)) and not self.escape_formulas:
            return batch.column(0)
        if isinstance(shape, VariedShape) and not self.escape_formulas:
            rows, lines = self._lengthened(shape, batch)
            if len(rows):
                rest = np.delete(np.arange(len(batch)), rows)
                others = [(rest, super().of_batch(shape, take(batch, rest)))] if len(rest) else []
                return scattered(len(batch), [(rows, lines), *others], TEXT)
        return super().of_batch(shape, batch)

    def _lengthened(self, shape: VariedShape, batch: pa.RecordBatch) -> tuple[Indices, pa.Array]:
        """The rows whose own bytes need only empty cells after them to suit the output, and their lines."""
        names = tuple(self.layout.schema.names)
        widths = [len(it.names) if isinstance(it, CsvShape) else 0 for it in shape.layouts]
        fitting = [
            it == CsvShape(self.delimiter, names[:width]) for it, width in zip(shape.layouts, widths, strict=True)
        ]
        numbers, records = shape.layout_numbers(batch), shape.records(batch)
        fits = np.array(fitting)[numbers]
        if records is None or not fits.any():
            return np.zeros(0, np.int64), text_array([])
        fits[holding(records, b'"\r')] = False  # Their cells may be quoted otherwise than the output's.
        rows, pieces = np.flatnonzero(fits), []
        for width, some in grouped_rows(np.array(widths)[numbers[rows]]):
            lines = records if len(some) == len(records) else take(records, rows[some])
            ending = self.delimiter * (len(names) - width) + "\n"
            pieces.append((some, pc.binary_replace_slice(lines, -1, TO_THE_END, ending)))
        return rows, scattered(len(rows), pieces, TEXT)

    def of_columns(self, columns: Mapping[str, Column], count: int) -> pa.Array:
        return self.lines([column.texts() for column in self._in_order(columns, count)])

    def lines(self, cells: Sequence[pa.Array]) -> pa.Array:
        return csv_lines(list(map(_defused, cells)) if self.escape_formulas else cells, self.delimiter)


class TsvEncoder(CsvEncoder):
    delimiter = "\t"


def _defused(texts: pa.Array) -> pa.Array:
    """A spreadsheet shows a cell that starts with an apostrophe as text. A signed number is no formula."""
    rows = np.flatnonzero(_FORMULA_STARTS[first_bytes(texts)])
    rows = rows[~matching(take(texts, rows), r"^[+-](?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?$")]
    return patched(texts, rows, joined("'", take(texts, rows)))
