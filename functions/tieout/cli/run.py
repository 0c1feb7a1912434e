"""`tieout run`: runs a pipeline file in this process."""

import getpass
import json
import os
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tieout.cli.ci_files import CiFiles, Junit, Markdown, ci_files
from tieout.cli.options import Accept, AsJson, At, Date, Home, Reason, Release, local_context, run_input
from tieout.cli.terminal.passwords import without_passwords
from tieout.cli.terminal.pasting import typed_again
from tieout.cli.terminal.progress import progress_bar, say
from tieout.errors import BadInput, as_own_error, suggest, suggested_command

if TYPE_CHECKING:
    from tieout.comparison.summary import Summary
    from tieout.pipeline.hosts.history import RunStatus
    from tieout.pipeline.state.context import Context
    from tieout.pipeline.state.request import Request
    from tieout.pipeline.state.run import Result, RunInput

_ENDINGS = {
    "released": "Released {run}.",
    "skipped": "Skipped {run}: {why}, and nothing was released.",
    "duplicate": "Duplicate {run}: an earlier run has released the same fresh file, so nothing was released.",
    "held": "Held {run}: a later run has been released. The results are written; --release would release them.",
}
_ROLLBACK_ENDINGS = {
    "released": "Rolled {name} back to the delivery of {to}.",
    "duplicate": "Nothing to undo: {name} last released that delivery of {to}. For an earlier one of that day, give "
    "--to its run's id, which `tieout history` shows.",
}
_NO_STEP_RAN = "NO STEP RAN. {run} passed and is recorded here, but a local run starts no AWS step."


def run(
    pipeline: Annotated[Path, typer.Argument(metavar="PIPELINE.toml")],
    date: Date = None,
    at: At = None,
    home: Home = ".",
    accept: Accept = False,
    release: Release = False,
    reason: Reason = None,
    as_json: AsJson = False,
    junit: Junit = None,
    markdown: Markdown = None,
) -> None:
    """Run a pipeline file in this process. Its command steps run; its AWS steps are listed, not started."""
    wanted = partial(run_input, date, at, accept=accept, release=release, reason=reason)
    run_file(pipeline, home, wanted, as_json=as_json, junit=junit, markdown=markdown)


def run_file(
    pipeline: Path,
    home: str,
    wanted: Callable[[], "RunInput"],
    *,
    as_json: bool,
    junit: str | None = None,
    markdown: str | None = None,
) -> None:
    """Run a pipeline file and print how it went. A fault in the options of `wanted` is printed like any other."""
    from tieout.pipeline.hosts.local import Onlooker, run_locally

    known: list[Result] = []

    def so_far(result: "Result") -> None:
        known.append(result)
        ci.subject = _title(result)

    def begin(name: str) -> None:
        typer.secho(f"\n== {name}", bold=True, err=as_json)
        ci.comparing(name)

    try:
        with ci_files(junit, markdown, pipeline.stem, [str(pipeline)]) as ci:
            context, given = _loaded(pipeline, home), wanted()
            compare = partial(_compare, ci=ci, quietly=as_json)
            onlooker = Onlooker(say, compare, so_far, lambda: progress_bar("Fetching"), begin)
            result = run_locally(
                context, given.model_copy(update={"by": _user()}) if given.overrides else given, onlooker
            )
            steps = context.spec.then if result.status == "released" else ()
            not_run = [f"{step.kind} {step.target}" for step in steps if not step.command]
            ending = ending_of(result.pipeline, result, result.skipped_because)
            ending = _NO_STEP_RAN.format(run=_title(result)) if not_run else ending
            ci.ended(result.status, ending)
    except Exception as error:
        _name_overview(known[-1] if known else None, as_json)
        if as_json:
            _print_failure(known[-1] if known else None, error)
        raise
    if as_json:
        _print_json(result.model_dump(mode="json") | ({"steps_not_run": not_run} if not_run else {}))
    if not_run or not as_json:
        _name_overview(result, as_json)
        typer.echo(ending, err=as_json)
    for step in not_run:
        typer.echo(f"Deployed, it would now start: {step}", err=as_json)


def _loaded(pipeline: Path, home: str) -> "Context":
    try:
        return local_context(pipeline, home)
    except BadInput as error:
        if pipeline.is_file() and str(error).startswith(f"{pipeline}:"):
            suggest(error, "When the file is fixed, run it again", typed_again())
        raise


def _title(result: "Result") -> str:
    if result.rolled_back_to:
        return f"The rollback of {result.pipeline} to {result.rolled_back_to}"
    return f"{result.pipeline} for {result.date}"


def ending_of(name: str, run: "Result | RunStatus", skipped_because: str | None = None) -> str:
    """A sentence on how a run ended, if it did not fail."""
    if run.rolled_back_to:
        return _ROLLBACK_ENDINGS[run.status].format(name=name, to=run.rolled_back_to)
    return _ENDINGS[run.status].format(run=f"{name} for {run.date}", why=skipped_because or "the data did not come")


def _user() -> str:
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        name = f"uid {os.getuid()}"
    return f"{name}@{socket.gethostname()}"


def _name_overview(result: "Result | None", as_json: bool) -> None:
    if result and result.comparisons is not None:
        typer.echo(f"\nThe overview is {result.report}", err=as_json)


def _print_failure(result: "Result | None", error: Exception) -> None:
    """Print as JSON the result as far as the run got, with the error, and null for what is not known."""
    from tieout.pipeline.state.run import OPTIONAL_IN_RESULT, Result

    shown = as_own_error(error)
    known: dict[str, object] = result.model_dump(mode="json") if result else {"schema_version": 1}
    failure: dict[str, object] = {
        "status": "failed",
        "error": type(shown).__name__,
        "cause": without_passwords(str(shown)),
    }
    if command := suggested_command(error):
        failure["next_command"] = command
    unknown: dict[str, object] = {key: None for key in Result.model_fields if key not in OPTIONAL_IN_RESULT}
    _print_json(unknown | known | failure)


def _print_json(fields: dict[str, object]) -> None:
    typer.echo(json.dumps(fields, indent=2, ensure_ascii=False))


def _compare(request: "Request", *, ci: CiFiles, quietly: bool) -> "Summary":
    from tieout.cli.terminal.summary_view import print_summary, print_warnings, showing_details
    from tieout.pipeline.steps.compare import compare_request

    with showing_details(), progress_bar("Comparing") as progress:
        summary = compare_request(request, progress=progress)
    ci.compared(summary, request.out)
    # A rejection is reported once, by the error that follows.
    shown = summary.model_copy(update={"over_limit": []}) if summary.status == "rejected" else summary
    if quietly:
        print_warnings(shown)
    else:
        print_summary(shown, request.out)
    return summary
