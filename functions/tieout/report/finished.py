"""All that a report is made from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tieout.comparison.rules import Rules
from tieout.comparison.summary import TITLES, Summary, Tally
from tieout.comparison.values.kinds import Row
from tieout.report.occasion import Occasion

_AGAINST_PREVIOUS = {"in_a_only": "Removed", "same": "Unchanged", "different": "Changed", "in_b_only": "Added"}

LeavesOf = Callable[[Rules, Row, Row], Iterable[tuple[str, str, Any, Any]]]
"""The engine's way to find where a pair differs. It gives each leaf's field, its path and its two values."""


@dataclass(frozen=True)
class SideFacts:
    name: str
    read: Mapping[str, Any]
    """The read options that were set, as JSON values."""
    is_previous: bool
    """Whether it is a pipeline's last released delivery."""
    is_given: bool
    """False for the side that a first run lacks."""


@dataclass(frozen=True)
class FinishedComparison:
    summary: Summary
    tally: Tally
    rules: Rules
    leaves_of: LeavesOf
    sides: Mapping[str, SideFacts]
    out: str
    """The folder that the report is written to."""
    started_at: datetime
    occasion: Occasion

    @property
    def is_against_previous(self) -> bool:
        return self.sides["a"].is_previous

    @property
    def is_first_run(self) -> bool:
        return self.occasion.is_first_run or (self.is_against_previous and not self.sides["a"].is_given)

    @property
    def applies_limits(self) -> bool:
        return self.summary.status == "rejected" or not (self.is_first_run or self.occasion.rollback_to)

    @property
    def titles(self) -> Mapping[str, str]:
        """What the page calls each output. Only against an earlier delivery is a row "removed" or "added"."""
        return (_AGAINST_PREVIOUS if self.is_against_previous else TITLES) | {"error": "Unreadable"}
