"""Rewrites a JSON array as JSON Lines, a chunk at a time.

Items are cut out as bytes and never parsed here, so numbers and escapes keep their spelling, and an item that is
broken inside is one failed row.
"""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Literal

import numpy as np

from tieout.connectors.abilities import StoredFile
from tieout.errors import BadInput
from tieout.formats.columnar.vectors import Bytes, Indices, mask_of
from tieout.formats.json.structure import inside_strings
from tieout.formats.limits import MAX_ROW_BYTES
from tieout.formats.options import ReadOptions
from tieout.formats.registry import detect_format
from tieout.formats.streams import CHUNK_BYTES, Chunks, chunks_of, closed_on_error, open_text, put_back, read_up_to
from tieout.settings import format_size

_WHITESPACE = b" \t\r\n"
_OTHER, _SPACE, _OPEN, _CLOSE, _COMMA, _COLON = range(6)
_KINDS = np.zeros(256, np.uint8)
for _kind, _characters in ((_SPACE, _WHITESPACE), (_OPEN, b"[{"), (_CLOSE, b"]}"), (_COMMA, b","), (_COLON, b":")):
    _KINDS[list(_characters)] = _kind


def open_json(
    file: StoredFile, read: ReadOptions, concurrency: int = 1
) -> tuple[io.RawIOBase, Literal["item", "line"]]:
    """The file as a stream of JSON Lines, and the word for a row's place in it: "item" in an array, else "line"."""
    with closed_on_error(open_text(file, read, concurrency)) as stream:
        if detect_format(file.location, read) == "jsonl":  # A broken first line is then a failed row like any other.
            return stream, "line"
        head = read_up_to(stream, CHUNK_BYTES)
        text = head.lstrip(_WHITESPACE)
        if text.startswith(b"["):
            return Chunks(_lines(put_back(text[1:], stream), file.location), stream), "item"
        # Spark, Athena and others give JSON Lines the extension .json.
        if not text or (text.startswith(b"{") and not _spans_lines(text)):
            return put_back(head, stream), "line"
        raise BadInput(
            f"{file.location}: the file is neither a JSON array nor JSON Lines. "
            "Rows must be objects, in one top-level array or one to a line."
        )


def _spans_lines(text: bytes) -> bool:
    first, _, rest = text.partition(b"\n")
    return bool(rest.strip()) and not first.rstrip().endswith(b"}") and not rest.startswith(b"{")


def _lines(stream: io.RawIOBase, location: str) -> Iterator[bytes]:
    """The items after an array's opening bracket, one a line. Each round starts at an item, so it carries no state."""
    rest, items = b"", 0
    while chunk := read_up_to(stream, max(CHUNK_BYTES, len(rest))):
        text = rest + chunk
        data = np.frombuffer(text, np.uint8)
        kinds = _KINDS[data]
        kinds[mask_of(inside_strings(data), len(data))] = _OTHER
        ends, closed = _item_ends(kinds)
        used = int(ends[-1]) + 1 if len(ends) else 0
        lines = _compact(data[:used], kinds[:used], ends)
        if closed and not items and lines == b"\n":
            lines = b""
        elif lines.count(b"\n") != len(ends) or lines.startswith(b"\n") or b"\n\n" in lines:
            near = f"after item {items:,} " if items else ""
            raise _corrupt(location, f"{near}has an empty item or an unclosed string")
        yield lines
        rest, items = text[used:], items + len(ends)
        if closed:
            after = chain([rest], chunks_of(stream))
            if text[used - 1 : used] != b"]" or any(more.strip(_WHITESPACE) for more in after):
                raise _corrupt(location, f"ends at item {items:,}, before the file does")
            return
        if len(rest) > MAX_ROW_BYTES:
            raise BadInput(
                f"{location}, item {items + 1}: the row is over the limit of {format_size(MAX_ROW_BYTES)}. "
                "Look for an unclosed quote or bracket."
            )
    raise _corrupt(location, f"is not closed after item {items:,}")


def _corrupt(location: str, fault: str) -> BadInput:
    return BadInput(f"{location}: the JSON array {fault}, so the file is cut short or corrupt. Get a whole copy.")


def _item_ends(kinds: Bytes) -> tuple[Indices, bool]:
    """The position of the comma or bracket after each whole item, and whether the last one closes the array."""
    marks = np.flatnonzero((kinds >= _OPEN) & (kinds <= _COMMA))
    marked = kinds[marks]
    depth = np.cumsum((marked == _OPEN).astype(np.int8) - (marked == _CLOSE), dtype=np.int32)
    commas = marks[(marked == _COMMA) & (depth == 0)]
    closing = marks[depth < 0][:1]
    return (np.append(commas[commas < closing[0]], closing), True) if len(closing) else (commas, False)


def _compact(data: Bytes, kinds: Bytes, ends: Indices) -> bytes:
    lines = data.copy()
    lines[ends] = ord("\n")
    keep = kinds != _SPACE
    edges = np.flatnonzero(np.diff(keep, prepend=True))
    gap_starts, gap_ends = edges[0::2], edges[1::2]
    # Closing the gap in `1 2` would turn a broken item into a valid one.
    needed = gap_starts[(gap_starts > 0) & (kinds[gap_starts - 1] == _OTHER) & (kinds[gap_ends] == _OTHER)]
    lines[needed], keep[needed] = ord(" "), True
    return bytes(lines[keep])
