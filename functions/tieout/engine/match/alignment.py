"""Sends each B row to the stretch of A that holds its partner. A stretch is consecutive rows that fit in memory.

A pair is packed into one integer, so that one sort orders pairs by both positions. B's position is in the high bits
until B's rows are fetched. From then on A's is, which gives the outputs' order.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from tieout.engine.read.loading import LoadedSide
from tieout.engine.runtime.budget import MOST_PILES, way_out
from tieout.engine.runtime.shuffle import Pile, RowRanges, Shuffle, by_pile, combined
from tieout.engine.runtime.workspace import Workspace
from tieout.engine.write.outputs import OutputRows, Outputs
from tieout.errors import TooLarge
from tieout.formats.columnar.shapes import TableShape
from tieout.formats.columnar.vectors import Indices, take
from tieout.settings import format_size

_MOST_SPLITS = 256
_KEY_BYTES_PER_PAIR_BYTE = 8

LoadPartners = Callable[[], "Partners"]


@dataclass(frozen=True)
class Partners:
    """The B rows that pair with some rows of A, one for each pair."""

    rows: pa.RecordBatch
    order: Indices
    """The indices that put `rows` into the outputs' order."""
    a_positions: Indices
    """The position in A of each row's partner, in the outputs' order."""
    pairs: Indices
    """For each row, a number that no other pair has. They follow the outputs' order."""


class Alignment:
    """Brings paired rows together, in three steps: `keep_pairs`, `send_b`, and `partners` for each stretch."""

    def __init__(self, workspace: Workspace, a: LoadedSide, b: LoadedSide) -> None:
        self._workspace = workspace
        larger = max(a.size, b.size)
        if larger > MOST_PILES * workspace.budget.stretch > 1 << 30:
            raise TooLarge(f"A side of {format_size(larger)} is too large for this much memory. {way_out('memory')}")
        self._columns = len(b.shape.schema) if isinstance(b.shape, TableShape) else 1
        self._size = workspace.budget.job_size(larger, self._columns)
        # Where B is the larger, A's stretches shrink so that their partners still fit.
        self.stretches = RowRanges(a.blocks, max(1, self._size * a.size // max(larger, 1)))
        self._b = RowRanges(b.blocks, self._size)
        self.a_row_bytes, self._b_row_bytes = (max(1, side.size // max(side.rows, 1)) for side in (a, b))
        self._a_bits, self._b_bits = a.rows.bit_length(), b.rows.bit_length()
        self._pairs = Shuffle(workspace, self._b.count, self._size // _KEY_BYTES_PER_PAIR_BYTE)
        self._partners = Shuffle(workspace, self.stretches.count, self._size, self._columns)

    def keep_pairs(self, a: Indices, b: Indices) -> None:
        """Store pairs of positions in A and B, each with the range that holds its B row."""
        if len(a):
            pairs = np.sort(b << self._a_bits | a, kind="stable")  # Quick where they are in order, as most are.
            bounds = np.searchsorted(pairs, self._b.bounds << self._a_bits)
            self._pairs.dealt.append(self._pairs.cut(pa.record_batch({"pair": pairs}), bounds))

    def send_b(self, outputs: Outputs) -> None:
        """Deal B's rows to their partners' stretches, and write those with no partner to In B only."""
        self._workspace.clock.begin("aligning", self._b.count)
        jobs = (partial(self._send, index, pairs, outputs) for index, pairs in enumerate(self._pairs.piles()))
        for unpaired in self._workspace.workers.run(jobs):
            outputs.write(unpaired)
            self._workspace.clock.advance(1)
        self._pairs.dealt.clear()

    def _send(self, index: int, pile: Pile, outputs: Outputs) -> OutputRows:
        rows = self._b.release_combined(index)
        unused = np.ones(len(rows), np.bool_)
        # At least the whole range, so that it is sent in one go unless its rows pair more than once.
        most = max(len(rows), self._size // self._b_row_bytes)
        for batch in pile.batches(max(self._size, 16 * most)):
            for start in range(0, len(batch), most):
                pairs = batch["pair"].to_numpy()[start : start + most]
                a_positions, b_positions = pairs & ((1 << self._a_bits) - 1), pairs >> self._a_bits
                order, bounds = by_pile(self.stretches.holding(a_positions), self.stretches.count)
                ours = b_positions[order] - self._b.bounds[index]
                unused[ours] = False
                pairs = (a_positions << self._b_bits | b_positions)[order]
                sent = take(rows, ours).add_column(0, pa.field("pair", pa.int64()), pa.array(pairs))
                self._partners.dealt.append(self._partners.cut(sent, bounds))
                self._workspace.clock.advance()
        return outputs.unchanged("in_b_only", take(rows, np.flatnonzero(unused)))

    def partners(self) -> Iterator[list[LoadPartners] | Iterator[LoadPartners]]:
        """For each stretch, functions that load its partners: a list if all fit in memory at once, else an iterator."""
        for pile in self._partners.piles():
            if self._fits(pile):
                yield [partial(self._load, pile)] if pile.size else []
            else:
                yield self._divided(pile)

    def _fits(self, pile: Pile) -> bool:
        a_bytes = pile.size * self.a_row_bytes // (self._b_row_bytes + 8)
        return max(pile.size, a_bytes) <= 2 * self._workspace.budget.stretch

    def _divided(self, pile: Pile) -> Iterator[LoadPartners]:
        """Divide a pile that is too large for memory into smaller ones, which follow the outputs' order."""
        by_section = (section.column(0).to_numpy() for section in pile.sections())
        ends = np.array([(pairs.min(), pairs.max()) for pairs in by_section])
        low, high = int(ends.min()), int(ends.max())
        if low == high:
            yield partial(self._load, pile)
            return
        count = min(_MOST_SPLITS, 2 + 2 * pile.size // self._size)
        shuffle = Shuffle(self._workspace, count, self._size, self._columns)
        step = (high - low) // shuffle.count + 1
        for batch in pile.batches(self._size):
            shuffle.dealt.append(shuffle.deal(batch, (batch.column(0).to_numpy() - low) // step))
            self._workspace.clock.advance()
        for smaller in shuffle.piles():
            if not self._fits(smaller):
                yield from self._divided(smaller)
            elif smaller.size:
                yield partial(self._load, smaller)

    def _load(self, pile: Pile) -> Partners:
        batch = combined(list(pile.sections()))
        pairs = batch.column(0).to_numpy()
        a_positions = pairs >> self._b_bits
        order = _order_if_distinct(a_positions)
        order = np.argsort(pairs) if order is None else order
        return Partners(batch.remove_column(0), order, a_positions[order], pairs)


def _order_if_distinct(positions: Indices) -> Indices | None:
    """The indices that sort positions which lie close together, found without a sort. None if a position repeats."""
    places = positions - positions.min()
    slots = np.full(places.max() + 1, -1)
    slots[places] = np.arange(len(places))
    order = slots[slots >= 0]
    return order if len(order) == len(places) else None
