"""What some changed pairs showed in all their fields. Both engines add these up: by batch, and on Spark by bucket."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from tieout.comparison.changes.found import FieldChanges
from tieout.comparison.changes.leaf_paths import MOST_PATHS, OTHER_MEMBERS, PATHS_OF_A_CROWD, LeafPath, folds
from tieout.comparison.summary import Tally
from tieout.engine.diff.changes.leaf_digest import LeafDigest
from tieout.engine.diff.changes.pair_sample import PairSample
from tieout.formats.columnar.shapes import Shape

MOST_LEAVES = 5_000
"""With more changed leaves than this in all, the fields that changed least are only counted."""
_LEAVES_OF_A_CROWD = 2_000
_COUNTERS, _FEWEST_OF_A_LEAF, _MOST_OF_A_LEAF = 50_000, 16, 256


@dataclass
class FieldDigest:
    count: int = 0
    leaves: dict[LeafPath, LeafDigest] = field(default_factory=dict)

    def add(self, other: Self) -> None:
        self.count += other.count
        for path, leaf in other.leaves.items():
            if (own := self.leaves.setdefault(path, leaf)) is not leaf:
                own.add(leaf)
        if len(self.leaves) > MOST_PATHS:
            self._fold()

    def found(self, name: str, count: int, samples: int) -> Iterator[FieldChanges]:
        """`count` is the field's own, which is higher than this digest's if some of its changes were only counted."""
        if any(OTHER_MEMBERS in path for path in self.leaves) and len(self.leaves) > PATHS_OF_A_CROWD:
            self._fold()
        crowds = {path[:-1] for path in self.leaves if OTHER_MEMBERS in path}
        for path, leaf in self.leaves.items():
            found = leaf.found(name + "".join(path), name, samples)
            if self.count < count or any(path[:depth] in crowds for depth in range(len(path))):
                is_whole = self.leaves.keys() == {()}
                commonest = tuple(replace(it, is_exact=False) for it in found.commonest)
                own = count if is_whole else min(count, leaf.count)
                found = replace(found, count=own, commonest=commonest, totals=None, is_estimate=not is_whole)
            yield found

    def _fold(self) -> None:
        for path, rest in folds({path: leaf.count for path, leaf in self.leaves.items()}).items():
            if path != rest:
                leaf = self.leaves.pop(path)
                self.leaves.setdefault(rest, LeafDigest()).add(LeafDigest(leaf.count, leaf.examples))


@dataclass
class Digest:
    fields: dict[str, FieldDigest] = field(default_factory=dict)
    sample: PairSample | None = None

    def add(self, other: Self) -> None:
        """Takes over the other's parts, which must not be used again."""
        for name, digest in other.fields.items():
            self.fields.setdefault(name, FieldDigest()).add(digest)
        kept = fields_that_fit({name: (it.count, len(it.leaves)) for name, it in self.fields.items()})
        self.fields = {name: self.fields[name] for name in kept}
        leaves = [leaf for digest in self.fields.values() for leaf in digest.leaves.values()]
        room = counters_for(len(leaves))
        for leaf in leaves:
            leaf.commonest.fit(room)
        if other.sample:
            self.sample = self.sample.plus(other.sample) if self.sample else other.sample

    def into(self, tally: Tally, a: Shape, b: Shape, samples: int) -> Tally:
        """The tally with its changes and its sample of changed pairs."""
        changes: list[FieldChanges] = []
        for name, count in tally.fields.items():
            digest = self.fields.get(name)
            changes += digest.found(name, count, samples) if digest else [FieldChanges(name, name, count)]
        pairs, by_field = self.sample.found(a, b) if self.sample else ([], {})
        changes.sort(key=lambda it: (-it.count, it.path, it.field))
        return replace(tally, changes=changes, changed_pairs=pairs, pairs_by_field=by_field, digest=None)


def fields_that_fit(sizes: Mapping[str, tuple[int, int]]) -> list[str]:
    """The fields to keep details of, given each one's changed pairs and changed leaves."""
    if sum(leaves for _, leaves in sizes.values()) <= MOST_LEAVES:
        return list(sizes)
    kept, room = [], _LEAVES_OF_A_CROWD
    for name in sorted(sizes, key=lambda name: (-sizes[name][0], name)):
        if room > 0:
            kept.append(name)
            room -= sizes[name][1]
    return kept


def counters_for(leaves: int) -> int:
    """How many distinct changes each of this many leaves may count."""
    return max(_FEWEST_OF_A_LEAF, min(_MOST_OF_A_LEAF, _COUNTERS // max(1, leaves)))
