"""Nested values are compared by their leaf columns, with the results that the plain rules give."""

import json
from collections import Counter
from datetime import date, datetime, time
from decimal import Decimal
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tieout.comparison.equality import Equality
from tieout.comparison.options import CompareOptions
from tieout.comparison.paths import FieldPath
from tieout.comparison.rules import Rules
from tieout.comparison.values.json_text import parse_json, to_text
from tieout.comparison.values.kinds import MISSING
from tieout.comparison.values.spelling import Notation
from tieout.connectors.databases.text_columns import marked
from tieout.engine.diff import nested_check
from tieout.engine.diff.changes.leaves import LeafFinder
from tieout.engine.diff.inner_rules import InnerRules
from tieout.engine.diff.leaf_check import LeafCheck
from tieout.engine.diff.pair_check import PairCheck
from tieout.engine.write import samples
from tieout.formats.columnar.column import PickledColumn
from tieout.formats.columnar.nested import entries
from tieout.formats.columnar.nested.paths import values_at
from tieout.formats.columnar.shapes import CsvShape, JsonShape, TableShape, batch_of
from tieout.formats.columnar.vectors import text_array
from tieout.formats.csv.cells import csv_lines
from tieout.formats.json.documents import opened_texts

NAMES = ["a", "b", "0", 'é"😀']
LEAVES = {
    pa.int64(): [0, 1, 2],
    pa.float64(): [1.0, 1.005, 2.5, float("nan")],
    pa.decimal128(9, 2): [Decimal(1), Decimal("2.5")],
    pa.string(): ["", "ox", " OX", "1", "1,0", "1.0", "02/03/2026", "2026-03-02", "[1]", "😀"],
    pa.bool_(): [True, False],
    pa.date32(): [date(2026, 3, 2), date(2026, 3, 3)],
    pa.timestamp("us"): [datetime.fromisoformat("2026-03-02T00:00"), datetime.fromisoformat("2026-03-02T00:30")],
    pa.time64("us"): [time(1), time(2)],
    pa.binary(): [b"", b"ox"],
}
STRAYS = [None, {}, [], 1, "", "ox", [1], {"0": 1}, {"a": {"a": 1}}, {"a": []}, [[1]]]
FORMS = ["json", "json", "typed", "typed", "cells", "documents", "strings"]
NOTATIONS = [Notation()] * 5 + [Notation(","), Notation(date_format="%d/%m/%Y")]


def random_type(random, depth):
    if depth == 0 or (depth < 3 and random.random() < 0.3):
        return random.choice([*LEAVES, pa.float64(), pa.string(), pa.string()])
    inner = random_type(random, depth - 1)
    fields = [(name, random_type(random, depth - 1)) for name in random.sample(NAMES, random.randint(1, 3))]
    maps = pa.map_(random.choice([pa.string(), pa.string(), pa.int32()]), inner)
    return random.choice([pa.struct(fields), pa.struct(fields), pa.list_(inner), maps])


def random_value(random, kind, like=MISSING):
    """A value of this type, with a map as a dict. Most of it is as in `like`."""
    if like is not MISSING and random.random() < 0.85:
        if isinstance(like, list):
            return [random_value(random, kind.value_type, item) for item in like]
        if isinstance(like, dict):
            names = random.sample(list(like), len(like))
            return {name: random_value(random, member_type(kind, name), like[name]) for name in names}
        return like
    if random.random() < 0.1:
        return None
    if pa.types.is_struct(kind):
        return {it.name: random_value(random, it.type) for it in kind}
    if pa.types.is_map(kind):
        names = random.sample(NAMES if kind.key_type == pa.string() else range(3), random.randint(0, 2))
        return {name: random_value(random, kind.item_type) for name in names}
    if pa.types.is_list(kind):
        return [random_value(random, kind.value_type) for _ in range(random.randint(0, 3))]
    return random.choice(LEAVES[kind])


def member_type(kind, name):
    return kind.item_type if pa.types.is_map(kind) else kind.field(name).type


def random_path(random, kind):
    steps = ["v"]
    while kind.num_fields and (len(steps) < 2 or random.random() < 0.8):
        steps.append(random.choice(kind.names if pa.types.is_struct(kind) else ["a", "0", "0", "1"]))
        kind = kind.value_type if pa.types.is_list(kind) else member_type(kind, steps[-1])
    return ".".join(steps)


def spelled(random, value):
    """JSON in any spacing, escapes and spelling of numbers, now and then with something of another kind in it."""
    if random.random() < 0.02:
        value = random.choice(STRAYS)
    space = random.choice(["", "", " "])
    if isinstance(value, dict):
        members = [(str(name), item) for name, item in value.items() if random.random() < 0.97]
        members = [(name, 7) for name, _ in members if random.random() < 0.03] + members
        inside = (f"{json.dumps(name, ensure_ascii=not space)}{space}:{spelled(random, it)}" for name, it in members)
        return "{" + space + f",{space}".join(inside) + "}"
    if isinstance(value, list):
        return "[" + f"{space},".join(spelled(random, item) for item in value) + space + "]"
    if type(value) in (int, Decimal):
        return f"{value}{random.choice(['', '', 'e0'])}"
    return json.dumps(value, default=to_text, ensure_ascii=not space)


def stored(random, value, kind):
    """A value as Arrow takes it. Some maps repeat a name."""
    if isinstance(value, list):
        return [stored(random, item, kind.value_type) for item in value]
    if not isinstance(value, dict):
        return value
    members = [(name, stored(random, item, member_type(kind, name))) for name, item in value.items()]
    return dict(members) if pa.types.is_struct(kind) else members * (1 + (random.random() < 0.03))


def table(array, metadata=None):
    shape = TableShape(pa.schema([pa.field("v", array.type, metadata=metadata)]))
    return shape, pa.RecordBatch.from_arrays([array.cast(shape.schema.types[0])], schema=shape.schema)


def side(random, form, values, kind):
    if form == "typed":
        return table(pa.array([stored(random, value, kind) for value in values], kind))
    texts = [None if value is None else spelled(random, value) for value in values]
    if form == "json":
        lines = ("{}\n" if random.random() < 0.05 else f'{{"v":{text or "null"}}}\n' for text in texts)
        return JsonShape(), batch_of(text_array(lines))
    texts = [text and random.choice([text] * 20 + [text[:-1], f" {text}", "{1,2}"]) for text in texts]
    if form == "cells":
        return CsvShape(",", ("v",)), batch_of(csv_lines([text_array(text or "" for text in texts)], ","))
    return table(pa.array(texts, pa.string()), marked("json") if form == "documents" else None)


def random_rules(random, kind):
    def paths():
        return [random_path(random, kind) for _ in range(random.choice([0, 0, 1, 2]))]

    options = {name: random.random() < 0.3 for name in ("fuzzy", "trim", "ignore_case")}
    options |= {"skip": paths(), "tolerance": {path: random.choice(["0.01", "1", "1%", "1d"]) for path in paths()}}
    options["only"] = [path for path in paths() + ["v"] * (random.random() < 0.1) if path not in options["skip"]]
    return Rules(CompareOptions.parse({"key": "k"} | options), *random.choices(NOTATIONS, k=2))


def check_random_case(seed, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(entries, "_FREQUENT", random.choice([5, 500]))
    monkeypatch.setattr(nested_check, "_RUN_VALUES", random.choice([23, 1000, 1000]))
    kind = random_type(random, 3)
    ours = [random_value(random, kind) for _ in range(40)]
    theirs = [random_value(random, kind, value) for value in ours]
    (a, x), (b, y) = (side(random, random.choice(FORMS), values, kind) for values in (ours, theirs))
    rules = random_rules(random, kind)

    differs, fields = PairCheck(rules, a, b)(x, y)

    pairs = list(zip(a.rows(x), b.rows(y), strict=True))
    expected = [rules.differences(*pair) for pair in pairs]
    assert [pairs[row] for row in np.flatnonzero(differs != list(map(bool, expected)))] == [], seed
    assert {name: it.count for name, it in fields.items()} == Counter(name for names in expected for name in names)
    if changed := fields.get("v"):
        by_columns = {(it.path, pair) for it in changed.cells for pair in it.pairs.tolist()}
        finder = LeafFinder(rules, LeafCheck(rules), InnerRules.of(rules))
        by_rows = (finder.in_rows("v", n, *pairs[row]) for n, row in enumerate(np.flatnonzero(differs)))
        assert by_columns | {it[:2] for it in changed.values} == {it[:2] for some in by_rows for it in some}, seed
    path = FieldPath.parse(random_path(random, kind))
    found = values_at(a.columns(x)["v"], path.steps[1:]).values()
    assert repr(found) == repr([path.get(row) for row, _ in pairs]), seed


@pytest.mark.parametrize("seeds", [range(80), pytest.param(range(80, 700), marks=pytest.mark.long)], ids=str)
def test_pairs_differ_just_where_the_rules_say(seeds, monkeypatch):
    for seed in seeds:
        check_random_case(seed, monkeypatch)


def test_only_valid_json_is_opened():
    random = Random(1)
    tokens = [*"{}[],:", "[", "]", '"a"', '"a":', '"a":', "1", "1,", " ", "01", '"\\x"', "nul", "[]", "{}", '{"a":']
    texts = [random.choice("[{") + "".join(random.choices(tokens, k=random.randint(0, 5))) for _ in range(9000)]
    texts = [text + random.choice("]}") for text in texts]
    sound = ['{"a":[1,{"b":2,"c":[]},3],"d":{"e":"}"}}', '[[1,2],{"a":1,"b":[3,4]},5]']
    texts += [
        text[:at] + it + text[at + cut :]
        for text in sound
        for at in range(1, len(text) - 1)
        for it in ["", *tokens]
        for cut in (0, 1, 4)
        if at + cut < len(text)
    ]
    texts += ["[1],2", "[1],[2]", "1", '"[1]"', ""]

    def is_structure(text):
        try:
            return isinstance(parse_json(text), dict | list)
        except ValueError:
            return False

    found = np.isin(np.arange(len(texts)), opened_texts(text_array(texts))[0])
    assert [text for text, valid in zip(texts, found, strict=True) if valid != is_structure(text)] == []
    assert found.sum() > 300
    assert not len(opened_texts(text_array(["[" * 300 + "]" * 300, "[1e99999999999999999999]"]))[0])


def person(number, changed=False):
    """B's has its members in another order, and differs deep inside in every third row."""
    lines = [{"sku": f"s{index}", "n": number + (changed and number % 3 == 0)} for index in range(1 + number % 2)]
    geo = {"lat": number + changed * 1e-5, "at": f"{number}{changed}"} if number % 5 else None
    members = [("lines", lines), ("geo", geo), ("tags", {f"t{number}": 1, f"u{number}": 2})]
    return dict(members[::-1] if changed else members)


def people(form, changed):
    values = [person(number, changed) for number in range(60)]
    if form == "typed":
        members = [pa.array([it[name] for it in values]) for name in ("lines", "geo")]
        members.append(pa.array([it["tags"] for it in values], pa.map_(pa.string(), pa.int8())))
        return table(pa.StructArray.from_arrays(members, ["lines", "geo", "tags"]))
    if form == "json":
        return JsonShape(), batch_of(text_array(json.dumps({"v": value}) + "\n" for value in values))
    texts = text_array(map(json.dumps, values))
    if form == "cells":
        return CsvShape(",", ("v",)), batch_of(csv_lines([texts], ","))
    return table(texts, marked("json"))


@pytest.mark.parametrize("options", [{"skip": "v.geo.at", "tolerance": {"v.geo.lat": 0.01}}, {"only": "v.lines.0"}])
@pytest.mark.parametrize("b", ["json", "typed", "documents"])
@pytest.mark.parametrize("a", ["json", "typed", "documents", "cells"])
def test_everyday_nested_data_never_reaches_python(a, b, options, monkeypatch):
    (a, x), (b, y) = people(a, False), people(b, True)
    check = PairCheck(Rules(CompareOptions.parse({"key": "k"} | options)), a, b)
    monkeypatch.setattr(Rules, "differences", lambda *_: pytest.fail("A row went to the rules."))
    monkeypatch.setattr(
        Equality, "strictly_equal", lambda _, *values: values[0] in (None, "") or pytest.fail(str(values))
    )

    differs, fields = check(x, y)

    assert (np.flatnonzero(differs).tolist(), list(fields), fields["v"].count) == (list(range(0, 60, 3)), ["v"], 20)


def test_items_are_compared_by_columns(monkeypatch):
    x, y = (
        batch_of(text_array(json.dumps({"json": person(number, changed)}) + "\n" for number in range(60)))
        for changed in (False, True)
    )
    check = PairCheck(Rules(CompareOptions.parse({"key": "k", "items": True})), JsonShape(), JsonShape())
    monkeypatch.setattr(Rules, "differences", lambda *_: pytest.fail("A row went to the rules."))

    assert {name: it.count for name, it in check(x, y)[1].items()} == {"lines": 20, "geo": 48}


@pytest.mark.parametrize("extra_column", [False, True])
def test_a_key_inside_a_struct_is_read_as_a_column(tmp_path, monkeypatch, extra_column):
    rows = [{"who": {"ids": [number]}} for number in range(4)]
    (tmp_path / "a").mkdir()
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a" / "1.parquet")
    odd = [{"who": who} | ({"more": 1} if extra_column else {}) for who in (None, {"ids": []}, {"ids": [9]})]
    pq.write_table(pa.Table.from_pylist(odd), tmp_path / "a" / "2.parquet")
    (tmp_path / "b.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows[1:]))
    pickled = PickledColumn.of
    monkeypatch.setattr(PickledColumn, "of", lambda values: pytest.fail(str(values)) if values else pickled(values))

    counts = tieout.compare(tmp_path / "a", tmp_path / "b.jsonl", key="who.ids[0]").summary.counts

    assert (counts["in_a_only"], counts["same"], counts["in_b_only"]) == (4, 3, 0)


@pytest.mark.parametrize("extension", ["jsonl", "parquet"])
def test_a_row_of_very_many_values_is_counted_but_is_no_sample(tmp_path, monkeypatch, extension):
    monkeypatch.setattr(samples, "_MOST_SAMPLE_VALUES", 50)
    for last, name in enumerate("ab"):
        rows = [{"k": 1, "v": {"w": [[0] * 99, [last]]}}, {"k": 2, "v": {"w": [[last]]}}]
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / f"{name}.parquet")

    summary = tieout.compare(*(tmp_path / f"{name}.{extension}" for name in "ab"), key="k").summary

    assert (summary.fields, [example.key for example in summary.examples]) == ({"v": 2}, ["2"])
