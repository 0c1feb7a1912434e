"""Follows a path like `a.b[0]` into a whole column."""

from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tieout.comparison.paths import Steps, child, list_index
from tieout.formats.columnar.arrow_values import is_list
from tieout.formats.columnar.column import Column, PickledColumn, Tag
from tieout.formats.columnar.marked_columns import DocumentColumn, column_of
from tieout.formats.columnar.marks import mark_of
from tieout.formats.columnar.nested.entries import (
    NO_MEMBERS,
    Entries,
    Lists,
    Numbered,
    has_integer_names,
    kinds_of,
    named_members,
)
from tieout.formats.columnar.varied.column import Variant, VariedColumn
from tieout.formats.columnar.varied.python_values import PICKLED
from tieout.formats.columnar.vectors import Indices
from tieout.formats.json.column import absent_column
from tieout.formats.json.documents import opened_texts


class Reached(NamedTuple):
    """The rows in which a path leads to a value, those values, and the rows where only `FieldPath.get` can tell."""

    rows: Indices
    values: Column
    unknown: Indices


def values_at(column: Column, steps: Steps) -> VariedColumn:
    """What `FieldPath.get` finds by these steps inside each value. The column's type alone decides the variants."""
    if isinstance(column, VariedColumn):
        return VariedColumn.of(len(column), [(rows, values_at(some, steps)) for rows, some in column.pieces()])
    rows, plain, odd = np.arange(len(column)), column, np.zeros(len(column), np.bool_)
    if isinstance(column, DocumentColumn):
        rows, plain = opened_texts(column.texts())
        odd = column.tags() != Tag.NULL
        odd[rows] = False
    owners, values, unknown = reach(plain, steps)
    odd[rows[unknown]] = True
    pieces = [(rows[owners], values)] if len(owners) else []
    if len(rows := np.flatnonzero(odd)):
        pieces.append((rows, PickledColumn.of([reduce(child, steps, it) for it in column.subset(rows).values()])))
    return VariedColumn.of(len(column), pieces, variants_at(column.array.type, steps))


def variants_at(kind: pa.DataType, steps: Steps) -> list[Variant]:
    """The ways in which `values_at` may hold what the steps lead to in a typed column."""

    if mark_of(kind) == "json":
        return [Variant.of(absent_column(0)), PICKLED]
    for step in steps:
        if pa.types.is_struct(kind) and kind.get_field_index(step) >= 0:
            kind = kind.field(step).type
        elif pa.types.is_map(kind) or is_list(kind):
            kind = kind.item_type if pa.types.is_map(kind) else kind.value_type
        else:
            return [PICKLED]
    return [Variant.of(column_of(pa.nulls(0, kind))), PICKLED]


def reach(column: Column, steps: Steps) -> Reached:
    """What the steps lead to inside each value of a column that is not varied."""
    rows, unknown = np.arange(len(column)), np.zeros(len(column), np.bool_)
    for step in steps:
        kinds = kinds_of(column)
        if has_integer_names(column):  # The rules may turn the partner's names into integers too.
            kinds[kinds == Tag.OBJECT] = Tag.OTHER
        unknown[rows[kinds == Tag.OTHER]] = True
        objects, lists = np.flatnonzero(kinds == Tag.OBJECT), np.flatnonzero(kinds == Tag.LIST)
        found = []
        if len(objects):
            owners, values = _member(column.subset(objects), step)
            found.append(Numbered(objects[owners], values))
        if len(lists) and (index := list_index(step)) is not None:
            owners, values = Lists.of(column.subset(lists)).at(index)
            found.append(Numbered(lists[owners], values))
        # Only JSON has both objects and lists, so there is at most one variant.
        owners, column = next(iter(VariedColumn.of(len(column), found).pieces()), NO_MEMBERS)
        rows = rows[owners]
    return Reached(rows, column, np.flatnonzero(unknown))


def _member(objects: Column, name: str) -> Numbered:
    members = named_members(objects)
    return Entries.of(objects).split([name])[0][0] if members is None else members.get(name, NO_MEMBERS)
