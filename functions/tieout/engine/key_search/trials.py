"""Tries a key with the engine's own matching, so that it repeats or pairs here just when it would in a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from tieout.comparison.keys import SIDES
from tieout.comparison.options import KeyPair
from tieout.engine.column_rules.key_hash import KeyHasher, has_key
from tieout.engine.key_search.scanning import Scanned
from tieout.engine.match.key_rows import Matches
from tieout.engine.match.matching import Matching
from tieout.engine.read.loading import LoadedSide
from tieout.engine.read.side_reader import SideReader
from tieout.engine.runtime.spill import Shelf
from tieout.engine.runtime.workspace import Workspace


@dataclass(frozen=True)
class Trial:
    pairs: int
    repeats: dict[str, int]
    """By side, the rows that have the key of an earlier one."""


def try_key(
    workspace: Workspace, readers: Sequence[SideReader], scans: Sequence[Scanned], key: tuple[KeyPair, ...]
) -> Trial:
    task = replace(workspace.task, options=workspace.task.options.model_copy(update={"key": key, "matches": "first"}))
    workspace = replace(workspace, task=task, rules=task.rules(reader.columns for reader in readers))
    hasher, shelf = KeyHasher(workspace.rules, *(reader.shape for reader in readers)), Shelf(workspace.spill)
    sides = [LoadedSide(reader.shape, rows=scanned.rows) for reader, scanned in zip(readers, scans, strict=True)]
    for side, loaded, scanned in zip(SIDES, sides, scans, strict=True):
        for columns in zip(*(scanned.columns(getattr(pair, side)) for pair in key), strict=True):
            arrays = {"hash": hasher(columns, side), "whole": has_key(columns, workspace.rules)}
            fields = {str(number): column.array for number, column in enumerate(columns)}
            loaded.keys.append(shelf.keep(pa.record_batch(arrays | fields)))
            loaded.key_types = list(map(type, columns))
    pairs: list[int] = []
    matches = Matches(max(it.rows for it in sides), lambda in_a, _: pairs.append(len(in_a)))
    Matching(workspace, sides, matches).run()
    return Trial(sum(pairs), matches.duplicates)
