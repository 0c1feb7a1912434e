"""A database's values against their copies and exports, by example."""

import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tests.support.database_values import MARKED, marked
from tieout.comparison.keys import Keys
from tieout.comparison.rules import Rules

_ID = UUID("0ad9e1c0-0000-4000-8000-00000000beef")
_INSTANT = pa.timestamp("us", "UTC")
_IDES = int(np.datetime64("-0043-03-15").astype(int))  # In 44 BC, since 1 BC is the year 0.


def table(form, *values):
    field = marked(form, "v") if isinstance(form, str) else pa.field("v", form)
    return pa.table([range(len(values)), list(values)], schema=pa.schema([("id", pa.int64()), field]))


def same(a, b, **options):
    return [row["id"] for row in tieout.compare(a, b, "id", **options).same]


@pytest.mark.parametrize(
    ("kind", "value", "cell", "near_miss"),
    [
        (pa.bool_(), True, "t", "T"),
        (_INSTANT, datetime(1880, 1, 1, tzinfo=UTC), "1880-01-01 00:53:28+00:53:28", "1880-01-01 00:53:28+00:53"),
        (_INSTANT, 2**63 - 1, "infinity", "-infinity"),
        (_INSTANT, 1 - 2**63, "-infinity", "infinity"),
        (_INSTANT, _IDES * 86_400 * 10**6, "0044-03-15 00:00:00+00 BC", "0044-03-15 00:00:00+00"),
        (pa.date32(), 2**31 - 1, "infinity", "9999-12-31"),
        (pa.date32(), _IDES, "0044-03-15 BC", "0043-03-15 BC"),
        (pa.date32(), 2_932_897, "10000-01-01", "1000-01-01"),
        (pa.binary(), b"\0\xff", "\\x00ff", "00ff"),
        (pa.binary(), b"\0\xff", "0x00FF", "0x0FF"),
        (pa.duration("us"), timedelta(3), "3 days", "3 mons"),
        (pa.duration("us"), timedelta(hours=-22), "-1 days +02:00:00", "-1 days -02:00:00"),
        (
            pa.list_(pa.string()),
            ["a b", 'c"d', None, "NULL"],
            '{"a b","c\\"d",NULL,"NULL"}',
            '{"a b","c\\"d",NULL,NULL}',
        ),
        (pa.list_(pa.list_(pa.bool_())), [[True], [False]], "{{t},{f}}", "{t,f}"),
        (pa.list_(pa.date32()), [date(2026, 3, 2)], "{2026-03-02}", "[0:0]={2026-03-02}"),
        (pa.list_(pa.int64()), [1, 2], "{1,2}", "{1,2,}"),
    ],
    ids=str,
)
def test_an_exported_cell_equals_its_value(tmp_path, kind, value, cell, near_miss):
    quoted = (text.replace('"', '""') for text in (cell, near_miss))
    (path := tmp_path / "export.csv").write_text("id,v\n" + '0,"{}"\n1,"{}"\n'.format(*quoted))
    assert same(table(kind, value, value), path) == [0]
    assert tieout.compare(table(kind, value), path, "v").summary.counts["same"] == 1


@pytest.mark.parametrize(("x", "y"), [("t", "true"), ("\\x00", "0x00"), ("{1}", "[1]"), ("3 days", "72:00:00")])
def test_two_cells_gain_no_spellings(tmp_path, x, y):
    for name, text in (("a", x), ("b", y)):
        (tmp_path / f"{name}.csv").write_text(f"id,v\n0,{text}\n")
    assert not same(tmp_path / "a.csv", tmp_path / "b.csv", fuzzy=True)


def test_a_tolerance_reaches_long_numbers_and_exported_intervals():
    long = "1" + "0" * 90
    a, b = table("number", f"{long}.01", f"{long}.01"), table("number", f"{long}.02", f"{long}.021")
    assert same(a, b, tolerance={"v": 0.01}) == [0]
    durations = table(pa.duration("s"), timedelta(3, 1), timedelta(3, 2))
    assert same(table("cell", "3 days", "3 days"), durations, tolerance={"v": "1s"}) == [0]


@pytest.mark.parametrize("name", MARKED)
def test_a_parquet_output_keeps_the_mark_and_the_text(name, tmp_path, tiny_budgets):
    path = MARKED[name].write(tmp_path / "a", MARKED[name].values)
    summary = tieout.compare(path, path, "n", out=tmp_path / "out", memory=tiny_budgets[-1]).summary
    assert pq.read_table(summary.outputs["same"]).equals(pq.read_table(path), check_metadata=True)


@pytest.mark.parametrize("resolve", ["mix", "both"])
def test_marks_survive_parts_that_differ_and_a_resolved_pair(tmp_path, resolve):
    (tmp_path / "a").mkdir()
    pq.write_table(table("number", "1.50"), tmp_path / "a/1.parquet")
    pq.write_table(table("number", "0", "2.50").slice(1).append_column("w", [[1]]), tmp_path / "a/2.parquet")
    b = table("number", "1.5", "3")
    result = tieout.compare(tmp_path / "a", b, "id", skip="w", resolve=resolve, out=tmp_path / "out")
    assert [row["v"] for row in result.same] == [Decimal("1.50")]
    assert [row.get("input2", row)["v"] for row in result.different] == [Decimal(3)]


@pytest.mark.parametrize(
    ("mark", "stored", "written"),
    [
        ("number", ["1.50", "007.0", "1" * 90, "NaN", None], ["1.50", "7.0", "1" * 90, "NaN", "null"]),
        ("json", ['{"a b": [1.0,\n "\\" "]}', ' "x" ', None], ['{"a b":[1.0,"\\" "]}', '"x"', "null"]),
        ("mixed", ["1", "1.0", '"1"', "x'00'", None], ["1", "1.0", '"1"', '"AA=="', "null"]),
        ("cell", ["0000-00-00", None], ['"0000-00-00"', "null"]),
    ],
)
def test_json_outputs_hold_numbers_and_documents_as_such(tmp_path, mark, stored, written):
    tieout.compare(table(mark, *stored), [], "id", out=tmp_path, output_format="jsonl")
    lines = (tmp_path / "in_a_only.jsonl").read_text().splitlines()
    assert lines == [f'{{"id":{number},"v":{text}}}' for number, text in enumerate(written)]


@pytest.mark.parametrize(("kind", "end"), [(_INSTANT, 2**63 - 1), (pa.date32(), 2**31 - 1)])
def test_an_infinity_is_shown_as_that_word(kind, end):
    (example,) = tieout.compare(table(kind, end), table(kind, -end), "id").summary.examples
    assert (example.a, example.b) == ("infinity", "-infinity")


def test_json_null_is_not_null_and_the_report_says_which(tmp_path):
    summary = tieout.compare(table("json", "null"), table("json", None), "id", out=tmp_path).summary
    assert [(example.a, example.b) for example in summary.examples] == [("JSON null", "null")]
    assert "JSON null" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("form", ["json", pa.string(), pa.struct([("k", pa.int64()), ("at", pa.float64())])], ids=str)
def test_paths_reach_into_documents(form):
    copies = [{"k": 1, "at": 1.25}, {"k": 3, "at": 1.0}]
    a = table("json", '{"at": 1, "k": 1}', '{"at": 1, "k": 2}')
    b = table(form, *(map(json.dumps, copies) if form in ("json", pa.string()) else copies))
    assert (same(a, b), same(a, b, only="v.at")) == ([], [1])
    assert same(a, b, skip="v.at") == same(a, b, tolerance={"v.at": 0.25}) == [0]


def test_a_key_and_a_mix_reach_into_documents(tmp_path):
    a, b = table("json", '{"k": 7, "x": 1, "y": 1}'), table("json", '{"k": 7.0, "x": 2, "y": 2}')
    result = tieout.compare(a, b, "v.k", resolve="mix", mix_except="v.x", out=tmp_path)
    assert result.different == [{"id": 0, "v": {"k": 7, "x": 1, "y": 2}}]


def test_a_document_too_deep_to_read_compares_as_text():
    deep = ["[" * depth + inner + "]" * depth for depth in (500, 5000) for inner in ("1", "2")]
    assert same(table("json", *deep), table("json", deep[0], deep[0], deep[2], deep[2])) == [0, 2]


@pytest.mark.parametrize(
    ("was", "now", "changed"),
    [
        ("number", pa.int64(), False),
        ("number", pa.string(), True),
        ("json", pa.struct([("a", pa.int64())]), False),
        ("cell", _INSTANT, False),
        ("dated", pa.date32(), False),
        ("dated", pa.string(), False),
        ("dated", "number", True),
        (pa.uuid(), pa.string(), False),
    ],
    ids=str,
)
def test_what_counts_as_a_change_of_kind(was, now, changed):
    summary = tieout.compare(table(was, None), table(now, None), "id", on_schema_change="fail").summary
    assert (summary.status == "rejected") == changed


@pytest.mark.parametrize(("mark", "message"), [("number", "holds other text"), ("newer", "Upgrade tieout")])
def test_a_wrong_mark_is_refused(mark, message):
    with pytest.raises(tieout.BadInput, match=message):
        same(table(mark, "ox"), table(pa.int64(), 1))


@pytest.mark.parametrize(
    ("mark", "text", "form", "value"),
    [
        ("number", "12345.50", pa.decimal128(38, 18), Decimal("12345.5")),
        ("number", "0.00", pa.decimal128(38, 18), Decimal(0)),
        ("number", "1.50", pa.float64(), 1.5),
        ("number", "1" * 90, "number", "1" * 90 + ".00"),
        ("cell", "2026-03-02", pa.date32(), date(2026, 3, 2)),
        ("cell", "2026-03-02 08:30:00.000", _INSTANT, datetime(2026, 3, 2, 8, 30, tzinfo=UTC)),
        ("cell", "2026-03-02 08:30:00.000", "cell", "2026-03-02 08:30:00"),
        ("dated", "2026-03-02 08:30:00", _INSTANT, datetime(2026, 3, 2, 8, 30, tzinfo=UTC)),
        ("dated", str(_ID), pa.uuid(), _ID.bytes),
        ("mixed", "1.0", pa.int64(), 1),
        ("cell", '{a,"b \\"c",NULL,""}', pa.list_(pa.string()), ["a", 'b "c', None, ""]),
        ("json", '{"a": [1, " "]}', pa.string(), '{"a":[1," "]}'),
    ],
    ids=str,
)
def test_common_equal_values_are_settled_by_whole_columns(monkeypatch, mark, text, form, value):
    monkeypatch.setattr(Rules, "field_equal", lambda *_: pytest.fail("a value went to the rules"))
    assert same(table(mark, text, None), table(form, value, None)) == [0, 1]
    if mark != "json" and "{" not in text and len(text) < 40:
        monkeypatch.setattr(Keys, "coarse", lambda *_: pytest.fail("a key went to the rules"))
        assert tieout.compare(table(mark, text), table(form, value), "v").summary.counts["same"] == 1
