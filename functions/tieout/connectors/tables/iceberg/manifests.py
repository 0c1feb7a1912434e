"""An Iceberg table's partitions, from its manifests alone. No data file is opened."""

import gzip
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, NoReturn
from urllib.parse import unquote_plus

from pyiceberg import transforms, types
from pyiceberg.conversions import from_bytes
from pyiceberg.io import FileIO, InputFile, InputStream
from pyiceberg.manifest import (
    DataFileContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    PartitionFieldSummary,
    read_manifest_list,
)
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil
from pyiceberg.utils.datetime import datetime_to_micros

from tieout.connectors.abilities import Entry, fingerprint
from tieout.connectors.tables.partitions import partition_name, wanted_values
from tieout.errors import SourceMisconfigured, TieoutError

Read = Callable[[str], bytes]
Wanted = Mapping[str, set[str]]
"""For each partition field, the values that the user's text can mean."""

_TIME_EXAMPLES = {"year": "2026", "month": "2026-03", "day": "2026-03-02", "hour": "2026-03-02-06"}
_PARALLEL_READS = 8
_AS_IN_A_FOLDER_NAME = re.compile(r"(?:[\w.*~+-]|%[0-9A-Fa-f]{2})+", re.ASCII)


def read_metadata(what: str, location: str, read: Read) -> TableMetadata:
    content = read(location)
    with _readable(what):
        zipped = location.endswith((".gz.metadata.json", ".metadata.json.gz"))
        return TableMetadataUtil.parse_raw((gzip.decompress(content) if zipped else content).decode())


def parse_metadata(what: str, document: dict[str, Any]) -> TableMetadata:
    with _readable(what):
        return TableMetadataUtil.parse_obj(document)


def find_partitions(what: str, metadata: TableMetadata, spec: Mapping[str, str], read: Read) -> Sequence[Entry]:
    """The current snapshot's partitions that agree with `spec` and hold a data file.

    The manifests are read here, because pyiceberg's scan refuses tables with equality deletes.
    """
    with _readable(what):
        layouts = {spec_id: _fields(layout, metadata) for spec_id, layout in metadata.specs().items()}
    current = {field.name: field for field in layouts[metadata.default_spec_id]}
    wanted = {name: current[name].readings(what, text) for name, text in wanted_values(what, [*current], spec).items()}
    snapshot = metadata.current_snapshot()
    if snapshot is None:
        return []
    files = _Files(read)

    def entries_of(manifest: ManifestFile) -> Iterator[tuple[dict[str, str], ManifestEntry]]:
        fields = layouts[manifest.partition_spec_id]
        if _may_hold(manifest, fields, wanted):
            for entry in manifest.fetch_manifest_entry(files, discard_deleted=False):
                values = {field.name: field.text(entry.data_file.partition[field.position]) for field in fields}
                if all(values[name] in texts for name, texts in wanted.items()):
                    yield values, entry

    partitions, seen = defaultdict(list), defaultdict(set)
    with _readable(what), ThreadPoolExecutor(_PARALLEL_READS) as pool:
        manifests = read_manifest_list(files.new_input(snapshot.manifest_list))
        for entries in pool.map(lambda manifest: list(entries_of(manifest)), manifests):
            for values, entry in entries:
                partitions[partition_name(values)].append(entry)
                for name in wanted:
                    seen[name].add(values[name])
    for name, texts in seen.items():
        if len(texts) > 1:
            raise SourceMisconfigured(
                f'{what}: the value of {name} could mean "{min(texts)}" or "{max(texts)}", and the table has both. '
                'Write "+" as %2B, a space as %20 and "%" as %25.'
            )
    times = {each.snapshot_id: each.timestamp_ms for each in metadata.snapshots}
    expired = _latest_expired_time(metadata)
    return list(
        filter(None, (_partition_entry(name, entries, times, expired) for name, entries in sorted(partitions.items())))
    )


def _partition_entry(
    name: str, entries: Sequence[ManifestEntry], times: Mapping[int, int], expired: int
) -> Entry | None:
    """A partition's entry, or None if it has no data. Removed files and delete files count as changes too."""
    live = [entry.data_file for entry in entries if entry.status != ManifestEntryStatus.DELETED]
    data = [file for file in live if file.content == DataFileContent.DATA]
    if not data:
        return None
    milliseconds = max(times.get(entry.snapshot_id or 0, expired) for entry in entries)
    return Entry(
        name,
        size=sum(file.file_size_in_bytes for file in data),
        modified=datetime.fromtimestamp(milliseconds / 1000, UTC),
        etag=fingerprint((file.file_path, "") for file in live),
        time_can_drift=True,
    )


def _latest_expired_time(metadata: TableMetadata) -> int:
    """The latest time that an expired snapshot can have had: that of the oldest ancestor that is kept."""
    kept = {snapshot.snapshot_id: snapshot for snapshot in metadata.snapshots}
    oldest = kept[metadata.current_snapshot_id or 0]
    while oldest.parent_snapshot_id in kept:
        oldest = kept.pop(oldest.parent_snapshot_id)
    return oldest.timestamp_ms


class _Field:
    """A partition field, whose values are compared as the table's folder names spell them, before escaping."""

    def __init__(self, position: int, name: str, transform: transforms.Transform[Any, Any], kind: types.IcebergType):
        self.position, self.name, self._transform, self._kind = position, name, transform, kind
        self._example = _TIME_EXAMPLES.get("day" if isinstance(kind, types.DateType) else str(transform))
        self._is_number = not self._example and isinstance(kind, types.IntegerType | types.LongType)

    def text(self, value: Any) -> str:
        return str(value).lower() if isinstance(value, bool) else self._transform.to_human_string(self._kind, value)

    def readings(self, what: str, text: str) -> set[str]:
        """What the user's text can mean: a value as it is, or as a folder's name escapes it."""
        unescaped = unquote_plus(text) if _AS_IN_A_FOLDER_NAME.fullmatch(text) else text
        if isinstance(self._kind, types.StringType | types.BinaryType | types.FixedType):
            return {text, unescaped}
        return {self._spell(what, unescaped)}

    def _spell(self, what: str, text: str) -> str:
        """The user's value as `text` would give it. One that no partition could have is refused."""
        if isinstance(self._kind, types.TimestampType | types.TimestamptzType) and text != "null":
            # Writers differ on whether they spell out zero seconds, and in how they write UTC.
            with suppress(ValueError):
                moment = datetime.fromisoformat(text)
                moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
                return self.text(datetime_to_micros(moment))
            raise SourceMisconfigured(
                f'{what}: a value of {self.name} is written like "2026-03-02T06:00", not "{text}".'
            )
        if self._example:
            example, form = self._example, re.sub(r"\d", "[0-9]", self._example)
        elif self._is_number:
            example, form = "7", "-?[0-9]+"
        elif isinstance(self._kind, types.BooleanType):
            example, form = "true", "true|false"
        else:
            return text
        if text == "null":
            return text
        if not re.fullmatch(form, text):
            raise SourceMisconfigured(f'{what}: a value of {self.name} is written like "{example}", not "{text}".')
        return str(int(text)) if self._is_number else text

    def may_be(self, text: str, summary: PartitionFieldSummary) -> bool:
        """False if a manifest's bounds for this field rule the value out."""
        in_text_order = self._example or isinstance(self._kind, types.StringType)
        if (
            text == "null"
            or not (in_text_order or self._is_number)
            or not summary.lower_bound
            or not summary.upper_bound
        ):
            return True
        assert isinstance(self._kind, types.PrimitiveType)
        low, high = (self.text(from_bytes(self._kind, bound)) for bound in (summary.lower_bound, summary.upper_bound))
        return int(low) <= int(text) <= int(high) if self._is_number else low <= text <= high


def _fields(layout: PartitionSpec, metadata: TableMetadata) -> list[_Field]:
    """The partition fields, under their present names. A field keeps its id when it is renamed."""
    kinds = layout.partition_type(metadata.schema()).fields
    names = {field.field_id: field.name for field in (*layout.fields, *metadata.spec().fields)}
    return [
        _Field(position, names[field.field_id], field.transform, kinds[position].field_type)
        for position, field in enumerate(layout.fields)
        if not isinstance(field.transform, transforms.VoidTransform)
    ]


def _may_hold(manifest: ManifestFile, fields: Sequence[_Field], wanted: Wanted) -> bool:
    by_name = {field.name: field for field in fields}
    if not wanted.keys() <= by_name.keys():
        return False
    return not manifest.partitions or all(
        any(by_name[name].may_be(text, manifest.partitions[by_name[name].position]) for text in texts)
        for name, texts in wanted.items()
    )


@contextmanager
def _readable(what: str) -> Iterator[None]:
    try:
        yield
    except TieoutError:
        raise
    except Exception as error:
        # A damaged file fails in pyiceberg's decoders in many ways, and their messages can quote column statistics.
        raise SourceMisconfigured(
            f"{what}: its metadata cannot be read ({type(error).__name__}). It is damaged, compressed with Snappy, "
            "or in a format newer than the installed pyiceberg."
        ) from None


class _File(InputFile):
    def __init__(self, location: str, content: bytes) -> None:
        super().__init__(location)
        self._content = content

    def __len__(self) -> int:
        return len(self._content)

    def exists(self) -> bool:
        return True

    def open(self, seekable: bool = True) -> InputStream:
        return io.BytesIO(self._content)


class _Files(FileIO):
    def __init__(self, read: Read) -> None:
        super().__init__()
        self._read = read

    def new_input(self, location: str) -> InputFile:
        return _File(location, self._read(location))

    def new_output(self, location: str) -> NoReturn:
        raise PermissionError("A check only reads.")

    def delete(self, location: object) -> NoReturn:
        raise PermissionError("A check only reads.")
