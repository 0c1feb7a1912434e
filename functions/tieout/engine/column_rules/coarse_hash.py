"""Hashes one key field so that values that could match, however loosely, hash alike.

The hash depends only on the text that `Keys.coarse` gives for a value, but that text is seldom made: a number or a time
is hashed straight from its comparable form.
"""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.keys import SIDES, SideName
from tieout.comparison.rules import Rules
from tieout.comparison.values.exports import HEX
from tieout.comparison.values.kinds import MISSING
from tieout.comparison.values.spelling import NUMBER, STANDARD
from tieout.engine.column_rules.binary_texts import as_base64, from_hex
from tieout.engine.column_rules.comparable import NO_TRUTH, ComparableColumn
from tieout.engine.column_rules.number_check import Numbers, double_hashes
from tieout.engine.column_rules.outlines import Outlines
from tieout.engine.column_rules.text_rules import case_folded
from tieout.engine.column_rules.time_check import MAY_BE_A_TIME, UNREAD, nanos_hashes
from tieout.formats.columnar.column import CellColumn, Column, distinct
from tieout.formats.columnar.hashes import Hashes, text_hashes
from tieout.formats.columnar.varied.column import each_variant, is_varied
from tieout.formats.columnar.vectors import Mask, byte_set, first_bytes, flags, kept, matching, take, text_array
from tieout.formats.json.column import JsonColumn

_STARTS_A_VALUE = byte_set(b'0123456789+-.{["\\ \t\r\ntTfFnNiIxX@')
_COARSE_TIME = r"@-?\d{1,60}"
_SPELLS_A_VALUE = rf'(?is)(?:{NUMBER}|true|false|t|f|null|{MAY_BE_A_TIME}|{_COARSE_TIME}|{HEX})\s*|[\s{{\["].*'


def field_hashes(column: Column, rules: Rules, side: SideName, loose: bool) -> Hashes:
    """With `loose`, text hashes like the value that it spells, so "007" like 7. Without, it is only text."""
    if is_varied(column):
        return each_variant(partial(field_hashes, rules=rules, side=side, loose=loose), column)
    notation = rules.notations[SIDES.index(side)]
    if isinstance(column, JsonColumn) and not notation.factor and flags(pc.ascii_is_decimal(column.array)).all():
        numbers = Numbers.of_texts(Outlines(column.array))  # The commonest key in JSON needs none of the steps below.
        if numbers.known.all():
            return numbers.hashes()
    values = ComparableColumn(column, notation, rules.options)
    found = _Hashed(len(column))
    found.add(values.missing | values.null, np.zeros(len(column), np.uint64))
    if values.number.any():
        found.add(values.number & values.numbers.known, values.numbers.hashes())
    if values.boolean.any():
        found.add(values.boolean, double_hashes(values.truths.astype(np.float64)))
    if (timed := values.temporal | values.dated).any():
        found.add(timed & (values.times.forms > UNREAD), values.times.hashes())
    if values.binary.any():
        found.add_texts(values.binary, as_base64(values.bytes_at(np.flatnonzero(values.binary))), rules)
    if (text := values.text & ~values.dated).any() and loose:
        found.add_texts(text, kept(values.texts, text), rules)
    elif text.any():
        found.add(text, text_hashes(case_folded(values.texts, rules.options)))
    if len(rest := np.flatnonzero(~found.settled)):
        found.hashes[rest] = _by_the_rules(column.subset(rest), rules, side, loose)
    return found.hashes


class _Hashed:
    """The hashes of some rows, filled in as they are found. The first to be found for a row is the one that counts."""

    def __init__(self, count: int) -> None:
        self.hashes, self.settled = np.zeros(count, np.uint64), np.zeros(count, np.bool_)

    def add(self, where: Mask, hashes: Hashes) -> None:
        np.copyto(self.hashes, hashes, where=where > self.settled)
        self.settled |= where

    def add_part(self, where: Mask, part: "_Hashed") -> None:
        """`part` has one row for each that is marked."""
        rows = slice(None) if where.all() else where
        self.hashes[rows], self.settled[rows] = part.hashes, part.settled

    def add_texts(self, where: Mask, texts: pa.Array, rules: Rules) -> None:
        self.add_part(where, _of_texts(case_folded(texts, rules.options), rules))


def _of_texts(texts: pa.Array, rules: Rules) -> _Hashed:
    """Takes the same steps as `Keys._coarse_text`, and leaves JSON and arrays unsettled."""
    found, spelled = _Hashed(len(texts)), _STARTS_A_VALUE[first_bytes(texts)]
    if spelled.any():
        values = ComparableColumn(CellColumn(kept(texts, spelled)), STANDARD, rules.options)
        likely = values.outlines.matching(_SPELLS_A_VALUE)
        if likely.any() and not likely.all():
            values = ComparableColumn(CellColumn(kept(values.texts, likely)), STANDARD, rules.options)
        spelled[spelled.copy()] = likely
        if likely.any():
            found.add_part(spelled, _of_spelled(values, rules))
    if spelled.all():
        return found
    ordinary = ~spelled
    for notation in rules.keys.spellings:
        values = ComparableColumn(CellColumn(texts), notation, rules.options)
        if (dated := ordinary & values.dated).any():
            found.add(dated, values.times.hashes())
        if (rewritten := ordinary & values.respelled & ~dated).any():
            found.add_texts(rewritten, kept(values.texts, rewritten), rules)
        ordinary &= ~values.respelled
    found.add(ordinary, text_hashes(texts))
    return found


def _of_spelled(values: ComparableColumn, rules: Rules) -> _Hashed:
    found = _Hashed(len(values))
    if values.numbers.known.any():
        found.add(values.numbers.known, values.numbers.hashes())
    if not found.settled.all():
        found.add(values.times.forms > UNREAD, values.times.hashes())
    if not found.settled.all():
        truths = np.maximum(values.truths, values.letter_truths())
        found.add(truths != NO_TRUTH, double_hashes(truths.astype(np.float64)))
        rows, data = from_hex(values.texts)
        if len(rows):
            found.add_texts(np.bincount(rows, minlength=len(values)) > 0, as_base64(data), rules)
    return found


def _by_the_rules(column: Column, rules: Rules, side: SideName, loose: bool) -> Hashes:
    """Hash the coarse texts that the rules give. That is slow, so it is done once for each distinct value."""
    first, codes = distinct(column)
    keys = [None if it is MISSING else rules.keys.from_values([it], side)[0] for it in column.take(first).values()]
    is_plain = [isinstance(key, str) and not loose for key in keys]
    fold = str.casefold if rules.options.ignore_case else str
    texts = text_array(
        fold(str(key)) if plain else rules.keys.coarse(key) for key, plain in zip(keys, is_plain, strict=True)
    )

    found, numbers = _Hashed(len(keys)), Numbers.of_texts(Outlines(texts))
    found.hashes[:], found.settled[:] = text_hashes(texts), is_plain
    found.add(numbers.known, numbers.hashes())
    rows = np.flatnonzero(matching(texts, f"^{_COARSE_TIME}$") & ~found.settled)
    nanos = [int(text[1:]) % 2**64 for text in take(texts, rows).to_pylist()]
    found.hashes[rows] = nanos_hashes(np.array(nanos, np.uint64))
    return found.hashes[codes]
