"""Parts that differ, and a caller's dicts, go by whole columns and give what their rows give one by one."""

from collections import Counter
from datetime import UTC, date, timedelta, timezone
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import tieout
from tests.support.drift import NOON, OPTIONS, drifting_case, outcome_of
from tieout.comparison.rules import Rules
from tieout.comparison.values.kinds import MISSING, Cell
from tieout.errors import BadInput
from tieout.formats.columnar import shapes
from tieout.formats.columnar.varied import joining, python_values
from tieout.formats.columnar.varied.column import VariedColumn
from tieout.formats.columnar.varied.shape import VariedShape

MORE_SEEDS = [pytest.param(seed, marks=pytest.mark.long) for seed in range(12, 55)]
VALUES = {
    "n": [1, 1.0, 2.5, -0.0, 2**70, True, "1", Decimal("1.00"), Decimal("-0"), Decimal("1E+3"), Decimal("9" * 40)],
    "text": ["", "ox", " OX", Cell(""), Cell("1"), "é", b"ox"],
    "at": [NOON, NOON.replace(tzinfo=UTC), NOON.replace(tzinfo=timezone(timedelta(hours=2))), date(2026, 3, 2)],
    "point": [{"x": 1}, {"x": 1.0, "y": "ox"}, [1]],
    "flag": [True, False],
}


def outcome(a, b, out, options):
    try:
        return outcome_of(tieout.compare(a, b, out=out, **options))
    except BadInput as refusal:
        return str(refusal)


def go_row_by_row(monkeypatch):
    monkeypatch.setattr(joining, "_MOST_PADDING", 0)
    monkeypatch.setattr(shapes.PickledShape, "columns", shapes.Shape.columns)
    monkeypatch.setattr(python_values, "_converted", pickled)


def pickled(rows, values, *_):
    return [(rows, python_values.PickledColumn.of(values))]


@pytest.mark.parametrize("seed", [*range(12), 233, *MORE_SEEDS])
def test_parts_give_what_their_rows_give(tmp_path, monkeypatch, seed):
    a, b, options = drifting_case(seed, tmp_path)
    by_columns = outcome(a, b, tmp_path / "columns", options)
    go_row_by_row(monkeypatch)
    assert by_columns == outcome(a, b, tmp_path / "rows", options)


@pytest.mark.parametrize("seed", [*range(6), *MORE_SEEDS])
def test_dicts_give_what_their_rows_give(tmp_path, monkeypatch, seed):
    rng = Random(seed)
    pools = {name: rng.sample([*values, None], rng.randint(1, 3)) for name, values in VALUES.items()}

    def row(number):
        fields = [(name, rng.choice(pool)) for name, pool in pools.items() if rng.random() < 0.95]
        fields.append(("id", rng.choice([number] * 9 + [str(number), float(number), None])))
        return dict(fields if rng.random() < 0.9 else fields[::-1])

    a, b = ([row(number) for number in rng.sample(range(30), 25)] for _ in "ab")
    options = {"key": ["id"], "output_format": rng.choice(["csv", "jsonl", "parquet"])} | rng.choice(OPTIONS)
    by_columns = outcome(a, b, tmp_path / "columns", options)
    go_row_by_row(monkeypatch)
    assert by_columns == outcome(a, b, tmp_path / "rows", options)


def test_a_column_gives_back_the_values_that_it_was_made_of():
    values = [*(value for pool in VALUES.values() for value in pool), None, MISSING, "\ud800", *range(40)]
    for column in (python_values.column_of_values(values), python_values.key_column_of(values)):
        assert repr(VariedColumn(column.array).values()) == repr(values)
        assert list(map(type, column.values())) == list(map(type, values))


def table(start, **more):
    ids = range(start, start + 600)
    return pa.table({"id": ids, "price": [it / 4 for it in ids], "name": [f"n{it}" for it in ids], **more})


@pytest.fixture
def by_rows(monkeypatch):
    """Counts the pairs, keys and values that go through Python. Only one row of each output is kept as a sample."""
    calls = Counter()
    monkeypatch.setattr("tieout.engine.write.outputs.MAX_SAMPLES", 1)

    def count(owner, name, size=lambda *_: 1):
        plain = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.update({name: size(*given)}) or plain(*given))

    count(Rules, "differences")
    count(Rules, "field_equal")
    count(tieout.comparison.keys.Keys, "from_values")
    for shape in (shapes.CsvShape, shapes.JsonShape, shapes.TableShape):
        count(shape, "rows", lambda _, batch: len(batch))
    return calls


@pytest.mark.parametrize("output_format", ["csv", "jsonl"])
@pytest.mark.parametrize("resolve", ["b", "both"])
def test_parts_that_differ_do_not_go_row_by_row(tmp_path, by_rows, output_format, resolve):
    narrow = table(1200).cast(pa.schema({"id": pa.int32(), "price": pa.decimal128(9, 2), "name": pa.string()}))
    for side, extra in (("a", "x"), ("b", "y")):
        (tmp_path / side).mkdir()
        pq.write_table(table(0), tmp_path / side / "0.parquet")
        pyarrow.csv.write_csv(table(600, extra=[extra] * 600), tmp_path / side / "1.csv")
        pq.write_table(narrow.select([2, 0, 1]) if side == "a" else table(1200), tmp_path / side / "2.parquet")
    options = {"key": "id", "output_format": output_format, "resolve": resolve, "samples": 1}
    summary = tieout.compare(tmp_path / "a", tmp_path / "b", out=tmp_path / "out", **options).summary
    assert (summary.counts["same"], summary.fields) == (1200, {"extra": 600})
    assert by_rows.total() < 100, by_rows


def test_dicts_do_not_go_row_by_row(by_rows):
    a, b = table(0).to_pylist(), table(0).to_pylist()
    b[7] |= {"price": 2**70, "note": ["odd"]}
    assert tieout.compare(a, b, key="id", samples=1).summary.fields == {"note": 1, "price": 1}
    assert by_rows.total() < 100, by_rows


def test_an_empty_cell_is_absent_only_where_one_row_is_not_from_csv(write):
    write("a/1.csv", "id,note\n1,\n2,\n3,\n")
    write("b/1.csv", "id\n1\n")
    write("b/2.csv", "id,note\n2,\n")
    folder = write("b/3.jsonl", '{"id": 3}\n').parents[1]
    assert tieout.compare(folder / "a", folder / "b", key="id").different == [{"id": "1"}]


def test_columns_that_no_part_has_together_share_a_slot():
    layouts = [shapes.TableShape(pa.schema({"id": pa.int64(), f"own{it}": pa.string()})) for it in range(100)]
    assert VariedShape(tuple(layouts)).schema.types[1:] == [pa.int64(), pa.string()]


def test_a_map_is_a_key_among_parts_of_another_format(write):
    folder = write("a/2.jsonl", '{"labels": {"host": "b"}}\n').parent
    labels = pa.array([{"host": "a"}], pa.map_(pa.string(), pa.string()))
    pq.write_table(pa.table({"labels": labels}), folder / "1.parquet")
    assert len(tieout.compare(folder, folder, key="labels").same) == 2


def test_no_output_has_a_column_twice_when_only_some_parts_take_the_other_sides_spelling(write, tmp_path):
    folder = write("a/1.csv", "id,p\n1,x\n").parent
    pq.write_table(pa.table({"id": [2], "p": ["y"]}), folder / "2.parquet")
    tieout.compare(folder, write("b.jsonl", '{"id": 1, "P": "x"}\n'), key="id", out=tmp_path / "out")
    assert (tmp_path / "out/in_a_only.csv").read_text() == "id,P,p\n2,,y\n"
