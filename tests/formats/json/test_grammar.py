"""The check of whole blocks and the search for their keys, against Python's own parser."""

import io
import json
import random

import pytest

from tieout.comparison.paths import FieldPath
from tieout.comparison.values.json_text import dump_json, parse_json
from tieout.comparison.values.kinds import MISSING
from tieout.formats.blocks import Reading
from tieout.formats.columnar.vectors import text_array
from tieout.formats.json import blocks, keys
from tieout.formats.json.grammar import nesting_of, valid_objects

LONG = "x" * 150
NAMES = ['"k"', '"n"', '"v"', r'"\u006b"', '"k.n"', '"0"', '"kk"', '"é"', r'"\u00E9"', r'"\"k"', '""', f'"{LONG}"']
SCALARS = ["0", "-0", "7", "-12.50", "0.5", "1e5", "2.5E-10", "1e+300", "9" * 17, "true", "false", "null", "NaN"]
SCALARS += ["Infinity", "-Infinity", '""', '"a"', r'"\\"', r'"\"k\":[1,"', r'"\ud800\n\/"', '"é {"', f'"{LONG}"']
DAMAGE = [*'{}[]",:\\ \t\r\0-+.0019eEtnuI/xé', "", "", "", "null", '"k"', "{}", "[]"]


def valid_rows(rng, count):
    scalars, names = rng.sample(SCALARS, rng.randint(1, 8)), NAMES[:3] + rng.sample(NAMES, 2)
    spaces, deepest = rng.choice([[""], [""], ["", " "], ["", "", "\t", "\r", " " * 140]]), rng.choice([0, 1, 2, 5])

    def listed(texts):
        return ",".join(rng.choice(spaces) + text + rng.choice(spaces) for text in texts) or rng.choice(spaces)

    def value(depth):
        if depth >= deepest or rng.random() < 0.5:
            return rng.choice(scalars)
        return rng.choice([an_object, a_list])(depth + 1)

    def a_list(depth):
        return f"[{listed(value(depth) for _ in range(rng.randint(0, 3)))}]"

    def an_object(depth):
        members = (listed([name]) + ":" + listed([value(depth)]) for name in rng.sample(names, rng.randint(0, 3)))
        return f"{{{listed(members)}}}"

    return [an_object(0) for _ in range(count)]


def damaged(rng, row):
    for _ in range(rng.choice([0, 1, 1, 1, 2])):
        at = rng.randrange(len(row) + 1)
        row = row[:at] + rng.choice(DAMAGE) + row[at + rng.randint(0, 1) :]
    return row


def is_object(text):
    try:
        return text[:1] + text[-1:] == "{}" and json.loads(text) is not None
    except ValueError:
        return False


def doubtful(rows):
    lines = text_array(row + "\n" for row in rows)
    return (~valid_objects(lines, nesting_of(lines))).tolist()


def read(rows, *names, **settings):
    reading = Reading("f", list(map(FieldPath.parse, names)), 10**8, **settings)
    return [job() for job in blocks.json_blocks(io.BytesIO("\n".join(rows).encode()), reading)]


@pytest.fixture(autouse=True)
def _patterns_for_few_rows(monkeypatch):
    monkeypatch.setattr(keys, "_FEWEST_BYTES", 1)


@pytest.fixture
def by_python(monkeypatch):
    """The rows that Python has had to read."""
    seen, original = [], blocks._keys_by_python
    monkeypatch.setattr(blocks, "_keys_by_python", lambda text, *it: seen.append(text[:-1]) or original(text, *it))
    return seen


@pytest.mark.parametrize("seed", range(24))
def test_no_broken_row_passes_and_no_whole_one_suffers_for_it(seed):
    rng = random.Random(seed)
    whole = valid_rows(rng, 300)
    rows = [damaged(rng, row) for row in whole]
    for before, row, doubted in zip(whole, rows, doubtful(rows), strict=True):
        assert not doubted if row == before else doubted or is_object(row), row


@pytest.mark.parametrize("value", ["[}", "{]", "[{]}", "[}{]", "{][}", "1}{", '1},{"b":2', "[1]]", "[[1]", '["a":1]'])
def test_brackets_must_pair_up(value):
    assert doubtful(['{"a":[{}]}', f'{{"a":{value}}}', '{"a":[[]]}']) == [False, True, False]


def test_deep_rows_and_long_exponents_are_left_to_python():
    rows = [f'{{"a":{"[" * depth}{"]" * depth}}}' for depth in (29, 30, 64)] + ['{"a":1e-999}', '{"a":1e-1000}']
    assert doubtful(rows) == [False, True, True, False, True]


@pytest.mark.parametrize("seed", range(24))
def test_keys_are_those_that_the_paths_give(seed):
    rng = random.Random(seed)
    rows = [damaged(rng, row) if seed % 2 else row for row in valid_rows(rng, 200)]
    names = rng.choice([["k"], ["k"], ["é"], ["k.n"], ["n", "k"], ["v.k", "n"], ["k", "k.n", "v[0]", "n.1.k", LONG]])
    found = read(rows, *names)
    parsed = [parse_json(row) for row in rows if is_object(row.strip(" \t\r"))]

    def spelled(value):
        return None if value is MISSING else dump_json(value).replace("-0", "0")

    for index, path in enumerate(map(FieldPath.parse, names)):
        values = [value for block in found for value in block.keys[index].values()]
        assert list(map(spelled, values)) == [spelled(path.get(row)) for row in parsed]


def test_only_odd_rows_are_read_by_python(by_python):
    odd = ['{"k":1,}', '{"k":"open}', '{"k":1,"k":2}', '{"k":[}']
    usual = [f'{{"v": [NaN, {{"k": 1}}], "k": {key}}}\r' for key in SCALARS] + ["{}", '{"k":{"n":[1]}}']
    found = read(usual + odd + usual, "k", "k.n.0")
    assert sum(len(block.data) for block in found) == 2 * len(usual) + 1
    assert by_python == odd


def test_only_rows_that_may_be_no_items_are_read_by_python(by_python):
    odd = ['{"json":1}', '{"k":1}', '{"json":{"k":3},"binary":[]}']
    items = ['{"json":{"k":1}}', '{"k":5,"binary":null,"json":{"k":2}}', '{"json":{},"binary":{}}']
    (block,) = read(items + odd, "k", item_fault=lambda _: "no item")
    assert (block.keys[0].values(), by_python) == ([1, 2, MISSING], odd)


def test_a_giant_row_is_checked_without_building_its_value(by_python):
    (block, *_) = read(['{"v":[' + "1.5," * 300_000 + '2],"k":7}'], "k")
    assert (block.keys[0].values(), by_python) == ([7], [])


@pytest.mark.parametrize("key", ["k", "v.k"])
def test_a_search_is_not_misled_by_what_looks_like_the_key(key):
    decoys = ['"k":0', r'"\u006b":0', r'"\"k":0', '"w":"k"', r'"w":"\"k\":0"', '"w":{"k":0}', '"w":[{"k" :0}]']
    decoys += ['"v.k":0', '"v":{"k":0}', '"v":0', '"kk":0', '"":0']
    places = ['{%s,"k":7,"v":{"k":7}}', '{"k":7,"v":{"k":7},%s}', '{"v":{%s,"k":7},"k":7}', '{"v":{"k":7,%s},"k":7}']
    rows = ['{"k":7,"v":{"k":7}}', *(place % decoy for place in [*places, "{%s}"] for decoy in decoys)]
    (block,) = read(rows, key)
    assert block.keys[0].values() == [FieldPath.parse(key).get(json.loads(row)) for row in rows]


def test_usual_rows_are_not_cut_into_fields(monkeypatch):
    monkeypatch.setattr(keys, "_KeyCutter", None)
    row = {"né": ["é\n", {"x": None}], "who": {"age": 1.5, "name": "é\\"}, "id": True, "more": {"id": 1}}
    (block,) = read([json.dumps(row)] * 3, "id", "who.name")
    assert [column.values() for column in block.keys] == [[True] * 3, ["é\\"] * 3]
