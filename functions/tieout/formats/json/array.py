"""Rewrites a JSON array as JSON Lines, a chunk at a time.

Items are cut out as bytes and never parsed here, so numbers and escapes keep their spelling, and an item that is
broken inside is one failed row. The thread that reads the file only finds where the items end. Taking the white space
out of them is left to `compacted`, which any thread can run.
"""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from tieout.connectors.abilities import StoredFile
from tieout.errors import BadInput
from tieout.formats.columnar import vectors
from tieout.formats.columnar.bits import (
    Bits,
    bits_at,
    bits_of,
    bits_where,
    is_one_of,
    places_of,
    running_parity,
    without_bytes,
)
from tieout.formats.columnar.vectors import Bytes, Indices
from tieout.formats.json.back_to_back import is_back_to_back, item_too_long, one_to_a_line
from tieout.formats.json.structure import inside_strings, structure_of
from tieout.formats.limits import MAX_ROW_BYTES
from tieout.formats.options import ReadOptions
from tieout.formats.registry import detect_format
from tieout.formats.streams import CHUNK_BYTES, Chunks, chunks_of, closed_on_error, open_text, put_back, read_up_to

_WHITESPACE = b" \t\r\n"


def open_json(
    file: StoredFile, read: ReadOptions, concurrency: int = 1
) -> tuple[io.RawIOBase, Literal["item", "line"]]:
    """The file as a stream of JSON Lines, and the word for a row's place in it: "line", or else "item"."""
    with closed_on_error(open_text(file, read, concurrency)) as stream:
        if read.promised_lines:  # No array has lines around it.
            return stream, "line"
        head = read_up_to(stream, CHUNK_BYTES)
        text = head.lstrip(_WHITESPACE)
        if is_back_to_back(text):
            return Chunks(one_to_a_line(put_back(text, stream), file.location), stream), "item"
        if detect_format(file.location, read) == "jsonl":  # A broken first line is then a failed row like any other.
            return put_back(head, stream), "line"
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
        inside = inside_strings(data)
        ends, closed = _item_ends(data, inside)
        used = int(ends[-1]) + 1 if len(ends) else 0
        breaks = data[:used] == ord("\n")
        lines = data[:used] + breaks.view(np.uint8) * np.uint8(ord("\r") - ord("\n"))
        lines[ends] = ord("\n")
        has_blank = _has_blank(lines, ends)
        if closed and not items and len(ends) == 1 and has_blank:
            lines = lines[:0]
        elif has_blank or (bits_of(breaks) & inside[: -(-used // 64)]).any():
            near = f"after item {items:,} " if items else ""
            raise _corrupt(location, f"{near}has an empty item or an unclosed string")
        yield lines.tobytes()
        rest, items = text[used:], items + len(ends)
        if closed:
            after = chain([rest], chunks_of(stream))
            if text[used - 1 : used] != b"]" or any(more.strip(_WHITESPACE) for more in after):
                raise _corrupt(location, f"ends at item {items:,}, before the file does")
            return
        if len(rest) > MAX_ROW_BYTES:
            raise item_too_long(location, items + 1)
    raise _corrupt(location, f"is not closed after item {items:,}")


def _corrupt(location: str, fault: str) -> BadInput:
    return BadInput(f"{location}: the JSON array {fault}, so the file is cut short or corrupt. Get a whole copy.")


def _item_ends(data: Bytes, inside: Bits) -> tuple[Indices, bool]:
    """The position of the comma or bracket after each whole item, and whether the last one closes the array."""
    brackets, _, depths = structure_of(data, b"", inside)
    closing = brackets[depths < 0][:1]
    outermost = brackets[np.diff(depths > 0, prepend=False)]
    in_items = running_parity(bits_at(outermost, len(inside)))
    commas = places_of(bits_where(data, is_one_of(b","))[0] & ~(inside | in_items))
    return (np.append(commas[commas < closing[0]], closing), True) if len(closing) else (commas, False)


def _has_blank(lines: Bytes, ends: Indices) -> bool:
    suspects = np.flatnonzero(lines.take(ends - 1) <= ord(" "))
    texts = vectors.take(vectors.from_spans(lines, np.append(0, ends + 1)), suspects)
    return not vectors.lengths(pc.ascii_ltrim(texts, _WHITESPACE.decode())).all()


def compacted(lines: Bytes) -> Bytes:
    """An array's items, one to a line, without the white space between their tokens."""
    (gaps,) = bits_where(lines, is_one_of(b" \t\r"))
    if not gaps.any() or not (gaps := gaps & ~inside_strings(lines)).any():
        return lines
    # Closing the gap in `1 2` would turn a broken item into a valid one, so one space stays. The masks are taken as
    # long numbers: a bit that is added to the start of a gap is carried to the byte after it.
    (others,) = bits_where(lines, is_one_of(b"[]{},:\n"))
    spaces, words = (int.from_bytes(it.tobytes(), "little") for it in (gaps, ~(gaps | others)))
    if needed := ((words << 1 & spaces) + spaces & words) >> 1:
        staying = np.frombuffer(needed.to_bytes(gaps.nbytes, "little"), gaps.dtype)
        lines, gaps = lines.copy(), gaps ^ staying
        lines[places_of(staying)] = ord(" ")
    return without_bytes(lines, gaps)
