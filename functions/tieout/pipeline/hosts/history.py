"""A pipeline's past runs, as `tieout history` and `tieout status` show them."""

import datetime as dt

from pydantic import BaseModel

from tieout import errors
from tieout.connectors.locations import join
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.ledger import Release, read_ledger


class RunStatus(BaseModel):
    """How one run went. A local run stores this in state/<pipeline>/history/, so fields are only ever added."""

    started: dt.datetime
    status: str
    """The status in the run's result, or "failed"."""
    date: dt.date | None = None
    run_id: str | None = None
    counts: dict[str, int] | None = None
    error: str | None = None
    cause: str | None = None
    """Why the run failed, or why its date is no business day."""
    execution_link: str | None = None
    report: str | None = None
    accepted: bool = False
    rolled_back_to: dt.date | None = None
    by: str | None = None
    reason: str | None = None
    next_command: str | None = None

    @property
    def exit_status(self) -> int:
        return getattr(getattr(errors, self.error, None), "exit_status", 2) if self.error else 0


def with_releases(context: Context, runs: list[RunStatus], count: int) -> list[RunStatus]:
    """The newest `count` of the runs and the ledger's other releases, newest first.

    The ledger reaches further back: Step Functions forgets an execution after 90 days.
    """
    if len(runs) >= count:
        return runs
    known = {run.run_id for run in runs}
    others = [_status_of(context, it) for it in reversed(read_ledger(context).releases) if it.run_id not in known]
    return sorted([*runs, *others], key=lambda run: run.started, reverse=True)[:count]


def _status_of(context: Context, release: Release) -> RunStatus:
    has_report = release.counts or release.stored
    return RunStatus(
        started=release.recorded or release.scheduled_time,
        status="released",
        date=context.spec.date_of(release.scheduled_time),
        report=join(context.run_folder(release.run_id), "report.html") if has_report else None,
        **release.model_dump(include={"run_id", "counts", "accepted", "rolled_back_to", "by", "reason"}),
    )
