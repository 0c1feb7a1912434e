"""Judges the first line under `key = "*"`, where no key's name shows whether it is a header or a row.

The messages quote no cell, since the cells may be a row's values.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from tieout.comparison.keys import EVERY_COLUMN
from tieout.errors import BadInput
from tieout.formats.header_names import fold

WAYS_TO_SAY = (
    "If there is no header, name the columns with `columns` (a sheet needs a header row). "
    "If it is a header, confirm that with `header_row = 1`, or the line that it is on."
)
UNPROVEN_HEADER = (
    f'key = "*" takes the first line of each file for its header, but it is text like the rows below. {WAYS_TO_SAY}'
)

_ROWS_COMPARED = 100
_ONLY_VALUES = frozenset({"\\n", "null", "(null)", "<null>", "none", "n/a", "#n/a", "nan", "-", "true", "false"})
_DIGITS, _LETTERS = re.compile(r"\d+"), re.compile(r"[^\W\d]+")
_ADDRESS = re.compile(r"\S+@\S+\.\w+|\w+://\S+")


def check_guessed_header(
    place: str, header: Sequence[str], below: Iterable[Sequence[str]], nulls: Collection[str], advice: str = ""
) -> tuple[str, ...]:
    """Raises BadInput if the line looks like a row. Returns a warning if nothing shows that it is a header either."""
    if EVERY_COLUMN in header:
        return ()
    rows = [row for row in islice(below, _ROWS_COMPARED) if len(row) >= len(header)]
    no_names = _ONLY_VALUES | set(map(fold, nulls))
    columns = [{row[index].strip() for row in rows} - {""} for index in range(len(header))]
    seen: set[str] = set()
    for number, (cell, column) in enumerate(zip(map(str.strip, header), columns, strict=True), 1):
        if sign := "repeats an earlier one" if cell in seen else _sign_of_a_value(cell, column, no_names):
            raise BadInput(
                f'{place}: key = "*" takes this line for the header, but it looks like a row: cell {number} {sign}. '
                f"{WAYS_TO_SAY} {advice}".rstrip()
            )
        seen.add(cell)
    filled = ([cell for cell in column if fold(cell) not in no_names] for column in columns)
    is_proven = any(cells and all(map(_DIGITS.search, cells)) for cells in filled)
    return () if is_proven else (UNPROVEN_HEADER,)


def _sign_of_a_value(cell: str, below: Collection[str], no_names: Collection[str]) -> str:
    if not cell:
        return "is empty"
    if fold(cell) in no_names:
        return "is a null, true or false"
    if not cell[0].isalpha() and sum(map(str.isdigit, cell)) > sum(map(str.isalpha, cell)):
        return "is a number or a date"
    has_a_form = _DIGITS.search(cell) or _ADDRESS.fullmatch(cell)
    if cell in below or (has_a_form and _form(cell) in map(_form, below)):
        return "is like those below it"
    return ""


def _form(cell: str) -> str:
    """The same for two codes like AB-12 and C-345, and for any two addresses."""
    return "@" if _ADDRESS.fullmatch(cell) else _DIGITS.sub("0", _LETTERS.sub("a", cell))
