"""Chooses the columns that `key = "*"` matches on. Every other checked column is compared once the rows are paired."""

from collections.abc import Sequence

from tieout.comparison.columns import Columns
from tieout.comparison.keys import EVERY_COLUMN
from tieout.comparison.paths import FieldPath
from tieout.comparison.rules import Rules


def whole_row_key(sides: Sequence[Columns], rules: Rules) -> list[FieldPath]:
    """The checked columns that every part of both sides has, less those that a tolerance or a path loosens.

    A column that is named "*" wins, as a field's exact name does over a path.
    """
    given = [side for side in sides if side.kinds]
    names = [name for name, *inside in (given[0].kinds if given else ()) if not inside]
    shared = [name for name in names if all((name,) in side.kinds and (name,) not in side.partial for side in given)]
    if EVERY_COLUMN in shared or not given:
        return rules.options.paths(EVERY_COLUMN)
    loosened = {*rules.tolerances, *(path.steps[0] for path in rules.nested_paths if path.name not in names)}
    return [FieldPath(name, (name,)) for name in sorted(shared) if rules.is_checked(name) and name not in loosened]
