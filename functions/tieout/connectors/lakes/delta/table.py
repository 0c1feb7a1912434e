"""Pins one version of a Delta table. Only the log is read: data files and deletion vectors are just listed."""

import base64
from collections.abc import Mapping
from itertools import islice
from typing import Any

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.delta.addresses import TablePaths, from_z85
from tieout.connectors.lakes.delta.definition import DeltaDefinition
from tieout.connectors.lakes.delta.replay import TableState, replay
from tieout.connectors.lakes.delta.segments import LOG, segments
from tieout.connectors.lakes.faults import not_as_committed, readable
from tieout.connectors.lakes.snapshot import DataFile, Deletes, PinnedTable, Snapshot
from tieout.connectors.lakes.versions import versions_of
from tieout.connectors.locations import FileAccess, join
from tieout.errors import BadInput

_SEGMENTS_TRIED = 3
_FIRST_VECTOR_OFFSET = 1  # A file of deletion vectors starts with one byte for its format's version.


def delta_log_of(path: str) -> str:
    """The folder that a table at this path has its log in."""
    return join(path, LOG)


def pin_delta(access: FileAccess, path: str, version: int | None) -> PinnedTable:
    """The table at that version, or else at its newest. Raises BadInput unless all of it can be read."""
    paths = TablePaths(access, join(path, ""))
    state = _state_at(access, paths, version)
    with readable(delta_log_of(path)):
        definition = DeltaDefinition(path, state.protocol, state.metadata)
        vector_files: dict[str, int] = {}
        data_files = tuple(
            DataFile(
                constants=definition.constants(file.partition, file.location),
                deletes=(_deletes(file.vector, paths, vector_files),) if file.vector else (),
                rows=file.rows,
            )
            for file in state.files
        )
    stored = _stored(access, paths, state, [*(file.location for file in state.files), *vector_files])
    snapshot = Snapshot(
        kind="delta",
        version=state.version,
        fields=definition.fields,
        data_files=data_files,
        delete_files=tuple(stored[location] for location in vector_files),
    )
    files = tuple(stored[file.location] for file in state.files)
    return PinnedTable(files, snapshot, warnings=definition.warnings(), folder=paths.folder)


def _state_at(access: FileAccess, paths: TablePaths, version: int | None) -> TableState:
    """If a checkpoint is damaged, or is replaced while it is read, an earlier one gives the same state."""
    faults = []
    for segment in islice(segments(access, paths.folder, version), _SEGMENTS_TRIED):
        try:
            return replay(access, paths, segment)
        except BadInput as fault:
            faults.append(fault)
    raise faults[0]


def _deletes(vector: Mapping[str, Any], paths: TablePaths, vector_files: dict[str, int]) -> Deletes:
    """Adds the vector's file, if it is new, to `vector_files`, which numbers them."""
    location, count = paths.of_vector(vector), vector["cardinality"]
    if location is None:
        bitmap = from_z85(vector["pathOrInlineDv"])[: vector["sizeInBytes"]]
        return Deletes(kind="bitmap", inline=base64.b64encode(bitmap).decode(), count=count)
    number = vector_files.setdefault(location, len(vector_files))
    return Deletes(kind="bitmap", file=number, offset=vector.get("offset") or _FIRST_VECTOR_OFFSET, count=count)


def _stored(access: FileAccess, paths: TablePaths, state: TableState, locations: list[str]) -> dict[str, StoredFile]:
    for location in locations:
        paths.require_at_hand(location)
    stored = versions_of(access, locations, paths.folder)
    if missing := [location for location in locations if location not in stored]:
        raise BadInput(
            f"{missing[0]}: version {state.version} of the table needs this file, and it is gone "
            f"({len(missing):,} of {len(locations):,} are). If VACUUM removed it, read a later version. "
            "Otherwise get a whole copy of the table."
        )
    for file in state.files:
        if (size := stored[file.location].size) != file.size:
            raise not_as_committed(file.location, size, file.size, "bytes")
    return stored
