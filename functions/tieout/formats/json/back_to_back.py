"""Rewrites JSON objects with no line ends between them, as Amazon Data Firehose writes them, as JSON Lines."""

import io
import re
from collections.abc import Iterator

import numpy as np

from tieout.errors import BadInput
from tieout.formats.columnar.bits import bits_of
from tieout.formats.columnar.vectors import from_spans, joined, spans
from tieout.formats.json.structure import inside_strings, structure_of
from tieout.formats.limits import MAX_ROW_BYTES
from tieout.formats.streams import CHUNK_BYTES, read_up_to
from tieout.settings import format_size

_NEXT_OBJECT = re.compile(rb"\}[ \t]*\{")


def is_back_to_back(text: bytes) -> bool:
    """Whether the object that starts the text has another after it on the same line."""
    line = text[: text.find(b"\n")] if b"\n" in text else text
    if not line.startswith(b"{") or not _NEXT_OBJECT.search(line):
        return False
    brackets, _, depths = structure_of(np.frombuffer(line, np.uint8), b"")
    return any(_NEXT_OBJECT.match(line, int(end)) for end in brackets[depths == 0][:1])


def one_to_a_line(stream: io.RawIOBase, location: str) -> Iterator[bytes]:
    """The objects, one a line. Each round starts at an object, so it carries no state."""
    rest, items = b"", 0
    while chunk := read_up_to(stream, max(CHUNK_BYTES, len(rest))):
        text = rest + chunk
        data = np.frombuffer(text, np.uint8)
        inside = inside_strings(data)
        brackets, _, depths = structure_of(data, b"", inside)
        ends = np.append(0, brackets[depths == 0] + 1)
        whole = data[: ends[-1]]
        if depths.min(initial=0) < 0:
            raise _corrupt(location, items + int(np.count_nonzero(depths[: np.argmax(depths < 0)] == 0)))
        if b"\n" in text:
            breaks = whole == ord("\n")
            if (bits_of(breaks) & inside[: -(-len(whole) // 64)]).any():
                raise _corrupt(location, items)
            whole = np.where(breaks, np.uint8(ord("\r")), whole)
        yield spans(joined(from_spans(whole, ends), "\n"))[0].tobytes()
        rest, items = text[ends[-1] :], items + len(ends) - 1
        if len(rest) > MAX_ROW_BYTES:
            raise item_too_long(location, items + 1)
    if rest.strip():
        raise _corrupt(location, items)


def item_too_long(location: str, item: int) -> BadInput:
    return BadInput(
        f"{location}, item {item}: the row is over the limit of {format_size(MAX_ROW_BYTES)}. "
        "Look for an unclosed quote or bracket."
    )


def _corrupt(location: str, items: int) -> BadInput:
    near = f"after item {items:,}, " if items else ""
    return BadInput(
        f"{location}: {near}a JSON object is not whole, so the file is cut short or corrupt. Get a whole copy."
    )
