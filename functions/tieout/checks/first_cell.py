"""Judges the first cell of a query's result. It is a row value, so nothing that leaves here shows it."""

import re
from datetime import timedelta
from numbers import Number

from tieout.checks.conditions import Verdict
from tieout.errors import SourceMisconfigured

# Zeros also as MySQL writes a date or a time: 0000-00-00 00:00:00.
_SPELLS_NO = re.compile(r"false|[-+]?\.?0[-0.: ]*(e[-+]?\d+)?")
_MAY_MEAN_NO = frozenset({"", "f", "n", "no", "off", "null", "none", "nan", "\\n"})
# Databases send these as text, and one like {f} or [0] holds a refusal.
_LIST_OR_RECORD = re.compile(r"[\[{(].*[\]})]", re.DOTALL)


def judge_cell(cell: object) -> Verdict:
    """Ready unless the cell is missing, null, 0 or false. Raises SourceMisconfigured if it may be meant as one."""
    if _means_yes(cell):
        return Verdict(True, "its first cell is not null, 0 or false")
    return Verdict(False, "it gives no row, or its first cell is null, 0 or false")


def _means_yes(cell: object) -> bool:
    if isinstance(cell, bytes | bytearray | memoryview):
        data = bytes(cell)
        # MySQL sends a BIT as its bytes, and some expressions as the bytes of their text.
        return False if data and not any(data) else _text_means_yes(data.decode("latin-1"))
    if isinstance(cell, str):
        return _text_means_yes(cell)
    if cell != cell:
        raise _unclear("not a number")
    return bool(cell) if isinstance(cell, Number | timedelta) else cell is not None


def _text_means_yes(text: str) -> bool:
    word = text.strip().strip('"').casefold()  # A JSON string comes with its quotes.
    if word in _MAY_MEAN_NO:
        raise _unclear("text that is empty, or that could stand for a refusal")
    if _LIST_OR_RECORD.fullmatch(word):
        raise _unclear("a list or a record")
    return not _SPELLS_NO.fullmatch(word)


def _unclear(what: str) -> SourceMisconfigured:
    return SourceMisconfigured(
        f"Its first cell is {what}, so it is unclear whether the data is ready. "
        "Make the query give a count or a truth value, like: select status = 'done' from loads"
    )
