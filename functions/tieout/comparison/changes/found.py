"""What a comparison found out about each changed field. It holds row values, so it must stay out of messages."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any


@dataclass(frozen=True)
class Example:
    """One pair's two values of a field. A value is as a row holds it, or MISSING."""

    key: tuple[Any, ...]
    a: Any
    b: Any
    is_cut: bool = False
    """If so, a value was too long to keep, and is now text from around the first difference, with … at each cut."""


@dataclass(frozen=True)
class CommonChange:
    """An old and a new value that several pairs share."""

    a: Any
    b: Any
    count: int
    is_exact: bool = True
    """If not, `count` is the least that it can be."""
    is_cut: bool = False
    """As for an `Example`."""


@dataclass(frozen=True)
class Totals:
    """The sums of a field over the pairs in which it changed, and the pair whose two numbers are furthest apart."""

    a: Decimal
    b: Decimal
    pairs: int
    """How many changed pairs went into the sums."""
    largest_gap: Decimal | None
    """B's number less A's. None if no pair has a number on both sides."""
    largest_at: Example | None
    left_out: int = 0
    """How many values of both sides are in neither sum, because they are not blank and yet are no finite numbers."""


@dataclass(frozen=True)
class FieldChanges:
    path: str
    """A column's name, or the path of a leaf in it, like "address.city" or "items[].price"."""
    field: str
    """The column that it is in, which is its name in the summary's `fields`."""
    count: int
    """The pairs that differ here."""
    examples: tuple[Example, ...] = ()
    commonest: tuple[CommonChange, ...] = ()
    totals: Totals | None = None
    is_estimate: bool = False
    """True for the members of an object with too many names to count each. "tags.*" stands for all those not named."""
