"""Chooses the fields that are worth reading, and the keys that are worth trying, from a few of each side's rows.

Only a value that is spelled just like another counts as a repeat here, so no key that would work is ruled out by one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod

import numpy as np

from tieout.comparison.options import KeyPair
from tieout.engine.key_search.scanning import first_block, has_empty
from tieout.engine.key_search.traits import Trait, is_named_like_a_key, trait_of
from tieout.engine.read.side_reader import SideReader
from tieout.engine.runtime.workspace import Workspace
from tieout.formats.columnar.column import Column, distinct
from tieout.formats.columnar.hashes import combined
from tieout.formats.columnar.vectors import Indices
from tieout.formats.header_names import align_names

MOST_FIELDS_IN_A_KEY = 3
_MOST_GLANCED_AT = 300
_MOST_UNIQUE, _MOST_REPEATING = 8, 12
_MOST_RENAMED = 3
_ROWS_GLANCED_AT = 5_000


@dataclass(frozen=True)
class Glance:
    """What a side's first rows show of one field."""

    trait: Trait
    has_empty: bool
    is_unique: bool
    is_constant: bool


def shared_fields(a: Sequence[str], b: Sequence[str]) -> list[KeyPair]:
    """The fields that both sides have, and then pairs of their other ids, like `id` and `user_id`."""
    in_b = dict(zip(align_names(b, a), b, strict=True))
    pairs = [KeyPair(a=name, b=in_b[name]) for name in a if name in in_b]
    taken = {name for pair in pairs for name in (pair.a, pair.b)}
    others = ([it for it in names if it not in taken and is_named_like_a_key(it)][:_MOST_RENAMED] for names in (a, b))
    pairs += (KeyPair(a=ours, b=theirs) for ours, theirs in product(*others))
    return sorted(pairs, key=lambda pair: not is_named_like_a_key(pair.b))[:_MOST_GLANCED_AT]


def glance_at(workspace: Workspace, reader: SideReader, names: Sequence[str]) -> dict[str, Glance]:
    """Empty for a side with no rows. `names` has no repeats."""
    options = workspace.task.options

    def glance(name: str, column: Column) -> Glance:
        column = column.take(np.arange(min(len(column), _ROWS_GLANCED_AT)))
        if has_empty(column, reader.side.read.notation, options):
            return Glance(Trait.ID if is_named_like_a_key(name) else Trait.TEXT, True, False, False)
        count = len(distinct(column)[0])
        return Glance(trait_of(name, column.texts()), False, count == len(column), count == 1 < len(column))

    block = first_block(workspace, reader, options.paths(*names))
    return {name: glance(name, column) for name, column in zip(names, block.keys, strict=True)} if block else {}


def worth_reading(glances: Mapping[KeyPair, Sequence[Glance]]) -> dict[KeyPair, Trait]:
    """The likeliest fields, best first. One that is constant so far may be what a sorted file needs in its key."""
    traits = {
        pair: max(it.trait for it in found) for pair, found in glances.items() if not any(it.has_empty for it in found)
    }
    ranked = sorted(traits, key=traits.__getitem__)
    unique = [pair for pair in ranked if all(it.is_unique for it in glances[pair])]
    # A date is a poor key alone, but as usual in a combination as a code is.
    others = sorted((pair for pair in ranked if pair not in unique), key=lambda pair: _as_a_part(traits[pair]))
    chosen = {*unique[:_MOST_UNIQUE], *others[:_MOST_REPEATING]}
    return {pair: traits[pair] for pair in ranked if pair in chosen}


def is_poor(traits: Sequence[Trait]) -> bool:
    """Whether a key of such fields is probably unique by accident."""
    return max(traits) > Trait.TIME or min(traits) == Trait.TIME


def likely_keys(traits: Mapping[KeyPair, Trait], size: int) -> Iterator[tuple[KeyPair, ...]]:
    """Every key of this many fields, the likeliest first."""

    def rank(key: tuple[KeyPair, ...]) -> tuple[bool, int]:
        own = [traits[pair] for pair in key]
        return is_poor(own), sum(map(_as_a_part, own) if size > 1 else own)

    keys = (it for it in combinations(traits, size) if len({p.a for p in it}) == len({p.b for p in it}) == size)
    return iter(sorted(keys, key=rank))


def repeats_in(codes: Sequence[Indices]) -> bool:
    """Whether two rows agree in all these fields. Each field's values are numbered from 0."""
    rows = len(codes[0])
    if rows and prod(int(it.max()) + 1 for it in codes) < rows:
        return True
    hashes = np.sort(combined([it.astype(np.uint64) for it in codes]))
    return bool((hashes[1:] == hashes[:-1]).any())


def _as_a_part(trait: Trait) -> Trait:
    return Trait.CODE if trait is Trait.TIME else trait
