"""Reads the spellings that databases' own tools export, beyond the standard ones in `spelling`.

They count only where a cell meets a typed value. Each `read_` function returns None if the text is not one.
"""

import re
from typing import Any

from tieout.comparison.values.kinds import Cell, Kind, kind_of
from tieout.comparison.values.spelling import read_moment, read_span
from tieout.comparison.values.temporal import DAY, as_nanos

HEX = r"(?:\\|0)[xX](?:[0-9a-fA-F]{2})*|[xX]'(?:[0-9a-fA-F]{2})*'"
"""Binary data as PostgreSQL, MySQL and SQLite write it."""
INTERVAL = r"(-?\d{1,20}) days?(?: \+(\d[\d:.]*))?"
"""The intervals of PostgreSQL that `read_span` lacks: whole days, and negative days with a positive time."""

_HEX = re.compile(HEX)
_INTERVAL = re.compile(INTERVAL, re.ASCII)
_ARRAY_TOKEN = re.compile(r'[{},]|"((?:[^"\\]|\\.)*+)"|([^\s{},"\\]+)', re.ASCII | re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_MOST_DIMENSIONS = 6
_CLOCK_WITH_FRACTION = re.compile(r"(?:\d{4}-\d\d-\d\d |-?\d?)\d\d:\d\d:\d\d\.\d+", re.ASCII)
_LETTERS = {"t": True, "f": False}
_INFINITIES = {
    (kind, count * tick): word
    for kind, limit, tick in ((Kind.TIMESTAMP, 2**63, 1000), (Kind.DATE, 2**31, DAY))
    for count, word in ((limit - 1, "infinity"), (1 - limit, "-infinity"), (-limit, "-infinity"))
}


def exported_as(text: str, value: Any) -> bool:
    """Whether a database exports this value, which is no list or object, as this text."""
    kind = kind_of(value)
    if kind is Kind.BOOLEAN:
        return read_letter(text) is value
    if kind is Kind.BYTES:
        return bool(read_hex(text) == value)
    if kind is Kind.DURATION:
        return read_interval(text) == as_nanos(value)
    return (kind is Kind.TIMESTAMP or kind is Kind.DATE) and text == infinity_at(value)


def infinity_at(moment: Any) -> str | None:
    """The word for a date or timestamp at the very end of Parquet's range, which is how infinity is kept there."""
    return _INFINITIES.get((kind_of(moment), as_nanos(moment)))


def read_letter(text: str) -> bool | None:
    return _LETTERS.get(text)


def read_hex(text: str) -> bytes | None:
    return bytes.fromhex(text[2:].removesuffix("'")) if _HEX.fullmatch(text) else None


def read_interval(text: str) -> int | None:
    """The nanoseconds in a duration. Months and years have no fixed length, so an interval with those is none."""
    match = _INTERVAL.fullmatch(text)
    return read_span(f"{match[1]} days {match[2] or '0:00'}" if match else text)


def read_array(text: str) -> list[Any] | None:
    """A PostgreSQL array like `{1,NULL,"a b"}` as a list of cells and nulls, or of such lists."""
    if not (text.startswith("{") and text.endswith("}")):
        return None
    lists: list[list[Any]] = [[]]
    place, last = 0, ","
    while place < len(text):
        token = _ARRAY_TOKEN.match(text, place)
        if not token or (place and len(lists) == 1) or len(lists) > _MOST_DIMENSIONS + 1:
            return None
        mark, (quoted, bare), follows_item = token[0], token.groups(), last not in ("{", ",")
        if (mark in (",", "}")) != follows_item and last + mark != "{}":
            return None
        if mark == "{":
            lists.append([])
        elif mark == "}":
            closed = lists.pop()
            lists[-1].append(closed)
        elif quoted is not None:
            lists[-1].append(Cell(_ESCAPE.sub(r"\1", quoted)))
        elif bare:
            lists[-1].append(None if bare.upper() == "NULL" else Cell(bare))
        place, last = token.end(), mark
    return lists[0][0] if len(lists) == 1 else None


def same_time(x: str, y: str) -> bool:
    """Whether two texts spell one moment, or differ only in a fraction's last zeros, as MySQL's zero dates can."""
    first, second = read_moment(x), read_moment(y)
    if first is not None and second is not None:
        return as_nanos(first) == as_nanos(second)
    return without_idle_zeros(x) == without_idle_zeros(y)


def without_idle_zeros(text: str) -> str:
    return text.rstrip("0").removesuffix(".") if _CLOCK_WITH_FRACTION.fullmatch(text) else text
