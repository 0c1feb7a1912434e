"""Reads what can be known of a file without parsing it: its first and last lines, and its checksums."""

import codecs
import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, field

from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import open_file
from tieout.engine.read.promises.matching import plain_lines
from tieout.errors import BadInput
from tieout.formats.dropped_lines import first_line_in, last_line_in
from tieout.formats.options import ReadOptions
from tieout.formats.streams import chunks_of, open_text, read_up_to, text_start
from tieout.settings import format_size
from tieout.stopping import stop_if_abandoned

MAX_LINE_BYTES = 100_000
"""The longest first line, and the longest trailer with the padding after it."""
MAX_CONTROL_BYTES = 10_000_000


@dataclass(frozen=True)
class Look:
    """What is wanted of one file. Spark sends it to an executor."""

    file: StoredFile
    read: ReadOptions
    lines: Sequence[str] = ()
    """Of "first_line" and "trailer"."""
    digests: Sequence[str] = field(default=(), kw_only=True)


def evidence_of(look: Look) -> dict[str, str]:
    """The text of each wanted line, and each wanted digest in hex. A line that the file lacks is left out."""
    return _digests(look.file, look.digests) if look.digests else _lines(look)


def _digests(file: StoredFile, names: Sequence[str]) -> dict[str, str]:
    hashes = {name: hashlib.new(name, usedforsecurity=False) for name in names}
    with open_file(file, concurrency=2) as stream:
        for chunk in chunks_of(stream):
            stop_if_abandoned()
            for it in hashes.values():
                it.update(chunk)
    return {name: it.hexdigest() for name, it in hashes.items()}


def _lines(look: Look) -> dict[str, str]:
    lines: dict[str, bytes] = {}
    with open_text(look.file, look.read) as stream:
        head = read_up_to(stream, MAX_LINE_BYTES + 1)
        is_whole, rows_start = len(head) <= MAX_LINE_BYTES, 0
        if "first_line" in look.lines:
            first = first_line_in(head)
            lines["first_line"], rows_start = head[first], first.stop
            if first.stop > MAX_LINE_BYTES:
                raise _too_long(look.file, "first line")
        if "trailer" in look.lines:
            tail = head[rows_start:] if is_whole else _tail(look, head, stream)
            last = last_line_in(tail)
            lines["trailer"] = tail[last]
            if not last.start and not is_whole:
                raise _too_long(look.file, "last line")
    return {option: line.decode(errors="replace").rstrip(" \t\x1a\0") for option, line in lines.items() if line.strip()}


def _tail(look: Look, head: bytes, rest: io.RawIOBase) -> bytes:
    """As many bytes as `head` has, from the end of the text. Only plain UTF-8 can be read from its end."""
    if text_start(look.file, look.read) is not None:
        with open_file(look.file) as stored:
            stored.seek(look.file.size - len(head))
            return read_up_to(stored, len(head))
    tail = head
    for chunk in chunks_of(rest):
        stop_if_abandoned()
        tail = (tail + chunk[-len(head) :])[-len(head) :]
    return tail


def _too_long(file: StoredFile, line: str) -> BadInput:
    return BadInput(
        f"{file.location}: the {line} is longer than {format_size(MAX_LINE_BYTES)}, so it is no line of control "
        "totals. Get a whole copy, and check its line ends."
    )


def control_text(file: StoredFile, read: ReadOptions) -> str:
    """A control file's text. Another program often writes it, so the side's `encoding` is only the last resort."""
    if file.size > MAX_CONTROL_BYTES:
        raise BadInput(
            f"{file.location}: a control file may have up to {format_size(MAX_CONTROL_BYTES)}. "
            "Check that `control` names the right file."
        )
    with open_file(file) as stream:
        content = read_up_to(stream, file.size)
    is_marked = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_marked else read.encoding if b"\0" in content else "utf-8-sig")
    except UnicodeError:
        text = content.decode(read.encoding, "replace")
    return plain_lines(text)
