"""Objects cut into columns, against Python's own parser."""

import random

import pytest

from tieout.comparison.values.json_text import dump_json, parse_json
from tieout.comparison.values.kinds import Kind
from tieout.formats.columnar.fields import columns_in
from tieout.formats.columnar.shapes import JsonShape, batch_of
from tieout.formats.columnar.vectors import text_array
from tieout.formats.json import members
from tieout.formats.json.column import members_of

NAMES = ['"a"', '"b"', r'"\u0061"', '""', '"é"', r'"q\":"', '"a_long_name_1"', '"a_long_name_2"', '"a,b"']
VALUES = ["1", "-2.50", '""', '"a,b:{"', r'"\\"', r'"\",\"a\":"', "null", "[]", '[1,{"a":2}]', '{"b":{"a":[1,2]}}']


@pytest.mark.parametrize("seed", range(60))
def test_columns_hold_what_the_objects_do(seed):
    rng = random.Random(seed)
    layouts = [rng.choices(NAMES, k=rng.randint(0, 5)) for _ in range(rng.choice([1, 2, 4, 50]))]
    spaces = rng.choice([[""], [" "], [""] * 30 + [" ", "\t\r\n"]])
    values = rng.sample(VALUES, 4)

    def spaced(text):
        return rng.choice(spaces) + text + rng.choice(spaces)

    def an_object():
        names = rng.choices(layouts, [8] + [1] * (len(layouts) - 1))[0]
        return "{" + (",".join(f"{spaced(name)}:{spaced(rng.choice(values))}" for name in names) or spaced("")) + "}"

    objects = [an_object() + "\n" * (seed % 2) for _ in range(rng.choice([0, 1, 40, 300, 300]))]
    rows = list(map(parse_json, objects))
    columns = members_of(text_array(['{"before":1}', *objects]).slice(1), lambda name: name != "b")
    assert list(columns) == list({name: 0 for row in rows for name in row if name != "b"})
    for name, column in columns.items():
        column.array.validate(full=True)
        assert column.array.to_pylist() == [dump_json(row[name]) if name in row else None for row in rows]


def test_only_the_odd_row_has_its_names_looked_up(monkeypatch):
    looked_up, by_names = [], members._by_names
    monkeypatch.setattr(members, "_by_names", lambda *it: looked_up.extend(it[1]) or by_names(*it))
    objects = ['{"b":1,"a":2}'] + [f'{{"a":{n},"b":[{n},1]}}' for n in range(99)] + ['{"a":1}'] * 50
    assert members_of(text_array(objects), bool)["a"].array.to_pylist()[:3] == ["2", "0", "1"]
    assert looked_up == [0]


def test_names_that_vary_too_much_give_no_columns():
    assert members_of(text_array(f'{{"name{n}":1}}' for n in range(500)), bool) is None


@pytest.mark.parametrize("spaces", ["", "  "])
def test_the_kinds_of_fields_are_told_without_parsing_a_value(spaces, monkeypatch):
    monkeypatch.setattr("tieout.formats.json.column.parse_json", None)
    rows = [f'{{"a":{spaces}{value},"b":null}}\n' for value in ["1"] * 40 + ["NaN", '"x"', "[1]"]]
    rows.append(f'{{"c":1,"c":{spaces}false,"d":{{}}}}\n')
    assert columns_in(JsonShape(), batch_of(text_array(rows))).kinds == {
        ("a",): {Kind.NUMBER, Kind.TEXT, Kind.LIST},
        ("b",): set(),
        ("c",): {Kind.BOOLEAN},
        ("d",): {Kind.OBJECT},
    }
