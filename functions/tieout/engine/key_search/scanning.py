"""Reads a side's likely key fields as columns: a glance at its first block, and then one pass that keeps them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from tieout.comparison.options import CompareOptions
from tieout.comparison.paths import FieldPath
from tieout.comparison.values.kinds import Row, is_blank
from tieout.comparison.values.spelling import Notation
from tieout.engine.column_rules.comparable import ComparableColumn
from tieout.engine.read.side_reader import SideReader
from tieout.engine.runtime.spill import Kept, Shelf
from tieout.engine.runtime.workspace import Workspace
from tieout.engine.task import Side
from tieout.formats.blocks import Block
from tieout.formats.columnar.column import Column, PickledColumn
from tieout.formats.columnar.shapes import batch_of
from tieout.formats.columnar.varied.column import each_variant, is_varied
from tieout.formats.columnar.vectors import Mask, take
from tieout.formats.folder_columns import with_folder_columns
from tieout.formats.header_names import blank_column

_DEEPEST = 3
_ROWS_SAMPLED, _ROWS_IN_A_RUN = 40_000, 50


@dataclass(frozen=True)
class ScanLimit:
    """A side is read until the block in which it passes either of these."""

    rows: int
    size: int


@dataclass
class Scanned:
    """Some fields of a side's rows, block by block."""

    blocks: dict[str, list[Kept]]
    types: dict[str, type[Column]] = field(default_factory=dict)
    empty: set[str] = field(default_factory=set)
    """The fields that are empty or absent in some row. They are not kept."""
    rows: int = 0
    is_whole: bool = True

    def columns(self, name: str) -> Iterator[Column]:
        return (self.types[name](kept.get().column(0)) for kept in self.blocks[name])

    def sample(self, name: str) -> Column:
        """Runs of rows from all over the side, so that a repeat shows whether it is near or far. The same each time."""
        random, share, pieces = np.random.default_rng(0), _ROWS_SAMPLED / self.rows, []
        for column in self.columns(name):
            chosen = np.repeat(random.random(-(-len(column) // _ROWS_IN_A_RUN)) < share, _ROWS_IN_A_RUN)
            pieces.append(take(column.array, np.flatnonzero(chosen[: len(column)])))
        return self.types[name](pa.concat_arrays(pieces))


def open_reader(workspace: Workspace, keys: Sequence[str], side: Side) -> SideReader:
    options = workspace.task.options
    item_fault = workspace.rules.item_fault if options.items else None
    return SideReader(side, options.paths(*keys), item_fault, workspace.budget, workspace.workers)


def add_folder_columns(reader: SideReader) -> None:
    if names := reader.side.partition_names():
        partitions, spellings = reader.side.renamed_partitions(), dict(zip(names, names, strict=True))
        reader.parts = [with_folder_columns(part, partitions, spellings) for part in reader.parts]
        reader.align([])


def first_block(workspace: Workspace, reader: SideReader, paths: Sequence[FieldPath]) -> Block | None:
    """The first that has rows, with these fields as its keys."""
    on_error = workspace.task.options.on_error
    with closing(_keyed(workspace, reader, paths).blocks()) as blocks:
        return next((block for read in blocks if len((block := read().checked(on_error)).data)), None)


def field_names(workspace: Workspace, reader: SideReader) -> list[str]:
    """The fields that could be part of a key. Every row must have those, so the first row shows them all."""
    options, block = workspace.task.options, first_block(workspace, reader, ())
    if block is None:
        return reader.declared_names()
    (row,) = reader.shape.rows(block.data.slice(0, 1))
    names = _leaves(row["json"] if options.items else row, _DEEPEST if options.dot_notation else 1)
    unnamed = {blank_column(number) for number in range(1, len(row) + 1)} if reader.header_names() else set()
    unnamed -= set(reader.side.read.given_names)
    return [name for name in dict.fromkeys(names) if name.strip() and name != "*" and name not in unnamed]


def _leaves(row: Row, depth: int) -> Iterator[str]:
    for name, value in row.items():
        if isinstance(value, dict) and depth > 1:
            yield from (f"{name}.{inner}" for inner in _leaves(value, depth - 1))
        elif not isinstance(value, dict | list):
            yield name


def scan(workspace: Workspace, reader: SideReader, names: Sequence[str], limit: ScanLimit | None = None) -> Scanned:
    options, shelf = workspace.task.options, Shelf(workspace.spill)
    scanned, size = Scanned({name: [] for name in names}), 0

    def judged(read: Callable[[], Block]) -> tuple[Block, list[bool]]:
        block = read().checked(options.on_error)
        return block, [has_empty(it, reader.side.read.notation, options) for it in block.keys if len(block.data)]

    with closing(_keyed(workspace, reader, options.paths(*names)).blocks()) as blocks:
        for block, empty in workspace.workers.run(partial(judged, read) for read in blocks):
            if not len(block.data):
                continue
            if limit and (scanned.rows >= limit.rows or size >= limit.size):
                scanned.is_whole = False
                break
            scanned.rows, size = scanned.rows + len(block.data), size + block.data.nbytes
            for name, column, is_empty in zip(names, block.keys, empty, strict=True):
                if is_empty:
                    scanned.empty.add(name)
                    scanned.blocks[name].clear()
                elif name not in scanned.empty:
                    scanned.types[name] = type(column)
                    scanned.blocks[name].append(shelf.keep(batch_of(column.array)))
    return scanned


def has_empty(column: Column, notation: Notation, options: CompareOptions) -> bool:
    """Whether any value is absent, null, only spaces, or one of the side's texts for null."""
    trimming = options.model_copy(update={"trim": True})

    def blanks(column: Column) -> Mask:
        if is_varied(column):
            return each_variant(blanks, column)
        if isinstance(column, PickledColumn):
            return ~column.present() | np.array(list(map(is_blank, column.values())), np.bool_)
        return ComparableColumn(column, Notation(null=notation.null), trimming).blank

    return bool(blanks(column).any())


def _keyed(workspace: Workspace, reader: SideReader, paths: Sequence[FieldPath]) -> SideReader:
    """A reader for one more pass. That of a caller's table gives only one, so the table is opened again."""
    keyed = reader.share(reader.parts) if reader.side.table is None else open_reader(workspace, (), reader.side)
    keyed.keys = paths
    return keyed
