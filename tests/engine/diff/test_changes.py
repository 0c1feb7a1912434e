"""Each changed leaf has its count, examples, commonest changes and totals, from the whole file and in bounded room."""

import json
from decimal import Decimal
from random import Random

import pyarrow as pa
import pytest

from tests.support.changes import OPTIONS, assert_as_defined, compared, random_sides, stored
from tieout.comparison.changes.found import CommonChange, Example, FieldChanges, Totals
from tieout.comparison.values.kinds import MISSING
from tieout.connectors.databases.text_columns import marked
from tieout.engine.diff.changes import digest, pair_sample
from tieout.engine.runtime.spill import Spill

NESTED_FORMS = ["jsonl", "parquet", "parts", "dicts"]


def tables(old, new, kind=None):
    return (pa.table({"k": range(len(it)), "v": pa.array(it, kind)}) for it in (old, new))


def only_change(old, new, kind=None, **options):
    (found,) = compared(*tables(old, new, kind), key="k", **options)[1].changes
    return found


def json_sides(folder, old, new):
    return (
        stored(folder, name, [{"k": k} | it for k, it in enumerate(rows)], "jsonl")
        for name, rows in zip("ab", (old, new), strict=True)
    )


@pytest.fixture
def small_batches(monkeypatch):
    """Many batches from few rows."""
    monkeypatch.setattr("tieout.engine.runtime.budget._LARGEST_STRETCH", 6_000)


@pytest.mark.parametrize("seeds", [range(3), pytest.param(range(3, 30), marks=pytest.mark.long)], ids=str)
def test_changes_are_as_defined_however_the_rows_are_batched(seeds, tmp_path, monkeypatch):
    for seed in seeds:
        random, folder = Random(seed), tmp_path / str(seed)
        folder.mkdir()
        nested = seed % 3 > 0
        a, b = random_sides(random, random.choice([12, 120]), nested)
        forms = random.choices(NESTED_FORMS, k=2) if nested else ["csv", random.choice(["csv", "parquet", "jsonl"])]
        sides = [stored(folder, *it) for it in zip("ab", (a, b), forms, strict=True)]
        options = OPTIONS if nested else {"key": "k"}
        with monkeypatch.context() as patched:
            patched.setattr("tieout.formats.columnar.nested.entries._FREQUENT", random.choice([5, 500]))
            patched.setattr("tieout.engine.diff.nested_check._RUN_VALUES", random.choice([23, 1000]))
            whole = compared(*sides, **options)[1]
        with monkeypatch.context() as patched:
            patched.setattr("tieout.engine.runtime.budget._LARGEST_STRETCH", 4_000)
            patched.setattr("tieout.engine.split.Spill", lambda _, *sizes: Spill(0, *sizes))
            spilled = compared(*sides, **options)[1]

        assert_as_defined(whole.changes, a, b)
        assert (spilled.changes, spilled.changed_pairs) == (whole.changes, whole.changed_pairs), seed


def test_examples_come_from_all_over_and_the_last_row_s_field_has_one():
    count = 20_000
    a = pa.table({"k": range(count), "often": [0] * count, "once": ["x"] * count})
    b = pa.table({"k": range(count), "often": [1] * count, "once": ["x"] * (count - 1) + ["y"]})

    summary, tally = compared(a, b, key="k")

    often, once = tally.changes
    assert once == FieldChanges("once", "once", 1, (Example((count - 1,), "x", "y"),))
    assert often.commonest == (CommonChange(0, 1, count),)
    assert max(it.key[0] for it in often.examples) > count // 2
    keys = [row["k"] for row, _ in tally.changed_pairs]
    assert keys == sorted(keys) and keys[-1] == count - 1 and len(keys) <= 2000
    assert {key * 10 // count for key in keys} == set(range(10))
    assert {it.field for it in summary.examples} == {"often", "once"}
    assert max(int(it.key) for it in summary.examples if it.field == "often") > count // 3


@pytest.mark.parametrize("is_mostly_rounding", [False, True])
def test_warnings_judge_the_whole_file_and_no_other_field_skews_them(is_mostly_rounding):
    count, first = 30_000, 2_000
    old = [n + 0.123456 for n in range(count)]
    new = [round(it, 2) if (n >= first) == is_mostly_rounding else it + 7 + n % 9 for n, it in enumerate(old)]
    a = pa.table({"k": range(count), "v": old, "early": [0] * count})
    b = pa.table({"k": range(count), "v": new, "early": [n * (n < first) for n in range(count)]})

    warnings = compared(a, b, key="k")[0].warnings

    assert any('"v" differs only in rounding' in it for it in warnings) == is_mostly_rounding


def test_a_common_change_stands_out_among_endless_others(small_batches):
    found = only_change([0 if n % 4 == 0 else n for n in range(3000)], [-1 if n % 4 == 0 else -n for n in range(3000)])

    (common,) = found.commonest
    assert (common.a, common.b, common.is_exact) == (0, -1, False) and 700 < common.count <= 750


@pytest.mark.parametrize("repeats", [0, 500])
def test_a_large_batch_is_counted_only_if_some_change_is_common(repeats):
    old = [0] * repeats + [1, *range(1, 9000)]
    assert only_change(old, [it + 1 for it in old]).commonest == (CommonChange(0, 1, 500, False),) * bool(repeats)


@pytest.mark.parametrize(
    ("old", "new", "kind", "expected"),
    [
        ([0.1] * 10, [0.1 + 0.2] * 10, None, ("1", "3", 10, "0.20000000000000004")),
        ([0.1, 0.7], [0.2, 0.1], pa.float32(), ("0.8", "0.3", 2, "-0.6")),
        ([1e308, 1e308], [-1e308, 1.0], None, ("2e308", -(10**308) + 1, 2, "-2e308")),
        ([2**63 - 1] * 20, [2**63 - 2] * 19 + [2**63 - 4], None, (20 * (2**63 - 1), 20 * (2**63 - 2) - 2, 20, -3)),
        ([1.0, 2.0, 3.0, None], [float("nan"), float("inf"), 5.0, 4.0], None, (6, 9, 4, 2)),
        ([None, 2], [1, None], None, (2, 1, 2, None)),
        (
            [Decimal("9" * 36 + ".99")] * 2,
            [Decimal("0.01")] * 2,
            None,
            ("1" + "9" * 36 + ".98", "0.02", 2, "-" + "9" * 36 + ".98"),
        ),
        (["1e999999999", "1e-5", "+2"], ["1", "n/a", "2.50"], None, ("2.00001", "3.5", 3, "0.5")),
        (["1.5e-0005"], ["0.30000000000000004"], None, ("0.000015", "0.30000000000000004", 1, "0.29998500000000004")),
        (["1.5e-3"], ["2026-03-02"], None, ("0.0015", 0, 1, None)),
        (["a", "b", "1"], ["c", "d", "2"], None, None),
        ([True], [False], None, None),
    ],
)
def test_totals_are_exact(old, new, kind, expected):
    totals = only_change(old, new, kind).totals

    found = totals and (totals.a, totals.b, totals.pairs, totals.largest_gap)
    assert found == (expected and tuple(None if it is None else Decimal(it) for it in expected))


@pytest.mark.parametrize(("second", "sums"), [("€2,00", ("1236.50", "1.50")), ("$2,00", None)])
def test_totals_follow_the_side_s_notation_and_never_mix_currencies(tmp_path, second, sums):
    (tmp_path / "a.csv").write_text(f"k;v\n1;€1.234,50\n2;{second}\n")
    (tmp_path / "b.csv").write_text("k,v\n1,100\n2,50\n")
    a = {"path": str(tmp_path / "a.csv"), "delimiter": ";", "decimal": ",", "thousands": "."}

    (found,) = compared(a, {"path": str(tmp_path / "b.csv"), "scale": {"v": 0.01}}, key="k")[1].changes

    assert (found.totals and (str(found.totals.a), str(found.totals.b))) == sums


def test_a_database_s_documents_are_opened_to_their_leaves():
    schema = pa.schema([("k", pa.int64()), pa.field("v", pa.string(), metadata=marked("json"))])
    documents = ({"at": 1, "a.b": [{"n": 1}]}, {"at": 2, "a.b": [{"n": 3}], "new": None})
    a, b = (pa.table([[1], [json.dumps(it)]], schema=schema) for it in documents)

    changes = compared(a, b, key="k", skip="v.at")[1].changes

    assert [(it.path, it.field, *it.examples) for it in changes] == [
        ("v.new", "v", Example((1,), MISSING, None)),
        ('v["a.b"][].n', "v", Example((1,), 1, 3)),
    ]


@pytest.mark.parametrize("is_batched", [False, pytest.param(True, marks=pytest.mark.long)])
def test_endless_names_are_folded_into_their_object(tmp_path, request, is_batched):
    if is_batched:
        request.getfixturevalue("small_batches")
    old, new = ([{"v": {"n": it, "by": {f"u{n}": {"age": it}}}} for n in range(560)] for it in (1, 2))

    changes = {it.path: it for it in compared(*json_sides(tmp_path, old, new), key="k")[1].changes}

    named, rest = changes.pop("v.n"), changes.pop("v.by.*")
    assert (named.count, named.is_estimate, named.totals.b) == (560, False, 1120)
    assert rest.is_estimate and rest.examples and not rest.totals
    assert len(changes) <= 50 and rest.count + sum(it.count for it in changes.values()) == 560


def test_of_too_many_fields_those_that_changed_least_are_only_counted(tmp_path, monkeypatch, small_batches):
    monkeypatch.setattr(digest, "MOST_LEAVES", 20)
    monkeypatch.setattr(digest, "_LEAVES_OF_A_CROWD", 5)
    old, new = ([{"often": it, f"u{n}": it} for n in range(300)] for it in (1, 2))

    summary, tally = compared(*json_sides(tmp_path, old, new), key="k")

    assert {it.path: it.count for it in tally.changes} == summary.fields
    assert tally.changes[0].totals.b == 600
    assert sum(bool(it.examples) for it in tally.changes) <= 20


def test_long_values_are_cut_around_their_difference_and_few_large_rows_are_kept(monkeypatch):
    monkeypatch.setattr(pair_sample, "_MOST_BYTES", 400_000)
    old, new = ([f"{'é' * 9000}{word}{'z' * 9000}"] * 20 + [""] * 2000 for word in ("OLD", "NEW"))

    tally = compared(*tables(old, new), key="k")[1]

    (found,) = tally.changes
    for it in (*found.examples, *found.commonest):
        assert "éOLDz" in it.a and "éNEWz" in it.b and len(it.a) < 2100 and it.a[0] == it.a[-1] == "…"
    assert found.examples[0].is_cut and found.commonest[0].count == 20
    assert 0 < len(tally.changed_pairs) < 10


def test_values_too_large_to_show_are_not_taken_for_one_change(monkeypatch):
    monkeypatch.setattr("tieout.engine.write.samples._MOST_SAMPLE_VALUES", 100)

    found = only_change([[1] * 300, [2] * 300], [[1] * 301, [2] * 301])

    assert found.commonest == () and [it.is_cut for it in found.examples] == [True, True]


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_batch_of_many_flags_leaves_room_to_note_each_one(monkeypatch, small_batches, is_nested):
    batches, add = [], digest.Digest.add
    monkeypatch.setattr(digest.Digest, "add", lambda own, it: (batches.append(it.sample.places), add(own, it)))
    a, b = ({f"f{n}": [it] * 200 for n in range(20)} for it in (True, False))
    if is_nested:
        a, b = ({"v": pa.table(it).to_struct_array()} for it in (a, b))

    changes = compared(*(pa.table({"k": range(200)} | it) for it in (a, b)), key="k")[1].changes

    assert [it.commonest for it in changes] == [(CommonChange(True, False, 200),)] * 20
    assert max(map(len, batches)) * 20 * 4 <= 6_000


def test_long_lists_are_added_up_in_runs_and_their_pair_counts_once(monkeypatch):
    monkeypatch.setattr("tieout.engine.diff.nested_check._RUN_VALUES", 10)
    monkeypatch.setattr("tieout.engine.diff.changes.leaf_digest._MOST_CELLS", 30)

    found = only_change([[1] * 20] * 3, [[2] * 20, [2] * 20, [2] * 19 + [9]])

    assert (found.path, found.count, found.commonest) == ("v[]", 3, (CommonChange(1, 2, 2, False),))
    assert found.totals == Totals(60, 127, 3, 8, Example((2,), 1, 9))


def test_with_no_samples_there_are_only_columns_and_counts():
    assert only_change([{"n": 1}] * 3, [{"n": 2}] * 3, samples=0) == FieldChanges("v", "v", 3)
