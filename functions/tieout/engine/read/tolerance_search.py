"""Finds out whether the fields that have a tolerance hold numbers, times or neither."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tieout.comparison.paths import FieldPath
from tieout.comparison.tolerance import Measure, measure_of
from tieout.comparison.values.kinds import is_blank
from tieout.engine.column_rules.text_rules import may_be_dates, may_be_times, trimmed
from tieout.engine.read.column_search import fields_picker
from tieout.engine.read.loading import LoadedSide
from tieout.engine.runtime.workspace import Workspace
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.fields import column_at
from tieout.formats.columnar.vectors import lengths, matching

_FIRST_ROWS = 64
_MAY_BE_A_NUMBER = r"(?i)^[+-]?(?:[\d.,]+(?:e[+-]?\d+)?|inf(?:inity)?|nan)$"


def measures_found(workspace: Workspace, side: LoadedSide, index: int) -> dict[str, set[Measure]]:
    """What each such field holds in side A (`index` 0) or B (1), up to the first value that suits its tolerance."""
    rules, found = workspace.rules, dict[str, set[Measure]]()
    for name, tolerance in rules.tolerances.items():
        found[name] = set()
        for column in _columns(workspace, side, FieldPath.parse(name, rules.options.dot_notation)):
            for measure, values in _candidates(workspace, column, index).items():
                for value in () if measure in found[name] else values:
                    if not is_blank(read := rules.read(value, value)[index]):
                        found[name].add(measure_of(read))
                        if measure == "other" or measure in found[name]:
                            break
            if tolerance.measure in found[name]:
                break
    return found


def _columns(workspace: Workspace, side: LoadedSide, path: FieldPath) -> Iterator[Column]:
    """Yield the field's column in the first few rows, which usually settle the question, and then in every block."""
    fields_of = fields_picker(workspace)
    for number, kept in enumerate(side.blocks):
        batch = kept.get()
        for rows in (batch.slice(0, _FIRST_ROWS), batch)[bool(number) :]:
            yield column_at(side.shape, rows, path, fields_of)
        workspace.clock.advance()


def _candidates(workspace: Workspace, column: Column, index: int) -> dict[Measure, Iterator[Any]]:
    """The values that may be of each measure, going by their text."""
    texts = trimmed(column.texts(), workspace.rules.options)
    masks = {
        "numbers": matching(texts, _MAY_BE_A_NUMBER),
        "times": may_be_times(texts) | may_be_dates(texts, workspace.rules.notations[index].date_format),
        "other": lengths(texts) > 0,
    }

    def values(measure: Measure) -> Iterator[Any]:
        rows = np.flatnonzero(masks[measure])
        for start in range(0, len(rows), _FIRST_ROWS):
            yield from column.take(rows[start : start + _FIRST_ROWS]).values()

    return {"numbers": values("numbers"), "times": values("times"), "other": values("other")}
