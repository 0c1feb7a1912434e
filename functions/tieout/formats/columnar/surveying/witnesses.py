"""Picks the few values of a column that tell a survey all that the whole column would."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.formats.columnar.arrow_values import is_temporal
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.texts.numbers import digits_of
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.vectors import TEXT, Indices, flags, holding, lengths, matching, take

_SURE_DIGITS = 15
"""A double keeps any number of so many digits, unless it is extremely large or small."""
_SURE_EXPONENT = 300


def witnesses(column: Column, tag: Tag) -> Indices:
    """The rows to show, of a column whose values all have this tag. All of them where no few are known to do."""
    kind = column.array.type
    if tag is Tag.NUMBER:
        return _of_numbers(column.texts())
    if tag is not Tag.NULL and isinstance(column, TypedColumn) and is_temporal(kind) and kind != pa.date64():
        ticks = column.counts()
        return np.array([ticks.argmin(), ticks.argmax(), (ticks % 1000).argmax()])
    is_binary = pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind)
    is_alike = tag <= Tag.BOOLEAN or (isinstance(column, TypedColumn) and (is_binary or kind == pa.uuid()))
    return np.arange(1 if is_alike else len(column))


def _of_numbers(texts: pa.Array) -> Indices:
    """The widest on each side of the point, an integer, a fraction, and one that no double or no int64 holds."""
    sizes, points = lengths(texts), pc.find_substring(texts, ".").to_numpy()
    unusual = sizes > _SURE_DIGITS
    unusual[holding(texts, b"eEIN")] = True
    found = _of_long_numbers(take(texts, rows)) if len(rows := np.flatnonzero(unusual)) else rows
    found = rows[found]
    if unusual.all():
        return found
    is_fraction, is_integer = (points > 0) & ~unusual, (points < 0) & ~unusual
    if len(zeros := np.flatnonzero(flags(pc.equal(texts, pa.scalar("-0", TEXT))))):  # It is no integer.
        is_integer[zeros] = False
    wholes = (points - flags(pc.starts_with(texts, "-"))) * is_fraction
    return np.array(
        [*found, *zeros[:1], is_integer.argmax(), wholes.argmax(), ((sizes - points) * is_fraction).argmax()]
    )


def _of_long_numbers(texts: pa.Array) -> Indices:
    """For numbers that have many digits or an exponent, or are not finite."""
    odd = matching(texts, r"[IN]|[eE][+-]?\d{10}")
    found, rows = _one_of_each(texts, np.flatnonzero(odd)), np.flatnonzero(~odd)
    if not len(rows):
        return found
    texts = take(texts, rows)
    digits, doubles = digits_of(texts), texts.cast(pa.float64())
    size = np.abs(doubles.to_numpy())
    is_integer = np.ones(len(rows), np.bool_)
    is_integer[holding(texts, b".eE")] = False
    doubtful = np.flatnonzero((lengths(digits.significant) > _SURE_DIGITS) | (np.abs(digits.whole) > _SURE_EXPONENT))
    rounded = take(doubles, doubtful)
    rounded = pc.if_else(pc.is_finite(rounded), rounded, 0.0).cast(TEXT)
    changed = doubtful[flags(pc.not_equal(digits_of(rounded).significant, take(digits.significant, doubtful)))]
    at_the_limit = _one_of_each(texts, np.flatnonzero(is_integer & (size == 2.0**63)))
    widest = [
        digits.whole.argmax(),
        digits.scale.argmax(),
        is_integer.argmin(),
        np.where(is_integer, size, -1).argmax(),
    ]
    return np.append(found, rows[[*widest, *changed[:1], *at_the_limit]])


def _one_of_each(texts: pa.Array, rows: Indices) -> Indices:
    found: Indices = rows[np.unique(pc.dictionary_encode(take(texts, rows)).indices, return_index=True)[1]]
    return found
