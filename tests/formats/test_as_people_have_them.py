"""Untidy files give the result of the clean one, or an error that names the fix."""

import json
from datetime import datetime

import pytest

import tieout
from tests.support.workbooks import workbook
from tieout import BadInput

CLEAN = "sku,name,price\n1,café,2.50\n2,tea,1.00\n"
LINES = '{"sku":"1","name":"café","price":"2.50"}\n{"sku":"2","name":"tea","price":"1.00"}\n'
ROWS = [json.loads(line) for line in LINES.splitlines()]
SHEET = [["sku", "name", "price"], [1, "café", 2.5], [2, "tea", 1]]

AS_THE_CLEAN_FILE = {
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "CR below a header with LF": CLEAN.replace("0\n", "0\r"),
    "CR CR LF below a header with CRLF": CLEAN.replace("0\n", "0\r\r\n").replace("price\n", "price\r\n"),
    "mixed line ends": CLEAN.replace("2.50\n", "2.50\r\n"),
    "no final line end": CLEAN.rstrip(),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\r\n"),
    "rows of empty cells": CLEAN.replace("2.50\n", "2.50\n,,\n") + ",,\r\n",
    "every cell quoted": '"sku","name","price"\n"1","café","2.50"\n"2","tea","1.00"',
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "title lines": 'Prices, "March\nMade on 2 March,,\n\n' + CLEAN,
    "header case and spaces": CLEAN.replace("sku,name,price", "SKU, Name ,PRICE"),
    "column order": "price,sku,name\n2.50,1,café\n1.00,2,tea\n",
    "JSON Lines, marked, CRLF": ("b.jsonl", "\ufeff" + LINES.replace("\n", "\r\n")),
    "JSON Lines, gaps, no final line end": ("b.jsonl", "\n" + LINES.rstrip().replace("\n", "\n \n\r\n")),
    "JSON Lines named .json": ("b.json", LINES),
    "JSON array, marked, CRLF": ("b.json", "\ufeff" + json.dumps(ROWS, indent=1).replace("\n", "\r\n")),
    "workbook with a title and gaps": ("b.xlsx", workbook([["Prices"], [], *SHEET[:2], [], SHEET[2]])),
    "workbook header case": ("b.xlsx", workbook([["SKU", " Name", "Price"], *SHEET[1:]])),
}
WITH_AN_OPTION = {
    "delimiter": (CLEAN.replace(",", "~"), "~"),
    "encoding": (CLEAN.encode("cp1252"), "cp1252"),
    "format": (("b.dat", CLEAN), "csv"),
    "skip_last": (CLEAN + "END OF FILE: 2 rows\n\n", 1),
}


def assert_clean(result):
    assert result.summary.counts == {"in_a_only": 0, "same": 2, "different": 0, "in_b_only": 0, "error": 0}
    assert result.summary.warnings == []


@pytest.mark.parametrize("untidy", AS_THE_CLEAN_FILE.values(), ids=AS_THE_CLEAN_FILE)
def test_an_untidy_file_is_the_clean_one_on_either_side(compare, untidy):
    result = compare(CLEAN, untidy)
    assert_clean(result)
    assert result.same == ROWS
    result = compare(untidy, CLEAN)
    assert_clean(result)
    assert [{name.strip().lower(): it for name, it in row.items()}["name"] for row in result.same] == ["café", "tea"]


@pytest.mark.parametrize("option", WITH_AN_OPTION)
def test_what_cannot_be_told_names_its_option(compare, option):
    file, value = WITH_AN_OPTION[option]
    with pytest.raises(BadInput, match=rf"b\.(csv|dat)\b.*\b{option}\b"):
        compare(CLEAN, file)
    assert_clean(compare(CLEAN, file, {option: value}))


@pytest.mark.parametrize("name", ["b.jsonl", "b.json"])
def test_json_that_is_not_utf8_is_refused_in_every_error_mode(compare, name):
    text = LINES if name == "b.jsonl" else json.dumps(ROWS, ensure_ascii=False)
    with pytest.raises(BadInput, match=rf"{name}.*`encoding`"):
        compare(CLEAN, (name, text.encode("cp1252")), on_error="continue")
    assert_clean(compare(CLEAN, (name, text.encode("utf-16")), {"encoding": "utf-16"}))


@pytest.mark.parametrize(
    "b", ["Sorted by,sku,\n" + CLEAN, ("b.xlsx", workbook([["Sorted by", "sku"], *SHEET]))], ids=["csv", "xlsx"]
)
def test_a_title_that_holds_the_key_is_warned_of_until_header_row_is_set(compare, b):
    assert any("`header_row`" in warning for warning in compare(CLEAN, b).summary.warnings)
    assert_clean(compare(CLEAN, b, {"header_row": 2}))


@pytest.mark.parametrize(
    "junk",
    [
        ("b.csv", "<Error><Code>private</Code></Error>"),
        ("b.csv", "123,private,private\n"),
        ("b.xlsx", workbook([[123, "private", "private"]])),
    ],
    ids=["error page", "row", "sheet"],
)
def test_one_line_without_the_key_is_no_empty_side_and_is_not_quoted(compare, junk):
    with pytest.raises(BadInput, match='no column "sku"') as refusal:
        compare(CLEAN, junk)
    assert "private" not in str(refusal.value).partition(junk[0])[2]


def test_a_sheet_of_midnights_equals_text_with_a_clock_once_date_format_is_set(compare):
    files = (
        ("a.xlsx", workbook([["sku", "at"], [1, datetime.fromisoformat("2026-03-02")]])),
        "sku,at\n1,2026-03-02 00:00:00",
    )
    assert compare(*files).summary.counts["different"] == 1
    assert compare(*files, {"date_format": "%Y-%m-%d 00:00:00"}).summary.counts["same"] == 1


@pytest.mark.parametrize("cell", ["two\nlines", "cr\r\nlf", '"\n"', "x" * 200_000, "\n\n"], ids=len)
def test_a_cell_keeps_its_line_breaks_at_any_length(compare, cell):
    quoted = cell.replace('"', '""')
    result = compare(f'sku,v\r\n1,"{quoted}"\r\n2,5" nail\r\n', ("b.jsonl", json.dumps({"sku": 1, "v": cell})))
    assert (result.same, result.in_a_only) == ([{"sku": "1", "v": cell}], [{"sku": "2", "v": '5" nail'}])


def test_headers_that_are_ambiguous_stay_apart(compare):
    result = compare("sku,name,NAME\n1,x,x\n", "sku,Name\n1,x\n")
    assert set(result.summary.fields) == {"name", "NAME", "Name"}


def test_a_column_on_one_side_is_a_difference_and_is_named(compare):
    result = compare(CLEAN, "sku,name,price,vat\n1,café,2.50,\n2,tea,1.00,7\n")
    assert result.summary.fields == {"vat": 2}
    assert any("vat" in warning for warning in result.summary.warnings)


def test_a_separator_at_the_end_of_each_line_makes_a_column_that_can_be_skipped(compare):
    b = CLEAN.replace("\n", ",\n")
    assert any('"column_4"' in warning for warning in compare(CLEAN, b).summary.warnings)
    assert_clean(compare(CLEAN, b, skip="column_4"))


@pytest.mark.parametrize("b", ["sku,v,v\n1,2,3\n", ("b.xlsx", workbook([["sku", "v", "v"], [1, 2, 3]]))], ids=type)
def test_a_repeated_header_name_is_named(compare, b):
    with pytest.raises(BadInput, match='2 columns named "v"'):
        compare(CLEAN, b)


@pytest.mark.parametrize(
    "empty",
    [
        ("empty.csv.gz", ""),
        ("empty.csv", "sku,name,price"),
        ("empty.csv", "\ufeff\r\n"),
        ("empty.json", "[ ]\n"),
        ("empty.xlsx", workbook(SHEET[:1])),
    ],
    ids=lambda file: f"{file[0]} of {min(len(file[1]), 99)}",
)
def test_a_file_with_no_rows_is_an_empty_side(compare, empty):
    for sides, output in (((CLEAN, empty), "in_a_only"), ((empty, CLEAN), "in_b_only")):
        result = compare(*sides, output_format="csv")
        assert getattr(result, output) == ROWS
        assert any("has no rows" in warning for warning in result.summary.warnings)


def test_a_trailer_is_a_failed_row_with_its_place_and_text(compare):
    result = compare(CLEAN, 'Title\n\nsku,name,price\n1,"two\nlines",2\n\nTOTAL,1\n', on_error="port")
    (failed,) = result.error
    assert (failed["side"], failed["file"][-5:], failed["line"], failed["raw"]) == ("b", "b.csv", 7, "TOTAL,1")


@pytest.mark.parametrize(
    "b", [("b.jsonl", LINES + "2 rows\n"), ("b.xlsx", workbook([*SHEET, ["Total", None, 3.5]]))], ids=len
)
def test_other_formats_drop_a_trailer_too(compare, b):
    assert_clean(compare(CLEAN, b, {"skip_last": 1}))


@pytest.mark.parametrize("first", ["# made today", "[1, 2]", '{"sku":'])
def test_a_broken_first_json_line_is_only_a_failed_row(compare, first):
    result = compare(CLEAN, ("b.jsonl", f"{first}\n {LINES}"), on_error="port")
    assert (result.same, [failed["raw"] for failed in result.error]) == (ROWS, [first])


def test_each_part_has_its_own_header_and_trailer(stored, tmp_path):
    stored("b/1.csv", "sku,name,price\n1,café,2.50\nEND\n")
    stored("b/2.csv", "Part two\nPRICE;Sku;name\n1.00;2;tea\nEND\n")
    b = {"path": tmp_path / "b", "skip_last": 1}
    assert_clean(tieout.compare(stored("a.csv", CLEAN).location, b, "sku", out=tmp_path / "out"))


@pytest.mark.parametrize(
    ("a", "b", "option", "value"),
    [("1234.5", "1234,5", "decimal", ","), ("2026-03-24", "24/03/2026", "date_format", "%d/%m/%Y")],
)
def test_another_notation_is_equal_once_it_is_set(compare, a, b, option, value):
    files = f"sku,v\n1,{a}\n", f"sku;v\n1;{b}\n"
    unset = compare(*files).summary
    assert unset.counts["different"] == 1
    assert any(f'{option} = "{value}"' in warning for warning in unset.warnings)
    assert compare(*files, {option: value}).summary.counts["same"] == 1
