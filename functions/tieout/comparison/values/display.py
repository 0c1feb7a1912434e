"""Shows values as short text for people, without hiding anything that could be the difference."""

from bisect import bisect_left
from typing import Any
from zlib import crc32

from tieout.comparison.values.exports import infinity_at
from tieout.comparison.values.json_text import dump_json, to_text
from tieout.comparison.values.kinds import MISSING, Document, Kind, kind_of

ABSENT = "(absent)"
_CONTEXT = 12
_KEY_WIDTH = 40
WIDEST_KEY = 160
"""How much of one part of a key the report shows."""
_ADDED_BY_ABRIDGING = len("… #12345678")
_WIDE_SPACE = "\u3000"
_JOINERS_AND_MARKS = "\u200c\u200d\u200e\u200f\u061c"


def printable(text: str) -> str:
    """The text with control characters and invisible marks escaped, so that they show and no terminal obeys them."""
    if text.isprintable():
        return text
    return "".join(escape_of(char) if needs_escape(text, at) else char for at, char in enumerate(text))


def needs_escape(text: str, at: int) -> bool:
    """Whether a character would not show, and is no ordinary part of the writing around it.

    Japanese has its own space, and Persian, Arabic and emoji need joiners and direction marks. None of those can
    reverse other text, as an override does.
    """
    char = text[at]
    if char in _JOINERS_AND_MARKS:
        return not any(it.isprintable() and not it.isascii() for it in text[max(at - 1, 0) : at + 2])
    return not char.isprintable() and char != _WIDE_SPACE


def escape_of(char: str) -> str:
    return char.encode("unicode_escape").decode()


def show_pair(x: Any, y: Any, width: int) -> tuple[str, str]:
    """Two differing values as text of about `width` characters, cut so that their first difference is in view."""
    first, second = spell_pair(x, y)
    shared = shared_length(first, second)
    fits = max(len(first), len(second)) <= width or shared < width - _CONTEXT
    start = 0 if fits else shared - _CONTEXT
    return _clip(first, start, width), _clip(second, start, width)


def show_key(key: tuple[Any, ...] | list[Any]) -> str:
    return ", ".join(printable(abridged(spell(value), _KEY_WIDTH)) for value in key)


def abridged(text: str, width: int) -> str:
    """A long text as its two ends and a checksum of the whole, so that two which differ never look the same.

    A text that is abridged already stays as it is.
    """
    if len(text) <= width + _ADDED_BY_ABRIDGING:
        return text
    return f"{text[: width // 2]}…{text[-width // 2 :]} #{crc32(text.encode(errors='surrogatepass')):08x}"


def start_of(text: str, width: int) -> str:
    """The first `width` characters, and "…" if there are more."""
    return text[:width] + "…" * (len(text) > width)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spell_pair(x: Any, y: Any) -> tuple[str, str]:
    """Two differing values in full. Text is in quotes where the other value would be written the same."""
    quoted = isinstance(x, str) != isinstance(y, str) and to_text(x) == to_text(y)
    return spell(x, quoted), spell(y, quoted)


def spell(value: Any, quoted: bool = False) -> str:
    """A value in full, and not yet `printable`."""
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


def shared_length(first: str, second: str) -> int:
    """How many characters both texts start with. It bisects, since a loop over a huge cell takes seconds."""
    return bisect_left(range(min(len(first), len(second))), True, key=lambda at: not second.startswith(first[: at + 1]))


def _clip(text: str, start: int, width: int) -> str:
    return "…" * (start > 0) + printable(text[start : start + width]) + "…" * (len(text) > start + width)
