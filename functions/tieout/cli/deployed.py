"""`tieout start` and `tieout status`: start a deployed pipeline's runs, and list them."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from tieout.cli.options import (
    Accept,
    AsJson,
    At,
    Date,
    Last,
    Reason,
    Region,
    Release,
    StackName,
    flag,
    option,
    run_input,
)
from tieout.cli.terminal.progress import say
from tieout.cli.terminal.runs_view import print_runs
from tieout.errors import BadInput

if TYPE_CHECKING:
    from tieout.pipeline.hosts.deployed import DeployedPipeline
    from tieout.pipeline.hosts.history import RunStatus

_RUNS_AT_ONCE = 10

Name = Annotated[str, typer.Argument(metavar="NAME", help="The pipeline's name: its file's name without .toml.")]


def start(
    name: Name,
    date: Date = None,
    to: Annotated[str | None, option("DATE", "With --date: run every firing up to and including this day.")] = None,
    at: At = None,
    accept: Accept = False,
    release: Release = False,
    reason: Reason = None,
    wait: Annotated[bool, flag("--wait", "Wait for the end, and exit with the run's status.")] = False,
    stack: StackName = None,
    region: Region = None,
) -> None:
    """Start deployed runs, and print their console links."""
    from tieout.pipeline.state.console import execution_link

    given = run_input(date, at, accept=accept, release=release, reason=reason)
    last_day = run_input(to).day
    if last_day and not given.day:
        raise BadInput("--to ends a range. Give its first day with --date.")
    pipeline = deployed_pipeline(name, stack, region)
    inputs, days_off = pipeline.backfill(given, last_day) if last_day else ([given], [])
    for reason in days_off:
        say(f"Not started: {reason}.")
    # With `previous`, each run needs the release before it. Without, starting more would only queue them for the turn.
    at_once = 1 if pipeline.spec.uses_previous else _RUNS_AT_ONCE
    if len(inputs) > at_once:
        say(f"These {len(inputs)} runs go {at_once} at a time, so this command stays until the last has ended.")
    unfinished: list[str] = []
    worst = 0
    for started, one in enumerate(inputs):
        if len(unfinished) == at_once:
            worst = max(worst, report_ending(pipeline.wait_for(unfinished.pop(0))))
        if worst and pipeline.spec.uses_previous:
            say(f"{len(inputs) - started} of {len(inputs)} runs were not started. Carry on with a later --date.")
            break
        unfinished.append(pipeline.start(one))
        typer.echo(execution_link(unfinished[-1]))
    for execution in unfinished if wait or len(inputs) > at_once else ():
        worst = max(worst, report_ending(pipeline.wait_for(execution)))
    raise typer.Exit(worst)


def status(
    name: Name,
    last: Last = 10,
    as_json: AsJson = False,
    stack: StackName = None,
    region: Region = None,
) -> None:
    """Show a deployed pipeline's recent runs and their counts, newest first."""
    pipeline = deployed_pipeline(name, stack, region)
    print_runs(pipeline.spec, pipeline.recent(last), as_json=as_json, in_full=False)


def deployed_pipeline(name: str, stack: str | None, region: str | None) -> "DeployedPipeline":
    from tieout.pipeline.hosts.deployed import find_pipeline

    if region:
        os.environ["AWS_DEFAULT_REGION"] = region
    return find_pipeline(name, stack)


def report_ending(run: "RunStatus") -> int:
    """Print how a run ended, and return its exit status."""
    from tieout.comparison.values.display import printable

    ending = ": ".join(filter(None, (str(run.date or "The run"), run.error or run.status, run.cause)))
    say("\n".join(map(printable, ending.split("\n"))))
    if run.next_command:
        say(f"Next: {run.next_command}")
    return run.exit_status
