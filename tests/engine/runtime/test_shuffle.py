"""Dealing rows into piles."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from tieout.engine.runtime.shuffle import RowRanges, Shuffle
from tieout.engine.runtime.spill import Kept, Shelf, Spill
from tieout.engine.runtime.workers import Workers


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


def test_the_number_of_sections_does_not_grow_with_the_square_of_the_rows(workspace, monkeypatch):
    fetched, get = [], Kept.get
    monkeypatch.setattr(Kept, "get", lambda *arguments: fetched.append(1) or get(*arguments))
    counts = []
    for size in (40, 160):  # As many batches as piles, as when a side is dealt into stretches.
        shuffle, rows = Shuffle(workspace, size, 8000), np.arange(1000)
        shuffle.dealt += [shuffle.deal(pa.record_batch({"n": rows}), rows % size) for _ in range(size)]
        assert sum(len(pile.load()) for pile in shuffle.piles()) == size * len(rows)
        counts.append(len(fetched))
        fetched.clear()
    assert counts[1] < 10 * counts[0]
