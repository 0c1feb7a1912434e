"""Decides whether two values are equal: strictly, or loosely, as under `fuzzy` and for untyped cells."""

import re
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from tieout.comparison.values import exports, spelling
from tieout.comparison.values.json_text import document_of, retyped, to_text
from tieout.comparison.values.kinds import (
    MISSING,
    Cell,
    DatedText,
    Document,
    Kind,
    MarkedCell,
    content_of,
    is_blank,
    kind_of,
    same_number,
)
from tieout.comparison.values.spelling import GROUPED, Foreign, Notation, Respelled, currency_of
from tieout.comparison.values.temporal import as_nanos

SCALARS = frozenset({str, Cell, int, float, bool, bytes, type(None)})
"""Two values of one of these types are equal under every option if Python says so."""
_DATED = frozenset({Kind.TIMESTAMP, Kind.DATE, Kind.TIME})


@dataclass(frozen=True)
class Equality:
    trim: bool = False
    ignore_case: bool = False
    zoned: bool = False
    """Whether a side has a `timezone`. A date then has no one midnight, and so equals no timestamp."""

    def read(self, value: Any, notation: Notation) -> Any:
        """A key or top-level value made ready for `equal`: text is trimmed, and all is read in its side's notation."""
        if self.trim and isinstance(value, str):
            value = type(value)(value.strip()) if isinstance(value, Cell | DatedText) else value.strip()
        return value if notation.is_standard else notation.read(value)

    def fold(self, text: str) -> str:
        """The text as it is compared: without outer spaces under `trim`, and without case under `ignore_case`."""
        if self.trim:
            text = text.strip()
        return text.casefold() if self.ignore_case else text

    def are_unlike(self, x: Any, y: Any) -> bool:
        """Whether two values measure different things, like $5 and €5, so that no tolerance brings them together."""
        if isinstance(x, Respelled) and x.currency and currency_of(y) not in ("", x.currency):
            return True
        return self.zoned and spelling.day_meets_instant(x, y)

    def equal(self, x: Any, y: Any, fuzzy: bool) -> bool:
        if self.are_unlike(x, y):
            return False
        if isinstance(x, Document) or isinstance(y, Document):
            loose = fuzzy and type(x) is not type(y)
            return self.strictly_equal(x, y) or (loose and self.equal(content_of(x), content_of(y), fuzzy))
        if isinstance(x, Foreign) or isinstance(y, Foreign):
            return self._same_foreign(x, y) or self._same_foreign(y, x)
        if isinstance(x, str) and isinstance(y, str):
            return self._texts_equal(x, y, fuzzy)
        if fuzzy or _may_be_null(x) or _may_be_null(y):
            return self._loosely_equal(x, y)
        return self.strictly_equal(x, y)

    def strictly_equal(self, x: Any, y: Any) -> bool:
        if type(x) is type(y) and type(x) in SCALARS and x == y:
            return True
        kind = kind_of(x)
        if kind is not kind_of(y):
            return self._stands_for(x, y) or self._stands_for(y, x)
        if kind is Kind.TEXT:
            return self._same_text(x, y)
        if kind is Kind.NUMBER:
            return same_number(x, y)
        if kind is Kind.OBJECT:
            return x.keys() == y.keys() and all(map(self.strictly_equal, x.values(), map(y.get, x)))
        if kind is Kind.LIST:
            return len(x) == len(y) and all(map(self.strictly_equal, x, y))
        if kind is Kind.TIMESTAMP or kind is Kind.DURATION:
            return as_nanos(x) == as_nanos(y)
        return self._same_documents(x, y) if kind is Kind.DOCUMENT else bool(x == y)

    def _stands_for(self, x: Any, y: Any) -> bool:
        """Whether `x` is one of the few values that strictly equal a value of another kind, and `y` is that value."""
        if isinstance(x, Document):
            return self._holds(x, y)
        if isinstance(x, Cell) or (isinstance(x, DatedText) and kind_of(y) in _DATED):
            return self._spells(x, y)
        return isinstance(x, UUID) and isinstance(y, str) and self.fold(y) == str(x)

    def _holds(self, document: Document, value: Any) -> bool:
        """Whether a value that is no document is what the document holds, or is text that spells that."""
        if not isinstance(value, str):
            return value is not None and value is not MISSING and self.equal_as_written(content_of(document), value)
        spelled = document_of(value.original if isinstance(value, Respelled) else value)
        if spelled.value is MISSING and document.value is not MISSING:
            return not isinstance(value, Cell) and self.strictly_equal(document.value, str(value))
        return self._same_documents(document, spelled)

    def _same_documents(self, x: Document, y: Document) -> bool:
        return (x.value is MISSING) == (y.value is MISSING) and self.strictly_equal(content_of(x), content_of(y))

    def _same_text(self, x: str, y: str) -> bool:
        first, second = self.fold(x), self.fold(y)
        marked = isinstance(x, MarkedCell) or isinstance(y, MarkedCell)
        return first == second or (marked and exports.same_time(first, second))

    def _texts_equal(self, x: str, y: str, fuzzy: bool) -> bool:
        if self._same_text(x, y):
            return True
        if isinstance(x, Respelled) or isinstance(y, Respelled):
            return _same_number(x, y) or _same_moment(x, y) or self._same_original(x, y) or self._same_original(y, x)
        if fuzzy and isinstance(x, Cell) and isinstance(y, Cell):
            truth = spelling.read_boolean(x)
            return _same_number(x, y) or (truth is not None and truth is spelling.read_boolean(y))
        return False

    def _same_original(self, respelled: str, other: str) -> bool:
        """Whether text equals what `respelled` was before. So the list "1,2" equals itself despite a decimal comma."""
        return (
            isinstance(respelled, Respelled)
            and self.fold(respelled.original) == self.fold(other)
            and spelling.read_number(other) is None
            and spelling.read_moment(other) is None
            and not re.fullmatch(GROUPED, other)
        )

    def _same_foreign(self, foreign: Any, other: Any) -> bool:
        """Whether `other` is the same text, like the version "1.10", and the sides cannot mean two values by it."""
        if not (isinstance(foreign, Foreign) and isinstance(other, str)) or isinstance(other, Respelled):
            return False
        return self.fold(foreign) == self.fold(other) and (
            isinstance(other, Foreign) or (spelling.read_moment(other) is None and not re.fullmatch(GROUPED, other))
        )

    def _loosely_equal(self, x: Any, y: Any) -> bool:
        if is_blank(x) and is_blank(y):
            return True
        if isinstance(x, str):
            return self._spells(x, y)
        if isinstance(y, str):
            return self._spells(y, x)
        if {kind_of(x), kind_of(y)} == {Kind.BOOLEAN, Kind.NUMBER}:
            return same_number(x, y)
        return self.equal_as_written(x, y)

    def equal_as_written(self, x: Any, y: Any) -> bool:
        """Strict equality, except that a value that JSON lacks, like a date, equals the text written for it."""
        return self.strictly_equal(x, y) or self.strictly_equal(retyped(x, y), retyped(y, x))

    def _spells(self, text: str, value: Any) -> bool:
        if isinstance(text, Respelled) and kind_of(value) is Kind.BYTES:
            return False
        if self._spells_as_usual(text, value):
            return True
        if not isinstance(text, Cell):
            return False
        if kind_of(value) is Kind.LIST:
            return self.strictly_equal(exports.read_array(text), value)
        return exports.exported_as(text, value)

    def _spells_as_usual(self, text: str, value: Any) -> bool:
        kind = kind_of(value)
        if kind is Kind.NUMBER:
            return (number := spelling.read_number(text)) is not None and same_number(number, value)
        if kind is Kind.BOOLEAN:
            return spelling.read_boolean(text) is value
        if kind is Kind.TIMESTAMP:
            return (moment := spelling.read_moment(text)) is not None and as_nanos(moment) == as_nanos(value)
        if kind is Kind.DATE:
            return bool(spelling.read_moment(text) == value)
        if kind is Kind.TIME:
            return bool(spelling.read_time(text) == value) or text == to_text(value)
        if kind is Kind.DURATION:
            return spelling.read_span(text) == as_nanos(value)
        if kind is Kind.BYTES:
            return text == to_text(value)
        if kind is Kind.OBJECT or kind is Kind.LIST:
            return self.equal_as_written(spelling.read_structure(text), value)
        return kind is Kind.OTHER and self.fold(text) == self.fold(str(value))


def _may_be_null(value: Any) -> bool:
    """Whether a value is a cell of a file, where an empty one may stand for null."""
    return isinstance(value, Cell) and not isinstance(value, MarkedCell)


def _same_number(x: str, y: str) -> bool:
    first, second = spelling.read_number(x), spelling.read_number(y)
    return first is not None and second is not None and same_number(first, second)


def _same_moment(x: str, y: str) -> bool:
    first, second = spelling.read_moment(x), spelling.read_moment(y)
    return first is not None and second is not None and as_nanos(first) == as_nanos(second)
