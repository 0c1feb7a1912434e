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
from tieout.engine.runtime.shuffle import Pile, RowRanges, Shuffle, combined
from tieout.engine.runtime.workspace import Workspace
from tieout.engine.write.outputs import OutputRows, Outputs
from tieout.errors import TooLarge
from tieout.formats.columnar.shapes import TableShape
from tieout.formats.columnar.vectors import Indices, take
from tieout.settings import format_size

_MOST_SPLITS = 256

LoadPartners = Callable[[], "Partners"]


@dataclass(frozen=True)
class Partners:
    """The B rows that pair with some rows of A, one for each pair."""

    rows: pa.RecordBatch
    order: Indices
    """The indices that put `rows` into the outputs' order."""
    a_positions: Indices
    """The position in A of each row's partner, in the outputs' order."""


class Alignment:
    """Brings paired rows together, in three steps: `keep_pairs`, `send_b`, and `partners` for each stretch."""

    def __init__(self, workspace: Workspace, a: LoadedSide, b: LoadedSide) -> None:
        self._workspace = workspace
        larger = max(a.size, b.size)
        if larger > MOST_PILES * workspace.budget.stretch > 1 << 30:
            raise TooLarge(f"A side of {format_size(larger)} is too large for this much memory. {way_out('memory')}")
        self._size = workspace.budget.job_size(larger, len(b.shape.schema) if isinstance(b.shape, TableShape) else 1)
        # Where B is the larger, A's stretches shrink so that their partners still fit.
        self.stretches = RowRanges(a.blocks, max(1, self._size * a.size // max(larger, 1)))
        self._b = RowRanges(b.blocks, self._size)
        self.a_row_bytes, self._b_row_bytes = (max(1, side.size // max(side.rows, 1)) for side in (a, b))
        self._a_bits, self._b_bits = a.rows.bit_length(), b.rows.bit_length()
        self._pairs = Shuffle(workspace.spill, self._b.count)
        self._partners = Shuffle(workspace.spill, self.stretches.count)

    def keep_pairs(self, a: Indices, b: Indices) -> None:
        """Store pairs of positions in A and B, each with the range that holds its B row."""
        if len(a):
            pairs = np.sort(b << self._a_bits | a)
            bounds = np.searchsorted(pairs, self._b.bounds << self._a_bits)
            self._pairs.dealt.append(self._pairs.cut(pa.record_batch({"pair": pairs}), bounds))

    def send_b(self, outputs: Outputs) -> None:
        """Deal B's rows to their partners' stretches, and write those with no partner to In B only."""
        self._workspace.clock.begin("aligning", self._b.count)
        jobs = (partial(self._send, index, outputs) for index in range(self._b.count))
        for unpaired in self._workspace.workers.run(jobs):
            outputs.write(unpaired)
            self._workspace.clock.advance(1)
        self._pairs = Shuffle(self._workspace.spill, 0)

    def _send(self, index: int, outputs: Outputs) -> OutputRows:
        rows = self._b.release_combined(index)
        unused = np.ones(len(rows), np.bool_)
        # At least the whole range, so that it is sent in one go unless its rows pair more than once.
        most = max(len(rows), self._size // self._b_row_bytes)
        for batch in self._pairs[index].batches(max(self._size, 16 * most)):
            for start in range(0, len(batch), most):
                pairs = batch["pair"].to_numpy()[start : start + most]
                pairs = np.sort((pairs & ((1 << self._a_bits) - 1)) << self._b_bits | pairs >> self._a_bits)
                ours = (pairs & ((1 << self._b_bits) - 1)) - self._b.bounds[index]
                unused[ours] = False
                sent = take(rows, ours)
                sent = sent.add_column(0, pa.field("pair", pa.int64()), pa.array(pairs))
                bounds = np.searchsorted(pairs, self.stretches.bounds << self._b_bits)
                self._partners.dealt.append(self._partners.cut(sent, bounds))
                self._workspace.clock.advance()
        return outputs.unchanged("in_b_only", take(rows, np.flatnonzero(unused)))

    def partners(self, index: int) -> list[LoadPartners] | Iterator[LoadPartners]:
        """Functions that load the partners of a stretch: a list if all fit in memory at once, else an iterator."""
        pile = self._partners[index]
        if self._fits(pile):
            return [partial(self._load, pile)] if pile.size else []
        return self._divided(pile)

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
        shuffle = Shuffle(self._workspace.spill, min(_MOST_SPLITS, 2 + 2 * pile.size // self._size))
        step = (high - low) // shuffle.count + 1
        for batch in pile.batches(self._size):
            shuffle.dealt.append(shuffle.deal(batch, (batch.column(0).to_numpy() - low) // step))
            self._workspace.clock.advance()
        for index in range(shuffle.count):
            if not self._fits(smaller := shuffle[index]):
                yield from self._divided(smaller)
            elif smaller.size:
                yield partial(self._load, smaller)

    def _load(self, pile: Pile) -> Partners:
        batch = combined(list(pile.sections()))
        pairs = batch.column(0).to_numpy()
        order = np.argsort(pairs)
        return Partners(batch.remove_column(0), order, pairs[order] >> self._b_bits)
