"""What a Delta table's protocol and metadata say: which features it needs, its columns, and its partition values."""

import json
import re
from collections.abc import Mapping
from typing import Any

from tieout.connectors.lakes.snapshot import ZONE_OF_A_TIME, TableField
from tieout.errors import BadInput

_NEWEST_READER = 3
_READER_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint"),
    "vacuumProtocolCheck",
    # These only allow columns of the type variant, which is refused where a column has it.
    *("variantType", "variantType-preview", "variantShredding", "variantShredding-preview"),
}
# Only writers must know these, but where one is in use, the newest commits need not be in the table's folder.
_COMMITS_ELSEWHERE = re.compile(
    r"delta\.(?:(coordinatedCommits)\.commitCoordinator|(managedCommits?)\.commitOwner|(redirect\w+))(?:-\w+)?"
)
_TYPES = {
    **{name: name for name in ("string", "long", "short", "byte", "float", "double", "boolean", "binary", "date")},
    "integer": "int",
    "timestamp": "timestamptz",
    "timestamp_ntz": "timestamp",
    "void": "unknown",
}
_DECIMAL = r"decimal\(\d+, ?\d+\)"
_WIDENINGS = re.compile(
    rf"byte>short|(byte|short)>integer|(byte|short|integer)>(long|double)|float>double|date>timestamp_ntz|"
    rf"(byte|short|integer|long|{_DECIMAL})>{_DECIMAL}"
)
_ESCAPED_BYTES = re.compile(r"(?:\\u00[0-9A-Fa-f]{2})+")


class DeltaDefinition:
    def __init__(self, name: str, protocol: Mapping[str, Any], metadata: Mapping[str, Any]) -> None:
        """Raises BadInput, with the feature's or the type's name, if reading the table takes one that tieout lacks."""
        self._name, settings = name, dict(metadata.get("configuration") or ())
        reader, features = protocol["minReaderVersion"], protocol.get("readerFeatures") or ()
        if reader > _NEWEST_READER:
            raise self._unsupported(f"reader version {reader} of the protocol")
        in_use = [found[found.lastindex or 0] for key in settings if (found := _COMMITS_ELSEWHERE.fullmatch(key))]
        if unknown := sorted({*features, *in_use} - _READER_FEATURES):
            raise self._unsupported(f"the feature {' and the feature '.join(unknown)}")
        if (provider := (metadata.get("format") or {}).get("provider", "parquet")).lower() != "parquet":
            raise self._unsupported(f"the file format {provider}")
        may_map = reader == 2 or "columnMapping" in features
        self._mapping = settings.get("delta.columnMapping.mode", "none").lower() if may_map else "none"
        if self._mapping not in ("none", "name", "id"):
            raise self._unsupported(f'the column mapping mode "{self._mapping}"')

        self.fields = tuple(map(self._column, json.loads(metadata["schemaString"])["fields"]))
        by_name = {field.name.lower(): field for field in self.fields}
        partitioning = (by_name[column.lower()] for column in metadata.get("partitionColumns") or ())
        self._partitioning = {(field.stored_names or (field.name,))[0].lower(): field for field in partitioning}
        self._without_zone: set[str] = set()

    def constants(self, partition: Mapping[str, str | None], location: str) -> dict[str, str | None]:
        """A file's partition values, by column name and as a `Snapshot` spells them."""
        values = {key.lower(): value for key, value in partition.items()}
        # A writer may leave out a null, but then there is no other name in its place.
        if self._partitioning.keys() - values.keys() and values.keys() - self._partitioning.keys():
            raise BadInput(f"{location}: its partition values in the log are for other columns. Repair the table.")
        return {field.name: self._spelled(values.get(key), field) for key, field in self._partitioning.items()}

    def warnings(self) -> tuple[str, ...]:
        """About the values that `constants` has been given."""
        return tuple(
            f'{self._name}: the log gives the partition column "{column}" times with no zone, which are read as UTC. '
            "If the table's writer ran in another zone, they are off by its offset."
            for column in sorted(self._without_zone)
        )

    def _spelled(self, value: str | None, field: TableField) -> str | None:
        if not value:
            return None
        if field.type == "timestamptz" and not ZONE_OF_A_TIME.search(value):
            self._without_zone.add(field.name)
        if field.type == "binary":  # Spark writes the bytes as they are, and deltalake spells out an escape for each.
            return value.replace("\\u00", "") if _ESCAPED_BYTES.fullmatch(value) else value.encode().hex()
        return value

    def _column(self, column: Mapping[str, Any], parent: str = "") -> TableField:
        notes, path = column.get("metadata") or {}, parent + column["name"]
        for change in notes.get("delta.typeChanges", ()):
            if not _WIDENINGS.fullmatch(f"{change['fromType']}>{change['toType']}"):
                raise self._unsupported(f'a change of "{path}" from {change["fromType"]} to {change["toType"]}')
        field = self._typed(column["name"], column["type"], path)
        if self._mapping == "none":
            return field
        field_id = int(notes["delta.columnMapping.id"]) if self._mapping == "id" else None
        stored_names = (notes["delta.columnMapping.physicalName"],)
        return field.model_copy(update={"field_id": field_id, "stored_names": stored_names})

    def _typed(self, name: str, kind: Any, path: str) -> TableField:
        if isinstance(kind, str):
            if kind not in _TYPES and not re.fullmatch(_DECIMAL, kind):
                raise self._unsupported(f'the type {kind}, for the column "{path}"')
            return TableField(name=name, type=_TYPES.get(kind, kind))
        if kind["type"] == "struct":
            members = tuple(self._column(member, f"{path}.") for member in kind["fields"])
            return TableField(name=name, type="struct", members=members)
        if kind["type"] == "array":
            return TableField(name=name, type="list", members=(self._typed("element", kind["elementType"], path),))
        if kind["type"] == "map":
            members = tuple(self._typed(half, kind[f"{half}Type"], path) for half in ("key", "value"))
            return TableField(name=name, type="map", members=members)
        if kind["type"] == "udt":  # Such as Spark's vectors. They are stored as the type that they name.
            return self._typed(name, kind["sqlType"], path)
        raise self._unsupported(f'the type {kind["type"]}, for the column "{path}"')

    def _unsupported(self, what: str) -> BadInput:
        return BadInput(
            f"{self._name}: this Delta table uses {what}, which is not supported. Export the table to plain files."
        )
