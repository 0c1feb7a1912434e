"""Finds where two columns differ. Array operations settle what they can prove, and the rules decide the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tieout.comparison.rules import Rules
from tieout.comparison.tolerance import Tolerance
from tieout.engine.column_rules.comparable import ComparableColumn, converts
from tieout.engine.column_rules.scalar_proofs import ScalarProofs
from tieout.engine.column_rules.two_meanings import has_two_meanings
from tieout.formats.columnar.column import Column, Tag, distinct
from tieout.formats.columnar.typed_column import TypedColumn, tag_of
from tieout.formats.columnar.varied.column import each_variant, is_varied
from tieout.formats.columnar.vectors import Mask


@dataclass(frozen=True)
class ValueCheck:
    rules: Rules
    equal: Callable[[Any, Any], bool]
    """The rule for one value of A and one of B, which decides whatever the arrays cannot prove."""
    tolerance: Tolerance | None = None

    def differs(self, x: Column, y: Column) -> Mask:
        if is_varied(x, y):
            return each_variant(self.differs, x, y)
        differs = ~self.identical(x, y)
        rows = np.flatnonzero(differs)
        if not len(rows) or self._identity_decides(x, y):
            return differs
        x, y = x.subset(rows), y.subset(rows)
        equal, different = self._scalars(x, y).verdicts(self.tolerance)
        rest = np.flatnonzero(~equal & ~different)
        if len(rest):
            x, y = x.subset(rest), y.subset(rest)
            first, codes = distinct(x, y)
            equal[rest] = np.array(list(map(self.equal, x.take(first).values(), y.take(first).values())))[codes]
        if len(rows) == len(differs):
            return ~equal
        differs[rows] = ~equal
        return differs

    def identical(self, x: Column, y: Column) -> Mask:
        """True where the values are the same, and both sides' notations read them in the same way."""
        same = x.identical(y)
        if self.rules.same_text_is_equal or not same.any():
            return same
        return same & ~has_two_meanings(x, self.rules)

    def tolerated(self, x: Column, y: Column) -> Mask:
        """Where the values are surely within the tolerance. Unlike `differs`, this suits nested values too."""
        assert self.tolerance
        return self._scalars(x, y).tolerated(self.tolerance)

    def _scalars(self, x: Column, y: Column) -> ScalarProofs:
        (a, b), options = self.rules.notations, self.rules.options
        return ScalarProofs(ComparableColumn(x, a, options), ComparableColumn(y, b, options), options)

    def _identity_decides(self, x: Column, y: Column) -> bool:
        """Whether values that are not identical surely differ, as in two number columns of one type."""
        if self.tolerance or not (isinstance(x, TypedColumn) and isinstance(y, TypedColumn)):
            return False
        kind = x.array.type
        if not self.rules.same_text_is_equal and any(converts(it, kind) for it in self.rules.notations):
            return False
        return kind == y.array.type and Tag.NUMBER <= tag_of(kind) <= Tag.TIMESTAMP
