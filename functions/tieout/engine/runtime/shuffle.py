"""Rows dealt into buckets, to be picked up one bucket at a time."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from tieout.engine.runtime.spill import Kept, Spill
from tieout.formats.columnar.vectors import Indices, take


class Bucket:
    def __init__(self, runs: Sequence[Kept], index: int) -> None:
        self._runs = [run for run in runs if run.sizes[index]]
        self._index = index
        self.size = sum(int(run.sizes[index]) for run in self._runs)

    def pieces(self) -> Iterator[pa.RecordBatch]:
        """In the order in which they were added."""
        return (run.get(self._index) for run in self._runs)

    def batches(self, size: int) -> Iterator[pa.RecordBatch]:
        for runs in in_stretches(self._runs, (int(run.sizes[self._index]) for run in self._runs), size):
            yield combined([run.get(self._index) for run in runs])

    def load(self) -> pa.RecordBatch | None:
        return combined(list(self.pieces())) if self._runs else None


class Shuffle:
    def __init__(self, spill: Spill, count: int) -> None:
        self.count = count
        self.runs: list[Kept] = []
        self._shelf = spill.shelf()

    def deal(self, batch: pa.RecordBatch, buckets: Indices) -> Kept:
        """A run for `runs`, in which each bucket's rows stay in their order."""
        order = np.argsort(buckets.astype(np.uint16), kind="stable")
        return self.cut(take(batch, order), np.append(0, np.cumsum(np.bincount(buckets, minlength=self.count))))

    def cut(self, batch: pa.RecordBatch, bounds: Indices) -> Kept:
        """As `deal`, for rows that are already in the order of their buckets."""
        return self._shelf.keep(batch, bounds)

    def __getitem__(self, index: int) -> Bucket:
        return Bucket(self.runs, index)


def combined(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.concat_batches(batches)


def in_stretches(kept: Iterable[Kept], sizes: Iterable[int], most: int) -> list[list[Kept]]:
    """Runs of neighbours that together stay within `most` bytes, or that stand alone."""
    stretches: list[list[Kept]] = []
    held = 0
    for one, size in zip(kept, sizes, strict=True):
        if not stretches or held + size > most:
            stretches.append([])
            held = 0
        stretches[-1].append(one)
        held += size
    return stretches
