"""A list of clean-ups for all that this process is writing, run when it must end without waiting for its threads."""

from collections.abc import Callable
from contextlib import suppress

from tieout.errors import TieoutError
from tieout.stopping import clean_up

_DISCARDERS: dict[Callable[[], None], None] = {}


def add(discard: Callable[[], None]) -> None:
    _DISCARDERS[discard] = None


def forget(discard: Callable[[], None]) -> None:
    _DISCARDERS.pop(discard, None)


def discard_all() -> None:
    while _DISCARDERS:
        with suppress(KeyError, TieoutError):  # Another thread may have finished the last one.
            clean_up(_DISCARDERS.popitem()[0])
