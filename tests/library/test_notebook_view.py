"""What a notebook shows of a `Comparison`."""

import shutil
from xml.etree import ElementTree

import pytest

import tieout

A = [{"id": 1, "boat": "Heron"}, {"id": 2, "boat": "Tern"}]
B = [{"id": 2, "boat": "TERN"}, {"id": 3, "boat": "Auk"}]


def view_of(a, b, **options):
    return ElementTree.fromstring(tieout.compare(a, b, key="id", **options)._repr_html_())


def tables_in(view):
    return [[["".join(cell.itertext()) for cell in row] for row in table] for table in view.iter("table")]


def test_counts_warnings_fields_and_examples_with_no_output_read(tmp_path):
    result = tieout.compare(A, B, key="id", out=tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    view = ElementTree.fromstring(result._repr_html_())
    assert tables_in(view) == [
        [["In A only", "Same", "Different", "In B only"], ["1", "0", "1", "1"]],
        [["Changed field", "Rows"], ["boat", "1"]],
        [["Example key", "Field", "A", "B"], ["2", "boat", "Tern", "TERN"]],
    ]
    assert 'Warning: "boat" differs only in upper and lower case' in "".join(view.itertext())


@pytest.mark.parametrize(
    ("a", "b", "headline"),
    [
        (A, A, "No differences."),
        (A, A[:1], "1 difference: 1 in A only."),
        (A, B, "Rejected. 3 differences: 1 in A only, 1 different, 1 in B only."),
        ([], B, "A has no rows. 2 differences: 2 in B only."),
        ([], [], "Nothing was compared: neither side has any rows."),
        (A, [*A, "no row"], "1 row could not be read. No differences among the readable rows."),
        (A, ["no row"], "1 row could not be read. B has no readable rows. 2 differences: 2 in A only."),
    ],
)
def test_the_headline_is_true(a, b, headline):
    assert view_of(a, b, on_error="continue", fail_over={"different": 0})[0].text == headline


def test_users_text_stays_text_where_mathjax_does_not_look():
    text = "<script>$x$</script> &amp; \\(y\\)"
    view = view_of([{"id": text, text: text}] * 2, [{"id": text, text: "new"}])
    assert tables_in(view)[2][1] == [text, text, text, "new"]
    assert {element.tag for element in view.iter()} == {"div", "table", "tr", "th", "td", "b", "code"}
    assert {element.tag for element in view.iter() if "$" in f"{element.text}{element.tail}"} == {"code"}


def test_no_values_with_no_samples():
    shown = "".join(view_of(A * 2, B, samples=0).itertext())
    assert "boat" in shown
    assert not any(value in shown for value in ("Heron", "Tern", "TERN", "Auk"))


def test_a_long_list_of_fields_is_cut_and_says_so():
    a, b = ([{"id": 1} | {f"f{number}": value for number in range(25)}] for value in (1, 2))
    view = view_of(a, b)
    assert len(tables_in(view)[1]) == 11
    assert "And 15 more changed fields." in "".join(view.itertext())
