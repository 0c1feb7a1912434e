"""Checks a block's rows and finds their keys, as JSON text, without parsing anything else.

In most rows the check also proves that a plain search finds the keys. Other valid rows are cut into their fields.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.paths import FieldPath, Steps, list_index, merge_paths
from tieout.formats.blocks import Reading
from tieout.formats.columnar.vectors import TEXT, Indices, Mask, first_bytes, from_spans, gather, patched, spans, take
from tieout.formats.json.column import JsonColumn
from tieout.formats.json.grammar import Nesting, is_searchable, nesting_of, valid_objects
from tieout.formats.json.members import Members, spread

_SAMPLED_ROWS, _SAMPLED_BYTES = 64, 64_000
_MOST_SEARCHED = 6
_FEWEST_BYTES = 20_000
"""Python reads less than this sooner than a pattern is compiled."""


def keys_in(lines: pa.Array, reading: Reading) -> tuple[list[pa.Array], Mask]:
    """Each key's texts, with null where it is missing, and the rows that Python must read, whose texts mean nothing."""
    count = len(lines)
    keys, doubtful = [pa.nulls(count, TEXT) for _ in reading.keys], np.ones(count, np.bool_)
    if (size := len(spans(lines)[0])) < _FEWEST_BYTES:
        return keys, doubtful
    step = max(1, count // _SAMPLED_ROWS, size // _SAMPLED_BYTES)
    sample = np.arange(min(step, count) // 2, count, step)
    nesting = nesting_of(subset(lines, sample))

    if not reading.item_fault and (routes := _routes(reading.keys, lines.slice(sample[0], 1))):
        unwanted = {name for path in routes for name in (path.name, *path.steps)}
        doubtful = ~valid_objects(lines, nesting, merge_paths(routes.values()), unwanted)
        if len(rows := np.flatnonzero(~doubtful)):
            plain = subset(lines, rows)
            keys = [spread(_searched(plain, routes[path][-1]), rows, count) for path in reading.keys]

    rows = np.flatnonzero(doubtful)
    others = subset(lines, rows)
    if len(spans(others)[0]) >= _FEWEST_BYTES and len(rows := rows[_valid(others, nesting)]):
        cutter = _KeyCutter(subset(lines, rows), is_items=reading.item_fault is not None)
        keys = [patched(texts, rows, cutter.key(path)) for texts, path in zip(keys, reading.keys, strict=True)]
        doubtful[rows] = cutter.doubtful
    return keys, doubtful


def subset(lines: pa.Array, rows: Indices) -> pa.Array:
    return lines if len(rows) == len(lines) else take(lines, rows)


def _valid(lines: pa.Array, nesting: Nesting) -> Mask:
    """Marks the valid lines. `nesting` is that of a sample, and the lines that do not fit it get one of their own."""
    valid = valid_objects(lines, nesting)
    others = subset(lines, np.flatnonzero(~valid))
    if len(others) and not (own := nesting_of(others)) <= nesting:
        valid[~valid] = valid_objects(others, own)
    return valid


def _routes(paths: Sequence[FieldPath], model: pa.Array) -> dict[FieldPath, Steps] | None:
    """The names that lead to each key, in the order of the one line in `model`. None if no search could find them."""

    def place(name: str) -> int:
        return int(pc.find_substring(model, f'"{name}":')[0].as_py())

    if not all(is_searchable(name) for path in paths for name in (path.name, *path.steps)):
        return None
    routes = {path: (path.name,) if place(path.name) >= 0 else path.steps for path in paths}
    names = [name for steps in routes.values() for name in steps]
    if len(names) > _MOST_SEARCHED or any(names.count(steps[-1]) > 1 for steps in routes.values()):
        return None
    return dict(sorted(routes.items(), key=lambda it: place(it[1][-1])))


def _searched(lines: pa.Array, name: str) -> pa.Array:
    """The value after the first `"name":` of each line, as `valid_objects` has proven it to be."""
    data, offsets = spans(lines)
    label = f'"{name}":'
    starts = offsets[:-1] + pc.find_substring(lines, label).to_numpy() + len(label.encode())
    starts += data.take(starts) == ord(" ")

    def next_place(character: str, places: Indices) -> Indices:
        """Where the character next stands, or else the next of `places`."""
        bounds = np.append(places, len(data))
        found = pc.find_substring(from_spans(data, bounds).view(pa.large_binary()), character).to_numpy()
        return np.where(found < 0, bounds[1:], places + found)

    quoted, ends = data.take(starts) == ord('"'), offsets[1:] - 2
    if not quoted.all():
        ends = np.minimum(ends, next_place(",", starts))
    if quoted.any():
        ends = np.where(quoted, next_place('"', starts + 1) + 1, ends)
    values, lasts = gather(data, starts, ends), data.take(ends - 1)
    return pc.ascii_rtrim(values, "} \t\r") if ((lasts <= ord(" ")) | (lasts == ord("}"))).any() else values


class _KeyCutter:
    """Finds keys of any kind in valid rows. It marks the rows that Python must look at all the same as `doubtful`."""

    def __init__(self, lines: pa.Array, is_items: bool) -> None:
        self._lines, self._fields = lines, None
        self.doubtful = np.zeros(len(lines), np.bool_)
        if is_items:
            self._fields, binary = self._field("json"), first_bytes(self._field("binary"))
            self.doubtful |= (first_bytes(self._fields) != ord("{")) | ~np.isin(binary, list(b"\0n{"))

    @cached_property
    def _members(self) -> Members | None:
        return Members.of(self._lines)

    def key(self, path: FieldPath) -> pa.Array:
        whole = self._at((path.name,))
        return pc.coalesce(whole, self._at(path.steps)) if path.is_nested else whole

    def _at(self, steps: Steps) -> pa.Array:
        values, rest = (self._field(steps[0]), steps[1:]) if self._fields is None else (self._fields, steps)
        for step in rest:
            values = self._children(values, step)
        return values

    def _field(self, name: str) -> pa.Array:
        self.doubtful |= self._members.repeating(name) if self._members else True
        return self._members.texts(name) if self._members else pa.nulls(len(self._lines), TEXT)

    def _children(self, values: pa.Array, step: str) -> pa.Array:
        """The member or list item that `step` names in each value."""
        first, found = first_bytes(values), pa.nulls(len(values), TEXT)
        if len(rows := np.flatnonzero(first == ord("{"))):
            if members := Members.of(subset(values, rows)):
                found = spread(members.texts(step), rows, len(values))
            else:
                self.doubtful[rows] = True
        index = list_index(step)
        if index is not None and len(rows := np.flatnonzero(first == ord("["))):
            bounds, items = JsonColumn(subset(values, rows)).items()
            long_enough = np.flatnonzero(np.diff(bounds) > index)
            chosen = take(items.array, bounds[long_enough] + index)
            found = pc.coalesce(found, spread(chosen, rows[long_enough], len(values)))
        return found
