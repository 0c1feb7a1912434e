"""Searches one or two sides for keys that are unique and never empty, in a fixed amount of memory.

Each side's first block chooses the fields to read. One pass keeps those, in memory or on disk. A sample of them rules
out most keys, and the engine's own matching tries the rest.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial

from tieout.comparison.keys import SIDES
from tieout.comparison.options import CompareOptions, KeyPair
from tieout.engine.key_search import candidates
from tieout.engine.key_search.headers import open_without_key
from tieout.engine.key_search.scanning import ScanLimit, Scanned, add_folder_columns, field_names, open_reader, scan
from tieout.engine.key_search.traits import Trait
from tieout.engine.key_search.trials import try_key
from tieout.engine.read.packages.unpacking import unpacked
from tieout.engine.read.side_reader import SideReader
from tieout.engine.runtime.budget import Budget
from tieout.engine.runtime.clock import Clock
from tieout.engine.runtime.spill import Spill
from tieout.engine.runtime.workers import Workers
from tieout.engine.runtime.workspace import Workspace
from tieout.engine.task import Side, Task
from tieout.formats.columnar.column import distinct

_MOST_FOUND = 5
_TRIALS_OF_A_SIZE = 8
_MOST_COMBINATIONS = 3


@dataclass(frozen=True)
class FoundKey:
    fields: tuple[KeyPair, ...]
    traits: tuple[Trait, ...]
    pairs: int
    """How many rows it pairs between the sides."""

    @property
    def is_poor(self) -> bool:
        return candidates.is_poor(self.traits)


@dataclass
class KeySearch:
    """What a search found. Each dict is by side."""

    keys: list[FoundKey] = field(default_factory=list)
    """The best first."""
    rows: dict[str, int] = field(default_factory=dict)
    is_whole: bool = True
    """False if a side has more rows than were read."""
    shares_fields: bool = True
    faults: dict[KeyPair, tuple[str, str]] = field(default_factory=dict)
    """For each field that is named like an id and is no key alone, what it does, like "repeats", and on which side."""
    header_rows: dict[str, int] = field(default_factory=dict)
    """Where a header was found that `key = "*"` would have to be told of."""
    stamps: list[str] = field(default_factory=list)
    """The fields of B that hold one time in all of the first rows, as the time of an export does."""
    warnings: list[str] = field(default_factory=list)

    def passed_over(self) -> dict[str, tuple[str, str]]:
        """By name, the `faults` that explain why the best key is not the one that a user would expect."""
        best = self.keys[0] if self.keys else FoundKey((), (), 0)
        return {
            pair.b: fault
            for pair, fault in self.faults.items()
            if pair.a == pair.b and (pair.b.lower() == "id" or (pair not in best.fields and best.traits != (Trait.ID,)))
        }


def search_keys(a: Side, b: Side, options: CompareOptions, limit: ScanLimit | None = None) -> KeySearch:
    """The options' own key is not used. To search one side alone, give it as B, and an A with no files."""
    search = KeySearch()
    with _workspace(a, b, options) as workspace:
        readers = []
        for name, side in zip(SIDES, (workspace.task.a, workspace.task.b), strict=True):
            opened = open_without_key(side, partial(open_reader, workspace, ()))
            add_folder_columns(opened.reader)
            readers.append(opened.reader)
            search.warnings += opened.doubts
            search.header_rows |= {name: opened.header_row} if opened.header_row else {}
        traits = _fields_to_read(workspace, readers, search)
        names = ([*dict.fromkeys(getattr(pair, side) for pair in traits)] for side in SIDES)
        scans = [scan(workspace, reader, own, limit) for reader, own in zip(readers, names, strict=True)]
        search.rows = {side: it.rows for side, it in zip(SIDES, scans, strict=True)}
        search.is_whole = all(it.is_whole for it in scans)
        if any(search.rows.values()):
            _try_keys(workspace, readers, scans, traits, search)
    has_overlap = any(key.pairs for key in search.keys)
    search.keys.sort(key=partial(_rank, rows=min(search.rows.values()) * has_overlap))
    del search.keys[_MOST_FOUND:]
    return search


def empty_key_fields(side: Side, options: CompareOptions) -> list[str]:
    """Those of the key's fields that are empty in some row of a side."""
    names = list(dict.fromkeys(pair.b for pair in options.key))
    with _workspace(Side(""), side, options) as workspace:
        reader = open_reader(workspace, names, workspace.task.b)
        add_folder_columns(reader)
        return sorted(scan(workspace, reader, names).empty)


@contextmanager
def _workspace(a: Side, b: Side, options: CompareOptions) -> Iterator[Workspace]:
    options = options.model_copy(update={"engine": "arrow"})
    with unpacked((a, b), options, None) as (a, b):
        task = Task(a, b, options, "", "jsonl")
        budget = Budget.of(task)
        with closing(Workers(budget.workers, budget.growth)) as workers, closing(Spill(budget.held, 0, 0)) as spill:
            yield Workspace(task, task.rules(), budget, workers, spill, Clock(task))


def _fields_to_read(workspace: Workspace, readers: Sequence[SideReader], search: KeySearch) -> dict[KeyPair, Trait]:
    options = workspace.task.options
    in_a, in_b = (field_names(workspace, reader) for reader in readers)
    pairs = candidates.shared_fields(in_a or in_b, in_b or in_a)
    search.shares_fields = any(pair.a.strip().casefold() == pair.b.strip().casefold() for pair in pairs)
    taken = {*options.skip, *options.tolerance, *(options.only if len(options.only) == 1 else ())}
    pairs = [pair for pair in pairs if taken.isdisjoint((pair.a, pair.b))]
    glances: dict[KeyPair, list[candidates.Glance]] = {}
    for side, reader in zip(SIDES, readers, strict=True):
        seen = candidates.glance_at(workspace, reader, [*dict.fromkeys(getattr(pair, side) for pair in pairs)])
        for pair in pairs if seen else ():
            glances.setdefault(pair, []).append(glance := seen[getattr(pair, side)])
            if glance.has_empty and glance.trait is Trait.ID:
                search.faults.setdefault(pair, ("has empty values", side))
        search.stamps = [name for name, it in seen.items() if it.is_constant and it.trait is Trait.TIME]
    return candidates.worth_reading(glances)


def _try_keys(
    workspace: Workspace,
    readers: Sequence[SideReader],
    scans: Sequence[Scanned],
    traits: dict[KeyPair, Trait],
    search: KeySearch,
) -> None:
    """Adds to the search the keys that work, from one field upwards, until larger ones could be no better.

    None has a field that it could do without.
    """
    filled = {side: scanned for side, scanned in zip(SIDES, scans, strict=True) if scanned.rows}

    def fails(key: Sequence[KeyPair], fault: str, sides: Iterator[str]) -> bool:
        side = next(sides, None)
        if side and len(key) == 1 and traits[key[0]] <= Trait.CODE:
            search.faults[key[0]] = fault, side
        return side is not None

    usable = {
        pair: trait
        for pair, trait in traits.items()
        if not fails([pair], "has empty values", (it for it in filled if getattr(pair, it) in filled[it].empty))
    }
    codes = {(pair, it): distinct(filled[it].sample(getattr(pair, it)))[1] for pair in usable for it in filled}
    unique: list[set[KeyPair]] = []
    for size in range(1, candidates.MOST_FIELDS_IN_A_KEY + 1):
        sound = [key for key in search.keys if not key.is_poor and (key.pairs or len(filled) == 1)]
        if any(size > 2 or key.traits == (Trait.ID,) for key in sound):
            break
        trials = 0
        for key in candidates.likely_keys(usable, size):
            own = tuple(usable[pair] for pair in key)
            is_needless = size > 1 and search.keys and (candidates.is_poor(own) or _has_enough(search.keys))
            if trials == _TRIALS_OF_A_SIZE or is_needless:
                break
            repeating = (it for it in filled if candidates.repeats_in([codes[pair, it] for pair in key]))
            if any(known <= set(key) for known in unique) or fails(key, "repeats", repeating):
                continue
            trials += 1
            trial = try_key(workspace, readers, scans, key)
            if not fails(key, "repeats", (side for side, count in trial.repeats.items() if count)):
                unique.append(set(key))
                if trial.pairs or all(pair.a == pair.b for pair in key):  # Unlike names need a sign of being one field.
                    search.keys.append(FoundKey(key, own, trial.pairs))


def _has_enough(keys: Sequence[FoundKey]) -> bool:
    return sum(len(key.fields) > 1 for key in keys) >= _MOST_COMBINATIONS


def _rank(key: FoundKey, rows: int) -> tuple[object, ...]:
    """`rows` is the most that a key could pair. One that pairs under half of them comes after those that pair more."""
    is_stray = rows > 0 and not key.pairs
    is_position = Trait.ROW_NUMBER in key.traits
    names = key.traits if len(key.fields) == 1 else ()
    return is_position, is_stray, key.is_poor, 2 * key.pairs < rows, len(key.fields), names, -key.pairs
