"""Reads the Avro files that list a snapshot's files.

pyiceberg's reader takes longer to load than most tables take to pin, and its scan refuses equality deletes.
"""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import fastavro

from tieout.connectors.lakes.iceberg.metadata import encrypted
from tieout.errors import BadInput

DATA, POSITION_DELETES, EQUALITY_DELETES = range(3)
_ADDED, _REMOVED = 1, 2


class Bounds(NamedTuple):
    """The least and the greatest of some values, in Iceberg's binary form. None where that is not known."""

    lower: bytes | None
    upper: bytes | None


class Manifest(NamedTuple):
    location: str
    size: int
    spec_id: int
    sequence: int
    snapshot_id: int | None
    partitions: Sequence[Bounds]
    """For each partition field, over all its files. Empty if the writer left them out."""


@dataclass(frozen=True, slots=True)
class LoggedFile:
    """A data file or a delete file, as a manifest describes it."""

    location: str
    content: int
    file_format: str
    size: int
    rows: int
    spec_id: int
    partition: tuple[Any, ...]
    """Dates and times are numbers, as they are stored."""
    sequence: int | None
    """Orders the commits that added the rows. None only where a writer broke the rules."""
    snapshot_id: int | None
    is_removed: bool
    details: Mapping[str, Any]
    """The rest, by Iceberg's names. It has a data file's column statistics only if they were asked for."""

    def statistic(self, name: str, field_id: int) -> Any:
        return next((pair["value"] for pair in self.details.get(name) or () if pair["key"] == field_id), None)

    def bounds(self, field_id: int) -> Bounds:
        return Bounds(self.statistic("lower_bounds", field_id), self.statistic("upper_bounds", field_id))


def manifests_in(location: str, content: bytes) -> list[Manifest]:
    """The manifests that a manifest list names."""
    manifests = []
    for record in _records(location, content):
        if record.get("key_metadata"):
            raise encrypted(location)
        partitions = [Bounds(it.get("lower_bound"), it.get("upper_bound")) for it in record.get("partitions") or ()]
        place = record["manifest_path"], record["manifest_length"], record["partition_spec_id"]
        sequence, snapshot_id = record.get("sequence_number") or 0, record.get("added_snapshot_id")
        manifests.append(Manifest(*place, sequence, snapshot_id, partitions))
    return manifests


def files_in(manifest: Manifest, content: bytes, with_statistics: bool = False) -> Iterator[LoggedFile]:
    """The files that a manifest names, with those that its commit removed."""
    if len(content) < manifest.size:  # Avro has no mark for its end, so it would just seem to have fewer entries.
        raise BadInput(f"{manifest.location}: this metadata cannot be read, since it is cut short. Get a whole copy.")
    for entry in _records(manifest.location, content):
        file, sequence = entry["data_file"], entry.get("sequence_number")
        if sequence is None and (entry["status"] == _ADDED or not manifest.sequence):
            sequence = manifest.sequence
        kind = file.get("content") or DATA
        yield LoggedFile(
            file["file_path"],
            kind,
            file["file_format"].lower(),
            file["file_size_in_bytes"],
            file["record_count"],
            manifest.spec_id,
            tuple(file["partition"].values()),
            sequence,
            entry.get("snapshot_id") or manifest.snapshot_id,
            entry["status"] == _REMOVED,
            file if with_statistics or kind != DATA else {"key_metadata": file.get("key_metadata")},
        )


def _records(location: str, content: bytes) -> Iterator[Any]:
    blocks: Any = fastavro.block_reader(io.BytesIO(content))
    if blocks.codec == "snappy":
        raise BadInput(f"{location}: metadata that is compressed with Snappy is not supported. Rewrite the manifests.")
    schema = fastavro.parse_schema(json.loads(blocks.metadata["avro.schema"], object_hook=_as_stored))
    for block in blocks:
        for _ in range(block.num_records):
            yield fastavro.schemaless_reader(block.bytes_, schema, None)


def _as_stored(declaration: dict[str, Any]) -> dict[str, Any]:
    """Keeps fastavro from making dates and times, which would lose nanoseconds and far years."""
    if declaration.get("logicalType") != "decimal":
        declaration.pop("logicalType", None)
    return declaration
