"""Rows of any shape, made ready for one output file. Any thread may encode, and one thread writes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import dump_json
from tieout.comparison.values.kinds import Row
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.shapes import CsvShape, JsonShape, Shape, columns_of_rows, in_small_slices
from tieout.formats.columnar.vectors import byte_set, first_bytes, joined, matching, patched, take, text_array
from tieout.formats.csv.cells import csv_lines
from tieout.formats.json.column import absent_column

_FORMULA_STARTS = byte_set(b"=+-@\t\r")


@dataclass(frozen=True)
class Encoder(ABC):
    schema: pa.Schema
    """The output's fields, by the names that the rules know. Empty for JSON rows that need none."""
    titles: Mapping[str, str]
    """The names that the output spells otherwise."""

    def of_batch(self, shape: Shape, batch: pa.RecordBatch) -> pa.Array | pa.RecordBatch:
        columns = shape.columns(batch)
        return self.by_rows(shape.rows, batch) if columns is None else self.of_columns(columns, len(batch))

    def by_rows(self, rows_of: Callable[..., list[Row]], *batches: pa.RecordBatch) -> pa.Array | pa.RecordBatch:
        encoded = [self.of_rows(rows_of(*some)) for some in in_small_slices(*batches)]
        return (pa.concat_arrays if isinstance(encoded[0], pa.Array) else pa.concat_batches)(encoded)

    def of_rows(self, rows: Sequence[Row]) -> pa.Array | pa.RecordBatch:
        return self.of_columns(columns_of_rows(rows, self.schema.names), len(rows))

    @abstractmethod
    def of_columns(self, columns: Mapping[str, Column], count: int) -> pa.Array | pa.RecordBatch: ...

    def header(self) -> list[str]:
        return [self.titles.get(name, name) for name in self.schema.names]

    def columns_of(self, shape: Shape, batch: pa.RecordBatch) -> list[Column]:
        """One for each field of the schema."""
        columns = shape.columns(batch)
        columns = columns_of_rows(shape.rows(batch), self.schema.names) if columns is None else columns
        return self._in_order(columns, len(batch))

    def _in_order(self, columns: Mapping[str, Column], count: int) -> list[Column]:
        return [columns[name] if name in columns else absent_column(count) for name in self.schema.names]


@dataclass(frozen=True)
class CsvEncoder(Encoder):
    delimiter: str
    escape_formulas: bool

    def of_batch(self, shape: Shape, batch: pa.RecordBatch) -> pa.Array:
        if shape == CsvShape(self.delimiter, tuple(self.schema.names)) and not self.escape_formulas:
            return batch.column(0)
        return super().of_batch(shape, batch)

    def of_columns(self, columns: Mapping[str, Column], count: int) -> pa.Array:
        return self.lines([column.texts() for column in self._in_order(columns, count)])

    def lines(self, cells: Sequence[pa.Array]) -> pa.Array:
        return csv_lines(list(map(_defused, cells)) if self.escape_formulas else cells, self.delimiter)


def _defused(texts: pa.Array) -> pa.Array:
    """A spreadsheet shows a cell that starts with an apostrophe as text. A signed number is no formula."""
    rows = np.flatnonzero(_FORMULA_STARTS[first_bytes(texts)])
    rows = rows[~matching(take(texts, rows), r"^[+-](?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?$")]
    return patched(texts, rows, joined("'", take(texts, rows)))


class JsonEncoder(Encoder):
    def of_batch(self, shape: Shape, batch: pa.RecordBatch) -> pa.Array:
        return batch.column(0) if isinstance(shape, JsonShape) else super().of_batch(shape, batch)

    def of_rows(self, rows: Sequence[Row]) -> pa.Array:
        return text_array(dump_json(row) + "\n" for row in titled(rows, self.titles))

    def of_columns(self, columns: Mapping[str, Column], count: int) -> pa.Array:
        """For columns that every row has."""
        parts: list[pa.Array | str] = []
        for name, column in columns.items():
            parts += ("," if parts else "{") + dump_json(self.titles.get(name, name)) + ":", column.json_texts()
        return joined(*parts, "}\n")


def titled(rows: Sequence[Row], titles: Mapping[str, str]) -> list[Row]:
    return [{titles.get(name, name): value for name, value in row.items()} if titles else row for row in rows]


def json_pairs(first: pa.Array, second: pa.Array) -> pa.Array:
    first, second = (pc.ascii_rtrim(lines, "\n") for lines in (first, second))
    return joined('{"input1":', first, ',"input2":', second, "}\n")


class ParquetEncoder(Encoder):
    def of_columns(self, columns: Mapping[str, Column], count: int) -> pa.RecordBatch:
        arrays = [column.typed(it.type) for column, it in zip(self._in_order(columns, count), self.schema, strict=True)]
        return pa.RecordBatch.from_arrays(arrays, schema=self.titled_schema())

    def titled_schema(self) -> pa.Schema:
        return pa.schema([it.with_name(title) for it, title in zip(self.schema, self.header(), strict=True)])
