"""Finds the values that two sides' notations may read differently. Any other value equals itself, unread."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.rules import Rules
from tieout.comparison.values.spelling import Notation
from tieout.engine.column_rules.comparable import converts
from tieout.engine.column_rules.date_formats import date_format_of
from tieout.engine.column_rules.outlines import Outlines
from tieout.engine.column_rules.text_rules import may_group_thousands, trimmed
from tieout.engine.column_rules.time_check import MAY_BE_A_TIME
from tieout.formats.columnar.column import Column, PickledColumn, Tag, is_textual
from tieout.formats.columnar.vectors import Mask, byte_set, first_bytes, flags, holding, matching, take, text_array

_MARKS_AN_AMOUNT = b"$)\xc2\xd6\xd8\xe0\xe1\xe2\xef"
"""The first bytes of currency signs and of the Unicode minus, and a bracket."""
_AMBIGUOUS_AMOUNT = r"^\D*\d{1,3}[.,]\d{3}\D*$"
_SIGNS = byte_set(b"+-")
_STARTS_A_YEAR = byte_set(b"0123456789+-")


def has_two_meanings(column: Column, rules: Rules) -> Mask:
    a, b = rules.notations
    if isinstance(column, PickledColumn):
        return column.present()
    if a.timezone != b.timezone and any(converts(it, column.array.type) for it in (a, b)):
        return column.present()
    tags = column.tags()
    doubtful = is_textual(tags)
    if a.factor != b.factor:
        scaled: Mask = doubtful | (tags == Tag.NUMBER)
        return scaled
    if len(rows := np.flatnonzero(doubtful)):
        outlines = Outlines(trimmed(column.subset(rows).texts(), rules.options))
        found = _as_numbers(outlines, a, b) | _as_dates(outlines, a, b)
        if nulls := a.null ^ b.null:
            found |= _among(outlines, text_array(nulls))
        doubtful[rows] = found | bool(a.factor and a.spelling != b.spelling)
    return doubtful


def _among(outlines: Outlines, texts: pa.Array) -> Mask:
    found: Mask = np.isin(outlines.lengths, Outlines(texts).lengths, kind="sort")
    if len(rows := np.flatnonzero(found)):
        found[rows] = flags(pc.is_in(take(outlines.texts, rows), texts))
    return found


def _as_numbers(outlines: Outlines, a: Notation, b: Notation) -> Mask:
    found = np.zeros(len(outlines.texts), np.bool_)
    if (a.decimal, a.thousands) == (b.decimal, b.thousands) or not (outlines.holds(",") or outlines.holds(".")):
        return found
    if a.decimal != b.decimal or any(it.thousands in (",", ".") and outlines.holds(it.thousands) for it in (a, b)):
        found = may_group_thousands(outlines.texts)
    if a.thousands or b.thousands:
        marked = _SIGNS[outlines.data.take(outlines.offsets[1:] - 1, mode="clip")]
        marked[holding(outlines.texts, _MARKS_AN_AMOUNT if outlines.data.max() > 0x7F else b"$)")] = True
        if len(rows := np.flatnonzero(marked)):
            found[rows] |= matching(take(outlines.texts, rows), _AMBIGUOUS_AMOUNT)
    return found


def _as_dates(outlines: Outlines, a: Notation, b: Notation) -> Mask:
    found = np.zeros(len(outlines.texts), np.bool_)
    if (a.date_format, a.timezone) == (b.date_format, b.timezone):
        return found
    for notation in (a, b):
        if notation.date_format:
            found |= date_format_of(notation.date_format).may_read(outlines)
        if not notation.reads_iso_dates:
            found |= outlines.matching(MAY_BE_A_TIME)
    if a.timezone != b.timezone and outlines.holds(":"):
        found |= (outlines.lengths >= len("2026-03-02 08:30")) & _STARTS_A_YEAR[first_bytes(outlines.texts)]
    return found
