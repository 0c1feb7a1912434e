"""Writes outputs as CSV or TSV."""

from collections.abc import Mapping
from itertools import groupby

import numpy as np
import pyarrow as pa

from tieout.connectors.abilities import Upload
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.shapes import CsvShape, JsonShape, Shape
from tieout.formats.columnar.texts.growth import OFFSET_BYTES, text_growth
from tieout.formats.columnar.vectors import (
    TEXT,
    byte_set,
    first_bytes,
    from_spans,
    joined,
    matching,
    patched,
    spans,
    take,
    text_array,
)
from tieout.formats.csv.cells import csv_cells, ended
from tieout.formats.encoders import Encoder, Packing, Writer, columns_in_rows
from tieout.formats.json.column import JsonColumn
from tieout.formats.json.entries import JsonEntries

_FORMULA_STARTS = byte_set(b"=+-@\t\r")


class CsvEncoder(Encoder):
    delimiter = ","

    def writer(self, upload: Upload, most_held: int, packing: Packing) -> Writer:
        writer = Writer(upload)
        titles = self._cells(text_array(self.layout.titled_schema().names)).to_pylist()
        writer.write(self.lines(text_array([self.delimiter.join(titles)])))
        return writer

    def growth(self, shape: Shape, batch: pa.RecordBatch) -> int:
        if isinstance(shape, JsonShape):
            return len(batch) * len(self._places)
        spelled = 0 if isinstance(shape, CsvShape) else sum(map(text_growth, batch.columns))
        return 0 if self._is_ready(shape) else len(batch) * len(self._places) * OFFSET_BYTES + spelled

    def of_batch(self, shape: Shape, batch: pa.RecordBatch) -> pa.Array:
        return batch.column(0) if self._is_ready(shape) else super().of_batch(shape, batch)

    def of_columns(self, columns: Mapping[str, Column], count: int) -> pa.Array:
        return self.lines(self._records_of_columns(columns, count))

    def of_entries(self, entries: JsonEntries) -> pa.Array:
        return self.lines(self._records_of_entries(entries))

    def records(self, shape: Shape, batch: pa.RecordBatch) -> pa.Array:
        """Each row's cells with delimiters between them, to which `lines` adds the rest."""
        if isinstance(shape, JsonShape):
            return self._records_of_entries(JsonEntries.of(batch.column(0)))
        columns = shape.columns(batch)
        return self._records_of_columns(columns_in_rows(shape.rows(batch)) if columns is None else columns, len(batch))

    def lines(self, *records: pa.Array) -> pa.Array:
        """Lines of these records, side by side."""
        return ended(joined(*records, separator=self.delimiter) if records[1:] else records[0], len(self._places))

    def _is_ready(self, shape: Shape) -> bool:
        return shape == CsvShape(self.delimiter, tuple(self._places)) and not self.escape_formulas

    def _cells(self, texts: pa.Array) -> pa.Array:
        return csv_cells(_defused(texts) if self.escape_formulas else texts, self.delimiter)

    def _records_of_columns(self, columns: Mapping[str, Column], count: int) -> pa.Array:
        """A run of missing fields is one part, made of the delimiters inside it."""
        parts: list[pa.Array] = []
        for is_there, names in groupby(self._places, columns.__contains__):
            if is_there:
                parts += (self._cells(columns[name].texts()) for name in names)
            else:
                parts.append(pa.repeat(pa.scalar(self.delimiter * (len(list(names)) - 1), TEXT), count))
        return joined(*parts, separator=self.delimiter)

    def _records_of_entries(self, entries: JsonEntries) -> pa.Array:
        """Each cell follows as many delimiters as it is places on from the last, so missing fields take no work."""
        width = len(self._places)
        places = np.array([self._places.get(name, -1) for name in entries.names], np.int64)[entries.codes]
        positions = entries.rows * (width - 1) + places  # How many delimiters stand before each, in all the records.
        order = np.flatnonzero(places >= 0)
        if (np.diff((positions + entries.rows)[order]) < 0).any():
            order = order[np.argsort((positions + entries.rows)[order], kind="stable")]
        cells = self._cells(JsonColumn(entries.values(order)).texts())
        delimiters = np.full(entries.count * (width - 1), ord(self.delimiter), np.uint8)
        gaps = from_spans(delimiters, np.concatenate([[0], positions[order], [len(delimiters)]]))
        data = spans(joined(gaps, pa.concat_arrays([cells, text_array([""])])))[0]
        firsts = np.searchsorted(entries.rows[order], np.arange(entries.count + 1))
        return from_spans(data, spans(cells)[1][firsts] + np.arange(entries.count + 1) * (width - 1))


class TsvEncoder(CsvEncoder):
    delimiter = "\t"


def _defused(texts: pa.Array) -> pa.Array:
    """A spreadsheet shows a cell that starts with an apostrophe as text. A signed number is no formula."""
    rows = np.flatnonzero(_FORMULA_STARTS[first_bytes(texts)])
    rows = rows[~matching(take(texts, rows), r"^[+-](?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?$")]
    return patched(texts, rows, joined("'", take(texts, rows)))
