"""`tieout history` and `tieout rollback`: list a pipeline's runs, and undo releases. Both take a file or a name."""

import json
from pathlib import Path
from typing import Annotated

import typer

from tieout.cli.deployed import deployed_pipeline, report_ending
from tieout.cli.options import AsJson, Last, Region, StackName, local_context, option, parsed_input
from tieout.cli.run import ending_of, run_file
from tieout.cli.terminal.progress import say
from tieout.cli.terminal.runs_view import print_runs
from tieout.errors import BadInput

FileOrName = Annotated[
    str, typer.Argument(metavar="PIPELINE.toml|NAME", help="A pipeline file, or the name of a deployed pipeline.")
]
LocalHome = Annotated[str | None, option("DIR", "With a file: the --home that its runs were given. Default: .")]


def history(
    pipeline: FileOrName,
    home: LocalHome = None,
    last: Last = 20,
    as_json: AsJson = False,
    stack: StackName = None,
    region: Region = None,
) -> None:
    """List a pipeline's runs with their reports, and who accepted or rolled back, newest first."""
    from tieout.pipeline.hosts.local_endings import local_history

    if _is_file(pipeline, home, stack or region):
        context = local_context(Path(pipeline), home or ".")
        spec, runs = context.spec, local_history(context, last)
    else:
        deployed = deployed_pipeline(pipeline, stack, region)
        spec, runs = deployed.spec, deployed.history(last)
    print_runs(spec, runs, as_json=as_json, in_full=True)
    if len(runs) == last and not as_json:
        say(f"These are the last {last}. --last N shows more.")


def rollback(
    pipeline: FileOrName,
    to: Annotated[str, option("DATE", "The day whose last delivery to restore, or the id of a released run.")],
    reason: Annotated[str, option("TEXT", "Why. It is kept with the run.")],
    home: LocalHome = None,
    as_json: AsJson = False,
    stack: StackName = None,
    region: Region = None,
) -> None:
    """Release an earlier delivery again, so that the steps get the changes that undo what followed it."""
    from tieout.pipeline.state.console import execution_link

    given = parsed_input({"rollback_to": to}, reason, to)
    if _is_file(pipeline, home, stack or region):
        run_file(Path(pipeline), home or ".", lambda: given, as_json=as_json)
        return
    deployed = deployed_pipeline(pipeline, stack, region)
    execution = deployed.start(given)
    say(execution_link(execution))
    ended = deployed.wait_for(execution)
    if as_json:
        typer.echo(json.dumps(ended.model_dump(mode="json"), indent=2))
    if ended.error:
        raise typer.Exit(report_ending(ended))
    typer.echo(ending_of(pipeline, ended), err=as_json)


def _is_file(pipeline: str, home: str | None, place_on_aws: str | None) -> bool:
    """Whether the argument is a file's path. A deployed pipeline's name has no dot or slash."""
    is_file = "." in pipeline or "/" in pipeline
    if is_file and place_on_aws:
        raise BadInput(f"--stack and --region are for a deployed pipeline. Give its name, {Path(pipeline).stem}.")
    if home and not is_file:
        raise BadInput(f"--home is for local runs. Give the pipeline's file, like {pipeline}.toml.")
    return is_file
