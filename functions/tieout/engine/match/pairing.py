"""Pairs the keys of one bucket, which fits in memory.

Rows are grouped by hash. If each side of a group spells its key in one way and the two match, the group's rows pair by
their order alone. Any other group, as after a hash collision, is paired by the rules in `tieout.comparison.keys`.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from tieout.comparison.keys import Keys
from tieout.comparison.rules import Rules
from tieout.engine.column_rules.value_check import ValueCheck
from tieout.engine.match.key_rows import KeyRows, Matches
from tieout.formats.columnar.hashes import Hashes, mixed
from tieout.formats.columnar.vectors import Indices, Mask


@dataclass(frozen=True)
class _Groups:
    """One side's rows in groups of one hash. Both sides number the groups alike."""

    rows: KeyRows
    order: Indices
    """The rows, with each group's together and by position."""
    counts: Indices
    starts: Indices
    """Where each group that has rows starts in `order`."""

    @classmethod
    def of(cls, rows: KeyRows, numbers: Indices, count: int) -> Self:
        counts, starts = np.bincount(numbers, minlength=count), np.zeros(count, np.int64)
        order = firsts = np.arange(len(numbers))
        if counts.max() > 1:
            # Only rows with company need sorting. With their indices in the low bits, a plain sort is a stable one.
            alone, bits = counts.take(numbers) == 1, len(numbers).bit_length()
            others = np.sort((numbers << bits | order)[~alone]) & ((1 << bits) - 1)
            order = np.concatenate([order[alone], others])
            firsts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
            numbers = numbers[order[firsts]]
        starts[numbers] = firsts
        return cls(rows, order, counts, starts)

    def members(self, groups: Indices, skipped: int = 0) -> tuple[Indices, Indices]:
        """The groups' rows after the first `skipped` of each, and the group of each of them."""
        owners, ranks = _owners_and_ranks(self.counts[groups] - skipped)
        return self.order[self.starts[groups][owners] + ranks + skipped], groups[owners]

    def first(self, groups: Indices) -> Indices:
        return self.order[self.starts[groups]]


def pair_bucket(a: KeyRows, b: KeyRows, hashes: Hashes, rules: Rules, matches: Matches, most: int) -> None:
    """Give `matches` the bucket's pairs, about `most` at a time. `hashes` holds A's and then B's."""
    ours, theirs = _grouped(a, b, hashes)
    irregular = _varied(ours) | _varied(theirs)
    shared = np.flatnonzero((ours.counts > 0) & (theirs.counts > 0) & ~irregular)
    matching = shared[_match(ours, theirs, shared, rules)]
    for groups in (ours, theirs):
        repeats, _ = groups.members(np.flatnonzero((groups.counts > 1) & ~irregular), skipped=1)
        matches.add_duplicates(groups.rows, repeats, rules.keys)
    if rules.options.matches == "all":
        _pair_all(ours, theirs, matching, matches, most)
    else:
        owners, ranks = _owners_and_ranks(np.minimum(ours.counts[matching], theirs.counts[matching]))
        matches.keep_pairs(*(it.rows.positions[it.order[it.starts[matching][owners] + ranks]] for it in (ours, theirs)))
    if irregular.any():
        _pair_by_rules(ours, theirs, np.flatnonzero(irregular), rules, matches, most)


def _grouped(a: KeyRows, b: KeyRows, hashes: Hashes) -> tuple[_Groups, _Groups]:
    numbers, count = _numbered(hashes)
    return _Groups.of(a, numbers[: len(a.positions)], count), _Groups.of(b, numbers[len(a.positions) :], count)


def _numbered(hashes: Hashes) -> tuple[Indices, int]:
    """A number for each hash, which only equal ones share, and how many there are. They follow each hash's last row.

    Every row writes its index into a table, at a slot that its hash picks. Rows with the hash that is left there take
    that row as their leader, and the others try again. This takes a quarter of the time of a sort.
    """
    everything = rows = np.arange(len(hashes))
    leaders, left = np.empty(len(hashes), np.int64), hashes
    while len(rows):
        bits = len(rows).bit_length() + 1
        slots, table = (left >> np.uint64(64 - bits)).view(np.int64), np.empty(1 << bits, np.int32)
        table[slots] = everything[: len(rows)]
        found = table.take(slots)
        leaders[rows] = rows.take(found)
        others = np.flatnonzero(left.take(found) != left)
        rows, left = rows[others], mixed(left[others])
    numbers = np.cumsum(leaders == everything)
    return numbers.take(leaders) - 1, int(numbers[-1])


def _owners_and_ranks(counts: Indices) -> tuple[Indices, Indices]:
    """Each member's group and its rank there. Group sizes 2 and 1 give the owners 0, 0, 1 and the ranks 0, 1, 0."""
    if (counts == 1).all():
        return np.arange(len(counts)), np.zeros(len(counts), np.int64)
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def _varied(groups: _Groups) -> Mask:
    """True for each group whose rows spell the key in more than one way."""
    varied = np.zeros(len(groups.counts), np.bool_)
    later, owners = groups.members(np.flatnonzero(groups.counts > 1), skipped=1)
    for column in groups.rows.columns if len(later) else ():
        varied[owners[~column.take(later).identical(column.take(groups.first(owners)))]] = True
    return varied


def _match(ours: _Groups, theirs: _Groups, shared: Indices, rules: Rules) -> Mask:
    """True for each of the `shared` groups whose first key in A matches its first key in B."""

    def equal(keys: Keys, x: Any, y: Any) -> bool:
        return keys.match(keys.from_values([x], "a"), keys.from_values([y], "b"))

    match = np.ones(len(shared), np.bool_)
    if len(shared):
        a_rows, b_rows = ours.first(shared), theirs.first(shared)
        if ours.rows.record_shape:
            return ours.rows.columns[0].take(a_rows).identical(theirs.rows.columns[0].take(b_rows))
        for own, x, y in zip(rules.of_key_fields(), ours.rows.columns, theirs.rows.columns, strict=True):
            match &= ~ValueCheck(own, partial(equal, own.keys)).differs(x.take(a_rows), y.take(b_rows))
    return match


def _pair_all(ours: _Groups, theirs: _Groups, matching: Indices, matches: Matches, most: int) -> None:
    a_rows, groups = ours.members(matching)
    partners = theirs.counts[groups]
    matches.expect_pairs(int(partners.sum()))
    cuts = np.flatnonzero(np.diff(np.cumsum(partners) // most)) + 1
    for some_rows, their_groups in zip(np.split(a_rows, cuts), np.split(groups, cuts), strict=True):
        b_rows, _ = theirs.members(their_groups)
        a_positions = np.repeat(ours.rows.positions[some_rows], theirs.counts[their_groups])
        matches.keep_pairs(a_positions, theirs.rows.positions[b_rows])


def _pair_by_rules(ours: _Groups, theirs: _Groups, groups: Indices, rules: Rules, matches: Matches, most: int) -> None:
    keys = rules.keys
    a_rows, b_rows = (np.sort(it.members(groups)[0]) for it in (ours, theirs))
    a_keys, b_keys = ours.rows.keys(a_rows, keys), theirs.rows.keys(b_rows, keys)
    matches.add_duplicates(ours.rows, a_rows[keys.repeats(a_keys)], keys)
    matches.add_duplicates(theirs.rows, b_rows[keys.repeats(b_keys)], keys)
    turns = 1
    if rules.options.matches == "all":
        count = keys.count_pairs(a_keys, b_keys)
        matches.expect_pairs(count)
        turns += count // max(most, len(b_keys))
    for turn in range(turns):
        pairs = np.array(keys.pair(a_keys[turn::turns], b_keys), np.int64).reshape(-1, 2)
        a_positions = ours.rows.positions[a_rows[turn::turns][pairs[:, 0]]]
        matches.keep_pairs(a_positions, theirs.rows.positions[b_rows[pairs[:, 1]]])
