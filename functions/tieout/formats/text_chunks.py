"""Cuts a stream of text into chunks of whole records, for CSV and JSON Lines."""

import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import open_file
from tieout.errors import BadInput
from tieout.formats.blocks import Reading
from tieout.formats.columnar.bits import places_where
from tieout.formats.columnar.vectors import Bytes, Indices, Mask
from tieout.formats.csv.cells import LINE_FEED, QUOTE_ADVICE
from tieout.formats.dropped_lines import last_line_in
from tieout.formats.limits import MAX_ROW_BYTES
from tieout.formats.parts import Opening
from tieout.formats.streams import CHUNK_BYTES, Chunks, chunks_of, put_back, read_up_to, text_start
from tieout.settings import format_size

Quoting = Callable[[Bytes], Mask | None]
Advice = Callable[[Bytes], tuple[str, str]]
"""From a record that never ends to the cause, and a fix that suits it as a sentence."""

OPEN_QUOTE = "a quote is never closed"

_PAGE_BYTES, _SAMPLED_BYTES = 4099, 64  # The start of each page is looked at. A prime keeps out of step with the rows.
_LINE_COST, _CELL_COST = 64, 6
_WHOLE_LINE = re.compile(rb"[^\r\n]*(?:\r{0,2}\n|\r)?")


@dataclass(frozen=True)
class Chunk:
    data: Bytes
    """Whole records, the last of which ends in LF too."""
    breaks: Indices
    """Where the line feeds are."""
    inside: Mask | None
    """Which bytes lie inside quoted cells, or None if none do."""
    first_line: int
    read_again: Callable[[], Bytes] | None
    trailer: int = 0
    """How many records at its end `skip_last` drops, not counting empty ones."""
    trailer_after: int = 0
    """How many more it drops in later chunks."""
    is_unended: bool = False
    """The file ends here without a line end, so the last LF was added."""

    def lines_at(self, places: Indices) -> list[int]:
        lines: list[int] = (self.first_line + np.searchsorted(self.breaks, places)).tolist()
        return lines


def text_chunks(
    stream: io.RawIOBase,
    reading: Reading,
    quoting: Quoting,
    count: Callable[[Chunk], int],
    delimiter: str = ",",
    advice: Advice = lambda _: (OPEN_QUOTE, QUOTE_ADVICE),
) -> Iterator[Chunk]:
    """The stream's chunks. `quoting` marks the bytes in quoted cells, and `count` counts records that are not empty."""
    # Promised lines go before records are cut, since they need not follow the rows' rules, such as those for quotes.
    offset = 0
    if "first_line" in reading.promised and reading.first_line == 1:
        head = read_up_to(stream, CHUNK_BYTES)
        offset = len(head) - len(rows := _WHOLE_LINE.sub(b"", head, count=1))
        stream, reading = put_back(rows, stream), replace(reading, first_line=2)
    if "trailer" in reading.promised and reading.skip_last:
        stream, reading = Chunks(_without_last_line(stream), stream), replace(reading, skip_last=0)
    chunks = _cut(stream, reading, quoting, delimiter, offset, advice)
    return _without_last(chunks, reading.skip_last, count) if reading.skip_last else chunks


def _without_last_line(stream: io.RawIOBase) -> Iterator[bytes]:
    held = b""
    for chunk in chunks_of(stream):
        text = held + chunk
        start = last_line_in(text).start
        # What is this long is no trailer. The reader refuses it, and names its line.
        start = len(text) if len(text) - start > MAX_ROW_BYTES else start
        yield text[:start]
        held = text[start:]


def _cut(
    stream: io.RawIOBase, reading: Reading, quoting: Quoting, delimiter: str, offset: int, advice: Advice
) -> Iterator[Chunk]:
    line, rest, ended = reading.first_line, np.zeros(0, np.uint8), False
    while not ended:
        size = min(max(reading.block_bytes, 2 * len(rest)), MAX_ROW_BYTES + 1)
        data, ended = _fill(stream, rest, size)
        is_unended = ended and len(data) > 0 and data[-1] != LINE_FEED
        if is_unended:
            data = np.append(data, np.uint8(LINE_FEED))
        # The last chunk may end in a line feed that the file lacks.
        read_again = None if ended else reading.read_again
        inside, start = quoting(data), 0
        for looked_to, stop in pairwise([0, *_light_stops(data, delimiter, reading.block_bytes)]):
            breaks = places_where(data[looked_to:stop], LINE_FEED)
            record_ends = breaks if inside is None else breaks[~inside[looked_to:stop][breaks]]
            if not len(record_ends):
                continue
            end = looked_to + int(record_ends[-1]) + 1
            if start < looked_to:
                breaks = np.append(np.flatnonzero(data[start:looked_to] == LINE_FEED), breaks + (looked_to - start))
            breaks = breaks[: np.searchsorted(breaks, end - start)]
            again = partial(read_again, offset, end - start) if read_again else None
            quoted = None if inside is None else inside[start:end]
            yield Chunk(data[start:end], breaks, quoted, line, again, is_unended=is_unended and end == len(data))
            start, offset, line = end, offset + end - start, line + len(breaks)
        rest = data[start:]
        if len(rest) > MAX_ROW_BYTES:
            hint = "Check its line ends." if inside is None else "Check whether {}. {}".format(*advice(rest))
            raise BadInput(
                f"{reading.location}, line {line}: the row is longer than the limit of "
                f"{format_size(MAX_ROW_BYTES)}. {hint}"
            )
    if len(rest):
        cause, fix = advice(rest)
        raise BadInput(
            f"{reading.location}, line {line}: {cause}, so the file is cut short or corrupt. Get a whole copy. {fix}"
        )


def _light_stops(data: Bytes, delimiter: str, block_bytes: int) -> list[int]:
    """Where to cut the data so that no chunk takes much more memory to work on than a block of usual rows does.

    Every line and every cell has its place in several arrays, which for tiny ones outweigh the text many times over.
    """
    pages = data[: len(data) - len(data) % _PAGE_BYTES].reshape(-1, _PAGE_BYTES)[:, :_SAMPLED_BYTES]
    lines, cells = pages == LINE_FEED, pages == ord(delimiter)
    scale, most = _PAGE_BYTES // _SAMPLED_BYTES, 2 * max(block_bytes, _PAGE_BYTES)
    if scale * (_LINE_COST * np.count_nonzero(lines) + _CELL_COST * np.count_nonzero(cells)) <= most:
        return [len(data)]
    costs = np.cumsum(scale * (_LINE_COST * lines.sum(axis=1) + _CELL_COST * cells.sum(axis=1)))
    return [*(np.flatnonzero(np.diff(costs // most, prepend=0)) * _PAGE_BYTES).tolist(), len(data)]


def rereader(file: StoredFile, opening: Opening, skipped: int = 0) -> Callable[[int, int], Bytes] | None:
    """A reader of the text after `skipped` bytes, or None unless it is plain and local. Such rows need no spilling."""
    start = text_start(file, opening.read) if opening.may_read_again and "://" not in file.at_hand.location else None
    return None if start is None else partial(_stored_bytes, file, start + skipped)


def _stored_bytes(file: StoredFile, start: int, offset: int, length: int) -> Bytes:
    with open_file(file) as stream:
        stream.seek(start + offset)
        return _fill(stream, np.zeros(0, np.uint8), length)[0]


def _fill(stream: io.RawIOBase, rest: Bytes, size: int) -> tuple[Bytes, bool]:
    data = np.frombuffer(pa.allocate_buffer(size), np.uint8)
    filled = len(rest)
    data[:filled] = rest
    while filled < size:
        count = stream.readinto(data[filled:].data)
        if not count:
            return data[:filled].copy(), True
        filled += count
    return data, False


def _without_last(chunks: Iterator[Chunk], unwanted: int, count: Callable[[Chunk], int]) -> Iterator[Chunk]:
    """The chunks with their last `unwanted` records marked as the trailer. Holds back just enough of them to tell."""
    held: deque[tuple[Chunk, int]] = deque()
    records = 0
    for chunk in chunks:
        if own := count(chunk):
            held.append((chunk, own))
            records += own
        while held and records - held[0][1] >= unwanted:
            records -= held[0][1]
            yield held.popleft()[0]
    for chunk, own in held:
        records -= own
        yield replace(chunk, trailer=min(own, unwanted - records), trailer_after=records)
