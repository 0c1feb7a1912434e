"""The Arrow type of each of a table's types, and the values that its log spells as text."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from tieout.connectors.lakes.faults import unsupported_type
from tieout.connectors.lakes.snapshot import ZONE_OF_A_TIME, TableField
from tieout.errors import BadInput

_PLAIN_TYPES = {
    "boolean": pa.bool_(),
    "byte": pa.int8(),
    "short": pa.int16(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "timestamp_ns": pa.timestamp("ns"),
    "timestamptz_ns": pa.timestamp("ns", "UTC"),
    "unknown": pa.null(),
}
_DECIMAL = re.compile(r"decimal\(([1-9]|[12]\d|3[0-8]), *(\d\d?)\)")
_FIXED = re.compile(r"fixed\[(\d+)\]")


def schema_of(fields: Sequence[TableField], place: str) -> pa.Schema:
    return pa.schema([(field.name, arrow_type(field, place)) for field in fields])


def arrow_type(field: TableField, place: str) -> pa.DataType:
    """Raises BadInput, which names `place`, for a type that cannot be read."""
    if field.type in _PLAIN_TYPES:
        return _PLAIN_TYPES[field.type]
    if field.type == "uuid":
        return pa.uuid()
    if found := _DECIMAL.fullmatch(field.type):
        return pa.decimal128(int(found[1]), int(found[2]))
    if found := _FIXED.fullmatch(field.type):
        return pa.binary(int(found[1]))
    if field.type == "struct":
        return pa.struct(schema_of(field.members, place))
    if field.type == "list":
        return pa.list_(pa.field("element", arrow_type(field.members[0], place)))
    if field.type == "map":
        return pa.map_(*(arrow_type(member, place) for member in field.members))
    raise unsupported_type(place, field.name, field.type)


def constant_of(text: str | None, field: TableField, place: str) -> pa.Array:
    """A partition's value or a column's default, as an array of that one value."""
    kind = arrow_type(field, place)
    try:
        return _parsed(text, field, kind)
    except (ValueError, ArithmeticError, LookupError, TypeError, AttributeError, pa.ArrowException):
        raise BadInput(
            f'{place}: the table gives the column "{field.name}" a partition value or default that is no {field.type}. '
            "Repair the table."
        ) from None


def _parsed(value: Any, field: TableField, kind: pa.DataType) -> pa.Array:
    """`value` is text, or a part of the JSON that spells a nested value."""
    if value is None:
        return pa.nulls(1, kind)
    if field.members:
        return _nested(json.loads(value, parse_float=str) if isinstance(value, str) else value, field, kind)
    text = value if isinstance(value, str) else json.dumps(value)
    if field.type == "uuid":
        return pa.ExtensionArray.from_storage(kind, pa.array([UUID(text).bytes], kind.storage_type))
    if pa.types.is_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return pa.array([bytes.fromhex(text)], kind)
    if pa.types.is_decimal(kind):
        return pa.array([Decimal(text)], kind)
    if pa.types.is_time(kind):
        return pa.array([f"1970-01-01T{text}"]).cast(pa.timestamp("us")).cast(kind)
    if pa.types.is_timestamp(kind) and kind.tz and not ZONE_OF_A_TIME.search(text):
        return pa.array([text]).cast(pa.timestamp(kind.unit)).cast(kind)
    return pa.array([text]).cast(kind)


def _nested(value: Any, field: TableField, kind: pa.DataType) -> pa.Array:
    """Iceberg's JSON for a nested value: a struct by its members' ids, and a map as its "keys" and "values"."""
    if field.type == "struct":
        members = zip(field.members, kind, strict=True)
        arrays = [_parsed(value.get(str(it.field_id), it.default), it, own.type) for it, own in members]
        return pa.StructArray.from_arrays(arrays, fields=list(kind))

    def items(values: list[Any], member: TableField, item_kind: pa.DataType) -> pa.Array:
        return pa.concat_arrays([pa.array([], item_kind), *(_parsed(it, member, item_kind) for it in values)])

    if field.type == "list":
        return pa.ListArray.from_arrays([0, len(value)], items(value, field.members[0], kind.value_type), kind)
    keys = items(value["keys"], field.members[0], kind.key_type)
    return pa.MapArray.from_arrays([0, len(keys)], keys, items(value["values"], field.members[1], kind.item_type))


def repeated(one: pa.Array, count: int) -> pa.Array:
    if one.null_count:
        return pa.nulls(count, one.type)
    if isinstance(one.type, pa.BaseExtensionType) or pa.types.is_nested(one.type):
        return one.take(np.zeros(count, np.int32))
    return pa.repeat(one[0], count)
