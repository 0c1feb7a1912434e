"""The changed leaves of a single pair of rows, for the report's samples."""

from collections.abc import Iterator
from typing import Any

from tieout.comparison.rules import Rules
from tieout.comparison.values.kinds import Row
from tieout.engine.diff.changes.leaves import LeafFinder
from tieout.engine.diff.inner_rules import InnerRules
from tieout.engine.diff.leaf_check import LeafCheck


def changed_leaves(rules: Rules, a: Row, b: Row) -> Iterator[tuple[str, str, Any, Any]]:
    """Yield each leaf's field, its whole path, and its values in A and in B."""
    finder = LeafFinder(rules, LeafCheck(rules), InnerRules.of(rules))
    for name in rules.differences(a, b):
        for path, _, x, y in finder.in_rows(name, 0, rules.fields_of(a), rules.fields_of(b)):
            yield name, name + "".join(path), x, y
