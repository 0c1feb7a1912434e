"""How far apart two numbers, or two times, may be and still count as equal."""

import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import MAX_EMAX, MIN_EMIN, ROUND_UP, Context, Decimal
from typing import Any, Literal, Self

from tieout.comparison.values.exports import read_interval
from tieout.comparison.values.kinds import Cell, Kind, kind_of
from tieout.comparison.values.spelling import moment_in, number_in, read_number, span_in
from tieout.comparison.values.temporal import DAY, SECOND, as_nanos

# The precision is bounded, so that 1e999999999 - 1 is quick. Rounding up never brings a gap within a tolerance.
_ARITHMETIC = Context(prec=200, rounding=ROUND_UP, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
_NANOS = {"ns": 1, "µs": 10**3, "us": 10**3, "ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND, "d": DAY}
_DURATION_PART = re.compile(rf"(\d{{1,30}}(?:\.\d{{1,30}})?|\.\d{{1,30}}) ?({'|'.join(_NANOS)}) ?", re.ASCII)

Measure = Literal["numbers", "times", "other"]
"""Which sort of tolerance can apply to a value: a number or percentage, a duration, or none."""


def gap(a: Decimal, b: Decimal) -> Decimal:
    return _ARITHMETIC.subtract(a, b).copy_abs()


def duration_text(duration: timedelta) -> str:
    """A duration written as a tolerance, like "90s", in the largest unit that is exact."""
    nanos = as_nanos(duration)
    return next(f"{nanos // _NANOS[unit]}{unit}" for unit in reversed(_NANOS) if not nanos % _NANOS[unit])


@dataclass(frozen=True)
class Tolerance:
    amount: Decimal
    unit: Literal["number", "percent", "nanoseconds"]
    """A percentage is of A's value."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if text and not _DURATION_PART.sub("", text):
            nanos = Decimal(0)
            for count, unit in _DURATION_PART.findall(text):
                nanos = _ARITHMETIC.fma(Decimal(count), _NANOS[unit], nanos)
            return cls(nanos, "nanoseconds")
        amount = read_number(text.removesuffix("%").strip())
        if amount is None or not amount.is_finite() or amount < 0:
            raise ValueError(
                f'"{text}" is not a tolerance. Write a number like 0.01 or 1e-5, a share like "0.1%", '
                'or a duration like "5s", in ns, us, ms, s, m, h or d.'
            )
        return cls(amount, "percent" if text.endswith("%") else "number")

    @property
    def is_duration(self) -> bool:
        return self.unit == "nanoseconds"

    @property
    def measure(self) -> Measure:
        return "times" if self.is_duration else "numbers"

    def allows(self, x: Any, y: Any) -> bool:
        """Whether A's value `x` and B's value `y`, as `Rules.read` gives them, are within the tolerance."""
        measured = _times(x, y) if self.is_duration else _numbers(x, y)
        if measured is None or not all(number.is_finite() for number in measured):
            return False
        a, b = measured
        if self.unit == "percent":
            return gap(a, b) <= _ARITHMETIC.multiply(a.copy_abs(), _ARITHMETIC.scaleb(self.amount, -2))
        return gap(a, b) <= self.amount


def measure_of(value: Any) -> Measure:
    """The measure of a value that is not blank, as `Rules.read` gives it."""
    return "times" if _times(value, value) else "numbers" if _numbers(value, value) else "other"


def _numbers(x: Any, y: Any) -> tuple[Decimal, Decimal] | None:
    a, b = number_in(x), number_in(y)
    return None if a is None or b is None else (a, b)


def _times(x: Any, y: Any) -> tuple[Decimal, Decimal] | None:
    """The nanoseconds of two timestamps or dates, or else of two times of day or durations."""
    exported = Kind.DURATION in (kind_of(x), kind_of(y))
    for measure in (moment_in, _interval_in if exported else span_in):
        if (a := measure(x)) is not None and (b := measure(y)) is not None:
            return Decimal(a), Decimal(b)
    return None


def _interval_in(value: Any) -> int | None:
    return read_interval(value) if isinstance(value, Cell) else span_in(value)
