"""Gives a part's columns the names that `rename` has for them, a block at a time."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.notes import Notes
from tieout.comparison.paths import FieldPath
from tieout.comparison.values.kinds import Row
from tieout.errors import BadInput
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.fields import column_named
from tieout.formats.columnar.nested.paths import values_at
from tieout.formats.columnar.shapes import CsvShape, JsonShape, PickledShape, Shape, TableShape, batch_of
from tieout.formats.columnar.sheets import SheetShape
from tieout.formats.columnar.table_blocks import table_keys
from tieout.formats.header_names import align_names, distinct_names, new_names
from tieout.formats.json.column import JsonColumn
from tieout.formats.json.renaming import with_new_member_names
from tieout.formats.parts import Part

Rename = Mapping[str, str]


def renamed_parts(parts: Iterable[Part], rename: Rename, side_name: str, *, are_items: bool) -> list[Part]:
    """The parts as if their files had the new names. Each block's notes say which of the old ones it had."""
    if are_items:
        raise BadInput(f"{side_name}: `rename` cannot reach the fields of items. Leave out `rename` or `items`.")
    return [_renamed(part, rename) for part in parts]


def _renamed(part: Part, rename: Rename) -> Part:
    shape = part.shape
    if isinstance(shape, CsvShape | SheetShape):
        names = distinct_names(shape.names, new_names(shape.names, rename), part.location)
        blocks = partial(_by_place, part, rename.keys() & align_names(shape.names, rename))
        return replace(part, shape=replace(shape, names=names, titles=names), blocks=blocks)
    if isinstance(shape, TableShape):
        own = shape.schema.names
        names = distinct_names(own, [rename.get(name, name) for name in own], part.location)
        blocks = partial(_of_table, part, {rename[name]: name for name in own if name in rename})
        return replace(part, shape=_named(shape, names), blocks=blocks)
    if isinstance(shape, JsonShape):
        return replace(part, blocks=partial(_of_json, part, rename))
    assert isinstance(shape, PickledShape)
    titles = {rename.get(name, name): rename.get(name, title) for name, title in shape.titles.items()}
    types = {rename.get(name, name): kind for name, kind in shape.types.items()}
    return replace(part, shape=PickledShape(titles, types), blocks=partial(_of_rows, part, rename))


def _named(shape: TableShape, names: Iterable[str]) -> TableShape:
    return TableShape(pa.schema(map(pa.Field.with_name, shape.schema, names), shape.schema.metadata))


def _each(blocks: Blocks, change: Callable[[Block], Block]) -> Blocks:
    with closing(blocks):
        yield from (partial(lambda read: change(read()), it) for it in blocks)


def _noting(renamed: Iterable[str], block: Block) -> Block:
    return replace(block, notes=Notes.total([block.notes, Notes(renamed=frozenset(renamed))]))


def _by_place(part: Part, found: set[str], shape: Shape, reading: Reading) -> Blocks:
    """Cells go by their place in the row, so the shape is all that changes."""
    return _each(part.blocks(shape, reading), partial(_noting, found))


def _of_table(part: Part, old_names: Rename, shape: Shape, reading: Reading) -> Blocks:
    assert isinstance(shape, TableShape)
    names = shape.schema.names

    def renamed(block: Block) -> Block:
        batch = block.data.rename_columns(names)
        return _noting(old_names.values(), replace(block, data=batch, keys=table_keys(batch, reading.keys)))

    own_shape = _named(shape, (old_names.get(name, name) for name in names))
    return _each(part.blocks(own_shape, replace(reading, keys=())), renamed)


def _of_json(part: Part, rename: Rename, shape: Shape, reading: Reading) -> Blocks:
    old_names = {new: old for old, new in rename.items()}
    own_keys = [_before(path, old_names) for path in reading.keys]
    touched = {*rename, *old_names}

    def renamed(block: Block) -> Block:
        lines, found = with_new_member_names(block.data.column(0), rename, reading.location)
        batch = batch_of(lines)
        keys = list(block.keys)
        for index, (path, own) in enumerate(zip(reading.keys, own_keys, strict=True) if keys else ()):
            # The key was looked for under its old name. That may be no name of its own, or rows may have the new one.
            if touched & {path.name, path.steps[0]} and (own == path or not keys[index].present().all()):
                keys[index] = _json_key(batch, path)
        last_lines = [
            replace(line, fields=line.fields and {rename.get(name, name): it for name, it in line.fields.items()})
            for line in block.notes.last_lines
        ]
        notes = replace(block.notes, last_lines=last_lines)
        return _noting(found, replace(block, data=batch, keys=keys, read_again=None, notes=notes))

    return _each(part.blocks(shape, replace(reading, keys=own_keys)), renamed)


def _before(path: FieldPath, old_names: Rename) -> FieldPath:
    """The path that leads to the same value before the renaming."""
    if old := old_names.get(path.name):
        return FieldPath(old, (old,))
    if old := old_names.get(path.steps[0]):
        return FieldPath(path.name, (old, *path.steps[1:]))
    return path


def _json_key(batch: pa.RecordBatch, path: FieldPath) -> JsonColumn:
    whole = column_named(JsonShape(), batch, path.name).json_texts()
    if not path.is_nested:
        return JsonColumn(whole)
    inner = values_at(column_named(JsonShape(), batch, path.steps[0]), path.steps[1:])
    return JsonColumn(pc.coalesce(whole, inner.json_texts()))


def _of_rows(part: Part, rename: Rename, shape: Shape, reading: Reading) -> Blocks:
    found: set[str] = set()

    def renamed(row: Row) -> Row:
        found.update(rename.keys() & row.keys())
        result = {rename.get(name, name): value for name, value in row.items()}
        if len(result) < len(row):
            distinct_names(row, [rename.get(name, name) for name in row], reading.location)
        return result

    return _each(part.blocks(shape, replace(reading, renamed=renamed)), lambda block: _noting(found.copy(), block))
