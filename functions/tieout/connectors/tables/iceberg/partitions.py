"""The partitions that a check or a side names, from an Iceberg table's manifests alone. No data file is opened."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil

from tieout.connectors.abilities import Entry, fingerprint
from tieout.connectors.lakes.faults import readable
from tieout.connectors.lakes.iceberg.manifests import DATA, LoggedFile, Manifest, files_in, manifests_in
from tieout.connectors.lakes.iceberg.metadata import Document
from tieout.connectors.tables.iceberg.partition_fields import SpecField, fields_of
from tieout.connectors.tables.partitions import no_such_partition, partition_name, wanted_values
from tieout.errors import BadInput, SourceMisconfigured
from tieout.stopping import Threads

_PARALLEL_READS = 8


class NamedPartitions:
    """The partitions that agree with `spec`, which names fields of the table's present layout."""

    def __init__(self, what: str, document: Document, spec: Mapping[str, str]) -> None:
        self._what, self._spec = what, spec
        with readable(what):
            self._metadata = metadata = TableMetadataUtil.parse_obj(dict(document))
            self._layouts = {number: fields_of(layout, metadata) for number, layout in metadata.specs().items()}
        current = self._layouts[metadata.default_spec_id]
        self._wanted = {
            current[name]: current[name].readings(what, text)
            for name, text in wanted_values(what, [*current], spec).items()
        }
        """For each field, the values that the user's text can mean."""

    def entries(self, read: Callable[[str], bytes]) -> Sequence[Entry]:
        """Those that hold a data file in the current snapshot."""
        metadata, snapshot = self._metadata, self._metadata.current_snapshot()
        if snapshot is None:
            return []

        def files_of(manifest: Manifest) -> list[LoggedFile]:
            if self.needs_statistics(manifest) or not self.may_hold(manifest):
                return []
            return [file for file in files_in(manifest, read(manifest.location)) if self._holds(file)]

        partitions = defaultdict(list)
        with readable(self._what), Threads(_PARALLEL_READS) as pool:
            manifests = manifests_in(snapshot.manifest_list, read(snapshot.manifest_list))
            files = [file for files in pool.map(files_of, manifests) for file in files]
            self._refuse_two_readings(files)
            for file in files:
                values = {name: _value(it, file) for name, it in self._layouts[file.spec_id].items()}
                partitions[partition_name(values)].append(file)
        times = {each.snapshot_id: each.timestamp_ms for each in metadata.snapshots}
        expired = _latest_expired_time(metadata)
        entries = (_partition_entry(name, files, times, expired) for name, files in sorted(partitions.items()))
        return list(filter(None, entries))

    def may_hold(self, manifest: Manifest) -> bool:
        """False if the manifest's bounds rule these partitions out."""
        return not manifest.partitions or all(
            any(own.may_be(text, manifest.partitions[own.position]) for text in texts)
            for field, texts in self._wanted.items()
            if (own := self._in_layout(field, manifest.spec_id))
        )

    def needs_statistics(self, manifest: Manifest) -> bool:
        """Whether its files were written under a layout that lacks one of the named fields."""
        return not all(self._in_layout(field, manifest.spec_id) for field in self._wanted)

    def chosen(self, files: Sequence[LoggedFile]) -> list[LoggedFile]:
        """The data files that hold exactly these partitions' rows. Raises BadInput if no set of files does."""
        verdicts = [(file, self._holds(file)) for file in files if file.rows]
        if mixed := next((file for file, verdict in verdicts if verdict is None), None):
            raise BadInput(
                f"{self._what}: {mixed.location} dates from another layout of partitions, and may hold rows both in "
                f"and outside {partition_name(self._spec)}. Rewrite the table's data files, or compare the whole table."
            )
        inside = [file for file, verdict in verdicts if verdict]
        if not inside:
            raise no_such_partition(self._what, self._spec)
        self._refuse_two_readings(inside)
        return inside

    def _holds(self, file: LoggedFile) -> bool | None:
        """Whether the file's rows are in these partitions. None if only some may be."""
        verdicts = [
            _value(own, file) in texts
            if (own := self._in_layout(field, file.spec_id))
            else field.holds_for(file, texts, self._metadata.schema().find_type(field.source_id))
            for field, texts in self._wanted.items()
        ]
        return False if False in verdicts else None if None in verdicts else True

    def _in_layout(self, field: SpecField, spec_id: int) -> SpecField | None:
        return next((own for own in self._layouts[spec_id].values() if own.meaning == field.meaning), None)

    def _refuse_two_readings(self, files: Sequence[LoggedFile]) -> None:
        for field in (field for field, texts in self._wanted.items() if len(texts) > 1):
            seen = {_value(own, file) for file in files if (own := self._in_layout(field, file.spec_id))}
            if len(seen) > 1:
                raise SourceMisconfigured(
                    f'{self._what}: the value of {field.name} could mean "{min(seen)}" or "{max(seen)}", and the '
                    'table has both. Write "+" as %2B, a space as %20 and "%" as %25.'
                )


def _value(field: SpecField, file: LoggedFile) -> str:
    return field.text(file.partition[field.position])


def _partition_entry(name: str, entries: Sequence[LoggedFile], times: Mapping[int, int], expired: int) -> Entry | None:
    """A partition's entry, or None if it has no data. Removed files and delete files count as changes too."""
    live = [entry for entry in entries if not entry.is_removed]
    data = [file for file in live if file.content == DATA]
    if not data:
        return None
    milliseconds = max(times.get(entry.snapshot_id or 0, expired) for entry in entries)
    return Entry(
        name,
        size=sum(file.size for file in data),
        modified=datetime.fromtimestamp(milliseconds / 1000, UTC),
        etag=fingerprint((file.location, "") for file in live),
        time_can_drift=True,
    )


def _latest_expired_time(metadata: TableMetadata) -> int:
    """The latest time that an expired snapshot can have had: that of the oldest ancestor that is kept."""
    kept = {snapshot.snapshot_id: snapshot for snapshot in metadata.snapshots}
    oldest = kept[metadata.current_snapshot_id or 0]
    while oldest.parent_snapshot_id in kept:
        oldest = kept.pop(oldest.parent_snapshot_id)
    return oldest.timestamp_ms
