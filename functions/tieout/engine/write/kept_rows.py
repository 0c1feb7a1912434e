"""The outputs of a comparison that writes no files: Python's rows, and what the sides declared about their columns."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from tieout.comparison.options import CompareOptions
from tieout.comparison.values.kinds import Row
from tieout.formats.columnar.shapes import PickledShape, Shape
from tieout.formats.columnar.varied.shape import VariedShape
from tieout.formats.encoders import OutputLayout

DeclaredTypes = Mapping[str, pa.DataType | None]
"""By a column's name. None where only the values can tell."""


class KeptRows(dict[str, list[Row]]):
    """The rows of each output. A row does not show that its 7 was an int8, and an empty output shows no columns."""

    def __init__(self, options: CompareOptions, shapes: Sequence[Shape], layouts: Sequence[OutputLayout]) -> None:
        """`layouts` are those of A's rows, of B's, and of Different."""
        super().__init__({name: [] for name in options.extensions("jsonl")})
        a, b = map(_types_in, shapes)
        changed = (
            dict(_mixed_types(options, shapes)) if options.resolve == "mix" else a if options.resolve == "a" else b
        )
        in_a, in_b, different = (
            {layout.titles.get(name, name): kind for name, kind in types.items()}
            for layout, types in zip(layouts, (a, b, changed), strict=True)
        )
        self.declared = {"in_a_only": in_a, "same": in_a, "different": different, "in_b_only": in_b}


def _types_in(shape: Shape) -> dict[str, pa.DataType | None]:
    if (schema := shape.fixed_schema()) is not None:
        return dict(zip(schema.names, schema.types, strict=True))
    agreed = shape.types if isinstance(shape, PickledShape | VariedShape) else {}
    return {name: agreed.get(name) for name in shape.declared_names()}


def _mixed_types(options: CompareOptions, shapes: Sequence[Shape]) -> Iterator[tuple[str, pa.DataType | None]]:
    """In a mix, a column has a declared type if all its values come from one side, or if the sides agree on it."""
    types, winner = [_types_in(shape) for shape in shapes], "ab".index(options.prefer)
    in_part = {path.steps[0] for path in options.paths(*options.mix_except)}
    for name in types[0] | types[1]:
        is_excepted = name in options.mix_except
        giver = 1 - winner if is_excepted else winner
        if shapes[giver].fixed_schema() is None or (name in in_part and not is_excepted):
            yield name, types[0].get(name) if types[0].get(name) == types[1].get(name) else None
        elif name in types[giver] or not is_excepted:
            yield name, types[giver].get(name, types[1 - giver].get(name))
