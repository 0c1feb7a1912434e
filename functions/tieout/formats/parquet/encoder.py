"""Writes outputs as Parquet, in row groups of a fixed size."""

import io
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tieout.connectors.abilities import Upload
from tieout.errors import BadInput
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.marks import with_marked_fields
from tieout.formats.columnar.table_blocks import plain_schema
from tieout.formats.columnar.typed_column import tag_of
from tieout.formats.encoders import Encoder, Writer

_SAMPLE_ROWS = 10_000


class ParquetEncoder(Encoder):
    @cached_property
    def _schema(self) -> pa.Schema:
        return plain_schema(self.layout.titled_schema())

    def of_columns(self, columns: Mapping[str, Column], count: int) -> pa.RecordBatch:
        arrays = [it.typed(kind) for it, kind in zip(self._in_order(columns, count), self._schema.types, strict=True)]
        return pa.RecordBatch.from_arrays(arrays, schema=self._schema)

    def writer(self, upload: Upload, most_held: int, cleanup: ExitStack) -> Writer:
        return _GroupWriter(upload, self.layout.titled_schema(), most_held, cleanup)


class Outlet(io.RawIOBase):
    """A file for Arrow to write to, which passes the bytes to an upload until that is taken away."""

    def __init__(self, upload: Upload) -> None:
        self.upload: Upload | None = upload

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        return self.upload.write(memoryview(data)) if self.upload else len(data)

    def discard(self, writer: pq.ParquetWriter | None) -> None:
        """Closes the writer without writing more. Arrow would otherwise write its footer when it is collected."""
        self.upload = None
        if writer:
            with suppress(OSError, pa.ArrowException):
                writer.close()


class _GroupWriter(Writer):
    def __init__(self, upload: Upload, schema: pa.Schema, group_bytes: int, cleanup: ExitStack) -> None:
        super().__init__(upload)
        self._outlet = Outlet(upload)
        self._schema = with_marked_fields(pa.schema(map(_with_roomy_dictionary, schema), schema.metadata))
        self._group_bytes = group_bytes
        self._batches: list[pa.RecordBatch] = []
        self._held = 0
        self._writer: pq.ParquetWriter | None = None
        cleanup.callback(lambda: self._outlet.discard(self._writer))

    def write(self, batch: pa.RecordBatch, /) -> None:
        self._batches.append(batch)
        self._held += batch.nbytes
        if self._held >= self._group_bytes:
            self._flush()

    def finish(self) -> None:
        self._flush().close()

    def _flush(self) -> pq.ParquetWriter:
        try:
            return self._write_group()
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            # Arrow's own message may quote a value.
            odd = ", ".join(f'"{it.name}" ({it.type})' for it in self._schema if tag_of(it.type) >= Tag.DATE)
            raise BadInput(
                f"Parquet cannot hold the type or a value of one of these columns: {odd}. "
                'Convert that column, or set output_format = "jsonl".'
            ) from None

    def _write_group(self) -> pq.ParquetWriter:
        table = pa.Table.from_batches(self._batches) if self._batches else plain_schema(self._schema).empty_table()
        if self._writer is None:
            self._writer = pq.ParquetWriter(self._outlet, self._schema, use_dictionary=_repetitive_columns(table))
        if len(table):
            self._writer.write_table(table.cast(self._schema), row_group_size=len(table))
        self._batches, self._held = [], 0
        return self._writer


def _with_roomy_dictionary(field: pa.Field) -> pa.Field:
    """The field with 32-bit dictionary indices, or none. Rows of several row groups can overflow narrower ones."""
    kind = field.type
    if not (pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind)):
        return field
    plain = plain_schema(pa.schema([field])).field(0)
    if pa.types.is_dictionary(kind) and tag_of(plain.type) is Tag.TEXT:
        return field.with_type(pa.dictionary(pa.int32(), plain.type, kind.ordered))
    return plain


def _repetitive_columns(table: pa.Table) -> list[str] | bool:
    """The columns worth a dictionary. Trying one on values that never repeat takes most of the time of writing."""
    if any(pa.types.is_nested(it.type) for it in table.schema):
        return True  # Nested columns go by paths that only the writer knows.
    sample = table.slice(0, _SAMPLE_ROWS).cast(with_marked_fields(table.schema))
    return [
        it.name
        for it, column in zip(sample.schema, sample.columns, strict=True)
        if tag_of(it.type) in (Tag.OTHER, Tag.BOOLEAN) or len(pc.unique(column)) * 2 <= len(sample)
    ]
