"""`tieout run`: runs a pipeline file in this process."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tieout.cli.options import Accept, AsJson, At, Date, Home, Release, local_context, run_input
from tieout.cli.terminal.passwords import without_passwords
from tieout.cli.terminal.progress import progress_bar, say
from tieout.errors import InternalError, TieoutError

if TYPE_CHECKING:
    from tieout.comparison.summary import Summary
    from tieout.pipeline.state.request import Request
    from tieout.pipeline.state.run import Result

_ENDINGS = {
    "released": "Released {run}.",
    "skipped": "Skipped {run}: {why}, and nothing was released.",
    "duplicate": "Duplicate {run}: an earlier run has released the same fresh file, so nothing was released.",
    "held": "Held {run}: a later run has been released. The results are written; --release would release them.",
}
_NO_STEP_RAN = "NO STEP RAN. {run} passed and is recorded here, but a local run starts no AWS step."


def run(
    pipeline: Annotated[Path, typer.Argument(metavar="PIPELINE.toml")],
    date: Date = None,
    at: At = None,
    home: Home = ".",
    accept: Accept = False,
    release: Release = False,
    as_json: AsJson = False,
) -> None:
    """Run a pipeline file in this process. Its [[then]] steps are listed, not started."""
    from tieout.pipeline.hosts.local import run_locally

    known: list[Result] = []
    try:
        context = local_context(pipeline, home)
        given = run_input(date, at, accept=accept, release=release)
        result = run_locally(
            context,
            given,
            say=say,
            compare=lambda request: _compare(request, quietly=as_json),
            so_far=known.append,
            while_fetching=lambda: progress_bar("Fetching"),
            begin=lambda name: typer.secho(f"\n== {name}", bold=True, err=as_json),
        )
    except Exception as error:
        _name_overview(known[-1] if known else None, as_json)
        if as_json:
            _print_failure(known[-1] if known else None, error)
        raise
    not_run = [f"{step.kind} {step.target}" for step in context.spec.then if result.status == "released"]
    if as_json:
        _print_json(result.model_dump(mode="json") | ({"steps_not_run": not_run} if not_run else {}))
    if not_run or not as_json:
        ending = _NO_STEP_RAN if not_run else _ENDINGS[result.status]
        _name_overview(result, as_json)
        why = result.skipped_because or "the data did not come"
        typer.echo(ending.format(run=f"{result.pipeline} for {result.date}", why=why), err=as_json)
    for step in not_run:
        typer.echo(f"Deployed, it would now start: {step}", err=as_json)


def _name_overview(result: "Result | None", as_json: bool) -> None:
    if result and result.comparisons is not None:
        typer.echo(f"\nThe overview is {result.report}", err=as_json)


def _print_failure(result: "Result | None", error: Exception) -> None:
    """Print as JSON the result as far as the run got, with the error, and null for what is not known."""
    from tieout.pipeline.state.run import OPTIONAL_IN_RESULT, Result

    if not isinstance(error, TieoutError):  # Its own text may quote a row.
        error = InternalError(f"{type(error).__name__}. Standard error has the stack. Please report this.")
    known: dict[str, object] = result.model_dump(mode="json") if result else {"schema_version": 1}
    failure: dict[str, object] = {
        "status": "failed",
        "error": type(error).__name__,
        "cause": without_passwords(str(error)),
    }
    unknown: dict[str, object] = {key: None for key in Result.model_fields if key not in OPTIONAL_IN_RESULT}
    _print_json(unknown | known | failure)


def _print_json(fields: dict[str, object]) -> None:
    typer.echo(json.dumps(fields, indent=2, ensure_ascii=False))


def _compare(request: "Request", *, quietly: bool) -> "Summary":
    from tieout.cli.terminal.summary_view import print_summary, print_warnings, showing_details
    from tieout.pipeline.steps.compare import compare_request

    with showing_details(), progress_bar("Comparing") as progress:
        summary = compare_request(request, progress=progress)
    # A rejection is reported once, by the error that follows.
    shown = summary.model_copy(update={"over_limit": []}) if summary.status == "rejected" else summary
    if quietly:
        print_warnings(shown)
    else:
        print_summary(shown, request.out)
    return summary
