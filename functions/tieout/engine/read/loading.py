"""Reads each side once, and keeps its rows and their keys for the later phases."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import pyarrow as pa

from tieout.comparison.keys import SideName
from tieout.comparison.notes import MAX_UNREADABLE_SHOWN, Notes
from tieout.comparison.values.kinds import Row
from tieout.engine.column_rules.key_hash import KeyHasher, has_key
from tieout.engine.read.record_keys import record_key, records_are_keys
from tieout.engine.read.side_reader import SideReader
from tieout.engine.read.trailer_keys import with_keys
from tieout.engine.runtime.spill import Kept, KeptInFile, Shelf
from tieout.engine.runtime.workspace import Workspace
from tieout.errors import BadInput, did_you_mean
from tieout.formats.blocks import Block
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.hashes import Hashes, long_text_hashes
from tieout.formats.columnar.shapes import Shape, batch_of
from tieout.formats.columnar.surveying.survey import Survey
from tieout.stopping import Threads


@dataclass
class LoadedSide:
    """A side once it has been read: all that later phases know of it."""

    shape: Shape
    blocks: list[Kept] = field(default_factory=list)
    keys: list[Kept] = field(default_factory=list)
    """A batch for each block, with each row's "hash", whether its key is "whole", and the key's fields."""
    key_types: list[type[Column]] = field(default_factory=list)
    by_records: bool = False
    """Whether each row's `record_key` takes the place of the key's fields."""
    rows: int = 0
    size: int = 0
    failed_rows: int = 0
    failures: list[Kept] = field(default_factory=list)
    """The lines of error.jsonl, under `on_error = "port"`."""
    survey: Survey = field(default_factory=Survey)
    notes: Notes = field(default_factory=Notes)


def no_key_field(place: str, name: str, rows: Iterable[Row]) -> BadInput:
    """The error for a key field that no row has. It suggests the nearest name in the sample `rows`."""
    hint = did_you_mean(name, _paths_in(Survey().add(rows))) or " Check the key's name."
    return BadInput(f'{place}: no row has a field "{name}" to match on.{hint}')


def load_sides(workspace: Workspace, a: SideReader, b: SideReader) -> tuple[LoadedSide, LoadedSide]:
    """Read both sides, and hold them to their control totals."""
    loaded_a, loaded_b = _load_both(workspace, a, b)
    if audit := workspace.task.audit:
        audit.check_totals({"a": loaded_a.notes.totals, "b": loaded_b.notes.totals})
    return loaded_a, loaded_b


def _load_both(workspace: Workspace, a: SideReader, b: SideReader) -> tuple[LoadedSide, LoadedSide]:
    """At once where possible, since cutting blocks, unpacking and downloading each take one thread."""
    hasher = KeyHasher(workspace.rules, a.shape, b.shape)
    given_up = threading.Event()
    by_records = records_are_keys(workspace, a.shape, b.shape)
    load_a = _SideLoader(workspace, a, "a", hasher, by_records=by_records).load
    load_b = _SideLoader(workspace, b, "b", hasher, by_records=by_records).load
    workspace.clock.begin("reading", a.stored_bytes + b.stored_bytes)
    # B is read on a second thread, unless it is a caller's table, which may work only on the caller's thread.
    if workspace.budget.workers == 1 or b.side.table is not None:
        return load_a(given_up), load_b(given_up)
    with Threads(1) as pool:
        try:
            second = pool.submit(load_b, given_up)
            return load_a(given_up), second.result()
        finally:
            given_up.set()


class _SideLoader:
    def __init__(
        self, workspace: Workspace, reader: SideReader, side: SideName, hasher: KeyHasher, *, by_records: bool
    ) -> None:
        if by_records:  # No cell needs cutting out.
            reader = reader.share(reader.parts)
            reader.keys = ()
        self._by_records = by_records
        self._workspace, self._reader, self._side, self._hasher = workspace, reader, side, hasher
        # Outputs other than JSON need a header or schema. Where the side has none, a survey of its rows gives one.
        has_columns = workspace.task.output_format not in ("json", "jsonl")
        self._surveyed = has_columns and reader.shape.fixed_schema() is None and reader.side.survey is None
        self._row_shelf, self._key_shelf = Shelf(workspace.spill), Shelf(workspace.spill)
        self._paths = workspace.rules.keys.paths[side]
        self._unseen = set() if workspace.rules.keys.is_whole_row else set(self._paths)

    def load(self, given_up: threading.Event) -> LoadedSide:
        workspace = self._workspace
        total = LoadedSide(self._reader.shape, by_records=self._by_records, survey=self._reader.side.survey or Survey())
        adder = workspace.task.audit.adder_for(self._side) if workspace.task.audit else None
        with closing(self._reader.blocks(adder)) as blocks:
            for loaded, bytes_read in workspace.workers.run(partial(self._load_block, read) for read in blocks):
                total.blocks += loaded.blocks
                total.keys += loaded.keys
                total.key_types = loaded.key_types or total.key_types
                total.rows += loaded.rows
                total.size += loaded.size
                total.failed_rows += loaded.failed_rows
                total.failures += loaded.failures
                total.survey.merge(loaded.survey)
                total.notes.add(loaded.notes)
                workspace.clock.advance(bytes_read)
                workspace.spill.require_disk(workspace.clock.share)
                if given_up.is_set():
                    return total
        if total.rows and self._unseen and workspace.task.bucket is None:
            name = next(path.name for path in self._paths if path in self._unseen)
            rows = total.shape.rows(total.blocks[0].get().slice(0, 100))
            raise no_key_field(self._reader.side.name, name, map(workspace.rules.fields_of, rows))
        return total

    def _load_block(self, read: Callable[[], Block]) -> tuple[LoadedSide, float]:
        """Read one block and keep it. Returns it as a side of its own, and the bytes of the file that it took."""
        on_error = self._workspace.rules.options.on_error
        block = read().checked(on_error)
        loaded = LoadedSide(self._reader.shape, rows=len(block.data), failed_rows=sum(map(len, block.failed)))
        loaded.size = block.data.nbytes
        loaded.notes = with_keys(block.notes, self._workspace.rules, self._side)
        if block.failed:
            rows = (row for failed in block.failed for row in failed.first(MAX_UNREADABLE_SHOWN))
            first = list(islice(rows, MAX_UNREADABLE_SHOWN))
            loaded.notes = replace(loaded.notes, unreadable_count=loaded.failed_rows, unreadable=first)
        for failed in block.failed if on_error == "port" else ():
            loaded.failures += (self._row_shelf.keep(batch_of(lines)) for lines in failed.records(self._side))
        if loaded.rows:
            keys, hashes = self._hashed_keys(block)
            arrays = [pa.array(hashes), pa.array(has_key(keys, self._workspace.rules)), *(it.array for it in keys)]
            names = ["hash", "whole", *map(str, range(len(keys)))]
            loaded.keys.append(self._key_shelf.keep(pa.RecordBatch.from_arrays(arrays, names)))
            loaded.key_types = [type(column) for column in keys]
            shelf, again = self._row_shelf, block.read_again
            loaded.blocks.append(KeptInFile(block.data, again, shelf) if again else shelf.keep(block.data))
            if self._surveyed:
                loaded.survey.add_batch(loaded.shape, block.data, self._workspace.task.output_format == "parquet")
        return loaded, block.stored_bytes

    def _hashed_keys(self, block: Block) -> tuple[Sequence[Column], Hashes]:
        if self._by_records:
            records = record_key(self._reader.shape, block.data)
            return [records], long_text_hashes(records.array)
        present = [column.present() for column in block.keys]
        self._unseen.difference_update([path for path, it in zip(self._paths, present, strict=True) if it.any()])
        return block.keys, self._hasher(block.keys, self._side)


def _paths_in(survey: Survey, prefix: str = "") -> list[str]:
    members = [(f"{prefix}{name}", member) for name, member in survey.members.items() if name != ""]
    return [path for name, member in members for path in (name, *_paths_in(member, f"{name}."))]
