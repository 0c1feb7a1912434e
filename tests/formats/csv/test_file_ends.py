"""What is said of a file that ends oddly."""

import pytest

import tieout

WIDTHS = {"widths": {"id": 1, "v": 2}}


def compare(write, text, read):
    return tieout.compare([{"id": 1, "v": "ab"}], {"path": write("b.csv", text), **read}, "id").summary


@pytest.mark.parametrize("quote", ["none", '"'])
@pytest.mark.parametrize("end", ["\\", "\\\n"])
def test_a_last_escape_is_not_called_a_quote(quote, end, write):
    with pytest.raises(tieout.BadInput, match="line 2: the `escape` at the end of a line") as caught:
        compare(write, f'id,v\n"1",ab{end}', {"quote": quote, "escape": "\\"})
    assert "quote" not in str(caught.value).partition("line 2")[2]


def test_an_open_quote_before_a_last_escape_is_still_one(write):
    with pytest.raises(tieout.BadInput, match="a quote is never closed"):
        compare(write, 'id,v\n1,"ab\\', {"escape": "\\"})


@pytest.mark.parametrize(("text", "read"), [("id,v\r\n1,ab\r\n", {}), ("1ab\r\n", WIDTHS)])
@pytest.mark.parametrize("end", ["\x1a", "\x1a\r\n"])
def test_a_ctrl_z_is_named_and_the_advice_works(text, read, end, write):
    with pytest.raises(tieout.BadInput, match=r"ends in a Ctrl-Z.*`skip_last` drops it"):
        compare(write, text + end, read)
    summary = compare(write, text + end, read | {"skip_last": 1})
    assert (summary.rows["b"], summary.counts["same"]) == (1, 1)


@pytest.mark.parametrize(
    ("text", "read"), [("id,v\n1,ab\x1a", {}), ("id\n1\n\x1a", {}), ("1ab\n\x1a", WIDTHS | {"ragged": True})]
)
def test_a_ctrl_z_that_is_read_as_data_is_warned_of(text, read, write):
    assert any("ends in a Ctrl-Z" in warning for warning in compare(write, text, read).warnings)
