"""`tieout start` and `tieout status`: start a deployed pipeline's runs, and list them."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from tieout.cli.options import Accept, AsJson, At, Date, Release, flag, option, run_input
from tieout.cli.terminal.progress import say
from tieout.errors import BadInput

if TYPE_CHECKING:
    from tieout.pipeline.hosts.deployed import RunStatus

_RUNS_AT_ONCE = 10

Name = Annotated[str, typer.Argument(metavar="NAME", help="The pipeline's name: its file's name without .toml.")]
StackName = Annotated[str | None, option("NAME", "The stack, if several have a pipeline of this name.")]


def start(
    name: Name,
    date: Date = None,
    to: Annotated[str | None, option("DATE", "With --date: run every firing up to and including this day.")] = None,
    at: At = None,
    accept: Accept = False,
    release: Release = False,
    wait: Annotated[bool, flag("--wait", "Wait for the end, and exit with the run's status.")] = False,
    stack: StackName = None,
) -> None:
    """Start deployed runs, and print their console links."""
    from tieout.pipeline.hosts.deployed import find_pipeline
    from tieout.pipeline.state.console import execution_link

    given = run_input(date, at, accept=accept, release=release)
    last_day = run_input(to).day
    if last_day and not given.day:
        raise BadInput("--to ends a range. Give its first day with --date.")
    pipeline = find_pipeline(name, stack)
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
            worst = max(worst, _report(pipeline.wait_for(unfinished.pop(0))))
        if worst and pipeline.spec.uses_previous:
            say(f"{len(inputs) - started} of {len(inputs)} runs were not started. Carry on with a later --date.")
            break
        unfinished.append(pipeline.start(one))
        typer.echo(execution_link(unfinished[-1]))
    for execution in unfinished if wait or len(inputs) > at_once else ():
        worst = max(worst, _report(pipeline.wait_for(execution)))
    raise typer.Exit(worst)


def status(
    name: Name,
    last: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="How many runs to show.")] = 10,
    as_json: AsJson = False,
    stack: StackName = None,
) -> None:
    """Show a deployed pipeline's recent runs and their counts, newest first."""
    from tieout.comparison.summary import TITLES
    from tieout.comparison.values.display import printable
    from tieout.pipeline.hosts.deployed import find_pipeline

    pipeline = find_pipeline(name, stack)
    runs = pipeline.recent(last)
    if as_json:
        typer.echo(json.dumps([run.model_dump(mode="json") for run in runs], indent=2))
        return
    if not runs:
        typer.echo(f"{name} has no runs yet.")
        return
    rows = [[f"Started ({pipeline.spec.timezone})", "Date", "Status", *TITLES.values()]]
    for run in runs:
        counts = [f"{run.counts[output]:,}" if run.counts else "-" for output in TITLES]
        started = f"{run.started.astimezone(pipeline.spec.zone):%Y-%m-%d %H:%M}"
        rows.append([started, str(run.date or "-"), printable(run.error or run.status), *counts])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<<>>>>", widths, strict=True)))


def _report(run: "RunStatus") -> int:
    """Print how a run ended, and return its exit status."""
    from tieout.comparison.values.display import printable

    ending = ": ".join(filter(None, (str(run.date or "The run"), run.error or run.status, run.cause)))
    say("\n".join(map(printable, ending.split("\n"))))
    return run.exit_status
