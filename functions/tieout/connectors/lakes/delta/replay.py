"""Replays a segment of a Delta log, to find the table's protocol, metadata and files at its version."""

import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.delta.addresses import TablePaths
from tieout.connectors.lakes.delta.checkpoints import checkpoint_actions
from tieout.connectors.lakes.delta.segments import LOG, LogSegment
from tieout.connectors.lakes.faults import readable
from tieout.connectors.lakes.versions import side_by_side, versions_of, whole
from tieout.connectors.locations import FileAccess
from tieout.errors import BadInput

_LEADING_COUNT = re.compile(r'\{"numRecords":(\d+)[,}]')
_BUFFER_BYTES = 1 << 20
_LARGEST_CHECKSUM_FILE = 4 << 20


class AddedFile(NamedTuple):
    """What is kept of an "add" action. Its statistics, which are most of it, are not."""

    location: str
    size: int
    partition: Mapping[str, str | None]
    vector: Mapping[str, Any] | None
    rows: int | None


class _RemovedFile(NamedTuple):
    location: str
    vector: Mapping[str, Any] | None


@dataclass
class _LogFile:
    """The actions in one file of the log that matter to a reader."""

    files: list[AddedFile | _RemovedFile] = field(default_factory=list)
    sidecars: list[str] = field(default_factory=list)
    protocol: Mapping[str, Any] | None = None
    metadata: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class TableState:
    version: int
    protocol: Mapping[str, Any]
    metadata: Mapping[str, Any]
    files: Sequence[AddedFile]
    """In the order of their locations."""


def replay(access: FileAccess, paths: TablePaths, segment: LogSegment) -> TableState:
    """Raises BadInput if a file of the segment is damaged or has gone."""
    protocol, metadata, live = None, None, dict[str, AddedFile]()
    for found in _log_files(access, paths, segment):
        protocol, metadata = found.protocol or protocol, found.metadata or metadata
        for action in found.files:
            if isinstance(action, AddedFile):
                live[action.location] = action
            # A file that gets a new deletion vector is added with that one, and removed with the old, in either order.
            elif action.location in live and _vector_id(live[action.location].vector) == _vector_id(action.vector):
                del live[action.location]
    if not protocol or not metadata:
        raise BadInput(
            f"{paths.folder}{LOG}: it has no {'metadata' if protocol else 'protocol'} for version {segment.version}, "
            "so it is damaged. Get a whole copy of the table."
        )
    if segment.checksum and segment.checksum.size <= _LARGEST_CHECKSUM_FILE:
        _require_file_count(access, segment.checksum, len(live))
    return TableState(segment.version, protocol, metadata, [live[location] for location in sorted(live)])


def _log_files(access: FileAccess, paths: TablePaths, segment: LogSegment) -> Iterator[_LogFile]:
    def of_checkpoint(file: StoredFile) -> _LogFile:
        found = _read(access, paths, file)
        found.files = [action for action in found.files if isinstance(action, AddedFile)]
        return found

    sidecar_folder, sidecars = f"{paths.folder}{LOG}_sidecars/", list[str]()
    for found in map(of_checkpoint, segment.checkpoint):  # One at a time, since each can be large.
        sidecars += [sidecar_folder + unquote(path.rpartition("/")[2]) for path in found.sidecars]
        yield found
    stored = versions_of(access, sidecars, sidecar_folder)
    if missing := [location for location in sidecars if location not in stored]:
        raise BadInput(f"{missing[0]}: this part of a checkpoint is missing. Get a whole copy of the table.")
    yield from map(of_checkpoint, stored.values())
    yield from side_by_side(access, lambda file: _read(access, paths, file), segment.commits)


def _read(access: FileAccess, paths: TablePaths, file: StoredFile) -> _LogFile:
    found = _LogFile()
    with readable(file.location):
        if not file.size:
            raise ValueError
        for kind, action in (_json_actions if file.location.endswith(".json") else checkpoint_actions)(access, file):
            if kind == "add":
                partition, vector = dict(action.get("partitionValues") or ()), _vector_in(action)
                location = paths.location(action["path"])
                found.files.append(AddedFile(location, int(action["size"]), partition, vector, _row_count(action)))
            elif kind == "remove":
                found.files.append(_RemovedFile(paths.location(action["path"]), _vector_in(action)))
            elif kind == "sidecar":
                found.sidecars.append(action["path"])
            elif kind == "protocol":
                found.protocol = dict(action)
            elif kind == "metaData":
                found.metadata = dict(action)
    return found


def _json_actions(access: FileAccess, file: StoredFile) -> Iterator[tuple[str, Any]]:
    with io.BufferedReader(access.open(file), min(file.size + 1, _BUFFER_BYTES)) as lines:
        for line in filter(bytes.strip, lines):
            yield from ((kind, action) for kind, action in json.loads(line).items() if action is not None)


def _vector_in(action: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Some writers put a struct of empty members in a checkpoint where there is no deletion vector."""
    vector: Mapping[str, Any] | None = action.get("deletionVector")
    return vector if vector and (vector["storageType"] or vector["pathOrInlineDv"]) else None


def _vector_id(vector: Mapping[str, Any] | None) -> tuple[object, ...] | None:
    return (vector["storageType"], vector["pathOrInlineDv"], vector.get("offset")) if vector else None


def _row_count(add: Mapping[str, Any]) -> int | None:
    """From the statistics, which a writer may leave out."""
    text, count = add.get("stats"), (add.get("stats_parsed") or {}).get("numRecords")
    if text and (leading := _LEADING_COUNT.match(text)):
        return int(leading[1])
    if text:
        with suppress(ValueError, AttributeError):
            count = json.loads(text).get("numRecords")
    return count if isinstance(count, int) else None


def _require_file_count(access: FileAccess, checksum: StoredFile, count: int) -> None:
    """A commit that has lost whole lines still reads well. Only the version's checksum file can show that."""
    try:
        expected = json.loads(whole(access, checksum))["numFiles"]
    except (ValueError, LookupError, TypeError):
        return  # The file is optional, and may be half written.
    if expected != count:
        raise BadInput(
            f"{checksum.location}: it says that this version has {expected} files, and the log gives {count}. "
            "The log is damaged. Get a whole copy of the table."
        )
