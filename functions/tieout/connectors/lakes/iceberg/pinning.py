"""Pins one snapshot of an Iceberg table: its data files, its columns, and the deletes that apply to each file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.faults import not_as_committed, readable
from tieout.connectors.lakes.iceberg.columns import IcebergColumns, value_as_text
from tieout.connectors.lakes.iceberg.delete_scopes import DeleteScopes
from tieout.connectors.lakes.iceberg.manifests import DATA, LoggedFile, Manifest, files_in, manifests_in
from tieout.connectors.lakes.iceberg.metadata import (
    Document,
    encrypted,
    partition_specs,
    refuse_unsupported,
    snapshot_in,
)
from tieout.connectors.lakes.snapshot import DataFile, Deletes, PinnedTable, Snapshot
from tieout.connectors.lakes.versions import side_by_side, versions_of, whole
from tieout.connectors.locations import FileAccess
from tieout.errors import BadInput

_EXPIRED = "The snapshot may have expired, or the table been copied only in part."


class FileChoice(Protocol):
    """Chooses some of a table's data files."""

    def may_hold(self, manifest: Manifest) -> bool: ...

    def needs_statistics(self, manifest: Manifest) -> bool: ...

    def chosen(self, files: Sequence[LoggedFile]) -> list[LoggedFile]: ...


@dataclass(frozen=True)
class TableStorage:
    """Where a table's files are found."""

    access: FileAccess
    folder: str
    locate: Callable[[str], str]
    """Gives the place of a file that the metadata names. Raises BadInput if it may not be read from there."""
    if_missing: str = _EXPIRED

    def versions(self, logged: Sequence[str]) -> dict[str, StoredFile]:
        """By the name that the metadata gives it, each file's version."""
        places = {name: self.locate(name) for name in logged}
        found = versions_of(self.access, set(places.values()), self.folder)
        if missing := next((place for place in places.values() if place not in found), None):
            raise BadInput(f"{missing}: this file of the table is missing. {self.if_missing}")
        return {name: found[place] for name, place in places.items()}

    def content(self, logged: str) -> bytes:
        return whole(self.access, self.versions([logged])[logged])


def pin_snapshot(
    what: str, document: Document, version: int | None, storage: TableStorage, choice: FileChoice | None = None
) -> PinnedTable:
    """The current snapshot with the current columns, or else the one with that id, with the columns that it had."""
    with readable(what):
        refuse_unsupported(what, document)
        snapshot, specs = snapshot_in(what, document, version), partition_specs(document)
        columns = IcebergColumns(
            what, document, snapshot.get("schema-id") if snapshot and version is not None else None
        )
        live = _live_files(what, snapshot, storage, choice) if snapshot else []
        # In the order of their commits, so that rows keep the order in which they were appended.
        data = sorted((it for it in live if it.content == DATA), key=lambda it: (it.sequence or 0, it.location))
        data = choice.chosen(data) if choice else data
        scopes = DeleteScopes(what, data, (it for it in live if it.content != DATA), specs, columns)
        described = tuple(_described(file, scopes.deletes_of(file), specs[file.spec_id], columns) for file in data)
        deletes = [file for _, file in scopes.used.values()]
    files = _versions(what, [*data, *deletes], storage)
    pinned = Snapshot(
        kind="iceberg",
        version=snapshot["snapshot-id"] if snapshot else None,
        fields=columns.fields,
        data_files=described,
        delete_files=files[len(data) :],
    )
    return PinnedTable(files[: len(data)], pinned, folder=storage.folder)


def _live_files(what: str, snapshot: Document, storage: TableStorage, choice: FileChoice | None) -> list[LoggedFile]:
    listed = manifests_in(snapshot["manifest-list"], storage.content(snapshot["manifest-list"]))
    if not listed and int((snapshot.get("summary") or {}).get("total-data-files", 0)):
        raise BadInput(f"{what}: its manifest list is empty, though the snapshot has files. Get a whole copy.")
    manifests = [manifest for manifest in listed if not choice or choice.may_hold(manifest)]
    versions = storage.versions([manifest.location for manifest in manifests])

    def live_in(manifest: Manifest) -> list[LoggedFile]:
        content = whole(storage.access, versions[manifest.location])
        files = files_in(manifest, content, bool(choice and choice.needs_statistics(manifest)))
        return [file for file in files if not file.is_removed]

    return [file for files in side_by_side(storage.access, live_in, manifests) for file in files]


def _described(
    file: LoggedFile, deletes: tuple[Deletes, ...], spec: Sequence[Document], columns: IcebergColumns
) -> DataFile:
    """Files that were adopted from a Hive table lack their partition columns, so those come from the manifest."""
    constants = {}
    for field, value in zip(spec, file.partition, strict=True):
        if field["transform"] == "identity":
            source = field["source-id"] if "source-id" in field else field["source-ids"][0]
            in_deletes = (it for each in deletes for it in each.fields if it.field_id == source)
            if column := columns.column(source) or next(in_deletes, None):
                constants[column.name] = value_as_text(value, column.type)
    is_named = any(it.kind == "positions" for it in deletes)
    return DataFile(
        constants=constants, deletes=deletes, logged_path=file.location if is_named else None, rows=file.rows
    )


def _versions(what: str, files: Sequence[LoggedFile], storage: TableStorage) -> tuple[StoredFile, ...]:
    """Raises BadInput for a file that cannot be read, or that is not the one that was committed."""
    seen = set()
    for file in files:
        if file.file_format not in (("parquet",) if file.content == DATA else ("parquet", "puffin")):
            raise BadInput(
                f"{what}: it has {file.file_format.upper()} files, such as {file.location}. Only Parquet is supported. "
                "Set the table's write.format.default to parquet, and rewrite its data files."
            )
        if file.details.get("key_metadata"):
            raise encrypted(what)
        if file.location in seen:
            raise BadInput(f"{what}: it lists {file.location} twice, and readers differ on what that means. Repair it.")
        seen.add(file.location)
    found: Mapping[str, StoredFile] = storage.versions([file.location for file in files])
    for file in files:
        stored = found[file.location]
        if stored.size != file.size and file.file_format == "parquet":  # A deletion vector has its checksum.
            raise not_as_committed(stored.location, stored.size, file.size, "bytes")
    return tuple(found[file.location] for file in files)
