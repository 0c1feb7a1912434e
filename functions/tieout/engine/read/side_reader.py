"""Joins a side's parts into one series of blocks, all in one shape."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import count

from tieout.comparison.columns import Columns
from tieout.comparison.notes import FileTotals, Notes
from tieout.comparison.paths import FieldPath
from tieout.comparison.values.kinds import Row
from tieout.connectors.abilities import StoredFile
from tieout.engine.read.promises.sums import Adder
from tieout.engine.read.small_parts.files import SmallFiles
from tieout.engine.read.small_parts.joining import joined_blocks
from tieout.engine.runtime.budget import Budget
from tieout.engine.runtime.workers import Workers
from tieout.engine.task import AnyMapper, Side
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.fields import columns_of_parts
from tieout.formats.columnar.shapes import CsvShape, JsonShape, PickledShape, Shape, TableShape, batch_of
from tieout.formats.columnar.sheets import SheetShape
from tieout.formats.columnar.table_blocks import row_block, table_part
from tieout.formats.columnar.varied.joining import common_shape, key_variants, varied_blocks
from tieout.formats.columnar.varied.shape import VariedShape
from tieout.formats.csv.cells import csv_lines
from tieout.formats.header_names import align_names
from tieout.formats.parts import Opening, Part, open_part
from tieout.formats.renaming import renamed_parts

_SMALL_PARTS_IN_A_BLOCK = 4


class SideReader:
    def __init__(
        self,
        side: Side,
        keys: Sequence[FieldPath],
        item_fault: Callable[[Row], str | None] | None,
        budget: Budget,
        workers: Workers,
        parts: Sequence[Part] | None = None,
        *,
        is_keyless: bool = False,
    ) -> None:
        """Opens the side's files, unless `parts` has them opened already."""
        self.side, self.keys, self._item_fault, self._budget = side, keys, item_fault, budget
        own_keys = [path.name for path in side.keys_in_files(keys)]
        opening = Opening(
            side.read,
            own_keys,
            budget.requests,
            3 * budget.stretch,
            use_threads=budget.workers > 2,
            may_read_again=True,
            is_keyless=is_keyless and not side.is_released,
        )
        self.small_files = small = SmallFiles(side.files if parts is None else (), budget)
        held = replace(side, files=small.files)
        opened = small.opened(openers_of(held, opening), workers) if parts is None else parts
        self.parts = [part for part in opened if part] if side.table is None else [table_part(side.table, side.name)]
        self.warnings = [*side.warnings, *_empty_parts(side, self.parts)]
        if side.snapshot and not self.parts:
            from tieout.formats.snapshot.part import part_without_rows, table_shape

            self.parts = [part_without_rows(table_shape(side.snapshot, side.name), side.name)]
        if side.read.rename:
            self.parts = renamed_parts(self.parts, side.read.rename, side.name, are_items=item_fault is not None)
        self.warnings += [warning for part in self.parts for warning in part.warnings]
        self.stored_bytes = sum(file.size for file in side.files)
        self.expected_bytes = sum(part.expected_bytes for part in self.parts)
        self.align([])

    def share(self, parts: Sequence[Part]) -> "SideReader":
        """A reader of just these parts, with this side's shape and keys. A Spark task reads a slice or bucket so."""
        share = copy(self)
        share.parts, share.warnings = list(parts), []
        share.stored_bytes, share.expected_bytes = 0, sum(part.expected_bytes for part in parts)
        return share

    def header_names(self) -> list[str]:
        """The names that come from a header and not from a schema, which are those that `align` may respell."""
        return list({name: None for part in self.parts if _titles(part.shape) for name in part.shape.declared_names()})

    def declared_names(self) -> list[str]:
        return list({name: None for part in self.parts for name in part.shape.declared_names()})

    def align(self, wanted: Sequence[str]) -> None:
        """Respell header names that differ only in case or outer spaces from a key, `wanted`, or another part's."""
        keys = [path.name for path in self.keys]
        known = [*keys, *wanted]
        for index, part in enumerate(self.parts):
            if titles := _titles(part.shape):
                names = align_names(align_names(titles, keys), known)
                self.parts[index] = replace(part, shape=_renamed(part.shape, names))
                known = list(dict.fromkeys([*known, *names]))
        shapes = [part.shape for part in self.parts]
        self.shape = common_shape(self.parts)
        if self._item_fault and self.shape != JsonShape():
            self.shape = PickledShape()
        self.columns = Columns(declared=False) if self._item_fault else columns_of_parts(shapes)
        self.columns.in_headers = set(self.header_names())

    def blocks(self, adder: Adder | None = None) -> Blocks:
        """With an `adder`, their notes hold each file's totals."""
        block_bytes = self._budget.block(len(self.shape.schema) if isinstance(self.shape, TableShape) else 1)
        variants = [key_variants(self.shape, path) for path in self.keys] if isinstance(self.shape, VariedShape) else []

        def blocks_of(part: Part, more_keys: Sequence[FieldPath] = ()) -> Blocks:
            keys = [*self.keys, *more_keys]
            reading = Reading(part.location, keys, block_bytes, self.side.read.skip_last, 1, self._item_fault)
            if isinstance(self.shape, PickledShape) and not isinstance(part.shape, PickledShape):
                yield from _as_rows(part, reading)
            elif isinstance(self.shape, VariedShape) and not isinstance(part.shape, VariedShape):
                yield from varied_blocks(part, self.shape, variants, reading)
            elif isinstance(self.shape, CsvShape) and isinstance(part.shape, CsvShape) and part.shape != self.shape:
                yield from (partial(_relaid, it, part.shape, self.shape) for it in part.blocks(part.shape, reading))
            else:
                yield from part.blocks(self.shape if isinstance(self.shape, TableShape) else part.shape, reading)

        def counted(part: Part) -> Blocks:
            return adder.counted(partial(blocks_of, part), part.location, self.shape) if adder else blocks_of(part)

        small = block_bytes // _SMALL_PARTS_IN_A_BLOCK if len(self.parts) > 1 else 0
        with closing(self.small_files.in_turn(self.parts)) as parts:
            yield from joined_blocks(((counted(it), it.expected_bytes < small) for it in parts), block_bytes)

    def checked_blocks(self, on_error: str, adder: Adder | None = None) -> Iterator[Block]:
        """The blocks, all read on this thread. Raises the first failed row's error if `on_error` is "stop"."""
        with closing(self.blocks(adder)) as blocks:
            for read in blocks:
                yield read().checked(on_error)

    def totals(self, adder: Adder, on_error: str, mapper: AnyMapper) -> dict[str, FileTotals]:
        """Each file's totals, from a pass that reads the parts for nothing else."""
        return Notes.total(mapper(partial(self._totals_of, adder, on_error), range(len(self.parts)))).totals

    def _totals_of(self, adder: Adder, on_error: str, index: int) -> Notes:
        blocks = self.share([self.parts[index]]).checked_blocks(on_error, adder)
        return Notes.total(Notes(totals=block.notes.totals) for block in blocks)


def openers_of(side: Side, opening: Opening) -> list[Callable[[], Part | None]]:
    """For each of a side's files, a function that opens it. They can be pickled."""
    if side.snapshot is None:
        return [partial(_open, file, opening) for file in side.files]
    # Imported late, since Parquet takes a while to load.
    from tieout.formats.snapshot.part import open_table_file, table_shape
    from tieout.formats.snapshot.table_file import table_files

    shape = table_shape(side.snapshot, side.name)
    return [partial(open_table_file, file, shape, opening) for file in table_files(side.files, side.snapshot)]


def _open(file: StoredFile, opening: Opening) -> Part | None:
    """Opens a file so that whatever reads its rows, and for whatever purpose, is told of its promised lines."""
    part, promised = open_part(file, opening), tuple(opening.read.promised_lines)
    return replace(part, blocks=partial(_between_lines, part.blocks, promised)) if part and promised else part


def _between_lines(
    blocks: Callable[[Shape, Reading], Blocks], promised: Sequence[str], shape: Shape, reading: Reading
) -> Blocks:
    ends_in_trailer = "trailer" in promised and reading.span is None  # A slice knows whether it is the last.
    return blocks(shape, replace(reading, promised=promised, skip_last=1 if ends_in_trailer else reading.skip_last))


def _empty_parts(side: Side, parts: Sequence[Part]) -> Iterator[str]:
    """A warning about files with nothing in them, not even a header. A wholly empty side is warned of elsewhere."""
    filled = {part.location for part in parts}
    empty = [file.location for file in side.files if file.location not in filled]
    if empty and filled:
        others = f", and so {'is 1 more' if len(empty) == 2 else f'are {len(empty) - 1:,} more'}" * (len(empty) > 1)
        yield f"{empty[0]}: this part is empty{others}. If it was cut short, its rows look added or deleted."


def _as_rows(part: Part, reading: Reading) -> Blocks:
    """A part's blocks converted to pickled rows, for items or for a side whose parts share no other shape."""

    def converted(block: Block, first_row: int) -> Block:
        numbers = count(first_row) if block.row_numbers is None else block.row_numbers.tolist()
        rows = row_block(list(zip(numbers, part.shape.rows(block.data), strict=False)), reading)
        return Block(rows.data, rows.keys, block.failed + rows.failed, block.stored_bytes, notes=block.notes)

    first_row = 1
    for read in part.blocks(part.shape, replace(reading, keys=(), item_fault=None)):
        block = read()
        yield partial(converted, block, first_row)
        first_row += len(block.data)


def _relaid(read: Callable[[], Block], shape: CsvShape, wanted: CsvShape) -> Block:
    """Reads a block, and rewrites its rows with the delimiter and order of columns that `wanted` has."""
    block = read()
    columns = shape.columns(block.data)
    lines = csv_lines([columns[name].array for name in wanted.names], wanted.delimiter)
    return replace(block, data=batch_of(lines), read_again=None)


def _titles(shape: Shape) -> tuple[str, ...]:
    return shape.titles if isinstance(shape, CsvShape | SheetShape) else ()


def _renamed(shape: Shape, names: tuple[str, ...]) -> Shape:
    assert isinstance(shape, CsvShape | SheetShape)
    return replace(shape, names=names)
