"""Gives JSON values what others have at a path, as `graft` does for one value."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.paths import Steps, list_index
from tieout.comparison.resolve import graft
from tieout.comparison.values.json_text import dump_json
from tieout.formats.columnar.texts.structures import bracketed
from tieout.formats.columnar.vectors import TEXT, Indices, Mask, first_bytes, flags, patched, take, text_array
from tieout.formats.json.column import JsonColumn
from tieout.formats.json.entries import JsonEntries
from tieout.formats.json.typed_fields import among_nulls


def grafted(target: pa.Array, donor: pa.Array, steps: Steps) -> pa.Array:
    """For JSON texts, with null for a missing value."""
    if not steps:
        return donor
    ours, theirs = _Opened(target, steps[0]), _Opened(donor, steps[0])
    inner = grafted(ours.children, theirs.children, steps[1:])
    is_given = flags(inner.is_valid())
    is_new = is_given & ((ours.starts == 0) | (ours.starts == ord("n")))
    is_object = (ours.starts == ord("{")) | is_new
    texts = pc.if_else(is_object, with_member(ours.entries, steps[0], inner, is_object).objects(), target)
    if list_index(steps[0]) is None:
        return texts
    is_list = ours.starts == ord("[")
    had = flags(ours.children.is_valid())
    texts = patched(texts, np.flatnonzero(is_list), ours.lists_with(pc.coalesce(inner, ours.children)))
    # The lists that grow, shrink or come to be.
    rows = np.flatnonzero((is_list & (had != is_given)) | (is_new & (theirs.starts == ord("["))))
    pairs = zip(JsonColumn(target).take(rows).values(), JsonColumn(donor).take(rows).values(), strict=True)
    return patched(texts, rows, text_array(dump_json(graft(x, y, steps)) for x, y in pairs))


def member(entries: JsonEntries, name: str) -> pa.Array:
    """Each object's value of that name, or null."""
    chosen = np.flatnonzero(entries.named(name))
    return among_nulls(entries.values(chosen), entries.rows[chosen], entries.count)


def with_member(entries: JsonEntries, name: str, values: pa.Array, changing: Mask) -> JsonEntries:
    """The entries, with each `changing` object's member set to its value, or removed where that is null."""
    is_given, own = flags(values.is_valid()), entries.named(name) & changing[entries.rows]
    chosen = np.flatnonzero(own)
    owners, is_new = entries.rows[chosen], is_given & changing
    is_new[owners] = False
    entries = entries.with_values(chosen, take(values, owners))
    if not is_given[owners].all():
        entries = entries.only(~own | is_given[entries.rows])
    rows = np.flatnonzero(is_new)
    return entries.merged(JsonEntries(entries.count, [name], rows, rows * 0, values, rows)) if len(rows) else entries


class _Opened:
    """Some JSON values, opened to show the member or item that a step names."""

    def __init__(self, texts: pa.Array, step: str) -> None:
        self.starts = first_bytes(texts)
        objects = np.flatnonzero(self.starts == ord("{"))
        self.entries = JsonEntries.of(among_nulls(JsonColumn(texts).subset(objects).array, objects, len(texts)))
        self.children = member(self.entries, step)
        if (index := list_index(step)) is not None:
            lists = np.flatnonzero(self.starts == ord("["))
            self._offsets, self._items = JsonColumn(texts).subset(lists).items()
            long_enough = np.diff(self._offsets) > index
            self._owners: Indices = lists[long_enough]
            self._places: Indices = self._offsets[:-1][long_enough] + index
            self.children = patched(self.children, self._owners, take(self._items.array, self._places))

    def lists_with(self, children: pa.Array) -> pa.Array:
        """The lists alone, with these children in place of their own."""
        items = patched(self._items.array, self._places, take(children, self._owners))
        return bracketed(self._offsets, items.cast(TEXT))
