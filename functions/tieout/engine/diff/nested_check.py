"""Compares objects, maps and lists by walking both sides down to their leaves, a whole column at a time.

The rules first remove what is left out, and count what that empties as absent. Here that needs no step of its own: two
structures are equal if all their members are, and a structure equals an absent one if all its members do.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from tieout.comparison.changes.leaf_paths import member
from tieout.comparison.columns import ENTRIES, ITEMS
from tieout.comparison.paths import Steps, list_index
from tieout.engine.diff.inner_rules import InnerRules
from tieout.engine.diff.leaf_check import LeafCheck
from tieout.engine.diff.trail import UNTRACED, Trail
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.nested.entries import (
    NO_MEMBERS,
    Entries,
    Lists,
    Numbered,
    has_integer_names,
    is_structure,
    kinds_of,
    named_members,
)
from tieout.formats.columnar.vectors import Bytes, Indices, Mask, first_bytes, offsets_of, text_array
from tieout.formats.json.column import JsonColumn, absent_column

_RUN_BYTES = 4_000_000
_RUN_VALUES = 1 << 17
"""Values are opened in runs of at most these sizes, since their indices take many times their own room."""
DEEPEST = 40
"""Below this many steps the rules take over, so that the walk stays within Python's stack."""
_EMPTY = {Tag.OBJECT: JsonColumn(text_array(["{}"])), Tag.LIST: JsonColumn(text_array(["[]"]))}


class Finding(IntEnum):
    """What is known of a pair of values. Of the findings for their members, the highest counts."""

    EQUAL = 0
    UNKNOWN = 1
    DIFFERENT = 2


@dataclass(frozen=True)
class NestedCheck:
    """Compares the values at one place in a row. Each method gives a `Finding` for each pair."""

    leaves: LeafCheck
    steps: Steps
    """The path to this place, with ITEMS for any item and ENTRIES for any of the names that few objects have."""
    inner: InnerRules
    as_written: bool
    """See `LeafCheck`."""

    def compare(self, x: Column, y: Column, trail: Trail = UNTRACED) -> Bytes:
        if self.inner.left_out:
            return np.zeros(len(x), np.uint8)
        if not (may_nest(x) or may_nest(y)):
            return noted(self._as_leaves(x, y), x, y, trail)
        typed = pa.types.is_nested(x.array.type) or pa.types.is_nested(y.array.type)
        return in_runs(self.by_kinds, x, y, trail, np.ones(len(x), np.bool_) if typed else ~x.identical(y))

    def by_kinds(self, x: Column, y: Column, trail: Trail) -> Bytes:
        """As `compare`, for one run of values that are not left out."""
        ours, theirs = kinds_of(x), kinds_of(y)
        findings = np.full(len(x), Finding.DIFFERENT, np.uint8)
        nests = is_structure(ours) | is_structure(theirs)
        odd = (ours == Tag.OTHER) | (theirs == Tag.OTHER) | (nests & ((ours == Tag.CELL) | (theirs == Tag.CELL)))
        if len(self.steps) > DEEPEST or not self._names_compare_as_text(x, y):
            odd |= nests
            trail.note_undecided(np.flatnonzero(nests))
        if self.inner.below:
            odd |= is_structure(ours) & is_structure(theirs) & (ours != theirs)  # Both may be left out whole.
            findings[odd] = Finding.UNKNOWN
        settle(findings, ~nests & ~odd if self.inner.below else ~nests | odd, self._as_leaves, x, y)
        for kind, walk in ((Tag.OBJECT, self._objects), (Tag.LIST, self._lists)):
            settle(findings, (ours == kind) & (theirs == kind) & ~odd, walk, x, y, trail)
            for column, kinds, others in ((x, ours, theirs), (y, theirs, ours)) if self.inner.below else ():
                alone = (kinds == kind) & (others == Tag.MISSING) & ~odd
                settle(findings, alone, partial(self._against_absent, kind), column)
        noted(findings * (~nests | odd | (ours != theirs)), x, y, trail)
        return findings

    def _as_leaves(self, x: Column, y: Column) -> Bytes:
        return findings_of(self.leaves.differs(x, y, self.as_written, self.inner.tolerances))

    def _names_compare_as_text(self, x: Column, y: Column) -> bool:
        if not (has_integer_names(x) or has_integer_names(y)):
            return True
        against_json = self.as_written and (isinstance(x, JsonColumn) or isinstance(y, JsonColumn))
        return not self.inner.below and (against_json or (has_integer_names(x) and has_integer_names(y)))

    def _against_absent(self, kind: Tag, structures: Column) -> Bytes:
        """A structure equals an absent one if it has members, and all of them are left out."""
        walk = self._objects if kind is Tag.OBJECT else self._lists
        empty = _EMPTY[kind].take(np.zeros(len(structures), np.int64))
        was_empty = replace(self, inner=InnerRules()).compare(structures, empty) == Finding.EQUAL
        return np.maximum(walk(structures, empty, UNTRACED), findings_of(was_empty))

    def _objects(self, x: Column, y: Column, trail: Trail) -> Bytes:
        """A name gets a column if an option reaches it or many objects have it. The others share one."""
        findings = np.zeros(len(x), np.uint8)
        sides = [Entries.of(it) if (members := named_members(it)) is None else members for it in (x, y)]
        common = [name for side in sides if isinstance(side, dict) for name in side]
        frequent = sides[0].frequent_names() if isinstance(sides[0], Entries) and not common else []
        names = list(dict.fromkeys([*common, *self.inner.below, *frequent]))
        (ours, our_rest), (theirs, their_rest) = (_split(side, names) for side in sides)
        for name, our, their in zip(names, ours, theirs, strict=True):
            self._below(name)._pair(findings, 1, our, their, partial(trail.below, member(name)))
        rests = [rest if rest and len(rest.rows) else None for rest in (our_rest, their_rest)]
        if any(rests):
            known = pa.concat_arrays([rest.names.dictionary for rest in rests if rest])
            our, their = (rest.numbered(known) if rest else NO_MEMBERS for rest in rests)
            self._unnamed(ENTRIES)._pair(findings, len(known), our, their, partial(trail.below, known))
        return findings

    def _pair(
        self, findings: Bytes, per_row: int, x: Numbered, y: Numbered, trail_of: Callable[[Indices], Trail]
    ) -> None:
        """Compare the members that have one number, and raise the findings of their rows. Each row has `per_row`."""
        if self.inner.left_out:
            return
        if not np.array_equal(x.numbers, y.numbers):
            shared = _among(x.numbers, y.numbers), _among(y.numbers, x.numbers)
            for side, (numbers, values) in enumerate((x, y)):
                if len(alone := np.flatnonzero(~shared[side])):
                    own, absent = values.subset(alone), absent_column(len(alone))
                    found = self.compare(own, absent) if self.inner.below else findings_of(np.ones(len(own), np.bool_))
                    ours, theirs = (absent, own) if side else (own, absent)
                    _raise(findings, numbers[alone] // per_row, noted(found, ours, theirs, trail_of(numbers[alone])))
            x, y = map(_kept, (x, y), shared)
        if len(x.numbers):
            _raise(findings, x.numbers // per_row, self.compare(x.values, y.values, trail_of(x.numbers)))

    def _lists(self, x: Column, y: Column, trail: Trail) -> Bytes:
        """Items whose index an option names get a column each. The rest share one."""
        ours, theirs = Lists.of(x), Lists.of(y)
        named = [index for step in self.inner.below if (index := list_index(step)) is not None]
        shorter, unpaired = np.minimum(ours.counts, theirs.counts), np.abs(ours.counts - theirs.counts)
        for index in named:
            unpaired -= (ours.counts > index) != (theirs.counts > index)
        findings = noted(findings_of(unpaired > 0), x, y, trail)  # Items that do not line up are no changes themselves.
        for index in named:
            our, their = (_kept(it, unpaired[it.numbers] == 0) for it in (ours.at(index), theirs.at(index)))
            self._below(str(index))._pair(findings, 1, our, their, partial(trail.below, ITEMS))
        check = self._unnamed(ITEMS)
        for rows, indices in _runs_of_items(np.where(unpaired > 0, 0, shorter)):
            if named:
                unnamed = ~np.isin(indices, named)
                rows, indices = rows[unnamed], indices[unnamed]
            if len(rows):
                items = ours.items_at(rows, indices), theirs.items_at(rows, indices)
                _raise(findings, rows, check.compare(*items, trail.below(ITEMS, rows)))
        return findings

    def _below(self, step: str) -> Self:
        return replace(self, steps=(*self.steps, step), inner=self.inner.at((step,)))

    def _unnamed(self, step: str) -> Self:
        return replace(self, steps=(*self.steps, step), inner=InnerRules())


def may_nest(column: Column) -> bool:
    """False if no value has others inside it."""
    if isinstance(column, JsonColumn):
        return bool(((first_bytes(column.array) | 0x20) == ord("{")).any())
    kind = column.array.type
    return not (pa.types.is_primitive(kind) or pa.types.is_decimal(kind)) and bool((column.tags() >= Tag.OBJECT).any())


def findings_of(differs: Mask) -> Bytes:
    return differs * np.uint8(Finding.DIFFERENT)


def noted(findings: Bytes, x: Column, y: Column, trail: Trail) -> Bytes:
    """The findings for some leaves, once the trail has noted those that are not equal."""
    if trail is not UNTRACED and findings.any():
        trail.note(np.flatnonzero(findings == Finding.DIFFERENT), x, y)
        trail.note_undecided(np.flatnonzero(findings == Finding.UNKNOWN))
    return findings


def settle(findings: Bytes, where: Mask, compare: Callable[..., Bytes], *columns: Column | Trail) -> None:
    """Replace the findings of the marked rows, if there are any, with what `compare` gives for them."""
    if len(rows := np.flatnonzero(where)):
        findings[rows] = compare(*(column.subset(rows) for column in columns))


def in_runs(
    compare: Callable[[Column, Column, Trail], Bytes], x: Column, y: Column, trail: Trail, doubtful: Mask
) -> Bytes:
    """What `compare` gives for the `doubtful` rows, which it gets a few megabytes at a time. The others are equal."""
    findings, rows = np.zeros(len(x), np.uint8), np.flatnonzero(doubtful)
    size = (x.array.nbytes + y.array.nbytes) * len(rows) // max(1, len(x))
    runs = min(len(rows), 1 + max(size // _RUN_BYTES, len(rows) // _RUN_VALUES))
    for run in np.array_split(rows, runs) if runs else ():
        # Some rows may be far larger than the rest, so a run is measured again.
        some = x.subset(run), y.subset(run), trail.subset(run)
        findings[run] = compare(*some) if len(run) == len(x) else in_runs(compare, *some, doubtful[run])
    return findings


def _split(side: Entries | dict[str, Numbered], names: list[str]) -> tuple[list[Numbered], Entries | None]:
    return side.split(names) if isinstance(side, Entries) else ([side.get(name, NO_MEMBERS) for name in names], None)


def _kept(members: Numbered, where: Mask) -> Numbered:
    return Numbered(members.numbers[where], members.values.subset(np.flatnonzero(where)))


def _among(numbers: Indices, others: Indices) -> Mask:
    """Which of the numbers are among the others. Both ascend."""
    if not len(others):
        return np.zeros(len(numbers), np.bool_)
    found: Mask = others.take(np.searchsorted(others, numbers), mode="clip") == numbers
    return found


def _raise(findings: Bytes, rows: Indices, found: Bytes) -> None:
    unequal = np.flatnonzero(found)
    np.maximum.at(findings, rows[unequal], found[unequal])


def _runs_of_items(counts: Indices) -> Iterator[tuple[Indices, Indices]]:
    """For lists of these lengths, each item's row and index, in runs that may start and end inside a list."""
    offsets = offsets_of(counts)
    for start in range(0, offsets[-1], _RUN_VALUES):
        end = min(start + _RUN_VALUES, offsets[-1])
        rows = np.repeat(np.arange(len(counts)), np.diff(offsets.clip(start, end)))
        yield rows, np.arange(start, end) - offsets.take(rows)
