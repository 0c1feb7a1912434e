"""Deals rows into numbered piles, to be picked up one pile at a time. Piles spill to disk as needed."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate

import numpy as np
import pyarrow as pa

from tieout.engine.runtime.budget import section_bytes
from tieout.engine.runtime.spill import Kept, Shelf
from tieout.engine.runtime.workspace import Workspace
from tieout.formats.columnar.vectors import Indices, take

_FEW_PILES = 32
_LOOKUP_BITS = 16


class Pile:
    """The rows that a shuffle dealt to one number: a section of each dealt batch."""

    def __init__(self, dealt: Sequence[Kept], index: int) -> None:
        self._dealt = [kept for kept in dealt if kept.sizes[index]]
        self._index = index
        self.size = sum(int(kept.sizes[index]) for kept in self._dealt)

    def sections(self) -> Iterator[pa.RecordBatch]:
        """The rows from each dealt batch, in the order in which those were added."""
        return (kept.get(self._index) for kept in self._dealt)

    def shares(self, size: int) -> list["Pile"]:
        """The sections, in order, as piles of up to `size` bytes."""
        return [Pile(group, self._index) for group in _grouped_by_size(self._dealt, size, self._index)]

    def batches(self, size: int) -> Iterator[pa.RecordBatch]:
        """The sections joined into batches of up to `size` bytes."""
        return (share.load() for share in self.shares(size))

    def load(self) -> pa.RecordBatch | None:
        return combined(list(self.sections())) if self._dealt else None


class Shuffle:
    """`count` piles. Fill them with `deal` or `cut`, and then pick them up in order with `piles`.

    Each batch has a section for each pile, so the number of sections grows with the square of the data. Where they
    would be too small to repay their cost, neighbouring piles share one, and are dealt apart when they are picked up.
    """

    def __init__(self, workspace: Workspace, count: int, batch_bytes: int, columns: int = 1) -> None:
        """`batch_bytes` and `columns` describe the usual batch that will be dealt."""
        self.count = count
        self.dealt: list[Kept] = []
        self._workspace, self._shelf, self._batch_bytes = workspace, Shelf(workspace.spill), batch_bytes
        too_small = count > _FEW_PILES and 4 * batch_bytes < count * section_bytes(columns)
        self._sharing = min(_FEW_PILES, math.isqrt(count)) if too_small else 1

    def deal(self, batch: pa.RecordBatch, piles: Indices) -> Kept:
        """Store a batch with each row in its pile, keeping their order. The caller adds the result to `dealt`."""
        order, bounds = by_pile(piles, self.count)
        return self.cut(take(batch, order), bounds)

    def cut(self, batch: pa.RecordBatch, bounds: Indices) -> Kept:
        """As `deal`, for rows that are already in the order of their piles."""
        if self._sharing > 1:
            within = np.repeat((np.arange(self.count) % self._sharing).astype(np.uint8), np.diff(bounds))
            batch = batch.add_column(0, "pile", pa.array(within))
            bounds = np.append(bounds[: -1 : self._sharing], bounds[-1])
        return self._shelf.keep(batch, bounds)

    def piles(self) -> Iterator[Pile]:
        """Each pile in turn. This may wait for jobs, so no job may call it."""
        for index, first in enumerate(range(0, self.count, self._sharing)):
            pile = Pile(self.dealt, index)
            yield from self._apart(pile, min(self._sharing, self.count - first)) if self._sharing > 1 else [pile]

    def _apart(self, shared: Pile, count: int) -> Iterator[Pile]:
        inner = Shuffle(self._workspace, count, self._batch_bytes)

        def deal(share: Pile) -> Kept:
            batch = combined(list(share.sections()))
            return inner.deal(batch.remove_column(0), batch.column(0).to_numpy())

        for kept in self._workspace.workers.run(partial(deal, it) for it in shared.shares(self._batch_bytes)):
            inner.dealt.append(kept)
            self._workspace.clock.advance()
        return inner.piles()


def by_pile(piles: Indices, count: int) -> tuple[Indices, Indices]:
    """The indices that bring each pile's rows together, in their order; and where each pile then starts and ends."""
    order = np.argsort(piles.astype(np.uint8 if count <= 256 else np.uint16), kind="stable")
    return order, np.append(0, np.cumsum(np.bincount(piles, minlength=count)))


class RowRanges:
    """Batches of consecutive rows, grouped into ranges of up to `size` bytes. It empties the list that it is given."""

    def __init__(self, batches: list[Kept], size: int) -> None:
        self._groups = _grouped_by_size(batches, size)
        batches.clear()
        self.count = len(self._groups)
        self.bounds = np.array([0, *accumulate(sum(kept.rows for kept in group) for group in self._groups)])
        """The position of each range's first row, and then the count of rows."""

    def holding(self, positions: Indices) -> Indices:
        """The range of each position. A table answers for most, since searching takes ten times as long."""
        shift, table = self._lookup
        found: Indices = table.take(positions >> shift)
        near_a_bound = np.flatnonzero(found < 0)
        found[near_a_bound] = np.searchsorted(self.bounds, positions[near_a_bound], "right") - 1
        return found

    @cached_property
    def _lookup(self) -> tuple[int, Indices]:
        """A shift, and for each shifted position its range, or -1 if that is more than one."""
        rows = int(self.bounds[-1])
        shift = max(0, rows.bit_length() - _LOOKUP_BITS)
        starts = np.arange(0, rows, 1 << shift)
        first, last = (np.searchsorted(self.bounds, it, "right") - 1 for it in (starts, starts + (1 << shift) - 1))
        return shift, np.where(first == last, first, -1)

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
