"""JSON objects with no line ends between them, as Amazon Data Firehose writes them."""

import gzip
import json

import pytest

from tieout import BadInput
from tieout.formats.json import back_to_back

ROWS = [{"sku": n, "v": value} for n, value in enumerate(["}{", '"}\\', {"a": [{}, {}]}, "é\n", None])]
LINES = "a.jsonl", "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.mark.parametrize("chunk", [1, 1000])
@pytest.mark.parametrize("name", ["b.json", "b.jsonl", "b.json.gz"])
@pytest.mark.parametrize("gaps", [[""] * 5, [" ", "\n", "", "\r\n", "\n"]])
def test_they_read_as_json_lines(compare, monkeypatch, chunk, name, gaps):
    monkeypatch.setattr(back_to_back, "CHUNK_BYTES", chunk)
    text = "".join(json.dumps(row) + gap for row, gap in zip(ROWS, gaps, strict=True)).encode()
    result = compare(LINES, (name, gzip.compress(text) if name.endswith(".gz") else text))
    assert (result.same, result.summary.differences, result.summary.warnings) == (ROWS, 0, [])


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ('{"sku":3', "after item 2, a JSON object is not whole"),
        ('}{"sku":3}', "after item 2, a JSON object is not whole"),
        ("END", "after item 2, a JSON object is not whole"),
        ('{"sku":"\n"}', "a JSON object is not whole"),
        ('{"sku":}', "item 3: "),
        ('x{"sku":3}', "item 3: "),
    ],
)
def test_what_is_no_object_is_never_passed_over(compare, rest, message):
    with pytest.raises(BadInput, match=message):
        compare(LINES, ("b.jsonl", '{"sku":1}{"sku":2}' + rest))


def test_braces_in_a_string_leave_a_file_of_lines_as_that(compare):
    with pytest.raises(BadInput, match="line 2: "):
        compare(LINES, ("b.jsonl", '{"sku":"}{"}\n{"sku":\n'))
