"""Shows values as short text for people, without hiding anything that could be the difference."""

from bisect import bisect_left
from typing import Any

from tieout.comparison.values.exports import infinity_at
from tieout.comparison.values.json_text import dump_json, to_text
from tieout.comparison.values.kinds import MISSING, Document, Kind, kind_of

ABSENT = "(absent)"
_CONTEXT = 12


def printable(text: str) -> str:
    """The text with control characters and invisible marks escaped, so that they show and no terminal obeys them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def show(value: Any, width: int) -> str:
    return _clip(_spell(value), 0, width)


def show_pair(x: Any, y: Any, width: int) -> tuple[str, str]:
    """Two differing values as text of about `width` characters, cut so that their first difference is in view."""
    quoted = isinstance(x, str) != isinstance(y, str) and to_text(x) == to_text(y)
    first, second = _spell(x, quoted), _spell(y, quoted)
    shared = _shared_length(first, second)
    fits = max(len(first), len(second)) <= width or shared < width - _CONTEXT
    start = 0 if fits else shared - _CONTEXT
    return _clip(first, start, width), _clip(second, start, width)


def show_key(key: tuple[Any, ...] | list[Any]) -> str:
    return ", ".join(show(value, 40) for value in key)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _spell(value: Any, quoted: bool = False) -> str:
    if value is MISSING:
        return ABSENT
    if value is None:
        return "null"
    if isinstance(value, Document) and value.value is None:
        return "JSON null"
    if kind_of(value) in (Kind.TIMESTAMP, Kind.DATE):
        return infinity_at(value) or to_text(value)
    if isinstance(value, bytes | bytearray):
        return "0x" + value.hex()
    if isinstance(value, str) and (quoted or value in ("", "null", ABSENT) or value != value.strip()):
        return dump_json(value)
    return to_text(value)


def _shared_length(first: str, second: str) -> int:
    """How many characters both texts start with. It bisects, since a loop over a huge cell takes seconds."""
    return bisect_left(range(min(len(first), len(second))), True, key=lambda at: not second.startswith(first[: at + 1]))


def _clip(text: str, start: int, width: int) -> str:
    return "…" * (start > 0) + printable(text[start : start + width]) + "…" * (len(text) > start + width)
