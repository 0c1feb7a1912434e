"""Finds which fields a schema declares or a batch of rows holds, and picks out their values."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from tieout.comparison.columns import ENTRIES, ITEMS, Columns
from tieout.comparison.paths import FieldPath, Steps
from tieout.comparison.values.kinds import MISSING, Cell, Document, Kind, Row, kind_of
from tieout.formats.columnar.arrow_values import is_list, is_text
from tieout.formats.columnar.column import Column, PickledColumn, Tag
from tieout.formats.columnar.marks import mark_of
from tieout.formats.columnar.nested.paths import values_at
from tieout.formats.columnar.shapes import (
    JsonShape,
    Shape,
    TableShape,
    Wanted,
    columns_of_rows,
    every_name,
    in_small_batches,
)
from tieout.formats.columnar.table_blocks import plain_schema
from tieout.formats.columnar.vectors import Indices, first_bytes, matching, take
from tieout.formats.json.column import JsonColumn, absent_column, members_of
from tieout.formats.json.members import Members

_KINDS = (
    (is_text, Kind.TEXT),
    (pa.uuid().equals, Kind.TEXT),
    (pa.types.is_integer, Kind.NUMBER),
    (pa.types.is_floating, Kind.NUMBER),
    (pa.types.is_decimal, Kind.NUMBER),
    (pa.types.is_boolean, Kind.BOOLEAN),
    (pa.types.is_binary, Kind.BYTES),
    (pa.types.is_large_binary, Kind.BYTES),
    (pa.types.is_fixed_size_binary, Kind.BYTES),
    (pa.types.is_timestamp, Kind.TIMESTAMP),
    (pa.types.is_date, Kind.DATE),
    (pa.types.is_time, Kind.TIME),
    (pa.types.is_struct, Kind.OBJECT),
    (pa.types.is_map, Kind.OBJECT),
    (is_list, Kind.LIST),
)
_MARKED_KINDS = {"number": {Kind.NUMBER}, "dated": {Kind.TEXT}}
"""The other marks hold values of any kind."""
_STARTING_WITH = {'"': "", "t": True, "f": False, "n": None, "{": {}, "[": []}
"""A JSON value for each first character, which tells its kind. All the others start numbers."""


def columns_of_parts(shapes: Sequence[Shape]) -> Columns:
    """The columns that a side's parts declare, with those that some part lacks marked as partial."""
    of_parts = [_declared_columns(shape) for shape, _ in groupby(shapes)]
    columns = Columns.union(of_parts)
    for part in (part for part in of_parts if part.declared):
        columns.partial |= {
            path for path in columns.kinds.keys() - part.kinds if len(path) == 1 or path[:-1] in part.kinds
        }
    return columns


def _declared_columns(shape: Shape) -> Columns:
    """The columns in a file's header or schema. JSON and a caller's rows have neither."""
    if not isinstance(shape, TableShape):
        names = shape.declared_names()
        return Columns({(name,): set() for name in names}, declared=bool(names))
    typed = ((it.name, pa.null() if it.name in shape.untyped else it.type) for it in plain_schema(shape.schema))
    dated: set[Steps] = {(it.name,) for it in shape.schema if mark_of(it.type) == "dated"}
    return Columns({path: kinds for name, kind in typed for path, kinds in _declared((name,), kind)}, dated=dated)


def _declared(path: Steps, kind: pa.DataType) -> Iterator[tuple[Steps, set[Kind]]]:
    if mark := mark_of(kind):
        yield path, set(_MARKED_KINDS.get(mark, ()))
        if mark == "json":  # As in a map, only the rows can tell what is inside.
            yield (*path, ENTRIES), set()
        return
    yield path, set() if pa.types.is_null(kind) else {next((it for test, it in _KINDS if test(kind)), Kind.OTHER)}
    if pa.types.is_struct(kind):
        for member in kind:
            yield from _declared((*path, member.name), member.type)
    elif pa.types.is_map(kind):
        yield from _declared((*path, ENTRIES), kind.item_type)
    elif is_list(kind):
        yield from _declared((*path, ITEMS), kind.value_type)


def compared_columns(shape: Shape, batch: pa.RecordBatch, wanted: Wanted, items: bool) -> dict[str, Column] | None:
    """The wanted fields of the rows, or with `items` those of their "json". None if only rows can show them."""
    if not items:
        return shape.columns(batch, wanted)
    outer = shape.columns(batch, "json".__eq__) if isinstance(shape, JsonShape) else None
    return members_of(outer["json"].array, wanted) if outer else None


def columns_in(shape: Shape, batch: pa.RecordBatch, items: bool = False) -> Columns:
    """The top-level fields of these rows, and the kinds of their values."""
    kinds: dict[Steps, set[Kind]] = defaultdict(set)
    for name, value in _examples(shape, batch, items):
        if value is not MISSING:
            kinds[name,] |= set() if value is None or isinstance(value, Cell | Document) else {kind_of(value)}
    return Columns(dict(kinds), declared=False)


def _examples(shape: Shape, batch: pa.RecordBatch, items: bool) -> Iterator[tuple[str, object]]:
    """Each field with at least one value of every kind that it holds."""
    if not items and shape == JsonShape() and (members := Members.of(batch.column(0))):
        for name in members.places:
            yield from ((name, _STARTING_WITH.get(first, 0)) for first in members.first_characters(name))
    elif (columns := compared_columns(shape, batch, every_name, items)) is not None:
        for name, column in columns.items():
            yield from ((name, value) for value in column.take(_one_of_each_kind(column)).values())
    else:
        for row in _rows(shape, batch, items):
            yield from row.items()


def _one_of_each_kind(column: Column) -> Indices:
    """Rows that between them have every kind of value in the column."""
    if isinstance(column, JsonColumn):  # A value's first character tells its kind.
        return np.unique(first_bytes(column.array), return_index=True)[1]
    tags = column.tags()
    return np.union1d(np.unique(tags, return_index=True)[1], np.flatnonzero(tags == Tag.OTHER))


def paths_in(shape: Shape, batch: pa.RecordBatch, paths: Collection[FieldPath], items: bool) -> set[FieldPath]:
    """Those of the paths that lead to a value, even a null, in some row."""
    found: set[FieldPath] = set()
    for (some,) in in_small_batches(rows_naming(shape, batch, list(map(_last_name, paths)))):
        missing = [path for path in paths if path not in found]
        if not missing:
            break
        columns = zip(missing, columns_at(shape, some, missing, items), strict=True)
        found |= {path for path, column in columns if column.present().any()}
    return found


def column_named(shape: Shape, batch: pa.RecordBatch, name: str) -> Column:
    """One field of each row, which is missing where the row lacks it."""
    columns = shape.columns(batch, name.__eq__)
    if columns is None:
        return columns_of_rows(shape.rows(batch), [name])[name]
    return columns[name] if name in columns else absent_column(len(batch))


def column_at(shape: Shape, batch: pa.RecordBatch, path: FieldPath, items: bool) -> Column:
    """The values at a path. Rows that cannot have one may be left out."""
    if path.is_nested or items:
        return columns_at(shape, rows_naming(shape, batch, [_last_name(path)]), [path], items)[0]
    return column_named(shape, batch, path.name)


def columns_at(shape: Shape, batch: pa.RecordBatch, paths: Sequence[FieldPath], items: bool) -> list[Column]:
    """The values at each path, one for each row."""
    names = {name for path in paths for name in (path.name, path.steps[0])}
    columns = compared_columns(shape, batch, names.__contains__, items) if len(batch) else {}
    if columns is None or any(path.is_nested and {path.name, path.steps[0]} <= columns.keys() for path in paths):
        found = [[path.get(row) for path in paths] for row in _rows(shape, batch, items)]
        return [PickledColumn.of(values) for values in zip(*found, strict=True)]
    absent = absent_column(len(batch))
    return [
        columns[path.name] if path.name in columns else values_at(columns.get(path.steps[0], absent), path.steps[1:])
        for path in paths
    ]


def rows_naming(shape: Shape, batch: pa.RecordBatch, names: Collection[str]) -> pa.RecordBatch:
    """The rows that may have a field of one of these names, in any case. Searching JSON's text beats parsing it."""
    if not isinstance(shape, JsonShape) or not len(batch):
        return batch
    # A writer may escape any character, but leaves letters and digits alone as a rule.
    plain = all(re.fullmatch(r"[\w .-]+", name, re.ASCII) for name in names)
    words = "|".join(re.escape(name.strip()) for name in names)
    pattern = rf'(?i)(?:{words})[^"]*"\s*:|' + (r"\\u00[2-7]" if plain else r"\\")
    return take(batch, np.flatnonzero(matching(batch.column(0), pattern)))


def _last_name(path: FieldPath) -> str:
    return next((step for step in reversed(path.steps) if not step.isdecimal()), path.name)


def _rows(shape: Shape, batch: pa.RecordBatch, items: bool) -> Iterator[Row]:
    for (some,) in in_small_batches(batch):
        yield from (row["json"] if items else row for row in shape.rows(some))
