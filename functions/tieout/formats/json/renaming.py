"""Renames top-level members in the text of valid JSON objects, and leaves the rest of each as it is."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from tieout.comparison.values.json_text import dump_json
from tieout.formats.columnar.bits import (
    are_set,
    bits_where,
    count_before,
    is_one_of,
    moved_up,
    places_of,
)
from tieout.formats.columnar.vectors import (
    Indices,
    from_spans,
    gather,
    joined,
    lengths,
    matching,
    offsets_of,
    spans,
    take,
    text_array,
)
from tieout.formats.header_names import name_is_taken
from tieout.formats.json.entries import JsonEntries
from tieout.formats.json.structure import inside_strings, spelled_at

_ESCAPE_IN_A_NAME = r'\\[^"]*"\s*:'


def with_new_member_names(objects: pa.Array, rename: Mapping[str, str], location: str) -> tuple[pa.Array, set[str]]:
    """The objects, each ending in LF, and the old names that any had. Raises BadInput if a new name is taken."""
    if not len(objects):
        return objects, set()
    names = _Names(objects)
    if names.are_oddly_spelled():
        names = _Names(JsonEntries.of(objects).objects("\n"))
    places = {name: names.places_of(name) for name in {*rename, *rename.values()}}
    for old, new in rename.items():
        if new not in rename and np.isin(names.rows_at(places[new]), names.rows_at(places[old])).any():
            raise name_is_taken(location, old, new)
    found = {old: places[old] for old in rename if len(places[old])}
    return names.replaced(found, rename) if found else objects, set(found)


class _Names:
    """Finds names by searching for their one usual spelling, which is much quicker than cutting out every member."""

    def __init__(self, objects: pa.Array) -> None:
        self._objects = objects
        self._data, self._offsets = spans(objects)
        self._inside = inside_strings(self._data)
        marks = bits_where(self._data, *(is_one_of(it) for it in (b":", b"{", b"}", b'"')))
        self._colons, self._opens, self._closes, self._closing_quotes = (it & ~self._inside for it in marks)

    def are_oddly_spelled(self) -> bool:
        """Whether some name has an escape in it, or white space after it."""
        if (self._colons & ~moved_up(self._closing_quotes, first=False)).any():
            return True
        return bool((self._data == ord("\\")).any() and matching(self._objects, _ESCAPE_IN_A_NAME).any())

    def places_of(self, name: str) -> Indices:
        """Where the opening quote of each top-level member of this name is."""
        spelled = dump_json(name).encode()
        (last_letters,) = bits_where(self._data, is_one_of(spelled[-2:-1]))
        colons = places_of(self._colons & moved_up(moved_up(last_letters, first=False), first=False))
        starts = colons[colons > len(spelled)] - len(spelled)
        starts = starts[spelled_at(self._data, starts[:, None], [spelled])]
        opens_a_string = are_set(self._inside, starts) & ~are_set(self._inside, starts - 1)
        depths = count_before(self._opens, starts) - count_before(self._closes, starts)
        found: Indices = starts[opens_a_string & (depths == 1)]
        return found

    def rows_at(self, places: Indices) -> Indices:
        return np.searchsorted(self._offsets, places, "right") - 1

    def replaced(self, places: Mapping[str, Indices], rename: Mapping[str, str]) -> pa.Array:
        """The objects with the new name at each of an old one's places."""
        starts = np.concatenate(list(places.values()))
        order = np.argsort(starts, kind="stable")
        starts, codes = starts[order], np.repeat(np.arange(len(places)), list(map(len, places.values())))[order]
        old, new = (text_array(map(dump_json, names)) for names in (places, (rename[name] for name in places)))
        old_sizes, new_sizes = (lengths(it)[codes] for it in (old, new))
        kept = gather(self._data, np.append(0, starts + old_sizes), np.append(starts, len(self._data)))
        data = spans(joined(kept, pa.concat_arrays([take(new, codes), text_array([""])])))[0]
        growth = offsets_of(new_sizes - old_sizes)
        return from_spans(data, self._offsets + growth[np.searchsorted(starts, self._offsets)])
