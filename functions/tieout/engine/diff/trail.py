"""Follows values down through nested data, so that a leaf that differs can be traced back to its pair and its path."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tieout.comparison.changes.leaf_paths import MOST_PATHS, OTHER_MEMBERS, PATHS_OF_A_CROWD, LeafPath, member
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.varied.column import grouped_rows
from tieout.formats.columnar.vectors import Indices, Mask, take


class ChangedCells(NamedTuple):
    """Values that differ at one path, each with the number of its pair. A list's items share that number."""

    path: LeafPath
    pairs: Indices
    x: Column
    y: Column

    def where(self, wanted: Mask) -> "ChangedCells":
        if wanted.all():
            return self
        rows = np.flatnonzero(wanted)
        return ChangedCells(self.path, self.pairs[rows], self.x.subset(rows), self.y.subset(rows))


@dataclass
class Traces:
    """What the check of one field has noted."""

    cells: list[ChangedCells] = field(default_factory=list)
    undecided: list[Indices] = field(default_factory=list)
    """The pairs that have a leaf which only the rules can judge."""


@dataclass(frozen=True)
class Trail:
    """Where each value of a column came from. Nothing is worked out until a value is noted."""

    traces: Traces | None = None
    """None if nothing is to be noted."""
    parent: "Trail | None" = None
    numbers: Indices | None = None
    """Each value's row in the parent. Where `step` has names, it is that times their count, plus its name's place."""
    step: str | pa.Array | None = None

    def subset(self, rows: Indices) -> "Trail":
        return self.below(None, rows)

    def below(self, step: str | pa.Array | None, numbers: Indices | None = None) -> "Trail":
        return self if self.traces is None else Trail(self.traces, self, numbers, step)

    def note(self, rows: Indices, x: Column, y: Column) -> None:
        """Note that the values in these rows, which ascend, differ."""
        if self.traces is not None and len(rows):
            pairs, steps = self._traced(rows)
            for path, some in _by_path(steps, len(rows)):
                chosen = rows if some is None else rows[some]
                own = pairs if some is None else pairs[some]
                self.traces.cells.append(ChangedCells(path, own, x.subset(chosen), y.subset(chosen)))

    def note_undecided(self, rows: Indices) -> None:
        if self.traces is not None and len(rows):
            self.traces.undecided.append(self._traced(rows)[0])

    def _traced(self, rows: Indices) -> tuple[Indices, list[str | tuple[pa.Array, Indices]]]:
        """The rows' pairs, and the steps down to them: each one for all the rows, or names and each row's place."""
        steps: list[str | tuple[pa.Array, Indices]] = []
        trail: Trail | None = self
        while trail:
            if trail.numbers is not None:
                rows = trail.numbers.take(rows)
            if isinstance(trail.step, str):
                steps.append(trail.step)
            elif trail.step is not None:
                rows, places = np.divmod(rows, len(trail.step))
                steps.append((trail.step, places))
            trail = trail.parent
        return rows, steps[::-1]


UNTRACED = Trail()


def _by_path(steps: list[str | tuple[pa.Array, Indices]], count: int) -> Iterator[tuple[LeafPath, Indices | None]]:
    """Each path with its values, or with None if it has them all. Of too many names, only the commonest are kept."""
    paths: list[LeafPath] = [()]
    codes = None
    for step in steps:
        if isinstance(step, str):
            paths = [_longer(path, step) for path in paths]
            continue
        names, places = step
        known = np.zeros(count, np.int64) if codes is None else codes
        found, codes, counts = np.unique(known * len(names) + places, return_inverse=True, return_counts=True)
        is_crowd = len(found) > MOST_PATHS
        named = np.argsort(-counts, kind="stable")[:PATHS_OF_A_CROWD] if is_crowd else np.arange(len(found))
        parents, places = np.divmod(found, len(names))
        spelled = (member(name.decode(errors="surrogatepass")) for name in take(names, places[named]).to_pylist())
        longer = [_longer(paths[parent], name) for parent, name in zip(parents[named].tolist(), spelled, strict=True)]
        renumbered = len(named) + parents
        renumbered[named] = np.arange(len(named))
        paths, codes = longer + [_longer(path, OTHER_MEMBERS) for path in paths if is_crowd], renumbered.take(codes)
    if codes is None:
        yield paths[0], None
    else:
        yield from ((paths[code], rows) for code, rows in grouped_rows(codes))


def _longer(path: LeafPath, step: str) -> LeafPath:
    return path if OTHER_MEMBERS in path else (*path, step)
