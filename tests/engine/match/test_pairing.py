"""Pairing against the plain rules where it is hardest: frequent keys, loose keys and colliding hashes."""

import csv
import random

import numpy as np
import pytest

from tieout.comparison.rules import Rules
from tieout.comparison.values.kinds import Cell
from tieout.engine.match import matching
from tieout.engine.read import loading
from tieout.engine.split import split_rows

SPELLINGS = ["1", "01", "1.0", "true", "TRUE", "2", "ox"]
"""Under fuzzy, "01" matches "1" and "1" matches "true", but "01" does not match "true"."""


def write_side(path, keys):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("k", "n"), *((key, f"{path.stem}{number}") for number, key in enumerate(keys))])
    return path


def check(make_task, tmp_path, a, b, **options):
    paths = write_side(tmp_path / "a.csv", a), write_side(tmp_path / "b.csv", b)
    task = make_task(*paths, resolve="both", **options)
    tally, rows = split_rows(task)
    keys = Rules(task.options).keys
    a_keys, b_keys = ([(Cell(key),) for key in side] for side in (a, b))
    pairs = keys.pair(a_keys, b_keys)
    assert [(row["input1"]["n"], row["input2"]["n"]) for row in rows["different"]] == [
        (f"a{i}", f"b{j}") for i, j in pairs
    ]
    for index, (name, side) in enumerate((("a", a_keys), ("b", b_keys))):
        unpaired = sorted(set(range(len(side))) - {pair[index] for pair in pairs})
        assert [row["n"] for row in rows[f"in_{name}_only"]] == [f"{name}{number}" for number in unpaired]
        assert tally.duplicate_keys[name] == len(keys.repeats(side))
        assert tally.duplicate_examples[name] == [side[number] for number in keys.repeats(side)[:5]]


def skewed(rng, count, frequent):
    return [rng.choice(frequent) if rng.random() < 0.7 else str(rng.randrange(10, 90)) for _ in range(count)]


@pytest.mark.parametrize("memory", [None, 100_000, 500_000])
@pytest.mark.parametrize(("matches", "sizes"), [("first", (600, 500)), ("all", (60, 50)), ("all", (3, 900))])
@pytest.mark.parametrize("fuzzy", [False, True])
def test_frequent_keys(make_task, tmp_path, memory, matches, sizes, fuzzy):
    rng = random.Random(repr((memory, matches, sizes)))
    a, b = (skewed(rng, size, SPELLINGS if fuzzy else ["1"]) for size in sizes)
    check(make_task, tmp_path, a, b, memory=memory, matches=matches, fuzzy=fuzzy)


@pytest.mark.parametrize("memory", [None, 50_000])
@pytest.mark.parametrize("matches", ["first", "all"])
def test_colliding_hashes_change_nothing(make_task, tmp_path, monkeypatch, memory, matches):
    hasher = loading.KeyHasher.__call__
    monkeypatch.setattr(loading.KeyHasher, "__call__", lambda *given: hasher(*given) & np.uint64(7 << 61))
    rng = random.Random(matches)
    a, b = ([str(rng.randrange(60)) for _ in range(40)] for _ in "ab")
    check(make_task, tmp_path, a, b, memory=memory, matches=matches)


def test_one_frequent_key_is_never_held_whole(make_task, tmp_path, monkeypatch):
    sizes, pair_bucket = [], matching.pair_bucket

    def counted(a, b, hashes, *rest):
        sizes.append(len(hashes))
        pair_bucket(a, b, hashes, *rest)

    monkeypatch.setattr(matching, "pair_bucket", counted)
    keys = skewed(random.Random(0), 6000, [""])
    check(make_task, tmp_path, keys, keys[::-1], memory=2_000_000)
    assert 0 < max(sizes) < keys.count("") / 4
