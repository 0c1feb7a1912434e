"""Joins the JSON texts of members and items into those of their objects and lists."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.json_text import dump_json
from tieout.formats.columnar.vectors import TEXT, Indices, joined


def json_objects(members: Mapping[str, pa.Array], count: int, ending: str = "") -> pa.Array:
    """`count` objects, each of which has all these members."""
    if not members:
        return pa.repeat(pa.scalar("{}" + ending, TEXT), count)
    parts: list[pa.Array | str] = []
    for name, texts in members.items():
        parts += ("," if parts else "{") + dump_json(name) + ":", texts
    return joined(*parts, "}" + ending)


def bracketed(offsets: Indices, items: pa.Array, brackets: str = "[]") -> pa.Array:
    """The items from each offset to the next, with commas between them and brackets around them."""
    inner = pc.binary_join(pa.LargeListArray.from_arrays(offsets, items), pa.scalar(",", TEXT))
    return joined(brackets[0], inner, brackets[1])
