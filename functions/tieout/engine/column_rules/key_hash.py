"""Hashes each row's key. Keys that match get the same hash, and so do a few that do not."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from tieout.comparison.keys import SideName
from tieout.comparison.paths import FieldPath
from tieout.comparison.rules import Rules
from tieout.engine.column_rules.coarse_hash import field_hashes
from tieout.engine.column_rules.comparable import converts
from tieout.engine.column_rules.number_check import double_hashes
from tieout.formats.columnar.arrow_values import as_doubles, is_text
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.hashes import Hashes, combined
from tieout.formats.columnar.marks import has_marks, mark_of
from tieout.formats.columnar.shapes import CsvShape, JsonShape, Shape, TableShape
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.vectors import Mask


def coarse_hashes(columns: Sequence[Column], rules: Rules, side: SideName) -> Hashes:
    """Key hashes that are the same in every process, whatever types either side has. Spark deals rows by these."""
    fields = zip(columns, rules.of_key_fields(), strict=True)
    return combined([field_hashes(column, own, side, loose=True) for column, own in fields])


def has_key(columns: Sequence[Column], rules: Rules) -> Mask:
    """Marks the rows that have all their key fields. The others match nothing."""
    whole: Mask = np.logical_and.reduce([column.present() for column in columns]) | rules.keys.is_whole_row
    return whole


class KeyHasher:
    """Hashes the keys of two known sides. Knowing their types makes it faster than `coarse_hashes`, and finer."""

    def __init__(self, rules: Rules, a: Shape, b: Shape) -> None:
        self._hashers = [
            _hasher(own, (a, b), (ours, theirs))
            for own, ours, theirs in zip(rules.of_key_fields(), *rules.keys.paths.values(), strict=True)
        ]

    def __call__(self, columns: Sequence[Column], side: SideName) -> Hashes:
        return combined([hasher(column, side=side) for hasher, column in zip(self._hashers, columns, strict=True)])


def _hasher(rules: Rules, shapes: Sequence[Shape], paths: Sequence[FieldPath]) -> Callable[..., Hashes]:
    """The fastest hash function that suits one key field, which has these `paths` in A and B."""
    names = [path.name for path in paths]
    types = list(map(_type_of, shapes, names))
    for alike in (pa.types.is_integer, pa.types.is_timestamp, pa.types.is_date32, pa.types.is_floating):
        if all(map(alike, types)) and not any(map(converts, rules.notations, types)):
            return _by_bits
    standard = all(notation.is_standard for notation in rules.notations)
    in_folders = any(name in shape.untyped for shape, name in zip(shapes, names, strict=True))
    has_cells = in_folders or not all(isinstance(shape, JsonShape | TableShape) for shape in shapes)
    has_csv = in_folders or any(isinstance(shape, CsvShape) for shape in shapes)
    fuzzy = rules.options.fuzzy
    if all(is_text(kind) or kind == pa.uuid() or mark_of(kind) == "dated" for kind in types):
        # `null` only makes text empty, which hashes alike either way.
        respells = any(it.converts or not it.spelling.is_standard for it in rules.notations)
        return partial(field_hashes, rules=rules, loose=(fuzzy and has_csv) or respells)
    outer = [_type_of(shape, path.steps[0]) for shape, path in zip(shapes, paths, strict=True)]
    marked = any(map(has_marks, (*types, *outer)))
    return partial(field_hashes, rules=rules, loose=fuzzy or has_cells or marked or not standard)


def _type_of(shape: Shape, name: str) -> pa.DataType:
    schema = shape.fixed_schema()
    return schema.field(name).type if schema and name in schema.names else pa.null()


def _by_bits(column: TypedColumn, side: SideName) -> Hashes:
    kind = column.array.type
    if pa.types.is_floating(kind):
        return double_hashes(as_doubles(column.array).fill_null(0).to_numpy())
    if pa.types.is_integer(kind):
        hashes: Hashes = column.array.fill_null(0).to_numpy().astype(np.uint64)
        return hashes
    return (column.micros() if pa.types.is_timestamp(kind) else column.counts()).view(np.uint64)
