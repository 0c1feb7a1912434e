"""What some pairs showed at one leaf: its count, examples, commonest changes and totals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import Any, Self

import numpy as np

from tieout.comparison.changes.found import Example, FieldChanges, Totals
from tieout.comparison.changes.leaf_paths import OTHER_MEMBERS
from tieout.comparison.columns import ITEMS
from tieout.comparison.notes import EXACT
from tieout.comparison.rules import Rules
from tieout.engine.diff.changes.amounts import ChangedNumbers
from tieout.engine.diff.changes.commonest import Commonest
from tieout.engine.diff.changes.excerpts import excerpts
from tieout.engine.diff.changes.gaps import largest_gap
from tieout.engine.diff.changes.places import Places, lowest
from tieout.engine.diff.trail import ChangedCells
from tieout.formats.columnar.varied.column import is_varied, joined_pieces, one_variant, variant_groups
from tieout.formats.columnar.vectors import Indices, offsets_of

MOST_EXAMPLES = 5
EXAMPLE_WIDTH = 2_000


@dataclass
class Sighting:
    """An example, with where its pair stands."""

    rank: int
    place: tuple[int, int]
    pair: int
    """Its number in its batch."""
    a: Any
    b: Any
    is_cut: bool
    key: tuple[Any, ...] = ()
    """Filled in for all of a batch's examples at once."""

    def example(self) -> Example:
        return Example(self.key, self.a, self.b, self.is_cut)


@dataclass
class RunningTotals:
    a: Decimal = Decimal(0)
    b: Decimal = Decimal(0)
    pairs: int = 0
    numbers: int = 0
    others: int = 0
    """How many values of both sides are neither numbers nor blank."""
    currencies: frozenset[int] = frozenset()
    gap: tuple[Decimal, Sighting] | None = None

    def add(self, other: Self) -> None:
        self.a, self.b = EXACT.add(self.a, other.a), EXACT.add(self.b, other.b)
        self.pairs += other.pairs
        self.numbers += other.numbers
        self.others += other.others
        self.currencies = frozenset(sorted(self.currencies | other.currencies)[:2])
        gaps = sorted(filter(None, (self.gap, other.gap)), key=lambda it: it[1].place)
        self.gap = max(gaps, key=lambda it: (it[0].copy_abs(), it[0]), default=None)

    def found(self) -> Totals | None:
        if not self.numbers or self.others > self.numbers or len(self.currencies) > 1:
            return None
        return Totals(self.a, self.b, self.pairs, self.gap and self.gap[0], self.gap and self.gap[1].example())


@dataclass
class LeafDigest:
    count: int = 0
    examples: list[Sighting] = field(default_factory=list)
    """Those of the lowest ranks."""
    commonest: Commonest = field(default_factory=Commonest)
    totals: RunningTotals = field(default_factory=RunningTotals)

    @classmethod
    def of(cls, pieces: Sequence[ChangedCells], places: Places, rules: Rules, counters: int) -> Self:
        """`pieces` are all of one batch's cells at one path."""
        cells = _joined(pieces) if len(pieces) > 1 else pieces[0]
        is_rest = OTHER_MEMBERS in cells.path
        firsts, ranks = None, places.ranks_of(cells.pairs)
        if is_rest or ITEMS in cells.path:
            firsts = np.unique(cells.pairs, return_index=True)[1]
        digest = cls(len(ranks if firsts is None else firsts))
        if wanted := min(MOST_EXAMPLES, rules.options.samples):
            rows = lowest(ranks, wanted) if firsts is None else firsts[lowest(ranks[firsts], wanted)]
            digest.examples = _sightings(cells, rows, places)
            if not is_rest:  # Different members have nothing in common, and no sum.
                digest.commonest, digest.totals = Commonest.of(cells, ranks, counters), _totals(cells, places, rules)
        return digest

    def sightings(self) -> list[Sighting]:
        return [*self.examples, self.totals.gap[1]] if self.totals.gap else self.examples

    def add(self, other: Self) -> None:
        self.count += other.count
        by_rank = {it.rank: it for it in (*other.examples, *self.examples)}
        self.examples = [by_rank[rank] for rank in sorted(by_rank)[:MOST_EXAMPLES]]
        self.commonest.add(other.commonest)
        self.totals.add(other.totals)

    def found(self, path: str, name: str, samples: int) -> FieldChanges:
        examples = tuple(it.example() for it in sorted(self.examples[:samples], key=lambda it: it.place))
        return FieldChanges(path, name, self.count, examples, self.commonest.found(), self.totals.found())


def _joined(pieces: Sequence[ChangedCells]) -> ChangedCells:
    ends = offsets_of(np.array([len(it.pairs) for it in pieces]))
    rows = list(map(np.arange, ends[:-1], ends[1:]))
    x, y = (
        joined_pieces(int(ends[-1]), list(zip(rows, columns, strict=True)))
        for columns in ([it.x for it in pieces], [it.y for it in pieces])
    )
    return ChangedCells(pieces[0].path, np.concatenate([it.pairs for it in pieces]), x, y)


def _sightings(cells: ChangedCells, rows: Indices, places: Places) -> list[Sighting]:
    values = excerpts(cells.x, cells.y, rows, EXAMPLE_WIDTH)
    return [
        Sighting(int(places.ranks[pair]), places.of(pair), pair, *it)
        for pair, it in zip(cells.pairs[rows].tolist(), values, strict=True)
    ]


def _totals(cells: ChangedCells, places: Places, rules: Rules) -> RunningTotals:
    totals, summed = RunningTotals(), []
    for some in _by_variant(cells):
        part, present = RunningTotals(), np.zeros(len(some.pairs), np.bool_)
        a, b = map(partial(ChangedNumbers.of, options=rules.options), (some.x, some.y), rules.notations)
        for side, numbers in (("a", a), ("b", b)):
            if isinstance(numbers, int):
                part.others += numbers
                continue
            setattr(part, side, numbers.total(rules.options))
            own = numbers.present()
            present |= own
            part.numbers += int(np.count_nonzero(own))
            part.others += numbers.others
            part.currencies |= numbers.currencies
        if not (isinstance(a, int) or isinstance(b, int)) and (gap := largest_gap(a, b, some.pairs)):
            part.gap = gap[0], _sightings(some, np.array([gap[1]]), places)[0]
        totals.add(part)
        summed.append(some.pairs[present])
    pairs = np.concatenate(summed)
    totals.pairs = int(np.count_nonzero(np.bincount(pairs))) if ITEMS in cells.path else len(pairs)
    return totals


def _by_variant(cells: ChangedCells) -> Iterator[ChangedCells]:
    """The cells in groups that each hold a side's values in one way."""
    if not is_varied(cells.x, cells.y):
        yield cells
        return
    for rows in variant_groups(cells.x, cells.y):
        yield ChangedCells(cells.path, cells.pairs[rows], one_variant(cells.x, rows), one_variant(cells.y, rows))
