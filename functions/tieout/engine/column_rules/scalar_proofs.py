"""What `Equality.equal` and `Tolerance.allows` say of two columns of scalars, wherever arrays can prove it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.options import CompareOptions
from tieout.comparison.tolerance import Tolerance
from tieout.engine.column_rules.binary_texts import as_base64, from_hex
from tieout.engine.column_rules.comparable import NO_TRUTH, ComparableColumn
from tieout.engine.column_rules.number_check import numbers_within, same_numbers
from tieout.engine.column_rules.text_rules import case_folded, may_group_thousands
from tieout.engine.column_rules.time_check import (
    CLOCK,
    DURATION,
    INTERVAL,
    NO_TIME,
    TIMESTAMP,
    UNREAD,
    same_times,
    times_within,
)
from tieout.formats.columnar.vectors import Mask, flags, take


class ScalarProofs:
    """Tries each way in which two values can be equal. A pair for which every way surely fails is different.

    Each way looks only at the pairs that are still open, and reads neither column if there are none that it suits.
    """

    def __init__(self, x: ComparableColumn, y: ComparableColumn, options: CompareOptions) -> None:
        self._x, self._y, self._options = x, y, options
        self._equal, self._unsure = np.zeros(len(x), np.bool_), x.opaque | y.opaque
        self._both_text = x.text & y.text
        self._respelled = self._both_text & (x.respelled | y.respelled)
        self._fuzzy_cells = x.cell & y.cell & options.fuzzy

    def verdicts(self, tolerance: Tolerance | None) -> tuple[Mask, Mask]:
        """Where the values are surely equal or within the tolerance, and where they are surely neither."""
        x, y = self._x, self._y
        self._by_blank()
        self._by_text()
        if tolerance:
            self._by_tolerance(tolerance)
        self._by_number()
        self._by_time()
        self._by_truth()
        for ours, theirs in ((x, y), (y, x)):
            self._by_bytes(ours, theirs)
            self._by_original(ours, theirs)
            self._by_one_or_zero(ours, theirs)
        self._equal &= self._same_currency()
        return self._equal, ~(self._equal | self._unsure)

    def tolerated(self, tolerance: Tolerance) -> Mask:
        self._by_tolerance(tolerance)
        return self._equal & self._same_currency()

    def _same_currency(self) -> Mask | bool:
        """False where both values have a currency sign, and those differ."""
        ours, theirs = self._x.currencies, self._y.currencies
        return True if ours is None or theirs is None else (ours == theirs) | (ours == 0) | (theirs == 0)

    def _moments(self) -> Mask:
        """Where both values are dates or timestamps. With a `timezone`, they must be of the same one of those."""
        a, b = self._x.times, self._y.times
        moments = a.moment & b.moment
        return moments & (a.forms == b.forms) if self._x.zoned or self._y.zoned else moments

    def _open(self, wanted: Mask) -> Mask | None:
        """Those of the wanted pairs that are not yet equal, or None if there are none."""
        wanted = wanted > self._equal
        return wanted if wanted.any() else None

    def _spells(self, column: ComparableColumn) -> Mask:
        """Where the column has text that equals the typed value that it spells."""
        spells: Mask = column.text & ~column.foreign if self._options.fuzzy else column.cell
        return spells

    def _meeting(self, ours: Mask, theirs: Mask) -> Mask:
        """Where typed values of one kind, marked in A and in B, meet each other or text that may spell them."""
        return (ours & (theirs | self._spells(self._y))) | (theirs & self._spells(self._x))

    def _same_texts(self, ours: pa.Array, theirs: pa.Array, wanted: Mask) -> Mask:
        same: Mask = wanted & flags(pc.equal(ours, theirs))
        if self._options.ignore_case and len(rows := np.flatnonzero(wanted > same)):
            same[rows] = flags(pc.equal(*(case_folded(take(it, rows), self._options) for it in (ours, theirs))))
        return same

    def _by_blank(self) -> None:
        x, y = self._x, self._y
        self._equal |= (x.null & y.null) | (x.missing & y.missing)
        loose = (x.cell > x.marked) | (y.cell > y.marked) | self._options.fuzzy
        if (rows := self._open(loose & (x.null | x.missing | y.null | y.missing))) is not None:
            self._equal |= rows & x.blank & y.blank

    def _by_text(self) -> None:
        x, y = self._x, self._y
        if (rows := self._open(self._both_text & ~x.dated & ~y.dated)) is None:
            return
        same = self._same_texts(x.texts, y.texts, rows)
        for ours, theirs in ((x, y), (y, x)):
            if (doubtful := same & ours.foreign & ~theirs.foreign).any():
                same &= ~doubtful | (~theirs.respelled & self._has_one_meaning(theirs, doubtful))
        self._equal |= same

    def _by_original(self, ours: ComparableColumn, theirs: ComparableColumn) -> None:
        """A respelled text still equals its original, unless that means something else on the other side."""
        kept = ours.respelled > ours.restated
        if (rows := self._open(kept & theirs.text & ~theirs.foreign & ~theirs.dated)) is None:
            return
        if (same := self._same_texts(ours.originals, theirs.texts, rows)).any():
            self._unsure |= same & (theirs.numbers.spelled > theirs.numbers.known)
            self._equal |= same & ~theirs.numbers.spelled & self._has_one_meaning(theirs, same)

    def _has_one_meaning(self, column: ComparableColumn, wanted: Mask) -> Mask:
        """Where text is surely no date, and no number like 1.750. Wanted pairs that may be dates become unsure."""
        unread = column.times.forms == UNREAD
        self._unsure |= wanted & unread
        one_meaning: Mask = ~(unread | column.times.moment | may_group_thousands(column.texts))
        return one_meaning

    def _by_number(self) -> None:
        x, y = self._x, self._y
        by_value = self._meeting(x.number, y.number) | self._respelled | self._fuzzy_cells
        if (rows := self._open(by_value & ~x.dated & ~y.dated)) is not None:
            a, b = x.numbers, y.numbers
            self._equal |= same_numbers(a, b, rows)
            self._unsure |= rows & a.spelled & b.spelled & ~(a.known & b.known)

    def _by_time(self) -> None:
        x, y = self._x, self._y
        marked = self._both_text & (x.marked | y.marked)
        with_dated_text = (x.temporal & y.may_spell_date) | (y.temporal & x.may_spell_date)
        rows = self._open(self._meeting(x.temporal, y.temporal) | with_dated_text | self._respelled | marked)
        if rows is None:
            return
        a, b, moments = x.times, y.times, self._moments()
        fit = (self._both_text & moments) | (x.temporal & y.temporal & (a.forms == b.forms))
        for typed, forms, spelled, theirs in ((x, a.forms, b.forms, y), (y, b.forms, a.forms, x)):
            as_duration = (spelled >= CLOCK) & (theirs.cell | ((spelled != INTERVAL) & self._options.fuzzy))
            by_form = (forms == spelled) | ((forms == TIMESTAMP) & moments)
            fit |= (
                typed.temporal & theirs.text & ((by_form & (forms != DURATION)) | (as_duration & (forms == DURATION)))
            )
        unread = (a.forms == UNREAD) | (b.forms == UNREAD)
        self._equal |= rows & fit & ~unread & same_times(a, b)
        self._unsure |= rows & (a.forms != NO_TIME) & (b.forms != NO_TIME) & (unread | (marked & ~moments))

    def _by_truth(self) -> None:
        x, y = self._x, self._y
        if (rows := self._open(self._meeting(x.boolean, y.boolean) | (self._fuzzy_cells > self._respelled))) is None:
            return
        self._equal |= rows & (x.truths == y.truths) & (x.truths != NO_TRUTH)
        for ours, theirs in ((x, y), (y, x)):
            if (rows := self._open(ours.boolean & theirs.cell)) is not None:
                self._equal |= rows & (ours.truths == theirs.letter_truths())

    def _by_one_or_zero(self, ours: ComparableColumn, theirs: ComparableColumn) -> None:
        if (rows := self._open(ours.boolean & theirs.number & self._options.fuzzy)) is not None:
            numbers = theirs.numbers
            same = numbers.values == ours.truths
            self._equal |= rows & same & numbers.exact
            self._unsure |= rows & (same | ~numbers.known)

    def _by_bytes(self, ours: ComparableColumn, theirs: ComparableColumn) -> None:
        if len(rows := np.flatnonzero((ours.binary & theirs.binary) > self._equal)):
            self._equal[rows] = flags(pc.equal(ours.bytes_at(rows), theirs.bytes_at(rows)))
        if len(rows := np.flatnonzero(ours.binary & theirs.cell & ~theirs.respelled)):
            found, spelled = from_hex(take(theirs.texts, rows))
            self._equal[rows[found]] |= flags(pc.equal(ours.bytes_at(rows[found]), spelled))
        if len(rows := np.flatnonzero((ours.binary & self._spells(theirs) & ~theirs.respelled) > self._equal)):
            self._equal[rows] = flags(pc.equal(as_base64(ours.bytes_at(rows)), take(theirs.texts, rows)))

    def _by_tolerance(self, tolerance: Tolerance) -> None:
        x, y = self._x, self._y
        if tolerance.is_duration:
            self._by_duration(tolerance)
        elif (rows := self._open((x.number | x.text) & (y.number | y.text))) is not None:
            inside, outside = numbers_within(x.numbers, y.numbers, tolerance)
            self._equal |= rows & inside
            self._unsure |= rows & x.numbers.spelled & y.numbers.spelled & ~outside

    def _by_duration(self, tolerance: Tolerance) -> None:
        x, y = self._x, self._y
        if (rows := self._open((x.temporal | x.text) & (y.temporal | y.text))) is None:
            return
        a, b = x.times, y.times
        spans = (a.forms >= CLOCK) & (b.forms >= CLOCK)
        for ours, forms, theirs, others in ((x, a.forms, y, b.forms), (y, b.forms, x, a.forms)):
            spans &= (forms != INTERVAL) | (ours.cell & theirs.temporal & (others == DURATION))
        self._equal |= rows & (spans | self._moments()) & times_within(a, b, tolerance)
        self._unsure |= rows & (np.minimum(a.forms, b.forms) == UNREAD)
