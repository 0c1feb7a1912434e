"""Proves JSON documents and lists equal to text, by spelling them as that text usually does. False proves nothing."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.formats.columnar.arrow_values import is_list
from tieout.formats.columnar.column import Column, Tag, is_textual
from tieout.formats.columnar.marked_columns import DocumentColumn, column_of
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.vectors import TEXT, Mask, flags, joined, matching, patched, take
from tieout.formats.json.structure import without_spaces

_NEEDS_QUOTES = r'(?i)^$|^null$|[\s\v{},"\\]'


def same_document(documents: DocumentColumn, other: Column) -> Mask:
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


def holds_lists(column: Column) -> bool:
    return isinstance(column, TypedColumn) and is_list(column.array.type)


def same_array(lists: Column, other: Column) -> Mask:
    """Where the other value is a cell that spells a list of plain items as PostgreSQL does."""
    equal = np.zeros(len(other), np.bool_)
    rows = np.flatnonzero((other.tags() == Tag.CELL) & flags(lists.array.is_valid()))
    if len(rows) and flags(pc.starts_with(cells := other.subset(rows).texts(), "{")).any():
        some = lists.subset(rows).array
        if (items := _item_texts(column_of(some.flatten()))) is not None:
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
