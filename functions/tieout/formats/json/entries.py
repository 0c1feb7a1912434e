"""The members of many JSON objects as one list of entries, in the order in which they are written.

Unlike a column for each name, this keeps each object's own order, and takes no room or time for the names that an
object lacks. So outputs are made from it, however much the names vary.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import dump_json, parse_json
from tieout.formats.columnar import vectors
from tieout.formats.columnar.vectors import Bytes, Indices, Mask, from_spans, gather, spans, take, text_array
from tieout.formats.json.members import by_models
from tieout.formats.json.structure import outer_marks, without_spaces


@dataclass(frozen=True)
class JsonEntries:
    """No object has a name twice. Each array has one number for each entry."""

    count: int
    """How many objects there are."""
    names: list[str]
    rows: Indices
    """Which object each entry is in. They ascend."""
    codes: Indices
    """Indices into `names`."""
    texts: pa.Array
    slots: Indices
    """Indices into `texts`, where the values' JSON texts are. So entries move without their texts being copied."""
    source: pa.Array | None = None
    """The objects' texts, while the entries are just those that were read from them."""

    @classmethod
    def of(cls, objects: pa.Array) -> Self:
        """For valid objects, with names in the order of their first use. A null has no entries."""
        data, offsets = spans(objects)
        filled = int(np.count_nonzero(np.diff(offsets)))
        names, rows, codes, bounds = _like_a_model(data, offsets, filled) or _by_name(data, offsets, filled)
        starts, ends = bounds[1::2], bounds[2::2]
        if (spaced := data.take(starts) <= ord(" ")).any():
            starts += spaced
            spaced = data.take(starts) <= ord(" ")
        if spaced.any() or data.take(ends - 1).min(initial=255) <= ord(" "):
            return cls.of(without_spaces(objects))
        texts = from_spans(data, bounds)
        return cls(len(objects), names, rows, codes, texts, np.arange(1, len(bounds), 2), objects).distinct()

    def values(self, chosen: Indices) -> pa.Array:
        return take(self.texts, self.slots.take(chosen))

    def first_bytes(self) -> Bytes:
        """The first byte of each value."""
        data, offsets = spans(self.texts)
        return data.take(offsets.take(self.slots))

    def offsets(self) -> Indices:
        """Where each object's entries start, and where the last one's end."""
        return np.searchsorted(self.rows, np.arange(self.count + 1))

    def named(self, name: str) -> Mask:
        found: Mask = self.codes == (self.names.index(name) if name in self.names else -1)
        return found

    def by_name(self) -> Iterator[tuple[str, Indices]]:
        """Each name, with the indices of its entries."""
        order = np.argsort(self.codes.astype(np.min_scalar_type(len(self.names))), kind="stable")
        counts = np.bincount(self.codes, minlength=len(self.names))
        return zip(self.names, np.split(order, np.cumsum(counts)[:-1]), strict=False)

    def only(self, chosen: Indices | Mask) -> Self:
        return replace(self, rows=self.rows[chosen], codes=self.codes[chosen], slots=self.slots[chosen], source=None)

    def with_values(self, chosen: Indices, values: pa.Array) -> Self:
        slots = self.slots.copy()
        slots[chosen] = np.arange(len(chosen)) + len(self.texts)
        return replace(self, texts=pa.concat_arrays([self.texts, values]), slots=slots, source=None)

    def renamed(self, new_name: Callable[[str], str]) -> Self:
        if (names := list(map(new_name, self.names))) == self.names:
            return self
        names, numbers = _numbered(names)
        return replace(self, names=names, codes=numbers[self.codes], source=None).distinct()

    def merged(self, other: Self, other_wins: bool = True) -> Self:
        """Each object with the other's entries too. New names come last, as in a union of dicts."""
        if self.names == other.names and all(map(np.array_equal, (self.rows, self.codes), (other.rows, other.codes))):
            return other if other_wins else self
        names, numbers = _numbered([*self.names, *other.names])
        both = type(self)(
            self.count,
            names,
            np.append(self.rows, other.rows),
            np.append(self.codes, numbers[len(self.names) :][other.codes]),
            pa.concat_arrays([self.texts, other.texts]),
            np.append(self.slots, other.slots + len(self.texts)),
        )
        return both.only(np.argsort(both.rows, kind="stable")).distinct(other_wins)

    def distinct(self, last_wins: bool = True) -> Self:
        """With a name that an object has twice only in its first place."""
        keys = self.rows * len(self.names) + self.codes
        if (keys[1:] > keys[:-1]).all():
            return self
        order = np.argsort(keys, kind="stable")
        changes = np.diff(keys[order], prepend=-1, append=-1) != 0
        if changes.all():
            return self
        firsts, kept, slots = order[changes[:-1]], np.zeros(len(keys), np.bool_), self.slots.copy()
        kept[firsts] = True
        if last_wins:
            slots[firsts] = slots[order[changes[1:]]]
        return replace(self, slots=slots).only(kept)

    def objects(self, ending: str = "") -> pa.Array:
        """The objects as JSON text, with no spaces around their own names and values."""
        heads = [dump_json(name) + ":" for name in self.names]
        pieces = text_array([*("," + it for it in heads), *("{" + it for it in heads), "}" + ending, "{}" + ending])
        offsets = self.offsets()
        is_empty = offsets[1:] == offsets[:-1]
        if self.source is not None and not self.source.null_count and not any("\\" in it for it in heads):
            size = vectors.lengths(self.texts)[self.slots].sum() + vectors.lengths(pieces)[self.codes].sum()
            # Any other way to write the same entries is longer.
            if size + self.count * len("}" + ending) + is_empty.sum() == len(spans(self.source)[0]):
                return self.source
        bounds = 2 * offsets + np.arange(self.count + 1)
        order, places = np.empty(bounds[-1], np.int64), 2 * np.arange(len(self.rows)) + self.rows
        order[places], order[places + 1] = self.codes, self.slots + len(pieces)
        order[bounds[:-1][~is_empty]] += len(heads)
        order[bounds[1:] - 1] = 2 * len(heads) + is_empty
        data, between = spans(take(pa.concat_arrays([pieces, self.texts]), order))
        return from_spans(data, between[bounds])


_Found = tuple[list[str], Indices, Indices, Indices]
"""Names, rows and codes as in `JsonEntries`, and the offsets for its `texts`: 0, then each value's start and end."""


def _like_a_model(data: Bytes, offsets: Indices, filled: int) -> _Found | None:
    """None unless all the objects have the same names in the same order."""
    count, marks = len(offsets) - 1, outer_marks(data, filled, b",")
    firsts = np.searchsorted(marks, offsets)
    if not count or np.ptp(np.diff(firsts)):
        return None
    found, rest = by_models(data, marks, firsts)
    if len(rest) or not found or len(found[0].rows) < count:
        return None
    names, codes = _numbered([it.name for it in found])
    bounds = _by_turns([places for it in found for places in (it.starts, it.ends)])
    return names, np.repeat(np.arange(count), len(found)), np.tile(codes, count), bounds


def _by_name(data: Bytes, offsets: Indices, filled: int) -> _Found:
    marks = outer_marks(data, filled, b",:")
    colons = np.flatnonzero(data.take(marks) == ord(":"))
    middles = marks[colons]
    spellings = pc.dictionary_encode(gather(data, marks[colons - 1] + 1, middles))
    names, numbers = _numbered(parse_json("[" + ",".join(spellings.dictionary.to_pylist()) + "]"))
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(np.searchsorted(middles, offsets)))
    bounds = _by_turns([middles + 1, marks[colons + 1]])
    return names, rows, numbers[spellings.indices.to_numpy()], bounds


def _by_turns(places: Sequence[Indices]) -> Indices:
    offsets = np.zeros(1 + len(places) * len(places[0]), np.int64)
    np.stack(places, axis=1, out=offsets[1:].reshape(-1, len(places)))
    return offsets


def _numbered(names: Sequence[str]) -> tuple[list[str], Indices]:
    """The distinct names, and the index among them of each that was given."""
    known: dict[str, int] = {}
    numbers = np.array([known.setdefault(name, len(known)) for name in names], np.int64)
    return list(known), numbers
