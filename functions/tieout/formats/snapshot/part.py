"""Opens a lake table's data file as a part that has the table's columns, and lacks its deleted rows."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

import numpy as np
import pyarrow as pa

from tieout.connectors.lakes.snapshot import Snapshot, TableField
from tieout.errors import BadInput
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.arrow_values import refuse_repeated_members
from tieout.formats.columnar.shapes import Shape, TableShape
from tieout.formats.columnar.table_blocks import table_block
from tieout.formats.header_names import name_columns
from tieout.formats.parquet.blocks import StoredRows, group_sizes, stored_rows
from tieout.formats.parquet.layout import parquet_layout
from tieout.formats.parts import USUAL_COMPRESSION, Opening, Part
from tieout.formats.registry import detect_compression
from tieout.formats.snapshot.column_types import schema_of
from tieout.formats.snapshot.deletes import deletes_of
from tieout.formats.snapshot.hive_text import text_blocks
from tieout.formats.snapshot.legacy_calendar import LegacyCalendar
from tieout.formats.snapshot.projection import Projection, has_field_ids
from tieout.formats.snapshot.table_file import DeletedRows, TableFile


def table_shape(snapshot: Snapshot, name: str) -> TableShape:
    """The shape of all the table's parts."""
    schema = schema_of(snapshot.fields, name)
    name_columns(schema.names, name)
    refuse_repeated_members(schema, name)
    return TableShape(schema)


def part_without_rows(shape: TableShape, name: str) -> Part:
    """Stands in for the files of a table that has none, so that its side still has its columns."""
    return Part(name, shape, _no_blocks)


def open_table_file(table_file: TableFile, shape: TableShape, opening: Opening) -> Part:
    """The table's log gives the columns, so as a rule the file is not touched until its rows are read."""
    file, int96_unit, warnings = table_file.file, "us", list[str]()
    if table_file.text:
        expected_bytes = file.size * (USUAL_COMPRESSION if detect_compression(file.location) else 1)
        lines = partial(text_blocks, table_file, table_file.text, opening)
        return Part(file.location, shape, lines, expected_bytes=expected_bytes)
    if table_file.kind == "glue":
        warnings = list(_beyond_the_catalog(table_file, opening))
    elif any(field.type.endswith("_ns") for field in _at_any_depth(table_file.fields)):
        _, int96_unit, warnings = parquet_layout(file, opening.shapes)
    blocks = partial(_read, table_file, opening, int96_unit)
    return Part(file.location, shape, blocks, warnings, partial(group_sizes, file), file.size * USUAL_COMPRESSION)


def _beyond_the_catalog(table_file: TableFile, opening: Opening) -> Iterator[str]:
    """Warnings of what a file has and Glue's table lacks. They name no file, since thousands may have the same."""
    shape, int96_unit, warnings = parquet_layout(table_file.file, opening.shapes)
    known = {field.name.lower() for field in table_file.fields}
    for name in (name for name in shape.declared_names() if name.lower() not in known):
        yield f'Files of a Glue table have a column "{name}" that the catalog lacks. As in Athena, it is not read.'
    if int96_unit == "ns" or warnings:
        yield "Files of a Glue table have timestamps with nanoseconds. They are compared to the microsecond."


def _no_blocks(_: Shape, __: Reading) -> Blocks:
    yield from ()


def _at_any_depth(fields: Sequence[TableField]) -> Iterator[TableField]:
    for field in fields:
        yield field
        yield from _at_any_depth(field.members)


def _read(table_file: TableFile, opening: Opening, int96_unit: str, shape: Shape, reading: Reading) -> Blocks:
    assert isinstance(shape, TableShape)

    def block(projection: Projection, deletes: Sequence[DeletedRows], stored: StoredRows) -> Block:
        rows = stored.batch
        if deletes and (gone := np.logical_or.reduce([deleted(stored.first_row, rows) for deleted in deletes])).any():
            rows = rows.filter(pa.array(~gone))
        return table_block(projection(rows), shape, reading, stored.stored_bytes)

    projection, deletes = None, []
    with closing(stored_rows(table_file.file, opening, int96_unit, reading, table_file.logged.rows)) as batches:
        for stored in batches:
            if projection is None:
                projection = _projection_of(table_file, stored.batch.schema)
                deletes = deletes_of(table_file, stored, opening)
            for piece in _in_pieces(stored, reading.block_bytes // (projection.added_row_bytes + 1) + 1):
                yield partial(block, projection, deletes, piece)


def _projection_of(table_file: TableFile, stored: pa.Schema) -> Projection:
    fields, location, constants = table_file.fields, table_file.file.location, table_file.logged.constants
    calendar = LegacyCalendar(stored, location, table_file.kind)
    projection = Projection(fields, stored, location, constants, table_file.ignores_case, calendar)
    expected = [field for field in fields if field.name not in constants]
    # Only in a table that tracks its columns can all of a file's have been dropped, and then the file has ids.
    may_be_dropped = has_field_ids(stored) and any(it.field_id is not None or it.stored_names for it in fields)
    if expected and projection.absent == expected and not may_be_dropped:
        raise BadInput(
            f'{location}: it has none of the table\'s columns, such as "{expected[0].name}", so its rows would be '
            "empty. Repair or rewrite this file."
        )
    return projection


def _in_pieces(stored: StoredRows, most_rows: int) -> Iterator[StoredRows]:
    """Cuts up a batch that would outgrow its block once it has the columns that the file lacks."""
    count = len(stored.batch)
    if count <= most_rows:
        yield stored
        return
    for start in range(0, count, most_rows):
        rows = stored.batch.take(np.arange(start, min(start + most_rows, count)))  # A copy can be freed alone.
        share = stored.stored_bytes * len(rows) / count
        yield stored._replace(batch=rows, first_row=stored.first_row + start, stored_bytes=share)
