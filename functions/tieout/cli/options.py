"""The options that several commands share, and the run input and context that their values become."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tieout.cli.terminal.progress import say
from tieout.errors import BadInput

if TYPE_CHECKING:
    from tieout.pipeline.state.context import Context
    from tieout.pipeline.state.run import RunInput


def option(value: str, explanation: str) -> Any:
    return typer.Option(metavar=value, help=explanation, show_default=False)


def flag(names: str, explanation: str) -> Any:
    return typer.Option(names, help=explanation, show_default=False)


Date = Annotated[str | None, option("DATE", "Run for this day, like 2026-03-02. Default: the latest firing.")]
At = Annotated[str | None, option("TIME", "Run for this scheduled time, like 2026-03-02T02:00:00Z.")]
Home = Annotated[str, option("DIR", "The folder or s3://bucket for relative paths, results and state. Default: .")]
Accept = Annotated[bool, flag("--accept", "Let a rejected result through, for this run only.")]
Release = Annotated[bool, flag("--release", "Release even if a later run has been released.")]
Reason = Annotated[str | None, option("TEXT", "Why you accept or release it. It is kept with the run.")]
StackName = Annotated[str | None, option("NAME", "The stack, if several have a pipeline of this name.")]
Region = Annotated[str | None, option("NAME", "The pipeline's AWS region. Default: your profile's.")]
Last = Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="How many runs to show.")]
AsJson = Annotated[bool, flag("--json", "Print JSON.")]


def run_input(
    date: str | None, at: str | None = None, *, accept: bool = False, release: bool = False, reason: str | None = None
) -> "RunInput":
    if date and at:
        raise BadInput("Give --date or --at, not both.")
    if reason is not None and not (accept or release):
        raise BadInput("--reason says why a run is let through. Give it with --accept or --release.")
    given = {"date": date, "scheduled_time": at, "rerun": at is not None, "accept": accept, "release": release}
    return parsed_input({name: value for name, value in given.items() if value}, reason, date or at)


def parsed_input(given: dict[str, Any], reason: str | None, typed: str | None) -> "RunInput":
    """A run's input from the command's options. `typed` is the date or time among them, which an error quotes."""
    from tieout.pipeline.state.run import RunInput

    try:
        return RunInput.parse(given | {"reason": reason})
    except BadInput as error:
        place, _, fault = str(error).partition(": ")
        raise BadInput(f"{'--reason' if place == 'reason' else typed}: {fault}") from None


def local_context(pipeline: Path, home: str) -> "Context":
    """Load a pipeline file for use in this process, and warn of any settings in it that have no effect."""
    from tieout.pipeline.hosts.local import LocalHost
    from tieout.pipeline.spec.file import load_pipeline
    from tieout.pipeline.state.context import Context

    spec = load_pipeline(pipeline)
    for warning in spec.idle_settings():
        say(f"Warning: {pipeline}: {warning}")
    if not re.match(r"s3://[^/]", home) and not os.path.isdir(home):
        raise BadInput(f"{home}: there is no such folder. Give --home a folder, or s3://bucket.")
    home = home if "://" in home else os.path.abspath(home)
    return Context(spec, home, LocalHost(pipeline, home))
