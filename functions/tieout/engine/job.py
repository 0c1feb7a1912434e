"""Runs a whole comparison: writes the outputs, judges the limits, then writes the report and last the summary."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from tieout.comparison.columns import Columns
from tieout.comparison.explain.column_checks import refuse_empty_only, schema_changes
from tieout.comparison.explain.findings import findings, refuse_duplicates
from tieout.comparison.explain.notation_checks import refuse_idle_scales, refuse_idle_timezones
from tieout.comparison.explain.tolerance_checks import refuse_misfit_tolerances
from tieout.comparison.options import CompareOptions, OutputFormat
from tieout.comparison.summary import OUTPUTS, ControlTotal, FileVersion, Summary, TableVersion, Tally
from tieout.comparison.values.display import printable
from tieout.comparison.verdict import reasons_to_reject
from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import join, store_for
from tieout.engine.read.packages.unpacking import unpacked
from tieout.engine.read.promises.audit import Audit
from tieout.engine.read.trailers import check_trailers
from tieout.engine.task import Side, Task
from tieout.engine.write.folder import OutputFolder
from tieout.engine.write.kept_rows import KeptRows
from tieout.errors import BadInput, TieoutError
from tieout.formats.header_names import baseline_lacks_key, fold
from tieout.formats.options import idle_option_warnings, idle_rename_warnings
from tieout.formats.registry import FORMATS, detect_format
from tieout.report.finished import FinishedComparison, SideFacts
from tieout.report.occasion import Occasion
from tieout.stopping import clean_up

_REFUSAL_BESIDE_A_RESULT = "refused.html"
_MOST_DETAILS = 20


@dataclass(frozen=True)
class RunLabels:
    """What a pipeline adds to the summary to identify its run."""

    run_id: str | None = None
    pipeline: str | None = None
    date: str | None = None


def run_comparison(
    a: Side,
    b: Side,
    options: CompareOptions,
    out: str,
    *,
    labels: RunLabels | None = None,
    occasion: Occasion | None = None,
    format_from: Literal["a", "b"] = "a",
    enforce_limits: bool = True,
    resent_from: str | None = None,
    with_report: bool = True,
    progress: Callable[[float], None] | None = None,
    seconds_left: Callable[[], float] | None = None,
) -> Summary:
    """Compares two sides into the folder `out`. A run past enforced limits returns too, with the status "rejected".

    `resent_from` is the date of an earlier delivery that has just the bytes of `b`, which `on_unchanged` judges.
    """
    started, started_at = time.monotonic(), datetime.now(UTC)
    with unpacked((a, b), options, out, seconds_left) as (a, b):
        output_format = _output_format(options, *((a, b) if format_from == "a" else (b, a)))
        folder = OutputFolder(out, output_format, (a, b), options, private=labels is not None)
        trailer_warnings: list[str] = []

        def before_commit(tally: Tally) -> None:
            trailer_warnings[:] = _check_all_rows(task, tally)
            folder.take_over()

        names, audit = {"a": a.name, "b": b.name}, Audit({"a": a, "b": b}, options)
        task = Task(a, b, options, out, output_format, progress, seconds_left, before_commit, audit=audit)
        try:
            if options.engine == "spark":  # Each engine is imported only when it is used, since that is slow.
                from tieout.engine.spark.driver import split
            else:
                from tieout.engine.split import split
            tally = split(task)
            summary = _summarise(task, tally, started, trailer_warnings, enforce_limits, resent_from)
            found = {"outputs": folder.outputs, "control_totals": audit.checked}
            summary = summary.model_copy(update=found | asdict(labels or RunLabels()))
            if with_report:
                folder.write_report(_report(task, tally, summary, started_at, occasion or Occasion()))
            if audit.checked and labels is None:
                store_for(out).delete([join(out, _REFUSAL_BESIDE_A_RESULT)])
            folder.finish(summary)
        except BaseException as error:
            clean_up(folder.abandon)
            if isinstance(error, BadInput) and audit.has_failed:
                report = _report_refusal(str(error), audit, names, out, labels or RunLabels()) if with_report else None
                raise _refusal(error, audit.checked, report) from None
            if isinstance(error, BadInput) and a.is_released:
                places = (a.name, *(file.location for file in a.files))
                if renamed := baseline_lacks_key(error, places, b.read.rename):
                    raise renamed from None
            raise
    return summary


def compare_in_memory(a: Side, b: Side, options: CompareOptions) -> tuple[Summary, KeptRows]:
    """Compares two sides, and returns the outputs as rows without writing any file."""
    from tieout.engine.split import split_rows

    if options.engine == "spark":
        raise BadInput('engine = "spark" writes its outputs as files. Give it a folder with `out`.')
    if options.compression:
        raise BadInput("compression applies to files. Give a folder for them with `out`, or leave it out.")
    started = time.monotonic()
    with unpacked((a, b), options, None) as (a, b):
        audit = Audit({"a": a, "b": b}, options)
        task = Task(a, b, options, "", "jsonl", audit=audit)
        try:
            tally, rows = split_rows(task)
        except BadInput as error:
            if audit.has_failed:
                raise _refusal(error, audit.checked, "this error's `details`") from None
            raise
        summary = _summarise(task, tally, started, _check_all_rows(task, tally), enforce_limits=True)
        return summary.model_copy(update={"control_totals": audit.checked}), rows


def _report(task: Task, tally: Tally, summary: Summary, started_at: datetime, occasion: Occasion) -> bytes:
    from tieout.engine.diff.changes.of_one_pair import changed_leaves
    from tieout.report.page import render_report

    rules, sides = task.rules(tally.columns.values()), {"a": _facts_of(task.a), "b": _facts_of(task.b)}
    finished = FinishedComparison(summary, tally, rules, changed_leaves, sides, task.out, started_at, occasion)
    return render_report(finished)


def _facts_of(side: Side) -> SideFacts:
    read = side.read.model_dump(mode="json", exclude_defaults=True)
    return SideFacts(side.name, read, is_previous=side.is_released, is_given=side.is_given)


def _report_refusal(cause: str, audit: Audit, names: Mapping[str, str], out: str, labels: RunLabels) -> str | None:
    """Writes the report of a broken promise, and returns where. It never replaces that of an earlier result."""
    from tieout.report.page import render_refusal

    store = store_for(out)
    with suppress(TieoutError):  # The broken promise is the failure to tell of.
        location = join(out, _REFUSAL_BESIDE_A_RESULT if store.stat(join(out, "summary.json")) else "report.html")
        store.write(location, render_refusal(cause, audit.checked, names, labels.pipeline, labels.date))
        return location
    return None


def _refusal(error: BadInput, checked: Iterable[ControlTotal], where: str | None) -> BadInput:
    """The error for a broken promise. Its message reaches alerts, so the figures go in its details."""
    refusal = BadInput(f"{error} What was promised and found is in {where}" if where else str(error))
    broken = [it for it in checked if not it.kept]
    lines = [
        line
        for it in broken[:_MOST_DETAILS]
        for line in (f"{it.file}, {it.source}: {it.what}", f"  promised  {it.promised}", f"  found     {it.found}")
    ]
    lines += [f"and {len(broken) - _MOST_DETAILS:,} more"] * (len(broken) > _MOST_DETAILS)
    refusal.details = "\n".join(map(printable, lines))
    return refusal


def _check_all_rows(task: Task, tally: Tally) -> list[str]:
    """Raises BadInput for faults that show only once every row has been seen. Returns the warnings about trailers."""
    names = {"a": task.a.name, "b": task.b.name}
    refuse_duplicates(tally, task.options, names)
    refuse_empty_only(tally, task.options)
    rules = task.rules(tally.columns.values())
    refuse_misfit_tolerances(tally, rules, names)
    refuse_idle_scales(tally, rules, names)
    refuse_idle_timezones(tally, rules, names)
    return check_trailers(tally, {"a": task.a, "b": task.b})


def _output_format(options: CompareOptions, first: Side, second: Side) -> OutputFormat:
    chosen = options.output_format or _format_of(first) or _format_of(second) or "jsonl"
    # The options are checked once more, since some of them suit only some formats.
    CompareOptions.parse(_option_values(options) | {"output_format": chosen})
    return chosen


def _format_of(side: Side) -> OutputFormat | None:
    if side.table is not None:
        return "jsonl" if isinstance(side.table, list) else "parquet"
    if side.snapshot and side.read.format:  # It may have no files.
        return FORMATS[side.read.format].written_as
    return FORMATS[detect_format(side.files[0].location, side.read)].written_as if side.files else None


def _option_values(options: CompareOptions) -> dict[str, object]:
    """The options as JSON values, without the keys that a pipeline's [compare] table adds to them."""
    return options.model_dump(mode="json", include=set(CompareOptions.model_fields))


def _with_folders(columns: Columns, side: Side) -> Columns:
    """The columns plus the `name=value` folders that were not compared, so that one that came or went is a change."""
    known = {fold(path[0]) for path in columns.kinds}
    left_out = [name for name in side.partition_names() if known and fold(name) not in known]
    return Columns.union([columns, Columns({(name,): set() for name in left_out})])


def _versions(files: Iterable[StoredFile]) -> list[FileVersion]:
    return [FileVersion(location=file.location, size=file.size, etag=file.etag) for file in files]


def _summarise(
    task: Task, tally: Tally, started: float, trailers: list[str], enforce_limits: bool, resent_from: str | None = None
) -> Summary:
    sides = {"a": task.a, "b": task.b}
    tally = replace(tally, counts={name: tally.counts.get(name, 0) for name in (*OUTPUTS, "error")})
    a, b = (_with_folders(tally.columns[it], sides[it]) if task.a.is_released else tally.columns[it] for it in sides)
    changes = schema_changes(a, b, task.options)
    over_limit = list(reasons_to_reject(tally, task.options, changes, resent_from))
    given = {name: side.name for name, side in sides.items() if side.is_given}
    warnings, examples = findings(tally, task.rules(tally.columns.values()), given)
    for name, side in sides.items():
        warnings += (
            f"{name.upper()}'s first unreadable row is {row.place}: {row.cause}."
            for row in tally.notes[name].unreadable[:1]
        )
        warnings += idle_option_warnings(name.upper(), (file.location for file in side.files), side.read)
        if tally.rows[name]:
            warnings += idle_rename_warnings(
                name.upper(), side.read, tally.notes[name].renamed, side.partitions.values()
            )
    return Summary(
        status="rejected" if over_limit and enforce_limits else "accepted",
        rows=tally.rows,
        counts=tally.counts,
        fields=dict(sorted(tally.fields.items(), key=lambda field: (-field[1], field[0]))),
        duplicate_keys=tally.duplicate_keys,
        outputs={},
        warnings=[*trailers, *warnings],
        dropped_lines={name: notes.dropped_count for name, notes in tally.notes.items()},
        over_limit=over_limit,
        schema_changes=changes,
        examples=examples,
        engine="spark" if task.options.engine == "spark" else "arrow",
        inputs={name: _versions(side.delivered) for name, side in sides.items()},
        tables={
            name: TableVersion(kind=table.kind, version=table.version, delete_files=_versions(table.delete_files))
            for name, side in sides.items()
            if (table := side.snapshot)
        },
        options=_option_values(task.options),
        timings={"total_seconds": round(time.monotonic() - started, 3)},
    )
