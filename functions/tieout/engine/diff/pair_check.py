"""Checks batches of pairs, column by column where it can, and otherwise row by row with the rules."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from tieout.comparison.rules import Rules
from tieout.engine.diff.changes.leaves import ChangedField, LeafFinder
from tieout.engine.diff.field_check import FieldCheck
from tieout.engine.diff.inner_rules import InnerRules
from tieout.engine.diff.leaf_check import LeafCheck
from tieout.engine.diff.nested_check import Finding
from tieout.engine.diff.trail import Traces, Trail
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.fields import compared_columns
from tieout.formats.columnar.shapes import Shape, in_small_batches
from tieout.formats.columnar.varied.shape import same_text
from tieout.formats.columnar.vectors import Mask, take
from tieout.formats.json.column import absent_column

_Checked = tuple[Column, Column, Mask, Traces]
"""A field's two columns, where they differ, and at which leaves."""


class PairCheck:
    def __init__(self, rules: Rules, a: Shape, b: Shape) -> None:
        self._rules, self._a, self._b = rules, a, b
        self._nested_names = {name for path in rules.nested_paths for name in (path.name, path.steps[0])}
        self._inner, self._leaves = InnerRules.of(rules), LeafCheck(rules)
        self._finder = LeafFinder(rules, self._leaves, self._inner)
        names = [*a.declared_names(), *b.declared_names()]
        is_declared = not (a.fixed_schema() is None or b.fixed_schema() is None or rules.options.items)
        self._is_all_key = is_declared and not any(map(self._matters, names))

    def __call__(self, a: pa.RecordBatch, b: pa.RecordBatch) -> tuple[Mask, dict[str, ChangedField]]:
        """Where row i of `a` differs from row i of `b`, and what changed in each field."""
        if self._is_all_key:
            return np.zeros(len(a), np.bool_), {}
        if not self._rules.same_text_is_equal:
            return self._by_fields(a, b)
        differs = ~same_text(self._a, a, self._b, b)
        rows = np.flatnonzero(differs)
        if not len(rows):
            return differs, {}
        if len(rows) < len(differs):
            a, b = take(a, rows), take(b, rows)
        differs[rows], fields = self._by_fields(a, b)
        return differs, fields

    def _by_fields(self, a: pa.RecordBatch, b: pa.RecordBatch) -> tuple[Mask, dict[str, ChangedField]]:
        by_field, whole = self._by_columns(a, b)
        differs, fields = np.zeros(len(a), np.bool_), defaultdict[str, ChangedField](ChangedField)
        for name, (x, y, found, traces) in by_field.items():
            if (found := found > whole).any():
                fields[name] = self._finder.in_columns(name, x, y, found, traces)
                differs |= found
        if len(rows := np.flatnonzero(whole)):
            batches = in_small_batches(take(a, rows), take(b, rows))
            pairs = (
                it for ours, theirs in batches for it in zip(self._a.rows(ours), self._b.rows(theirs), strict=True)
            )
            for row, pair in zip(rows.tolist(), pairs, strict=True):
                for name in self._rules.differences(*pair):
                    differs[row] = True
                    fields[name].by_rules.append(row)
                    fields[name].values += self._finder.in_rows(name, row, *map(self._rules.fields_of, pair))
        if fields and not differs.all():
            numbers = np.zeros(len(a), np.int64)
            numbers[differs] = np.arange(np.count_nonzero(differs))
            for changed in fields.values():
                changed.renumber(numbers)
        return differs, dict(fields)

    def _by_columns(self, a: pa.RecordBatch, b: pa.RecordBatch) -> tuple[dict[str, _Checked], Mask]:
        """The fields that differ somewhere. And a mask of the pairs that must be checked row by row instead."""
        rules = self._rules
        ours = compared_columns(self._a, a, self._matters, rules.options.items)
        theirs = None if ours is None else compared_columns(self._b, b, self._matters, rules.options.items)
        if ours is None or theirs is None or self._is_ambiguous({*ours, *theirs}):
            return {}, np.ones(len(a), np.bool_)
        by_field, whole = {}, np.zeros(len(a), np.bool_)
        absence_differs = self._a.rows_of_cells(a) & self._b.rows_of_cells(b) & (not rules.options.fuzzy)
        for name in filter(rules.is_checked, ours | theirs):
            x, y = (columns[name] if name in columns else absent_column(len(a)) for columns in (ours, theirs))
            check = FieldCheck(rules.of_field(name), self._leaves, name, self._inner.at((name,)))
            traces = Traces()
            findings = check(x, y, Trail(traces))
            differs = findings == Finding.DIFFERENT
            if name in rules.nested_fields:
                whole |= findings == Finding.UNKNOWN
            if check.is_whole and absence_differs.any():
                differs |= absence_differs & (x.present() != y.present())
            if differs.any():
                by_field[name] = x, y, differs, traces
        return by_field, whole

    def _matters(self, name: str) -> bool:
        return name in self._nested_names or self._rules.is_checked(name)

    def _is_ambiguous(self, names: set[str]) -> bool:
        """Whether an option's name like "a.b" may be a whole field name in some rows and a path in others."""
        return any(path.name in names and path.steps[0] in names for path in self._rules.nested_paths)
