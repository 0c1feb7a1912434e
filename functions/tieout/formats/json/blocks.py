"""Reads JSON Lines as blocks of their own bytes. Rows are checked all at once, and Python reads doubtful ones."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.notes import Likeness, Place
from tieout.comparison.values.json_text import dump_json, parse_json
from tieout.comparison.values.kinds import MISSING, Missing, Row
from tieout.connectors.abilities import StoredFile
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar import vectors
from tieout.formats.columnar.bits import (
    places_where,
)
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.shapes import JsonShape, Shape, batch_of
from tieout.formats.columnar.vectors import Indices, Mask, joined, patched, spans, take
from tieout.formats.dropped_lines import Line, trailer_notes
from tieout.formats.failed_rows import FailedRows
from tieout.formats.json.array import compacted, open_json
from tieout.formats.json.column import JsonColumn
from tieout.formats.json.keys import keys_in, subset
from tieout.formats.json.structure import structure_of
from tieout.formats.limits import MAX_DEPTH
from tieout.formats.parts import Opening, Part, TextSeams
from tieout.formats.streams import open_span, require_utf8
from tieout.formats.text_chunks import Chunk, rereader, text_chunks

_EXACT_IN_ORJSON = frozenset({str, int, bool, type(None), Missing})
_REPEATED_KEY = (
    "an object has the key field twice, as when two rows have run together, and only its last value is read. "
    "Give each row an object of its own."
)


def json_part(file: StoredFile, opening: Opening) -> Part:
    return Part(file.location, JsonShape(), partial(_read, file, opening), seams=partial(_seams, file, opening))


def _seams(file: StoredFile, opening: Opening) -> TextSeams | None:
    stream, unit = open_json(file, opening.read)
    stream.close()
    return TextSeams() if unit == "line" else None


def _read(file: StoredFile, opening: Opening, _: Shape, reading: Reading) -> Blocks:
    if reading.span is None:
        stream, unit = open_json(file, opening.read, opening.requests)
    else:
        stream, unit = open_span(file, reading.span, opening.requests), "line"
    with stream:
        again = rereader(file, opening) if reading.span is None and unit == "line" else None
        yield from json_blocks(stream, replace(reading, read_again=again), unit)


def json_blocks(stream: io.RawIOBase, reading: Reading, unit: str = "line") -> Blocks:
    for chunk in text_chunks(stream, reading, lambda _: None, lambda chunk: len(_lines(chunk)[0])):
        yield partial(_block, chunk, reading, unit)


def _lines(chunk: Chunk) -> tuple[pa.Array, Indices, Mask]:
    """The lines that are not blank, trimmed; their indices among all lines; and which of them look like objects."""
    lines = vectors.from_spans(chunk.data, np.append(0, chunk.breaks + 1))
    if (braced := _braced(lines)).all():
        return lines, np.arange(len(lines)), braced
    trimmed = pc.ascii_trim(lines, " \t\r\n")
    filled = np.flatnonzero(vectors.lengths(trimmed))
    lines = joined(take(trimmed, filled), "\n")
    return lines, filled, _braced(lines)


def _braced(lines: pa.Array) -> Mask:
    data, offsets = spans(lines)
    braced: Mask = (data[offsets[:-1]] == ord("{")) & (data.take(offsets[1:] - 2, mode="clip") == ord("}"))
    return braced


def _block(chunk: Chunk, reading: Reading, unit: str) -> Block:
    stored_bytes = len(chunk.data)
    if unit == "item" and (data := compacted(chunk.data)) is not chunk.data:
        chunk = replace(chunk, data=data, breaks=places_where(data, ord("\n")))
    require_utf8(chunk.data.data, reading.location, chunk.first_line)
    lines, places, braced = _lines(chunk)
    notes = trailer_notes(_last_lines(chunk, lines, places, reading, unit), chunk.trailer, chunk.trailer_after)
    lines = lines.slice(0, len(lines) - chunk.trailer)

    keys, doubtful = keys_in(lines, reading)
    readable = braced[: len(lines)].copy()
    rows = np.flatnonzero(doubtful & readable)
    readable[rows] = ~_too_deep(take(lines, rows))
    rows = rows[readable[rows]]
    values: list[Sequence[Any]] = []
    for row, text in zip(rows.tolist(), take(lines, rows).to_pylist(), strict=True):
        try:
            values.append(_keys_by_python(text, reading))
        except ValueError:
            values.append([MISSING] * len(keys))
            readable[row] = False
    for row in _repeating_a_key(lines, rows[readable[rows]], reading):
        notes.doubt(_REPEATED_KEY, Place(reading.location, chunk.first_line + int(places[row]), unit))
    kept, failed = np.flatnonzero(readable), []
    if len(unreadable := np.flatnonzero(~readable)):
        raws = pc.utf8_slice_codeunits(take(lines, unreadable), 0, -1)
        causes = partial(_causes, reading.item_fault)
        failed = [FailedRows(reading.location, chunk.first_line + places[unreadable], raws, causes, unit)]
    columns: list[Column] = []
    for index, texts in enumerate(keys):
        read = vectors.text_array(None if key[index] is MISSING else dump_json(key[index]) for key in values)
        columns.append(JsonColumn(patched(texts, rows, read)).subset(kept))
    lines = subset(lines, kept)
    untouched = len(spans(lines)[0]) == len(chunk.data)
    return Block(batch_of(lines), columns, failed, stored_bytes, chunk.read_again if untouched else None, notes)


def _last_lines(chunk: Chunk, lines: pa.Array, places: Indices, reading: Reading, unit: str) -> Iterator[Line]:
    """The lines that `skip_last` drops from this chunk, the last one first."""
    for row in reversed(range(len(lines) - chunk.trailer, len(lines))):
        place, text = Place(reading.location, chunk.first_line + int(places[row]), unit), lines[row].as_py()[:-1]
        try:
            value = None if _too_deep(lines.slice(row, 1))[0] else parse_json(text)
        except ValueError:
            is_cut = chunk.is_unended and places[row] == len(chunk.breaks) - 1 and text.startswith("{")
            yield Line(place, text, Likeness.BROKEN_OFF if is_cut else Likeness.NONE, [text], {})
            continue
        if isinstance(value, dict):
            yield Line(place, text, Likeness.FULL, list(value.values()), value)
        else:
            yield Line(place, text, Likeness.NONE, [text], {})


def _repeating_a_key(lines: pa.Array, rows: Indices, reading: Reading) -> Iterator[int]:
    """Those of `rows` that have a key's top-level name twice. Such rows are doubtful, so Python has read them all."""
    texts = take(lines, rows)
    names = {name for path in reading.keys for name in (path.name, path.steps[0])}
    suspects = np.zeros(len(rows), np.bool_)
    for name in names:
        suspects |= vectors.flags(pc.greater(pc.count_substring(texts, dump_json(name)), 1))
    for row in rows[suspects].tolist():
        members = json.loads(lines[row].as_py(), object_pairs_hook=list, parse_int=str, parse_float=str)
        found = [name for name, _ in members if name in names]
        if len(found) > len(set(found)):
            yield row


def _too_deep(lines: pa.Array) -> Mask:
    data, offsets = spans(lines)
    deep: Mask = np.diff(offsets) > 2 * MAX_DEPTH
    if deep.any():
        deep &= np.diff(np.searchsorted(np.flatnonzero((data | 0x20) == ord("{")), offsets)) > MAX_DEPTH
        for row in np.flatnonzero(deep):
            deep[row] = structure_of(data[offsets[row] : offsets[row + 1]], b"")[2].max(initial=0) > MAX_DEPTH
    return deep


def _keys_by_python(text: str, reading: Reading) -> list[Any]:
    """One row's key values. Raises ValueError if the row cannot be read."""
    with suppress(orjson.JSONDecodeError):  # It is quicker, but has no NaN and rounds long numbers.
        values = _key_values(orjson.loads(text), reading)
        if _EXACT_IN_ORJSON.issuperset(map(type, values)):
            return values
    return _key_values(parse_json(text), reading)


def _key_values(row: Any, reading: Reading) -> list[Any]:
    if fault := _fault_of(row, reading.item_fault):
        raise ValueError(fault)
    return reading.key_values(row)


def _fault_of(row: Any, item_fault: Callable[[Row], str | None] | None) -> str | None:
    if not isinstance(row, dict):
        return "not a JSON object"
    return item_fault(row) if item_fault else None


def _causes(item_fault: Callable[[Row], str | None] | None, raws: pa.Array) -> pa.Array:
    """Why each of these rows cannot be read."""

    def cause(text: str, too_deep: bool) -> str | None:
        if too_deep:
            return f"nested deeper than the limit of {MAX_DEPTH} levels"
        try:
            return _fault_of(parse_json(text), item_fault)
        except ValueError as error:
            return str(error)

    lines = joined(raws, "\n")
    return vectors.text_array(map(cause, lines.to_pylist(), _too_deep(lines).tolist()))
