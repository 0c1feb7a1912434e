"""Whole-array answers against the plain rules, for every pair from a pool of awkward values."""

from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from tieout.comparison.options import CompareOptions
from tieout.comparison.rules import Rules
from tieout.comparison.tolerance import Tolerance
from tieout.comparison.values.json_text import dump_json, parse_json, to_text
from tieout.comparison.values.kinds import MISSING
from tieout.comparison.values.spelling import Notation
from tieout.engine.column_rules.key_hash import KeyHasher, coarse_hashes
from tieout.engine.column_rules.value_check import ValueCheck
from tieout.formats.columnar.column import CellColumn, PickledColumn, Tag
from tieout.formats.columnar.shapes import CsvShape, JsonShape, PickledShape, TableShape
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.vectors import text_array
from tieout.formats.json.column import JsonColumn

pytestmark = [pytest.mark.slow, pytest.mark.long]

NOON = datetime.fromisoformat("2026-03-02T12:00:00")
TEXTS = [
    *("", " ", "ox", " OX\u2003", "straße", "STRASSE", "true", "TRUE", "false", "[1]", " [1]", '{"a":1}', "[]", "t\n"),
    *("0", "-0", "1", "7", "007", "+7", "7.", "7.0", "7,0", "7,01", "7.01", "7.010000000000000001", ".7e1", " 7", "٧"),
    *("0.1", "0.10000000000000001", "9007199254740993", "1e400", "1e-400", "NaN", "-inf", "1" * 45, "1e44", "x" * 300),
    *("2026-03-02", "02/03/2026", "2/3/2026", "20260302", "2026-03-02 12:00:00", "2026-03-02T13:00:00.000+01:00"),
    *("2026-03-02T12:00:00.000000001", "2026-03-02t12:00z", "12:00", "2026-03-02T12:00:01Z"),
]
JSON = [None, "null", "true", "false", "0", "1", "7", "7.0", "7.01", "70e-1", "0.1", "0.10000000000000001", "NaN"]
JSON += [
    "9007199254740993",
    "1e400",
    "[]",
    "[1]",
    "[1.0]",
    "{}",
    '{"a": 1}',
    r'"\u006fx"',
    r'"\ud83d"',
    r'"\ud83d\ude00"',
]
JSON += map(dump_json, ["", "ox", "OX ", "7", "007", "7,0", "true", "😀", "2026-03-02", "02/03/2026", "[1]"])
TYPED = {
    pa.string(): ["", "ox", "OX ", "7", "7.0", "7,0", "true", "02/03/2026", "2026-03-02", 'a"\\\n'],
    pa.int64(): [0, 1, 7, -7, 20260302, 2**53 + 1],
    pa.uint8(): [0, 7, 249],
    pa.float64(): [0.0, -0.0, 7.0, 7.01, 0.1, 1e-5, 1e10, 123456789012.5, 2.0**53, 1e44, float("nan"), float("-inf")],
    pa.float32(): [0.1, 7.0, 7.01],
    pa.decimal128(30, 18): [Decimal(text) for text in ("0", "7", "7.01", "0.1", "1e-18", "7.010000000000000001")],
    pa.bool_(): [True, False],
    pa.date32(): [date(2026, 3, 2), date(1, 1, 1), 5_000_000],
    pa.timestamp("s"): [NOON, NOON.replace(hour=0), NOON.replace(year=999), 10**12],
    pa.timestamp("ns", "Asia/Tokyo"): [1772452800 * 10**9 + nanos for nanos in (0, 1, 5000)] + [-1],
    pa.time32("s"): [time(12)],
    pa.binary(): [b"", b"ox"],
    pa.list_(pa.float64()): [[], [1.0], [None], [1.0, float("nan")]],
    pa.struct([("a", pa.int64())]): [{"a": 1}, {"a": None}],
    pa.map_(pa.string(), pa.int64()): [[], [("a", 1)], [("a", 1), ("a", 2)]],
    pa.null(): [],
}
CELLS = CsvShape(",", ("k",)), CellColumn(text_array(TEXTS))
OTHERS = [
    (JsonShape(), JsonColumn(text_array(JSON))),
    (PickledShape(), PickledColumn.of([MISSING, None, "", "ox", "7", 7, 7.0, True, NOON, [1]])),
    *((TableShape(pa.schema({"k": kind})), TypedColumn(pa.array([*it, None], kind))) for kind, it in TYPED.items()),
]
DAY_FIRST = Notation(date_format="%d/%m/%Y")
SETTINGS = {
    "strict": ({}, Notation(), Notation()),
    "fuzzy": ({"fuzzy": True}, Notation(), Notation()),
    "folded": ({"trim": True, "ignore_case": True}, Notation(), Notation()),
    "fuzzy and folded": ({"fuzzy": True, "trim": True, "ignore_case": True}, Notation(), Notation()),
    "tolerance": ({"tolerance": {"v": "0.01"}}, Notation(), Notation()),
    "share": ({"tolerance": {"v": "1%"}, "fuzzy": True}, Notation(","), Notation()),
    "duration": ({"tolerance": {"v": "1s"}}, DAY_FIRST, Notation()),
    "commas": ({}, Notation(), Notation(",")),
    "one date format": ({"trim": True}, DAY_FIRST, DAY_FIRST),
    "two date formats": ({}, DAY_FIRST, Notation(",", "%Y%m%d")),
}


def crossed(setting):
    """Each pair of columns, as two longer ones that hold every pair of their values."""
    for (a, x), (b, y) in product([CELLS, *OTHERS], repeat=2):
        tags = {*x.tags(), *y.tags()}
        if setting not in ("strict", "fuzzy", "duration") and not (
            tags & {Tag.CELL, Tag.TEXT} or tags == {Tag.NUMBER, Tag.NULL}
        ):
            continue  # The other options act only on text and numbers.
        ours, theirs = np.divmod(np.arange(len(x) * len(y)), len(y))
        yield a, b, x.take(ours), y.take(theirs)


def rules_for(setting):
    options, *notations = SETTINGS[setting]
    return Rules(CompareOptions.parse({"key": "k"} | options), *notations)


@pytest.mark.parametrize("setting", SETTINGS)
def test_values_differ_just_where_the_rules_say(setting):
    rules = rules_for(setting)
    tolerance = Tolerance.parse(text) if (text := rules.options.tolerance.get("v")) else None
    check = ValueCheck(rules, partial(rules.field_equal, "v"), tolerance)
    for _, _, x, y in crossed(setting):
        verdicts = zip(x.values(), y.values(), check.differs(x, y), strict=True)
        assert [(p, q) for p, q, differs in verdicts if differs == rules.field_equal("v", p, q)] == []


@pytest.mark.parametrize("setting", [name for name, (options, *_) in SETTINGS.items() if "tolerance" not in options])
def test_keys_that_match_share_their_hash(setting):
    rules = rules_for(setting)
    keys = rules.keys
    for a, b, x, y in crossed(setting):
        for hashes in (KeyHasher(rules, a, b), lambda columns, side: coarse_hashes(columns, rules, side)):
            apart = np.flatnonzero((hashes([x], "a") != hashes([y], "b")) & x.present() & y.present())
            pairs = zip(x.take(apart).values(), y.take(apart).values(), strict=True)
            assert [
                (p, q) for p, q in pairs if keys.match(keys.from_values([p], "a"), keys.from_values([q], "b"))
            ] == []


def test_hashes_tell_ordinary_keys_apart():
    keys = [
        form.format(number) for number in range(5000) for form in ("{}", "a long common start {}", "{}" + "x" * 300)
    ]
    assert len(set(coarse_hashes([CellColumn(text_array(keys))], rules_for("strict"), "a"))) == len(keys)


@pytest.mark.parametrize("column", [CELLS[1], *(column for _, column in OTHERS)], ids=lambda it: str(it.array.type))
def test_texts_are_spelled_as_the_rules_spell_them(column):
    for some in (column, type(column)(column.array.slice(1))):
        assert some.texts() == text_array(map(to_text, some.values()))
        written = [None if text is None else dump_json(parse_json(text)) for text in some.json_texts().to_pylist()]
        assert written == [None if value is MISSING else dump_json(value) for value in some.values()]


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (["4.50", "007", "1.25"], ["4.5", "7", "1.5"], {"fuzzy": True}),
        (["1.10", "2.00", "3.00"], ["1.11", "2.001", "3.02"], {"tolerance": {"v": "0.01"}}),
        ([" Ox", "É", "elk"], ["ox", "é", "ant"], {"trim": True, "ignore_case": True}),
        (["2026-03-02 12:00:00", "2026-03-02T13:00:00+01:00", "2026-03-02 12:00:01"], pa.array([NOON] * 3), {}),
        (["7", "0.1", "8"], pa.array([7.0, 0.1, 7.0]), {}),
    ],
)
def test_everyday_differences_never_reach_python(ours, theirs, options):
    rules = Rules(CompareOptions.parse({"key": "k"} | options))
    tolerance = Tolerance.parse("0.01") if "tolerance" in options else None
    y = CellColumn(text_array(theirs)) if isinstance(theirs, list) else TypedColumn(theirs)
    check = ValueCheck(rules, lambda *values: pytest.fail(f"{values} went one by one"), tolerance)
    assert check.differs(CellColumn(text_array(ours)), y).tolist() == [False, False, True]
