"""Any format on either side, and any format out."""

import csv
import io
import json
from datetime import date
from decimal import Decimal
from itertools import cycle, product

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tests.support.datasets import holds, read_rows
from tests.support.workbooks import workbook
from tieout.formats.registry import FORMATS

pytestmark = pytest.mark.slow

INPUTS = ("csv", "tsv", "jsonl", "json", "parquet", "xlsx")
OUTPUTS = ("csv", "tsv", "jsonl", "json", "parquet")
GONE = {"sku": "007", "name": 'a "big", flat\tfile', "price": 2.5, "stock": 3, "sold": True}
KEPT = {"sku": "x1", "name": "två\nrader 日本", "price": 0.1, "stock": None, "sold": False}
OLD = {"sku": "x2", "name": "saw", "price": 10.25, "stock": 0, "sold": True}
CHANGED = OLD | {"price": 11.75}
NEW = {"sku": "7", "name": " back\\slash ", "price": -0.5, "stock": 12, "sold": False}
EXPECTED = {"in_a_only": [GONE], "same": [KEPT], "different": [CHANGED], "in_b_only": [NEW]}


def encoded(rows, format):
    if format == "xlsx":
        return workbook([list(rows[0]), *(list(row.values()) for row in rows)])
    if format == "parquet":
        sink = io.BytesIO()
        pq.write_table(pa.Table.from_pylist(rows), sink)
        return sink.getvalue()
    if format == "json":
        return json.dumps(rows, indent=2).encode()
    if format == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows).encode()
    text = io.StringIO()
    csv.writer(text, "excel-tab" if format == "tsv" else "excel").writerows([rows[0], *map(dict.values, rows)])
    return text.getvalue().encode()


def sides(a, b):
    return (f"a.{a}", encoded([GONE, KEPT, OLD], a)), (f"b.{b}", encoded([NEW, CHANGED, KEPT], b))


def assert_written(result, expected):
    for name, rows in expected.items():
        written = read_rows(result.summary.outputs[name])
        assert len(written) == len(rows) and all(map(holds, written, rows)), (name, written)


@pytest.mark.parametrize(("a", "b"), list(product(INPUTS, INPUTS)))
def test_any_two_inputs_give_the_same_rows_in_every_output_format(compare, a, b):
    for output_format in OUTPUTS:
        result = compare(*sides(a, b), output_format=output_format)
        assert result.summary.fields == {"price": 1}
        assert_written(result, EXPECTED)


@pytest.mark.parametrize("output_format", OUTPUTS)
@pytest.mark.parametrize(("a", "b"), list(zip(INPUTS, cycle(("parquet", "jsonl", "csv")))))
def test_rows_made_of_both_sides_fit_every_output_format(compare, a, b, output_format):
    both = compare(*sides(a, b), output_format=output_format, resolve="both")
    assert_written(both, {"different": [{"input1": OLD, "input2": CHANGED}]})
    mixed = compare(*sides(a, b), output_format=output_format, resolve="mix", prefer="a", mix_except="price")
    assert_written(mixed, {"different": [CHANGED]})


def test_outputs_take_the_format_of_a():
    assert {name: it.written_as for name, it in FORMATS.items()} == {name: name for name in OUTPUTS} | {"xlsx": "csv"}


@pytest.mark.parametrize("path", ["parts", "parts/", "parts/*", "parts/**/part-?.*"])
def test_part_files_are_read_in_name_order_without_their_markers(stored, tmp_path, path):
    stored("parts/part-2.parquet", encoded([NEW], "parquet"))
    stored("parts/part-1.csv", encoded([GONE, OLD], "csv"))
    stored("parts/_SUCCESS", "")
    stored("parts/.part-1.csv.crc", b"\xff")
    result = tieout.compare(f"{tmp_path}/{path}", [], "sku", out=tmp_path / "out")
    assert_written(result, {"in_a_only": [GONE, OLD, NEW]})


def test_csv_values_leave_as_they_were_spelled(compare):
    rows = "007,1.50,1e3,TRUE\n8, padded ,,NULL\n"
    result = compare("sku,p,q,r\n" + rows, "sku,p,q,r\n" + rows)
    with open(result.summary.outputs["same"]) as written:
        assert written.read() == "sku,p,q,r\n" + rows


def test_json_numbers_leave_as_they_were_spelled(compare):
    row = '{"sku":1,"p":1.50,"q":1E3,"r":12345678901234567890123.000000000000000001}\n'
    result = compare(("a.jsonl", row), ("b.json", f"[{row}]"))
    with open(result.summary.outputs["same"]) as written:
        assert written.read() == row


def test_parquet_types_leave_as_they_were(compare):
    table = pa.table(
        {
            "sku": pa.array([1, 2], pa.int16()),
            "price": pa.array([Decimal("1.50"), None], pa.decimal128(7, 2)),
            "day": [date(2026, 3, 2), None],
            "at": pa.array([1, 10**18 + 1], pa.timestamp("ns", "Asia/Tokyo")),
            "kind": pa.array(["x", "x"]).dictionary_encode(),
            "photo": [b"\xff\x00", b""],
            "tags": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
            "box": [{"sides": [1.5]}, None],
        }
    )
    sink = io.BytesIO()
    pq.write_table(table, sink)
    outputs = compare(("a.parquet", sink.getvalue()), ("b.parquet", sink.getvalue())).summary.outputs
    assert pq.read_table(outputs["same"]).equals(pq.read_table(sink))
    assert pq.read_schema(outputs["different"]).equals(pq.read_schema(sink))


FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", "\r=1", '=HYPERLINK("x","y")']


@pytest.mark.parametrize("output_format", ["csv", "tsv"])
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_formulas_are_escaped_only_on_request(compare, format, output_format):
    harmless = ["-5", "+1.5", "-1e3", "a=b", ""]
    side = f"a.{format}", encoded([{"sku": n, "=v": text} for n, text in enumerate(FORMULAS + harmless)], format)

    def column(name, **options):
        outputs = compare(side, side, output_format=output_format, **options).summary.outputs
        return [row[name] for row in read_rows(outputs["same"])]

    assert column("=v") == FORMULAS + harmless
    assert column("'=v", escape_formulas=True) == [f"'{text}" for text in FORMULAS] + harmless


@pytest.mark.parametrize("resolve", ["a", "b", "mix", "both"])
def test_no_output_holds_a_formula_once_they_are_escaped(compare, resolve):
    result = compare(
        "sku,v\n=1,=a\n=2,=b\n=3,=c\n", "sku,v\n=2,=b\n=3,=d\n=4,=e\n", escape_formulas=True, resolve=resolve
    )
    for location in result.summary.outputs.values():
        (row,) = read_rows(location)
        assert all(cell.startswith("'=") for cell in row.values())
