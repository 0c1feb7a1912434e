"""Rewrites whole columns of amounts as plain numbers, and scales numbers, as `Notation` does for one."""

import zlib
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.amounts import amount_pattern, read_amount
from tieout.engine.column_rules.outlines import Captures, Outlines
from tieout.formats.columnar.vectors import TEXT, Indices, Mask, from_spans, joined, offsets_of, spans, take

_SIGNS = pa.array(["", "-"], TEXT)
_SCALABLE = (
    r"(?P<sign>[+-]?)(?:(?P<whole>\d{1,60})(?:\.|\.(?P<fraction>\d{1,60}))?|\.(?P<bare>\d{1,60}))"
    r"(?:[eE](?P<power_sign>[+-]?)(?P<power>\d{1,4}))?"
)
_DIGITS_OF_INT64, _DIGITS_OF_DECIMAL = 18, 75


@dataclass(frozen=True)
class Amounts:
    """The amounts in a column. Each array has one value for each of `rows`."""

    rows: Indices
    texts: pa.Array
    """In the standard spelling."""
    currencies: Indices
    """A number for each currency sign, and 0 for none."""
    ambiguous: Mask

    @classmethod
    def of(cls, outlines: Outlines, wanted: Mask, thousands: str, decimal: str) -> Self | None:
        """Those among the wanted texts, or None if there are none."""
        distinct, codes = outlines.grouped
        likely = np.flatnonzero(outlines.distinct_matching(amount_pattern(thousands, decimal)))
        if not len(likely):
            return None
        facts = np.zeros((len(distinct), 5), np.int64)
        facts[likely] = [_facts(outline, thousands, decimal) for outline in take(distinct, likely).to_pylist()]
        sizes, negative, first_digit, currencies, ambiguous = facts.T
        rows = np.flatnonzero((sizes > 0).take(codes) & wanted)
        places = first_digit.take(codes.take(rows))
        rows = rows[(places < 0) | (outlines.data.take(outlines.offsets.take(rows) + places) != ord("0"))]
        if not len(rows):
            return None
        codes = codes.take(rows)
        data, _ = spans(outlines.texts if len(rows) == len(wanted) else take(outlines.texts, rows))
        data = data[(data - np.uint8(ord("0")) < 10) | (data == ord(decimal))]
        if decimal != ".":
            data[data == ord(decimal)] = ord(".")
        texts = _signed(from_spans(data, offsets_of(sizes.take(codes))), negative.take(codes))
        return cls(rows, texts, currencies.take(codes), (ambiguous > 0).take(codes))


@lru_cache(maxsize=4096)
def _facts(outline: str, thousands: str, decimal: str) -> tuple[int, int, int, int, int]:
    """The size of the plain number, or 0. Its sign, the place of a digit that cannot be 0, currency and ambiguity."""
    text = outline.replace("0", "1")
    amount = read_amount(text, thousands, decimal)
    if amount is None:
        return 0, 0, -1, 0, 0
    size = amount.number.count("1") + amount.number.count(decimal)
    first_digit = text.encode().index(b"1") if amount.is_grouped else -1
    return size, bool(amount.sign), first_digit, zlib.crc32(amount.currency.encode()), amount.is_ambiguous


def scaled(outlines: Outlines, factor: Decimal) -> tuple[Indices, pa.Array]:
    """The rows that hold numbers of an ordinary size, and their exact products as text like -125e-2."""
    found = Captures(outlines, _SCALABLE)
    flipped, factor_digits, factor_power = factor.as_tuple()
    times = "".join(map(str, factor_digits)).rstrip("0")
    places = found.by_outline("fraction", len) + found.by_outline("bare", len)
    widest = int((found.by_outline("whole", len) + places).max(initial=0))
    if not len(found.rows) or widest + len(times) > _DIGITS_OF_DECIMAL:
        return found.rows[:0], pa.array([], TEXT)
    digits = outlines.texts if len(found.rows) == len(outlines.texts) else take(outlines.texts, found.rows)
    if found.has_any("power"):
        digits = pc.replace_substring_regex(digits, "[eE].*", "")
    if outlines.holds("-") or outlines.holds("+") or outlines.holds("."):
        data, _ = spans(digits)
        digits = from_spans(data[data >= ord("0")], offsets_of(found.by_outline("whole", len) + places))
    if times != "1" and widest + len(times) <= _DIGITS_OF_INT64:
        digits = pc.multiply(digits.cast(pa.int64()), int(times)).cast(TEXT)
    elif times != "1":
        multiplier = pa.scalar(Decimal(times), pa.decimal256(len(times), 0))
        digits = pc.multiply(digits.cast(pa.decimal256(widest, 0)), multiplier).cast(TEXT)
    powers = found.sign("power_sign") * found.number("power") - places
    powers += int(factor_power) + len(factor_digits) - len(times)
    suffix = f"e{powers[0]}" if (powers == powers[0]).all() else joined("e", pa.array(powers).cast(TEXT))
    return found.rows, _signed(digits, ((found.sign("sign") < 0) != bool(flipped)).astype(np.int64), suffix)


def _signed(digits: pa.Array, negative: Indices, suffix: pa.Array | str = "") -> pa.Array:
    if negative.any():
        return joined(take(_SIGNS, negative), digits, suffix)
    return joined(digits, suffix) if len(suffix) else digits
