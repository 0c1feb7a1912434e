"""Counts a leaf's old-to-new changes in a fixed number of counters. No count is ever too high."""

import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tieout.comparison.changes.found import CommonChange
from tieout.comparison.columns import ITEMS
from tieout.comparison.keys import spelling_of
from tieout.comparison.values.json_text import to_text
from tieout.comparison.values.kinds import kind_of
from tieout.engine.diff.changes.excerpts import excerpts
from tieout.engine.diff.trail import ChangedCells
from tieout.formats.columnar.column import CellColumn, Column, PickledColumn
from tieout.formats.columnar.hashes import Hashes, mixed, text_hashes
from tieout.formats.columnar.varied.column import each_variant
from tieout.formats.columnar.vectors import TEXT, Indices, flags

_MOST_SHOWN = 10
_WIDTH = 200
_RAREST = 1_000
"""Among changes too many to count, one that fewer than one in this many pairs have repeats only by chance."""
_PROBED = 1024
"""If no three of about this many changes are alike, none is common, and the rest of their batch is not counted."""
_MOST_NESTED_BYTES = 16_000_000
_ODD = np.uint64(0x9E3779B97F4A7C15)
_NULL = np.uint64(0xD6E8FEB86659FD93)


@dataclass
class Commonest:
    counts: dict[int, int] = field(default_factory=dict)
    """By the hash of the two values."""
    values: dict[int, tuple[Any, Any, bool]] = field(default_factory=dict)
    is_exact: bool = True
    """False once any change has gone uncounted."""

    @classmethod
    def of(cls, cells: ChangedCells, ranks: Hashes, room: int) -> Self:
        """`ranks` has a random number for each cell's pair, and `room` is the number of counters."""
        if any(pa.types.is_nested(it.array.type) and it.array.nbytes > _MOST_NESTED_BYTES for it in (cells.x, cells.y)):
            return cls(is_exact=False)
        if len(ranks) > 2 * _PROBED:
            probed = _hashes(cells.where(ranks < np.uint64(2**64 * _PROBED // len(ranks))))
            probed.sort()
            if len(probed) > 2 * room and not (probed[2:] == probed[:-2]).any():
                return cls(is_exact=False)
        hashes = counted = _hashes(cells)
        if ITEMS in cells.path:  # A change counts once in a pair, however many of its items have it.
            counted = hashes[np.unique(hashes + ranks, return_index=True)[1]]
        found, counts = _counted(counted)
        if is_exact := len(found) <= room:
            kept = np.arange(len(found))
        else:
            kept = np.flatnonzero(counts > 1)
            kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[: room // 2]])
        names = found[kept].tolist()
        values = excerpts(cells.x, cells.y, _rows_with(found[kept], hashes), _WIDTH) if names else ()
        return cls(
            dict(zip(names, counts[kept].tolist(), strict=True)), dict(zip(names, values, strict=True)), is_exact
        )

    def add(self, other: Self) -> None:
        for name, count in other.counts.items():
            self.counts[name] = self.counts.get(name, 0) + count
        self.values = other.values | self.values
        self.is_exact &= other.is_exact

    def fit(self, room: int) -> None:
        """If there are too many counters, free half of them, and all those of changes that were seen once."""
        if len(self.counts) > room:
            repeated = sorted((-count, name) for name, count in self.counts.items() if count > 1)
            self.counts = {name: -count for count, name in repeated[: room // 2]}
            self.values, self.is_exact = {name: self.values[name] for name in self.counts}, False

    def found(self, pairs: int) -> tuple[CommonChange, ...]:
        """Values that were held in two ways, as by parts of different types, have two hashes. They add up here."""
        changes: dict[Hashable, CommonChange] = {}
        for name, count in self.counts.items():
            a, b, is_cut = self.values[name]
            spelled = name if is_cut else (_spelling(a), _spelling(b))
            known = changes.get(spelled) or CommonChange(a, b, 0, self.is_exact, is_cut)
            changes[spelled] = replace(known, count=known.count + count)
        least = 2 if self.is_exact else max(2, pairs // _RAREST)
        common = (it for it in changes.values() if it.count >= least)
        return tuple(sorted(common, key=lambda it: (-it.count, to_text(it.a), to_text(it.b)))[:_MOST_SHOWN])


def _spelling(value: Any) -> Hashable:
    return (kind_of(value), str(value)) if isinstance(value, str) else spelling_of(value)


def _counted(hashes: Hashes) -> tuple[Hashes, Indices]:
    """The distinct hashes in order, and how often each occurs."""
    ordered = np.sort(hashes)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    return ordered[starts], np.diff(starts, append=len(ordered))


def _rows_with(wanted: Hashes, hashes: Hashes) -> Indices:
    """A row for each of the wanted hashes, which ascend. Common ones come early, so few rows are searched."""
    rows, start = np.full(len(wanted), -1), 0
    while (rows < 0).any():
        some = hashes[start : 4 * start + _PROBED]
        places = np.searchsorted(wanted, some)
        hits = np.flatnonzero(wanted.take(places, mode="clip") == some)
        rows[places[hits]], start = start + hits, start + len(some)
    return rows


def _hashes(cells: ChangedCells) -> Hashes:
    if not len(cells.pairs):
        return np.zeros(0, np.uint64)
    return mixed(each_variant(_value_hashes, cells.x)) + each_variant(_value_hashes, cells.y) * _ODD


def _value_hashes(column: Column) -> Hashes:
    """Numbers that are the same for values that are held in just the same way."""
    array, kind = column.array, column.array.type
    if isinstance(column, PickledColumn):
        hashes = text_hashes(array.view(TEXT))
    elif kind in (TEXT, pa.string()):
        hashes = text_hashes(array.cast(TEXT))
    elif pa.types.is_boolean(kind):
        hashes = _fixed_width_hashes(array.cast(pa.uint8()))
    elif (pa.types.is_primitive(kind) or pa.types.is_decimal(kind)) and kind.bit_width >= 8:
        hashes = _fixed_width_hashes(array)
    else:
        hashes = text_hashes(column.json_texts())
    if array.null_count:
        hashes = np.where(flags(array.is_null()), _NULL, hashes)
    if isinstance(column, CellColumn):
        return hashes
    return hashes ^ np.uint64(zlib.crc32(f"{type(column).__name__} {kind}".encode()) * 0x9E3779B1)


def _fixed_width_hashes(array: pa.Array) -> Hashes:
    width = array.type.byte_width
    word = min(width, 8)
    words = np.frombuffer(array.buffers()[1], f"<u{word}", len(array) * width // word, array.offset * width)
    first, *rest = words.reshape(len(array), -1).T
    hashes: Hashes = first.astype(np.uint64, copy=False)
    for more in rest:
        hashes = hashes + more * _ODD
    return hashes
