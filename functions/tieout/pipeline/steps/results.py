"""Copies a comparison's outputs, report and summary to results/, where each scheduled time has those of one run."""

from dataclasses import replace

from tieout.comparison.summary import OUTPUTS, Summary
from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import join
from tieout.connectors.storage.transfer import copy_files
from tieout.errors import BadInput, SourceUnreachable
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.request import Request
from tieout.pipeline.state.run import Run

_TABLES = (*OUTPUTS, "error")


def has_accepted_results(context: Context, run: Run) -> bool:
    """Either is a sign of an accepted run: one may have stopped before its summary, and one may write no outputs."""
    if any(_published(context, run, table) for table in _TABLES):
        return True
    standing = context.store.read(_summary_location(context, run))
    return standing is not None and Summary.model_validate_json(standing[0]).status == "accepted"


def publish_outputs(context: Context, run: Run, request: Request, summary: Summary) -> None:
    written = list(context.store.list(join(request.out, "")))
    copies: list[tuple[StoredFile, str]] = []
    outputs = {}
    for table, location in summary.outputs.items():
        folder = context.results_folder(table, run.result)
        parts = [file for file in written if file.location == location or file.location.startswith(join(location, ""))]
        if not parts and summary.counts[table]:
            raise BadInput(f"{location}: it has expired or been deleted. Start a new run.")
        copies += [(part, join(folder, part.location.rpartition("/")[2])) for part in parts]
        outputs[table] = copies[-1][1] if parts and parts[0].location == location else join(folder, "")
    summary = summary.model_copy(update={"outputs": outputs})
    standing = context.store.read(_summary_location(context, run))
    if not standing or standing[0] != _as_published(summary):  # Otherwise an earlier try got to the end.
        _replace_tables(context, run, copies)
        publish_summary(context, run, request, summary)
    context.store.delete([context.results_claim(run.result)])


def _replace_tables(context: Context, run: Run, copies: list[tuple[StoredFile, str]]) -> None:
    """Replace the published outputs of the run's scheduled time with `copies`."""
    claim = context.results_claim(run.result)

    def has_claim() -> bool:
        stored = context.store.read(claim)
        return stored is not None and stored[0] == run.id.encode()

    def confirm() -> None:
        # The turn is not enough: a stopped run's function keeps running, and a Compare construct takes no turns.
        if not has_claim():
            raise SourceUnreachable(f"{claim}: another run is publishing results for the same time. Try again.")

    # The summary is deleted first and written last, so that it never describes a mixture of two runs' files.
    context.store.delete(_published(context, run, "summary"))
    # A run empties the folders before it claims them. So while it has the claim, a retry can keep what it finds there.
    if has_claim():
        resume = context.resume(run.id, *(context.results_folder(table, run.result) for table in _TABLES))
    else:
        context.store.delete([claim, *(old for table in _TABLES for old in _published(context, run, table))])
        context.store.write(claim, run.id.encode())
        resume = context.resume(run.id)
    copy_files(copies, replace(resume, confirm=confirm))
    confirm()


def publish_summary(context: Context, run: Run, request: Request, summary: Summary) -> None:
    if report := context.store.stat(join(request.out, "report.html")):
        context.store.copy(report, report_location(context, run))
    context.store.write(_summary_location(context, run), _as_published(summary))


def report_location(context: Context, run: Run) -> str:
    return join(context.results_folder("report", run.result), "report.html")


def _summary_location(context: Context, run: Run) -> str:
    return join(context.results_folder("summary", run.result), "summary.json")


def _as_published(summary: Summary) -> bytes:
    """The summary as one line of JSON, the only form that Athena's JSON readers take."""
    return f"{summary.model_dump_json()}\n".encode()


def _published(context: Context, run: Run, table: str) -> list[str]:
    return [file.location for file in context.store.list(join(context.results_folder(table, run.result), ""))]
