"""Searches the loaded rows for what no header or schema tells: which fields there are, and what they hold."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from tieout.comparison.columns import Columns
from tieout.comparison.explain.column_checks import named_paths, schema_changes
from tieout.comparison.paths import FieldPath
from tieout.comparison.tolerance import Measure, measure_of
from tieout.comparison.values.kinds import is_blank
from tieout.engine.column_rules.comparable import ComparableColumn
from tieout.engine.column_rules.date_formats import date_format_of
from tieout.engine.column_rules.outlines import Outlines
from tieout.engine.column_rules.text_rules import trimmed
from tieout.engine.column_rules.time_check import MAY_BE_A_TIME
from tieout.engine.read.loading import LoadedSide
from tieout.engine.read.side_reader import SideReader
from tieout.engine.runtime.spill import Kept
from tieout.engine.runtime.workspace import Workspace
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.fields import column_at, columns_in, paths_in
from tieout.formats.columnar.shapes import JsonShape
from tieout.formats.columnar.vectors import Indices, Mask

_LARGE_SIDE_BYTES = 32_000_000
_FIRST_ROWS = 64
_MAY_BE_A_NUMBER = r"(?i)[+-]?(?:[\d.,]+(?:e[+-]?\d+)?|inf(?:inity)?|nan)"


def columns_of_sides(
    workspace: Workspace, readers: Sequence[SideReader], sides: Sequence[LoadedSide]
) -> dict[str, Columns]:
    """Each side's columns: those that it declares, or else the fields of all its rows.

    Between two large JSON sides, looking at every row can double the time. So unless a schema change would reject the
    result, that search ends as soon as the sides agree.
    """
    options = workspace.rules.options
    may_end_early = (
        options.on_schema_change != "fail"
        and workspace.task.bucket is None
        and all(isinstance(side.shape, JsonShape) and side.size > _LARGE_SIDE_BYTES for side in sides)
    )
    a, b = found = [Columns.union([reader.columns]) for reader in readers]
    unread = [[] if columns.declared else list(side.blocks) for columns, side in zip(found, sides, strict=True)]

    def look(index: int, kept: Kept) -> tuple[int, Columns]:
        return index, columns_in(sides[index].shape, kept.get(), options.items)

    blocks_at_once = 1
    while any(unread):
        jobs = [partial(look, index, kept) for index in (0, 1) for kept in unread[index][:blocks_at_once]]
        for index, columns in workspace.workers.run(jobs):
            found[index].add(columns)
            workspace.clock.advance()
        unread, blocks_at_once = [blocks[blocks_at_once:] for blocks in unread], 2 * blocks_at_once
        if may_end_early and not schema_changes(a, b, options):
            break
    return {"a": a, "b": b}


def names_found(
    workspace: Workspace, readers: Sequence[SideReader], sides: Sequence[LoadedSide], columns: Sequence[Columns]
) -> set[str]:
    """Of the fields that the options name, those that some header, schema, folder or row has."""
    paths = named_paths(workspace.rules.options)
    in_folders = {name for reader in readers for name in reader.side.partition_names()}
    missing = {path for path in paths if path.name not in in_folders and not any(it.has(path) for it in columns)}
    for side, known in zip(sides, columns, strict=True):
        for kept in side.blocks:
            if not (wanted := {path for path in missing if known.has(path) is None}):
                break
            missing -= paths_in(side.shape, kept.get(), wanted, workspace.rules.options.items)
            workspace.clock.advance()
    return {path.name for path in paths if path not in missing}


def measures_found(workspace: Workspace, side: LoadedSide, index: int) -> dict[str, set[Measure]]:
    """What each field with a tolerance or scale holds in side A (`index` 0) or B, up to the first value that suits."""
    rules, found = workspace.rules, dict[str, set[Measure]]()
    sought: dict[str, Measure] = {name: tolerance.measure for name, tolerance in rules.tolerances.items()}
    sought |= {name: "numbers" for name, _ in rules.notations[index].scales}
    for name, suited in sought.items():
        found[name] = set()
        for column in _batches_of_field(workspace, side, FieldPath.parse(name, rules.options.dot_notation)):
            for measure, mask in _candidates(workspace, column, index).items():
                for value in () if measure in found[name] else _values(column, np.flatnonzero(mask)):
                    if not is_blank(read := rules.read(value, value)[index]):
                        found[name].add(measure_of(read))
                        if measure == "other" or measure in found[name]:
                            break
            if suited in found[name]:
                break
    return found


def _batches_of_field(workspace: Workspace, side: LoadedSide, path: FieldPath) -> Iterator[Column]:
    """Yield the field's column in the first few rows, which usually settle the question, and then in every block."""
    for number, kept in enumerate(side.blocks):
        batch = kept.get()
        for rows in [batch] if number else [batch.slice(0, _FIRST_ROWS), batch]:
            yield column_at(side.shape, rows, path, workspace.rules.options.items)
        workspace.clock.advance()


def _candidates(workspace: Workspace, column: Column, index: int) -> dict[Measure, Mask]:
    """Where the values may be of each measure, going by their text."""
    outlines = Outlines(trimmed(column.texts(), workspace.rules.options))
    times = outlines.matching(MAY_BE_A_TIME)
    if date_format := workspace.rules.notations[index].date_format:
        times |= date_format_of(date_format).may_read(outlines)
    read = ComparableColumn(column, workspace.rules.notations[index], workspace.rules.options)
    numbers = outlines.matching(_MAY_BE_A_NUMBER) | (read.respelled > read.dated)
    return {"numbers": numbers, "times": times, "other": (outlines.lengths > 0) > read.blank}


def _values(column: Column, rows: Indices) -> Iterator[Any]:
    """Yield the values in `rows`. They are converted a few at a time, since the first is often the only one needed."""
    for start in range(0, len(rows), _FIRST_ROWS):
        yield from column.take(rows[start : start + _FIRST_ROWS]).values()
