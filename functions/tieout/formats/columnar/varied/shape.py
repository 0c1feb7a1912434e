"""One shape for the rows of parts that differ. Each row stays as its own part held it, with its layout's number."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.kinds import Row
from tieout.formats.columnar.column import CellColumn, Column
from tieout.formats.columnar.shapes import CsvShape, JsonShape, Shape, TableShape, Wanted, every_name
from tieout.formats.columnar.sheets import SheetShape
from tieout.formats.columnar.table_blocks import plain_schema
from tieout.formats.columnar.varied.column import Piece, Variant, grouped_rows, joined_pieces
from tieout.formats.columnar.vectors import TEXT, Indices, Mask, flags, spans, take
from tieout.formats.csv.cells import cell_ends, cells_between, inside_quotes

_RECORDS = pa.schema([("record", TEXT)])
_AS_TEXT = (CsvShape, JsonShape, SheetShape)
_SLOTS_TRIED = 64


@dataclass(frozen=True)
class VariedShape(Shape):
    """A column of layout numbers, and then slots: the columns of every layout's own batches, null in the other rows.

    A layout is the shape of some parts. Text rows of all layouts share one slot, and so do columns of one type that no
    layout has together, so a column of its own in each of many parts does not widen the side.
    """

    layouts: tuple[Shape, ...]
    titles: dict[str, str] = field(default_factory=dict)
    """For each declared name, its spelling in the first header that has it."""
    types: dict[str, pa.DataType] = field(default_factory=dict)
    """The type of each column on which all the parts agree."""

    def declared_names(self) -> list[str]:
        return list(self.titles)

    def spellings(self) -> dict[str, str]:
        return self.titles

    def rows(self, batch: pa.RecordBatch) -> list[Row]:
        found: list[Row] = [{}] * len(batch)
        for rows, layout, own in self.by_layout(batch):
            for index, row in zip(rows.tolist(), layout.rows(own), strict=True):
                found[index] = row
        return found

    def columns(self, batch: pa.RecordBatch, wanted: Wanted = every_name) -> dict[str, Column] | None:
        """It takes a few calls for each field, however many layouts the rows have."""
        numbers = self.layout_numbers(batch)
        used = np.flatnonzero(np.bincount(numbers)).tolist()
        if len(used) == 1:
            return self.layouts[used[0]].columns(self._own_batch(batch, used[0]), wanted)
        found: dict[str, list[Piece]] = {
            name: [] for number in used for name in self.layouts[number].declared_names() if wanted(name)
        }
        for name, piece in (*self._cells(batch, used, wanted), *self._table_values(batch, used, wanted)):
            found[name].append(piece)
        for number in (it for it in used if isinstance(self.layouts[it], JsonShape | SheetShape)):
            rows = np.flatnonzero(numbers == number)
            if (members := self.layouts[number].columns(take(self._own_batch(batch, number), rows), wanted)) is None:
                return None
            for name, member in members.items():
                found.setdefault(name, []).append((rows, member))
        return {name: joined_pieces(len(batch), pieces) for name, pieces in found.items()}

    def rows_of_cells(self, batch: pa.RecordBatch) -> Mask:
        return self.rows_in(batch, CsvShape)

    def rows_in(self, batch: pa.RecordBatch, kind: type[Shape]) -> Mask:
        """Marks the rows whose layout is of this class."""
        return np.array([isinstance(it, kind) for it in self.layouts])[self.layout_numbers(batch)]

    def places(self, numbers: Sequence[int]) -> tuple[Indices, dict[str, Indices]]:
        """By layout number, for these layouts: how many fields each declares, and each field's place or -1."""
        widths = np.zeros(len(self.layouts), np.int64)
        places: dict[str, Indices] = defaultdict(lambda: np.full(len(self.layouts), -1))
        for number in numbers:
            names = self.layouts[number].declared_names()
            widths[number] = len(names)
            for place, name in enumerate(names):
                places[name][number] = place
        return widths, places

    def layout_numbers(self, batch: pa.RecordBatch) -> Indices:
        numbers: Indices = batch.column(0).to_numpy().astype(np.int64)
        return numbers

    def number_of(self, layout: Shape) -> int | None:
        return self._numbers.get(layout_key(layout))

    def by_layout(self, batch: pa.RecordBatch) -> Iterator[tuple[Indices, Shape, pa.RecordBatch]]:
        """For each layout in the batch: its rows, the layout, and those rows as a batch in that shape."""
        for number, rows in grouped_rows(self.layout_numbers(batch)):
            own = self._own_batch(batch, number)
            yield rows, self.layouts[number], own if len(rows) == len(own) else take(own, rows)

    def runs(self, batch: pa.RecordBatch) -> Iterator[tuple[Shape, pa.RecordBatch]]:
        numbers = self.layout_numbers(batch)
        for start, end in pairwise(np.flatnonzero(np.diff(numbers, prepend=-1, append=-1)).tolist()):
            yield self.layouts[numbers[start]], self._own_batch(batch.slice(start, end - start), numbers[start])

    def records(self, batch: pa.RecordBatch) -> pa.Array | None:
        """The text of the rows that are held as text. What it has in other rows means nothing."""
        slot = self._slots.get(("record", TEXT))
        return None if slot is None else batch.column(slot)

    def batch_of(self, number: int, own: pa.RecordBatch) -> pa.RecordBatch:
        """Rows of one layout, as a batch in this shape."""
        arrays = dict(zip(self._slots_of[number], own.columns, strict=True)) if len(own) else {}
        arrays[0] = pa.array(np.full(len(own), number, np.int32))
        nulls = {it.type: None for index, it in enumerate(self.schema) if index not in arrays}
        nulls = {kind: pa.nulls(len(own), kind) for kind in nulls}
        every = [arrays[index] if index in arrays else nulls[it.type] for index, it in enumerate(self.schema)]
        return pa.RecordBatch.from_arrays(every, schema=self.schema)

    def variants_of(self, name: str) -> list[Variant | None]:
        """The ways in which the layouts hold a field, with None if some layout is known to lack it."""
        return list(dict.fromkeys(_variant_of(layout, name) for layout in self.layouts))

    @cached_property
    def schema(self) -> pa.Schema:
        """The schema of this shape's batches."""
        types = {slot: kind for (_, kind), slot in self._slots.items()}
        return pa.schema([("layout", pa.int32()), *((str(slot), types[slot]) for slot in sorted(types))])

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {layout_key(layout): number for number, layout in enumerate(self.layouts)}

    @cached_property
    def _own_schemas(self) -> list[pa.Schema]:
        return [plain_schema(it.schema) if isinstance(it, TableShape) else _RECORDS for it in self.layouts]

    @cached_property
    def _slots(self) -> dict[tuple[str, pa.DataType], int]:
        """The slot of each name and type. Sets of layouts are the bits of a number here."""
        users: dict[tuple[str, pa.DataType], int] = defaultdict(int)
        for number, schema in enumerate(self._own_schemas):
            for stored in zip(schema.names, schema.types, strict=True):
                users[stored] |= 1 << number
        slots, taken_by, of_type = {}, [-1], defaultdict[pa.DataType, list[int]](list)
        for (name, kind), layouts in users.items():
            slot = next((it for it in of_type[kind][-_SLOTS_TRIED:] if not taken_by[it] & layouts), len(taken_by))
            if slot == len(taken_by):
                taken_by.append(0)
                of_type[kind].append(slot)
            taken_by[slot] |= layouts
            slots[name, kind] = slot
        return slots

    @cached_property
    def _slots_of(self) -> list[list[int]]:
        return [[self._slots[it] for it in zip(own.names, own.types, strict=True)] for own in self._own_schemas]

    def _own_batch(self, batch: pa.RecordBatch, number: int) -> pa.RecordBatch:
        """The slots that a layout uses, under its own names."""
        return batch.select(self._slots_of[number]).rename_columns(self._own_schemas[number].names)

    def _rows_of(self, batch: pa.RecordBatch, layouts: Sequence[int]) -> Indices:
        chosen = np.zeros(len(self.layouts), np.bool_)
        chosen[layouts] = True
        return np.flatnonzero(chosen[batch.column(0).to_numpy()])

    def _table_values(self, batch: pa.RecordBatch, used: list[int], wanted: Wanted) -> Iterator[tuple[str, Piece]]:
        users: dict[tuple[str, int, bool], list[int]] = defaultdict(list)
        for number in used:
            if isinstance(layout := self.layouts[number], TableShape):
                for name, slot in zip(layout.schema.names, self._slots_of[number], strict=True):
                    users[name, slot, name in layout.untyped].append(number)
        for (name, slot, _), numbers in users.items():
            if wanted(name):
                layout, rows = self.layouts[numbers[0]], self._rows_of(batch, numbers)
                assert isinstance(layout, TableShape)
                yield name, (rows, layout.column(name, batch.column(slot)).subset(rows))

    def _cells(self, batch: pa.RecordBatch, used: list[int], wanted: Wanted) -> Iterator[tuple[str, Piece]]:
        by_delimiter: dict[str, list[int]] = defaultdict(list)
        for number in used:
            if isinstance(layout := self.layouts[number], CsvShape):
                by_delimiter[layout.delimiter].append(number)
        for delimiter, layouts in by_delimiter.items():
            rows, records = self._rows_of(batch, layouts), self.records(batch)
            data, _ = spans(records if len(rows) == len(batch) else take(records, rows))
            ends = cell_ends(data, delimiter, inside_quotes(data, delimiter))
            widths, places = self.places(layouts)
            numbers = self.layout_numbers(batch)[rows]
            first_cells, starts = np.cumsum(widths[numbers]) - widths[numbers], np.append(0, ends[:-1] + 1)
            for name in filter(wanted, places):
                having = np.flatnonzero(places[name][numbers] >= 0)
                cells = first_cells[having] + places[name][numbers[having]]
                yield name, (rows[having], CellColumn(cells_between(data, starts[cells], ends[cells])))


def same_text(a: Shape, ours: pa.RecordBatch, b: Shape, theirs: pa.RecordBatch) -> Mask:
    """Marks the pairs of rows that are held as text, with one layout and the same bytes."""
    same = np.zeros(len(ours), np.bool_)
    if not isinstance(a, VariedShape) and not isinstance(b, VariedShape):
        return flags(pc.equal(ours.column(0), theirs.column(0))) if isinstance(a, _AS_TEXT) and a == b else same
    numbers: dict[Shape, int] = {}
    records, codes = [], []
    for shape, batch, no in ((a, ours, -1), (b, theirs, -2)):
        layouts = shape.layouts if isinstance(shape, VariedShape) else [shape]
        known = np.array([numbers.setdefault(it, len(numbers)) if isinstance(it, _AS_TEXT) else no for it in layouts])
        codes.append(known[shape.layout_numbers(batch) if isinstance(shape, VariedShape) else 0])
        records.append(shape.records(batch) if isinstance(shape, VariedShape) else batch.column(0))
    alike: Mask = codes[0] == codes[1]
    return alike & flags(pc.equal(*records)) if alike.any() else same


def layout_key(layout: Shape) -> Hashable:
    """What two shapes have alike if they hold rows in the same way."""
    if isinstance(layout, TableShape):
        return tuple(layout.schema.names), tuple(layout.schema.types), layout.untyped
    return layout if isinstance(layout, _AS_TEXT) else None


def _variant_of(layout: Shape, name: str) -> Variant | None:
    if isinstance(layout, JsonShape):
        return Variant("UntypedJsonColumn" if name in layout.untyped else "JsonColumn", TEXT)
    if name not in layout.declared_names():
        return None
    if isinstance(layout, TableShape):
        kind = plain_schema(pa.schema([layout.schema.field(name)])).types[0]
        return Variant.of(layout.column(name, pa.nulls(0, kind)))
    return Variant("SheetColumn" if isinstance(layout, SheetShape) else "CellColumn", TEXT)
