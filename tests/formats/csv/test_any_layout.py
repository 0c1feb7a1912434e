"""Rows that are written in any layout read back as they were, however the file is cut into blocks."""

import random

import pytest

from tests.support.layouts import written
from tieout import BadInput
from tieout.comparison.paths import FieldPath
from tieout.comparison.values.json_text import parse_json
from tieout.formats.blocks import Reading
from tieout.formats.options import ReadOptions
from tieout.formats.parts import Opening, open_part


def read(file, options, block_bytes, keys=("k", "w")):
    """The rows, their keys, and the text of each failed row by its line."""
    options = ReadOptions(**options)
    part = open_part(file, Opening(options, keys, 1, 10**6))
    reading = Reading(file.location, list(map(FieldPath.parse, keys)), block_bytes, options.skip_last)
    blocks = [it() for it in part.blocks(part.shape, reading)]
    records = (lines for block in blocks for failed in block.failed for lines in failed.records("a"))
    return (
        [row for block in blocks if len(block.data) for row in part.shape.rows(block.data)],
        [key for block in blocks for key in zip(*(column.values() for column in block.keys), strict=True)],
        {it["line"]: it["raw"] for lines in records for it in map(parse_json, lines.to_pylist())},
    )


@pytest.mark.parametrize("seed", range(120))
def test_rows_read_back(stored, seed):
    rng = random.Random(seed)
    file = written(rng)
    trailer = rng.choice(["", "END"])
    options = file.read | {"skip_last": bool(trailer)}
    rows, keys, failed = read(stored("a.csv", file.text + trailer), options, rng.choice([1, 64, 200, 10_000]))
    assert rows == file.rows
    assert keys == [(row["k"], row["w"]) for row in file.rows]
    assert failed == file.bad_lines


def by_hand(text, delimiter):
    """Text with escapes and no quotes, a character at a time."""
    rows, at = [[""]], 0
    while at < len(text):
        if text[at] == "\\":
            rows[-1][-1] += {"n": "\n"}.get(text[at + 1], text[at + 1])
            at += 2
        elif text.startswith(delimiter, at):
            rows[-1].append("")
            at += len(delimiter)
        else:
            rows[-1][-1] += text[at].strip("\n")
            rows += [[""]] * (text[at] == "\n")
            at += 1
    return rows


@pytest.mark.parametrize("seed", range(30))
def test_any_text_is_cut_from_the_left(stored, seed):
    rng = random.Random(seed)
    delimiter = rng.choice(["|", "||", "~|~", "|~"])
    text = f"a{delimiter}b\n" + "".join(rng.choices([*'|||~~\\\n\nn",\r', delimiter], k=600)) + "x\n"
    options = {"columns": ["k", "w"], "delimiter": delimiter, "escape": "\\", "quote": "none"}
    rows = read(stored("a.csv", text), options, rng.choice([1, 100, 10_000]))[0]
    expected = [row for row in by_hand(text, delimiter) if len(row) == 2]
    assert [cells for row in rows if (cells := list(row.values()))[0]] == [row for row in expected if row[0]]


@pytest.mark.parametrize("seed", range(40))
def test_any_text_gives_the_same_rows_at_any_block_size(stored, seed):
    rng = random.Random(seed)
    delimiter = rng.choice([",", "||", "~|~", "§"])
    text = f"k{delimiter}w\n" + "".join(rng.choices([*'|~\\\n\nN"",x\r', delimiter, delimiter], k=300)) + '\nx"\n'
    options = {"delimiter": delimiter, "header_row": 1} | rng.choice([{}, {"escape": "\\"}])

    def outcome(block_bytes):
        try:
            return read(stored("a.csv", text), options, block_bytes)
        except BadInput as error:
            return str(error)

    assert outcome(1) == outcome(10_000)
