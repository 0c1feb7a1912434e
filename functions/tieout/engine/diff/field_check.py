"""Compares one top-level field of many pairs: plain values with `ValueCheck`, and nested ones by their leaves."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tieout.comparison.paths import FieldPath
from tieout.comparison.rules import Rules
from tieout.engine.column_rules.value_check import ValueCheck
from tieout.engine.diff.changes.leaves import picked_paths, steps_to
from tieout.engine.diff.inner_rules import InnerRules
from tieout.engine.diff.leaf_check import LeafCheck
from tieout.engine.diff.nested_check import Finding, NestedCheck, findings_of, in_runs, may_nest, noted, settle
from tieout.engine.diff.spelled_structures import opened, spelled_alike
from tieout.engine.diff.trail import UNTRACED, Trail
from tieout.formats.columnar.column import Column, Tag, is_textual
from tieout.formats.columnar.nested.entries import is_structure, kinds_of
from tieout.formats.columnar.nested.paths import reach
from tieout.formats.columnar.varied.column import is_varied, joined_pieces, one_variant, variant_groups
from tieout.formats.columnar.vectors import Bytes, text_array
from tieout.formats.json.column import JsonColumn, absent_column


class FieldCheck:
    def __init__(self, rules: Rules, leaves: LeafCheck, name: str, inner: InnerRules) -> None:
        self._rules, self._leaves, self._inner = rules, leaves, inner
        self._values = ValueCheck(rules, partial(rules.field_equal, name), rules.tolerances.get(name))
        self._nested = NestedCheck(leaves, (name,), inner, rules.options.fuzzy)
        self._picked = [path for path in rules.only if path.is_nested and path.steps[0] == name]
        self._traced = picked_paths(rules, name)
        self.is_whole = not self._picked or any(path.name == name for path in rules.only)
        """False if `only` names just some values inside the field."""

    def __call__(self, x: Column, y: Column, trail: Trail) -> Bytes:
        """A `Finding` for each pair. It is UNKNOWN only for odd values that an option reaches into.

        The trail notes the leaves that differ inside structures. It may leave out a value that differs as a whole.
        """
        if is_varied(x, y):
            return _by_variants(self, x, y, trail)
        if not (may_nest(x) or may_nest(y)):
            return self._as_values(x, y) if self.is_whole else np.zeros(len(x), np.uint8)
        if self._picked and not self._rules.same_text_is_equal:  # A picked text can have two meanings.
            return in_runs(self._compare, x, y, trail, np.ones(len(x), np.bool_))
        return in_runs(self._compare, x, y, trail, ~self._values.identical(x, y))

    def _compare(self, x: Column, y: Column, trail: Trail) -> Bytes:
        findings = np.zeros(len(x), np.uint8)
        is_plain = self._rules.leaves_json_alone and not self._picked
        doubtful = ~spelled_alike(x, y) if is_plain else np.ones(len(x), np.bool_)
        for rows, ours, theirs in list(opened(x, y, doubtful, self._rules)):
            findings[rows] = self._walk(replace(self._nested, as_written=True), ours, theirs, trail.subset(rows))
            doubtful[rows] = False
        settle(findings, doubtful, partial(self._walk, self._nested), x, y, trail)
        return findings

    def _walk(self, nested: NestedCheck, x: Column, y: Column, trail: Trail) -> Bytes:
        ours, theirs = kinds_of(x), kinds_of(y)
        # Text that was not opened may still be a structure to the rules, as a PostgreSQL array is.
        odd = (ours == Tag.OTHER) | (theirs == Tag.OTHER)
        for kinds, others in ((ours, theirs), (theirs, ours)):
            odd |= is_structure(kinds) & (is_textual(others) if self._rules.options.fuzzy else others == Tag.CELL)
        walked = (is_structure(ours) | is_structure(theirs)) & ~odd
        findings = np.zeros(len(x), np.uint8)
        if self.is_whole:
            settle(findings, ~walked & ~odd if self._inner.below else ~walked, self._as_values, x, y)
            settle(findings, walked, nested.by_kinds, x, y, trail)
            if self._rules.options.fuzzy:
                for column, kinds, others in ((x, ours, theirs), (y, theirs, ours)):
                    blank = is_structure(kinds) & (others <= Tag.NULL)
                    settle(findings, blank, partial(self._against_blank, nested), column)
        for path in self._picked:
            found = np.zeros(len(x), np.uint8)
            own = trail.below(steps_to(path)) if path in self._traced else UNTRACED
            settle(found, walked, partial(self._at, path, nested.as_written), x, y, own)
            findings = np.maximum(findings, found)
        if self._inner.below or self._picked:
            findings[odd & (findings == Finding.EQUAL)] = Finding.UNKNOWN
        return findings

    def _as_values(self, x: Column, y: Column) -> Bytes:
        return findings_of(self._values.differs(x, y))

    def _against_blank(self, nested: NestedCheck, structures: Column) -> Bytes:
        """Under `fuzzy`, null and absent equal an empty list, and a structure of which nothing is left."""
        empty = JsonColumn(text_array(["[]"])).take(np.zeros(len(structures), np.int64))
        found = nested.compare(structures, absent_column(len(structures)))
        found[replace(nested, inner=InnerRules()).compare(structures, empty) == Finding.EQUAL] = Finding.EQUAL
        return found

    def _at(self, path: FieldPath, as_written: bool, x: Column, y: Column, trail: Trail) -> Bytes:
        """Compare just the values that `only` picks out with this path."""
        findings = np.zeros(len(x), np.uint8)
        nested = NestedCheck(self._leaves, path.steps, self._inner.at(path.steps[1:]), as_written)
        if nested.inner.left_out:
            return findings
        sides = reach(x, path.steps[1:]), reach(y, path.steps[1:])
        ours, theirs = (joined_pieces(len(x), [(side.rows, side.values)]) for side in sides)
        findings = _by_variants(partial(self._picked_values, path.name, nested), ours, theirs, trail)
        for side in sides:
            findings[side.unknown] = Finding.UNKNOWN
            trail.note_undecided(np.arange(len(x))[side.unknown])
        return findings

    def _picked_values(self, name: str, nested: NestedCheck, x: Column, y: Column, trail: Trail) -> Bytes:
        def as_values(x: Column, y: Column) -> Bytes:
            return findings_of(self._leaves.picked_differ(name, x, y, nested.as_written, nested.inner.tolerances))

        ours, theirs = kinds_of(x), kinds_of(y)
        odd = (ours == Tag.OTHER) | (theirs == Tag.OTHER) | (ours == Tag.CELL) | (theirs == Tag.CELL)
        walked = (is_structure(ours) | is_structure(theirs)) & ~odd
        findings = np.full(len(x), Finding.UNKNOWN, np.uint8)
        settle(findings, ~walked & ~odd if nested.inner.below else ~walked, as_values, x, y)
        noted(findings * ~walked, x, y, trail)
        settle(findings, walked, nested.compare, x, y, trail)
        return findings


def _by_variants(compare: Callable[[Column, Column, Trail], Bytes], x: Column, y: Column, trail: Trail) -> Bytes:
    findings = np.zeros(len(x), np.uint8)
    for rows in variant_groups(x, y):
        findings[rows] = compare(one_variant(x, rows), one_variant(y, rows), trail.subset(rows))
    return findings
