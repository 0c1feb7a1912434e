"""An Iceberg table's partition fields, and the values that a user's text means."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote_plus
from uuid import UUID

from pyiceberg import partitioning, transforms, types
from pyiceberg.conversions import from_bytes
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.utils.datetime import datetime_to_micros

from tieout.connectors.lakes.iceberg.manifests import Bounds, LoggedFile
from tieout.errors import SourceMisconfigured

_TIME_EXAMPLES = {"year": "2026", "month": "2026-03", "day": "2026-03-02", "hour": "2026-03-02-06"}
_AS_IN_A_FOLDER_NAME = re.compile(r"(?:[\w.*~+-]|%[0-9A-Fa-f]{2})+", re.ASCII)


class SpecField:
    """A partition field, whose values are compared as the table's folder names spell them, before escaping."""

    def __init__(self, position: int, name: str, declared: partitioning.PartitionField, kind: types.IcebergType):
        self.position, self.name, self._kind = position, name, kind
        self.source_id, self._transform = declared.source_id, declared.transform
        self.meaning = declared.source_id, str(declared.transform)
        """Two fields that are equal in this give each row the same value."""
        self._example = _TIME_EXAMPLES.get("day" if isinstance(kind, types.DateType) else str(self._transform))
        self._is_number = not self._example and isinstance(kind, types.IntegerType | types.LongType)

    def text(self, value: Any) -> str:
        if isinstance(self._kind, types.UUIDType) and isinstance(value, bytes):
            return str(UUID(bytes=value))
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

    def may_be(self, text: str, bounds: Bounds) -> bool:
        """False if a manifest's bounds for this field rule the value out."""
        if text == "null" or not self._is_in_order or not bounds.lower or not bounds.upper:
            return True
        assert isinstance(self._kind, types.PrimitiveType)
        return self._is_between(text, *(self.text(from_bytes(self._kind, it)) for it in (bounds.lower, bounds.upper)))

    def holds_for(self, file: LoggedFile, texts: set[str], source: types.IcebergType) -> bool | None:
        """Whether all the file's rows have one of these values, or none does, going by its column's statistics.

        None if they differ, or if that cannot be told. This is for a file from before the table had this field.
        """
        nulls, (lower, upper) = file.statistic("null_value_counts", self.source_id), file.bounds(self.source_id)
        if nulls == file.rows:
            return "null" in texts
        if texts == {"null"} and nulls == 0 and not isinstance(self._kind, types.StringType):
            return False
        if ("null" in texts and nulls != 0) or not (self._is_in_order and self._transform.preserves_order):
            return None
        if lower is None or upper is None or not isinstance(source, types.PrimitiveType):
            return None
        low, high = (self.text(self._transform.transform(source)(from_bytes(source, it))) for it in (lower, upper))
        if not any(self._is_between(text, low, high) for text in texts):
            return False
        return True if low == high and nulls == 0 else None

    @property
    def _is_in_order(self) -> bool:
        return bool(self._example) or self._is_number or isinstance(self._kind, types.StringType)

    def _is_between(self, text: str, low: str, high: str) -> bool:
        return int(low) <= int(text) <= int(high) if self._is_number else low <= text <= high


def fields_of(layout: partitioning.PartitionSpec, metadata: TableMetadata) -> Mapping[str, SpecField]:
    """The partition fields, by their present names. A field keeps its id when it is renamed."""
    kinds = layout.partition_type(metadata.schema()).fields
    names = {field.field_id: field.name for field in (*layout.fields, *metadata.spec().fields)}
    return {
        names[field.field_id]: SpecField(position, names[field.field_id], field, kinds[position].field_type)
        for position, field in enumerate(layout.fields)
        if not isinstance(field.transform, transforms.VoidTransform)
    }
