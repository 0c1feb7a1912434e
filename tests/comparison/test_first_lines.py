"""Under `key = "*"`, no key's name shows that the first line is a header."""

import pytest

import tieout
from tests.support.files import encoded

BOTH_WAYS = "`columns`.*`header_row = 1`"


def summary(a, b, **options):
    return tieout.compare(a, b, "*", **options).summary


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("1,10,20\n2,5,5\n", "cell 1 is a number or a date"),
        ("4711,SECRET99,SECRET99\n", "cell 1 is a number or a date"),
        ("x,SECRET,SECRET\n", "cell 3 repeats an earlier one"),
        ("SECRET,2026-03-02T08:30:00Z\n", "cell 2 is a number or a date"),
        ("SECRET,02-Mar-2026\n", "cell 2 is a number or a date"),
        ("SECRET\t\\N\nx\ty\n", "cell 2 is a null"),
        ("SECRET,nil\nx,y\n", "cell 2 is a null"),
        ("SECRET,,z\nx,y,w\n", "cell 2 is empty"),
        ("SECRET-1,x\nAB-22,y\n", "cell 1 is like those below it"),
        ("x,SECRET@a.example\ny,b.c@d.example\n", "cell 2 is like those below it"),
        ("SECRET,open\nx,shut\ny,open\n", "cell 2 is like those below it"),
    ],
)
def test_a_first_line_like_a_row_is_refused_and_not_quoted(text, sign, write):
    with pytest.raises(tieout.BadInput, match=f"b.csv, line 1: .*{sign}.*{BOTH_WAYS}") as caught:
        summary([], {"path": write("b.csv", text), "null": "nil"})
    assert "SECRET" not in str(caught.value)


def test_a_sheet_is_judged_too(write):
    sheet = write("b.xlsx", encoded("xlsx", [{"ox": "elk", "4": 6}]))
    with pytest.raises(tieout.BadInput, match=r"row 1: .*cell 2 is a number"):
        summary([], sheet)
    assert summary([], {"path": sheet, "header_row": 1}).rows["b"] == 1


def test_either_option_settles_it(write):
    a, b = write("a.csv", "1,10,20\n2,5,5\n"), write("b.csv", "1,20,10\n2,5,5\n")
    as_rows = summary(*({"path": it, "columns": ["x", "y", "z"]} for it in (a, b)))
    assert [as_rows.counts[it] for it in ("in_a_only", "same", "in_b_only")] == [1, 1, 1]
    as_headers = summary(*({"path": it, "header_row": 1} for it in (a, b)))
    assert (as_headers.rows, as_headers.counts["same"], as_headers.warnings) == ({"a": 1, "b": 1}, 1, [])


@pytest.mark.parametrize("line", ["SMITH,york", "york,smith", "smith, york", "jones,york", "smith,york,new"])
def test_first_lines_that_differ_are_refused_and_not_quoted(line, write):
    with pytest.raises(tieout.BadInput, match=f"b.csv: .*differs from that of .*a.csv.*{BOTH_WAYS}") as caught:
        summary(write("a.csv", "smith,york\nx,x\n"), write("b.csv", f"{line}\nx,x\n"))
    assert "york" not in str(caught.value)


def test_the_parts_of_one_side_must_agree_too(write, tmp_path):
    write("b/0.csv", "smith,york\nx,y\n")
    write("b/1.csv", "SMITH,york\nx,y\n")
    with pytest.raises(tieout.BadInput, match=r"1.csv: .*differs from that of"):
        summary([], tmp_path / "b")


def test_a_line_of_text_above_text_is_warned_of_unless_something_names_it(write):
    words = write("a.csv", "name,town\nsmith,york\n")
    (warning,) = summary(words, words).warnings
    assert "`columns`" in warning
    assert "`header_row = 1`" in warning
    assert summary(words, {"path": words, "header_row": 1}).warnings == []
    assert summary(words, [{"name": "smith", "town": "york"}]).warnings == []
    assert summary(words, words, skip="town").warnings == []


def test_words_above_numbers_are_a_header(write):
    prices = write("a.csv", "sku,q1,2nd try\nA-1,4,x\nA-2,NULL,y\n")
    assert (summary(prices, prices).counts["same"], summary(prices, prices).warnings) == (2, [])


def test_and_such_headers_may_differ_in_order_case_and_columns(write):
    a, b = write("a.csv", "sku,price\nx,4\n"), write("b.csv", "PRICE,sku,new\n4,x,\n5,y,\n")
    counts = summary(a, b).counts
    assert (counts["in_a_only"], counts["same"] + counts["different"], counts["in_b_only"]) == (0, 1, 1)
