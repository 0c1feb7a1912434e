"""The `quote` option, and the warning for a file that needs it."""

import csv
import json
import string

import pytest
from typer.testing import CliRunner

from tieout import BadInput
from tieout.cli import app
from tieout.formats.options import ReadOptions

INCHES = 'sku\tv\n1\t"big\n2\tok\n3\t12"\n'
ROWS = [{"sku": "1", "v": '"big'}, {"sku": "2", "v": "ok"}, {"sku": "3", "v": '12"'}]
AS_JSON = "a.jsonl", "".join(json.dumps(row) + "\n" for row in ROWS)


def quote_warnings(result):
    return [warning for warning in result.summary.warnings if "quote" in warning.rpartition("/")[2]]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_without_a_quote_every_line_is_a_row(compare, end):
    result = compare(AS_JSON, ("b.tsv", INCHES.replace("\n", end)), {"quote": "none"})
    assert (result.same, result.summary.differences, result.summary.warnings) == (ROWS, 0, [])


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_another_quote_encloses_names_keys_and_values(compare, end):
    b = end.join(["'sku','v, w'", "'1,a','it''s", "here'", '2,"x', "3,''", ""])
    a = f'sku,"v, w"\n"1,a","it\'s{end}here"\n2,"""x"\n3,\n'
    result = compare(a, b, {"quote": "'"})
    assert (result.summary.counts["same"], result.summary.differences) == (3, 0)


@pytest.mark.parametrize("quote", [*string.punctuation.replace(",", ""), "none"])
def test_outputs_are_standard_csv_whatever_the_quote(compare, tmp_path, quote):
    cells = ['"a"', "'b'", '"'] if quote == "none" else ['"a"', f"b,{quote}\nc", "d"]
    written = cells if quote == "none" else [quote + cell.replace(quote, 2 * quote) + quote for cell in cells]
    compare("sku,v\n", "sku,v\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(written)), {"quote": quote})
    with (tmp_path / "out" / "in_b_only.csv").open(newline="") as output:
        assert [row["v"] for row in csv.DictReader(output, strict=True)] == cells


def test_the_same_bytes_under_two_quotes_differ(compare):
    assert compare('sku,v\n1,"x"\n', 'sku,v\n1,"x"\n', {"quote": "none"}).summary.fields == {"v": 1}


def test_the_flag_applies_to_one_side(stored):
    a, b = stored("a.csv", 'sku,v\n1,"""big"\n2,ok\n3,"12"""\n'), stored("b.tsv", INCHES)
    result = CliRunner().invoke(app, ["compare", a.location, b.location, "--key=sku", "--quote", "b=none", "--json"])
    assert (result.exit_code, json.loads(result.stdout)["counts"]["same"]) == (0, 3)


SWALLOWED = {
    "tabs": INCHES,
    "commas": INCHES.replace("\t", ","),
    "CRLF": INCHES.replace("\n", "\r\n"),
    "CR": INCHES.replace("\n", "\r"),
    "two rows": 'sku;v;w\n1;"big;x\n2;12";y\n',
    "text keys": 'sku,v\nbolt,"big\nnut,ok\nnail,12"\n',
    "the key": 'sku|v\n"big|1\nok|2\n12"|3\n',
    "one column": 'sku\n"big\nok\n12"\n',
    "empty and ragged lines among them": 'sku,v\n1,"big\n\n\n\n2,ok,ok\n3,\n4,12"\n',
}


@pytest.mark.parametrize("text", SWALLOWED.values(), ids=SWALLOWED)
def test_rows_inside_a_quoted_cell_are_warned_of_until_the_quote_is_set(compare, text):
    (warning,) = quote_warnings(compare("sku\n", text))
    assert "b.csv, line 2: a quoted cell holds lines that look like whole rows" in warning
    assert "big" not in warning
    assert not quote_warnings(compare("sku\n", text, {"quote": '"'}))


def test_swallowed_rows_are_found_far_into_a_file_and_share_one_warning(compare):
    filler = "".join(f"{n}\t{'x' * 1000}\n" for n in range(10, 5010))
    (warning,) = quote_warnings(compare("sku\n", f'sku\tv\n{filler}1\t"big\n2\t12"\n{filler}3\t"big\n4\t12"\n'))
    assert "b.csv, line 5002 and 1 more: " in warning


@pytest.mark.parametrize(
    "text",
    [
        'sku,address\n1,"12 Main St\nSpringfield, IL"\n',
        'sku,address\n1,"12 Main St\nSpringfield,IL"\n',
        'sku,address\nAnn,"Acme\nFlat 2, 12 Main St\nSpringfield, IL"\n',
        'sku,address\nAnn,"12 Main St,\nOld Town,\nSpringfield,\nIL"\n',
        'sku,address,zip\nAnn,"12 Main St, Apt 4\nSpringfield, IL",62701\n',
        'address,sku\n"12 Main St, Apt 4\nSpringfield",1\n',
        'sku\taddress\n1\t"12 Main St\nSpringfield, IL"\n',
        'sku,json\na,"{\n  ""a"": 1,\n  ""b"": 2,\n  ""c"": 3\n}"\n',
    ],
)
def test_ordinary_cells_of_several_lines_are_not_warned_of(compare, text):
    assert compare(text, text).summary.warnings == []


@pytest.mark.parametrize(
    "rows", ['1,"big\n2,ok\n', '1,"big\n2,12" nail\n', '"1,big\n2,12"\n', "1,'a,b'\n"], ids=range(4)
)
def test_errors_about_quotes_name_the_option(compare, rows):
    with pytest.raises(BadInput, match=r"b\.csv, line 2: .*`quote`"):
        compare("sku\n", "sku,v\n" + rows)


@pytest.mark.parametrize("quote", ["", "''", "a", " ", "\n", "”", "None", ";"])
def test_an_unsuitable_quote_is_refused(quote):
    with pytest.raises(BadInput, match=r'the word "none"|both `quote` and `delimiter`'):
        ReadOptions.parse({"quote": quote, "delimiter": ";"})
