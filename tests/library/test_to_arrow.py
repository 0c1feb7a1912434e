"""`Comparison.to_arrow`: each output as a table, from rows in memory and from files."""

import json
import uuid
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tieout.comparison.summary import OUTPUTS
from tieout.formats.columnar.shapes import CsvShape, JsonShape

A = [{"id": 1, "boat": "Heron", "fee": 10}, {"id": 2, "boat": "Tern", "fee": 20}, {"id": 3, "boat": "Skua", "fee": 30}]
B = [A[1], {"id": 3, "boat": "Petrel", "fee": 35}, {"id": 4, "boat": "Auk", "fee": 40}]
RESOLVES = [{"resolve": it} for it in ("a", "b", "both")] + [{"resolve": "mix", "mix_except": "fee"}]
TYPED = {
    "small": pa.array([7, None], pa.int8()),
    "huge": pa.array([2**64 - 1, 0], pa.uint64()),
    "single": pa.array([0.1, None], pa.float32()),
    "money": pa.array([Decimal("1.50"), None], pa.decimal128(9, 2)),
    "at": pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns", "Europe/Oslo")),
    "day": pa.array([date(2026, 3, 2), None]),
    "clock": pa.array([time(6), None], pa.time32("ms")),
    "span": pa.array([timedelta(1), None], pa.duration("ms")),
    "blob": pa.array([b"\xff", None]),
    "long": pa.array(["007", None], pa.large_string()),
    "items": pa.array([[1, None], None], pa.list_(pa.field("element", pa.int16()))),
    "box": pa.array([{"w": 1}, None], pa.struct({"w": pa.uint8()})),
    "tags": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int32())),
    "uuid": pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()),
    "nothing": pa.nulls(2),
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[None, "out"])
def out(request):
    return request.param


def side(name, form, rows):
    path, cells = Path(f"{name}.{form}"), [list(rows[0]), *(list(row.values()) for row in rows)]
    if form in ("dicts", "table"):
        return rows if form == "dicts" else pa.Table.from_pylist(rows)
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif form == "xlsx":
        book = openpyxl.Workbook()
        for row in cells:
            book.active.append(row)
        book.save(path)
    elif form in ("csv", "tsv"):
        path.write_text("".join(("," if form == "csv" else "\t").join(map(str, row)) + "\n" for row in cells))
    else:
        path.write_text(json.dumps(rows) if form == "json" else "\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.long
@pytest.mark.parametrize("resolve", RESOLVES, ids=lambda it: it["resolve"])
@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "dicts", "table"])
def test_a_table_has_its_output_s_rows_and_an_empty_one_has_its_columns(form, resolve, out):
    a = side("a", form, A)
    result = tieout.compare(a, side("b", form, B), key="id", out=out, **resolve)
    tables = {output: result.to_arrow(output) for output in OUTPUTS}
    assert {output: it.to_pylist() for output, it in tables.items()} == {it: getattr(result, it) for it in OUTPUTS}
    assert [len(it) for it in tables.values()] == [1, 1, 1, 1]

    unchanged = tieout.compare(a, a, key="id", out=out, **resolve)
    for output in ("in_a_only", "different", "in_b_only"):
        assert unchanged.to_arrow(output) == tables[output].slice(0, 0)


@pytest.mark.parametrize("resolve", ["a", "b", "mix", "both"])
def test_arrow_s_types_are_kept(resolve, out):
    a = pa.table({"id": [1, 2], "version": [1, 1], **TYPED})
    b = a.set_column(1, "version", pa.array([2, 2]))
    found = tieout.compare(a, b, key="id", out=out, resolve=resolve).to_arrow("different")
    if resolve == "both":
        assert [pa.Table.from_struct_array(it) for it in found.columns] == [a, b]
    else:
        assert found == (a if resolve == "a" else b)


def test_a_mix_has_the_type_of_the_side_that_gives_each_column():
    a = pa.table({"id": [1], "fee": pa.array([1], pa.int8()), "old": pa.array([1], pa.int16())})
    result = tieout.compare(a, side("b", "csv", [{"id": 1, "fee": 2}]), key="id", resolve="mix", mix_except="fee")
    assert result.to_arrow("different") == a.set_column(0, "id", pa.array(["1"]))


def test_parts_keep_the_types_on_which_they_agree(out):
    Path("a").mkdir()
    pq.write_table(pa.table({"id": pa.array([1], pa.int8())}), "a/1.parquet")
    pq.write_table(pa.table({"id": pa.array([2], pa.int8()), "fee": pa.array([5], pa.int16())}), "a/2.parquet")
    found = tieout.compare("a", "a", key="id", out=out).to_arrow("same")
    assert found == pa.table({"id": pa.array([1, 2], pa.int8()), "fee": pa.array([None, 5], pa.int16())})


def test_csv_cells_stay_text_under_their_own_header(out):
    Path("a.csv").write_text('ID,code,note\n1,007,\n2,1e3,"NULL,\n""x"""\n')
    found = tieout.compare("a.csv", "a.csv", key="id", out=out).to_arrow("same")
    assert found == pa.table({"ID": ["1", "2"], "code": ["007", "1e3"], "note": ["", 'NULL,\n"x"']})


def test_json_of_several_types_is_json_text_and_the_rest_is_exact(out):
    Path("a.jsonl").write_text(
        '{"id":1,"v":7,"box":{"w":1,"h":true},"all":[1,"1"],"big":12345678901234567890123,"word":"7"}\n'
        '{"id":2,"v":"7","box":{"w":2,"h":"true"},"all":[],"big":0.1}\n'
        '{"id":3,"v":{"a":null},"box":null}\n'
    )
    assert tieout.compare("a.jsonl", "a.jsonl", key="id", out=out).to_arrow("same").to_pydict() == {
        "id": [1, 2, 3],
        "v": ["7", '"7"', '{"a":null}'],
        "box": [{"w": 1, "h": "true"}, {"w": 2, "h": '"true"'}, None],
        "all": [["1", '"1"'], [], None],
        "big": [Decimal(12345678901234567890123), Decimal("0.1"), None],
        "word": ["7", None, None],
    }


@pytest.mark.parametrize(("form", "shape"), [("csv", CsvShape), ("jsonl", JsonShape)])
def test_text_files_are_converted_by_columns_even_if_compressed(form, shape, monkeypatch):
    result = tieout.compare(side("a", form, A), side("b", form, A), key="id", out="out", compression="zstd")
    monkeypatch.setattr(shape, "rows", lambda *_: pytest.fail("Rows were made."))
    assert result.to_arrow("same")["boat"].to_pylist() == ["Heron", "Tern", "Skua"]
    assert result.to_arrow("different").column_names == ["id", "boat", "fee"]


def test_unreadable_rows(out):
    Path("b.csv").write_text("id,boat,fee\n1,Heron\n")
    a = side("a", "csv", A)
    result = tieout.compare(a, "b.csv", key="id", out=out, on_error="port")
    found = result.to_arrow("error")
    assert found.to_pylist() == result.error != []
    assert tieout.compare(a, a, key="id", out=out, on_error="port").to_arrow("error") == found.slice(0, 0)


def test_with_no_rows_at_all_the_key_is_the_only_column(out):
    assert tieout.compare([], [], key="id", out=out).to_arrow("different").column_names == ["id"]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("diferent", 'no output "diferent". Did you mean "different"'),
        (None, "The outputs are: in_a_only, same, different, in_b_only, error"),
        ("same", 'add "same" to `write`'),
        ("error", 'set on_error="port"'),
    ],
)
def test_an_output_that_is_not_there(output, message, out):
    with pytest.raises(tieout.BadInput, match=message):
        tieout.compare(A, B, key="id", out=out, write="different").to_arrow(output)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_later_run_s_files_are_not_taken_for_this_one_s(form):
    a, b = side("a", form, A), side("b", form, B)
    first = tieout.compare(a, b, key="id", out="out")
    tieout.compare(b, a, key="id", out="out")
    with pytest.raises(tieout.TieoutError, match="replaced or deleted"):
        first.to_arrow("different")
