"""Turns errors like #N/A, and formulas with no saved value, into text. calamine reads all of them as empty cells."""

import re
from collections.abc import Iterable

_NO_VALUE_AFTER_FORMULA = re.compile(rb"f>(?:<[\w:]*v ?/>|<[\w:]*v></|</[\w:]*c>)")
_ERROR = re.compile(rb'(<(?:\w+:)?c\b[^>]*? t=)"e"')
# With the type "str", an empty value is the formula's result.
_UNSAVED_FORMULA = re.compile(
    rb'<(\w+:|)c\b(?![^>]* t="str")([^>]*)><\1f\b[^>]*?(?:/>|>([^<]*)</\1f>)(?:<\1v ?/>|<\1v></\1v>)?</\1c>'
)
_TYPE = re.compile(rb' t="\w+"')


def has_such_cells(chunks: Iterable[bytes]) -> bool:
    return any(b' t="e"' in xml or _NO_VALUE_AFTER_FORMULA.search(xml) for xml in chunks)


def spelled_out(xml: bytes) -> bytes:
    """Some rows of a sheet, with those cells as text."""
    return _ERROR.sub(rb'\1"str"', _UNSAVED_FORMULA.sub(_as_text, xml)) if has_such_cells([xml]) else xml


def _as_text(cell: re.Match[bytes]) -> bytes:
    prefix, attributes, formula = cell.groups(b"")
    value = b"<%sv>=%s</%sv>" % (prefix, formula, prefix)
    return b'<%sc%s t="str">%s</%sc>' % (prefix, _TYPE.sub(b"", attributes), value, prefix)
