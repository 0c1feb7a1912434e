"""Finds where two columns differ. Array operations settle what they can prove, and the rules decide the rest."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.rules import Rules
from tieout.comparison.tolerance import Tolerance
from tieout.comparison.values.spelling import COMMA_NUMBER, GROUPED, Notation
from tieout.engine.column_rules.number_check import Numbers, same_digits, within
from tieout.engine.column_rules.text_rules import POINT_NUMBER, case_folded, may_be_dates, may_be_times, trimmed
from tieout.engine.column_rules.time_check import Times, times_within
from tieout.formats.columnar.column import Column, PickledColumn, Tag, distinct, is_textual
from tieout.formats.columnar.marked_columns import MarkedCellColumn
from tieout.formats.columnar.typed_column import TypedColumn, tag_of
from tieout.formats.columnar.varied.column import each_variant, is_varied
from tieout.formats.columnar.vectors import Bytes, Indices, Mask, flags, lengths, matching, patched, take

_CLOCK = r"^[1-9]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[1-3]\d)[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
_MOMENT_FORMS = (
    (_CLOCK + "$", pa.timestamp("us")),
    (_CLOCK + r"(?:Z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)$", pa.timestamp("us", "UTC")),
)
_NO_MOMENT = np.iinfo(np.int64).min


@dataclass(frozen=True)
class _ReadValues:
    """One side's values as the rules read them: trimmed, and with decimal commas turned into points."""

    tags: Bytes
    texts: pa.Array
    respelled: Mask
    """True where a decimal comma was turned into a point."""
    foreign: Mask
    """True where the text has a decimal point, on a side that writes commas."""
    undecidable: Mask
    """True where only the rules can judge, as for a nested value or a date in the side's `date_format`."""
    marked_cells: bool
    """True if the cells are a database's, which equal any text that spells the same moment."""
    dated: bool
    """True if the text also equals the date or timestamp that it spells."""

    def take(self, rows: Indices) -> "_ReadValues":
        if len(rows) == len(self.tags):
            return self
        masks = self.respelled[rows], self.foreign[rows], self.undecidable[rows]
        return _ReadValues(self.tags[rows], take(self.texts, rows), *masks, self.marked_cells, self.dated)


@dataclass(frozen=True)
class ValueCheck:
    rules: Rules
    equal: Callable[[Any, Any], bool]
    """The rule for one value of A and one of B, which decides whatever the arrays cannot prove."""
    tolerance: Tolerance | None = None

    def differs(self, x: Column, y: Column) -> Mask:
        if is_varied(x, y):
            return each_variant(self.differs, x, y)
        differs = ~self.identical(x, y)
        rows = np.flatnonzero(differs)
        if not len(rows) or self._identity_decides(x, y):
            return differs
        x, y = x.subset(rows), y.subset(rows)
        equal, different = self._prove(x, y)
        rest = np.flatnonzero(~equal & ~different)
        if len(rest):
            x, y = x.subset(rest), y.subset(rest)
            first, codes = distinct(x, y)
            equal[rest] = np.array(list(map(self.equal, x.take(first).values(), y.take(first).values())))[codes]
        differs[rows[equal]] = False
        return differs

    def identical(self, x: Column, y: Column) -> Mask:
        """True where the values are the same, and both sides' notations read them in the same way."""
        same = x.identical(y)
        if self.rules.same_text_is_equal or not same.any():
            return same
        return same & ~self._has_two_meanings(x)

    def tolerated(self, x: Column, y: Column) -> Mask:
        """Where the values are surely within the tolerance. Unlike `differs`, this suits nested values too."""
        assert self.tolerance
        if self.tolerance.is_duration:
            return self._by_duration(x, y, self.tolerance)[0]
        a, b = map(self._read, (x, y), self.rules.notations)
        ours, theirs = Numbers.of(a.texts), Numbers.of(b.texts)
        unread = a.foreign | a.undecidable | b.foreign | b.undecidable
        tolerated: Mask = within(ours, theirs, self.tolerance)[0] & ours.known & theirs.known & ~unread
        return tolerated

    def _prove(self, x: Column, y: Column) -> tuple[Mask, Mask]:
        """Where the values are surely equal, and where they surely differ."""
        if not (self.tolerance and self.tolerance.is_duration):
            return self._by_spelling(x, y)
        equal, different = self._by_duration(x, y, self.tolerance)
        rows = np.flatnonzero(~equal & ~different)
        if len(rows):
            equal[rows], different[rows] = self._by_spelling(x.subset(rows), y.subset(rows))
        return equal, different

    def _by_duration(self, x: Column, y: Column, tolerance: Tolerance) -> tuple[Mask, Mask]:
        (a, b), options = self.rules.notations, self.rules.options
        return times_within(Times.of(x, a, options), Times.of(y, b, options), tolerance)

    def _has_two_meanings(self, column: Column) -> Mask:
        """Where the sides' notations may read a value differently."""
        if isinstance(column, PickledColumn):
            return column.present()
        a, b = self.rules.notations
        doubtful = is_textual(column.tags())
        rows = np.flatnonzero(doubtful)
        if len(rows):
            texts = trimmed(column.subset(rows).texts(), self.rules.options)
            doubtful[rows] = a.decimal != b.decimal and matching(texts, f"^{GROUPED}$")
            if a.date_format != b.date_format:
                doubtful[rows] |= _may_be_redated(texts, a) | _may_be_redated(texts, b)
        return doubtful

    def _identity_decides(self, x: Column, y: Column) -> bool:
        """Whether values that are not identical surely differ, as in two number columns of one type."""
        if self.tolerance or not (isinstance(x, TypedColumn) and isinstance(y, TypedColumn)):
            return False
        kind = x.array.type
        return kind == y.array.type and Tag.NUMBER <= tag_of(kind) <= Tag.TIMESTAMP

    def _read(self, column: Column, notation: Notation) -> _ReadValues:
        tags = column.tags()
        undecidable = tags > Tag.TIMESTAMP
        if undecidable.any():
            column = type(column)(column.array.take(pa.array(np.arange(len(tags)), mask=undecidable)))
        texts = trimmed(column.texts(), self.rules.options)
        textual = is_textual(tags)
        undecidable |= textual & _may_be_redated(texts, notation)
        respelled = foreign = np.zeros(len(tags), np.bool_)
        if notation.decimal == ",":
            foreign = textual & matching(texts, f"^{POINT_NUMBER}$")
            respelled = textual & matching(texts, f"^{COMMA_NUMBER}$")
            rows = np.flatnonzero(respelled)
            texts = patched(texts, rows, pc.replace_substring(take(texts, rows), ",", "."))
            tags = np.where(respelled, np.uint8(Tag.CELL), tags)
        if marked_cells := isinstance(column, MarkedCellColumn):
            undecidable |= textual & (lengths(texts) == 0)  # Unlike a CSV cell, it is not null.
        return _ReadValues(tags, texts, respelled, foreign, undecidable, marked_cells, column.may_hold_dates_as_text)

    def _by_spelling(self, a: Column, b: Column) -> tuple[Mask, Mask]:
        """As `_prove`, from the values' text. Each step returns the same two masks, for the rows still open."""
        x, y = map(self._read, (a, b), self.rules.notations)
        equal, different = self._by_text(x, y)
        for step in (self._by_moment, self._by_number):
            rows = np.flatnonzero(~(equal | different | x.undecidable | y.undecidable))
            if len(rows):
                equal[rows], different[rows] = step(x.take(rows), y.take(rows))
        decidable = ~(x.undecidable | y.undecidable)
        return equal & decidable, different & decidable

    def _loose(self, x: _ReadValues, y: _ReadValues) -> Mask:
        """True where values of different types can be equal: under `fuzzy`, or if either is an untyped cell."""
        loose: Mask = (x.tags == Tag.CELL) | (y.tags == Tag.CELL) | self.rules.options.fuzzy
        for ours, theirs in ((x, y), (y, x)):
            if ours.dated:
                loose |= (ours.tags == Tag.TEXT) & ((theirs.tags == Tag.DATE) | (theirs.tags == Tag.TIMESTAMP))
        return loose

    def _by_text(self, x: _ReadValues, y: _ReadValues) -> tuple[Mask, Mask]:
        options, loose = self.rules.options, self._loose(x, y)
        x_text, y_text = is_textual(x.tags), is_textual(y.tags)
        both_text = x_text & y_text
        x_blank, y_blank = lengths(x.texts) == 0, lengths(y.texts) == 0
        comparable = (x.tags == y.tags) | both_text | (loose & (x_text | y_text | x_blank))
        equal = comparable & flags(pc.equal(x.texts, y.texts))
        if options.ignore_case:
            equal |= both_text & flags(pc.equal(case_folded(x.texts, options), case_folded(y.texts, options)))
        different = x_blank | y_blank
        if not self.tolerance:
            by_value = x.respelled | y.respelled | (options.fuzzy & (x.tags == Tag.CELL) & (y.tags == Tag.CELL))
            if x.marked_cells or y.marked_cells:
                by_value |= may_be_times(x.texts) & may_be_times(y.texts)
            different |= np.where(both_text, ~by_value, ~loose & (x.tags != y.tags))
        if (foreign := x.foreign | y.foreign).any():
            one_meaning = (x.foreign & y.foreign) | ~matching(x.texts, f"^{GROUPED}$")
            equal &= ~foreign | (both_text & ~x.respelled & ~y.respelled & one_meaning)
            different |= foreign
        return equal, different & ~equal

    def _by_moment(self, x: _ReadValues, y: _ReadValues) -> tuple[Mask, Mask]:
        x_stamp, y_stamp = x.tags == Tag.TIMESTAMP, y.tags == Tag.TIMESTAMP
        comparable = (x_stamp & y_stamp) | (self._loose(x, y) & (x_stamp | y_stamp))
        if x.marked_cells or y.marked_cells:
            comparable |= is_textual(x.tags) & is_textual(y.tags)
        if not comparable.any():
            return comparable, comparable
        ours, theirs = _micros(x.texts), _micros(y.texts)
        comparable &= (ours != _NO_MOMENT) & (theirs != _NO_MOMENT)
        return comparable & (ours == theirs), comparable & (ours != theirs) & (self.tolerance is None)

    def _by_number(self, x: _ReadValues, y: _ReadValues) -> tuple[Mask, Mask]:
        ours, theirs = Numbers.of(x.texts), Numbers.of(y.texts)
        x_number, y_number = x.tags == Tag.NUMBER, y.tags == Tag.NUMBER
        both_text = is_textual(x.tags) & is_textual(y.tags)
        respelled = x.respelled | y.respelled
        fuzzy_cells = self.rules.options.fuzzy & (x.tags == Tag.CELL) & (y.tags == Tag.CELL)
        by_value = (x_number & y_number) | (self._loose(x, y) & (x_number | y_number)) | respelled | fuzzy_cells

        known = ours.known & theirs.known
        apart = ours.values != theirs.values
        equal = known & by_value & ~apart & ours.exact & theirs.exact
        different = known & (apart | ~by_value)
        rows = np.flatnonzero(by_value & ours.spelled & theirs.spelled & ~equal & ~different)
        long_and_equal = rows[same_digits(take(x.texts, rows), take(y.texts, rows))]
        if self.tolerance and self.tolerance.is_duration:
            different[:] = False  # A duration does not apply to numbers, so leave these to the rules.
        elif self.tolerance:
            inside, outside = within(ours, theirs, self.tolerance)
            equal, different = equal | (known & inside), known & outside
        equal[long_and_equal] = True
        could_be_booleans = fuzzy_cells & (np.maximum(lengths(x.texts), lengths(y.texts)) <= len("false"))
        just_text = both_text & ~(ours.spelled & theirs.spelled) & ~respelled & ~could_be_booleans
        if (self.tolerance or x.marked_cells or y.marked_cells) and just_text.any():
            just_text &= ~(may_be_times(x.texts) & may_be_times(y.texts))
        return equal, different | just_text


def _may_be_redated(texts: pa.Array, notation: Notation) -> Mask:
    """Where a side's `date_format` may change what the text means."""
    in_format = may_be_dates(texts, notation.date_format)
    return in_format if notation.reads_iso_dates else in_format | may_be_times(texts)


def _micros(texts: pa.Array) -> Indices:
    """Each ISO 8601 timestamp as microseconds since 1970, and _NO_MOMENT for any other text."""
    micros = np.full(len(texts), _NO_MOMENT)
    for pattern, kind in _MOMENT_FORMS:
        rows = np.flatnonzero(micros == _NO_MOMENT)
        rows = rows[matching(take(texts, rows), pattern)]
        with suppress(pa.ArrowInvalid):  # An impossible date, like 30 February, leaves all these to the rules.
            micros[rows] = take(texts, rows).cast(kind).view(pa.int64()).to_numpy()
    return micros
