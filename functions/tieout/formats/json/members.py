"""Cuts valid JSON objects into a column of texts for each name.

Most objects have the names of many others, in the same order. Those are compared with a model, eight bytes at a time,
which is much quicker than looking up each name.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import parse_json
from tieout.formats.columnar.vectors import Bytes, Indices, gather, spans, take
from tieout.formats.json.structure import outer_marks, spelled_at

_MOST_NAMES = 2**16
_SPARSEST = 50
_FEWEST_FOR_A_MODEL = 32
_NAME = re.compile(rb'(\s*"(?:[^"\\]|\\.)*"\s*):\s*')


class _Values(NamedTuple):
    """Where the values of one name stand in some of the rows."""

    name: str
    rows: Indices
    starts: Indices
    ends: Indices


def member_texts(objects: pa.Array, wanted: Callable[[str], bool]) -> dict[str, pa.Array] | None:
    """The JSON text of each wanted field, with null where a row lacks it, in the order in which the names first occur.

    None when the names vary so much that the columns would be mostly empty.
    """
    data, offsets = spans(objects)
    marks = outer_marks(data, len(objects) - objects.null_count, b",")
    bounds = np.searchsorted(marks, offsets)
    most_names = min(_MOST_NAMES, _SPARSEST * max(len(marks), 1) / max(len(objects), 1))
    found, rest = _by_models(data, marks, bounds)
    if len(rest):
        if (others := _by_names(objects, rest, most_names)) is None:
            return None
        found += others
    by_name = defaultdict(list)
    for values in sorted(found, key=lambda it: it.starts[0]):
        by_name[values.name].append(values)
    if len(by_name) > most_names:
        return None
    return {name: _column(data, parts, len(objects)) for name, parts in by_name.items() if wanted(name)}


def _by_models(data: Bytes, marks: Indices, bounds: Indices) -> tuple[list[_Values], Indices]:
    """The values of the rows that are laid out like many others, and the remaining rows."""
    counts, found, misses = np.diff(bounds), [], 0
    rest = np.arange(len(counts))
    while len(rest) >= _FEWEST_FOR_A_MODEL and misses < 2:
        count = np.bincount(counts[rest]).argmax()
        rows = rest[counts[rest] == count]
        if len(rows) < max(_FEWEST_FOR_A_MODEL, len(rest) // 8) or count < 2:
            break
        own = (marks if len(rows) == len(counts) else marks[bounds[rows, None] + np.arange(count)]).reshape(-1, count)
        model = own[len(rows) // (2 + misses)].tolist()
        heads = [it for at in model[:-1] if (it := _NAME.match(data.data, at + 1))]  # An empty object has none.
        texts = [data[it.start() - 1 : it.end()].tobytes() for it in heads] or [b"{}"]
        fitting = np.flatnonzero(spelled_at(data, own, texts))
        if len(fitting) < len(rows) // 4:
            misses += 1
            continue
        if len(fitting) < len(rows):
            rows, own = rows[fitting], own[fitting]
        own = np.ascontiguousarray(own.T)
        for index, head in enumerate(heads):
            found.append(_Values(parse_json(bytes(head[1])), rows, own[index] + len(texts[index]), own[index + 1]))
        rest = np.delete(rest, np.searchsorted(rest, rows)) if len(rows) < len(rest) else rest[:0]
    return found, rest


def _by_names(objects: pa.Array, rows: Indices, most_names: float) -> list[_Values] | None:
    """The values of any rows, found by looking up every name."""
    data, offsets = spans(objects if len(rows) == len(objects) else take(objects, rows))
    marks = outer_marks(data, np.count_nonzero(np.diff(offsets)), b",:")
    colons = np.flatnonzero(data.take(marks) == ord(":"))
    middles = marks[colons]
    spellings = pc.dictionary_encode(gather(data, marks[colons - 1] + 1, middles))
    if len(spellings.dictionary) > most_names:
        return None
    counts = np.diff(np.searchsorted(middles, offsets))
    owners, moved = np.repeat(rows, counts), np.repeat(spans(objects)[1][rows] - offsets[:-1], counts)
    starts, ends = middles + 1 + moved, marks[colons + 1] + moved
    return [_Values(name, owners[group], starts[group], ends[group]) for name, group in _groups(spellings)]


def _groups(spellings: pa.DictionaryArray) -> Iterator[tuple[str, Indices]]:
    """Each name, however it is spelled, with the indices at which it occurs."""
    names: dict[str, int] = {}
    renumbered = [names.setdefault(parse_json(text), len(names)) for text in spellings.dictionary.to_pylist()]
    codes = np.array(renumbered, np.uint16).take(spellings.indices.to_numpy())
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return zip(names, groups, strict=False)


def _column(data: Bytes, parts: list[_Values], count: int) -> pa.Array:
    """A column of `count` rows with these values. Where an object repeats a name, its last value counts."""
    _, rows, starts, ends = parts[0]
    if len(parts) > 1 or len(rows) != count or (rows[1:] == rows[:-1]).any():
        starts, ends = np.zeros((2, count), np.int64)
        for part in parts:
            np.maximum.at(starts, part.rows, part.starts)
            np.maximum.at(ends, part.rows, part.ends)
        rows = np.flatnonzero(ends)
        starts, ends = starts[rows], ends[rows]
    values = values_between(data, starts, ends)
    if len(rows) == count:
        return values
    lengths = np.zeros(count + 1, np.int64)
    text, offsets = spans(values)
    lengths[rows + 1] = np.diff(offsets)
    buffers = (np.packbits(lengths[1:] > 0, bitorder="little"), np.cumsum(lengths), text)
    return pa.Array.from_buffers(values.type, count, list(map(pa.py_buffer, buffers)), count - len(rows))


def values_between(data: Bytes, starts: Indices, ends: Indices) -> pa.Array:
    """The JSON values between `starts` and `ends`, without the white space around them."""
    values = gather(data, starts, ends)
    text, offsets = spans(values)
    spaced = len(text) and text.take(np.append(offsets[:-1], offsets[1:] - 1), mode="clip").min() <= ord(" ")
    return pc.ascii_trim_whitespace(values) if spaced else values
