"""Pairs the rows of one hash when they are too many for memory, as with a null key in half of a file."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tieout.comparison.keys import Key, spelling_of
from tieout.engine.match.key_rows import KeyRows, Matches
from tieout.engine.runtime.spill import Kept, Shelf
from tieout.engine.runtime.workspace import Workspace
from tieout.formats.columnar.column import distinct
from tieout.formats.columnar.vectors import Indices


@dataclass
class _Spelling:
    """The positions of the rows that spell the key in one way: a queue, most of which may be on disk."""

    key: Key
    count: int = 0
    waiting: deque[Kept] = field(default_factory=deque)
    front: Indices = field(default_factory=lambda: np.zeros(0, np.int64))

    def peek(self) -> Indices:
        if not len(self.front) and self.waiting:
            self.front = self.waiting.popleft().get().column(0).to_numpy()
        return self.front

    def pop(self, count: int) -> Indices:
        popped, self.front = self.front[:count], self.front[count:]
        return popped


def pair_frequent_key(
    workspace: Workspace, a: Iterable[KeyRows], b: Iterable[KeyRows], matches: Matches, most: int
) -> None:
    """Pair the rows, which must come in each side's order, and give `matches` about `most` pairs at a time."""
    keys = workspace.rules.keys
    ours, theirs = _spellings(workspace, a, matches), _spellings(workspace, b, matches)
    partners = [[other for other in theirs if keys.match(spelling.key, other.key)] for spelling in ours]
    if workspace.rules.options.matches == "first":
        pairs = _first_pairs(list(zip(ours, partners, strict=True)))
    else:
        both = [(spelling, other) for spelling, others in zip(ours, partners, strict=True) for other in others]
        matches.expect_pairs(sum(spelling.count * other.count for spelling, other in both))
        pairs = (pair for spelling, other in both for pair in _every_pair(spelling, other, most))
    held: list[tuple[Indices, Indices]] = []
    count = 0
    for pair in pairs:
        held.append(pair)
        count += len(pair[0]) + 16  # Each array costs some memory, however short it is.
        if count >= most:
            matches.keep_pairs(*map(np.concatenate, zip(*held, strict=True)))
            held, count = [], 0
            workspace.clock.advance()
    if held:
        matches.keep_pairs(*map(np.concatenate, zip(*held, strict=True)))


def _spellings(workspace: Workspace, batches: Iterable[KeyRows], matches: Matches) -> list[_Spelling]:
    """Group one side's rows by how they spell the key, and report the duplicates to `matches`."""
    keys, shelf = workspace.rules.keys, Shelf(workspace.spill)
    found: dict[Hashable, _Spelling] = {}
    for rows in batches:
        repeats = np.ones(len(rows.positions), np.bool_)
        # Some values that are written differently read as one key, such as " ox" and "ox" under `trim`.
        groups: dict[Hashable, list[Indices]] = {}
        for members in _by_spelling(rows):
            (key,) = rows.keys(members[:1], keys)
            name = spelling_of(key)
            if name not in found:
                repeats[members[0]] = any(keys.match(earlier.key, key) for earlier in found.values())
                found[name] = _Spelling(key)
            groups.setdefault(name, []).append(members)
        for name, alike in groups.items():
            members = np.sort(np.concatenate(alike))
            found[name].count += len(members)
            found[name].waiting.append(shelf.keep(pa.record_batch({"position": rows.positions[members]})))
        matches.add_duplicates(rows, np.flatnonzero(repeats), keys)
        workspace.clock.advance()
    return list(found.values())


def _by_spelling(rows: KeyRows) -> list[Indices]:
    """The indices of the rows with each spelling. The groups are in the order of their first rows."""
    everywhere_first = np.zeros(len(rows.positions), np.int64)
    if all(column.identical(column.take(everywhere_first)).all() for column in rows.columns):
        return [np.arange(len(rows.positions))]
    first, codes = distinct(*rows.columns)
    order = np.argsort(first[codes], kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _every_pair(ours: _Spelling, theirs: _Spelling, most: int) -> Iterator[tuple[Indices, Indices]]:
    for b_kept in theirs.waiting:
        b = b_kept.get().column(0).to_numpy()
        step = max(1, most // len(b))
        for a_kept in ours.waiting:
            a = a_kept.get().column(0).to_numpy()
            for start in range(0, len(a), step):
                yield np.repeat(a[start : start + step], len(b)), np.tile(b, len(a[start : start + step]))


def _first_pairs(waiting: list[tuple[_Spelling, list[_Spelling]]]) -> Iterator[tuple[Indices, Indices]]:
    """Pair each A row, in order, with the earliest unused B row that it matches. Yields many pairs at a time."""
    while waiting := [(ours, left) for ours, theirs in waiting if len(ours.peek()) and (left := _unused(theirs))]:
        ours, a_run = _earliest([spelling for spelling, _ in waiting])
        theirs, b_run = _earliest(next(partners for spelling, partners in waiting if spelling is ours))
        yield ours.pop(min(a_run, b_run)), theirs.pop(min(a_run, b_run))


def _unused(spellings: list[_Spelling]) -> list[_Spelling]:
    return [spelling for spelling in spellings if len(spelling.peek())]


def _earliest(spellings: list[_Spelling]) -> tuple[_Spelling, int]:
    """The spelling whose row comes next, and how many of its rows come before any other spelling's."""
    first, *others = sorted(spellings, key=lambda spelling: spelling.front[0])
    return first, int(first.front.searchsorted(others[0].front[0])) if others else len(first.front)
