"""A side opened for reading: the one shape that holds all its rows, and its blocks in order."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import pyarrow as pa

from tieout.comparison.columns import Columns
from tieout.comparison.paths import FieldPath
from tieout.comparison.values.kinds import Row
from tieout.connectors.abilities import StoredFile
from tieout.engine.runtime.budget import Budget
from tieout.engine.runtime.workers import Workers
from tieout.engine.task import Side
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.arrow_values import refuse_repeated_members
from tieout.formats.columnar.fields import columns_in, declared_columns, rows_naming
from tieout.formats.columnar.shapes import CsvShape, JsonShape, PickledShape, Shape, TableShape, declared_names
from tieout.formats.columnar.table_blocks import row_block, row_blocks, sliced, table_block
from tieout.formats.columnar.vectors import Bytes
from tieout.formats.csv.blocks import csv_blocks, relaid
from tieout.formats.csv.layout import open_csv
from tieout.formats.folder_columns import FolderColumns
from tieout.formats.header_names import align_names, fold, name_columns
from tieout.formats.json.array import open_json
from tieout.formats.registry import detect_compression, detect_format
from tieout.formats.streams import CHUNK_BYTES, is_blank, text_start
from tieout.formats.text_chunks import stored_bytes

_USUAL_COMPRESSION = 5

Mapper = Callable[[Callable[["Part"], list[str]], Sequence["Part"]], Iterable[list[str]]]
"""Like `map`: runs a function on each of some parts, here or on a cluster."""


@dataclass(frozen=True)
class Part:
    location: str
    shape: Shape
    blocks: Callable[[Shape, Reading], Blocks]
    warnings: Sequence[str] = ()
    expected_bytes: int = 0


class SideReader:
    def __init__(
        self,
        side: Side,
        keys: Sequence[FieldPath],
        item_fault: Callable[[Row], str | None] | None,
        budget: Budget,
        workers: Workers,
        parts: Sequence[Part] | None = None,
    ) -> None:
        """`parts` stand for the files where those have been opened elsewhere."""
        self.side, self.keys, self._item_fault, self._budget = side, keys, item_fault, budget
        self._own_keys = side.keys_in_files(keys)
        opened = workers.run(partial(self._open_file, file) for file in side.files) if parts is None else parts
        self.parts = [part for part in opened if part] if side.table is None else [self._open_table()]
        self.warnings = [*side.warnings, *_empty_parts(side, self.parts)]
        self.warnings += [warning for part in self.parts for warning in part.warnings]
        self.stored_bytes = sum(file.size for file in side.files)
        self.expected_bytes = sum(part.expected_bytes for part in self.parts)
        self.align([])

    @property
    def has_header(self) -> bool:
        return any(_titles(part.shape) for part in self.parts)

    def share(self, parts: Sequence[Part]) -> "SideReader":
        """Other rows of this side, in its shape."""
        share = copy(self)
        share.parts, share.warnings = list(parts), []
        share.stored_bytes, share.expected_bytes = 0, sum(part.expected_bytes for part in parts)
        return share

    def header_names(self) -> list[str]:
        """The names that `align` may respell."""
        return list({name: None for part in self.parts if _titles(part.shape) for name in declared_names(part.shape)})

    def declared_names(self) -> list[str]:
        return list({name: None for part in self.parts for name in declared_names(part.shape)})

    def search_names(self, wanted: Sequence[str], mapper: Mapper) -> list[str]:
        """The declared names, and those of `wanted` that any row has, as it spells them.

        Rows are read until all are found, which is usually at once.
        """
        names = self.declared_names()
        undeclared = [part for part in self.parts if not declared_names(part.shape)]
        for parts, run in ((undeclared[:1], map), (undeclared[1:], mapper)):
            missing = set(map(fold, wanted)) - set(map(fold, names))
            for found in run(partial(_names_in, self._own_keys, missing), parts) if missing and parts else ():
                names += found
                if missing <= set(map(fold, names)):
                    break
        return list(dict.fromkeys(names))

    def add_folder_columns(self, spellings: Mapping[str, str]) -> None:
        """Make columns of these names of `name=value` folders, each under the spelling that is given for it."""
        for index, part in enumerate(self.parts if spellings else ()):
            given = self.side.partitions.get(part.location, {})
            own = declared_names(part.shape)
            names = dict(zip(spellings, align_names(list(spellings.values()), own), strict=True))
            columns = FolderColumns(
                part.blocks,
                {names[name]: value for name, value in given.items() if name in names},
                added=tuple(name for name in dict.fromkeys(names.values()) if name not in own),
            )
            self.parts[index] = replace(part, shape=columns.widened(part.shape), blocks=columns)
        self.align([])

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
        self.shape = _common_shape(shapes)
        if self._item_fault and self.shape != JsonShape():
            self.shape = PickledShape()
        self.columns = Columns(declared=False) if self._item_fault else _columns_of(shapes)

    def blocks(self) -> Blocks:
        block_bytes = self._budget.block(len(self.shape.schema) if isinstance(self.shape, TableShape) else 1)
        for part in self.parts:
            reading = Reading(part.location, self.keys, block_bytes, self.side.read.skip_last, 1, self._item_fault)
            if isinstance(self.shape, PickledShape) and not isinstance(part.shape, PickledShape):
                yield from _as_rows(part, reading)
            elif isinstance(self.shape, CsvShape) and isinstance(part.shape, CsvShape) and part.shape != self.shape:
                yield from (partial(_relaid, it, part.shape, self.shape) for it in part.blocks(part.shape, reading))
            else:
                yield from part.blocks(self.shape if isinstance(self.shape, TableShape) else part.shape, reading)

    def _open_table(self) -> Part:
        table = self.side.table
        if isinstance(table, list):
            return Part(self.side.name, PickledShape(), lambda _, reading: row_blocks(enumerate(table, 1), reading))
        stream = pa.RecordBatchReader.from_stream(table)
        name_columns(stream.schema.names, self.side.name)
        refuse_repeated_members(stream.schema, self.side.name)

        def blocks(shape: Shape, reading: Reading) -> Blocks:
            pieces = (piece for batch in stream for piece in sliced(batch, reading.block_bytes))
            return _table_blocks(((piece, 0) for piece in pieces), shape, reading)

        return Part(self.side.name, TableShape(stream.schema), blocks)

    def _open_file(self, file: StoredFile) -> Part | None:
        """None for a file with nothing in it."""
        found = detect_format(file.location, self.side.read)
        if is_blank(file, self.side.read):
            return None
        opener = {"parquet": self._open_parquet, "xlsx": self._open_sheet, "csv": self._open_csv, "tsv": self._open_csv}
        part = opener.get(found, self._open_json)(file)
        packed = found in ("parquet", "xlsx") or detect_compression(file.location)
        return part and replace(part, expected_bytes=file.size * (_USUAL_COMPRESSION if packed else 1))

    def _open_csv(self, file: StoredFile) -> Part | None:
        opened = partial(open_csv, file, self.side.read, [path.name for path in self._own_keys])
        layout, stream = opened()
        stream.close()

        def blocks(shape: Shape, reading: Reading) -> Blocks:
            assert isinstance(shape, CsvShape)
            with opened(self._budget.requests)[1] as rows:
                again = None if layout.odd_line_ends else self._second_reading(file, layout.data_offset)
                yield from csv_blocks(
                    rows, layout, shape, replace(reading, first_line=layout.data_line, read_again=again)
                )

        shape = CsvShape(layout.delimiter, layout.columns, layout.columns)
        return Part(file.location, shape, blocks, layout.warnings) if layout.columns else None

    def _open_json(self, file: StoredFile) -> Part:
        from tieout.formats.json.blocks import json_blocks

        def blocks(_: Shape, reading: Reading) -> Blocks:
            stream, unit = open_json(file, self.side.read, self._budget.requests)
            with stream:
                again = self._second_reading(file, 0) if unit == "line" else None
                yield from json_blocks(stream, replace(reading, read_again=again), unit)

        return Part(file.location, JsonShape(), blocks)

    def _second_reading(self, file: StoredFile, skipped: int) -> Callable[[int, int], Bytes] | None:
        """Plain local text is its own spill file."""
        start = None if "://" in file.location else text_start(file, self.side.read)
        return None if start is None else partial(stored_bytes, file, start + skipped)

    def _open_parquet(self, file: StoredFile) -> Part:
        from tieout.formats.parquet.batches import parquet_batches
        from tieout.formats.parquet.layout import parquet_layout

        layout = parquet_layout(file)

        def blocks(shape: Shape, reading: Reading) -> Blocks:
            budget = self._budget
            batches = parquet_batches(
                file,
                layout,
                reading.block_bytes,
                most_held=3 * budget.stretch,
                skip_last=reading.skip_last,
                concurrency=budget.requests,
                use_threads=budget.workers > 2,
            )
            return _table_blocks(batches, shape, reading)

        return Part(file.location, TableShape(layout.schema), blocks, layout.warnings)

    def _open_sheet(self, file: StoredFile) -> Part | None:
        from tieout.formats.xlsx.sheet import read_sheet, sheet_blocks

        sheet = read_sheet(file, self.side.read, [path.name for path in self._own_keys])

        def blocks(shape: Shape, reading: Reading) -> Blocks:
            return sheet_blocks(sheet, declared_names(shape), reading)

        shape = PickledShape(dict(zip(sheet.columns, sheet.columns, strict=True)))
        return Part(file.location, shape, blocks, sheet.warnings) if sheet.columns else None


def _empty_parts(side: Side, parts: Sequence[Part]) -> Iterator[str]:
    """A warning of files with nothing in them, not even a header. A side with no rows at all has its own."""
    filled = {part.location for part in parts}
    empty = [file.location for file in side.files if file.location not in filled]
    if empty and filled:
        others = f", and so {'is 1 more' if len(empty) == 2 else f'are {len(empty) - 1:,} more'}" * (len(empty) > 1)
        yield f"{empty[0]}: this part is empty{others}. If it was cut short, its rows look added or deleted."


def _names_in(keys: Sequence[FieldPath], wanted: set[str], part: Part) -> list[str]:
    """The names in a part's rows that fold to one of `wanted`."""
    found: list[str] = []
    with closing(part.blocks(part.shape, Reading(part.location, keys, CHUNK_BYTES))) as blocks:
        for read in blocks:
            rows = rows_naming(part.shape, read().data, wanted - set(map(fold, found)))
            if len(rows):
                found += [name for (name,) in columns_in(part.shape, rows).kinds if fold(name) in wanted]
            if wanted <= set(map(fold, found)):
                break
    return found


def _columns_of(shapes: Sequence[Shape]) -> Columns:
    of_parts = [declared_columns(shape) for shape, _ in groupby(shapes)]
    columns = Columns.union(of_parts)
    for part in (part for part in of_parts if part.declared):
        columns.partial |= {
            path for path in columns.kinds.keys() - part.kinds if len(path) == 1 or path[:-1] in part.kinds
        }
    return columns


def _table_blocks(batches: Iterator[tuple[pa.RecordBatch, float]], shape: Shape, reading: Reading) -> Blocks:
    assert isinstance(shape, TableShape)
    return (partial(table_block, batch, shape, reading, share) for batch, share in batches)


def _as_rows(part: Part, reading: Reading) -> Blocks:
    def converted(block: Block, first_row: int) -> Block:
        rows = row_block(list(enumerate(part.shape.rows(block.data), first_row)), reading)
        return Block(rows.data, rows.keys, block.failed + rows.failed, block.source_bytes, notes=block.notes)

    first_row = 1
    for read in part.blocks(part.shape, replace(reading, keys=(), item_fault=None)):
        block = read()
        yield partial(converted, block, first_row)
        first_row += len(block.data)


def _relaid(read: Callable[[], Block], shape: CsvShape, wanted: CsvShape) -> Block:
    return relaid(read(), shape, wanted)


def _titles(shape: Shape) -> tuple[str, ...]:
    if isinstance(shape, CsvShape):
        return shape.titles
    return tuple(shape.titles.values()) if isinstance(shape, PickledShape) else ()


def _renamed(shape: Shape, names: tuple[str, ...]) -> Shape:
    if isinstance(shape, CsvShape):
        return replace(shape, names=names)
    return PickledShape(dict(zip(names, _titles(shape), strict=True)))


def _common_shape(shapes: Sequence[Shape]) -> Shape:
    if not shapes:
        return JsonShape()
    first, types = shapes[0], _agreed_types(shapes)
    names = set(declared_names(first))
    if all(type(shape) is type(first) and set(declared_names(shape)) == names for shape in shapes):
        schemas = [shape.schema for shape in shapes if isinstance(shape, TableShape)]
        if len(schemas) < 2:
            return first
        if types.keys() == names and all(shape.untyped == first.untyped for shape in shapes):
            return TableShape(pa.unify_schemas(schemas), first.untyped)
    titles = {name: shape.title_of(name) for shape in reversed(shapes) for name in declared_names(shape)}
    return PickledShape({name: titles[name] for shape in shapes for name in declared_names(shape)}, types)


def _agreed_types(shapes: Sequence[Shape]) -> dict[str, pa.DataType]:
    """A column of nothing but nulls agrees with any type."""
    seen: dict[str, set[pa.DataType]] = defaultdict(set)
    for schema in (shape.fixed_schema() for shape in shapes):
        if schema is None:
            return {}
        for it in schema:
            seen[it.name] |= {it.type} - {pa.null()}
    return {name: next(iter(types), pa.null()) for name, types in seen.items() if len(types) < 2}
