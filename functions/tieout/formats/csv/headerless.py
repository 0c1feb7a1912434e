"""Checks a file against the names that `columns` or `widths` give it, and finds its delimiter by their number."""

import re
from collections.abc import Sequence
from itertools import islice

from tieout.errors import BadInput
from tieout.formats.csv.fixed_width import FixedWidths
from tieout.formats.csv.head import LINE, first_rows
from tieout.formats.header_names import are_alike, fold, missing_keys, new_names, no_key_column
from tieout.formats.options import ReadOptions

_ROWS_COMPARED = 10


def require_keys_among_given(location: str, read: ReadOptions, keys: Sequence[str]) -> None:
    if missing_keys(names := new_names(read.given_names, read.rename), keys):
        raise no_key_column(location, names, keys, f"Check the names in `{_option(read)}`.")


def fitting_delimiter(head: bytes, start: int, delimiters: Sequence[str], location: str, read: ReadOptions) -> str:
    """The one with which most of the first rows have a cell for each name. Raises BadInput if two do equally well."""
    width = len(read.given_names)
    present = [it for it in delimiters if head.find(it.encode(), start) >= 0]
    if width == 1 or len(present) < 2:
        return (present if present and width > 1 else delimiters)[0]
    rows = {it: [row.cells for row in first_rows(head, start, it, read)] for it in present}
    fits = {it: sum(len(cells) == width or cells[width:] == [""] for cells in rows[it]) for it in present}
    first, second, *_ = sorted(present, key=lambda it: (-fits[it], -sum(map(len, rows[it]))))
    if fits[first] == fits[second] > 0:
        raise BadInput(
            f"{location}: both {first!r} and {second!r} cut the first rows into the {width:,} cells that `columns` "
            "names. Set `delimiter` to choose."
        )
    return first


def doubts_about_first_row(
    head: bytes, line_above: re.Match[bytes] | None, delimiter: str, location: str, read: ReadOptions
) -> tuple[str, ...]:
    """A warning if the first row looks like a header or a title, or the line that `header_row` drops like a row."""
    first, *others = _first_cells(head, line_above.end() if line_above else 0, delimiter, read)
    names = {fold(name) for name in (*read.given_names, *read.rename.values())}
    if 2 * sum(fold(cell) in names for cell in first) > len(first):
        return (
            f"{location}: the first row holds the names in `{_option(read)}`, and is read as a row. "
            "If it is a header, set `header_row` to its line.",
        )
    if others and _filled(first) == 1 and min(map(_filled, others)) > 2:
        return (
            f"{location}: the first row fills just one cell, as a title does, and is read as a row. "
            "If it is a title, set `header_row` to the last line above the rows.",
        )
    dropped = _first_cells(head, line_above.start(), delimiter, read)[0] if line_above and read.header_row else []
    if are_alike(dropped, [first]):
        return (
            f"{location}, line {read.header_row}: `header_row` drops this line, which looks like a row. "
            "If the file has no header, leave that option out.",
        )
    return ()


def _first_cells(head: bytes, start: int, delimiter: str, read: ReadOptions) -> list[list[str]]:
    """The cells of the first few rows from `start` on. With no row, a list of no cells."""
    rows = (row.cells for row in first_rows(head, start, delimiter, read))
    if read.widths:
        lines = (it[0].decode(errors="replace").rstrip("\r\n") for it in LINE.finditer(head, start) if it[0].strip())
        rows = (FixedWidths(tuple(read.widths.values())).cells_of(line) for line in lines)
    return list(islice(rows, _ROWS_COMPARED)) or [[]]


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _option(read: ReadOptions) -> str:
    return "widths" if read.widths else "columns"
