"""`first_line` and `trailer`: the lines must be there, must match, and must be true of the rows."""

import gzip
import json
from decimal import Decimal, localcontext
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tieout
from tieout import BadInput
from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import Summary
from tieout.engine.read.pinning import pin
from tieout.engine.read.promises.sums import Adder
from tieout.engine.read.side_reader import openers_of
from tieout.formats.blocks import Reading
from tieout.formats.columnar.column import CellColumn
from tieout.formats.columnar.vectors import text_array
from tieout.formats.options import ReadOptions
from tieout.formats.parts import Opening

ROWS = "id,amount\n1,4000.25\n2,500\n3,-0.05\n"
WHOLE = f"HDR,20260302,bank\n{ROWS}TRL,3,4500.20\n"
LINES = {"first_line": "HDR,20260302,*", "trailer": "TRL,{rows},{sum:amount}"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compare(content, name="b.csv", options=None, **read):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tieout.compare([], {"path": name, **read}, "id", **options or {})


def refusal(content, name="b.csv", options=None, **read):
    with pytest.raises(BadInput) as raised:
        compare(content, name, options, **read)
    return raised.value


def figures(result):
    return [(it.what, it.promised, it.found) for it in result.summary.control_totals if it.what != "text"]


def test_the_lines_are_verified_and_are_no_data():
    result = compare(WHOLE, **LINES)
    assert [row["id"] for row in result.in_b_only] == ["1", "2", "3"]
    assert figures(result) == [("rows", "3", "3"), ("sum of amount", "4,500.20", "4,500.20")]
    assert not [warning for warning in result.summary.warnings if "b.csv" in warning]


@pytest.mark.parametrize(
    ("content", "name", "encoding"),
    [
        (WHOLE.rstrip().encode(), "b.csv", "utf-8"),
        (WHOLE.replace("\n", "\r\n").encode("utf-8-sig"), "b.csv", "utf-8"),
        (WHOLE.replace("\n", "\r").encode(), "b.csv", "utf-8"),
        (WHOLE.replace("\n", "\r\r\n").encode(), "b.csv", "utf-8"),
        (f"{WHOLE}\n  \n\r\n".encode(), "b.csv", "utf-8"),
        (f"{WHOLE}\x1a".encode(), "b.csv", "utf-8"),
        (f"{WHOLE.rstrip()}\x1a\r\n\0\0".encode(), "b.csv", "utf-8"),
        (WHOLE.replace("bank", "bank   ").replace("4500.20", "  4500.20   ").encode(), "b.csv", "utf-8"),
        (WHOLE.replace("bank", '"bänk;id;amount').encode("cp1252"), "b.csv", "cp1252"),
        (WHOLE.encode("utf-16"), "b.csv", "utf-16"),
        (WHOLE.encode("cp037"), "b.csv", "cp037"),
        (gzip.compress(WHOLE.encode()), "b.csv.gz", "utf-8"),
    ],
    ids=range(12),
)
def test_how_the_file_was_saved_does_not_matter(content, name, encoding):
    result = compare(content, name, encoding=encoding, **LINES)
    assert [row["amount"] for row in result.in_b_only] == ["4000.25", "500", "-0.05"]


@pytest.mark.parametrize("name", ["b.csv", "b.csv.gz", "b.jsonl", "b.json"])
def test_a_file_of_many_blocks_keeps_every_row(name):
    count, is_csv = 60_000, ".csv" in name
    rows = (f"{n},{n}.01,{'x' * 40}\n" if is_csv else f'{{"id":{n},"amount":{n}.01}}\n' for n in range(count))
    text = "HDR,20260302,\n" + "id,amount,note\n" * is_csv + "".join(rows) + f"TRL,{count},{sum(range(count)) + 600}\n"
    content = gzip.compress(text.encode(), 1) if name.endswith("gz") else text
    found = compare(content, name, {"out": "out", "memory": "200MB", "output_format": "jsonl"}, **LINES)
    assert [int(row["id"]) for row in found.in_b_only] == list(range(count))


def test_every_cut_of_a_file_is_refused():
    for size in range(len(WHOLE) - len("0\n")):
        assert "b.csv: the " in str(refusal(WHOLE[:size], **LINES))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WHOLE.replace("0302", "0301"), 'the first line does not match "HDR,20260302,*"'),
        (WHOLE.partition("\n")[2], "the first line does not match"),
        (WHOLE.replace("TRL,3,4500.20", '4,"cut'), "the last line does not match"),
        (WHOLE + "4,0\n", "the last line does not match"),
        (WHOLE.replace("TRL,3", "TRL,4"), "the trailer promises 4 rows, but it has 3."),
        (WHOLE.replace("4500.20", "4500.21"), 'promises a sum of "amount", but the rows add up to another'),
        (WHOLE.replace("4500.20", ""), "has no number in the place of {sum:amount}"),
        (WHOLE.replace("2,500", "2,n/a").replace("4500", "4000"), "that field is no number in 1 row"),
        (WHOLE.replace("2,500", "2,NaN").replace("4500", "4000"), "that field is no number in 1 row"),
        (WHOLE.replace("amount", "amt").replace("4500.20", "0"), "no row has that field"),
        ("HDR,20260302,x\n", "the last line should match"),
        ("", "the first line should match"),
    ],
    ids=range(12),
)
def test_a_broken_promise_is_refused_without_a_value_in_its_message(content, message):
    error = str(refusal(content, **LINES))
    assert message in error
    assert not any(value in error for value in ("4500", "4,500", "4000", "bank", "n/a", "cut,", "0301"))


def test_the_details_have_both_sums():
    details = refusal(WHOLE.replace("4500.20", "4500.21"), **LINES).details
    assert details == "b.csv, trailer: sum of amount\n  promised  4,500.21\n  found     4,500.20"


@pytest.mark.parametrize("on_error", ["continue", "port"])
@pytest.mark.parametrize("trailer", ["TRL,3,*", "TRL,4,*", "TRL,*,4500.20"])
def test_an_unreadable_row_keeps_no_promise(on_error, trailer):
    template = "TRL,*,{sum:amount}" if "4500" in trailer else "TRL,{rows},*"
    error = refusal(f"{ROWS}4,1,2\n{trailer}\n", options={"on_error": on_error}, trailer=template)
    assert "Control totals need every row" in str(error)


@pytest.mark.parametrize("content", ["id,amount\nTRL,0,0.00\n", "TRL,0,0\n", "id,amount\nTRL,0,\n"])
def test_a_delivery_may_have_no_rows(content):
    assert compare(f"HDR,20260302,x\n{content}", **LINES).summary.rows["b"] == 0


@pytest.mark.parametrize(
    ("template", "line"),
    [
        ("TRL,{rows},{sum:amount}", "TRL,000000003,+0000004500.2000"),
        ("TRL,{rows},{sum:amount}", 'TRL,"3","4500.2"'),
        ("TRL,{rows},{sum:AMOUNT},{sum:id}", "TRL,3,4.5002e3,6"),
        ("T{rows:9}{sum:amount}", "T0000000034500.20"),
        ("T{*:8}{sum:amount:12}{rows:5}*", "T20260302     4500.20000039999"),
        ("T{sum:amount:10}{rows:5}", "T4500.20   3"),
        ("* {rows} records*", "The 2nd file has 3 records in all"),
        ("*{rows}", "rows=003"),
        ("TRL,*,{rows},*", "TRL,x,3,4,y"),
        ("******END****** {rows}", "***END*** 3"),
        ('{{"rows": {rows}}}', '{"rows": 3}'),
        ("END.(x)", "END.(x)"),
    ],
)
def test_templates(template, line):
    assert compare(f"{ROWS}{line}\n", trailer=template).summary.rows["b"] == 3


@pytest.mark.parametrize(
    ("template", "line"),
    [("*{rows}", "rows=13"), ("*{rows}", "rows=-3"), ("{rows}*", "33"), ("**{rows}", "x3"), ("T{rows:3}", "T3.5")],
)
def test_a_part_of_a_number_is_not_taken_for_it(template, line):
    refusal(f"{ROWS}{line}\n", trailer=template)


def test_many_stars_do_not_take_long():
    assert "does not match" in str(refusal(f"{ROWS}{'a,' * 40_000}\n", trailer="*,*,*,*,*,*,{rows}!"))


def test_a_line_past_the_limit_is_refused():
    assert "longer than 100.0 KB" in str(refusal(f"{ROWS}{'a' * 200_000}\n", trailer="*"))


def test_figures_are_in_the_sides_notation():
    text = "id;amount\n1;0,10\n2;\n3; 0,20 \nTRL;3;{}\n"
    read = {"trailer": "TRL;{rows};{sum:amount}", "decimal": ","}
    assert figures(compare(text.format("0,3"), **read))[1] == ("sum of amount", "0.3", "0.30")
    assert "no number in the place" in str(refusal(text.format("0.30"), **read))


@pytest.mark.parametrize(
    ("read", "cells", "line"),
    [
        ({"thousands": ","}, ['"$4,000.25"', "(1.25)", "2.00-", "NULL"], "TRL,4,3,997.00"),
        ({"thousands": ","}, ['"-4,000.25"'], 'TRL,1,"($4,000.25)"'),
        ({"thousands": ","}, ["1"] * 1000, 'TRL,"1,000",1000'),
        ({"thousands": ".", "decimal": ","}, ["1.750", '"0,5"', '"-2.000,00 €"'], 'TRL,3,"249,50-"'),
        ({"thousands": " ", "decimal": ","}, ['"4\N{NO-BREAK SPACE}500,25"'], "TRL,1,4 500,25 €"),
        ({"scale": {"amount": "-0.01"}}, ["150", "250"], "TRL,2,400"),
        ({}, ["NULL"], "TRL,1,NULL"),
    ],
    ids=range(7),
)
def test_sums_follow_thousands_and_null_but_not_scale(read, cells, line):
    rows = "id,amount\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))
    read |= {"trailer": LINES["trailer"], "null": "NULL"}
    assert compare(f"{rows}{line}\n", **read).summary.rows["b"] == len(cells)
    assert "promise" in refusal(f"{rows}9,7\n{line}\n", **read).args[0]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("read", "rows"),
    [
        ({"columns": ["id", "amount"]}, ["1|2.50", "2|-1"]),
        ({"widths": {"id": 3, "amount": 6}}, ["1    2.50", "2      -1"]),
        ({"delimiter": "~|~"}, ["id~|~amount", "1~|~2.50", "2~|~-1"]),
        ({"escape": "\\", "quote": "none", "columns": ["id", "note", "amount"]}, ["1,a\\,b,2.50", "2,\\\\,-1"]),
        ({"rename": {"amt": "amount"}}, ["id,amt", "1,2.50", "2,-1"]),
        ({"rename": {"amt": "amount"}, "format": "jsonl"}, ['{"id":1,"amt":2.50}', '{"id":2,"amt":-1}']),
    ],
    ids=range(6),
)
def test_any_layout_may_lie_between_the_lines(read, rows, ending):
    read = read | {"first_line": "H*", "trailer": "T{rows:4}{sum:amount:8}*"}
    result = compare(ending.join(['H,"a~|~b\\', *rows, 'T0002 0001.50,"\\', "\x1a"]), **read)
    assert ([str(row["id"]) for row in result.in_b_only], figures(result)[1][2]) == (["1", "2"], "1.50")
    assert not [warning for warning in result.summary.warnings if "b.csv" in warning]
    assert compare(ending.join(["H", "T000000000000", ""]), **read).summary.rows["b"] == 0


def test_numbers_that_look_like_dates_are_added_up():
    text = "id,amount\n1,20260302\nTRL,1,20260302\n"
    assert compare(text, trailer=LINES["trailer"], date_format="%Y%m%d").summary.rows["b"] == 1


def test_a_search_for_fields_does_not_see_the_lines_either():
    Path("b.jsonl").write_text('{"day":2}\n{"id":1}\n{"rows":1}\n')
    side = pin("b.jsonl", ReadOptions(first_line="*", trailer="*"))
    part = openers_of(side, Opening(side.read, [], 1, 1000))[0]()
    blocks = part.blocks(part.shape, Reading(part.location, (), 1000))
    assert [row for read in blocks for row in part.shape.rows(read().data)] == [{"id": 1}]


def test_json_lines_with_nested_and_absent_fields():
    text = '{"day": 2}\n{"id":1,"pay":{"net":0.1}}\n{"id":2}\n{"id":3,"pay":{"net":"0.2"}}\n{"sum": 0.3}\n'
    read = {"first_line": '{{"day": 2}}', "trailer": '{{"sum": {sum:pay.net}}}'}
    assert len(compare(text, "b.jsonl", **read).in_b_only) == 3
    assert "no number in 1 row" in str(
        refusal(text.replace('{"id":2}', '{"id":2,"pay":{"net":true}}'), "b.jsonl", **read)
    )


@pytest.mark.parametrize(("name", "rows"), [("b.csv", "id,v\n1,2\n3\n"), ("b.jsonl", '{"id":1}\n{"id":2}\n3\n')])
def test_lines_keep_their_numbers(name, rows):
    assert f"{name}, line 4: " in str(refusal(f"H\n{rows}T\n", name, first_line="H", trailer="T"))


def test_each_part_is_held_to_its_own_lines():
    Path("b").mkdir()
    Path("b/1.csv").write_text("ID,Amount\n1,5\n2,5\nTRL,2,10\n")
    Path("b/2.jsonl").write_text('{"id":3,"Amount":7}\nTRL,1,7\n')
    side = {"path": "b", "trailer": "TRL,{rows},{sum:Amount}"}
    assert len(tieout.compare([], side, "id").in_b_only) == 3
    Path("b/1.csv").write_text("ID,Amount\n1,5\n2,5\nTRL,1,7\n")
    Path("b/2.jsonl").write_text('{"id":3,"Amount":7}\nTRL,2,10\n')
    with pytest.raises(BadInput, match=r"1\.csv: the trailer promises 1 row, but it has 2\. 3 more promises are not"):
        tieout.compare([], side, "id")


def test_parts_with_their_columns_in_other_orders_and_folders():
    for day, text in ((1, "id,amount\n1,5\n2,5\nTRL,10,2,3\n"), (2, "AMOUNT;id\n7;3\nTRL,7,2,3\n")):
        Path(f"b/day={day}").mkdir(parents=True)
        Path(f"b/day={day}/f.csv").write_text(text)
    side = {"path": "b", "trailer": "TRL,{sum:amount},{sum:day},{sum:id}"}
    assert [row["id"] for row in tieout.compare([], side, ["day", "id"]).in_b_only] == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("read", "message"),
    [
        ({"trailer": "TRL,{count}"}, '"{count}" is not a placeholder'),
        ({"trailer": "TRL,{sum}"}, '"{sum}" is not a placeholder'),
        ({"trailer": '{"n": 1'}, "Double a brace"),
        ({"trailer": "T{rows}{sum:amount}"}, "like {rows:9}"),
        ({"trailer": "TRL,{md5}"}, "only a control file"),
        ({"first_line": "{bytes}"}, "only a control file"),
        ({"trailer": "a\nb"}, "one line"),
        ({"trailer": "TRL", "skip_last": 1}, "Leave out `skip_last`"),
        ({"first_line": "HDR", "header_row": 1}, "Leave out `header_row`"),
        ({"first_line": "HDR,{date:%Y%m%d}"}, "only a pipeline's run has a date"),
        ({"control": {"path": "b.csv", "holds": "{date}"}}, "only a pipeline's run has a date"),
        ({"control": {"path": "b.csv", "holds": "{sha1}"}}, "is not a placeholder"),
        ({"trailer": "TRL", "format": "xlsx"}, "has no lines"),
    ],
)
def test_options_that_cannot_work(read, message):
    assert message in str(refusal(WHOLE, **read))


def test_a_parquet_part_cannot_have_a_trailer():
    Path("b").mkdir()
    pq.write_table(pa.table({"id": [1, 2]}), "b/1.parquet")
    with pytest.raises(BadInput, match=r"1\.parquet: a parquet file has no lines"):
        tieout.compare([], {"path": "b", "trailer": "*"}, "id")


DIGITS = st.sampled_from([0, 7, 10**9 - 1, 10**28 - 1, 10**38 - 1, 10**45]).map(str) | st.integers(0).map(
    "{:03}".format
)
NUMBERS = st.builds(
    lambda sign, form, *digits: sign + form.format(*digits),
    st.sampled_from(["", "+", "-"]),
    st.sampled_from(["{}", "{}.", ".{}", "{}.{}", "{}.{}e-12", "{}E+7"]),
    DIGITS,
    DIGITS,
)


@given(st.lists(NUMBERS, min_size=1, max_size=20))
def test_sums_are_exact(texts):
    adder = Adder(ReadOptions(), CompareOptions.parse({"key": "id"}))
    with localcontext(prec=1000):
        assert adder.sum_of(CellColumn(text_array(texts))).total == sum(map(Decimal, texts))


def test_a_refusal_leaves_a_report_and_no_output():
    error = refusal(WHOLE.replace("4500.20", "4500.21"), options={"out": "out"}, **LINES)
    assert str(error).endswith("What was promised and found is in out/report.html")
    assert [path.name for path in Path("out").iterdir()] == ["report.html"]
    assert '<td class="value">4,500.21</td><td class="value">4,500.20</td>' in Path("out/report.html").read_text()


def test_a_refusal_leaves_an_earlier_result_whole_and_is_removed_by_the_next():
    compare(WHOLE, options={"out": "out"}, **LINES)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert b'<td class="value">4,500.20</td><td class="value">4,500.20</td>' in before[Path("out/report.html")]
    assert "out/refused.html" in str(refusal(WHOLE.replace("bank", "<b>")[:-9], options={"out": "out"}, **LINES))
    assert {path: path.read_bytes() for path in before} == before
    assert "&lt;b&gt;" in Path("out/refused.html").read_text()
    compare(WHOLE, options={"out": "out"}, **LINES)
    assert set(Path("out").iterdir()) == set(before)


def test_with_no_samples_a_line_that_may_be_a_row_is_not_shown():
    refusal(ROWS, options={"out": "out", "samples": 0}, trailer="TRL")
    assert "-0.05" not in Path("out/report.html").read_text()


def test_a_summary_from_before_control_totals_still_opens():
    stored = json.loads(compare(WHOLE, **LINES).summary.to_json())
    assert Summary.model_validate(stored).control_totals[0].found == "HDR,20260302,bank"
    del stored["control_totals"]
    assert Summary.model_validate(stored).control_totals == []


def test_the_command_shows_the_figures(tieout):
    Path("a.csv").write_text(ROWS)
    Path("b.csv").write_text(WHOLE)
    line = "compare a.csv b.csv --key id --first-line b=HDR,* --trailer b=TRL,{rows},{sum:amount}"
    kept = tieout(line)
    assert kept.status == 0
    assert "B  trailer     sum of amount  4,500.20" in kept.out
    Path("b.csv").write_text(WHOLE.replace("4500.20", "4500.21"))
    broken = tieout(line)
    assert (broken.status, broken.out) == (2, "")
    assert "  promised  4,500.21\n  found     4,500.20\n\nBadInput: b.csv: the trailer promises" in broken.err


@pytest.mark.parametrize(
    ("template", "false", "true"),
    [
        ("*{rows}", "Total rows: 1,003", "Total rows: 3"),
        ("*{rows}", "Total rows: 1 003", "TRL 20260302 3"),
        ("Rows: {rows}*", "Rows: 3,000 records", "Rows: 3, all sent"),
        ("Rows: {rows}*", "Rows: 3'000", "Rows: 3 20260302"),
        ("*{sum:amount}", "Total: 1,4500.20", "Total: 4500.20"),
        ("T;{sum:id}*", "T;6,75", "T;6;75"),
    ],
)
def test_an_asterisk_takes_no_part_of_a_figure(template, false, true):
    assert compare(f"{ROWS}{true}\n", trailer=template).summary.rows["b"] == 3
    with pytest.raises(BadInput, match="does not match"):
        compare(f"{ROWS}{false}\n", trailer=template)
