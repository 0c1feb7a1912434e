"""Keeps the page to a size that a browser opens at once."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")

_BYTES_OF_A_SECTION = 1_000_000


def as_many_as_fit(items: Iterable[Item], size_of: Callable[[Item], int]) -> tuple[Item, ...]:
    """The first items, up to the one that fills a section of the page."""
    taken, room = [], _BYTES_OF_A_SECTION
    for item in items:
        taken.append(item)
        if (room := room - size_of(item)) <= 0:
            break
    return tuple(taken)
