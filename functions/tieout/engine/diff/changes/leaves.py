"""Finds the leaves at which a field differs: from the check's traces, and with the rules where those fall short."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from tieout.comparison.changes.leaf_paths import MOST_PATHS, LeafPath, folds, member
from tieout.comparison.columns import ITEMS
from tieout.comparison.paths import FieldPath, leads_to
from tieout.comparison.rules import Rules
from tieout.comparison.values.json_text import to_text
from tieout.comparison.values.kinds import MISSING, Row, content_of
from tieout.engine.diff.inner_rules import InnerRules
from tieout.engine.diff.leaf_check import LeafCheck
from tieout.engine.diff.nested_check import DEEPEST
from tieout.engine.diff.trail import ChangedCells, Traces
from tieout.formats.columnar.column import Column, PickledColumn, Tag
from tieout.formats.columnar.marked_columns import DocumentColumn
from tieout.formats.columnar.nested.entries import is_structure, kinds_of
from tieout.formats.columnar.varied.column import VariedColumn, each_variant
from tieout.formats.columnar.varied.python_values import column_of_values
from tieout.formats.columnar.vectors import Bytes, Indices, Mask
from tieout.formats.json.column import JsonColumn

ChangedValue = tuple[LeafPath, int, Any, Any]
"""A path, the number of a pair, and its two values there."""

_VALUES_AT_ONCE = 256


@dataclass
class ChangedField:
    """Where one batch's pairs differ in one field. Pairs are numbered among those that differ in any."""

    by_columns: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    cells: list[ChangedCells] = field(default_factory=list)
    by_rules: list[int] = field(default_factory=list)
    """The pairs that were checked row by row."""
    values: list[ChangedValue] = field(default_factory=list)
    """The leaves that the rules found."""

    @property
    def count(self) -> int:
        return len(self.by_columns) + len(self.by_rules)

    def pairs(self) -> Indices:
        return np.concatenate([self.by_columns, self.by_rules]) if self.by_rules else self.by_columns

    def most_leaves(self) -> int:
        return min(MOST_PATHS, len({it[0] for some in (self.cells, self.values) for it in some}))

    def renumber(self, numbers: Indices) -> None:
        old, new = self.by_columns, numbers.take(self.by_columns)
        self.cells = [it._replace(pairs=new if it.pairs is old else numbers.take(it.pairs)) for it in self.cells]
        self.by_columns = new
        self.by_rules = [int(numbers[pair]) for pair in self.by_rules]
        self.values = [(path, int(numbers[pair]), x, y) for path, pair, x, y in self.values]


def picked_paths(rules: Rules, name: str) -> list[FieldPath]:
    """The places inside a field that `only` names, less any that lie in another. Empty if all of it is compared."""
    if any(path.name == name for path in rules.only):
        return []
    picked = {path.steps: path for path in reversed(rules.only) if path.is_nested and path.steps[0] == name}
    return [path for steps, path in picked.items() if not any(it != steps and leads_to(it, steps) for it in picked)]


def steps_to(picked: FieldPath) -> str:
    return "".join(map(member, picked.steps[1:]))


class LeafFinder:
    def __init__(self, rules: Rules, leaves: LeafCheck, inner: InnerRules) -> None:
        self._rules, self._leaves, self._inner = rules, leaves, inner

    def in_columns(self, name: str, x: Column, y: Column, differs: Mask, traces: Traces) -> ChangedField:
        """The leaves of the pairs that differ in a field. Each of those pairs has at least one."""
        found = ChangedField(np.flatnonzero(differs))
        cells, rows = traces.cells, found.by_columns
        if cells:
            cells, untraced = [it.where(differs[it.pairs]) for it in cells], differs.copy()
            for some in cells:
                untraced[some.pairs] = False
            rows = np.flatnonzero(untraced)
        if len(rows):
            cells = [*cells, ChangedCells((), rows, x.subset(rows), y.subset(rows))]
        unopened = [it.pairs[each_variant(self._are_unopened, it.x, it.y)] for it in cells if _may_hold(it)]
        if any(map(len, doubts := [*unopened, *traces.undecided])):
            by_rules = np.zeros(len(differs), np.bool_)
            by_rules[np.concatenate(doubts)] = True
            cells = [it.where(~by_rules[it.pairs]) for it in cells]
            found.values += self._in_values(name, x, y, by_rules & differs)
        found.cells = [it for it in cells if len(it.pairs)]
        return found

    def in_rows(self, name: str, pair: int, a: Row, b: Row) -> Iterator[ChangedValue]:
        """The changed values of one pair that differs in a field. There is at least one."""
        leaves = self._leaves_in(name, a, b)
        first = next(leaves, ((), a.get(name, MISSING), b.get(name, MISSING)))
        return ((path, pair, x, y) for path, x, y in chain([first], leaves))

    def _leaves_in(self, name: str, a: Row, b: Row) -> Iterator[tuple[LeafPath, Any, Any]]:
        rules, inner = self._rules, self._inner.at((name,))
        ours, theirs = rules.opened(a, b, name)
        x, y = ours.get(name, MISSING), theirs.get(name, MISSING)
        if picked := picked_paths(rules, name):
            for path in picked:
                values, below = (path.get(ours), path.get(theirs)), inner.at(path.steps[1:])
                if _have_members(*values) or not rules.picked_equal(path.name, *values):
                    yield from self._walk((steps_to(path),), below, *values)
        elif _have_members(x, y):
            yield from self._walk((), inner, x, y)

    def _in_values(self, name: str, x: Column, y: Column, where: Mask) -> Iterator[ChangedValue]:
        rows = np.flatnonzero(where)
        for start in range(0, len(rows), _VALUES_AT_ONCE):
            some = rows[start : start + _VALUES_AT_ONCE]
            for pair, *values in zip(some.tolist(), x.take(some).values(), y.take(some).values(), strict=True):
                yield from self.in_rows(name, pair, *({} if it is MISSING else {name: it} for it in values))

    def _walk(self, path: LeafPath, inner: InnerRules, x: Any, y: Any) -> Iterator[tuple[LeafPath, Any, Any]]:
        if _is_left_out(inner, x) and _is_left_out(inner, y):
            return
        p, q = content_of(x), content_of(y)
        if len(path) < DEEPEST and isinstance(p, dict) and isinstance(q, dict) and _have_like_names(p, q):
            for name in p | q:
                step, values = to_text(name), (p.get(name, MISSING), q.get(name, MISSING))
                below = inner.at((name,)) if isinstance(name, str) else InnerRules()
                yield from self._walk((*path, member(step)), below, *values)
        elif (
            len(path) < DEEPEST
            and isinstance(p, list | tuple)
            and isinstance(q, list | tuple)
            and _line_up(inner, p, q)
        ):
            for index, items in enumerate(zip_longest(p, q, fillvalue=MISSING)):
                yield from self._walk((*path, ITEMS), inner.at((str(index),)), *items)
        elif not self._leaves.equal(self._rules.options.fuzzy, inner.tolerances, x, y):
            yield path, x, y

    def _are_unopened(self, x: Column, y: Column) -> Mask:
        """Where both values may have members although the check did not open them, so that it asked the rules."""
        ours, theirs = kinds_of(x), kinds_of(y)
        found = np.zeros(len(x), np.bool_)
        for column, kinds, partner, others in ((x, ours, y, theirs), (y, theirs, x, ours)):
            spelled = (others == Tag.CELL) | (others == Tag.TEXT) & self._rules.options.fuzzy
            closed = _is_closed(column, kinds)
            found |= is_structure(kinds) & spelled
            found |= closed & (is_structure(others) | spelled | (others == Tag.TEXT) | _is_closed(partner, others))
        return found


def cells_of(values: Iterable[ChangedValue]) -> list[ChangedCells]:
    by_path = defaultdict(list)
    for value in values:
        by_path[value[0]].append(value)
    if len(by_path) > MOST_PATHS:
        for path, rest in folds({path: len(some) for path, some in by_path.items()}).items():
            if rest != path:
                by_path[rest] += by_path.pop(path)
    found = []
    for path, some in by_path.items():
        _, pairs, ours, theirs = zip(*some, strict=True)
        found.append(ChangedCells(path, np.array(pairs), column_of_values(ours), column_of_values(theirs)))
    return found


def _may_hold(cells: ChangedCells) -> bool:
    """False if it is plain from the columns' types that no value has members."""
    kinds = JsonColumn | VariedColumn
    return len(cells.pairs) > 0 and any(isinstance(it, kinds) or _may_be_closed(it) for it in (cells.x, cells.y))


def _may_be_closed(column: Column) -> bool:
    return isinstance(column, PickledColumn | DocumentColumn) or pa.types.is_nested(column.array.type)


def _is_closed(column: Column, kinds: Bytes) -> Mask:
    closed: Mask = (kinds == Tag.OTHER) & _may_be_closed(column)
    return closed


def _have_members(x: Any, y: Any) -> bool:
    """Whether both values are objects, or both are lists."""
    x, y = content_of(x), content_of(y)
    return any(isinstance(x, kind) and isinstance(y, kind) for kind in (dict, list | tuple))


def _have_like_names(x: dict[Any, Any], y: dict[Any, Any]) -> bool:
    """False if names of two kinds, like 1 and "1", would give two members one path."""
    return len(set(map(to_text, x | y))) == len(x | y)


def _line_up(inner: InnerRules, x: Any, y: Any) -> bool:
    """Whether two lists are as long as each other, apart from the items that an option names."""
    shorter, longer = sorted((len(x), len(y)))
    return all(str(index) in inner.below for index in range(shorter, longer))


def _is_left_out(inner: InnerRules, value: Any) -> bool:
    """Whether nothing of a value is compared: it is absent or left out, or it has members and they all are."""
    if inner.left_out or value is MISSING:
        return True
    if not (inner.below and isinstance(value, dict | list | tuple) and value):
        return False
    members = value.items() if isinstance(value, dict) else ((str(index), it) for index, it in enumerate(value))
    return all(_is_left_out(inner.at((name,)), item) for name, item in members)
