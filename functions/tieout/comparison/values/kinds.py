"""The values that rows hold.

Besides the classes here and in `temporal` they are None, bool, int, float, Decimal, str, bytes, date, datetime, time,
timedelta, UUID, list and dict.
A float stands for its shortest spelling, so the double 0.1 is the decimal 0.1. A timestamp with no zone is in UTC.
"""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, auto
from functools import cache
from typing import Any, Self

from tieout.comparison.values.temporal import FarDate, Span, TimeOfDay, Timestamp

Row = dict[str, Any]

_LONGEST_PLAIN_INTEGER = 40


class Missing(Enum):
    MISSING = auto()


MISSING = Missing.MISSING
"""Stands for a field that a row does not have, which is not the same as null."""


class Cell(str):
    """Text from a file that has no types, such as CSV."""

    __slots__ = ()


class FolderCell(Cell):
    """Text from a folder's name, like the 1 of `shop=1`. Unlike a plain Cell, it can stand in a row of typed values."""

    __slots__ = ()


class MarkedCell(Cell):
    """A database's value that has no other type here. It is never null, and equals other spellings of its moment."""

    __slots__ = ()


class DatedText(str):
    """Text from a database that has no types for dates and times, so that it also equals the one that it spells."""

    __slots__ = ()


@dataclass(frozen=True)
class Document:
    """A value of a database's JSON column. The document `null` is a value like any other."""

    text: str
    value: Any
    """What the text holds. MISSING if it cannot be read, as when it nests too deeply. It then compares as text."""

    def __str__(self) -> str:
        return self.text


class Number(Decimal):
    """A JSON number that neither int nor float would write back as it was spelled."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)


class Kind(Enum):
    """What strict equality means by a value's type."""

    ABSENT = auto()
    NULL = auto()
    BOOLEAN = auto()
    NUMBER = auto()
    TEXT = auto()
    BYTES = auto()
    TIMESTAMP = auto()
    DATE = auto()
    TIME = auto()
    DURATION = auto()
    LIST = auto()
    OBJECT = auto()
    DOCUMENT = auto()
    OTHER = auto()


# In this order, since a bool is an int and a datetime is a date.
_KINDS: tuple[tuple[type | tuple[type, ...], Kind], ...] = (
    (Missing, Kind.ABSENT),
    (type(None), Kind.NULL),
    (bool, Kind.BOOLEAN),
    ((int, float, Decimal), Kind.NUMBER),
    (str, Kind.TEXT),
    ((bytes, bytearray), Kind.BYTES),
    ((datetime, Timestamp), Kind.TIMESTAMP),
    ((date, FarDate), Kind.DATE),
    ((time, TimeOfDay), Kind.TIME),
    ((timedelta, Span), Kind.DURATION),
    ((list, tuple), Kind.LIST),
    (dict, Kind.OBJECT),
    (Document, Kind.DOCUMENT),
)


@cache
def _kind_of_type(python_type: type) -> Kind:
    return next((kind for types, kind in _KINDS if issubclass(python_type, types)), Kind.OTHER)


def kind_of(value: object) -> Kind:
    python_type: type = type(value)
    return _kind_of_type(python_type)


def content_of(value: Any) -> Any:
    """What a document holds, and any other value as it is."""
    if not isinstance(value, Document):
        return value
    return value.text if value.value is MISSING else value.value


def is_blank(value: object) -> bool:
    return value is None or value is MISSING or (isinstance(value, str | list | tuple) and not value)


def as_decimal(number: int | float | Decimal) -> Decimal:
    return Decimal(float.__repr__(number)) if isinstance(number, float) else Decimal(number)


def same_number(x: int | float | Decimal, y: int | float | Decimal) -> bool:
    if type(x) is type(y) and not isinstance(x, Decimal):
        return x == y or (x != x and y != y)
    x, y = as_decimal(x), as_decimal(y)
    return x.is_nan() and y.is_nan() if x.is_nan() or y.is_nan() else x == y


def canonical_number(number: int | float | Decimal) -> str:
    """One spelling for each number. Integers of ordinary size are their plain digits."""
    if type(number) is int and number.bit_length() < 128:
        return str(number)
    exact = as_decimal(number)
    negative, digit_values, exponent = exact.as_tuple()
    if not isinstance(exponent, int):
        return "NaN" if exact.is_nan() else str(exact)
    if not exact:
        return "0"
    digits = "".join(map(str, digit_values))
    significant = digits.rstrip("0")
    exponent += len(digits) - len(significant)
    plain = 0 <= exponent <= _LONGEST_PLAIN_INTEGER - len(significant)
    return "-" * negative + significant + ("0" * exponent if plain else f"e{exponent}")
