"""Hashes each row's key. Keys that match get the same hash, and so do a few that do not."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.keys import SideName
from tieout.comparison.paths import FieldPath
from tieout.comparison.rules import Rules
from tieout.comparison.values.exports import HEX, INTERVAL
from tieout.comparison.values.kinds import MISSING
from tieout.comparison.values.spelling import COMMA_NUMBER, NUMBER
from tieout.engine.column_rules.coarse_texts import hex_as_base64, of_decimals, of_moments
from tieout.engine.column_rules.text_rules import MOMENT_OR_SPAN, case_folded, may_be_dates, plain_digits, trimmed
from tieout.formats.columnar.arrow_values import as_doubles, is_text
from tieout.formats.columnar.column import Column, Tag, distinct, is_textual
from tieout.formats.columnar.hashes import Hashes, combined, text_hashes
from tieout.formats.columnar.marks import has_marks, mark_of
from tieout.formats.columnar.shapes import CsvShape, JsonShape, Shape, TableShape
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.varied.column import each_variant, is_varied
from tieout.formats.columnar.vectors import (
    Indices,
    byte_set,
    first_bytes,
    matching,
    patched,
    take,
    text_array,
)
from tieout.formats.json.column import JsonColumn

_STARTS_A_VALUE = byte_set(b'0123456789+-.{["\\ \t\r\ntTfFnNiIxX')
_SPELLS_A_VALUE = rf'(?i)^(?:(?:{NUMBER}|true|false|t|f|null|{MOMENT_OR_SPAN}|{INTERVAL}|{HEX})\s*$|[\s{{\["])'


def coarse_hashes(columns: Sequence[Column], rules: Rules, side: SideName) -> Hashes:
    """Key hashes that are the same in every process, whatever types either side has. Spark deals rows by these."""
    return combined([_by_text(column, rules, side, loose=True) for column in columns])


class KeyHasher:
    """Hashes the keys of two known sides. Knowing their types makes it faster than `coarse_hashes`, and finer."""

    def __init__(self, rules: Rules, a: Shape, b: Shape) -> None:
        self._hashers = [
            _hasher(rules, (a, b), (ours, theirs))
            for ours, theirs in zip(rules.keys.paths["a"], rules.keys.paths["b"], strict=True)
        ]

    def __call__(self, columns: Sequence[Column], side: SideName) -> Hashes:
        return combined([hasher(column, side=side) for hasher, column in zip(self._hashers, columns, strict=True)])


def _hasher(rules: Rules, shapes: Sequence[Shape], paths: Sequence[FieldPath]) -> Callable[..., Hashes]:
    """The fastest hash function that suits one key field, which has these `paths` in A and B."""
    names = [path.name for path in paths]
    types = list(map(_type_of, shapes, names))
    for alike in (pa.types.is_integer, pa.types.is_timestamp, pa.types.is_date32, pa.types.is_floating):
        if all(map(alike, types)):
            return _by_bits
    standard = all(notation.is_standard for notation in rules.notations)
    in_folders = any(name in shape.untyped for shape, name in zip(shapes, names, strict=True))
    has_cells = in_folders or not all(isinstance(shape, JsonShape | TableShape) for shape in shapes)
    has_csv = in_folders or any(isinstance(shape, CsvShape) for shape in shapes)
    fuzzy = rules.options.fuzzy
    if all(is_text(kind) or mark_of(kind) == "dated" for kind in types):
        return partial(_by_text, rules=rules, loose=(fuzzy and has_csv) or not standard)
    outer = [_type_of(shape, path.steps[0]) for shape, path in zip(shapes, paths, strict=True)]
    marked = any(map(has_marks, (*types, *outer)))
    return partial(_by_text, rules=rules, loose=fuzzy or has_cells or marked or not standard)


def _type_of(shape: Shape, name: str) -> pa.DataType:
    schema = shape.fixed_schema()
    return schema.field(name).type if schema and name in schema.names else pa.null()


def _by_bits(column: TypedColumn, side: SideName) -> Hashes:
    kind = column.array.type
    if pa.types.is_floating(kind):
        doubles = as_doubles(column.array).fill_null(0).to_numpy()
        return np.where(np.isnan(doubles), np.nan, doubles + 0.0).view(np.uint64)  # One NaN, and no minus zero.
    if pa.types.is_integer(kind):
        hashes: Hashes = column.array.fill_null(0).to_numpy().astype(np.uint64)
        return hashes
    return (column.micros() if pa.types.is_timestamp(kind) else column.counts()).view(np.uint64)


def _by_text(column: Column, rules: Rules, side: SideName, loose: bool) -> Hashes:
    """Hash each value's canonical text. With `loose`, text hashes like the value that it spells, so "007" like 7."""
    if is_varied(column):
        return each_variant(partial(_by_text, rules=rules, side=side, loose=loose), column)
    if isinstance(column, JsonColumn) and plain_digits(column.array).all():
        return text_hashes(column.array)  # JSON allows no leading zeros, so these are already canonical.
    tags = column.tags()
    textual = is_textual(tags)
    settled, respelled = tags <= Tag.NULL, np.zeros(len(column), np.bool_)
    texts = pa.repeat(text_array([""])[0], len(column))
    if (textual | (tags == Tag.NUMBER)).any():
        texts = case_folded(trimmed(column.texts(), rules.options), rules.options)
        if loose:
            texts = hex_as_base64(texts, textual, rules.options)
        else:
            settled |= textual
        integers = np.flatnonzero(~settled & (tags <= Tag.NUMBER) & plain_digits(texts))
        if loose:
            for notation in rules.notations:
                respelled |= may_be_dates(texts, notation.date_format)
                if notation.decimal == ",":
                    respelled |= matching(texts, f"^{COMMA_NUMBER}$")
            integers = integers[~(respelled & textual)[integers]]
            settled[integers] = True
            settled[_ordinary(texts, np.flatnonzero(textual & ~settled & ~respelled))] = True
        settled[integers] = True
        texts = _without_zeros(texts, integers)
        if len(rows := np.flatnonzero(~settled & (tags <= Tag.NUMBER) & ~(respelled & textual))):
            found, coarse = of_decimals(take(texts, rows))
            texts, settled[rows[found]] = patched(texts, rows[found], coarse), True
    if len(rows := np.flatnonzero(~settled & (tags <= Tag.TIMESTAMP) & ~(respelled & textual))):
        found, coarse = of_moments(column.subset(rows), rules.options)
        texts, settled[rows[found]] = patched(texts, rows[found], coarse), True
    rest = np.flatnonzero(~settled)
    if len(rest):
        texts = patched(texts, rest, _coarse_texts(column.subset(rest), rules, side, loose))
    return text_hashes(texts)


def _without_zeros(texts: pa.Array, integers: Indices) -> pa.Array:
    padded = integers[(first_bytes(texts) == ord("0"))[integers]]
    return patched(texts, padded, pc.ascii_lpad(pc.ascii_ltrim(take(texts, padded), "0"), 1, "0"))


def _ordinary(texts: pa.Array, rows: Indices) -> Indices:
    """Those of `rows` whose text is only text: it spells no number, boolean, time or JSON."""
    doubtful = np.flatnonzero(_STARTS_A_VALUE[first_bytes(texts)[rows]])
    if not len(doubtful):
        return rows
    return np.delete(rows, doubtful[matching(take(texts, rows[doubtful]), _SPELLS_A_VALUE)])


def _coarse_texts(column: Column, rules: Rules, side: SideName, loose: bool) -> pa.Array:
    """Each value's canonical text, from the rules. That is slow, so it is done once for each distinct value."""

    def coarse(value: object) -> str:
        if value is MISSING:
            return ""
        (value,) = rules.keys.from_values([value], side)
        if isinstance(value, str) and not loose:
            return value.casefold() if rules.options.ignore_case else value
        return rules.keys.coarse(value)

    first, codes = distinct(column)
    return take(text_array(map(coarse, column.take(first).values())), codes)
