"""Finds which fields a schema declares or a batch of rows holds, and picks out their values."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from tieout.comparison.columns import ENTRIES, ITEMS, Columns
from tieout.comparison.paths import FieldPath, Steps
from tieout.comparison.values.kinds import MISSING, Cell, Document, Kind, Row, kind_of
from tieout.formats.columnar.arrow_values import is_list, is_text
from tieout.formats.columnar.column import Column, PickledColumn, Tag
from tieout.formats.columnar.marks import mark_of
from tieout.formats.columnar.shapes import JsonShape, Shape, TableShape, columns_of_rows, in_small_batches
from tieout.formats.columnar.table_blocks import plain_schema
from tieout.formats.columnar.vectors import Indices, first_bytes, matching, take
from tieout.formats.json.column import JsonColumn, absent_column

FieldsOf = Callable[[Row], Row]
"""Gives the part of a row that is compared, where that is not the whole row."""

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


def columns_in(shape: Shape, batch: pa.RecordBatch, fields_of: FieldsOf | None = None) -> Columns:
    """The top-level fields of these rows, and the kinds of their values."""
    kinds: dict[Steps, set[Kind]] = defaultdict(set)

    def note(name: str, value: object) -> None:
        if value is not MISSING:
            kinds[name,] |= set() if value is None or isinstance(value, Cell | Document) else {kind_of(value)}

    columns = shape.columns(batch) if not fields_of else None
    if columns is None:
        for row in _rows(shape, batch, fields_of):
            for name, value in row.items():
                note(name, value)
    for name, column in (columns or {}).items():
        for value in column.take(_one_of_each_kind(column)).values():
            note(name, value)
    return Columns(dict(kinds), declared=False)


def _one_of_each_kind(column: Column) -> Indices:
    """Rows that between them have every kind of value in the column."""
    if isinstance(column, JsonColumn):  # A value's first character tells its kind.
        return np.unique(first_bytes(column.array), return_index=True)[1]
    tags = column.tags()
    return np.union1d(np.unique(tags, return_index=True)[1], np.flatnonzero(tags == Tag.OTHER))


def paths_in(
    shape: Shape, batch: pa.RecordBatch, paths: Collection[FieldPath], fields_of: FieldsOf | None = None
) -> set[FieldPath]:
    """Those of the paths that lead to a value, even a null, in some row."""
    missing = set(paths)
    for row in _rows(shape, rows_naming(shape, batch, list(map(_last_name, paths))), fields_of):
        if not (missing := {path for path in missing if path.get(row) is MISSING}):
            break
    return set(paths) - missing


def column_named(shape: Shape, batch: pa.RecordBatch, name: str) -> Column:
    """One field of each row, which is missing where the row lacks it."""
    columns = shape.columns(batch, name.__eq__)
    if columns is None:
        return columns_of_rows(shape.rows(batch), [name])[name]
    return columns[name] if name in columns else absent_column(len(batch))


def column_at(shape: Shape, batch: pa.RecordBatch, path: FieldPath, fields_of: FieldsOf | None = None) -> Column:
    """The values at a path. Rows that cannot have one may be left out."""
    if path.is_nested or fields_of:
        rows = _rows(shape, rows_naming(shape, batch, [_last_name(path)]), fields_of)
        return PickledColumn.of(list(map(path.get, rows)))
    return column_named(shape, batch, path.name)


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


def _rows(shape: Shape, batch: pa.RecordBatch, fields_of: FieldsOf | None) -> Iterator[Row]:
    for (some,) in in_small_batches(batch):
        yield from map(fields_of, shape.rows(some)) if fields_of else shape.rows(some)
