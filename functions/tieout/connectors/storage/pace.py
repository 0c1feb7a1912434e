"""Raises TooLarge with advice as soon as a fetch is seen not to fit its time, rather than be ended without any."""

import threading
from collections.abc import Callable
from time import monotonic

from tieout.errors import TooLarge

_MOST_RESERVED_SECONDS = 20  # Held back to abort uploads, or to write the report and publish.
_SECONDS_TO_JUDGE_BY = 20
_ESTIMATE_MARGIN = 1.25


def seconds_to_reserve(seconds_left: Callable[[], float] | None) -> float:
    """How long before a time limit work should stop, so as to end in good order."""
    return min(_MOST_RESERVED_SECONDS, max(seconds_left() / 4, 2)) if seconds_left else 0


def seconds_needed_if_too_many(share: float, spent: float, left: float) -> float | None:
    """How long the rest of some work would take at its speed so far, if that is clearly more than is left."""
    needed = spent * (1 - share) / share if share else 0
    return needed if spent > _SECONDS_TO_JUDGE_BY and needed > left * _ESTIMATE_MARGIN else None


class Pace:
    """Follows one fetch, from any number of threads. With no `seconds_left` it never raises.

    `work` is the whole, in bytes or rows, or None if that is not known. `fix` is a sentence that says what to do.
    """

    def __init__(self, what: str, work: float | None, seconds_left: Callable[[], float] | None, fix: str) -> None:
        self._what, self._work, self._seconds_left, self._fix = what, work, seconds_left, fix
        self._reserve = seconds_to_reserve(seconds_left)
        self._began, self._done = monotonic(), 0.0
        self._lock = threading.Lock()

    def advance(self, work: float = 0) -> None:
        """Count `work` as done. Raises TooLarge if the time left will not suffice for the rest."""
        if not self._seconds_left:
            return
        with self._lock:
            self._done += work
            share = self._done / self._work if self._work else 0
        left, spent = self._seconds_left() - self._reserve, monotonic() - self._began
        if left <= 0:
            progress = f"with {share:.0%} of it fetched" if 0 < share < 1 else "while it was being fetched"
            raise TooLarge(f"{self._what}: time ran out {progress}. {self._fix}")
        if needed := seconds_needed_if_too_many(share, spent, left):
            raise TooLarge(
                f"{self._what}: fetching it would take about {needed:,.0f} more seconds, and {left:,.0f} are left. "
                + self._fix
            )
