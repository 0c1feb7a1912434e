"""Makes blocks from Arrow batches and from Python dicts, for the formats whose rows are not kept as text."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.notes import Notes
from tieout.comparison.paths import FieldPath
from tieout.comparison.values.json_text import nests_deeper
from tieout.errors import BadInput
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.arrow_values import is_list, is_text, refuse_repeated_members
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.marked_columns import column_of
from tieout.formats.columnar.marks import mark_of
from tieout.formats.columnar.nested.paths import values_at
from tieout.formats.columnar.shapes import PickledShape, Shape, TableShape, batch_of
from tieout.formats.columnar.sizes import cut_to_size, joined_to_size
from tieout.formats.columnar.varied.column import VariedColumn
from tieout.formats.columnar.varied.python_values import is_ordinary, key_column_of
from tieout.formats.dropped_lines import without_trailer
from tieout.formats.failed_rows import FailedRows
from tieout.formats.header_names import name_columns
from tieout.formats.limits import MAX_DEPTH
from tieout.formats.parts import Part

_ROW_OVERHEAD_BYTES = 200
_FEW_ROWS = 2000
"""For this few, one call that checks everything is quicker than a call for each column of text."""
_SIMPLE_TYPES = frozenset(
    kind.id
    for kinds in (
        (pa.null(), pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64()),
        (pa.decimal128(1), pa.string(), pa.large_string(), pa.binary(), pa.date32(), pa.timestamp("us")),
    )
    for kind in kinds
)
"""The usual types, which are known to be plain without a look inside."""


def plain_schema(schema: pa.Schema) -> pa.Schema:
    """The schema without dictionaries, views and narrow decimals, which Arrow cannot gather, spill or compare."""
    if all(kind.id in _SIMPLE_TYPES for kind in schema.types):
        return schema.remove_metadata()
    return pa.schema(map(_plain_field, schema))


def _plain_field(field: pa.Field) -> pa.Field:
    kind = field.type
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _plain_field(field.with_type(kind.value_type))
    if pa.types.is_string_view(kind):
        kind = pa.string()
    elif pa.types.is_binary_view(kind):
        kind = pa.binary()
    elif pa.types.is_decimal(kind) and kind.bit_width < 128:
        kind = pa.decimal128(kind.precision, kind.scale)
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_plain_field, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(_plain_field(kind.key_field), _plain_field(kind.item_field), kind.keys_sorted)
    elif is_list(kind) and (item := _plain_field(kind.value_field)) != kind.value_field:
        kind = pa.list_(item)
    return field.with_type(kind)


def plain_batch(batch: pa.RecordBatch, declared: pa.Schema) -> pa.RecordBatch:
    schema = plain_schema(declared)
    if batch.schema == schema:
        return batch
    return pa.RecordBatch.from_arrays(list(map(_plain_array, batch.columns, schema.types)), schema=schema)


def _plain_array(array: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_run_end_encoded(array.type):
        return _plain_array(pc.run_end_decode(array), kind)
    if pa.types.is_dictionary(array.type):  # Polars fills dictionaries with views, which Arrow cannot gather.
        return _plain_array(array.dictionary, kind).take(array.indices)
    return array.cast(kind)


def table_part(table: Any, name: str) -> Part:
    """A caller's list of dicts, or object with the Arrow stream interface, as the one part of its side."""
    if isinstance(table, list):
        return Part(name, PickledShape(), lambda _, reading: row_blocks(enumerate(table, 1), reading))
    stream = pa.RecordBatchReader.from_stream(table)
    name_columns(stream.schema.names, name)
    refuse_repeated_members(stream.schema, name)

    def blocks(shape: Shape, reading: Reading) -> Blocks:
        assert isinstance(shape, TableShape)
        for rows in in_blocks(stream, stream.schema, reading.block_bytes):
            yield partial(table_block, rows, shape, reading)

    return Part(name, TableShape(stream.schema), blocks)


def table_block(batch: pa.RecordBatch, shape: TableShape, reading: Reading, stored_bytes: float = 0) -> Block:
    if batch.schema.names != shape.schema.names:
        batch = batch.select(shape.schema.names)
    try:
        batch = plain_batch(batch, shape.schema)
    except pa.ArrowIndexError:  # `pa.array` builds such a column from null structs that have a dictionary member.
        raise BadInput(
            f"{reading.location}: a dictionary column is not valid Arrow: an index points past its values. "
            "Build that column with its values' own type, and no dictionary."
        ) from None
    if len(batch) > _FEW_ROWS or not _is_valid(batch):
        for name, array in zip(batch.schema.names, batch.columns, strict=True):
            if not _is_utf8(array):
                raise BadInput(f'{reading.location}: the text in "{name}" is not UTF-8. Write that column as binary.')
    return Block(batch, table_keys(batch, reading.keys), [], stored_bytes)


def table_keys(batch: pa.RecordBatch, paths: Sequence[FieldPath]) -> list[Column]:
    return [_key_column(batch, path) for path in paths]


def _is_valid(batch: pa.RecordBatch) -> bool:
    try:
        batch.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _is_utf8(array: pa.Array) -> bool:
    """Whether all the text in an array is valid UTF-8. Parquet's readers do not check that."""
    if mark_of(array.type):
        return _is_utf8(array.storage)
    if is_text(array.type):
        if np.frombuffer(array.buffers()[2] or b"", np.uint8).max(initial=0) < 0x80:
            return True
    elif not (pa.types.is_nested(array.type) and "string" in str(array.type)):
        return True
    try:
        array.validate(full=True)
    except pa.ArrowInvalid as error:
        return "UTF8" not in str(error)
    return True


def _key_column(batch: pa.RecordBatch, path: FieldPath) -> Column:
    if path.name in batch.schema.names:
        return column_of(batch[path.name])
    if path.steps[0] not in batch.schema.names:
        return VariedColumn.of(len(batch), [])
    return values_at(column_of(batch[path.steps[0]]), path.steps[1:])


def in_blocks(batches: Iterable[pa.RecordBatch], schema: pa.Schema, block_bytes: int) -> Iterator[pa.RecordBatch]:
    """Batches of any sizes, cut and joined to about a block's. They keep their schema."""
    is_plain = plain_schema(schema) == schema
    pieces = (piece for batch in batches if len(batch) for piece in cut_to_size(batch, block_bytes, is_plain))
    # Dictionaries cannot always be joined, since their indices may be too narrow.
    return joined_to_size(pieces, block_bytes) if is_plain else (batch for batch, _ in pieces)


def row_blocks(rows: Iterable[tuple[int, Any]], reading: Reading) -> Blocks:
    """Blocks in a `PickledShape`, of dicts that come with their row numbers."""
    gathered, notes = _PickledRows(reading), Notes()
    if renamed := reading.renamed:
        rows = ((number, renamed(row) if isinstance(row, dict) else row) for number, row in rows)
    for number, row in without_trailer(rows, reading, notes) if reading.skip_last else rows:
        gathered.add(number, row)
        if gathered.size >= reading.block_bytes:
            yield gathered.block
            gathered = _PickledRows(reading)
    if gathered.size:
        yield gathered.block
    if notes:
        yield partial(replace, row_block([], reading), notes=notes)


def row_block(rows: Sequence[tuple[int, Any]], reading: Reading) -> Block:
    gathered = _PickledRows(reading)
    for number, row in rows:
        gathered.add(number, row)
    return gathered.block()


class _PickledRows:
    """Rows that are pickled as they come, since nothing else tells how large they are."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self.size = reading, 0
        self._stored: list[bytes] = []
        self._keys: list[list[Any]] = []
        self._failed: list[tuple[int, str, str]] = []

    def add(self, number: int, row: Any) -> None:
        try:
            self._stored.append(_pickled(row, self._reading))
            self._keys.append(self._reading.key_values(row))
            self.size += len(self._stored[-1]) + _ROW_OVERHEAD_BYTES
        except ValueError as error:
            raw = "" if _too_deep(row) else repr(row)
            self._failed.append((number, raw, str(error)))
            self.size += len(raw) + _ROW_OVERHEAD_BYTES

    def block(self) -> Block:
        fields = ([key[index] for key in self._keys] for index in range(len(self._reading.keys)))
        columns: list[Column] = list(map(key_column_of, fields))
        failed = FailedRows.listed(self._reading.location, self._failed, "row")
        return Block(batch_of(pa.array(self._stored, pa.large_binary())), columns, failed)


def _pickled(row: Any, reading: Reading) -> bytes:
    if is_ordinary(row) and not reading.item_fault:
        return pickle.dumps(row)
    if not isinstance(row, dict):
        raise ValueError("not an object (a dict)")
    if not all(isinstance(name, str) for name in row):
        raise ValueError("a field's name is not text")
    if _too_deep(row):
        raise ValueError(f"nested deeper than the limit of {MAX_DEPTH} levels")
    if reading.item_fault and (fault := reading.item_fault(row)):
        raise ValueError(fault)
    try:
        return pickle.dumps(row)
    except (pickle.PicklingError, TypeError, AttributeError):
        raise ValueError("a value is not data that can be stored") from None


def _too_deep(value: Any) -> bool:
    return nests_deeper(value, MAX_DEPTH)
