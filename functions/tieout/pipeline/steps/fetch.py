"""Copies the sides that live on other systems into the run's folder, and pins the tables that a catalog names."""

from collections.abc import Callable
from functools import partial

from tieout.connectors.secrets import load_secret
from tieout.engine.read.fetching import Origin, SecondsLeft, at_once
from tieout.engine.read.fetching import fetch as fetch_side
from tieout.engine.task import Side
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.inputs import fetched_side, refuse_changes_since_checks, save_fetched_side
from tieout.pipeline.state.request import require_storable_names
from tieout.pipeline.state.run import Run


def fetch(context: Context, run: Run, seconds_left: Callable[[], float] | None = None) -> Run:
    """Fetch each side that an earlier try has not. The run has the turn, so snapshots are released in their order."""
    if run.rollback_of:
        return run
    missing = [name for name in context.fetched_sides if fetched_side(context, run, name) is None]
    at_once([partial(_fetch, context, run, name) for name in missing], seconds_left)
    return run


def _fetch(context: Context, run: Run, name: str, seconds_left: SecondsLeft) -> None:
    wanted = context.side_at(name, run.time)
    source = context.source_at(wanted, run.time)
    origin = Origin(wanted, source, load_secret(source.secret), wanted.source or "", in_pipeline=True)

    def confirm(side: Side) -> None:
        require_storable_names(side)
        files = (*side.all_files, *filter(None, [side.control]))
        refuse_changes_since_checks(context, run, [file.location for file in files], source, origin.secret)

    side = fetch_side(origin, context.fetched(run.id, name), seconds_left, confirm)
    save_fetched_side(context, run, name, side)
