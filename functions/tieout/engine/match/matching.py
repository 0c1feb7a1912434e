"""Deals both sides' keys into buckets by hash until each bucket fits in memory, and pairs the keys in each."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from tieout.comparison.keys import SIDES
from tieout.engine.match.frequent_key import pair_frequent_key
from tieout.engine.match.key_rows import KeyRows, Matches
from tieout.engine.match.pairing import pair_bucket
from tieout.engine.read.loading import LoadedSide
from tieout.engine.runtime.budget import MOST_PILES
from tieout.engine.runtime.shuffle import Pile, RowRanges, Shuffle
from tieout.engine.runtime.spill import Kept
from tieout.engine.runtime.workspace import Workspace
from tieout.formats.columnar.hashes import Hashes, mixed
from tieout.formats.columnar.vectors import Indices, flags

_PAIR_BYTES = 16


class Matching:
    """Once `run`, it has reported every pair and duplicate key to `matches`, and has emptied both sides' `keys`."""

    def __init__(self, workspace: Workspace, sides: Sequence[LoadedSide], matches: Matches) -> None:
        self._workspace, self._sides, self._matches = workspace, sides, matches
        self._total = sum(int(kept.sizes[0]) + 8 * kept.rows for side in sides for kept in side.keys)
        self._size = max(1, min(workspace.budget.job_size(self._total, 0), workspace.budget.stretch // 2))
        self._most_pairs = max(1, self._size // _PAIR_BYTES)

    def run(self) -> None:
        workspace = self._workspace
        workspace.clock.begin("matching", 2 * self._total)
        shuffles = [self._into_buckets(side) for side in self._sides]
        for size in workspace.workers.run(self._jobs(shuffles, level=1)):
            workspace.clock.advance(size)

    def _count_for(self, size: int) -> int:
        return min(MOST_PILES, 1 + size // self._size)

    def _into_buckets(self, side: LoadedSide) -> Shuffle:
        shuffle = Shuffle(self._workspace, self._count_for(self._total), self._size)
        ranges = RowRanges(side.keys, self._size)

        def deal(index: int) -> Kept:
            batch = ranges.release_combined(index)
            whole = flags(batch["whole"])
            batch = batch.set_column(1, "position", pa.array(np.arange(ranges.bounds[index], ranges.bounds[index + 1])))
            batch = batch if whole.all() else batch.filter(whole)
            return shuffle.deal(batch, _bucket_numbers(batch, 0, shuffle.count))

        for kept in self._workspace.workers.run(partial(deal, index) for index in range(ranges.count)):
            shuffle.dealt.append(kept)
            self._workspace.clock.advance(int(kept.sizes.sum()))
        return shuffle

    def _jobs(self, shuffles: Sequence[Shuffle], level: int) -> Iterator[Callable[[], int]]:
        for buckets in zip(*(shuffle.piles() for shuffle in shuffles), strict=True):
            size = sum(bucket.size for bucket in buckets)
            if size > 2 * self._size:
                yield from self._divided(buckets, level)
            elif size:
                yield partial(self._pair, buckets)

    def _divided(self, buckets: Sequence[Pile], level: int) -> Iterator[Callable[[], int]]:
        """Jobs for a bucket that is too large. Its commonest hash is paired apart, and the rest is dealt again."""
        sample = next(max(buckets, key=lambda bucket: bucket.size).batches(self._size))
        values, counts = np.unique(sample["hash"].to_numpy(), return_counts=True)
        commonest = values[counts.argmax()]
        count = self._count_for(sum(bucket.size for bucket in buckets))
        apart = [Shuffle(self._workspace, 1, self._size) for _ in buckets]
        others = [Shuffle(self._workspace, count, self._size) for _ in buckets]
        for bucket, frequent, rest in zip(buckets, apart, others, strict=True):
            for batch in bucket.batches(self._size):
                is_frequent = batch["hash"].to_numpy() == commonest
                alike, batch = batch.filter(is_frequent), batch.filter(~is_frequent)
                frequent.dealt.append(frequent.cut(alike, np.array([0, len(alike)])))
                rest.dealt.append(rest.deal(batch, _bucket_numbers(batch, level, count)))
                self._workspace.clock.advance()
        yield partial(self._pair_frequent, [next(shuffle.piles()) for shuffle in apart])
        yield from self._jobs(others, level + 1)

    def _pair(self, buckets: Sequence[Pile]) -> int:
        batches = [bucket.load() for bucket in buckets]
        a, b = (self._rows(batch, index) for index, batch in enumerate(batches))
        hashes = np.concatenate([batch["hash"].to_numpy() for batch in batches if batch is not None])
        pair_bucket(a, b, hashes, self._workspace.rules, self._matches, self._most_pairs)
        return sum(bucket.size for bucket in buckets)

    def _pair_frequent(self, buckets: Sequence[Pile]) -> int:
        a, b = (map(partial(self._rows, index=index), it.batches(self._size)) for index, it in enumerate(buckets))
        pair_frequent_key(self._workspace, a, b, self._matches, self._most_pairs)
        return sum(bucket.size for bucket in buckets)

    def _rows(self, batch: pa.RecordBatch | None, index: int) -> KeyRows:
        if batch is None:
            return KeyRows(SIDES[index], np.zeros(0, np.int64), [])
        side = self._sides[index]
        columns = [kind(batch[str(field)]) for field, kind in enumerate(side.key_types)]
        return KeyRows(SIDES[index], batch["position"].to_numpy(), columns, side.shape if side.by_records else None)


def _bucket_numbers(batch: pa.RecordBatch, level: int, count: int) -> Indices:
    """Each row's bucket, from its hash's low bits, as pairing goes by the high ones. Each level deals differently."""
    hashes: Hashes = batch["hash"].to_numpy()
    low = (mixed(hashes + np.uint64(level)) if level else hashes) & np.uint64(0xFFFFFFFF)
    return (low * np.uint64(count) >> np.uint64(32)).view(np.int64)
