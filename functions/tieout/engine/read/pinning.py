"""Pins a side: lists the versions of a path's files, and reads their folders' names. Needs no pyarrow or numpy."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tieout.comparison.values.display import count_of
from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.delta.table import delta_log_of, pin_delta
from tieout.connectors.lakes.iceberg.by_path import ENDINGS, is_table_metadata, pin_by_path
from tieout.connectors.lakes.snapshot import PinnedTable
from tieout.connectors.locations import FileAccess, access_to
from tieout.connectors.paths import globs
from tieout.connectors.paths.lake_tables import LakeTable, table_above, tables_among
from tieout.connectors.paths.partition_folders import partition_of, spelled_out, without
from tieout.connectors.paths.selection import Selection, folders_of
from tieout.engine.task import Side
from tieout.errors import BadInput, SourceMisconfigured
from tieout.formats.options import ReadOptions
from tieout.formats.registry import FORMATS, detect_compression, detect_format, format_of_name, is_data_name, is_package

# What writers hide for their own use.
_SCRATCH = re.compile(r"(?<![^/])(?:\.|_(?:temporary|tmp|scratch|\w*staging|delta_log|change_data)[^/]*/)", re.I)


def looks_like_folder(path: str) -> bool:
    return not (is_data_name(path) or globs.has_wildcards(path))


def pin(
    path: str,
    read: ReadOptions,
    access: FileAccess | None = None,
    table_version: int | None = None,
    *,
    in_pipeline: bool = False,
) -> Side:
    """The side at a file, folder, pattern or lake table. Raises BadInput if reading it would give a wrong answer.

    A pipeline's functions get their libraries and grants by the look of its paths, so there a table must look like one.
    """
    control = pin_control(read, access)
    return replace(_pinned(path, read, access or access_to(path), table_version, in_pipeline), control=control)


def pin_control(read: ReadOptions, access: FileAccess | None = None) -> StoredFile | None:
    """The file that the `control` option names, if it is set. BadInput if there is no such file."""
    if read.control is None:
        return None
    path = read.control.path
    if found := (access or access_to(path)).stat(path):
        return found
    if any(map(is_package, path.split("/")[:-1])):
        raise BadInput(f"{path}: a control file inside an archive is not read. Have it delivered beside the archive.")
    raise BadInput(
        f"{path}: this control file is missing, so the delivery cannot be verified. "
        "Check its path. If it can come after the data, have a check wait for it."
    )


def _pinned(path: str, read: ReadOptions, access: FileAccess, table_version: int | None, in_pipeline: bool) -> Side:
    log = delta_log_of(path)
    # A table's folder can be far too large to list, so its log is looked for first, unless the name is a file's.
    if not read.format and looks_like_folder(path) and next(access.starting_with(log), None):
        return table_side(path, pin_delta(access, path, table_version), read)
    selection, listing = access.select(path)
    if read.control:
        selection = _without_control(path, selection, read.control.path)
    is_delta = any(name.startswith(log) for name in listing)
    # One --format sets both sides'. If it cannot be that of the table's files, it was meant for the other side.
    is_misplaced = not in_pipeline and read.format != "parquet" and "parquet" in map(format_of_name, selection.files)
    if is_delta and (not read.format or is_misplaced):
        if in_pipeline and table_version is None:
            raise BadInput(
                f"{path}: this is a Delta table's folder, but it is named like a file. End the side's path with \"/\", "
                "and deploy again if the pipeline is deployed."
            )
        return table_side(path, pin_delta(access, path, table_version), read)
    first = listing[selection.files[0]]
    if path.endswith(ENDINGS) and read.format not in ("json", "jsonl") and is_table_metadata(access, first):
        return table_side(path, pin_by_path(path, [listing[it] for it in selection.files], access, table_version), read)
    side = _plain_side(path, read, access, selection, listing)
    if table_version is not None:
        fix = "Leave it out, or set it for just the other side"
        if is_delta:
            fix = "With `format`, a folder is read as plain files, so leave one out"
        raise BadInput(
            f"{path}: `table_version` is only for a Delta table's folder, or an Iceberg table's metadata file. {fix}."
        )
    if is_delta:
        warning = (
            f"{path}: this is a Delta table, but with `format` its log is not read, so deleted and replaced rows are "
            "compared too. Leave `format` out, or set it for just the other side."
        )
        return replace(side, warnings=(*side.warnings, warning))
    return side


def _without_control(path: str, selection: Selection, control: str) -> Selection:
    """A control file is no part, even if it lies among them."""
    own_name = control.rpartition("/")[2]

    def is_data(name: str) -> bool:
        return not name.endswith(own_name) or os.path.realpath(name) != os.path.realpath(control)

    if files := list(filter(is_data, selection.files)):
        return replace(selection, files=files, hidden=list(filter(is_data, selection.hidden)))
    raise BadInput(f"{path}: there is no data here, only the control file. Check the side's path.")


def _plain_side(
    path: str, read: ReadOptions, access: FileAccess, selection: Selection, listing: Mapping[str, StoredFile]
) -> Side:
    names, warnings = selection.files, list(_passed_over(path, selection, listing))
    tables = list(tables_among(names, listing))
    if read.format:
        bookkeeping = {name for table in tables for name in table.bookkeeping}
        names = [name for name in names if name not in bookkeeping] or names
    elif tables and (names != [path] or tables[0].bookkeeping):
        raise _not_plain_parts(path, tables[0])
    elif names != [path] and any(format_of_name(name) == "parquet" for name in names):
        warnings += _refuse_table_above(access, path, selection)

    files = tuple(listing[name] for name in names)
    if names != [path]:
        _refuse_broken_parts(files, read)
    fixed = spelled_out(path)
    found = {name: without(partition_of(name, selection.root), fixed) for name in names if read.partitions}
    partitions = {name: values for name, values in found.items() if values}
    return Side(path, files, read, partitions=partitions, warnings=tuple(warnings))


def table_side(name: str, table: PinnedTable, read: ReadOptions) -> Side:
    """The side of a lake table. Where its definition says how files are read, that overrules the options in `read`."""
    if read.templates:
        raise BadInput(
            f"{name}: `{next(iter(read.templates))}` is for delivered files, and this is a table. "
            "Leave it out, or set it for just the other side."
        )
    given = read.model_dump(exclude_defaults=True)
    defined = {"skip_last": 0, "partitions": True, **table.read}
    overruled = [
        f"{name}: `{option}` does nothing for a table. Leave it out, or set it for just the other side."
        for option, value in given.items()
        if defined.get(option, value) != value
    ]
    options, warnings = ReadOptions(**given | defined), (*table.warnings, *overruled)
    return Side(name, table.files, options, warnings=warnings, snapshot=table.snapshot, table_folder=table.folder)


def _refuse_table_above(access: FileAccess, path: str, selection: Selection) -> list[str]:
    """Raises BadInput if the files lie inside a lake table. Warns if the folders above may not be listed."""
    try:
        table = table_above(access, selection.files, selection.root)
    except SourceMisconfigured:
        return [
            f"{path}: the folders above it cannot be listed, so it may be part of a Delta, Iceberg, Hudi or Paimon "
            'table, whose deleted rows would be read. If these are plain files, set format = "parquet".'
        ]
    if table:
        raise _not_plain_parts(path, table)
    return []


def _not_plain_parts(path: str, table: LakeTable) -> BadInput:
    is_whole = table.folder in (path, f"{path}/")
    where = f"this is {table.kind}" if is_whole else f"{table.folder or './'} is {table.kind}"
    return BadInput(
        f"{path}: {where}. Its files can hold rows that were deleted, replaced or never committed. {table.advice}, "
        'or set this side\'s `format`, like format = "parquet" (--format), to read every data file as it stands.'
    )


def _refuse_broken_parts(files: Sequence[StoredFile], read: ReadOptions) -> None:
    """Raises BadInput for a binary or compressed part of zero bytes. Such files have bytes even with no rows."""
    for location in (file.location for file in files if not file.size):
        if is_package(location) or detect_compression(location) or FORMATS[detect_format(location, read)].is_binary:
            raise BadInput(f"{location}: this part has zero bytes, so it is cut short. Get a whole copy, or remove it.")


def _passed_over(path: str, selection: Selection, listing: Mapping[str, StoredFile]) -> Iterator[str]:
    """Warnings about hidden files and matching folders that look like more of the same data, but are not read."""
    formats = set(map(format_of_name, selection.files)) - {None}

    def is_alike(name: str) -> bool:
        return format_of_name(name) in formats and listing[name].size > 0

    kept_by_hand = (name for name in selection.hidden if not _SCRATCH.search(name.removeprefix(selection.root)))
    if hidden := list(filter(is_alike, kept_by_hand)):
        yield f'{path}: names that start with "_" are not read, which leaves out {_some(hidden, "file")}.'
    if globs.has_wildcards(path) and not path.endswith("/"):
        matches, read = globs.matcher(path, hidden=False), folders_of(selection.files)
        holding_data = folders_of(filter(is_alike, listing))
        if folders := sorted(folder for folder in holding_data - read if matches(folder[:-1])):
            yield f'{path}: the pattern also matches {_some(folders, "folder")}, not read. To read folders, add "/".'


def _some(names: Sequence[str], noun: str) -> str:
    return f"{count_of(len(names), noun)} ({names[0]}{', …' * (len(names) > 1)})"
