"""Writes outputs as JSON Lines or as a JSON array."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import dump_json
from tieout.comparison.values.kinds import Row
from tieout.connectors.abilities import Upload
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.shapes import JsonShape, PickledShape, Shape
from tieout.formats.columnar.texts.growth import name_bytes, text_growth
from tieout.formats.columnar.texts.structures import json_objects
from tieout.formats.columnar.varied.column import scattered
from tieout.formats.columnar.varied.shape import VariedShape
from tieout.formats.columnar.vectors import TEXT, joined, spans, take, text_array
from tieout.formats.encoders import Encoder, Packing, Writer, titled
from tieout.formats.json.column import compacted
from tieout.formats.json.entries import JsonEntries


class JsonEncoder(Encoder):
    def growth(self, shape: Shape, batch: pa.RecordBatch) -> int:
        if isinstance(shape, JsonShape | PickledShape):
            return 0
        layouts = [shape]
        if isinstance(shape, VariedShape):
            layouts = [shape.layouts[number] for number in np.flatnonzero(np.bincount(shape.layout_numbers(batch)))]
        names = max(name_bytes(layout.declared_names()) for layout in layouts)
        return len(batch) * names + sum(map(text_growth, batch.columns))

    def of_batch(self, shape: Shape, batch: pa.RecordBatch) -> pa.Array:
        if isinstance(shape, VariedShape):
            return self._of_layouts(shape, batch)
        if isinstance(shape, PickledShape):
            return self.by_rows(shape.rows, batch)
        return batch.column(0) if isinstance(shape, JsonShape) else super().of_batch(shape, batch)

    def of_rows(self, rows: Sequence[Row]) -> pa.Array:
        return text_array(dump_json(row) + "\n" for row in titled(rows, self.layout.titles))

    def of_columns(self, columns: Mapping[str, Column], count: int) -> pa.Array:
        """For columns that every row has."""
        titled_texts = {self.layout.titles.get(name, name): column.json_texts() for name, column in columns.items()}
        return json_objects(titled_texts, count, "\n")

    def of_entries(self, entries: JsonEntries) -> pa.Array:
        return compacted(entries.renamed(lambda name: self.layout.titles.get(name, name))).objects("\n")

    def _of_json(self, shape: VariedShape, batch: pa.RecordBatch) -> pa.Array:
        return self.of_entries(JsonEntries.of(shape.records(batch)))

    def _of_layouts(self, shape: VariedShape, batch: pa.RecordBatch) -> pa.Array:
        """Each row with the fields of its own layout, in that layout's order."""
        is_json = shape.rows_in(batch, JsonShape)
        pieces = [
            (rows, encode(batch if len(rows) == len(batch) else take(batch, rows)))
            for chosen, encode in (
                (is_json, partial(self._of_json, shape)),
                (~is_json, partial(self._declared, shape)),
            )
            if len(rows := np.flatnonzero(chosen))
        ]
        return scattered(len(batch), pieces, TEXT)

    def _declared(self, shape: VariedShape, batch: pa.RecordBatch) -> pa.Array:
        numbers, columns = shape.layout_numbers(batch), shape.columns(batch) or {}
        if numbers.min() == numbers.max():
            return self.of_columns(columns, len(batch))
        widths, places = shape.places(np.unique(numbers).tolist())
        offsets = np.append(0, np.cumsum(widths[numbers]))
        members = []
        for name, column in columns.items():
            rows = np.flatnonzero(places[name][numbers] >= 0)
            texts = joined(dump_json(self.layout.titles.get(name, name)) + ":", column.subset(rows).json_texts())
            members.append((offsets[rows] + places[name][numbers[rows]], texts))
        lists = pa.LargeListArray.from_arrays(offsets, scattered(offsets[-1], members, TEXT))
        return joined("{", pc.binary_join(lists, pa.scalar(",", TEXT)), "}\n")


class JsonArrayEncoder(JsonEncoder):
    def writer(self, upload: Upload, most_held: int, packing: Packing) -> Writer:
        return _ArrayWriter(upload)


class _ArrayWriter(Writer):
    def __init__(self, upload: Upload) -> None:
        super().__init__(upload)
        self._is_empty = True
        upload.write(b"[")

    def write(self, lines: pa.Array, /) -> None:
        items = spans(joined(",\n", pc.ascii_rtrim(lines, "\n")))[0]
        self._upload.write(items[1 if self._is_empty else 0 :].data)
        self._is_empty = False

    def finish(self) -> None:
        self._upload.write(b"]\n" if self._is_empty else b"\n]\n")


def json_pairs(first: pa.Array, second: pa.Array) -> pa.Array:
    first, second = (pc.ascii_rtrim(lines, "\n") for lines in (first, second))
    return joined('{"input1":', first, ',"input2":', second, "}\n")
