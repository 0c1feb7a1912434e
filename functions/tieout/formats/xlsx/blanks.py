"""Turns errors like #N/A, and formulas with no saved value, into text. calamine reads all of them as empty cells."""

import io
import re
from collections.abc import Iterator
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from tieout.formats.streams import CHUNK_BYTES

_SIGN_OF_ONE = re.compile(rb' t="e"|f>(?:<[\w:]*v ?/>|<[\w:]*v></|</[\w:]*c>)')
_LONGEST_TAG = 1000
_ERROR = re.compile(rb'(<(?:\w+:)?c\b[^>]*? t=)"e"')
# With the type "str", an empty value is the formula's result.
_UNSAVED_FORMULA = re.compile(
    rb'<(\w+:|)c\b(?![^>]* t="str")([^>]*)><\1f\b[^>]*?(?:/>|>([^<]*)</\1f>)(?:<\1v ?/>|<\1v></\1v>)?</\1c>'
)
_TYPE = re.compile(rb' t="\w+"')


def with_blanks_spelled_out(archive: ZipFile) -> io.BytesIO | None:
    """The workbook with those cells as text, or None if it has none."""
    every_sheet = (name for name in archive.namelist() if "worksheets/" in name)
    sheets = {name for name in every_sheet if any(map(_SIGN_OF_ONE.search, overlapping_chunks(archive, name)))}
    if not sheets:
        return None
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in dict.fromkeys(archive.namelist()):
            xml = archive.read(name)
            if name in sheets:
                xml = _ERROR.sub(rb'\1"str"', _UNSAVED_FORMULA.sub(_as_text, xml))
            copy.writestr(name, xml)
    return content


def overlapping_chunks(archive: ZipFile, member: str | ZipInfo) -> Iterator[bytes]:
    tail = b""
    with archive.open(member) as xml:
        while chunk := xml.read(CHUNK_BYTES):
            yield tail + chunk
            tail = chunk[-_LONGEST_TAG:]


def _as_text(cell: re.Match[bytes]) -> bytes:
    prefix, attributes, formula = cell.groups(b"")
    value = b"<%sv>=%s</%sv>" % (prefix, formula, prefix)
    return b'<%sc%s t="str">%s</%sc>' % (prefix, _TYPE.sub(b"", attributes), value, prefix)
