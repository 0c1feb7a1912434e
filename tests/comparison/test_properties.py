"""The engine against the plain definition of the rules, on seeded random files.

For a longer search, set TIEOUT_SEEDS to the number of cases for each pair of formats.
"""

import os
import random
import tempfile
from collections import Counter
from itertools import cycle, product
from pathlib import Path
from unittest.mock import Mock

import pytest

import tieout
from tests.support.datasets import holds, random_case, read_rows
from tests.support.definition import OUTPUTS, Refused, Untyped, identical

pytestmark = [pytest.mark.slow, pytest.mark.long]

SEEDS = range(int(os.environ.get("TIEOUT_SEEDS", 12)))
MAIN_FORMATS = ("csv", "jsonl", "parquet")
FORMAT_PAIRS = [*product(MAIN_FORMATS, repeat=2), ("tsv", "csv"), ("json", "jsonl")]
OUTPUT_FORMATS = (*MAIN_FORMATS, "tsv", "json")


def pick(choices, *seed):
    return random.Random(repr(seed)).choice(choices)


def cases(formats, folder, seeds=SEEDS, rows=30):
    """Yields random cases. One that the definition refuses is not yielded: tieout must refuse it too."""
    for seed in seeds:
        case = random_case(seed, *formats, rows=rows)
        here = folder / str(seed)
        here.mkdir()
        paths = case.a.write(here, "a"), case.b.write(here, "b")
        print(f"seed {seed}: {paths} {case.options}")
        try:
            expected = case.expected()
        except Refused as refusal:
            with pytest.raises(tieout.BadInput, match=str(refusal)):
                tieout.compare(*paths, **case.options)
        else:
            yield seed, case, paths, expected, here / "out"


def check_summary(summary, case, expected):
    assert summary.counts == expected.counts | {"error": 0}
    assert summary.rows == {"a": len(case.a.rows), "b": len(case.b.rows)}
    assert summary.fields == expected.fields
    assert summary.duplicate_keys == expected.duplicate_keys


def check_files(summary, case, expected):
    for output, path in summary.outputs.items():
        sources = {"in_b_only": [case.b], "different": [case.a, case.b]}.get(output, [case.a])
        reshaped = output == "different" and case.options.get("resolve") in ("mix", "both")
        unchanged = path.endswith(("json", "jsonl")) and all(side.format != "parquet" for side in sources)
        unchanged |= not reshaped and all(
            path.endswith(side.format) and side.types == sources[0].types for side in sources
        )
        for written, row in zip(read_rows(path), expected.rows[output], strict=True):
            assert (identical if unchanged else holds)(written, row), f"{output}: {written} should be {row}"


@pytest.mark.parametrize("formats", FORMAT_PAIRS, ids="-".join)
def test_files_follow_the_definition(formats, tmp_path):
    for seed, case, paths, expected, out in cases(formats, tmp_path):
        output_format = pick([None, None, None, *OUTPUT_FORMATS], seed, formats)
        summary = tieout.compare(*paths, **case.options, out=out, output_format=output_format).summary
        check_summary(summary, case, expected)
        check_files(summary, case, expected)


@pytest.mark.parametrize("formats", FORMAT_PAIRS, ids="-".join)
def test_rows_in_memory_follow_the_definition(formats, tmp_path):
    for _, case, paths, expected, _ in cases(formats, tmp_path, [-1 - seed for seed in SEEDS[::2]]):
        a = case.a.rows if case.a.format == "jsonl" else paths[0]
        result = tieout.compare(a, paths[1], **case.options)
        check_summary(result.summary, case, expected)
        for output in OUTPUTS:
            assert identical(getattr(result, output), expected.rows[output]), output


@pytest.mark.parametrize("formats", FORMAT_PAIRS[:9], ids="-".join)
def test_spilling_batch_size_and_concurrency_change_nothing(formats, tmp_path, tiny_budgets, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", spill_file := Mock(wraps=tempfile.TemporaryFile))
    budgets = cycle(tiny_budgets)
    for seed, case, paths, expected, out in cases(formats, tmp_path, [1000 + seed for seed in SEEDS[::4]], rows=50):
        roomy = tieout.compare(*paths, **case.options, out=out / "roomy").summary
        limits = {"memory": next(budgets), "concurrency": pick((1, 2, 7), seed)}
        tight = tieout.compare(*paths, **case.options, **limits, out=out / "tight").summary
        check_summary(tight, case, expected)
        check_files(tight, case, expected)
        assert (tight.warnings, tight.examples) == (roomy.warnings, roomy.examples)
        for output in OUTPUTS:
            read = read_rows if formats[0] == "parquet" else lambda path: Path(path).read_bytes()
            assert read(tight.outputs[output]) == read(roomy.outputs[output])
    assert spill_file.called


@pytest.mark.parametrize("formats", FORMAT_PAIRS[:9], ids="-".join)
def test_no_row_is_lost_or_repeated(formats, tmp_path, tiny_budgets):
    """Each row carries its own number, so every pair is Different and shows which two rows it joined."""
    for seed in SEEDS[::6]:
        case = random_case(2000 + seed, *formats, rows=120)
        for name, side in (("a", case.a), ("b", case.b)):
            side.rows = [row | {"note": Untyped(f"{name}{number}")} for number, row in enumerate(side.rows)]
        options = {name: case.options.get(name) for name in ("fuzzy", "trim", "ignore_case")}
        paths = case.a.write(tmp_path, "a"), case.b.write(tmp_path, "b")
        options |= {"resolve": "both", "output_format": "jsonl", "memory": pick(tiny_budgets[1:], seed, formats)}
        result = tieout.compare(*paths, case.options["key"][0], **options, out=tmp_path / "out")
        rows = [*result.in_a_only, *result.in_b_only, *(row for pair in result.different for row in pair.values())]
        assert Counter(row["note"] for row in rows) == Counter(row["note"] for row in case.a.rows + case.b.rows)


@pytest.mark.parametrize("format", OUTPUT_FORMATS)
def test_a_file_equals_itself(format, tmp_path, tiny_budgets):
    for seed in SEEDS[::3]:
        case = random_case(3000 + seed, format, format, rows=100)
        rows = case.a.rows = [row for row in case.a.rows if "k" in row]
        path = case.a.write(tmp_path, "a")
        options = case.options | {"key": "k", "matches": "first", "memory": pick([None, *tiny_budgets[1:]], seed)}
        options.pop("tolerance", None)  # It was chosen to suit B's types too.
        summary = tieout.compare(path, path, **options, out=tmp_path / "out").summary
        assert summary.differences == 0, seed
        assert identical(read_rows(summary.outputs["same"]), rows), seed


@pytest.mark.parametrize(
    ("name", "header", "row", "keys"),
    [(".csv", "k,n\n", "%s,%d\n", ["ox", "ox ", " OX"]), (".jsonl", "", '{"k":%s,"n":%d}\n', ["1.0", "1.00", "1e0"])],
)
def test_a_frequent_key_in_several_spellings_pairs_in_order(name, header, row, keys, write, tiny_budgets):
    a, b = (write(side + name, header + "".join(row % (pick(keys, side, n), n) for n in range(300))) for side in "ab")
    summary = tieout.compare(a, b, "k", trim=True, ignore_case=True, memory=tiny_budgets[-1]).summary
    assert (summary.counts["same"], summary.duplicate_keys["a"]) == (300, 299)
