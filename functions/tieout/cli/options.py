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
AsJson = Annotated[bool, flag("--json", "Print JSON.")]


def run_input(date: str | None, at: str | None = None, *, accept: bool = False, release: bool = False) -> "RunInput":
    from tieout.pipeline.state.run import RunInput

    if date and at:
        raise BadInput("Give --date or --at, not both.")
    given = {"date": date, "scheduled_time": at, "rerun": at is not None, "accept": accept, "release": release}
    try:
        return RunInput.parse({name: value for name, value in given.items() if value})
    except BadInput as error:
        raise BadInput(f"{date or at}: {str(error).partition(': ')[2]}") from None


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
    return Context(spec, home if "://" in home else os.path.abspath(home), LocalHost())
