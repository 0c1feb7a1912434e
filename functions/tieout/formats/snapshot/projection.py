"""Gives a data file's rows the table's columns, however those have been renamed, added, dropped or widened since."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import pyarrow as pa

from tieout.connectors.lakes.snapshot import TableField
from tieout.errors import BadInput
from tieout.formats.columnar.arrow_values import is_list, is_text
from tieout.formats.columnar.table_blocks import plain_batch, plain_schema
from tieout.formats.snapshot.column_types import arrow_type, constant_of, repeated, schema_of
from tieout.formats.snapshot.legacy_calendar import LegacyCalendar

_Convert = Callable[[pa.Array], pa.Array]
_Member = Callable[[Sequence[pa.Array], int], pa.Array]
"""Makes a column or a struct's member, from the stored ones and the number of rows."""

_FIELD_ID = b"PARQUET:field_id"


class Projection:
    """Turns batches of one file into batches of `fields`. Raises BadInput if the file contradicts them."""

    def __init__(
        self,
        fields: Sequence[TableField],
        stored: pa.Schema,
        location: str,
        constants: Mapping[str, str | None] | None = None,
        ignores_case: bool = False,
        calendar: LegacyCalendar | None = None,
    ) -> None:
        self._location, self._ignores_case, self._calendar = location, ignores_case, calendar
        self.schema = schema_of(fields, location)
        self.added_row_bytes = 0
        """About how much longer a row is than the stored one."""
        self.absent: list[TableField] = []
        """The columns that neither the file nor `constants` has."""
        self._columns = self._members(fields, list(plain_schema(stored)), "", constants or {})

    def __call__(self, stored: pa.RecordBatch) -> pa.RecordBatch:
        arrays = plain_batch(stored, stored.schema).columns
        return pa.RecordBatch.from_arrays([make(arrays, len(stored)) for make in self._columns], schema=self.schema)

    def _members(
        self, fields: Sequence[TableField], stored: list[pa.Field], parent: str, constants: Mapping[str, str | None]
    ) -> list[_Member]:
        finder, members = _StoredFields(stored, self._ignores_case), list[_Member]()
        for field in fields:
            found = [] if field.name in constants else finder.positions_of(field)
            if len(found) > 1:
                raise self._contradiction(parent + field.name, f"{len(found)} of the file's columns could be")
            if found:
                members.append(partial(_stored, found[0], self._convert(field, stored[found[0]].type, parent)))
                continue
            value = constant_of(constants.get(field.name, field.default), field, self._location)
            members.append(partial(_constant, value))
            self.added_row_bytes += value.nbytes
            if not parent and field.name not in constants:
                self.absent.append(field)
        return members

    def _convert(self, field: TableField, stored: pa.DataType, parent: str) -> _Convert:
        kind, name = arrow_type(field, self._location), parent + field.name
        if pa.types.is_null(stored):
            return lambda array: pa.nulls(len(array), kind)
        if field.type == "struct" and pa.types.is_struct(stored):
            return partial(_struct, self._members(field.members, list(stored), f"{name}.", {}), kind)
        if field.type == "list" and is_list(stored):
            return partial(_list, self._convert(field.members[0], stored.value_type, f"{name}."), kind)
        if field.type == "map" and pa.types.is_map(stored):
            pairs = zip(field.members, (stored.key_type, stored.item_type), strict=True)
            return partial(_map, [self._convert(member, own, f"{name}.") for member, own in pairs], kind)
        if stored != kind and not _can_become(_storage_of(stored), _storage_of(kind)):
            raise self._contradiction(name, f"the file holds {stored} values where {field.type} ones should be in")
        cast: _Convert = (lambda array: array) if stored == kind else partial(self._cast, field, kind, name)
        correct = self._calendar.correction(stored, kind, name) if self._calendar else None
        return cast if correct is None else lambda array: cast(correct(array))

    def _cast(self, field: TableField, kind: pa.DataType, name: str, array: pa.Array) -> pa.Array:
        try:
            cast = (array.storage if isinstance(array, pa.ExtensionArray) else array).cast(_storage_of(kind))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Arrow's message would quote the value.
            raise self._contradiction(name, f"a value that is no {field.type} is stored in") from None
        return pa.ExtensionArray.from_storage(kind, cast) if isinstance(kind, pa.BaseExtensionType) else cast

    def _contradiction(self, name: str, fault: str) -> BadInput:
        return BadInput(f'{self._location}: {fault} the table\'s column "{name}". Repair or rewrite this file.')


def has_field_ids(stored: pa.Schema) -> bool:
    return any(_field_id(field) is not None for field in stored)


class _StoredFields:
    """Finds fields among a file's columns, or among a stored struct's members."""

    def __init__(self, stored: Sequence[pa.Field], ignores_case: bool) -> None:
        self._ignores_case = ignores_case
        self._by_id: dict[int, list[int]] = {}
        self._by_name: dict[str, list[int]] = {}
        self._by_lower_name: dict[str, list[int]] = {}
        for position, field in enumerate(stored):
            if (number := _field_id(field)) is not None:
                self._by_id.setdefault(number, []).append(position)
            self._by_name.setdefault(field.name, []).append(position)
            self._by_lower_name.setdefault(field.name.lower(), []).append(position)

    def positions_of(self, field: TableField) -> list[int]:
        """Where there are ids, a name counts for nothing: it may be that of a column that was dropped."""
        if field.field_id is not None and self._by_id:
            return self._by_id.get(field.field_id, [])
        names = field.stored_names or (field.name,)
        found = {position for name in names for position in self._by_name.get(name, ())}
        if not found and self._ignores_case:
            found = {position for name in names for position in self._by_lower_name.get(name.lower(), ())}
        return list(found)


def _field_id(field: pa.Field) -> int | None:
    number = int((field.metadata or {}).get(_FIELD_ID, -1))
    return number if number >= 0 else None


def _storage_of(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind


def _can_become(stored: pa.DataType, kind: pa.DataType) -> bool:
    """Whether that is a way to store the type, or a type that it may have been widened from."""
    types = pa.types
    if types.is_integer(stored):
        return bool(types.is_integer(kind) or types.is_float64(kind) or types.is_decimal(kind))
    if types.is_floating(stored):
        return bool(types.is_float64(kind))
    if types.is_date(stored):
        return bool(types.is_date(kind) or (types.is_timestamp(kind) and not kind.tz))
    # The table says whether a timestamp is an instant. Spark's INT96 is one, though the file does not say so.
    families = (types.is_decimal, types.is_timestamp, types.is_time, types.is_boolean, _is_bytes)
    return any(is_of(stored) and is_of(kind) for is_of in families)


def _is_bytes(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(
        is_text(kind) or types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind)
    )


def _stored(position: int, convert: _Convert, arrays: Sequence[pa.Array], _: int) -> pa.Array:
    return convert(arrays[position])


def _constant(value: pa.Array, _: Sequence[pa.Array], count: int) -> pa.Array:
    return repeated(value, count)


def _struct(members: Sequence[_Member], kind: pa.DataType, array: pa.Array) -> pa.Array:
    stored = array.flatten()
    arrays = [make(stored, len(array)) for make in members]
    return pa.StructArray.from_arrays(arrays, fields=list(kind), mask=array.is_null() if array.null_count else None)


def _list(convert: _Convert, kind: pa.DataType, array: pa.Array) -> pa.Array:
    if not pa.types.is_list(array.type):
        array = array.cast(pa.list_(array.type.value_field))
    return _with_items(array, convert(array.values), kind)


def _map(converts: Sequence[_Convert], kind: pa.DataType, array: pa.Array) -> pa.Array:
    halves = [convert(half) for convert, half in zip(converts, array.values.flatten(), strict=True)]
    return _with_items(array, pa.StructArray.from_arrays(halves, fields=[kind.key_field, kind.item_field]), kind)


def _with_items(lists: pa.Array, items: pa.Array, kind: pa.DataType) -> pa.Array:
    """The same lists or maps, with other items in the place of theirs."""
    return pa.Array.from_buffers(kind, len(lists), lists.buffers()[:2], lists.null_count, lists.offset, [items])
