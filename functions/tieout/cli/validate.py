"""`tieout validate`: checks pipeline files, and shows what a run would do."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tieout.cli.options import Home, local_context, option, run_input
from tieout.cli.terminal.progress import say

if TYPE_CHECKING:
    from tieout.pipeline.spec.model import PipelineSpec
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
        upcoming, days_off = (None, []) if date else _next_business_firing(spec, now)
        time = upcoming or scheduled_time(spec, run_input(date), now)
        typer.echo(f"{path} is valid.")
        first = ("Next run" if upcoming else "A run for", _local(context, time))
        day_off = spec.why_day_off(time)
        plan = [("Is skipped", day_off)] if day_off else _plan(context, time)
        for label, text in (*(("Skips", reason) for reason in days_off), first, *plan):
            typer.echo(f"  {label:<11}{text}")
        if spec.schedule and not date and not upcoming and not days_off:
            say(f"Warning: {path}: the schedule will never fire again.")
        if advice := history_overflow([spec], takes_turns=True):
            say(f"Warning: {path} runs here, but cannot be deployed: {advice}")


def _next_business_firing(spec: "PipelineSpec", now: datetime) -> tuple[datetime | None, list[str]]:
    """The next firing that is not skipped, and why each day's before it is. None if there is none within a year."""
    days_off: dict[str, None] = {}
    firing = spec.firings.next(now)
    while firing and (reason := spec.why_day_off(firing)):
        if firing > now + timedelta(days=366):
            return None, ["every firing of the next year, since none is on a business day"]
        days_off[reason] = None
        firing = spec.firings.next(max(spec.firings.on(firing.astimezone(spec.zone).date())))
    return firing, list(days_off)


def _plan(context: "Context", time: datetime) -> Iterator[tuple[str, str]]:
    """What a run for this time would wait for, compare and release, as (label, text) lines."""
    from tieout.checks.policy import deadline_for
    from tieout.comparison.values.display import count_of
    from tieout.settings import format_duration

    spec = context.spec
    if spec.skips_days_off:
        days = f"the business days of {spec.calendar}" if spec.calendar else "Monday to Friday"
        yield (
            "Runs on",
            days + (f", less {count_of(len(set(spec.holidays)), 'holiday')} of its own" if spec.holidays else ""),
        )
    for index, check in enumerate(spec.check):
        deadline = deadline_for(check, time, spec.zone)
        stop = f"until {_local(context, deadline)}" if deadline else f"with max_checks = {check.max_checks}"
        yield "Waits for", context.check_at(index, time).subject
        yield "", f"every {format_duration(check.every)}, {stop}, then {check.on_late}s"
    for compare in spec.comparisons:
        named = "" if spec.compare else f"{compare.label}: "
        yield (
            "Compares",
            named + ("the last released delivery" if compare.uses_previous else context.name_of(compare.a, time)),
        )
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
