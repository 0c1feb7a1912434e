"""Dealing rows into piles."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from tieout.engine.runtime.shuffle import RowRanges, Shuffle
from tieout.engine.runtime.spill import Kept, Shelf, Spill
from tieout.engine.runtime.workers import Workers
from tieout.engine.split import split


@pytest.fixture
def workspace():
    with closing(Workers(2)) as workers, closing(Spill(0, 0, 0)) as spill:
        yield SimpleNamespace(workers=workers, spill=spill, clock=SimpleNamespace(advance=lambda: None))


@pytest.mark.parametrize("count", [1, 32, 33, 49, 257, 1100])
@pytest.mark.parametrize("batch_bytes", [4000, 10**9])
def test_each_pile_gets_its_rows_in_their_order(workspace, count, batch_bytes):
    piles = np.random.default_rng(count).integers(0, count, 1500)
    shuffle = Shuffle(workspace, count, batch_bytes)
    for rows in np.array_split(np.arange(len(piles)), 3):
        shuffle.dealt.append(shuffle.deal(pa.record_batch({"pile": rows}), piles[rows]))
    found = [pile.load()["pile"].to_pylist() if pile.size else [] for pile in shuffle.piles()]
    assert found == [np.flatnonzero(piles == index).tolist() for index in range(count)]


@pytest.mark.parametrize("rows", [[1], [3, 1, 1, 5], [70_000, 1, 2, 65_536, 200_001]])
def test_every_position_is_found_in_its_range(workspace, rows):
    batches = [Shelf(workspace.spill).keep(pa.record_batch({"n": np.zeros(count, np.int8)})) for count in rows]
    found = RowRanges(batches, 1).holding(np.arange(sum(rows)))
    assert np.array_equal(found, np.repeat(np.arange(len(rows)), rows))


def test_the_number_of_sections_does_not_grow_with_the_square_of_the_rows(make_task, tmp_path, monkeypatch):
    fetched, get = [], Kept.get
    monkeypatch.setattr(Kept, "get", lambda *arguments: fetched.append(1) or get(*arguments))
    counts = []
    for rows in (5000, 20_000):
        for name, keys in (("a", range(rows)), ("b", np.random.default_rng(1).permutation(rows))):
            (tmp_path / f"{name}.csv").write_text("k,v\n" + "".join(f"{k},{'x' * 100}\n" for k in keys))
        monkeypatch.setattr("tieout.engine.runtime.budget._ALWAYS_AVAILABLE", 0)
        task = make_task(tmp_path / "a.csv", tmp_path / "b.csv", memory=1_500_000, output_format="csv")
        assert split(task).counts["same"] == rows
        counts.append(len(fetched))
        fetched.clear()
    assert counts[1] < 10 * counts[0]
