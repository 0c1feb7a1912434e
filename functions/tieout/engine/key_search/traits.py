"""Judges from a field's name and some of its values how likely it is to identify a row on another day too."""

import re
from enum import IntEnum

import numpy as np
import pyarrow as pa

from tieout.formats.columnar.vectors import matching

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_OF_KEYS = frozenset({"id", "key", "pk", "uuid", "guid", "sku", "isin", "cusip", "ean", "gtin", "upc", "isbn"})
_OF_CODES = frozenset({"code", "no", "nr", "num", "number", "ref", "reference", "identifier", "email", "symbol"})
_OF_AMOUNTS = frozenset(
    {"price", "amount", "amt", "total", "cost", "balance", "qty", "quantity", "stock", "count", "value", "score"}
)
_OF_POSITIONS = frozenset({"row", "line", "index", "seq", "record"})
_FRACTION = r"^\s*[-+(]?[$€£]?[\d,. ']*[.,]\d+(?:[eE][-+]?\d+)?\)?\s*$"
_TIME = r"^\s*(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4})(?:$|[T ]\d)"
_PACKED_DATE = r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?$"
_WHOLE = r"^-?\d{1,18}$"


class Trait(IntEnum):
    """What a field seems to hold, with the best for a key first."""

    ID = 0
    CODE = 1
    TEXT = 2
    WHOLE_NUMBER = 3
    TIME = 4
    AMOUNT = 5
    ROW_NUMBER = 6


def is_named_like_a_key(name: str) -> bool:
    return _last_word(name) in _OF_KEYS | _OF_CODES and "@" not in name


def trait_of(name: str, texts: pa.Array) -> Trait:
    """`texts` are the field's values in the first rows of a side."""
    word, is_whole = _last_word(name), bool(matching(texts, _WHOLE).all())
    is_position = not _OF_POSITIONS.isdisjoint(map(str.lower, _WORD.findall(name)))
    if is_whole and (is_position or not is_named_like_a_key(name)) and _counts_the_rows(texts):
        return Trait.ROW_NUMBER
    if is_named_like_a_key(name):
        return Trait.ID if word in _OF_KEYS else Trait.CODE
    if matching(texts, f"{_TIME}|{_PACKED_DATE}").all() or (is_whole and word in ("at", "time", "timestamp", "ts")):
        return Trait.TIME
    fractions = matching(texts, _FRACTION)
    is_numeric = (fractions | matching(texts, _WHOLE)).all()
    if is_numeric and (fractions.any() or word in _OF_AMOUNTS):
        return Trait.AMOUNT
    return Trait.WHOLE_NUMBER if is_whole else Trait.TEXT


def _last_word(name: str) -> str:
    """That of `order_id`, `orderId` and `Order ID` is "id"."""
    return str(["", *_WORD.findall(name)][-1]).lower()


def _counts_the_rows(texts: pa.Array) -> bool:
    numbers = texts.cast(pa.int64()).to_numpy()
    return len(numbers) > 1 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
