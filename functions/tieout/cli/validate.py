"""`tieout validate`: checks pipeline files, and shows what a run would do."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tieout.cli.options import Home, local_context, option, run_input
from tieout.cli.progress import say

if TYPE_CHECKING:
    from tieout.pipeline.state.context import Context


def validate(
    pipelines: Annotated[list[Path], typer.Argument(metavar="PIPELINE.toml...")],
    date: Annotated[str | None, option("DATE", "Show this day's run. Default: the next one.")] = None,
    home: Home = ".",
) -> None:
    """Check pipeline files, and print the next run's paths and deadlines."""
    from tieout.pipeline.hosts.event_limit import history_overflow
    from tieout.pipeline.state import clock
    from tieout.pipeline.steps.start import scheduled_time

    for path in pipelines:
        context = local_context(path, home)
        spec, now = context.spec, clock.now()
        upcoming = None if date else spec.firings.next(now)
        time = upcoming or scheduled_time(spec, run_input(date), now)
        typer.echo(f"{path} is valid.")
        first = ("Next run" if upcoming else "A run for", _local(context, time))
        for label, text in (first, *_plan(context, time)):
            typer.echo(f"  {label:<11}{text}")
        if spec.schedule and not date and not upcoming:
            say(f"Warning: {path}: the schedule will never fire again.")
        if advice := history_overflow([spec], takes_turns=True):
            say(f"Warning: {path} runs here, but cannot be deployed: {advice}")


def _plan(context: "Context", time: datetime) -> Iterator[tuple[str, str]]:
    """What a run for this time would wait for, compare and release, as (label, text) lines."""
    from tieout.checks.policy import deadline_for
    from tieout.settings import format_duration

    spec = context.spec
    for index, check in enumerate(spec.check):
        deadline = deadline_for(check, time, spec.zone)
        stop = f"until {_local(context, deadline)}" if deadline else f"with max_checks = {check.max_checks}"
        yield "Waits for", context.check_at(index, time).subject
        yield "", f"every {format_duration(check.every)}, {stop}, then {check.on_late}s"
    if compare := spec.compare:
        yield "Compares", "the last released delivery" if spec.uses_previous else context.name_of(compare.a, time)
        yield "with", context.name_of(compare.b, time)
        yield "on", ", ".join(pair.a if pair.a == pair.b else f"{pair.a}={pair.b}" for pair in compare.key)
        if compare.fail_over:
            yield "Fails over", ", ".join(f"{output} {limit}" for output, limit in compare.fail_over.items())
        if compare.model_fields_set & {"write", "compression"}:
            outputs = ", ".join(compare.extensions("jsonl")) or "no outputs"
            yield "Writes", outputs + (f", with {compare.compression}" if compare.compression else "")
    for step in spec.then:
        yield "Releases", f"{step.kind} {step.target}"


def _local(context: "Context", time: datetime) -> str:
    return f"{time.astimezone(context.spec.zone):%a %Y-%m-%d %H:%M} {context.spec.timezone}"
