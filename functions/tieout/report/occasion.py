"""What a pipeline's run tells its report, beyond what the comparison finds."""

from datetime import date

from pydantic import BaseModel


class EarlierRun(BaseModel, frozen=True, defer_build=True):
    """The counts of an earlier release, for the chart."""

    date: date
    counts: dict[str, int]
    was_accepted: bool = False
    """Whether it was let through over a limit."""


class Occasion(BaseModel, frozen=True, defer_build=True):
    is_first_run: bool = False
    """Nothing has been released yet, so A is empty and no limit applies."""
    previous_date: date | None = None
    """Where A is `previous`, the date of that delivery."""
    accept_command: str | None = None
    """The command that repeats the run and lets a rejected result through."""
    by: str | None = None
    """Who accepted the run or rolled back."""
    reason: str | None = None
    rollback_to: date | None = None
    """In a rollback, the date whose delivery is B. No limit applies."""
    earlier: tuple[EarlierRun, ...] = ()
    """In a `previous` pipeline, the latest releases, oldest first."""
    comparison: str | None = None
    """In a run with several comparisons, this one's name."""
    results: dict[str, str] = {}
    """By output, the folder in results/ that gets a copy of it if the run passes."""
