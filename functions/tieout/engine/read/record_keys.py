"""Lets a CSV record stand for all its cells under `key = "*"`, so that one column is hashed, dealt and compared."""

import pyarrow as pa

from tieout.engine.runtime.workspace import Workspace
from tieout.formats.columnar.bits import bits_where, is_one_of
from tieout.formats.columnar.column import CellColumn
from tieout.formats.columnar.shapes import CsvShape, Shape
from tieout.formats.columnar.vectors import holding, joined, patched, spans, take
from tieout.formats.csv.cells import csv_cells

_NEED_QUOTES = b'"\r'
"""A record with neither has no quoted cell, and none that should be."""


def records_are_keys(workspace: Workspace, a: Shape, b: Shape) -> bool:
    """Whether two rows match just when their `record_key`s are the same text.

    That takes one layout, a key of all its columns, and no option under which different cells can be equal.
    """
    rules, task = workspace.rules, workspace.task
    if not (rules.keys.is_whole_row and isinstance(a, CsvShape) and a == b):
        return False
    is_loose = rules.options.fuzzy or rules.options.trim or rules.options.ignore_case
    is_plain = all(it.is_standard and not it.scales for it in rules.notations) and not is_loose
    needs_fields = task.a.read.skip_last or task.b.read.skip_last  # Dropped lines are looked up field by field.
    return is_plain and not needs_fields and {path.name for path in rules.keys.columns} == set(a.names)


def record_key(shape: Shape, batch: pa.RecordBatch) -> CellColumn:
    """The records, with quotes around just the cells that need them."""
    assert isinstance(shape, CsvShape)
    records = batch.column(0)
    if not bits_where(spans(records)[0], is_one_of(_NEED_QUOTES))[0].any():
        return CellColumn(records)
    rows = holding(records, _NEED_QUOTES)
    cells = (csv_cells(column.array, shape.delimiter) for column in shape.columns(take(batch, rows)).values())
    return CellColumn(patched(records, rows, joined(joined(*cells, separator=shape.delimiter), "\n")))
