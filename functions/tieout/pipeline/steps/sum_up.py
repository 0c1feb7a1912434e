"""Brings a run's several comparisons together: their totals, and one report that links to each of theirs."""

import posixpath
from collections import Counter
from collections.abc import Mapping

from tieout.connectors.locations import join
from tieout.errors import BadInput, TooLarge
from tieout.pipeline.state.console import file_link
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.failures import KeptFailure
from tieout.pipeline.state.outcomes import Finished, error_of, outcomes_of
from tieout.pipeline.state.run import ComparisonResult, Run

FAULTS_OF_ONE = (BadInput, TooLarge)
"""These end one comparison and let the others run. Any other error ends the run at once, where a redrive resumes it."""
_REPORT = "report.html"


def note_failure(context: Context, run: Run, failure: KeptFailure) -> Run:
    """Keep the failure of one comparison, which `publish` raises once all have run."""
    failure.save(context.run_folder(run.id))
    return run.but(plan=None)


def sum_up(context: Context, run: Run) -> Run:
    """The run with each finished comparison's result and their totals, after writing the overview."""
    outcomes = outcomes_of(context, run)
    results = {
        name: ComparisonResult(**outcome.request.result(outcome.summary))
        for name, outcome in outcomes.items()
        if isinstance(outcome, Finished)
    }
    totals: Counter[str] = Counter()
    for result in results.values():
        totals.update(result.counts)
    overview = join(context.run_folder(run.id), _REPORT)
    write_overview(context, run, outcomes, overview)
    return run.with_result(counts=dict(totals) or None, comparisons=results, report=overview)


def write_overview(
    context: Context,
    run: Run,
    outcomes: Mapping[str, Finished | KeptFailure],
    at: str,
    reports: Mapping[str, str] | None = None,
) -> None:
    """Write the overview at a location. It links to each comparison's report in `reports`, or else in its folder."""
    from tieout.report.overview import OverviewRow, render_overview  # Only some control functions have jinja2.

    reports = reports or {name: join(context.run_folder(run.id), name, _REPORT) for name in outcomes}

    def link(report: str) -> str:
        # The console opens a file by a signed address, from which a relative link is refused.
        return (
            file_link(report, run.execution)
            if context.host.deployed
            else posixpath.relpath(report, posixpath.dirname(at))
        )

    rows = [
        OverviewRow(name, link(reports[name]), outcome.summary)
        if isinstance(outcome, Finished)
        else OverviewRow(name, link(reports[name]) if context.store.stat(reports[name]) else None, cause=outcome.cause)
        for name, outcome in outcomes.items()
    ]
    command = context.command_after(error_of(outcomes).__name__, run)
    context.store.write(at, render_overview(run.result.pipeline, run.result.date.isoformat(), rows, command))
