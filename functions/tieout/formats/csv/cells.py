"""Cutting CSV bytes into cells, and joining cells into CSV. A quote is special only at the start of a cell."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.formats.columnar import vectors
from tieout.formats.columnar.bits import (
    Bits,
    bits_of,
    bits_where,
    is_one_of,
    mask_of,
    moved_up,
    places_of,
    running_parity,
)
from tieout.formats.columnar.vectors import Bytes, Indices, Mask, gather, joined, patched, spans, take

LINE_FEED = ord("\n")
RETURN = ord("\r")
STANDARD_QUOTE = '"'
QUOTE_ADVICE = 'If quotes are plain text in this file, set its `quote` to "none".'


def rest_of_quoted(quote: str) -> bytes:
    """A pattern for what follows a cell's opening quote, up to its closing one."""
    return rb"(?:[^%(q)s]++|%(q)s%(q)s)*+" % {b"q": re.escape(quote.encode())}


def inside_quotes(data: Bytes, delimiter: str, quote: str = STANDARD_QUOTE) -> Mask | None:
    """Marks the bytes inside quoted cells, or gives None if there are no quotes. `data` starts at a record."""
    if not quote or not (quotes := bits_where(data, is_one_of(quote.encode()))[0]).any():
        return None
    inside = running_parity(quotes)
    at_start = moved_up(cell_end_bits(data, delimiter, None) | quotes, first=True)
    if not (quotes & inside & ~at_start).any():
        return mask_of(inside, len(data))
    # A quote within an unquoted cell, as in 5" disk, opens nothing. So counting quotes fails, and a pattern is needed.
    mark = re.escape(quote.encode())
    cell = rb"%s(?<![^\n%s]%s)%s(%s|\Z)" % (mark, re.escape(delimiter.encode()), mark, rest_of_quoted(quote), mark)
    toggles = np.zeros(len(data) + 1, np.bool_)
    toggles[[place for it in re.finditer(cell, data.data) for place in (it.start(), it.start(1))]] = True
    return mask_of(running_parity(bits_of(toggles)), len(data))


def cell_ends(data: Bytes, delimiter: str, inside: Mask | None) -> Indices:
    """Where the delimiter or line feed after each cell is."""
    return places_of(cell_end_bits(data, delimiter, inside))


def cell_end_bits(data: Bytes, delimiter: str, inside: Mask | None) -> Bits:
    (marks,) = bits_where(data, is_one_of(bytes([ord(delimiter), LINE_FEED])))
    return marks if inside is None else marks & ~bits_of(inside)


def cells_between(data: Bytes, starts: Indices, ends: Indices, quote: str = STANDARD_QUOTE) -> pa.Array:
    if not quote or not (quoted := data[starts] == ord(quote)).any():
        return gather(data, starts, ends)
    cells = gather(data, starts + quoted, ends - quoted)
    rows = vectors.holding(cells, quote.encode())  # A doubled quote, or text after the closing one.
    rows = rows[quoted[rows]]
    if not len(rows):
        return cells
    raw = gather(data, starts[rows], ends[rows])
    # In a cell like "Big" sale, the quotes were never meant as CSV's.
    mark = re.escape(quote)
    well_formed = vectors.matching(raw, f"^{mark}(?:[^{mark}]|{mark}{mark})*{mark}$")
    return patched(cells, rows, pc.if_else(well_formed, pc.replace_substring(take(cells, rows), 2 * quote, quote), raw))


def cells_of(records: pa.Array, delimiter: str, quote: str = STANDARD_QUOTE) -> pa.Array:
    """All the cells of some records, one record after another."""
    data, _ = spans(records)
    ends = cell_ends(data, delimiter, inside_quotes(data, delimiter, quote))
    return cells_between(data, np.append(0, ends[:-1] + 1), ends, quote)


def with_standard_quotes(records: pa.Array, delimiter: str, quote: str) -> pa.Array:
    """Records of equal width that were written with another quote, or none, as standard CSV.

    Everything after the reader, the outputs included, then needs to know only one kind of quote.
    """
    if quote == STANDARD_QUOTE or not len(rows := vectors.holding(records, (STANDARD_QUOTE + quote).encode())):
        return records
    cells = cells_of(take(records, rows), delimiter, quote)
    width = len(cells) // len(rows)
    columns = [take(cells, np.arange(index, len(cells), width)) for index in range(width)]
    return patched(records, rows, csv_lines(columns, delimiter))


def csv_lines(columns: Sequence[pa.Array], delimiter: str) -> pa.Array:
    cells = [csv_cells(texts, delimiter) for texts in columns]
    return ended(joined(*cells, separator=delimiter), len(columns))


def csv_cells(texts: pa.Array, delimiter: str) -> pa.Array:
    """The texts, in quotes where they need them."""
    return _quoted(texts, vectors.holding(texts, b'"\r\n' + delimiter.encode()))


def ended(records: pa.Array, width: int) -> pa.Array:
    """Records of `width` cells as lines. Without quotes, a row of empty cells would read as no row."""
    empty = np.flatnonzero(vectors.lengths(records) < width)
    return joined(patched(records, empty, joined('""', take(records, empty))), "\n")


def _quoted(texts: pa.Array, rows: Indices) -> pa.Array:
    if not len(rows):
        return texts
    return patched(texts, rows, joined('"', pc.replace_substring(take(texts, rows), '"', '""'), '"'))
