"""Finds where a large text file can be cut, so that each slice starts at a record and knows its line number.

A line break may lie inside a quoted cell, and only the text before it can tell. So each range of the file is
scanned for both cases at once, and the scans are then chained from the start of the file.
"""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np

from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import open_file
from tieout.formats.csv.cells import rest_of_quoted
from tieout.formats.limits import MAX_ROW_BYTES
from tieout.formats.parts import TextSeams
from tieout.formats.streams import CHUNK_BYTES


class Cut(NamedTuple):
    offset: int
    line: int


@dataclass(frozen=True)
class ByteRange:
    """The lines of a file that start at or after `start`, and before `end`."""

    file: StoredFile
    start: int
    end: int
    seams: TextSeams
    first_row: int = 0
    """Where the file's first row starts."""


@dataclass(frozen=True)
class Scan:
    """What a range holds, for both answers to whether it starts in a quoted cell. Lines count from its first."""

    lines: int
    first_record: dict[bool, Cut]
    ends_quoted: dict[bool, bool]


class _Quoting:
    """Follows quotes through text. A quote opens a cell only at its start, and is otherwise text, as in `5" nail`."""

    def __init__(self, delimiter: str, quote: str) -> None:
        self.quote = quote.encode()
        mark = re.escape(self.quote)
        rest = rest_of_quoted(quote) + mark
        inside_cell = rb"[^\n" + re.escape(delimiter.encode()) + rb"]"
        quoted = rb"(?<=%s)%s|%s%s" % (inside_cell, mark, mark, rest)
        self._unquoted_at_end = re.compile(rb"(?:[^%s]++|%s)*+" % (mark, quoted))
        self._closing = re.compile(rest)
        self.rest_of_record = re.compile(rb"%s(?:[^%s\n]++|%s)*+\n" % (rest, mark, quoted))

    def ends_quoted(self, lines: bytes, starts_quoted: bool) -> bool:
        closing = self._closing.match(lines) if starts_quoted else None
        if starts_quoted and not closing:
            return True
        return not self._unquoted_at_end.fullmatch(lines, closing.end() if closing else 0)


def scan(span: ByteRange) -> Scan:
    quoting = _Quoting(span.seams.delimiter, span.seams.quote) if span.seams.quote else None
    first_record: dict[bool, Cut] = {}
    quoted = {False: False, True: True}
    lines = 0
    for offset, text in _whole_lines(span):
        first_record.setdefault(False, Cut(offset, 0))
        if quoting and quoting.quote in text:
            plain = span.seams.skeleton(np.frombuffer(text, np.uint8)).tobytes() if span.seams.skeleton else text
            if True not in first_record and (rest := quoting.rest_of_record.match(plain)):
                first_record[True] = Cut(offset + rest.end(), lines + text.count(b"\n", 0, rest.end()))
            after = {before: quoting.ends_quoted(plain, before) for before in set(quoted.values())}
            quoted = {at_start: after[before] for at_start, before in quoted.items()}
        lines += text.count(b"\n")
    return Scan(lines, first_record, quoted)


def cuts_from(scans: Iterable[Scan], first_line: int) -> Iterator[Cut]:
    """Where the first record of each range starts, if it has one. The first range must start at a record."""
    quoted, line = False, first_line
    for found in scans:
        if cut := found.first_record.get(quoted):
            yield Cut(cut.offset, line + cut.line)
        quoted, line = found.ends_quoted[quoted], line + found.lines


def _whole_lines(span: ByteRange) -> Iterator[tuple[int, bytes]]:
    escape = span.seams.escape.encode()
    with io.BufferedReader(open_file(span.file, concurrency=2)) as stream:
        if span.start > span.first_row:
            stream.seek(max(0, span.start - 2))
            _to_line_end(stream.read(span.start - stream.tell()), stream, escape)
        else:
            stream.seek(span.first_row)
        while (offset := stream.tell()) < span.end and (text := stream.read(min(CHUNK_BYTES, span.end - offset))):
            yield offset, _to_line_end(text, stream, escape)


def _to_line_end(text: bytes, stream: IO[bytes], escape: bytes) -> bytes:
    """The text, and what follows it in the stream up to a line feed that has no escape before it.

    A line that passes the limit is cut short here. The slice that it starts in is refused when it is read.
    """
    pieces, end, room = [text], text[-2:], 2 * MAX_ROW_BYTES
    while (not end.endswith(b"\n") or (escape and end == escape + b"\n")) and (more := stream.readline(room)):
        pieces.append(more)
        end, room = (end + more[-2:])[-2:], room - len(more)
    return b"".join(pieces)
