"""A column of lists gives one column of all their items."""

from itertools import pairwise

import pyarrow as pa
import pytest

import tieout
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


def test_lambda_refuses_a_list_whose_items_cannot_fit_unless_it_stays_whole(tmp_path, monkeypatch):
    (tmp_path / "a.jsonl").write_text('{"id":1,"v":[' + "1," * 399_999 + "1]}\n")
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128")

    def compared(form):
        return tieout.compare(tmp_path / "a.jsonl", [], "id", out=tmp_path / form, output_format=form).summary

    with pytest.raises(tieout.TooLarge, match=r'list of 400,000 items takes at least 138.*output_format = "jsonl"'):
        compared("parquet")
    assert compared("jsonl").counts["in_a_only"] == compared("csv").counts["in_a_only"] == 1
