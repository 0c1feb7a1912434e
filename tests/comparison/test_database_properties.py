"""The engine against the plain definition, for every value of a database's columns against every other column's.

Each pair of columns is tried with one of the options. Set TIEOUT_SEEDS to anything to try all of them.
"""

import os
from functools import partial
from itertools import combinations_with_replacement, product

import pytest

import tieout
from tests.support.database_values import CELLS, MARKED, PLAIN
from tests.support.definition import Definition, Refused
from tieout.engine.column_rules import key_hash

pytestmark = pytest.mark.long

EVERY = MARKED | PLAIN
PAIRS = [
    *combinations_with_replacement(MARKED, 2),
    *product(MARKED, PLAIN),
    *(("csv", name) for name, column in PLAIN.items() if column is not CELLS),
]
OPTIONS = [{"fuzzy": True}, {"trim": True, "ignore_case": True}, {"tolerance": {"v": 0.5}}, {"tolerance": {"v": "1h"}}]


def settings(number):
    """No options, and one of the others in turn, with the sides swapped."""
    others = OPTIONS if "TIEOUT_SEEDS" in os.environ else [OPTIONS[number % len(OPTIONS)]]
    return [({}, 1), *((options, -1) for options in others)]


@pytest.mark.parametrize("names", PAIRS, ids="-".join)
def test_values_and_keys_follow_the_definition(names, tmp_path, monkeypatch):
    for options, order in settings(PAIRS.index(names)):
        a, b = (EVERY[name] for name in names[::order])
        check_values(a, b, options, tmp_path)
        if "tolerance" not in options:
            with monkeypatch.context() as patch:
                if order < 0:  # Spark deals rows by hashes that do not know the other side's type.
                    patch.setattr(key_hash, "_hasher", lambda rules, *_: partial(hashed_as_on_spark, rules))
                check_keys(a, b, options, tmp_path)


def hashed_as_on_spark(rules, column, side):
    return key_hash.coarse_hashes([column], rules, side)


def check_values(a, b, options, folder):
    if "tolerance" in options and PLAIN["duration"] in (a, b):
        return  # The definition's tolerances do not cover durations.
    pairs = list(product(a.values, b.values))
    definition = Definition(["n"], **options)
    try:
        definition.refuse_misfit_tolerances([{"v": value} for value in a.values + b.values], [])
    except Refused:
        return
    paths = a.write(folder / "a", [x for x, _ in pairs]), b.write(folder / "b", [y for _, y in pairs])
    same = {int(row["n"]) for row in tieout.compare(*paths, "n", **options, samples=0).same}
    limit = options.get("tolerance", {}).get("v")
    for number, (x, y) in enumerate(pairs):
        expected = definition.equal(x, y, definition.fuzzy) or bool(limit and definition.tolerated(limit, x, y))
        assert (number in same) == expected, (x, y, options)


def check_keys(a, b, options, folder):
    paths = a.write(folder / "a", a.values), b.write(folder / "b", b.values)
    result = tieout.compare(*paths, "v", **options, matches="all", resolve="both", samples=0)
    found = {(int(row["input1"]["n"]), int(row["input2"]["n"])) for row in result.different}
    found |= {(int(row["n"]),) * 2 for row in result.same}
    definition = Definition(["v"], **options)
    for (i, x), (j, y) in product(enumerate(a.values), enumerate(b.values)):
        assert ((i, j) in found) == definition.match([x], [y]), (x, y, options)
