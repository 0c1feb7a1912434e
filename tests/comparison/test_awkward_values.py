"""Every awkward value against every other: the engine's shortcuts must agree with the rules applied row by row."""

import csv
from datetime import date, time
from decimal import Decimal
from itertools import pairwise, product

import pyarrow as pa
import pytest

import tieout
from tieout.comparison.options import CompareOptions
from tieout.comparison.rules import Rules
from tieout.comparison.values.json_text import dump_json, parse_json
from tieout.comparison.values.kinds import Cell
from tieout.comparison.values.spelling import Notation
from tieout.formats.columnar.arrow_values import values_of

pytestmark = pytest.mark.slow

NUMBERS = [
    *("0", "-0", "0.0", "1", "1.0", "1E0", "1.5", "1.50", "1.51", "-1", "0.1", "0.10000000000000001"),
    *("1e-400", "1e400", "10e399", "1e22", "9007199254740993"),
]
TEXTS = [
    *NUMBERS,
    *("+1", "01", "1.", ".1", "1,5", "1,50", "1_0", "0x1", "١", "NaN", "nan", "inf", "-Infinity"),
    *("true", "FALSE", "null", "ox", "OX", "ß", "SS", "ſs", "[]", "[1]", "[1.0]", "{}"),
    *("", " ", " 1", "1\n", "\x1fox", "ox\0", '{"x": 1}', " [1]", "1" + "0" * 22, "1" + "0" * 39, "1e39", "12:00"),
    *("1970-01-02", "02/01/1970", "2/1/1970", "01/02/1970", "19700102", "1970-02-30", "1970-01-02 00:00"),
    *("1970-01-02T00:00:00Z", "1970-01-02t01:00:00+01", "1970-01-02T00:00:00.000000001", "1970-01-02T00:00:00,0"),
]
LITERALS = [*NUMBERS, *map(dump_json, TEXTS), "true", "false", "null", "[]", "[ 1 ]", "{}", '{"x":1.0}', '"\\u006fx"']
DAY = 86_400
ARRAYS = [
    pa.array([1, 2**64 - 1], pa.uint64()),
    pa.array([0, 1, -1, 2**53 + 1, 19700102, None]),
    pa.array([0.0, -0.0, 1.0, 1.5, 1.51, 0.1, 1e22, 1e39, 2.0**53, float("nan"), float("inf"), float("-inf"), None]),
    pa.array([1.0, 0.1, 1.51, 1e22, float("nan")], pa.float32()),
    pa.array([Decimal(0), Decimal("1.5"), Decimal("0.1"), Decimal(10**22), None], pa.decimal128(38, 9)),
    pa.array([True, False, None]),
    pa.array([date(1970, 1, 2), date(1970, 2, 1), None]),
    pa.array([DAY, 0, None], pa.timestamp("s", "Asia/Tokyo")),
    pa.array([DAY * 10**9, DAY * 10**9 + 1, -1], pa.timestamp("ns")),
    pa.array([time(12), None]),
    pa.array([b"ox", b"", None]),
    pa.array([[], [1], [None], None]),
    pa.array([{"x": 1}, {"x": None}, None]),
    pa.nulls(1),
    pa.array([*TEXTS[::3], "ox", None]),
]
SOURCES = {"csv": [TEXTS], "jsonl": [LITERALS], "table": ARRAYS}
SETTINGS = {
    "strict": ({}, {}, {}),
    "loose": ({"fuzzy": True, "trim": True, "ignore_case": True}, {}, {}),
    "notations": ({}, {"date_format": "%m/%d/%Y"}, {"decimal": ",", "date_format": "%d/%m/%Y"}),
}
FORMATS = [
    ("csv", "csv"),
    ("csv", "jsonl"),
    ("jsonl", "jsonl"),
    ("table", "csv"),
    ("jsonl", "table"),
    ("table", "table"),
]


def meetings(formats):
    """The pairs of columns to compare. A typed column meets all text, but of typed ones only its like neighbours."""
    if formats == ("table", "table"):
        return [*zip(ARRAYS, ARRAYS, strict=True), *pairwise(ARRAYS)]
    return product(*map(SOURCES.get, formats))


def side(format, values, picks, path, read):
    """A side whose row n holds one of the values in `v`, and those values as the rules see them."""
    if format == "table":
        column = values.take(pa.array(picks))
        return pa.table({"n": range(len(picks)), "v": column}), values_of(column)
    picked = [values[pick] for pick in picks]
    with path.open("w", newline="", encoding="utf-8") as file:
        if format == "csv":
            csv.writer(file).writerows([("n", "v"), *enumerate(picked)])
        else:
            file.writelines(f'{{"n":{n},"v":{literal}}}\n' for n, literal in enumerate(picked))
    return {"path": path, "format": format, **read}, list(map(Cell if format == "csv" else parse_json, picked))


def rules_for(formats, options, *reads):
    notations = (Notation(**({} if format == "table" else read)) for format, read in zip(formats, reads, strict=True))
    return Rules(CompareOptions.parse(options), *notations)


@pytest.mark.parametrize("formats", FORMATS, ids="-".join)
@pytest.mark.parametrize(
    "setting",
    [
        *SETTINGS.values(),
        ({"tolerance": {"v": 0.01}}, {}, {"decimal": ","}),
        ({"tolerance": {"v": "12h"}}, {}, {"date_format": "%d/%m/%Y"}),
    ],
    ids=[*SETTINGS, "tolerance", "duration"],
)
def test_as_values(formats, setting, tmp_path):
    options, a_read, b_read = setting
    rules = rules_for(formats, options | {"key": "n"}, a_read, b_read)
    for ours, theirs in meetings(formats):
        a_picks, b_picks = zip(*product(range(len(ours)), range(len(theirs))), strict=True)
        a, xs = side(formats[0], ours, a_picks, tmp_path / "a", a_read)
        b, ys = side(formats[1], theirs, b_picks, tmp_path / "b", b_read)
        try:
            found = {int(row["n"]) for row in tieout.compare(a, b, "n", **options).same}
        except tieout.BadInput as refusal:
            assert "the tolerance for" in str(refusal) and formats == ("table", "table")
            continue
        wrong = [
            (x, y) for n, (x, y) in enumerate(zip(xs, ys, strict=True)) if rules.field_equal("v", x, y) != (n in found)
        ]
        assert not wrong, wrong


@pytest.mark.parametrize("formats", FORMATS, ids="-".join)
@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_as_keys(formats, setting, tmp_path):
    options, a_read, b_read = setting
    keys = rules_for(formats, options | {"key": "v"}, a_read, b_read).keys
    for ours, theirs in meetings(formats):
        a, xs = side(formats[0], ours, range(len(ours)), tmp_path / "a", a_read)
        b, ys = side(formats[1], theirs, range(len(theirs)), tmp_path / "b", b_read)
        result = tieout.compare(a, b, "v", **options, matches="all", resolve="both")
        found = {(int(row["input1"]["n"]), int(row["input2"]["n"])) for row in result.different}
        found |= {(int(row["n"]),) * 2 for row in result.same}
        wrong = [
            (x, y)
            for (i, x), (j, y) in product(enumerate(xs), enumerate(ys))
            if keys.match(keys.from_values([x], "a"), keys.from_values([y], "b")) != ((i, j) in found)
        ]
        assert not wrong, wrong
        repeats = {
            name: len(keys.repeats([keys.from_values([x], name) for x in it])) for name, it in (("a", xs), ("b", ys))
        }
        assert result.summary.duplicate_keys == repeats
