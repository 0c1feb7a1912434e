"""Chooses a column's Arrow type. SQLite lets any column hold any value, so that takes all of its values."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from tieout.connectors.databases.text_columns import TextKind, blob_text, marked

_BY_AFFINITY: tuple[tuple[str, type], ...] = (
    ("INT", int),
    ("CHAR|CLOB|TEXT", str),
    ("BLOB", bytes),
    ("REAL|FLOA|DOUB", float),
)
_PLAIN_TYPES = {int: pa.int64(), float: pa.float64(), bytes: pa.binary()}
_SURROGATE = re.compile("[\udc80-\udcff]")
_quote = json.JSONEncoder(ensure_ascii=False).encode


@dataclass
class SqliteColumn:
    name: str
    declared: str
    classes: set[type] = field(default_factory=set)
    """The types of the values so far."""
    has_broken_text: bool = False

    def see(self, values: Sequence[Any], any_text: bool) -> None:
        self.classes.update(map(type, values))
        if any_text and not self.has_broken_text:
            self.has_broken_text = bool(_SURROGATE.search("".join([it for it in values if type(it) is str])))

    def settled(self) -> tuple[pa.Field, Callable[[Sequence[Any]], pa.Array]]:
        """The field that holds all the values seen, and a function that makes an array of some."""
        classes = self.classes - {type(None)} or self._declared_classes()
        if mark := self._mark_for(classes):
            is_text = classes == {str} and mark != "mixed"
            spell = None if is_text else str if mark == "cell" else _literal
            return pa.field(self.name, pa.string(), metadata=marked(mark)), lambda values: _texts(values, spell)
        kind = _PLAIN_TYPES[next(iter(classes))] if classes else pa.null()
        return pa.field(self.name, kind), lambda values: pa.array(values, kind)

    def _mark_for(self, classes: set[type]) -> TextKind | None:
        """The declared type decides where the values allow it, so that a column's type stays the same each night."""
        if self.has_broken_text:
            return "mixed"
        if self._is("BOOL") and classes <= {int, str}:
            return "cell"
        if classes == {str}:
            return "cell" if self._is("DATE|TIME|UUID|JSON") else "dated"
        if classes == {int, float} or (self._is("NUM|DEC|MONEY") and classes <= {int, float}):
            return "number"
        return "mixed" if len(classes) > 1 else None

    def _declared_classes(self) -> set[type]:
        """What a column of nothing but nulls would hold. A view declares BLOB for an expression, which says nothing."""
        return next(({kind} - {bytes} for words, kind in _BY_AFFINITY if self._is(words)), set())

    def _is(self, words: str) -> bool:
        return re.search(words, self.declared, re.IGNORECASE) is not None


def _texts(values: Sequence[Any], spell: Callable[[Any], str] | None) -> pa.Array:
    return pa.array([None if it is None else spell(it) for it in values] if spell else values, pa.string())


def _literal(value: int | float | str | bytes) -> str:
    if isinstance(value, str):
        return _quote(value) if value.isascii() or not _SURROGATE.search(value) else json.dumps(value)
    if isinstance(value, bytes):
        return blob_text(value)
    return repr(value).replace("inf", "Infinity")
