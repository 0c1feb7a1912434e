"""Sides with their own `null`, `thousands`, `timezone` and `scale`, and `key = "*"`, against the plain definition."""

import os
from itertools import product

import pytest

import tieout
from tests.support.definition import OUTPUTS, identical
from tests.support.spelled import spelled_case

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("TIEOUT_SEEDS", 8)))


@pytest.mark.parametrize("seeds", [SEEDS[1:2], pytest.param(SEEDS, marks=pytest.mark.long)], ids=["one", "all"])
@pytest.mark.parametrize("formats", [*product(("csv", "jsonl", "parquet"), repeat=2)], ids="-".join)
def test_spelled_files_follow_the_definition(formats, seeds, tmp_path, tiny_budgets):
    for seed in seeds:
        case = spelled_case(seed, formats, tmp_path)
        print(f"seed {seed}: {case.sides} {case.options}")
        expected, memory = case.expected(), None if seed % 3 else tiny_budgets[2]
        result = tieout.compare(*case.sides, **case.options, memory=memory)
        for output in OUTPUTS:
            assert identical(getattr(result, output), expected.rows[output]), output
        assert (result.summary.fields, result.summary.duplicate_keys) == (expected.fields, expected.duplicate_keys)
