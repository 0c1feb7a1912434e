"""What some pairs showed at one leaf: its count, examples, commonest changes and totals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tieout.comparison.changes.found import Example, FieldChanges, Totals
from tieout.comparison.changes.leaf_paths import OTHER_MEMBERS
from tieout.comparison.notes import EXACT
from tieout.comparison.rules import Rules
from tieout.engine.diff.changes.amounts import ChangedNumbers
from tieout.engine.diff.changes.commonest import Commonest
from tieout.engine.diff.changes.excerpts import excerpts
from tieout.engine.diff.changes.gaps import largest_gap
from tieout.engine.diff.changes.places import Places, lowest
from tieout.engine.diff.trail import ChangedCells
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.varied.column import Variant, is_varied, joined_pieces, one_variant, variant_groups
from tieout.formats.columnar.vectors import Indices, Mask, offsets_of

MOST_EXAMPLES = 5
_EXAMPLE_WIDTH = 2_000
_MOST_CELLS = 1 << 19


@dataclass
class RankedExample:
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
    gap: tuple[Decimal, RankedExample] | None = None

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
        gap, at = (self.gap[0], self.gap[1].example()) if self.gap else (None, None)
        return Totals(self.a, self.b, self.pairs, gap, at, self.others)


@dataclass
class LeafDigest:
    count: int = 0
    examples: list[RankedExample] = field(default_factory=list)
    """Those of the lowest ranks."""
    commonest: Commonest = field(default_factory=Commonest)
    totals: RunningTotals = field(default_factory=RunningTotals)

    @classmethod
    def of(cls, pieces: Sequence[ChangedCells], places: Places, rules: Rules, counters: int) -> Self:
        """`pieces` are all of one batch's cells at one path."""
        path, digest = pieces[0].path, cls()
        changed, summed = np.zeros((2, len(places.ranks)), np.bool_)
        for some in pieces:
            changed[some.pairs] = True
        digest.count = int(np.count_nonzero(changed))
        pairs = np.flatnonzero(changed)
        wanted = pairs[lowest(places.ranks.take(pairs), min(MOST_EXAMPLES, rules.options.samples))]
        digest.examples = sorted(_first_examples(pieces, wanted, places), key=lambda it: it.rank)
        if OTHER_MEMBERS in path:  # Different members have no change in common, and no sum.
            return digest
        for number, cells in enumerate(_in_runs(pieces)):
            if number:  # A list may go on in the next run, and its pair must not count twice.
                digest.commonest.is_exact = False
            else:
                digest.commonest = Commonest.of(cells, places.ranks.take(cells.pairs), counters)
            for some in _by_variant(cells):
                digest.totals.add(_totals(some, places, rules, summed))
        digest.totals.pairs = int(np.count_nonzero(summed))
        return digest

    def ranked_examples(self) -> list[RankedExample]:
        return [*self.examples, self.totals.gap[1]] if self.totals.gap else self.examples

    def add(self, other: Self) -> None:
        self.count += other.count
        by_rank = {it.rank: it for it in (*other.examples, *self.examples)}
        self.examples = [by_rank[rank] for rank in sorted(by_rank)[:MOST_EXAMPLES]]
        self.commonest.add(other.commonest)
        self.totals.add(other.totals)

    def found(self, path: str, name: str, samples: int) -> FieldChanges:
        examples = tuple(it.example() for it in sorted(self.examples[:samples], key=lambda it: it.place))
        return FieldChanges(path, name, self.count, examples, self.commonest.found(self.count), self.totals.found())


def _in_runs(pieces: Sequence[ChangedCells]) -> Iterator[ChangedCells]:
    """The pieces joined together. That gives one run, unless long lists have changed in a great many items."""
    ends = offsets_of(np.array([len(it.pairs) for it in pieces]))
    for _, run in groupby(zip(ends // _MOST_CELLS, pieces, strict=False), itemgetter(0)):
        paths, pairs, ours, theirs = zip(*(cells for _, cells in run), strict=True)
        yield ChangedCells(paths[0], np.concatenate(pairs), _joined(ours), _joined(theirs))


def _joined(columns: Sequence[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    if not is_varied(*columns) and len(set(map(Variant.of, columns))) == 1:
        return type(columns[0])(pa.concat_arrays([it.array for it in columns]))
    ends = offsets_of(np.array(list(map(len, columns))))
    return joined_pieces(int(ends[-1]), list(zip(map(np.arange, ends[:-1], ends[1:]), columns, strict=True)))


def _first_examples(pieces: Sequence[ChangedCells], pairs: Indices, places: Places) -> Iterator[RankedExample]:
    """The first changed cell of each of these pairs."""
    wanted = np.zeros(len(places.ranks), np.bool_)
    wanted[pairs] = True
    for cells in pieces:
        if len(rows := np.flatnonzero(wanted.take(cells.pairs))):
            found, firsts = np.unique(cells.pairs[rows], return_index=True)
            wanted[found] = False
            yield from _examples_at(cells, rows[firsts], places)


def _examples_at(cells: ChangedCells, rows: Indices, places: Places) -> list[RankedExample]:
    values = excerpts(cells.x, cells.y, rows, _EXAMPLE_WIDTH)
    return [
        RankedExample(int(places.ranks[pair]), places.of(pair), pair, *it)
        for pair, it in zip(cells.pairs[rows].tolist(), values, strict=True)
    ]


def _totals(cells: ChangedCells, places: Places, rules: Rules, summed: Mask) -> RunningTotals:
    """Marks in `summed` the pairs that have a number, and leaves it to the caller to count them."""
    sides = list(map(partial(ChangedNumbers.of, options=rules.options), (cells.x, cells.y), rules.notations))
    a, b = (Decimal(0) if isinstance(it, int) else it.total(rules.options) for it in sides)
    totals = RunningTotals(a, b, others=sum(it if isinstance(it, int) else it.others for it in sides))
    numeric = [it for it in sides if not isinstance(it, int)]
    for numbers in numeric:
        present = numbers.present()
        summed[cells.pairs[present]] = True
        totals.numbers += int(np.count_nonzero(present))
        totals.currencies |= numbers.currencies
    if len(numeric) == 2 and (gap := largest_gap(numeric[0], numeric[1], cells.pairs)):
        totals.gap = gap[0], _examples_at(cells, np.array([gap[1]]), places)[0]
    return totals


def _by_variant(cells: ChangedCells) -> Iterator[ChangedCells]:
    """The cells in groups that each hold a side's values in one way."""
    if not is_varied(cells.x, cells.y):
        yield cells
        return
    for rows in variant_groups(cells.x, cells.y):
        yield ChangedCells(cells.path, cells.pairs[rows], one_variant(cells.x, rows), one_variant(cells.y, rows))
