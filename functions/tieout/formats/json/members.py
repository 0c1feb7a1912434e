"""Cuts valid JSON objects into a column of texts for each name.

Most objects have the names of many others, in the same order. Those are compared with a model, eight bytes at a time,
which is much quicker than looking up each name.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import parse_json
from tieout.formats.columnar.vectors import Bytes, Indices, Mask, first_bytes, gather, spans, take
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


@dataclass(frozen=True)
class Members:
    """Where the top-level fields of some valid objects stand."""

    data: Bytes
    count: int
    places: dict[str, list[_Values]]
    """By name, in the order in which the names first occur."""

    @classmethod
    def of(cls, objects: pa.Array) -> Self | None:
        """None when the names vary so much that columns would be mostly empty."""
        data, offsets = spans(objects)
        marks = outer_marks(data, len(objects) - objects.null_count, b",")
        most_names = min(_MOST_NAMES, _SPARSEST * max(len(marks), 1) / max(len(objects), 1))
        found, rest = by_models(data, marks, np.searchsorted(marks, offsets))
        if len(rest):
            if (others := _by_names(objects, rest, most_names)) is None:
                return None
            found += others
        places: dict[str, list[_Values]] = {}
        for values in sorted(found, key=lambda it: it.starts[0]):
            places.setdefault(values.name, []).append(values)
        return cls(data, len(objects), places) if len(places) <= most_names else None

    def texts(self, name: str) -> pa.Array:
        """One field's JSON text, with null where a row lacks it."""
        rows, texts = self.present_texts(name)
        return spread(texts, rows, self.count)

    def present_texts(self, name: str) -> tuple[Indices, pa.Array]:
        """The rows that have one field, and its JSON text in those."""
        rows, starts, ends = self._last_values(name)
        return rows, values_between(self.data, starts, ends)

    def first_characters(self, name: str) -> str:
        """The characters with which one field's values start, each once."""
        _, starts, ends = self._last_values(name)
        firsts = self.data.take(starts)
        if firsts.min() <= ord(" "):
            firsts = first_bytes(values_between(self.data, starts, ends))
        return "".join(map(chr, np.flatnonzero(np.bincount(firsts))))

    def repeating(self, name: str) -> Mask:
        """Marks the objects that have this name more than once."""
        rows = np.concatenate([np.zeros(0, np.int64), *(part.rows for part in self.places.get(name, ()))])
        return np.bincount(rows, minlength=self.count) > 1

    def _last_values(self, name: str) -> tuple[Indices, Indices, Indices]:
        """The rows that have this name, and the span of its value. If an object repeats a name, the last one counts."""
        parts = self.places.get(name, [])
        if len(parts) == 1 and (np.diff(parts[0].rows) > 0).all():
            return parts[0][1:]
        starts, ends = np.zeros((2, self.count), np.int64)
        for part in parts:
            np.maximum.at(starts, part.rows, part.starts)
            np.maximum.at(ends, part.rows, part.ends)
        rows = np.flatnonzero(ends)
        return rows, starts[rows], ends[rows]


def by_models(data: Bytes, marks: Indices, bounds: Indices) -> tuple[list[_Values], Indices]:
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
    marks = outer_marks(data, int(np.count_nonzero(np.diff(offsets))), b",:")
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


def spread(values: pa.Array, rows: Indices, count: int) -> pa.Array:
    """`count` JSON texts: `values` at `rows`, which ascend, and null in the others. No text is copied."""
    if len(rows) == count:
        return values
    lengths = np.zeros(count + 1, np.int64)
    text, offsets = spans(values)
    lengths[rows + 1] = np.diff(offsets)
    buffers = (np.packbits(lengths[1:] > 0, bitorder="little"), np.cumsum(lengths), text)
    return pa.Array.from_buffers(values.type, count, list(map(pa.py_buffer, buffers)))


def values_between(data: Bytes, starts: Indices, ends: Indices) -> pa.Array:
    """The JSON values between `starts` and `ends`, without the white space around them."""
    values = gather(data, starts, ends)
    text, offsets = spans(values)
    spaced = len(text) and text.take(np.append(offsets[:-1], offsets[1:] - 1), mode="clip").min() <= ord(" ")
    return pc.ascii_trim_whitespace(values) if spaced else values
