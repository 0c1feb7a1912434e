"""Adds to a file's rows the columns that its `name=value` folders stand for, a block at a time."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.equality import Equality
from tieout.comparison.values.json_text import dump_json, to_text
from tieout.comparison.values.kinds import MISSING, Cell, FolderCell
from tieout.connectors.paths.partition_folders import Partition
from tieout.errors import BadInput
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.column import CellColumn, Column, PickledColumn, distinct
from tieout.formats.columnar.fields import column_named, rows_naming
from tieout.formats.columnar.shapes import CsvShape, JsonShape, PickledShape, Shape, TableShape, batch_of
from tieout.formats.columnar.sheets import EMPTY, FROM_FOLDER, SheetColumn, SheetShape
from tieout.formats.columnar.table_blocks import plain_schema
from tieout.formats.columnar.untyped_columns import UntypedJsonColumn, UntypedTextColumn
from tieout.formats.columnar.varied.python_values import key_column_of
from tieout.formats.columnar.vectors import TEXT, TO_THE_END, flags, matching, patched, take, text_array
from tieout.formats.csv.cells import csv_lines
from tieout.formats.header_names import align_names, fold
from tieout.formats.json.column import absent_column
from tieout.formats.parts import Part

_DATE_IN_DIGITS = re.compile(r"(19|20)\d\d(-?\d\d){1,3}")


def with_folder_columns(part: Part, partitions: Mapping[str, Partition], spellings: Mapping[str, str]) -> Part:
    """The part with a column for each folder name in `spellings`, which is null where its own folders give no value."""
    own = part.shape.declared_names()
    names = dict(zip(spellings, align_names(list(spellings.values()), own), strict=True))
    partition = {names[name]: value for name, value in partitions.get(part.location, {}).items() if name in names}
    added = tuple(name for name in dict.fromkeys(names.values()) if name not in own)
    return replace(part, shape=_widened(part.shape, added), blocks=partial(_read, part, partition, added))


def _read(part: Part, partition: Partition, added_names: Sequence[str], shape: Shape, reading: Reading) -> Blocks:
    """The part's blocks with the added columns. `shape` is the widened one, whose names may have been respelled."""
    names = shape.declared_names()
    given = dict(zip(align_names(list(partition), names), partition.values(), strict=True))
    added = {name: given.get(name) for name in align_names(added_names, names)}
    own_shape = _without(shape, added)
    own_reading = replace(reading, keys=[path for path in reading.keys if path.name not in added])

    def extended(read: Callable[[], Block]) -> Block:
        block = read()
        if not len(block.data):
            return block
        for name in (name for name in given if name not in added or isinstance(shape, JsonShape)):
            _require_agreement(_own_column(own_shape, block.data, name), name, given[name], reading.location)
        data, columns = _with_columns(block.data, shape, own_shape, added)
        own_keys = iter(block.keys)
        keys = [columns[path.name] if path.name in added else next(own_keys) for path in reading.keys]
        return replace(block, data=data, keys=keys, read_again=None) if added else block

    with closing(part.blocks(own_shape, own_reading)) as blocks:
        yield from (partial(extended, read) for read in blocks)


def _widened(shape: Shape, added: tuple[str, ...]) -> Shape:
    """A file's shape with the added columns after its own."""
    if isinstance(shape, CsvShape | SheetShape):
        return replace(shape, names=shape.names + added, titles=shape.titles + added)
    if isinstance(shape, TableShape):
        schema = pa.schema([*shape.schema, *((name, pa.string()) for name in added)], shape.schema.metadata)
        return TableShape(schema, frozenset(added))
    if isinstance(shape, PickledShape):
        return replace(shape, titles=shape.titles | {name: name for name in added})
    return JsonShape(frozenset(added))


def _without(shape: Shape, added: Partition) -> Shape:
    if isinstance(shape, CsvShape | SheetShape):
        width = len(shape.names) - len(added)
        return replace(shape, names=shape.names[:width], titles=shape.titles[:width])
    if isinstance(shape, TableShape):
        return TableShape(pa.schema([it for it in shape.schema if it.name not in added]))
    if isinstance(shape, PickledShape):
        return replace(shape, titles={name: title for name, title in shape.titles.items() if name not in added})
    return JsonShape()


def _own_column(shape: Shape, batch: pa.RecordBatch, name: str) -> Column:
    return column_named(shape, batch, name) if len(rows_naming(shape, batch, [name])) else absent_column(len(batch))


def _require_agreement(own: Column, name: str, value: str | None, location: str) -> None:
    """Raises BadInput if the file's own column contradicts its folder, since other readers go by the folder."""
    if not own.present().any():
        return
    if value and _DATE_IN_DIGITS.fullmatch(value):  # A day's folder, like 20260302, may hold timestamps.
        digits = pc.replace_substring_regex(own.texts(), r"\D", "")
        own = own.take(np.flatnonzero(~flags(pc.starts_with(digits, re.sub(r"\D", "", value)))))
    for found in own.take(distinct(own)[0]).values() if len(own) else ():
        if found is not MISSING and not _agrees(value or "", found):
            raise BadInput(
                f'{location}: its column "{name}" holds a value other than the one in its folder\'s name. '
                "Move those rows, or set partitions = false (--no-partitions) to go by the column."
            )


def _agrees(in_folder: str, found: Any) -> bool:
    """Whether a value matches its folder's name. The test is lenient, since it is the file's value that is compared."""
    if Equality().equal(Cell(in_folder), found, fuzzy=True) or fold(in_folder) == fold(to_text(found)):
        return True
    ours, theirs = (sorted(it.lstrip("0") for it in re.findall(r"\d+", text)) for text in (in_folder, to_text(found)))
    return len(ours) == 3 and ours == theirs  # One date, with its day, month and year in another order.


def _with_columns(
    batch: pa.RecordBatch, shape: Shape, own_shape: Shape, added: Partition
) -> tuple[pa.RecordBatch, Mapping[str, Column]]:
    """The rows in the widened shape, and each added column."""
    count = len(batch)
    if not added:
        return batch, {}
    if isinstance(shape, CsvShape):
        cells = {name: text_array([value or ""]) for name, value in added.items()}
        ending = shape.delimiter + csv_lines(list(cells.values()), shape.delimiter)[0].as_py()
        lines = pc.binary_replace_slice(batch.column(0), -1, TO_THE_END, ending)
        return batch_of(lines), {name: CellColumn(pa.repeat(cell[0], count)) for name, cell in cells.items()}
    if isinstance(shape, TableShape):
        arrays = {name: pa.repeat(text_array([value]).cast(pa.string())[0], count) for name, value in added.items()}
        every = [arrays[name] if name in arrays else batch[name] for name in shape.schema.names]
        return pa.record_batch(every, schema=plain_schema(shape.schema)), {
            name: UntypedTextColumn(array) for name, array in arrays.items()
        }
    if isinstance(shape, SheetShape):
        cells = {name: text_array([EMPTY if it is None else FROM_FOLDER + it]) for name, it in added.items()}
        lines = pc.binary_replace_slice(
            batch.column(0), -1, TO_THE_END, "," + csv_lines([*cells.values()], ",")[0].as_py()
        )
        return batch_of(lines), {name: SheetColumn(pa.repeat(cell[0], count)) for name, cell in cells.items()}
    if isinstance(shape, JsonShape):
        return _with_members(batch, added)
    values = {name: value if value is None else FolderCell(value) for name, value in added.items()}
    rows = PickledColumn.of([row | values for row in own_shape.rows(batch)])
    return batch_of(rows.array), {name: key_column_of([value] * count) for name, value in values.items()}


def _with_members(batch: pa.RecordBatch, added: Partition) -> tuple[pa.RecordBatch, Mapping[str, Column]]:
    """The JSON rows with the folders' values added as text where they lack the field, and each added column."""
    lines, columns = batch.column(0), {}
    for name, value in added.items():
        own = _own_column(JsonShape(), batch, name)
        lacking = np.flatnonzero(~own.present())
        some = lines if len(lacking) == len(lines) else take(lines, lacking)
        member = f"{dump_json(name)}:{dump_json(value)}}}\n"
        longer = pc.binary_replace_slice(some, -2, TO_THE_END, f",{member}")
        empty = np.flatnonzero(matching(some, r"^\{\s*\}"))
        lines = patched(lines, lacking, patched(longer, empty, text_array(["{" + member] * len(empty))))
        columns[name] = UntypedJsonColumn(own.json_texts().fill_null(pa.scalar(dump_json(value), TEXT)))
    return batch_of(lines), columns
