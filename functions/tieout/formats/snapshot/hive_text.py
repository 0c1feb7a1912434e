"""Reads a Glue table's text files as its SerDe does in Athena. Where SerDes differ or guess, it stops instead."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.connectors.lakes.snapshot import TableField, TextLayout
from tieout.errors import BadInput
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.shapes import Shape, TableShape
from tieout.formats.columnar.table_blocks import table_block
from tieout.formats.columnar.vectors import TEXT, Mask, flags, from_spans, matching, spans
from tieout.formats.options import ReadOptions
from tieout.formats.parts import Opening
from tieout.formats.snapshot.column_types import arrow_type
from tieout.formats.snapshot.projection import Projection
from tieout.formats.snapshot.table_file import TableFile
from tieout.formats.streams import open_text, require_utf8
from tieout.formats.text_chunks import Chunk, text_chunks

_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
# Arrow takes more spellings than Hive does, such as 0x1F for a number and 1 for true.
_SPELLINGS = {
    "boolean": "(?i:true|false)",
    **dict.fromkeys(("byte", "short", "int", "long"), r"-?\d+"),
    **dict.fromkeys(("float", "double"), f"{_NUMBER}|NaN|-?Infinity"),
    "decimal": _NUMBER,
    "date": r"\d{4}-\d\d-\d\d",
    "timestamp": r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d{1,6})?",
}
_BY_PATH = "Rewrite the table as Parquet, or name its files by their path."


def text_blocks(table_file: TableFile, layout: TextLayout, opening: Opening, shape: Shape, reading: Reading) -> Blocks:
    assert isinstance(shape, TableShape)
    file, constants = table_file.file, table_file.logged.constants
    stored = [field for field in table_file.fields if field.name not in constants]

    def block(chunk: Chunk, share: float) -> Block:
        require_utf8(chunk.data.data, file.location, chunk.first_line)
        lines = _TextLines(chunk, layout.header_lines, file.location)
        columns = lines.from_json(stored) if layout.serde == "json" else lines.from_cells(stored, layout)
        rows = pa.RecordBatch.from_arrays(columns, [field.name for field in stored])
        projection = Projection(table_file.fields, rows.schema, file.location, constants)
        return table_block(projection(rows), shape, reading, share)

    left = file.size
    with open_text(file, ReadOptions(), opening.requests) as text:
        for chunk in text_chunks(text, reading, lambda _: None, lambda chunk: len(chunk.breaks)):
            share = min(left, len(chunk.data))
            left -= share
            yield partial(block, chunk, share)


class _TextLines:
    """A chunk's lines below the header, without their line ends."""

    def __init__(self, chunk: Chunk, header_lines: int, location: str) -> None:
        lines = from_spans(chunk.data, np.append(0, chunk.breaks + 1))
        self._location, self._first_line = location, chunk.first_line
        if (chunk.data == ord("\r")).any():
            self._refuse(matching(lines, r"\r[^\n]"), "it has a carriage return with no line feed")
        skipped = min(max(0, header_lines + 1 - chunk.first_line), len(lines))
        self._lines, self._first_line = pc.ascii_rtrim(lines.slice(skipped), "\r\n"), chunk.first_line + skipped

    def from_cells(self, fields: Sequence[TableField], layout: TextLayout) -> list[pa.Array]:
        """Cells go by their position. A line with too few has nulls, as after a column is added."""
        for escape in {layout.escape, "\\" if layout.quote else ""} - {"", layout.quote}:
            self._refuse(flags(pc.match_substring(self._lines, escape)), f"it has the escape character {escape!r}")
        cells = self._quoted_cells(layout) if layout.quote else pc.split_pattern(self._lines, layout.delimiter)
        starts, counts = cells.offsets.to_numpy()[:-1], np.diff(cells.offsets.to_numpy())
        self._refuse(counts > len(fields), f"it has more cells than the table's {len(fields):,} columns")
        columns = []
        for index, field in enumerate(fields):
            texts = cells.values.take(pa.array(starts + index, mask=counts <= index))
            if layout.quote:
                inner = pc.replace_substring(pc.utf8_slice_codeunits(texts, 1, -1), layout.quote * 2, layout.quote)
                texts = pc.if_else(pc.starts_with(texts, layout.quote), inner, texts)
            columns.append(self._typed(texts if layout.null is None else _without(texts, layout.null), field))
        return columns

    def from_json(self, fields: Sequence[TableField]) -> list[pa.Array]:
        """Keys are matched in any case, and those that the table lacks are passed over."""
        from pyarrow import json

        self._refuse(~matching(self._lines, r"^\s*\{.*\}\s*$"), "it is not one JSON object")
        lines, names = self._lines, set(_names_in(fields))
        if any(name != name.lower() for name in names) or matching(lines, r'\p{Lu}[^"]*"\s*:').any():
            for name in names:
                spelled = f'"{name}":'.replace("\\", "\\\\")
                lines = pc.replace_substring_regex(lines, rf'(?i)"{_escaped(name)}"\s*:', spelled)
        data, _ = spans(pc.binary_join_element_wise(lines, pa.scalar("", TEXT), pa.scalar("\n", TEXT)))
        schema = pa.schema([(field.name, self._in_json(field)) for field in fields])
        parsing = json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
        try:
            table = json.read_json(pa.BufferReader(pa.py_buffer(data)), json.ReadOptions(False, len(data) + 1), parsing)
        except pa.ArrowException:  # Its message would quote a value.
            table = None
        if table is None or len(table) != len(lines):
            raise BadInput(
                f"{self._location}, lines {self._first_line:,} to {self._first_line + len(lines) - 1:,}: one is not "
                f"one JSON object, repeats a key, or has a value of another type than its column's. {_BY_PATH}"
            )
        return [
            self._dated(column.combine_chunks(), field) for column, field in zip(table.columns, fields, strict=True)
        ]

    def _in_json(self, field: TableField) -> pa.DataType:
        if field.type == "struct":
            return pa.struct([(member.name, self._in_json(member)) for member in field.members])
        if field.type == "list":
            return pa.list_(self._in_json(field.members[0]))
        return pa.string() if field.type in ("date", "timestamp") else arrow_type(field, self._location)

    def _dated(self, values: pa.Array, field: TableField) -> pa.Array:
        if field.type == "timestamp":
            values = pc.replace_substring_regex(values, r"^(.{10})T(.*?)Z?$", r"\1 \2")
        return self._typed(values, field) if field.type in ("date", "timestamp") else values

    def _quoted_cells(self, layout: TextLayout) -> pa.Array:
        """Each line's cells, still in their quotes."""
        quote, delimiter = _escaped(layout.quote), _escaped(layout.delimiter)
        cell = f"(?:[^{quote}{delimiter}]*|{quote}(?:[^{quote}]|{quote}{quote})*{quote})"
        fault = "a quote there does not enclose a whole cell. A cell cannot hold a line break"
        self._refuse(~matching(self._lines, f"^{cell}(?:{delimiter}{cell})*$"), fault)
        self._refuse(flags(pc.equal(pc.binary_length(self._lines), 0)), "it is empty")
        data, offsets = spans(self._lines)
        is_end = (data == ord(layout.delimiter)) & ~np.logical_xor.accumulate(data == ord(layout.quote))
        return pc.split_pattern(from_spans(np.where(is_end, np.uint8(ord("\n")), data), offsets), "\n")

    def _typed(self, texts: pa.Array, field: TableField) -> pa.Array:
        if field.type == "string":
            return texts
        texts, fault = _without(texts, ""), f'its value in the column "{field.name}" is no {field.type}'
        is_spelled = matching(texts, f"^(?:{_SPELLINGS[field.type.partition('(')[0]]})$")
        self._refuse(~is_spelled & flags(texts.is_valid()), fault)
        try:
            return texts.cast(arrow_type(field, self._location))
        except pa.ArrowInvalid:
            raise BadInput(
                f'{self._location}: a value does not fit the {field.type} column "{field.name}". {_BY_PATH}'
            ) from None

    def _refuse(self, lines: Mask, fault: str) -> None:
        if lines.any():
            raise BadInput(f"{self._location}, line {self._first_line + int(lines.argmax()):,}: {fault}. {_BY_PATH}")


def _without(texts: pa.Array, null: str) -> pa.Array:
    return pc.if_else(pc.equal(texts, null), pa.scalar(None, texts.type), texts)


def _escaped(text: str) -> str:
    return re.sub(r"[^\w\x80-\U0010ffff]", lambda found: f"\\x{ord(found[0]):02x}", text)


def _names_in(fields: Sequence[TableField], are_keys: bool = True) -> list[str]:
    inner = [name for field in fields for name in _names_in(field.members, field.type == "struct")]
    return [*(field.name for field in fields if are_keys), *inner]
