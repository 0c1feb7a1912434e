"""A column of lists gives one column of all their items."""

from itertools import pairwise

import pyarrow as pa
import pytest

from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.vectors import text_array
from tieout.formats.json.column import JsonColumn

COLUMNS = [
    JsonColumn(text_array(["[]", "[ \n]", '[1, "a,]\\"" ,[2,[]],{"b":[3]} ]', "[null]", "[[]]", "[]"]).slice(1)),
    JsonColumn(text_array([])),
    JsonColumn(text_array(["[]"])),
    TypedColumn(pa.array([[1], [], [2, None], [3]]).slice(1)),
    TypedColumn(pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)).slice(1)),
]


@pytest.mark.parametrize("lists", COLUMNS)
def test_the_items_and_offsets_make_up_the_lists(lists: Column) -> None:
    found = lists.items()

    assert found
    offsets, items = found
    assert (lists.tags() == Tag.LIST).all()
    assert [items.values()[start:end] for start, end in pairwise(offsets)] == lists.values()
