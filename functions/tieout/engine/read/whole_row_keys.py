"""Finds the key's fields under `key = "*"`, which only the two sides' columns can tell."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from tieout.comparison.columns import Columns
from tieout.comparison.rules import Rules
from tieout.comparison.whole_rows import whole_row_key
from tieout.engine.read.side_reader import SideReader
from tieout.errors import BadInput
from tieout.formats.columnar.fields import columns_in, columns_of_parts
from tieout.formats.parts import Part

_MOST_FIELDS_OF_ROWS = 1_000
"""Each row keeps a slot for every key field, so rows with fields of their own would fill the memory."""

Mapper = Callable[[Callable[[Part], list[str]], Sequence[Part]], Iterable[list[str]]]
"""Like `map`: runs a function on each of some parts, here or on a cluster."""


def key_on_whole_rows(a: SideReader, b: SideReader, rules: Rules, mapper: Mapper) -> None:
    """Give both readers their key. Parts with no header or schema are read once more for it, to the end."""
    sides = [_columns_of(reader, rules, mapper) for reader in (a, b)]
    key, place = whole_row_key(sides, rules), f"{a.side.name} and {b.side.name}"
    if not key:
        raise BadInput(
            f'{place}: key = "*" has no column to match on. It needs one that every file of both sides has, with no '
            "tolerance, and that `skip` or `only` neither leaves out nor reaches into. Check the names, or give a key."
        )
    if len(key) > _MOST_FIELDS_OF_ROWS and not all(side.declared for side in sides):
        raise BadInput(
            f'{place}: key = "*" would match on {len(key):,} fields, and the limit for JSON and dicts is '
            f"{_MOST_FIELDS_OF_ROWS:,}. Give a key, or name fewer fields with `only`."
        )
    a.keys = b.keys = key


def _columns_of(reader: SideReader, rules: Rules, mapper: Mapper) -> Columns:
    """A side's columns. Those that some header or schema lacks are partial."""
    declared = [part.shape for part in reader.parts if part.shape.fixed_schema() is not None]
    columns = columns_of_parts(declared)
    if rules.options.items:
        columns = Columns({path[1:]: set() for path in columns.kinds if path[0] == "json" and path[1:]})
    if undeclared := [part for part in reader.parts if part.shape.fixed_schema() is None]:
        look = partial(_names_in, reader.share([]), rules.options.items)
        found = {(name,) for names in mapper(look, undeclared) for name in names}
        columns.partial |= found - columns.kinds.keys() if declared else set()
        columns.add(Columns({path: set() for path in found}, declared=False))
    return columns


def _names_in(reader: SideReader, items: bool, part: Part) -> list[str]:
    found = Columns()
    for block in reader.share([part]).checked_blocks("continue"):
        if len(block.data):
            found.add(columns_in(reader.shape, block.data, items))
    return [name for (name,) in found.kinds]
