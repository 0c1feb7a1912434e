"""Reads single records at the start of a delimited file, in Python, to find out how the file is laid out."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from tieout.formats.csv.dialect import ESCAPED_LETTERS
from tieout.formats.limits import MAX_HEAD_BYTES
from tieout.formats.options import ReadOptions

LINE = re.compile(rb"[^\r\n]*(?:\r{0,2}\n|\r)|[^\r\n]+")
_LINE_TO_A_FEED = re.compile(rb"[^\n]*\n|[^\n]+")
_STAND_IN, _INNER_RETURN = "\udffe", "\udfff"  # No decoded text has either.
_SAMPLED_ROWS = 100


@dataclass(frozen=True)
class HeadRecord:
    """The record that starts on some line, as read with one delimiter."""

    delimiter: str
    cells: list[str]
    line: int
    next_line: int
    start: int
    end: int
    is_too_long: bool = False
    """With one of the delimiters tried, a cell is longer than Python's csv module reads."""


def ends_lines_in_feeds(head: bytes, read: ReadOptions) -> bool:
    """Whether a CR alone ends no line. That is so in a file with escapes, since MySQL leaves a cell's CR as it is."""
    return read.escape is not None and b"\n" in head


def read_record(head: bytes, start: int, line: int, delimiter: str, read: ReadOptions) -> HeadRecord:
    ends, quote, escape = [start], read.quote_character, read.escape
    by_feeds, short = ends_lines_in_feeds(head, read), delimiter if len(delimiter) == 1 else _STAND_IN

    def lines() -> Iterator[str]:
        for match in (_LINE_TO_A_FEED if by_feeds else LINE).finditer(head, start):
            ends.append(match.end())
            text = match[0].decode(errors="replace")
            text = re.sub(r"\r(?!\r?\n)", _INNER_RETURN, text) if by_feeds else text
            if escape:
                pattern = f"{re.escape(escape)}(.)|{re.escape(delimiter)}"
                yield re.sub(pattern, lambda it: escape + ESCAPED_LETTERS.get(it[1], it[1]) if it[1] else short, text)
            else:
                yield text.replace(delimiter, short)

    try:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
        cells = next(csv.reader(lines(), delimiter=short, quotechar=quote or None, escapechar=escape, quoting=quoting))
    except csv.Error:  # A title can open a quote and never close it.
        cells = []
    if by_feeds or short != delimiter:
        cells = [cell.replace(short, delimiter).replace(_INNER_RETURN, "\r") for cell in cells]
    return HeadRecord(delimiter, cells, line, line + len(ends) - 1, start, ends[-1])


def first_rows(head: bytes, start: int, delimiter: str, read: ReadOptions) -> Iterator[HeadRecord]:
    """Some whole records from `start` on, without the empty ones."""

    def records(start: int) -> Iterator[HeadRecord]:
        while start < len(head) and (record := read_record(head, start, 1, delimiter, read)).end < MAX_HEAD_BYTES:
            start = record.end
            yield record

    return (it for it in islice(records(start), _SAMPLED_ROWS) if any(map(str.strip, it.cells)))


def rows_end_in_delimiter(head: bytes, start: int, delimiter: str, width: int, read: ReadOptions) -> bool:
    """Whether the rows have a delimiter after the last of their `width` cells too.

    The first must, and most of the others. None may have just `width` cells, unless `skip_last` drops it.
    """

    def has_one(row: HeadRecord) -> bool:
        is_last = head[row.start : row.end].rstrip(b"\r\n").endswith(delimiter.encode())
        return len(row.cells) == width + 1 and not row.cells[-1] and is_last

    sample = first_rows(head, start, delimiter, read)
    if not (first := next(sample, None)) or not has_one(first):
        return False
    rows = [first, *sample]
    rows = rows[: max(1, len(rows) - read.skip_last)]
    return 2 * sum(map(has_one, rows)) >= len(rows) and all(len(row.cells) != width for row in rows)
