"""Chooses the one shape for a side's parts, and puts a part's blocks into it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import pyarrow as pa

from tieout.comparison.paths import FieldPath
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.nested.paths import variants_at
from tieout.formats.columnar.shapes import JsonShape, PickledShape, Shape, TableShape
from tieout.formats.columnar.sheets import SheetShape
from tieout.formats.columnar.table_blocks import plain_schema
from tieout.formats.columnar.varied.column import Variant
from tieout.formats.columnar.varied.python_values import PICKLED, with_variants
from tieout.formats.columnar.varied.shape import VariedShape, layout_key
from tieout.formats.parts import Part

_USUAL_JSON_FIELDS = 10
_MOST_PADDING = 20
"""If the slots that rows leave empty would make a side this many times larger, pickled rows are the smaller evil."""


def common_shape(parts: Sequence[Part]) -> Shape:
    """The one shape that holds the rows of all these parts: their own if they agree, and else a varied one."""
    if not parts:
        return JsonShape()
    shapes = [part.shape for part in parts]
    first, types = shapes[0], _agreed_types(shapes)
    names = set(first.declared_names())
    if all(type(shape) is type(first) and set(shape.declared_names()) == names for shape in shapes):
        schemas = [shape.schema for shape in shapes if isinstance(shape, TableShape)]
        if len(schemas) < 2 and (not isinstance(first, SheetShape) or len(set(shapes)) == 1):
            return first
        if schemas and types.keys() == names and all(shape.untyped == first.untyped for shape in shapes):
            return TableShape(pa.unify_schemas(schemas), first.untyped)
    titles: dict[str, str] = {}
    for shape in shapes:
        spelled = shape.spellings()
        titles |= {name: spelled.get(name, name) for name in shape.declared_names() if name not in titles}
    layouts = {layout_key(shape): shape for shape in shapes}
    if None not in layouts:
        varied = VariedShape(tuple(layouts.values()), titles, types)
        padded = sum(part.expected_bytes * _padding(varied, part.shape) for part in parts)
        if padded <= _MOST_PADDING * sum(part.expected_bytes for part in parts):
            return varied
    return PickledShape(titles, types)


def key_variants(shape: VariedShape, path: FieldPath) -> list[Variant]:
    """The variants of a key field's columns, which every block must share. Empty if all parts hold it in one way."""
    variants = shape.variants_of(path.name)
    if len(variants) == 1 and variants[0]:
        return []
    for layout in shape.layouts if path.is_nested else ():
        if isinstance(layout, TableShape) and path.steps[0] in layout.schema.names:
            variants += variants_at(plain_schema(layout.schema).field(path.steps[0]).type, path.steps[1:])
    return list(dict.fromkeys([*filter(None, variants), PICKLED]))


def varied_blocks(part: Part, shape: VariedShape, keys: Sequence[Sequence[Variant]], reading: Reading) -> Blocks:
    """A part's blocks in the side's shape. `keys` are the `key_variants` of each key field."""
    number = shape.number_of(part.shape)
    assert number is not None

    def converted(read: Callable[[], Block]) -> Block:
        block = read()
        columns = [with_variants(it, its) if its else it for it, its in zip(block.keys, keys, strict=False)]
        return replace(block, data=shape.batch_of(number, block.data), keys=columns, read_again=None)

    smaller = replace(reading, block_bytes=max(1, int(reading.block_bytes / _padding(shape, part.shape))))
    with closing(part.blocks(part.shape, smaller)) as blocks:
        yield from (partial(converted, read) for read in blocks)


def _padding(shape: VariedShape, layout: Shape) -> float:
    """About how many times larger a layout's rows become with the slots that they leave empty."""
    return max(1, (len(shape.schema) - 1) / (len(layout.declared_names()) or _USUAL_JSON_FIELDS))


def _agreed_types(shapes: Sequence[Shape]) -> dict[str, pa.DataType]:
    """The columns that have one type in all the shapes. A column of nothing but nulls agrees with any type."""
    seen: dict[str, set[pa.DataType]] = defaultdict(set)
    for schema in (shape.fixed_schema() for shape in shapes):
        if schema is None:
            return {}
        for it in schema:
            seen[it.name] |= {it.type} - {pa.null()}
    return {name: next(iter(types), pa.null()) for name, types in seen.items() if len(types) < 2}
