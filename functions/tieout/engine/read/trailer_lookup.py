"""Looks for the keys of the lines that `skip_last` dropped among the keys of both sides' rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.keys import Key, SideName
from tieout.comparison.notes import KeyForm, LastLine, Notes
from tieout.comparison.rules import Rules
from tieout.comparison.values.kinds import MISSING
from tieout.engine.column_rules.key_hash import KeyHasher
from tieout.engine.read.loading import LoadedSide
from tieout.engine.read.trailer_keys import form_of, key_columns
from tieout.engine.runtime.workspace import Workspace
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.vectors import flags


def notes_of(workspace: Workspace, a: LoadedSide, b: LoadedSide) -> dict[str, Notes]:
    """Each side's notes, with `key_in` and `key_forms` filled in. Call it before matching, which drops the keys."""
    sides: dict[SideName, LoadedSide] = {"a": a, "b": b}
    notes: dict[str, Notes] = {}
    for (side, loaded), given in zip(sides.items(), (workspace.task.a, workspace.task.b), strict=True):
        notes[side] = loaded.notes
        if given.read.skip_last:
            lines = _looked_up(side, sides, workspace.rules)
            notes[side] = replace(loaded.notes, last_lines=lines, key_forms=_key_forms(loaded))
    return notes


def _key_forms(loaded: LoadedSide) -> tuple[KeyForm, ...]:
    forms = [KeyForm.DIGITS] * len(loaded.key_types)
    for _, columns in _whole_keys(loaded):
        forms = [min(form, form_of(column.texts())) for form, column in zip(forms, columns, strict=True)]
    return tuple(forms)


def _looked_up(side: SideName, sides: Mapping[SideName, LoadedSide], rules: Rules) -> list[LastLine]:
    """The side's last lines, with `key_in` set."""
    lines = list(sides[side].notes.last_lines)
    sought = [index for index, line in enumerate(lines) if line.likeness and all(it is not MISSING for it in line.key)]
    if not sought:
        return lines
    hasher = KeyHasher(rules, sides["a"].shape, sides["b"].shape)
    numbers = hasher(key_columns([lines[index] for index in sought]), side).tolist()
    for name, loaded in sides.items():
        unfound: dict[int, dict[int, Key]] = defaultdict(dict)
        for index, number in zip(sought, numbers, strict=True):
            unfound[number][index] = rules.keys.from_values(lines[index].key, side)
        for index in _found_in(loaded, name, unfound, rules):
            lines[index] = replace(lines[index], key_in=lines[index].key_in | {name})
    return lines


def _found_in(loaded: LoadedSide, side: SideName, unfound: Mapping[int, dict[int, Key]], rules: Rules) -> Iterator[int]:
    """Yield the index of each sought key that the side has, and delete it from `unfound[hash][index]`."""
    for hashes, columns in _whole_keys(loaded):
        wanted = pa.array([number for number, keys in unfound.items() if keys], pa.uint64())
        rows = np.flatnonzero(flags(pc.is_in(hashes, wanted)))
        candidates = zip(*(column.take(rows).values() for column in columns), strict=True)
        for number, values in zip(hashes.take(rows).to_pylist(), candidates, strict=True):
            theirs = rules.keys.from_values(values, side)
            for index in [index for index, key in unfound[number].items() if rules.keys.match(key, theirs)]:
                del unfound[number][index]
                yield index


def _whole_keys(loaded: LoadedSide) -> Iterator[tuple[pa.Array, list[Column]]]:
    """The hashes and the key fields of each block's rows, without those that lack part of the key."""
    for kept in loaded.keys:
        batch = kept.get()
        hashes, _, *arrays = (batch if flags(batch["whole"]).all() else batch.filter(batch["whole"])).columns
        if len(hashes):
            yield hashes, [kind(array) for kind, array in zip(loaded.key_types, arrays, strict=True)]
