"""An even sample of the changed pairs, with more of each field that changed too seldom to be well shown in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from tieout.comparison.values.kinds import Row
from tieout.engine.diff.changes.places import Places, lowest
from tieout.engine.runtime.shuffle import combined
from tieout.engine.write.samples import fit_for_samples
from tieout.formats.columnar.hashes import Hashes
from tieout.formats.columnar.shapes import Shape
from tieout.formats.columnar.sizes import row_sizes
from tieout.formats.columnar.vectors import Indices, take

_MOST_OF_A_FIELD = 300
_MOST_BYTES = 1 << 25


@dataclass(frozen=True)
class PairSample:
    """The `size` pairs of the lowest ranks, and as many again that the changed fields share out.

    Whatever it has of one field is that field's lowest ranks, so no other field's share can skew it.
    """

    size: int
    ranks: Hashes
    """These ascend, and the other arrays follow them."""
    places: Indices
    """Each pair's bucket and position."""
    a: pa.RecordBatch
    b: pa.RecordBatch
    fields: dict[str, Hashes]
    """For each field, the ranks of its own sample, which ascend."""

    @classmethod
    def of(cls, size: int, places: Places, a: pa.RecordBatch, b: pa.RecordBatch, fields: Mapping[str, Indices]) -> Self:
        """`fields` has the pairs that differ in each field."""
        rows = lowest(places.ranks, size)
        chosen = {
            name: rows if len(pairs) == len(a) else pairs[lowest(places.ranks.take(pairs), _MOST_OF_A_FIELD)]
            for name, pairs in fields.items()
        }
        kept = _shared_out(size, places.ranks[rows], {name: places.ranks[it] for name, it in chosen.items()})
        rows = np.unique(np.concatenate([rows, *(chosen[name][: len(it)] for name, it in kept.items())]))
        rows = rows[np.argsort(places.ranks[rows])]
        where = np.column_stack([np.full(len(rows), places.bucket), places.positions[rows]])
        sample = cls(size, places.ranks[rows], where, take(a, rows), take(b, rows), kept)
        return sample._at(np.flatnonzero(fit_for_samples(sample.a, sample.b)))._within_bytes()

    def plus(self, other: Self) -> Self:
        size, ranks = min(self.size, other.size), np.concatenate([self.ranks, other.ranks])
        fields = self.fields | other.fields
        for name in self.fields.keys() & other.fields.keys():
            fields[name] = np.sort(np.concatenate([self.fields[name], other.fields[name]]))
        order = np.argsort(ranks)
        fields = _shared_out(size, ranks[order[:size]], fields)
        wanted = np.isin(ranks[order], np.concatenate([ranks[order[:size]], *fields.values()]))
        places = np.concatenate([self.places, other.places])
        both = type(self)(size, ranks, places, combined([self.a, other.a]), combined([self.b, other.b]), fields)
        return both._at(order[wanted], is_in_order=False)._within_bytes()

    def found(self, a: Shape, b: Shape) -> tuple[list[tuple[Row, Row]], dict[str, list[int]]]:
        """The pairs in the order of Different, and for each field the indices of its own sample among them."""
        if not len(self.ranks):
            return [], {}
        order = np.lexsort(self.places.T[::-1])
        pairs = list(zip(a.rows(take(self.a, order)), b.rows(take(self.b, order)), strict=True))
        indices = {rank: index for index, rank in enumerate(self.ranks[order].tolist())}
        fields = {
            name: sorted(indices[it] for it in own.tolist() if it in indices) for name, own in self.fields.items()
        }
        return pairs, {name: own for name, own in fields.items() if own}

    def _at(self, rows: Indices, is_in_order: bool = True) -> Self:
        if is_in_order and len(rows) == len(self.ranks):
            return self
        a, b = take(self.a, rows), take(self.b, rows)
        return type(self)(self.size, self.ranks[rows], self.places[rows], a, b, self.fields)

    def _within_bytes(self) -> Self:
        """Where some rows are far larger than their side's usual ones, only as many of those as fit, or one."""
        if self.a.get_total_buffer_size() + self.b.get_total_buffer_size() <= _MOST_BYTES:
            return self
        sizes = row_sizes(self.a) + row_sizes(self.b)
        large = sizes * (sizes > _MOST_BYTES // (4 * self.size))
        return self._at(np.flatnonzero((large == 0) | (np.cumsum(large) - large < _MOST_BYTES // 2)))


def _shared_out(size: int, even: Hashes, fields: Mapping[str, Hashes]) -> dict[str, Hashes]:
    """Each field's ranks, cut down to those in the `even` sample or within its share, whichever is more."""
    if not len(even):
        return {}
    share, bar = max(1, size // max(1, len(fields))), even[-1]
    kept = {
        name: ranks[: min(_MOST_OF_A_FIELD, max(share, int(ranks.searchsorted(bar, "right"))))]
        for name, ranks in fields.items()
    }
    beyond = sorted((ranks[0], name) for name, ranks in kept.items() if ranks[0] > bar)
    for _, name in beyond[size:]:
        del kept[name]
    return kept
