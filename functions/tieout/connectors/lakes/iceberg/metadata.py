"""An Iceberg table's metadata file, and what it says of one snapshot."""

import gzip
import json
import re
from collections.abc import Mapping
from typing import Any

from tieout.connectors.lakes.faults import readable
from tieout.errors import BadInput

Document = Mapping[str, Any]

_NEWEST_FORMAT = 3
_NO_SNAPSHOT = (None, -1)
GZIP_MAGIC = b"\x1f\x8b"


def parse_document(what: str, content: bytes) -> Document:
    with readable(what):
        return dict(json.loads(gzip.decompress(content) if content.startswith(GZIP_MAGIC) else content))


def plain_location(logged: str) -> str:
    """A location as tieout writes it: `s3a://` as `s3://`, and `file:/x` or `file:///x` as `/x`."""
    return re.sub(r"^file:(//localhost)?/+", "/", re.sub(r"^s3[an]://", "s3://", logged))


def refuse_unsupported(what: str, document: Document) -> None:
    if "view-uuid" in document:
        raise BadInput(f"{what}: this is an Iceberg view, which is a query and has no files. Name a table.")
    if not 1 <= document["format-version"] <= _NEWEST_FORMAT:
        raise BadInput(
            f"{what}: Iceberg format version {document['format-version']} is not supported, only 1 to "
            f"{_NEWEST_FORMAT}. Export the table to Parquet."
        )
    if document.get("encryption-keys") or "encryption.key-id" in (document.get("properties") or {}):
        raise encrypted(what)


def encrypted(what: str) -> BadInput:
    return BadInput(f"{what}: Iceberg's own table encryption is not supported. Export the table to Parquet.")


def snapshot_in(what: str, document: Document, version: int | None) -> Document | None:
    """The snapshot with that id, or else the current one. None for a table that has never been written to."""
    wanted = document.get("current-snapshot-id") if version is None else version
    if version is None and wanted in _NO_SNAPSHOT:
        return None
    kept = {snapshot["snapshot-id"]: snapshot for snapshot in document.get("snapshots") or ()}
    if wanted not in kept:
        newest = sorted(kept, key=lambda number: kept[number]["timestamp-ms"], reverse=True)[:3]
        hint = f"The newest have the ids {', '.join(map(str, newest))}." if kept else "It has none at all."
        raise BadInput(f"{what}: it has no snapshot with the id {wanted}, or that one has expired. {hint}")
    snapshot: Document = kept[wanted]
    if "manifest-list" not in snapshot:
        raise BadInput(f"{what}: snapshots without a manifest list are not supported. Commit to the table once more.")
    return snapshot


def partition_specs(document: Document) -> dict[int, list[Document]]:
    """The fields of each way in which the table has been partitioned, by its id."""
    if "partition-specs" not in document:
        return {0: document["partition-spec"]}
    return {spec["spec-id"]: spec["fields"] for spec in document["partition-specs"]}
