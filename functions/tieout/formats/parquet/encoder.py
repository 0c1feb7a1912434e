"""Writes outputs as Parquet, in row groups of a fixed size, several of which are encoded at once."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tieout.connectors.abilities import Upload
from tieout.errors import BadInput
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.marks import with_marked_fields
from tieout.formats.columnar.shapes import JsonShape, Shape, TableShape
from tieout.formats.columnar.table_blocks import plain_schema
from tieout.formats.columnar.texts.growth import item_bytes, null_bytes
from tieout.formats.columnar.typed_column import tag_of
from tieout.formats.columnar.vectors import spans
from tieout.formats.encoders import Encoder, Packing, Writer
from tieout.formats.json.column import typed_json
from tieout.formats.json.entries import JsonEntries
from tieout.formats.json.typed_fields import TypedFields
from tieout.formats.parquet.joining import JoinedFile

_GROUP_BYTES, _COLUMNS_PER_STEP = 16 << 20, 100
_SAMPLE_ROWS, _SAMPLE_BYTES = 5_000, 1 << 20
_USUAL_VALUE, _WIDEST_VALUE, _FEW_FIELDS = 8, 32, 10


class ParquetEncoder(Encoder):
    @cached_property
    def _schema(self) -> pa.Schema:
        return plain_schema(self.layout.titled_schema())

    @cached_property
    def _fields(self) -> TypedFields:
        return TypedFields(self._schema, self._places)

    @cached_property
    def _null_bytes(self) -> tuple[int, int]:
        """What the nulls of a whole row take, and those of the widest item of a list."""
        whole = pa.struct(self._schema)
        return null_bytes(whole), item_bytes(whole)

    def growth(self, shape: Shape, batch: pa.RecordBatch) -> int:
        """A null takes the room of a value, unless no row of the batch has its field."""
        row, item = self._null_bytes
        if isinstance(shape, TableShape) and len(shape.schema) == len(self._places):
            return 0
        if not isinstance(shape, JsonShape) or max(row // _FEW_FIELDS, item) <= _WIDEST_VALUE:
            return len(batch) * row + (batch.nbytes * item // 8 if item > _WIDEST_VALUE else 0)
        data = spans(batch.column(0))[0]
        members, commas, lists = (int(np.count_nonzero(data == mark)) for mark in b":,[")
        in_use = (members + len(self._fields.types)) * _USUAL_VALUE
        return len(batch) * min(row, in_use) + (commas + lists) * min(item, in_use)

    def of_columns(self, columns: Mapping[str, Column], count: int) -> pa.RecordBatch:
        arrays = self._fields.nulls(count)
        for name, column in columns.items():
            if (place := self._places.get(name)) is not None:
                arrays[place] = column.typed(arrays[place].type)
        return pa.RecordBatch.from_arrays(arrays, schema=self._schema)

    def of_entries(self, entries: JsonEntries) -> pa.RecordBatch:
        return pa.RecordBatch.from_arrays(self._fields.arrays(entries, typed_json), schema=self._schema)

    def writer(self, upload: Upload, most_held: int, packing: Packing) -> Writer:
        return _GroupWriter(upload, self.layout.titled_schema(), most_held, packing)


class _GroupWriter(Writer):
    def __init__(self, upload: Upload, schema: pa.Schema, most_held: int, packing: Packing) -> None:
        super().__init__(upload)
        self._file, self._packing = JoinedFile(upload), packing
        self._schema = with_marked_fields(pa.schema(map(_with_roomy_dictionary, schema), schema.metadata))
        # A wide table gets larger groups, since the footer has an entry for each column of each group.
        self._group_bytes = min(most_held, _GROUP_BYTES * (1 + len(schema) // _COLUMNS_PER_STEP))
        self._batches: list[pa.RecordBatch] = []
        self._held = 0
        self._dictionaries: list[str] | bool | None = None

    def write(self, batch: pa.RecordBatch, /) -> None:
        self._batches.append(batch)
        self._held += min(batch.nbytes, batch.get_total_buffer_size())  # Columns of nulls may share their buffers.
        if self._held >= self._group_bytes:
            self._start_group()

    def finish(self) -> None:
        if self._batches or self._dictionaries is None:
            self._start_group()
        for group in self._packing.rest():
            self._file.append(group)
        self._file.finish()

    def _start_group(self) -> None:
        table = pa.Table.from_batches(self._batches, None if self._batches else plain_schema(self._schema))
        self._batches, self._held = [], 0
        if self._dictionaries is None:
            self._dictionaries = self._repetitive_columns(table)
        for group in self._packing.start(partial(self._as_file, table, use_dictionary=self._dictionaries)):
            self._file.append(group)

    def _as_file(self, table: pa.Table, **settings: object) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        try:
            with pq.ParquetWriter(sink, self._schema, write_page_index=False, **settings) as writer:
                if len(table):
                    writer.write_table(table.cast(self._schema), row_group_size=len(table))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            # Arrow's own message may quote a value.
            odd = ", ".join(f'"{it.name}" ({it.type})' for it in self._schema if tag_of(it.type) >= Tag.DATE)
            raise BadInput(
                f"Parquet cannot hold the type or a value of one of these columns: {odd}. "
                'Convert that column, or set output_format = "jsonl".'
            ) from None
        return sink.getvalue()

    def _repetitive_columns(self, table: pa.Table) -> list[str] | bool:
        """The leaf columns that a dictionary shrinks. Trying one on values that never repeat takes most of the time."""
        rows = min(_SAMPLE_ROWS, len(table) * _SAMPLE_BYTES // max(table.nbytes, 1))
        if not 0 < 4 * rows < len(table):
            return True  # A sample would cost more than it could save.
        files = (self._as_file(table.slice(0, rows), use_dictionary=it, compression="none") for it in (True, False))
        coded, plain = (pq.read_metadata(pa.BufferReader(file)).row_group(0) for file in files)
        pairs = ((coded.column(index), plain.column(index)) for index in range(coded.num_columns))
        return [x.path_in_schema for x, y in pairs if x.total_uncompressed_size < 0.8 * y.total_uncompressed_size]


def _with_roomy_dictionary(field: pa.Field) -> pa.Field:
    """The field with 32-bit dictionary indices, or none. Rows of several row groups can overflow narrower ones."""
    kind = field.type
    if not (pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind)):
        return field
    plain = plain_schema(pa.schema([field])).field(0)
    if pa.types.is_dictionary(kind) and tag_of(plain.type) is Tag.TEXT:
        return field.with_type(pa.dictionary(pa.int32(), plain.type, kind.ordered))
    return plain
