"""Reads and rewrites the XML inside a workbook, a piece at a time."""

import io
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from tieout.formats.streams import CHUNK_BYTES
from tieout.stopping import stop_if_abandoned

_LONGEST_TAG = 1000
_ROW_END = re.compile(rb"</(?:\w+:)?row>")


def overlapping_chunks(archive: ZipFile, member: str | ZipInfo) -> Iterator[bytes]:
    tail = b""
    for chunk in _chunks(archive, member):
        yield tail + chunk
        tail = chunk[-_LONGEST_TAG:]


def rewritten(archive: ZipFile, changes: Mapping[str, Callable[[bytes], bytes]]) -> io.BytesIO:
    """A copy of the workbook, in which each of these sheets has gone through its function, some rows at a time."""
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in dict.fromkeys(archive.namelist()):
            chunks = _chunks(archive, name)
            with copy.open(name, "w") as member:
                for piece in map(changes[name], _whole_rows(chunks)) if name in changes else chunks:
                    member.write(piece)
    content.seek(0)
    return content


def member_of(archive: ZipFile, sheet: str) -> str | None:
    """The name of the file that holds a sheet. None if the workbook is not laid out in the usual way."""
    with suppress(KeyError, ValueError, ParseError):
        (entry,) = (
            it for it in fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet") if it.get("name") == sheet
        )
        (link,) = (value for key, value in entry.items() if key.endswith("}id"))
        (target,) = (
            it.attrib["Target"] for it in fromstring(archive.read("xl/_rels/workbook.xml.rels")) if it.get("Id") == link
        )
        name = posixpath.join("/xl", target)[1:]
        if [it.casefold() for it in archive.namelist()].count(name.casefold()) == 1:
            return archive.getinfo(name).filename
    return None


def _chunks(archive: ZipFile, member: str | ZipInfo) -> Iterator[bytes]:
    with archive.open(member) as xml:
        while chunk := xml.read(CHUNK_BYTES):
            stop_if_abandoned()
            yield chunk


def _whole_rows(chunks: Iterator[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    for chunk in chunks:
        if end := _ROW_END.search(chunk):
            yield b"".join([*held, chunk[: end.end()]])
            held, chunk = [], chunk[end.end() :]
        held.append(chunk)
    yield b"".join(held)
