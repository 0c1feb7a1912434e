"""The one step that turns a side's column into the form in which it is hashed and compared.

A side's notation is applied here and nowhere else, as `Equality.read` applies it to one value.
"""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tieout.comparison.options import CompareOptions
from tieout.comparison.values.spelling import COMMA_NUMBER, Foreign, Notation, Respelled
from tieout.engine.column_rules.amount_texts import Amounts, scaled
from tieout.engine.column_rules.binary_texts import BINARY, is_binary
from tieout.engine.column_rules.date_formats import date_format_of
from tieout.engine.column_rules.lazy import Lazy
from tieout.engine.column_rules.number_check import Numbers
from tieout.engine.column_rules.outlines import Outlines
from tieout.engine.column_rules.text_rules import POINT_NUMBER, trimmed
from tieout.engine.column_rules.time_check import MAY_BE_LOCAL, NO_TIME, TIMESTAMP, UNREAD, Times
from tieout.formats.columnar.arrow_values import is_temporal
from tieout.formats.columnar.column import Column, Tag
from tieout.formats.columnar.marked_columns import MarkedCellColumn
from tieout.formats.columnar.typed_column import TypedColumn, tag_of
from tieout.formats.columnar.vectors import TEXT, Indices, Mask, first_bytes, flags, patched, take, text_array

NO_TRUTH = -1
_MAY_BE_SCALED = r"(?is).*\d.*|[+-]?(?:inf|infinity|nan)"
_TRUTH_WORDS = pa.array(["false", "true", "0", "1"], TEXT)


def converts(notation: Notation, kind: pa.DataType) -> bool:
    """Whether the notation may change a typed value, other than text, in a column of this type."""
    if notation.factor and tag_of(kind) is Tag.NUMBER:
        return True
    return bool(notation.timezone) and ((pa.types.is_timestamp(kind) and not kind.tz) or kind == pa.date64())


class ComparableColumn:
    """Masks that say what each value is, and the values as numbers, times, truths and bytes.

    Text is read as whichever of those is asked for, and only then. Typed values are never turned into text.
    """

    def __init__(self, column: Column, notation: Notation, options: CompareOptions) -> None:
        self._column, self._array, self._options = column, column.array, options
        self._type = column.array.type if isinstance(column, TypedColumn) else pa.null()
        tags = column.tags()
        self.missing, self.null = tags == Tag.MISSING.value, tags == Tag.NULL.value
        self.cell = tags == Tag.CELL.value
        """True for text that has no type, and so equals the value that it spells."""
        self.text = self.cell | (tags == Tag.TEXT.value)
        self.number, self.boolean = tags == Tag.NUMBER.value, tags == Tag.BOOLEAN.value
        filled = tags > Tag.NULL.value
        self.temporal, self.binary = filled & is_temporal(self._type), filled & is_binary(self._type)
        self.opaque = filled & ~(self.text | self.number | self.boolean | self.temporal | self.binary)
        """True where only the rules can judge, as for a nested value."""
        self.marked = self.cell & isinstance(column, MarkedCellColumn)
        """True for a database's cell, which is never null, and equals any text that spells the same moment."""
        self.may_spell_date = self.text & column.may_hold_dates_as_text

        self.respelled = np.zeros(len(tags), np.bool_)
        """True where the notation read the text as a number or a date."""
        self.foreign = np.zeros(len(tags), np.bool_)
        """True where the notation rules out the standard reading of the text."""
        self.dated = np.zeros(len(tags), np.bool_)
        """True where a respelled date is only in `times`, and `texts` still has its original."""
        self.restated = np.zeros(len(tags), np.bool_)
        """True where respelled text does not equal its original, which may be another value on the other side."""
        self.currencies: Indices | None = None
        """A number for each amount's currency sign, and 0 for none."""
        self.zoned = bool(notation.timezone)
        self._dates: Times | None = None
        if notation.null and self.text.any():
            self._empty(notation.null)
        if not notation.spelling.is_standard and self.text.any():
            self._respell(notation)
        if notation.factor:
            self._scale(notation.factor)
        if notation.timezone and converts(notation, self._type) and self.temporal.any():
            self._leave_to_rules(self.times.forms == UNREAD)
            self._leave_to_rules(self.times.move_to_utc(self.times.forms == TIMESTAMP, notation.timezone))
        elif notation.timezone and self.text.any():
            self._localise(notation, notation.timezone)

    def __len__(self) -> int:
        return len(self.text)

    @Lazy
    def originals(self) -> pa.Array:
        """The trimmed text of each value that the column holds as text, JSON's numbers included. Others are empty."""
        is_typed = tag_of(self._type) in (Tag.NUMBER, Tag.BOOLEAN)
        spelled = self.text if is_typed else self.text | self.number | self.boolean
        if spelled.any() and not self.opaque.any():
            return trimmed(self._column.texts(), self._options)
        texts, rows = pa.repeat(pa.scalar("", TEXT), len(self)), np.flatnonzero(spelled)
        return patched(texts, rows, trimmed(self._column.take(rows).texts(), self._options)) if len(rows) else texts

    @Lazy
    def outlines(self) -> Outlines:
        """Those of `texts`."""
        return Outlines(self.originals)

    @property
    def texts(self) -> pa.Array:
        """The originals in the standard spelling, except where they are `dated`."""
        return self.outlines.texts

    @Lazy
    def blank(self) -> Mask:
        empty = self.text & (self.outlines.lengths == 0) if self.text.any() else self.text
        blank: Mask = self.missing | self.null | empty
        return blank

    @Lazy
    def numbers(self) -> Numbers:
        if tag_of(self._type) is Tag.NUMBER:
            return Numbers.of_typed(self._array)
        return Numbers.of_texts(self.outlines).only(~self.foreign & ~self.dated)

    @Lazy
    def times(self) -> Times:
        if is_temporal(self._type):
            return Times.of_typed(self._array)
        if self._dates and (self.dated | self.blank).all():
            return self._dates
        times = Times.of_texts(self.outlines)
        times.forms[self.foreign] = NO_TIME
        if dates := self._dates:
            rows = np.flatnonzero(self.dated)
            times.put(rows, dates.forms[rows], dates.seconds[rows], dates.nanos[rows])
        return times

    @Lazy
    def truths(self) -> NDArray[np.int8]:
        """1 for true, 0 for false, and NO_TRUTH for anything else."""
        if pa.types.is_boolean(self._type):
            return np.where(self.boolean, flags(self._array), np.int8(NO_TRUTH))
        words = pc.index_in(pc.ascii_lower(self.texts), _TRUTH_WORDS).fill_null(NO_TRUTH).to_numpy().astype(np.int8)
        return np.where((words == NO_TRUTH) | self.number, np.int8(NO_TRUTH), words & 1)

    def letter_truths(self) -> NDArray[np.int8]:
        """As `truths`, for PostgreSQL's t and f."""
        letters = first_bytes(self.texts) * (self.outlines.lengths == 1)
        truths: NDArray[np.int8] = (letters == ord("t")) * np.int8(2) + (letters == ord("f")) + np.int8(NO_TRUTH)
        return truths

    def bytes_at(self, rows: Indices) -> pa.Array:
        """The values in these rows, which are `binary`."""
        return take(self._array, rows).cast(BINARY)

    def _leave_to_rules(self, where: Mask) -> None:
        if where.any():
            self.opaque = self.opaque | where
            for name in ("cell", "text", "number", "temporal", "marked", "may_spell_date", "respelled", "dated"):
                setattr(self, name, getattr(self, name) > where)

    def _empty(self, nulls: frozenset[str]) -> None:
        found = self.text & flags(pc.is_in(self.originals, text_array(nulls)))
        if found.any():
            self.outlines = Outlines(pc.if_else(found, pa.scalar("", TEXT), self.originals))
            self.cell, self.marked = self.cell | found, self.marked > found

    def _scale(self, factor: Decimal) -> None:
        is_typed = tag_of(self._type) is Tag.NUMBER
        outlines = Outlines(self._column.texts()) if is_typed else self.outlines
        rows, products = scaled(outlines, factor)
        done = np.zeros(len(self), np.bool_)
        done[rows] = True
        done &= (self.number | self.text) & ~self.foreign & ~self.dated
        if not done.all():
            may_change = self.number | self.dated | outlines.matching(_MAY_BE_SCALED)
            self._leave_to_rules(may_change & (self.number | self.text) & ~done)
        if is_typed:
            self._type = pa.null()
        self.outlines = Outlines(patched(outlines.texts, rows, products))
        done &= self.text
        self.respelled, self.restated = self.respelled | done, self.restated | done
        self.cell, self.marked = self.cell | done, self.marked > done

    def _localise(self, notation: Notation, zone: str) -> None:
        local = np.zeros(len(self), np.bool_)
        if self.outlines.holds(":") and not self.dated.all():
            local = self.outlines.matching(MAY_BE_LOCAL) & self.text & ~self.foreign & ~self.dated
        timed = self.dated & notation.format_has_clock
        if not (local.any() or timed.any()):
            return
        times = self.times
        times.forms[timed] = TIMESTAMP
        unread = local & (times.forms != TIMESTAMP)
        self.dated, self.respelled, self.cell = self.dated | local, self.respelled | local, self.cell | local
        self.restated, self.marked = self.restated | local | timed, self.marked > local
        local = (local > unread) | (timed & (not notation.format_has_zone))
        self._leave_to_rules(unread | times.move_to_utc(local, zone))

    def _respell(self, notation: Notation) -> None:
        """Read the text's numbers and dates, as `Notation.respell` does for one."""
        outlines = self.outlines
        texts, odd = outlines.texts, np.zeros(len(self), np.bool_)
        if notation.decimal == "," and outlines.holds(","):
            self.respelled = self.text & outlines.matching(COMMA_NUMBER)
            rows = np.flatnonzero(self.respelled)
            texts = patched(texts, rows, pc.replace_substring(take(texts, rows), ",", "."))
        if notation.decimal == "," and outlines.holds("."):
            self.foreign = self.text & outlines.matching(POINT_NUMBER)
        if notation.date_format:
            dates = date_format_of(notation.date_format).read(outlines)
            dates.forms[~self.text | self.respelled] = NO_TIME
            self.dated, odd = dates.moment, dates.forms == UNREAD
            self._dates = dates if self.dated.any() else None
            if not notation.reads_iso_dates:
                standard = Times.of_texts(outlines)
                self.foreign |= standard.moment
                odd |= (standard.forms == UNREAD) & ~self.dated
            self.respelled |= self.dated
            self.foreign &= ~self.dated
        if notation.converts:
            self._leave_to_rules(odd)
        elif len(rows := np.flatnonzero(odd)):
            texts = patched(texts, rows, self._respell_each(rows, Notation(notation.decimal, notation.date_format)))
        unread = self.text > self.respelled
        if notation.thousands and (amounts := Amounts.of(outlines, unread, notation.thousands, notation.decimal)):
            rows, texts = amounts.rows, patched(texts, amounts.rows, amounts.texts)
            self.respelled[rows], self.foreign[rows], self.restated[rows] = True, False, amounts.ambiguous
            if amounts.currencies.any():
                self.currencies = np.zeros(len(self), np.int64)
                self.currencies[rows] = amounts.currencies
        if texts is not outlines.texts:
            self.outlines = Outlines(texts)
        self.cell = (self.cell | self.respelled) & ~self.foreign
        self.marked &= ~self.respelled & ~self.foreign

    def _respell_each(self, rows: Indices, notation: Notation) -> pa.Array:
        """Ask the rules about the rows, once for each distinct text, and return their standard spellings."""
        encoded = pc.dictionary_encode(take(self.originals, rows))
        read, codes = list(map(notation.respell, encoded.dictionary.to_pylist())), encoded.indices.to_numpy()
        self.respelled[rows] = np.array([isinstance(text, Respelled) for text in read])[codes]
        self.foreign[rows] = np.array([isinstance(text, Foreign) for text in read])[codes]
        return take(text_array(read), codes)
