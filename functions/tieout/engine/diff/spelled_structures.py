"""Structures that one side or both hold as text: a database's JSON documents, JSON in a cell, and PostgreSQL arrays."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.rules import Rules
from tieout.formats.columnar.arrow_values import is_list, items_of
from tieout.formats.columnar.column import CellColumn, Column, Tag, is_textual
from tieout.formats.columnar.marked_columns import DocumentColumn, column_of
from tieout.formats.columnar.nested.entries import is_structure, kinds_of
from tieout.formats.columnar.varied.column import scattered
from tieout.formats.columnar.vectors import (
    TEXT,
    Bytes,
    Indices,
    Mask,
    flags,
    joined,
    matching,
    patched,
    take,
)
from tieout.formats.json.column import JsonColumn
from tieout.formats.json.documents import opened_texts
from tieout.formats.json.structure import without_spaces

_NEEDS_QUOTES = r'(?i)^$|^null$|[\s\v{},"\\]'


def spelled_alike(x: Column, y: Column) -> Mask:
    """Where text is just the usual spelling of the other value, which proves them equal. False proves nothing."""
    for ours, theirs in ((x, y), (y, x)):
        if isinstance(ours, DocumentColumn):
            return _same_document(ours, theirs)
        if is_list(ours.array.type):
            return _same_array(ours, theirs)
        if isinstance(ours, JsonColumn) and isinstance(theirs, CellColumn):
            return is_structure(kinds_of(ours)) & flags(pc.equal(ours.array, theirs.array))
    return np.zeros(len(x), np.bool_)


def opened(x: Column, y: Column, among: Mask, rules: Rules) -> Iterator[tuple[Indices, Column, Column]]:
    """The rows in which the rules read text as the kind of structure that its partner is, with such text as JSON."""
    if not rules.leaves_json_alone:
        return
    in_x, in_y = among & _may_spell(x, y, rules), among & _may_spell(y, x, rules)
    if not (in_x.any() or in_y.any()):
        return
    (ours, our_json), (theirs, their_json) = _spelled(x, np.flatnonzero(in_x)), _spelled(y, np.flatnonzero(in_y))
    in_x, in_y = flags(our_json.is_valid()), flags(their_json.is_valid())
    alike = among & (ours == theirs) & is_structure(ours)
    for x_is_text, y_is_text in ((True, False), (False, True), (True, True)):
        if len(rows := np.flatnonzero(alike & (in_x == x_is_text) & (in_y == y_is_text))):
            pair = JsonColumn(our_json) if x_is_text else x, JsonColumn(their_json) if y_is_text else y
            yield rows, pair[0].subset(rows), pair[1].subset(rows)


def _may_spell(column: Column, partner: Column, rules: Rules) -> Mask:
    kinds = kinds_of(column)
    if isinstance(column, DocumentColumn):
        present: Mask = kinds != Tag.NULL
        return present
    if isinstance(partner, DocumentColumn):
        return is_textual(kinds)
    loose: Mask = is_textual(kinds) if rules.options.fuzzy else kinds == Tag.CELL
    return loose & is_structure(kinds_of(partner)) if loose.any() else loose


def _spelled(column: Column, rows: Indices) -> tuple[Bytes, pa.Array]:
    """Each value's kind once the text in `rows` is opened, and the JSON of what was opened, with null elsewhere."""
    kinds = kinds_of(column)
    if not len(rows):
        return kinds, pa.nulls(len(column), TEXT)
    valid, structures = opened_texts(column.subset(rows).texts())
    kinds[rows[valid]] = kinds_of(structures)
    return kinds, scattered(len(column), [(rows[valid], structures.array)], TEXT)


def _same_document(documents: DocumentColumn, other: Column) -> Mask:
    """Where the other value is the document's own text, with or without its spaces."""
    tags, both = other.tags(), isinstance(other, DocumentColumn)
    equal = np.zeros(len(other), np.bool_)
    rows = np.flatnonzero((tags != Tag.NULL if both else is_textual(tags)) & (documents.tags() != Tag.NULL))
    if len(rows):
        ours, theirs = documents.subset(rows).texts(), other.subset(rows).texts()
        equal[rows] = flags(pc.equal(ours, theirs))
        if not equal[rows].all():
            ours, theirs = without_spaces(ours), without_spaces(theirs) if both else theirs
            equal[rows] |= ours is not None and theirs is not None and flags(pc.equal(ours, theirs))
    return equal


def _same_array(lists: Column, other: Column) -> Mask:
    """Where the other value is a cell that spells a list of plain items as PostgreSQL does."""
    equal = np.zeros(len(other), np.bool_)
    rows = np.flatnonzero((other.tags() == Tag.CELL) & flags(lists.array.is_valid()))
    if len(rows) and flags(pc.starts_with(cells := other.subset(rows).texts(), "{")).any():
        some = lists.subset(rows).array
        if (items := _item_texts(column_of(items_of(some)))) is not None:
            offsets = np.append(0, np.cumsum(pc.list_value_length(some).to_numpy(), dtype=np.int64))
            inside = pc.binary_join(pa.LargeListArray.from_arrays(offsets, items), pa.scalar(",", TEXT))
            equal[rows] = flags(pc.equal(joined("{", inside, "}"), cells))
    return equal


def _item_texts(items: Column) -> pa.Array | None:
    tags = items.tags()
    if (tags > Tag.TIMESTAMP).any():
        return None
    texts = items.texts()
    if pa.types.is_boolean(items.array.type):
        texts = pc.utf8_slice_codeunits(texts, 0, 1)
    elif pa.types.is_floating(items.array.type):
        texts = pc.replace_substring_regex(texts, r"\.0$", "")
    quoted = np.flatnonzero(matching(texts, _NEEDS_QUOTES))
    escaped = pc.replace_substring_regex(take(texts, quoted), r'["\\]', r"\\\0")
    return pc.if_else(tags == Tag.NULL, pa.scalar("NULL", TEXT), patched(texts, quoted, joined('"', escaped, '"')))
