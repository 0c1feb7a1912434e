"""Which keys are found, in what order, and that the comparison agrees with each."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tieout
from tests.support.files import encoded
from tieout import compare
from tieout.comparison.options import CompareOptions
from tieout.engine.key_search import missing_key as wording
from tieout.engine.key_search.scanning import ScanLimit
from tieout.engine.key_search.search import search_keys
from tieout.engine.read.pinning import pin
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions


def options(**given):
    return CompareOptions.parse({"key": "*", **given})


def names(search):
    return ["+".join(pair.b for pair in key.fields) for key in search.keys]


@pytest.fixture
def keys(write):
    def search(a, b=None, name="rows.csv", read=None, **given):
        sides = (
            pin(str(write(f"{side}/{name}", it)), ReadOptions(**read or {})) for side, it in (("a", a), ("b", b or a))
        )
        return names(search_keys(*sides, options(**given)))

    return search


@pytest.mark.parametrize("format", ["csv", "jsonl", "json", "parquet", "xlsx"])
def test_an_id_comes_before_what_is_unique_by_chance(keys, format):
    rows = [
        {"n": n, "price": 1.5 + n, "seen": f"2026-03-02 01:0{n}:00", "title": "abc"[n], "sku": f"K{n}", "gap": gap}
        for n, gap in enumerate(["x", None, "y"])
    ]
    assert keys(encoded(format, rows), name=f"rows.{format}") == ["sku", "title", "seen", "price", "n"]


def test_an_id_that_pairs_no_rows_comes_after_a_field_that_does(keys):
    assert keys("load_id,town,n\n7,Ely,5\n8,Rye,5\n", "load_id,town,n\n9,Ely,5\n10,Rye,5\n") == ["town", "load_id"]


def test_a_combination_comes_before_an_amount_and_has_no_needless_field(keys):
    rows = "shop,sku,price,kind\nE,1,1.1,x\nE,2,1.2,x\nW,1,1.3,x\nW,2,1.4,x\n"
    assert keys(rows) == ["sku+shop", "price"]


def test_a_key_must_work_on_both_sides(keys):
    assert keys("id,ref,code\n1,a,x\n2,b,y\n", "id,ref,code\n1,a,x\n1, ,y\n") == ["code"]


@pytest.mark.parametrize(
    ("cells", "given", "works"),
    [
        (("007", "7"), {}, True),
        (("9007199254740992", "9007199254740993"), {}, True),
        (("a1", "A1"), {}, True),
        (("a1", "A1"), {"ignore_case": True}, False),
        (("a1", "a1 "), {"trim": True}, False),
        (("a1", "NULL"), {"read": {"null": "NULL"}}, False),
        (("a1", "a2"), {"skip": "id"}, False),
    ],
)
def test_keys_are_judged_under_the_comparison_s_options(keys, cells, given, works):
    assert keys("id,n\n" + "".join(f"{cell},5\n" for cell in cells), **given) == ["id"] * works


def test_nested_fields_and_names_that_differ(keys):
    rows = [{"user": {"id": n}, "tags": [n], **({"some": n} if n else {})} for n in (5, 0, 7)]
    assert keys(encoded("jsonl", rows), name="rows.jsonl") == ["user.id"]
    assert keys("id,n\n4,5\n6,5\n", "user_id,shop_id,n\n4,1,5\n6,2,5\n") == ["user_id"]


@pytest.mark.parametrize("title", ["Prices\n\n", "Prices;;\n", "Prices, March\nBy: us\n"])
def test_titles_above_the_header(keys, title):
    assert keys(f"{title}sku;name;n\nA1;oak;5\nA2;oak;5\n") == ["sku"]


@pytest.mark.long
def test_a_sorted_side_of_many_blocks_with_a_late_repeat_and_a_late_gap():
    count = 45_000
    table = pa.table(
        {
            "day": [n // 15_000 for n in range(count)],
            "sku": [n % 15_000 for n in range(count)],
            "id": [*range(count - 1), 7],
            "ref": [*range(count - 1), None],
        }
    )
    side, small = Side("B", table=table), options(memory="4MB")
    search = search_keys(Side("A"), side, small)
    assert names(search)[0] in ("sku+id", "id+sku")
    assert "sku+day" in names(search)
    assert {pair.b: fault for pair, (fault, _) in search.faults.items()} == {
        "id": "repeats",
        "sku": "repeats",
        "ref": "has empty values",
    }
    short = search_keys(Side("A"), side, small, ScanLimit(rows=100, size=10**9))
    assert (short.is_whole, search.is_whole, search.rows["b"]) == (False, True, count)


def test_the_library_s_error_reads_a_stream_and_says_where_it_stopped(monkeypatch):
    monkeypatch.setattr(wording, "LIMIT", ScanLimit(rows=2, size=10**9))
    rows = [{"id": n, "v": "x" * 300_000} for n in range(5, 11)]
    stream = pa.Table.from_pylist(rows).to_reader(max_chunksize=2)
    message = str(wording.missing_key([Side("A", table=stream), Side("B", table=rows[:2])], options(memory="1MB")))
    assert "the rest were not read" in message
    assert "key='id'  pairs 2 rows" in message


def test_the_library_with_no_key_lists_those_that_would_work():
    rows = [{"shop": 1, "sku": "a"}, {"shop": 1, "sku": "b"}]
    with pytest.raises(BadInput, match="key='sku'  pairs 2 rows"):
        compare(rows, rows)


VALUES = st.sampled_from([1, 1.0, "1", "01", "a", "A", " a", "", None, True, 2, 3, "b"])
ROWS = st.lists(st.fixed_dictionaries({"x": VALUES, "y": VALUES}), min_size=1, max_size=4)


@pytest.mark.long
@settings(max_examples=30)
@given(ROWS, ROWS, st.fixed_dictionaries(dict.fromkeys(("fuzzy", "trim", "ignore_case"), st.booleans())))
def test_a_field_is_listed_just_when_the_comparison_finds_it_unique(a, b, rules):
    search = search_keys(Side("A", table=a), Side("B", table=b), options(**rules))
    pairs = dict(zip(names(search), (key.pairs for key in search.keys), strict=True))
    for name in "xy":
        summary = tieout.compare(a, b, key=name, **rules).summary
        works = not any(summary.duplicate_keys.values()) and all(row[name] not in ("", None) for row in a + b)
        assert pairs.get(name) == (summary.counts["same"] + summary.counts["different"] if works else None)
