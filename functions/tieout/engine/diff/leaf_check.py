"""Finds where the values at the ends of nested data differ. Those are never fuzzy, and follow no side's notation."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.equality import Equality
from tieout.comparison.rules import Rules
from tieout.comparison.tolerance import Tolerance
from tieout.comparison.values.json_text import retyped
from tieout.engine.column_rules.value_check import ValueCheck
from tieout.formats.columnar.arrow_values import is_temporal
from tieout.formats.columnar.column import Column, Tag, distinct, is_textual
from tieout.formats.columnar.marks import mark_of
from tieout.formats.columnar.vectors import Mask, flags


class LeafCheck:
    """With `as_written`, a value that JSON lacks, like a date, also equals the text that tieout writes for it."""

    def __init__(self, rules: Rules) -> None:
        options = rules.options.model_copy(update={"fuzzy": False})
        a, b = (replace(notation, scales=frozenset()) for notation in rules.notations)
        self._strict, self._notated = Rules(options), Rules(options, a, b)
        self._equality = Equality(options.trim, options.ignore_case)
        self.has_notation = not all(notation.is_standard for notation in rules.notations)

    def differs(self, x: Column, y: Column, as_written: bool, tolerances: list[Tolerance]) -> Mask:
        tolerance = tolerances[0] if len(tolerances) == 1 else None
        equal = partial(self.equal, as_written, tolerances)
        if len(tolerances) > 1 or self._trims_only_outside(x, y):
            return _one_by_one(x, y, equal, ~x.identical(y))
        if not (tolerance and self.has_notation):
            differs = ValueCheck(self._strict, equal, tolerance).differs(x, y)
            return _unless_as_written(differs, x, y) if as_written else differs
        # A tolerance reads text in its side's notation, but equality here does not.
        differs = self.differs(x, y, as_written, [])
        if len(rows := np.flatnonzero(differs)):
            x, y = x.subset(rows), y.subset(rows)
            check = ValueCheck(self._notated, equal, tolerance)
            doubtful = np.flatnonzero(~check.tolerated(x, y))
            differs[rows] = False
            if len(doubtful):
                x, y = x.subset(doubtful), y.subset(doubtful)
                surely = check.differs(x, y)
                differs[rows[doubtful]] = surely | _one_by_one(x, y, equal, ~surely)
        return differs

    def picked_differ(self, name: str, x: Column, y: Column, as_written: bool, tolerances: list[Tolerance]) -> Mask:
        """As `differs`, for the values that `only` picks out by this name. Those are read in their side's notation."""
        rules = self._notated
        tolerance = next(iter(tolerances), None)

        def equal(ours: Any, theirs: Any) -> bool:
            if as_written:
                ours, theirs = retyped(ours, theirs), retyped(theirs, ours)
            return rules.field_equal(name, ours, theirs) or self._tolerated(tolerances, ours, theirs)

        if len(tolerances) > 1:
            return _one_by_one(x, y, equal, np.ones(len(x), np.bool_))
        differs = ValueCheck(rules, equal, tolerance).differs(x, y)
        return _unless_as_written(differs, x, y) if as_written else differs

    def equal(self, as_written: bool, tolerances: list[Tolerance], x: Any, y: Any) -> bool:
        """The rule for one leaf."""
        same = self._equality.equal_as_written if as_written else self._equality.strictly_equal
        return same(x, y) or self._tolerated(tolerances, x, y)

    def _tolerated(self, tolerances: list[Tolerance], x: Any, y: Any) -> bool:
        return any(self._notated.within(tolerance, x, y) for tolerance in tolerances)

    def _trims_only_outside(self, x: Column, y: Column) -> bool:
        """Whether `trim` would let a database's text spell a typed value, which it does only in a top-level field."""
        marks = {mark_of(column.array.type) for column in (x, y)}
        return self._equality.trim and len(marks) > 1 and bool(marks & {"cell", "dated", "mixed"})


def _one_by_one(x: Column, y: Column, equal: Any, doubtful: Mask) -> Mask:
    """Where the `doubtful` values differ, by asking the rules about each distinct pair."""
    differs = np.zeros(len(x), np.bool_)
    if len(rows := np.flatnonzero(doubtful)):
        x, y = x.subset(rows), y.subset(rows)
        first, codes = distinct(x, y)
        differs[rows] = ~np.array(list(map(equal, x.take(first).values(), y.take(first).values())))[codes]
    return differs


def _unless_as_written(differs: Mask, x: Column, y: Column) -> Mask:
    for typed, other in ((x, y), (y, x)):
        if _is_written_as_text(typed.array.type):
            rows = np.flatnonzero(differs & (typed.tags() != Tag.NULL) & is_textual(other.tags()))
            if len(rows):
                differs[rows] = ~flags(pc.equal(typed.subset(rows).texts(), other.subset(rows).texts()))
    return differs


def _is_written_as_text(kind: pa.DataType) -> bool:
    tests = (is_temporal, pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)
    return any(test(kind) for test in tests)
