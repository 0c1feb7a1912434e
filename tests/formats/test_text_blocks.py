"""The byte-level readers against Python's own parsers, on seeded random text cut at random sizes."""

import csv
import io
import random

import pytest

from tieout import BadInput
from tieout.comparison.paths import FieldPath
from tieout.comparison.values.json_text import dump_json, parse_json
from tieout.comparison.values.kinds import MISSING
from tieout.formats.blocks import Reading
from tieout.formats.columnar.shapes import CsvShape, JsonShape, batch_of
from tieout.formats.columnar.vectors import text_array
from tieout.formats.csv.blocks import csv_blocks
from tieout.formats.csv.cells import csv_lines
from tieout.formats.csv.layout import CsvLayout
from tieout.formats.json.blocks import json_blocks

SHAPE = CsvShape(",", ("k", "v", "w"))
CELLS = [
    "",
    "x",
    "é",
    " ",
    '""',
    '"a,b"',
    '"say ""hi"""',
    '"1\n2"',
    '"\r\n"',
    '5" disk',
    ' "x"',
    '""""',
]
VALUES = [
    "1",
    "-0",
    "1.5e3",
    '"a"',
    r'"\\"',
    r'"\"k\":2,"',
    r'"\ud800"',
    "null",
    "true",
    "[]",
    '[{"k":5}]',
    '{"k":{"n":1}}',
]
VALUES += ['{"n":3}', '{"n":"x","n":4}', "NaN", "-Infinity", "12345678901234567890123", '"n"', ' { "n" : 2 } ']
BROKEN = ["nul", "nullx", "Inf", "-NaN", "tru", "falsy", "01", "1.", "-", "1e", r'"\x"', r'"\u12"', '"\t"', "[1,]", '"']
BROKEN += [
    "[1 2]",
    '{"a"}',
    '{"a":1,}',
    '{"\t":1}',
    r'{"\q":1}',
    "[}",
    "+1",
    "1}{",
    '1}{"k":2',
    "\0",
    "",
    "[[1]",
    "1 1",
]
NAMES = ['"k"', '"k"', '"v"', '"w"', r'"\u006b"', '"k.n"', ' "v" ']


def failures(blocks):
    records = (lines for block in blocks for failed in block.failed for lines in failed.records("a"))
    return [parse_json(line) for lines in records for line in lines.to_pylist()]


def read_csv(text, block_bytes, skip_last=0, quote='"'):
    reading = Reading("f", [FieldPath.parse("k"), FieldPath.parse("w")], block_bytes, skip_last)
    return [read() for read in csv_blocks(io.BytesIO(text.encode()), CsvLayout(",", quote=quote), SHAPE, reading)]


@pytest.mark.parametrize("seed", range(60))
def test_csv_reads_as_the_csv_module_does(seed):
    rng = random.Random(seed)
    quote = rng.choice(['"', '"', '"', "'", "^", "\\", "]", "-"])
    swapped = str.maketrans({'"': quote, "x": "x" if quote == '"' else '"'})
    cells = [cell.translate(swapped) for cell in rng.sample(CELLS, rng.randint(2, 6))]
    records = [",".join(rng.choices(cells, k=rng.choice([3, 3, 3, 3, 0, 2, 4]))) for _ in range(30)]
    text = "".join(record + rng.choice(["\n", "\r\n"][: 1 + seed % 2]) for record in records)
    skip_last, line, expected = rng.choice([0, 0, 1, 7]), 1, []
    for record in records:
        if record.strip(","):
            expected.append((line, next(csv.reader(io.StringIO(record, newline=""), quotechar=quote))))
        line += record.count("\n") + 1
    expected = expected[: max(0, len(expected) - skip_last)]

    blocks = read_csv(text.rstrip("\r\n") if seed % 3 else text, rng.choice([1, 50, 10_000]), skip_last, quote)
    rows = [row for _, row in expected if len(row) == 3]
    assert [list(row.values()) for block in blocks for row in SHAPE.rows(block.data)] == rows
    keys = [key for block in blocks for key in zip(*(column.values() for column in block.keys), strict=True)]
    assert keys == [(row[0], row[2]) for row in rows]
    assert [it["line"] for it in failures(blocks)] == [n for n, row in expected if len(row) != 3]


def test_a_quote_that_never_closes_names_its_line():
    with pytest.raises(BadInput, match="f, line 2: a quote is never closed"):
        read_csv('1,5" disk,x\n2,"open,x\n3,y,z\n', 8)


@pytest.mark.parametrize("cell", ['"Big" sale', '"a"b"', '""x', '"a,b"c'])
def test_a_cell_with_text_after_its_quotes_is_read_as_it_stands(cell):
    (block,) = read_csv(f"{cell},{cell},{cell}\n", 100)
    assert SHAPE.rows(block.data) == [dict.fromkeys("kvw", cell)]


@pytest.mark.parametrize("block_bytes", [1, 1000])
def test_stray_quotes_that_run_rows_together_are_a_failed_row(block_bytes):
    swallowed = '1,x,"Big sale\n2,x,y\n3,x,12" pizza'
    blocks = read_csv(f'0,"two\nlines","a" b\n{swallowed}\n4,x,y\n', block_bytes)
    assert [key for block in blocks if block.keys for key in block.keys[0].values()] == ["0", "4"]
    assert [(it["line"], it["raw"]) for it in failures(blocks)] == [(3, swallowed)]


def test_written_cells_read_back():
    rows = [["", "", ""], ["a,b", '"', "\r"], ["\n", " ", '5" disk']]
    lines = csv_lines([text_array(column) for column in zip(*rows, strict=True)], ",")
    assert [list(row.values()) for row in SHAPE.rows(batch_of(lines))] == rows
    assert len(read_csv("".join(lines.to_pylist()), 100)[0].data) == len(rows)


def check_json(lines, key, block_bytes):
    path = FieldPath.parse(key)
    rows, failed = [], []
    for number, line in enumerate(lines, 1):
        try:
            rows.append(dict(parse_json(line).items()))
        except (ValueError, AttributeError):
            failed += [number] * bool(line.strip())

    def spelled(value):
        return None if value is MISSING else "0" if dump_json(value) == "-0" else dump_json(value)

    stream = io.BytesIO("\n".join(lines).encode())
    blocks = [read() for read in json_blocks(stream, Reading("f", [path], block_bytes))]
    assert [it["line"] for it in failures(blocks)] == failed, lines
    assert [spelled(key) for block in blocks for key in block.keys[0].values()] == [
        spelled(path.get(it)) for it in rows
    ]
    by_columns = []
    for block in blocks:
        columns = {name: column.values() for name, column in JsonShape().columns(block.data).items()}
        by_columns += ({name: spelled(it[row]) for name, it in columns.items()} for row in range(len(block.data)))
    present = [{name: text for name, text in row.items() if text} for row in by_columns]
    assert present == [{name: spelled(value) for name, value in row.items()} for row in rows]


@pytest.mark.parametrize("fewest_bytes", [1, 10**9], ids=["patterns", "python"])
@pytest.mark.parametrize(("key", "plain"), [("k", "1"), ("k", '"a"'), ("k.n", '{"n":1}')])
def test_odd_json_values_among_plain_rows(key, plain, fewest_bytes, monkeypatch):
    monkeypatch.setattr("tieout.formats.json.keys._FEWEST_BYTES", fewest_bytes)
    lines = []
    for value in VALUES + BROKEN:
        for name in NAMES[1:]:
            for odd in (f'{{"k":{plain},{name}:{value}}}', f'{{{name}:[{value}],"k":{plain}}}', f"{{{name}:{value}}}"):
                lines += [f'{{"k":{plain}}}', odd]
    check_json(lines, key, 10**6)


@pytest.mark.parametrize("seed", range(60))
def test_json_lines_read_as_the_json_module_does(seed):
    rng = random.Random(seed)
    values = rng.sample(VALUES, 3) * 5 + rng.sample(BROKEN, seed % 3)

    def line():
        members = (f"{rng.choice(NAMES)}:{rng.choice(values)}" for _ in range(rng.randint(0, 3)))
        return rng.choice(["{%s}"] * 9 + [" {%s}\r", "[{%s}]", "{%s", "%.0s"]) % ",".join(members)

    check_json([line() for _ in range(30)], rng.choice(["k", "k.n"]), rng.choice([1, 100, 10_000]))


@pytest.mark.parametrize("seed", range(6))
def test_tiny_rows_are_cut_into_more_blocks_and_read_the_same(seed):
    rng = random.Random(seed)
    records = rng.choices(["", ",,", "x", "1,,", '2,"\n",', '3,"' + "\n" * 900 + '",'], [30, 30, 30, 30, 30, 1], k=4000)
    text = "\n".join(records)
    cut, whole = (read_csv(text, size, skip_last=3) for size in (len(text) + 1, 10**7))
    assert len(cut) > 5 * len(whole)
    for view in (
        failures,
        lambda blocks: [row for block in blocks for row in SHAPE.rows(block.data)],
        lambda blocks: sorted((it.place, it.likeness) for block in blocks for it in block.notes.last_lines),
    ):
        assert view(cut) == view(whole)
