"""Prints a pipeline's runs as a table."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from tieout.pipeline.hosts.history import RunStatus
    from tieout.pipeline.spec.model import PipelineSpec


def print_runs(spec: "PipelineSpec", runs: Sequence["RunStatus"], *, as_json: bool, in_full: bool) -> None:
    """A line for each run. `in_full` adds its id, who overruled the pipeline, any cause, and the report."""
    from tieout.comparison.summary import titles_to_show
    from tieout.comparison.values.display import printable

    if as_json:
        typer.echo(json.dumps([run.model_dump(mode="json") for run in runs], indent=2))
        return
    if not runs:
        typer.echo(f"{spec.name} has no runs yet.")
        return
    titles = titles_to_show(sum((run.counts or {}).get("error", 0) for run in runs))
    rows = [[f"Started ({spec.timezone})", "Date", "Status", *titles.values()]]
    for run in runs:
        counts = [f"{run.counts[output]:,}" if run.counts else "-" for output in titles]
        started = f"{run.started.astimezone(spec.zone):%Y-%m-%d %H:%M}"
        rows.append([started, str(run.date or "-"), printable(run.error or run.status), *counts])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = "<<<" + ">" * len(titles)
    head, *lines = (
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)) for row in rows
    )
    typer.echo(head + "  Run" * in_full)
    for run, line in zip(runs, lines, strict=True):
        typer.echo(f"{line}  {run.run_id or '-'}" if in_full else line)
        for note in _notes(run) if in_full else ():
            typer.secho(f"    {printable(note)}", dim=note.startswith("Report: "))


def _notes(run: "RunStatus") -> Iterator[str]:
    if run.rolled_back_to or run.accepted or run.by or run.reason:
        yield _deed(run) + (f" by {run.by}" if run.by else "") + (f": {run.reason}" if run.reason else "")
    if run.cause and not (run.error == "OverLimit" and run.report):
        yield from run.cause.split("\n")
    if run.report:
        yield f"Report: {run.report}"


def _deed(run: "RunStatus") -> str:
    """What somebody did by overruling the pipeline, or tried to do."""
    if run.status != "released":
        return f"A rollback to {run.rolled_back_to}, asked for" if run.rolled_back_to else "Started"
    if run.rolled_back_to:
        return f"Rolled back to {run.rolled_back_to}"
    return "Accepted" if run.accepted else "Released"
