"""Turns the entries of JSON objects into a typed array for each field."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from tieout.formats.columnar.arrow_values import array_of
from tieout.formats.columnar.vectors import Indices, take
from tieout.formats.json.entries import JsonEntries


class TypedFields:
    """The flat fields of one type are converted in one go, and those that no object has share an array of nulls.

    So thousands of sparse fields take few calls and little room.
    """

    def __init__(self, fields: Iterable[pa.Field], names: Iterable[str] | None = None) -> None:
        """`names` are those in the objects, if the fields are named otherwise."""
        fields, numbers = list(fields), dict[pa.DataType, int]()
        self._places = {name: place for place, name in enumerate(names or (it.name for it in fields))}
        self._type_numbers = [numbers.setdefault(it.type, len(numbers)) for it in fields]
        self.types = list(numbers)

    def nulls(self, count: int) -> list[pa.Array]:
        shared = [nulls_of(kind, count) for kind in self.types]
        return [shared[number] for number in self._type_numbers]

    def arrays(self, entries: JsonEntries, typed: Callable[[pa.Array, pa.DataType], pa.Array]) -> list[pa.Array]:
        """`typed` converts JSON texts to a type. Names that are not among the fields are left out."""
        count, arrays = entries.count, self.nulls(entries.count)
        groups: dict[tuple[int, int], list[tuple[int, Indices]]] = {}
        for name, chosen in entries.by_name():
            if (place := self._places.get(name)) is not None:
                number = self._type_numbers[place]
                groups.setdefault((number, place if self.types[number].num_fields else 0), []).append((place, chosen))
        for (number, _), fields in groups.items():
            chosen = np.concatenate([some for _, some in fields])
            values, kind = entries.values(chosen), self.types[number]
            # Spreading a struct would fill in every one of its members, so its text is spread instead.
            values = typed(among_nulls(values, entries.rows[chosen], count) if kind.num_fields else values, kind)
            if len(values) < count * len(fields):
                starts = np.repeat(np.arange(len(fields)) * count, [len(some) for _, some in fields])
                values = among_nulls(values, starts + entries.rows[chosen], count * len(fields))
            for index, (place, _) in enumerate(fields):
                arrays[place] = values.slice(index * count, count)
        return arrays


def nulls_of(kind: pa.DataType, count: int) -> pa.Array:
    """Parquet refuses a null in a required member even where its struct is null, so those get a value."""
    if pa.types.is_struct(kind) and "not null" in str(kind):
        return take(array_of([None], kind), np.zeros(count, np.int64))
    return pa.nulls(count, kind)


def among_nulls(values: pa.Array, rows: Indices, count: int) -> pa.Array:
    """`count` values: these at `rows`, which ascend, and null elsewhere."""
    if len(rows) == count:
        return values
    order = np.full(count, len(rows), np.min_scalar_type(len(rows)))
    order[rows] = np.arange(len(rows))
    return take(pa.concat_arrays([values, nulls_of(values.type, 1)]), order)
