"""Makes the digest of one batch of changed pairs. Any thread may do so."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from tieout.comparison.changes.leaf_paths import MOST_PATHS, LeafPath, folds
from tieout.comparison.rules import Rules
from tieout.engine.diff.changes.digest import Digest, FieldDigest, counters_for, fields_that_fit
from tieout.engine.diff.changes.excerpts import short_key
from tieout.engine.diff.changes.leaf_digest import LeafDigest, RankedExample
from tieout.engine.diff.changes.leaves import ChangedField, cells_of
from tieout.engine.diff.changes.pair_sample import PairSample
from tieout.engine.diff.changes.places import Places
from tieout.engine.diff.trail import ChangedCells
from tieout.formats.columnar.fields import columns_at
from tieout.formats.columnar.shapes import Shape
from tieout.formats.columnar.vectors import Indices, take


class Digester:
    def __init__(self, rules: Rules, a: Shape, bucket: int, sample_size: int) -> None:
        self._rules, self._a, self._bucket, self._sample_size = rules, a, bucket, sample_size

    def __call__(
        self, a: pa.RecordBatch, b: pa.RecordBatch, positions: Indices, changed: Mapping[str, ChangedField]
    ) -> Digest:
        """`a` and `b` hold just the pairs that differ, and `positions` is as in `Places`."""
        places = Places(self._bucket, positions)
        kept = fields_that_fit({name: (it.count, it.most_leaves()) for name, it in changed.items()})
        # With no samples even the paths are left out, since a map's keys and an object's names can be row values.
        detailed = kept if self._rules.options.samples else []
        by_field = {name: _by_path([*changed[name].cells, *cells_of(changed[name].values)]) for name in detailed}
        counters, fields = counters_for(sum(map(len, by_field.values()))), {}
        for name, by_path in by_field.items():
            leaves = {
                path: LeafDigest.of(pieces, places, self._rules if path else self._rules.of_field(name), counters)
                for path, pieces in by_path.items()
            }
            fields[name] = FieldDigest(changed[name].count, leaves)
        self._add_keys(
            a, [it for own in fields.values() for leaf in own.leaves.values() for it in leaf.ranked_examples()]
        )
        pairs = {name: changed[name].pairs() for name in kept}
        return Digest(fields, PairSample.of(self._sample_size, places, a, b, pairs))

    def _add_keys(self, a: pa.RecordBatch, examples: Sequence[RankedExample]) -> None:
        if not (pairs := sorted({it.pair for it in examples})):
            return
        rows, paths = take(a, np.array(pairs)), self._rules.keys.paths["a"]
        columns = [it.values() for it in columns_at(self._a, rows, paths, self._rules.options.items)]
        keys = {pair: tuple(short_key(it[row]) for it in columns) for row, pair in enumerate(pairs)}
        for example in examples:
            example.key = keys[example.pair]


def _by_path(cells: Sequence[ChangedCells]) -> dict[LeafPath, list[ChangedCells]]:
    by_path = defaultdict(list)
    for some in cells:
        by_path[some.path].append(some)
    if len(by_path) > MOST_PATHS:
        for path, rest in folds({path: sum(len(it.pairs) for it in own) for path, own in by_path.items()}).items():
            if rest != path:
                by_path[rest] += [it._replace(path=rest) for it in by_path.pop(path)]
    return by_path
