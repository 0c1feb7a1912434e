"""Makes the rows of `resolve = "mix"` from whole batches. `comparison/resolve.py` says what each must be."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.paths import FieldPath, Steps
from tieout.comparison.resolve import graft
from tieout.formats.columnar.arrow_values import is_text
from tieout.formats.columnar.column import Column, PickledColumn
from tieout.formats.columnar.marked_columns import DocumentColumn, column_of
from tieout.formats.columnar.marks import mark_of
from tieout.formats.columnar.shapes import CsvShape, JsonShape, PickledShape, Shape, TableShape
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.varied.column import joined_pieces
from tieout.formats.columnar.varied.shape import VariedShape
from tieout.formats.csv.encoder import CsvEncoder
from tieout.formats.encoders import Encoder, OutputLayout
from tieout.formats.json.column import JsonColumn, absent_column
from tieout.formats.json.encoder import JsonEncoder
from tieout.formats.json.entries import JsonEntries
from tieout.formats.json.grafts import grafted, member, with_member

Batches = Sequence[pa.RecordBatch]


class Mixer:
    """It mixes entries where each row has names and an order of its own, and columns where the output has them."""

    def __init__(
        self, shapes: Sequence[Shape], winner: int, excepted: Sequence[FieldPath], names: Collection[str], to: Encoder
    ) -> None:
        """`names` are the fields of both sides' layouts."""
        self._shapes, self._winner, self._excepted, self._encoder = shapes, winner, excepted, to
        self._steps = [(path.name,) if path.name in names else path.steps for path in excepted]
        self._unlike_json = {name for path in excepted for name in _unlike_json(shapes, path)}
        is_declared = all(shape.fixed_schema() is not None for shape in shapes)
        if isinstance(to, JsonEncoder):
            takes_whole_fields = all(len(steps) == 1 or steps[0] not in names for steps in self._steps)
            is_left_empty = {steps[0] for steps in self._steps} >= set(names)
            self._by_entries = not is_declared or not takes_whole_fields or is_left_empty
            self._by_rows = self._by_entries and bool(self._unlike_json)
        else:
            self._by_entries = {type(shape) for shape in shapes} - {CsvShape} == {JsonShape}
            is_ambiguous = any(it.is_nested and it.name in names and it.steps[0] in names for it in excepted)
            self._by_rows = is_ambiguous and not is_declared and not self._by_entries
        self._by_rows |= any(isinstance(shape, PickledShape) for shape in shapes)

    def encode(self, batches: Batches) -> pa.Array | pa.RecordBatch | None:
        """None if only the rows can be mixed."""
        if self._by_rows:
            return None
        if self._by_entries:
            return self._encoder.of_entries(self._entries(batches))
        columns = self._columns(batches)
        return None if columns is None else self._encoder.of_columns(columns, len(batches[0]))

    def _entries(self, batches: Batches) -> JsonEntries:
        sides = a, b = [_entries_of(shape, batch) for shape, batch in zip(self._shapes, batches, strict=True)]
        mixed, donor = a.merged(b, other_wins=self._winner == 1), sides[1 - self._winner]
        for path in self._excepted:
            is_whole = np.full(mixed.count, not path.is_nested)
            for side in sides if path.is_nested else ():
                is_whole[side.rows[side.named(path.name)]] = True
            if is_whole.any():
                mixed = with_member(mixed, path.name, member(donor, path.name), is_whole)
            if not is_whole.all():
                name, rest = path.steps[0], path.steps[1:]
                mixed = with_member(mixed, name, grafted(member(mixed, name), member(donor, name), rest), ~is_whole)
        return mixed

    def _columns(self, batches: Batches) -> dict[str, Column] | None:
        winner, loser, count = self._winner, 1 - self._winner, len(batches[0])
        if (mixed := self._shapes[winner].columns(batches[winner])) is None:
            return None
        settled = {name for name, it in mixed.items() if it.present().all()} - {steps[0] for steps in self._steps}
        if (donors := self._shapes[loser].columns(batches[loser], lambda name: name not in settled)) is None:
            return None
        mixed |= {name: _or_else(mixed[name], it) if name in mixed else it for name, it in donors.items()}
        for name, *rest in self._steps:
            donor = donors[name] if name in donors else absent_column(count)
            if name in mixed:
                mixed[name] = self._grafted(name, mixed[name], donor, tuple(rest)) if rest else donor
        return {name: mixed[name] for name in self._encoder.layout.schema.names if name in mixed}

    def _grafted(self, name: str, target: Column, donor: Column, steps: Steps) -> Column:
        schema = self._encoder.layout.schema
        is_typed = not isinstance(self._encoder, CsvEncoder | JsonEncoder) and name in schema.names
        kind = schema.field(name).type if is_typed else pa.string()
        if all(it.array.type == kind for it in (target, donor)) and _leads_through_structs(kind, steps):
            return column_of(_grafted_structs(target.array, donor.array, steps)[0])
        if name not in self._unlike_json and all(map(_is_in_json, _types_in(kind))):
            return JsonColumn(grafted(target.json_texts(), donor.json_texts(), steps))
        return PickledColumn.of([graft(x, y, steps) for x, y in zip(target.values(), donor.values(), strict=True)])


def _entries_of(shape: Shape, batch: pa.RecordBatch) -> JsonEntries:
    encoder = JsonEncoder(OutputLayout(pa.schema([])), escape_formulas=False)
    if not isinstance(shape, TableShape):
        return JsonEntries.of(encoder.of_batch(shape, batch))
    # A document's own text may not be valid, which its value as JSON always is.
    columns = {
        name: TypedColumn(it.array) if isinstance(it, DocumentColumn) else it
        for name, it in shape.columns(batch).items()
    }
    return JsonEntries.of(encoder.of_columns(columns, len(batch)))


def _or_else(first: Column, second: Column) -> Column:
    present = first.present()
    if present.all():
        return first
    pieces = [(np.flatnonzero(present), first), (np.flatnonzero(~present), second)]
    return joined_pieces(len(first), [(rows, column.subset(rows)) for rows, column in pieces])


def _leads_through_structs(kind: pa.DataType, steps: Steps) -> bool:
    if not steps:
        return True
    if not pa.types.is_struct(kind) or kind.get_field_index(steps[0]) < 0 or "not null" in str(kind):
        return False
    return _leads_through_structs(kind.field(steps[0]).type, steps[1:])


def _grafted_structs(target: pa.Array, donor: pa.Array, steps: Steps) -> tuple[pa.Array, pa.Array]:
    """The structs with the donor's member at the path, and where the donor has one."""
    members, place = target.flatten(), target.type.get_field_index(steps[0])
    if steps[1:]:
        members[place], is_given = _grafted_structs(members[place], donor.flatten()[place], steps[1:])
    else:
        members[place], is_given = donor.flatten()[place], donor.is_valid()
    is_null = pc.and_not(target.is_null(), is_given)
    return pa.StructArray.from_arrays(members, fields=list(target.type), mask=is_null), is_given


def _unlike_json(shapes: Sequence[Shape], path: FieldPath) -> Iterator[str]:
    """The field that a path enters, if it may hold documents or keys that are not text. Paths treat those apart."""
    for layout in (it for shape in shapes for it in (shape.layouts if isinstance(shape, VariedShape) else [shape])):
        if path.is_nested and isinstance(layout, TableShape) and path.steps[0] in layout.schema.names:
            for kind in _types_in(layout.schema.field(path.steps[0]).type):
                if mark_of(kind) == "json" or (pa.types.is_map(kind) and not is_text(kind.key_type)):
                    yield path.steps[0]


def _types_in(kind: pa.DataType) -> list[pa.DataType]:
    return [kind, *(inner for index in range(kind.num_fields) for inner in _types_in(kind.field(index).type))]


def _is_in_json(kind: pa.DataType) -> bool:
    """Whether values of this type come back from their JSON text."""
    types = pa.types
    tests = (is_text, types.is_integer, types.is_float64, types.is_decimal, types.is_boolean, types.is_struct)
    return any(test(kind) for test in (*tests, types.is_list))
