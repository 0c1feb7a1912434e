"""Tells rounding from real change. Any two numbers are within some tolerance, so one is suggested only for rounding."""

from collections.abc import Sequence
from decimal import Decimal

from tieout.comparison.tolerance import gap

_FLOAT_NOISE = Decimal("1e-12")
_LAST_DIGIT_NOISE = Decimal("1e-5")
_ORDINARY_EXPONENTS = range(-300, 300)
_SHARE_TO_COVER = 0.95


def tolerance_for(pairs: Sequence[tuple[Decimal, Decimal]], sample_size: int) -> str | None:
    """A round tolerance that covers the pairs that look like rounding, if they are most of the sample."""
    close = [(a, b) for a, b in pairs if _looks_rounded(a, b)]
    if len(close) * 2 <= sample_size:
        return None
    gaps = sorted(gap(a, b) for a, b in close)
    if gaps[-1] > _LAST_DIGIT_NOISE and all(_is_float_noise(a, b) for a, b in close):
        return f"{(_FLOAT_NOISE * 100).normalize():e}%"
    # Leave the widest gaps uncovered, since a few real changes look like rounding by chance.
    return _round_up(gaps[int(len(gaps) * _SHARE_TO_COVER)])


def _looks_rounded(a: Decimal, b: Decimal) -> bool:
    if not all(number.is_finite() and number.adjusted() in _ORDINARY_EXPONENTS for number in (a, b)):
        return False
    fewer, more = sorted(-int(number.as_tuple().exponent) for number in (a, b))
    apart = gap(a, b)
    if _is_float_noise(a, b) or apart <= min(_LAST_DIGIT_NOISE, abs(a) * _LAST_DIGIT_NOISE):
        return more != 0
    # Short decimals do not count: 4.5 against 4.53 is as likely a new price, with 4.50's zero dropped.
    return (fewer >= 2 or more >= 4) and more > fewer >= 0 and apart <= Decimal(5).scaleb(-fewer - 1)


def _is_float_noise(a: Decimal, b: Decimal) -> bool:
    return gap(a, b) <= abs(a) * _FLOAT_NOISE


def _round_up(amount: Decimal) -> str:
    """The amount as text, rounded up to one or five times a power of ten, and no finer than 1e-9."""
    amount = max(amount, Decimal("1e-9"))
    steps = (Decimal(digit).scaleb(amount.adjusted()).normalize() for digit in (1, 5, 10))
    rounded = next(step for step in steps if step >= amount)
    return format(rounded, "f" if rounded >= Decimal("0.001") else "e")
