"""Reports progress, and raises TooLarge with advice before a time limit would end the process without any."""

import threading
from time import monotonic
from typing import Literal

from tieout.connectors.storage.pace import seconds_needed_if_too_many, seconds_to_reserve
from tieout.engine.runtime.budget import way_out
from tieout.engine.task import Task
from tieout.errors import TooLarge
from tieout.stopping import stop_if_abandoned

Activity = Literal["reading", "matching", "aligning", "comparing"]
"""What progress and messages call the work. Matching and aligning are the two halves of the match phase."""

_SPANS: dict[Activity, tuple[float, float]] = {
    "reading": (0.0, 0.4),
    "matching": (0.4, 0.5),
    "aligning": (0.5, 0.65),
    "comparing": (0.65, 1.0),
}


class Clock:
    def __init__(self, task: Task) -> None:
        self._report, self._seconds_left = task.progress, task.seconds_left
        self._reserve = seconds_to_reserve(task.seconds_left)
        self._lock = threading.Lock()
        self.begin("reading", 0)

    def begin(self, activity: Activity, work: float) -> None:
        self._activity, self._work, self._done = activity, work, 0.0
        self._began = monotonic()

    @property
    def share(self) -> float:
        """How much of the current activity is done, from 0 to 1."""
        return min(1.0, self._done / self._work) if self._work else 0.0

    def advance(self, work: float = 0) -> None:
        """Count `work` as done, in the unit given to `begin`. Raises TooLarge if the time left will not suffice."""
        stop_if_abandoned()
        with self._lock:
            self._done += work
            start, end = _SPANS[self._activity]
            if self._report:
                self._report(start + (end - start) * self.share)
        if self._seconds_left:
            self._require_time(self._seconds_left() - self._reserve)

    def finish(self) -> None:
        if self._report:
            self._report(1.0)

    def _require_time(self, left: float) -> None:
        if left <= 0:
            raise TooLarge(f"Time ran out with {self.share:.0%} of the {self._activity} done. {way_out('time')}")
        if needed := seconds_needed_if_too_many(self.share, monotonic() - self._began, left):
            raise TooLarge(
                f"The {self._activity} alone would take about {needed:,.0f} more seconds, and {left:,.0f} are left. "
                + way_out("time")
            )
