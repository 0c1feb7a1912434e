"""Converts Arrow arrays to the Python values that the rules compare, and back, with nothing rounded on the way."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import to_text
from tieout.comparison.values.kinds import MISSING, Row, as_decimal
from tieout.comparison.values.temporal import DAY, as_nanos, date_at, duration_of, time_at, timestamp_at
from tieout.errors import BadInput
from tieout.formats.columnar.marks import has_marks, mark_of, marked_text, marked_values, with_marked_fields

NANOS_PER: dict[Any, int] = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def is_temporal(kind: pa.DataType) -> bool:
    """A timestamp, date, time or duration."""
    return bool(pa.types.is_temporal(kind) and not pa.types.is_interval(kind))


def tick_nanos(kind: pa.DataType) -> int:
    """How many nanoseconds one unit of a temporal type is."""
    if pa.types.is_date(kind):
        return DAY if pa.types.is_date32(kind) else NANOS_PER["ms"]
    return NANOS_PER[kind.unit]


def ticks_of(array: pa.Array) -> pa.Array:
    return array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())


def refuse_repeated_members(fields: Iterable[pa.Field], location: str) -> None:
    """Raises BadInput if a struct has two members of one name. A row holds only one, so changes would go unseen."""
    for field in fields:
        members = [field.type.field(index) for index in range(field.type.num_fields)]
        if len({member.name for member in members}) < len(members):
            raise BadInput(f'{location}: the struct "{field.name}" has two members of one name. Rename one of them.')
        refuse_repeated_members(members, location)


def rows_of(batch: pa.RecordBatch) -> list[Row]:
    names = batch.schema.names
    return [dict(zip(names, values, strict=True)) for values in zip(*map(values_of, batch.columns), strict=True)]


def values_of(array: pa.Array) -> list[Any]:
    kind = array.type
    if mark_of(kind):
        return marked_values(array)
    if pa.types.is_dictionary(kind):
        return values_of(array.dictionary_decode())
    if pa.types.is_struct(kind):
        names = [field.name for field in kind]
        members = zip(*map(values_of, array.flatten()), strict=True) if names else [()] * len(array)
        return _with_nulls(array, [dict(zip(names, values, strict=True)) for values in members])
    if pa.types.is_map(kind):
        return [_from_entries(entries, kind) for entries in values_of(as_entries(array))]
    if is_list(kind) or pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        items = values_of(items_of(array))
        ends = pc.cumulative_sum(pc.list_value_length(array).fill_null(0)).to_pylist()
        return _with_nulls(array, [items[start:end] for start, end in pairwise([0, *ends])])
    if pa.types.is_floating(kind):
        array = as_doubles(array)
    elif is_temporal(kind):
        return _temporal_values(array)
    elif isinstance(kind, pa.FixedShapeTensorType | pa.OpaqueType):
        return values_of(array.storage)
    values: list[Any] = array.to_pylist()
    return values


def as_doubles(floats: pa.Array) -> pa.Array:
    """Floats of any width as doubles, by way of their shortest spelling, so that the single 0.1 is the double 0.1."""
    return (floats.cast(pa.string()) if pa.types.is_float32(floats.type) else floats).cast(pa.float64())


def items_of(lists: pa.Array) -> pa.Array:
    """The items of all the lists. Where there are none, Arrow's `flatten` fails for a type such as UUID."""
    return lists.flatten() if pc.sum(pc.list_value_length(lists)).as_py() else lists.values.slice(0, 0)


def as_entries(maps: pa.Array) -> pa.Array:
    return maps.cast(pa.list_(pa.struct([maps.type.key_field, maps.type.item_field])))


def array_of(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if has_marks(kind):
        as_text = with_marked_fields(pa.schema([("", kind)])).types[0]
        return pa.array([_fitted(value, kind) for value in values], as_text).cast(kind)
    if (stored := _storage_type(kind)) != kind:
        return pa.array([_fitted(value, stored) for value in values], stored).cast(kind)
    return pa.array([_fitted(value, kind) for value in values], kind)


def _storage_type(kind: pa.DataType) -> pa.DataType:
    """The type without its extension types, which Arrow cannot build from Python's values."""
    if isinstance(kind, pa.BaseExtensionType):
        return _storage_type(kind.storage_type)
    fields = [kind.field(index) for index in range(kind.num_fields)]
    if (stored := [it.with_type(_storage_type(it.type)) for it in fields]) == fields:
        return kind
    if pa.types.is_map(kind):
        return pa.map_(*stored[0].type)
    return pa.struct(stored) if pa.types.is_struct(kind) else pa.list_(stored[0])


def _with_nulls(array: pa.Array, values: list[Any]) -> list[Any]:
    if not array.null_count:
        return values
    return [value if valid else None for value, valid in zip(values, array.is_valid().to_pylist(), strict=True)]


def _from_entries(entries: list[Row] | None, kind: pa.MapType) -> Any:
    """A map's entries as a dict, or as a list of pairs if a dict cannot hold them all."""
    if entries is None:
        return None
    pairs = [list(entry.values()) for entry in entries]
    if pa.types.is_nested(kind.key_type):
        return pairs
    members = dict(pairs)
    return members if len(members) == len(pairs) else pairs


def _temporal_values(array: pa.Array) -> list[Any]:
    kind = array.type
    value_at: Callable[[int], Any]
    if pa.types.is_timestamp(kind):
        value_at = partial(timestamp_at, utc=kind.tz is not None)
    elif pa.types.is_date(kind):
        value_at = _day_at
    else:
        value_at = time_at if pa.types.is_time(kind) else duration_of
    tick = tick_nanos(kind)
    return [None if count is None else value_at(count * tick) for count in ticks_of(array).to_pylist()]


def _day_at(nanos: int) -> Any:
    """A date, or a timestamp if it has a time of day, which date64 can hold since it counts milliseconds."""
    return timestamp_at(nanos, utc=False) if nanos % DAY else date_at(nanos)


def _fitted(value: Any, kind: pa.DataType) -> Any:
    """The value in the form from which Arrow builds that type."""
    if value is None or value is MISSING:
        return None
    if mark := mark_of(kind):
        return _fitted(marked_text(value, mark), pa.string())
    if is_text(kind):
        text = str(to_text(value))
        return text if text.isascii() else text.encode(errors="backslashreplace")  # JSON can spell half a pair.
    if pa.types.is_struct(kind):
        return {field.name: _fitted(value.get(field.name), field.type) for field in kind}
    if pa.types.is_map(kind):
        entries = value.items() if isinstance(value, dict) else value
        return [(_fitted(key, kind.key_type), _fitted(item, kind.item_type)) for key, item in entries]
    if is_list(kind):
        return [_fitted(item, kind.value_type) for item in value]
    if pa.types.is_floating(kind):
        return float(value)
    if pa.types.is_decimal(kind):
        return Decimal(as_decimal(value))
    if is_temporal(kind):
        return as_nanos(value) // tick_nanos(kind)
    return value.bytes if isinstance(value, UUID) else value
