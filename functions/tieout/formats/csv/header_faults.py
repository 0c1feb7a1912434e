"""Errors for a CSV header that cannot be read because of a limit or a quote, and not a missing key."""

import csv
import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from tieout.errors import BadInput
from tieout.formats.csv.cells import QUOTE_ADVICE, inside_quotes
from tieout.formats.csv.dialect import Dialect
from tieout.formats.csv.doubts import swallowing_rows
from tieout.formats.header_names import missing_keys
from tieout.formats.limits import MAX_HEAD_BYTES
from tieout.formats.options import ReadOptions
from tieout.settings import format_size

_MOST_LINES_TRIED = 100
_REST_OF_LINE = re.compile(rb"[^\r\n]*")


def line_with_keys(text: bytes, delimiters: Sequence[str], quote: str, keys: Sequence[str]) -> range | None:
    """Where the first line with every key name as a cell lies. It parses few lines, so it can search a long text."""
    if not keys:
        return None
    marks = "".join(delimiters)
    name, edges, padding = (re.escape(it.encode()) for it in (keys[0].strip(), f"{marks}\r\n", f"{quote} "))
    as_a_cell = rb"(?i)(?<![^%s])[%s]*+%s[%s]*+(?![^%s])" % (edges, padding, name, padding, edges)
    for found in islice(re.finditer(as_a_cell, text), _MOST_LINES_TRIED):
        start = max(text.rfind(end, 0, found.start()) for end in b"\r\n") + 1
        (line,) = islice(_REST_OF_LINE.finditer(text, start), 1)
        cells = re.split("|".join(map(re.escape, delimiters)), line[0].decode(errors="replace"))
        if not missing_keys((cell.strip(quote) for cell in cells), keys):
            return range(*line.span())
    return None


def header_too_far(location: str) -> BadInput:
    return BadInput(
        f"{location}: the header does not end within the file's first {format_size(MAX_HEAD_BYTES)}, which is the "
        "limit for it and its title rows together. Remove the text above the header, or shorten its names."
    )


def header_name_too_long(place: str) -> BadInput:
    return BadInput(
        f"{place}: a name in the header is longer than the limit of {csv.field_size_limit():,} characters. "
        f"Shorten it, or look for a quote that is never closed. {QUOTE_ADVICE}"
    )


def refuse_rows_in_header(header: bytes, delimiter: str, read: ReadOptions, place: str) -> None:
    """Raises BadInput if a stray quote makes rows part of a column's name, since messages would then show them."""
    data = np.frombuffer(header.rstrip(b"\r\n") + b"\n", np.uint8)
    dialect = Dialect(delimiter, read.quote_character, read.escape or "")
    data, delimiter = dialect.skeleton(data), dialect.skeleton_delimiter
    inside = inside_quotes(data, delimiter, read.quote_character)
    if inside is None:
        return
    if inside[-1]:
        raise BadInput(f"{place}: a quote in the header is never closed. Correct the header. {QUOTE_ADVICE}")
    width = data.tobytes().splitlines()[0].count(delimiter.encode()) + 1
    if read.quote is None and width > 1 and len(swallowing_rows(data, inside, delimiter, width, odd_line_ends=True)):
        raise BadInput(
            f"{place}: a quoted name in the header holds lines that look like whole rows. {QUOTE_ADVICE} "
            """If the name is right, set quote = '"' to confirm."""
        )
