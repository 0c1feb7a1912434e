"""Deals rows into numbered piles, to be picked up one pile at a time. Piles spill to disk as needed."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa

from tieout.engine.runtime.spill import Kept, Shelf, Spill
from tieout.formats.columnar.vectors import Indices, take


class Pile:
    """The rows that a shuffle dealt to one number: a section of each dealt batch."""

    def __init__(self, dealt: Sequence[Kept], index: int) -> None:
        self._dealt = [kept for kept in dealt if kept.sizes[index]]
        self._index = index
        self.size = sum(int(kept.sizes[index]) for kept in self._dealt)

    def sections(self) -> Iterator[pa.RecordBatch]:
        """The rows from each dealt batch, in the order in which those were added."""
        return (kept.get(self._index) for kept in self._dealt)

    def batches(self, size: int) -> Iterator[pa.RecordBatch]:
        """The sections joined into batches of up to `size` bytes."""
        for group in _grouped_by_size(self._dealt, size, self._index):
            yield combined([kept.get(self._index) for kept in group])

    def load(self) -> pa.RecordBatch | None:
        return combined(list(self.sections())) if self._dealt else None


class Shuffle:
    """`count` piles. Fill them with `deal` or `cut`, and then pick up each with `shuffle[index]`."""

    def __init__(self, spill: Spill, count: int) -> None:
        self.count = count
        self.dealt: list[Kept] = []
        self._shelf = Shelf(spill)

    def deal(self, batch: pa.RecordBatch, piles: Indices) -> Kept:
        """Store a batch with each row in its pile, keeping their order. The caller adds the result to `dealt`."""
        order = np.argsort(piles.astype(np.uint16), kind="stable")
        return self.cut(take(batch, order), np.append(0, np.cumsum(np.bincount(piles, minlength=self.count))))

    def cut(self, batch: pa.RecordBatch, bounds: Indices) -> Kept:
        """As `deal`, for rows that are already in the order of their piles."""
        return self._shelf.keep(batch, bounds)

    def __getitem__(self, index: int) -> Pile:
        return Pile(self.dealt, index)


class RowRanges:
    """Batches of consecutive rows, grouped into ranges of up to `size` bytes. It empties the list that it is given."""

    def __init__(self, batches: list[Kept], size: int) -> None:
        self._groups = _grouped_by_size(batches, size)
        batches.clear()
        self.count = len(self._groups)
        self.bounds = np.array([0, *accumulate(sum(kept.rows for kept in group) for group in self._groups)])
        """The position of each range's first row, and then the count of rows."""

    def release(self, index: int) -> list[Kept]:
        """Return a range's batches and forget them, so that their space is free once the caller is done."""
        batches, self._groups[index] = self._groups[index], []
        return batches

    def release_combined(self, index: int) -> pa.RecordBatch:
        return combined([kept.get() for kept in self.release(index)])


def combined(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.concat_batches(batches)


def _grouped_by_size(batches: Sequence[Kept], most: int, section: int = 0) -> list[list[Kept]]:
    """Group consecutive batches so that each group is within `most` bytes. A larger batch is a group by itself."""
    groups: list[list[Kept]] = []
    held = 0
    for kept in batches:
        size = int(kept.sizes[section])
        if not groups or held + size > most:
            groups.append([])
            held = 0
        groups[-1].append(kept)
        held += size
    return groups
