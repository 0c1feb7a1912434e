"""Marked text: string fields whose metadata says what their text stands for, as a database's columns arrive.

In memory a mark is an Arrow type of its own. Arrow ignores metadata when it compares types, and drops it from a lone
array, so a mark that stayed there could be lost.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, get_args

import pyarrow as pa

from tieout.comparison.values.json_text import document_of, dump_json, parse_json, to_text
from tieout.comparison.values.kinds import DatedText, MarkedCell
from tieout.comparison.values.spelling import read_number
from tieout.connectors.databases.text_columns import MARK, TextKind, blob_text, marked
from tieout.errors import BadInput

_VENDOR = "tieout"
_TYPES = {name.encode(): pa.opaque(pa.large_string(), name, _VENDOR) for name in get_args(TextKind)}


def mark_of(kind: pa.DataType) -> TextKind | None:
    mark: TextKind | None = kind.type_name if isinstance(kind, pa.OpaqueType) and kind.vendor_name == _VENDOR else None
    return mark


def has_marks(kind: pa.DataType) -> bool:
    """Whether a type is marked text, or holds some at any depth."""
    return bool(mark_of(kind)) or any(has_marks(kind.field(index).type) for index in range(kind.num_fields))


def with_marked_types(schema: pa.Schema) -> pa.Schema:
    """The schema as it is held in memory, with a type in place of each mark."""
    return pa.schema([_each_leaf(field, _as_type) for field in schema], schema.metadata)


def with_marked_fields(schema: pa.Schema) -> pa.Schema:
    """The schema as it is written, with plain strings that any reader takes."""
    return pa.schema([_each_leaf(field, _as_metadata) for field in schema], schema.metadata)


def marked_values(array: pa.Array) -> list[Any]:
    read = _READERS[array.type.type_name]
    return [None if text is None else read(text) for text in array.storage.to_pylist()]


def marked_text(value: Any, mark: TextKind) -> str:
    """The text that stands for a value under this mark."""
    if mark == "mixed":
        return blob_text(value) if isinstance(value, bytes) else dump_json(value)
    return dump_json(value) if mark == "json" and isinstance(value, str) else to_text(value)


def _number(text: str) -> Decimal:
    if (number := read_number(text)) is None:
        raise _misfit("number")
    return number


def _mixed(text: str) -> Any:
    try:
        value = bytes.fromhex(text[2:-1]) if text.startswith("x") else parse_json(text)
    except ValueError:
        raise _misfit("mixed") from None
    return DatedText(value) if isinstance(value, str) else value


def _misfit(mark: TextKind) -> BadInput:
    return BadInput(f'A column that is marked {MARK.decode()} = "{mark}" holds other text. Remove that metadata.')


_READERS: dict[str, Callable[[str], Any]] = {
    "number": _number,
    "json": document_of,
    "cell": MarkedCell,
    "dated": DatedText,
    "mixed": _mixed,
}


def _as_type(field: pa.Field) -> pa.Field:
    mark = (field.metadata or {}).get(MARK)
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if mark is None or kind not in (pa.string(), pa.large_string(), pa.string_view()):
        return field
    if mark not in _TYPES:
        raise BadInput(f'The column "{field.name}" has a {MARK.decode()} mark that this version lacks. Upgrade tieout.')
    return pa.field(field.name, _TYPES[mark], field.nullable)


def _as_metadata(field: pa.Field) -> pa.Field:
    mark = mark_of(field.type)
    return pa.field(field.name, pa.string(), field.nullable, marked(mark)) if mark else field


def _each_leaf(field: pa.Field, change: Callable[[pa.Field], pa.Field]) -> pa.Field:
    kind = field.type
    if not kind.num_fields:
        return change(field)
    members = [kind.field(index) for index in range(kind.num_fields)]
    changed = [_each_leaf(member, change) for member in members]
    if changed == members:
        return field
    if pa.types.is_map(kind):
        return field.with_type(pa.map_(*changed[0].type))
    return field.with_type(pa.struct(changed) if pa.types.is_struct(kind) else pa.list_(changed[0]))
