"""Finds the key's fields under `key = "*"`, which only the two sides' columns can tell."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from tieout.comparison.columns import Columns
from tieout.comparison.keys import EVERY_COLUMN
from tieout.comparison.rules import Rules
from tieout.comparison.whole_rows import whole_row_key
from tieout.engine.read.side_reader import SideReader
from tieout.errors import BadInput
from tieout.formats.columnar.fields import columns_in, columns_of_parts
from tieout.formats.columnar.shapes import CsvShape
from tieout.formats.columnar.sheets import SheetShape
from tieout.formats.guessed_headers import UNPROVEN_HEADER, WAYS_TO_SAY
from tieout.formats.header_names import fold
from tieout.formats.parts import Part

_MOST_FIELDS_OF_ROWS = 1_000
"""Each row keeps a slot for every key field, so rows with fields of their own would fill the memory."""

Mapper = Callable[[Callable[[Part], list[str]], Sequence[Part]], Iterable[list[str]]]
"""Like `map`: runs a function on each of some parts, here or on a cluster."""


def refuse_unlike_first_lines(a: SideReader, b: SideReader, named: Sequence[str]) -> None:
    """Raises BadInput if files start with different lines, and nothing shows that those are headers.

    As headers, `smith,x` and `x,SMITH` are equal, which as rows they are not. Names from anywhere else settle it: a
    schema, JSON, or an option. A line that is a row will then match none of them. So do words above numbers.
    """
    guesses: dict[tuple[str, ...], str] = {}
    is_settled = False
    for reader in (a, b):
        read = reader.side.read
        in_options = set(map(fold, [EVERY_COLUMN, *named, *read.rename.values(), *read.scale]))
        is_settled |= not in_options.isdisjoint(map(fold, reader.header_names()))
        for part in reader.parts:
            if isinstance(part.shape, CsvShape | SheetShape) and not (read.header_row or read.given_names):
                guesses.setdefault(part.shape.titles, part.location)
            elif not isinstance(reader.side.table, list) or reader.side.table:
                is_settled = True
    if is_settled:
        for reader in (a, b):
            reader.warnings = [warning for warning in reader.warnings if warning != UNPROVEN_HEADER]
    elif len(guesses) > 1 and UNPROVEN_HEADER in (*a.warnings, *b.warnings):
        first, second, *_ = guesses.values()
        raise BadInput(
            f'{second}: key = "*" takes the first line for the header, but it differs from that of {first}, '
            f"so it may be a row. {WAYS_TO_SAY}"
        )


def key_on_whole_rows(a: SideReader, b: SideReader, rules: Rules, mapper: Mapper) -> None:
    """Give both readers their key. Parts with no header or schema are read once more for it, to the end."""
    sides = [_columns_of(reader, rules, mapper) for reader in (a, b)]
    key, place = whole_row_key(sides, rules), f"{a.side.name} and {b.side.name}"
    if not key:
        raise BadInput(
            f'{place}: key = "*" has no column to match on. It needs one that every file of both sides has, with no '
            "tolerance, and that `skip` or `only` neither leaves out nor reaches into. Check the names, or give a key. "
            "A file with no header needs `columns`."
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
