"""Turns a few changed cells into Python's values, cutting long ones down to the part around their difference."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from tieout.comparison.values.display import WIDEST_KEY, abridged, spell
from tieout.comparison.values.json_text import to_text
from tieout.comparison.values.kinds import MISSING
from tieout.engine.write.samples import fit_for_samples
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.sizes import row_sizes
from tieout.formats.columnar.vectors import Indices
from tieout.formats.json.column import JsonColumn

_TOO_LARGE = "(too large to show)"


def excerpts(x: Column, y: Column, rows: Indices, width: int) -> Iterator[tuple[Any, Any, bool]]:
    """The rows' two values, and whether either was cut. Text and structures of over `width` characters are."""
    for ours, theirs in zip(_values(x.take(rows), width), _values(y.take(rows), width), strict=True):
        if _is_long(ours, width) or _is_long(theirs, width):
            yield *_around_difference(ours, theirs, width), True
        else:
            yield ours, theirs, ours is _TOO_LARGE or theirs is _TOO_LARGE


def short_key(value: Any) -> Any:
    """One part of a key, or if it is long, the text that the report shows for it."""
    if not isinstance(value, str | bytes | dict | list | tuple):
        return value
    text = spell(value)
    return value if (short := abridged(text, WIDEST_KEY)) == text else short


def _values(column: Column, width: int) -> list[Any]:
    """The values, with text in place of each that is too long. A long structure is never built just to be cut."""
    if column.array.nbytes <= width:
        return column.values()
    long = row_sizes(pa.record_batch([column.array], ["value"])) > width
    if not long.any():
        return column.values()
    short = iter(column.take(np.flatnonzero(~long)).values())
    return [_long_value(column.take(np.array([row])), width) if it else next(short) for row, it in enumerate(long)]


def _long_value(column: Column, width: int) -> Any:
    if isinstance(column, JsonColumn) and column.rough_tags()[0] >= Tag.OBJECT:
        text = column.array[0].as_py()
        return text if len(text) > width else column.values()[0]
    is_nested = pa.types.is_nested(column.array.type)
    if is_nested and not fit_for_samples(pa.record_batch([column.array], ["value"]))[0]:
        return _TOO_LARGE
    (value,) = column.values()
    return text if value is not MISSING and len(text := _text_of(value)) > width else value


def _text_of(value: Any) -> str:
    """Binary is in hexadecimal, as it is where the report shows it whole."""
    return spell(value) if isinstance(value, bytes | bytearray) else to_text(value)


def _is_long(value: Any, width: int) -> bool:
    return isinstance(value, str) and len(value) > width


def _around_difference(x: Any, y: Any, width: int) -> tuple[Any, Any]:
    ours, theirs = (np.frombuffer(_text_of(it).encode("utf-32-le", "surrogatepass"), np.uint32) for it in (x, y))
    shared = min(len(ours), len(theirs))
    unequal = ours[:shared] != theirs[:shared]
    start = max(0, (int(unequal.argmax()) if unequal.any() else shared) - width // 4)

    def cut(value: Any) -> Any:
        if not (_is_long(value, width) or (start and value is not None and value is not MISSING)):
            return value
        text = _text_of(value)
        return "…" * (start > 0) + text[start : start + width] + "…" * (len(text) > start + width)

    return cut(x), cut(y)
