"""An Iceberg table's columns, and its partition values, as a `Snapshot` describes them."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from tieout.connectors.lakes.faults import unsupported_type
from tieout.connectors.lakes.iceberg.metadata import Document
from tieout.connectors.lakes.snapshot import TableField
from tieout.errors import BadInput

_SUPPORTED = re.compile(
    r"boolean|int|long|float|double|date|time|timestamp(tz)?(_ns)?|string|uuid|binary|unknown|struct|list|map"
    r"|decimal\(\d+, *\d+\)|fixed\[\d+\]"
)
_NOT_FOR_EQUALITY = ("float", "double", "struct", "list", "map", "unknown")
_NO_NAME = ("",)
"""The stored names of a column that files without ids do not have."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class IcebergColumns:
    def __init__(self, what: str, document: Document, schema_id: int | None) -> None:
        """The columns of that schema, or of the current one."""
        self._what = what
        schemas = {it.get("schema-id", 0): it["fields"] for it in document.get("schemas") or [document["schema"]]}
        self._history = [schemas[number] for number in sorted(schemas, reverse=True)]
        mapping = (document.get("properties") or {}).get("schema.name-mapping.default")
        self._mapped_names = dict(_mapped_names(json.loads(mapping))) if mapping else {}
        # With no mapping, a name in a file without ids is sure to mean that column only if no column ever changed.
        self._unmapped = () if not mapping and [*schemas] == [0] else _NO_NAME
        if schema_id is None:
            schema_id = document.get("current-schema-id", (document.get("schema") or {}).get("schema-id", 0))
        self.fields = tuple(map(self._field, schemas[schema_id]))
        self._by_id = {field.field_id: field for field in self.fields}

    def column(self, field_id: int) -> TableField | None:
        """The top-level column with that id, unless the schema lacks it."""
        return self._by_id.get(field_id)

    def for_equality(self, field_id: int) -> TableField:
        """The column that is or holds that field, with no other members. It may since have been dropped."""
        chain = next(filter(None, (_chain_to(field_id, fields) for fields in self._history)), None)
        if chain is None:
            raise BadInput(f"{self._what}: it deletes rows by a column that it never had (id {field_id}). Repair it.")
        field = self._field(chain[-1])
        if field.type in _NOT_FOR_EQUALITY:
            raise BadInput(
                f'{self._what}: equality deletes on a {field.type} column, "{field.name}", are not supported. '
                "Compact the table."
            )
        for parent in reversed(chain[:-1]):
            field = self._field({**parent, "type": "struct"}).model_copy(update={"members": (field,)})
        own = self.column(chain[0]["id"])
        return field.model_copy(update={"name": own.name if own else f"{field.name} (dropped, id {field.field_id})"})

    def _field(self, declared: Document) -> TableField:
        kind, default = declared["type"], declared.get("initial-default")
        type_name = kind if isinstance(kind, str) else kind["type"]
        if not _SUPPORTED.fullmatch(type_name):
            raise unsupported_type(self._what, declared["name"], type_name)
        names = self._mapped_names.get(declared["id"]) or self._unmapped
        return TableField(
            name=declared["name"],
            type=type_name,
            members=tuple(map(self._field, _members(kind))),
            field_id=declared["id"],
            stored_names=() if names == (declared["name"],) else names,
            default=default if default is None or isinstance(default, str) else json.dumps(default),
        )


def value_as_text(value: Any, type_name: str) -> str | None:
    """A partition's value, as it is stored in a manifest, in the spelling of a `Snapshot`."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return str(UUID(bytes=value)) if type_name == "uuid" else value.hex()
    if type_name == "date":
        return (_EPOCH + timedelta(days=value)).date().isoformat()
    if not type_name.startswith("time"):
        return str(value).lower()
    digits = 9 if type_name.endswith("_ns") else 6
    seconds, fraction = divmod(value, 10**digits)
    moment = (_EPOCH + timedelta(seconds=seconds)).replace(tzinfo=None)
    return f"{(moment.time() if type_name == 'time' else moment).isoformat()}.{fraction:0{digits}}"


def _members(kind: Any) -> Sequence[Document]:
    if isinstance(kind, str):
        return ()
    roles = [role for role in ("element", "key", "value") if role in kind]
    return kind.get("fields") or [{"name": role, "id": kind[f"{role}-id"], "type": kind[role]} for role in roles]


def _chain_to(field_id: int, fields: Sequence[Document]) -> list[Document]:
    """The field with that id, after the structs that hold it. Empty if there is none."""
    for field in fields:
        if field["id"] == field_id:
            return [field]
        if isinstance(field["type"], dict) and (rest := _chain_to(field_id, field["type"].get("fields", ()))):
            return [field, *rest]
    return []


def _mapped_names(mapping: Sequence[Document]) -> Iterator[tuple[int | None, tuple[str, ...]]]:
    for entry in mapping:
        yield entry.get("field-id"), tuple(entry["names"])
        yield from _mapped_names(entry.get("fields") or ())
