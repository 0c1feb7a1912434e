"""Finds a side's columns by looking at its rows, where no header or schema names them."""

from collections.abc import Sequence
from functools import partial

from tieout.comparison.columns import Columns
from tieout.comparison.explain.column_checks import named_paths, schema_changes
from tieout.engine.read.loading import LoadedSide
from tieout.engine.read.side_reader import SideReader
from tieout.engine.runtime.spill import Kept
from tieout.engine.runtime.workspace import Workspace
from tieout.formats.columnar.fields import FieldsOf, columns_in, paths_in
from tieout.formats.columnar.shapes import JsonShape

_LARGE_SIDE_BYTES = 32_000_000


def columns_of_sides(
    workspace: Workspace, readers: Sequence[SideReader], sides: Sequence[LoadedSide]
) -> dict[str, Columns]:
    """Each side's columns: those that it declares, or else the fields of all its rows.

    Between two large JSON sides, looking at every row can double the time. So unless a schema change would reject the
    result, that search ends as soon as the sides agree.
    """
    options, fields_of = workspace.rules.options, fields_picker(workspace)
    may_end_early = (
        options.on_schema_change != "fail"
        and workspace.task.bucket is None
        and all(isinstance(side.shape, JsonShape) and side.size > _LARGE_SIDE_BYTES for side in sides)
    )
    a, b = found = [Columns.union([reader.columns]) for reader in readers]
    unread = [[] if columns.declared else list(side.blocks) for columns, side in zip(found, sides, strict=True)]

    def look(index: int, kept: Kept) -> tuple[int, Columns]:
        return index, columns_in(sides[index].shape, kept.get(), fields_of)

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
            missing -= paths_in(side.shape, kept.get(), wanted, fields_picker(workspace))
            workspace.clock.advance()
    return {path.name for path in paths if path not in missing}


def fields_picker(workspace: Workspace) -> FieldsOf | None:
    """A function that picks the compared fields out of a row, or None if the whole row is compared."""
    return workspace.rules.fields_of if workspace.rules.options.items else None
