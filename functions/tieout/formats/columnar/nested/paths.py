"""Follows a path like `a.b[0]` into a whole column."""

from typing import NamedTuple

import numpy as np

from tieout.comparison.paths import Steps, list_index
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.nested.entries import (
    NO_MEMBERS,
    Entries,
    Members,
    has_integer_names,
    items_of,
    kinds_of,
    struct_members,
)
from tieout.formats.columnar.varied.column import scattered
from tieout.formats.columnar.vectors import TEXT, Indices
from tieout.formats.json.column import JsonColumn


class Reached(NamedTuple):
    """The rows in which a path leads to a value, those values, and the rows where only `FieldPath.get` can tell."""

    rows: Indices
    values: Column
    unknown: Indices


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
            found.append(Members(objects[owners], values))
        if len(lists) and (index := list_index(step)) is not None:
            offsets, items = items_of(column.subset(lists))
            owners = np.flatnonzero(np.diff(offsets) > index)
            found.append(Members(lists[owners], items.subset(offsets[owners] + index)))
        owners, column = _merged(*found) if len(found) > 1 else next(iter(found), NO_MEMBERS)
        rows = rows[owners]
    return Reached(rows, column, np.flatnonzero(unknown))


def _member(objects: Column, name: str) -> Members:
    members = struct_members(objects)
    return Entries.of(objects).split([name])[0][0] if members is None else members.get(name, NO_MEMBERS)


def _merged(*parts: Members) -> Members:
    """The values from JSON objects and from JSON lists, in the order of their rows."""
    rows = np.sort(np.concatenate([it.numbers for it in parts]))
    pieces = [(np.searchsorted(rows, it.numbers), it.values.array) for it in parts]
    return Members(rows, JsonColumn(scattered(len(rows), pieces, TEXT)))
