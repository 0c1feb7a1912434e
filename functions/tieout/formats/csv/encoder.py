"""Writes outputs as CSV or TSV."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from tieout.connectors.abilities import Upload
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.shapes import CsvShape, Shape
from tieout.formats.columnar.vectors import byte_set, first_bytes, joined, matching, patched, take, text_array
from tieout.formats.csv.cells import csv_lines
from tieout.formats.encoders import Encoder, Writer

_FORMULA_STARTS = byte_set(b"=+-@\t\r")


class CsvEncoder(Encoder):
    delimiter = ","

    def writer(self, upload: Upload, most_held: int, cleanup: ExitStack) -> Writer:
        writer = Writer(upload)
        writer.write(self.lines([text_array([title]) for title in self.layout.titled_schema().names]))
        return writer

    def of_batch(self, shape: Shape, batch: pa.RecordBatch) -> pa.Array:
        if shape == CsvShape(self.delimiter, tuple(self.layout.schema.names)) and not self.escape_formulas:
            return batch.column(0)
        return super().of_batch(shape, batch)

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
