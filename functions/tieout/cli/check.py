"""`tieout check`: waits for one path, or probes each check of a pipeline file once."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tieout.cli.options import Home, local_context, option, run_input
from tieout.cli.terminal.progress import say
from tieout.errors import BadInput

_NOT_FOR_PATH = ("pipeline", "date", "home")
_STATUSES = {"ready": 0, "not yet": 1, "unreachable": 1, "misconfigured": 2}


def check(
    path: Annotated[str | None, typer.Argument(metavar="PATH", help="A file, folder/ or glob, local or s3://.")] = None,
    every: Annotated[str | None, option("TIME", "How long to wait between checks, like 30s. Default: 5m.")] = None,
    max_checks: Annotated[int | None, option("N", "Give up after this many checks. Default: 1.")] = None,
    until: Annotated[str | None, option("HH:MM", "Give up at this time of day.")] = None,
    timezone: Annotated[str | None, option("ZONE", "The time zone of --until and {date}. Default: UTC.")] = None,
    min_size: Annotated[str | None, option("SIZE", "Every match is at least this large.")] = None,
    min_count: Annotated[int | None, option("N", "At least this many files match.")] = None,
    max_age: Annotated[str | None, option("TIME", "Every match was modified at most this long ago.")] = None,
    unchanged_for: Annotated[str | None, option("TIME", "Nothing has changed for this long.")] = None,
    pipeline: Annotated[Path | None, option("FILE", "Instead of PATH, probe each check of this file once.")] = None,
    date: Annotated[str | None, option("DATE", "With --pipeline: look for this day's data.")] = None,
    home: Home = ".",
) -> None:
    """Wait for a file, or try a pipeline's sources and credentials."""
    arguments = dict(locals())
    given = {name: value for name, value in arguments.items() if value is not None and name not in _NOT_FOR_PATH}
    if pipeline and not given:
        raise typer.Exit(_probe_each(pipeline, date, home))
    if pipeline or path is None or date or home != ".":
        raise BadInput("Give a PATH with its options, or --pipeline FILE, which takes only --date and --home.")
    _wait_for(given if until else {"max_checks": 1} | given)


def _wait_for(settings: dict[str, Any]) -> None:
    from tieout.checks.policy import deadline_for
    from tieout.checks.poll import poll
    from tieout.checks.spec import CheckSpec
    from tieout.connectors.guards import refuse_password
    from tieout.connectors.registry import DEFAULT_SOURCE
    from tieout.pipeline.hosts.local import wait_for_checks
    from tieout.pipeline.spec import templates
    from tieout.pipeline.state import clock
    from tieout.pipeline.state.run import CheckProgress
    from tieout.pipeline.steps.check import progress_of
    from tieout.settings import parse_zone

    started = clock.now()
    try:
        zone = parse_zone(settings.pop("timezone", "UTC"))
        spec = CheckSpec.parse(
            settings | {"path": templates.render(refuse_password(settings["path"]), started.astimezone(zone))}
        )
        spec.check_fits(DEFAULT_SOURCE)
    except ValueError as error:
        raise BadInput(str(error)) from None
    times: dict[str, Any] = {"scheduled_time": started, "deadline": deadline_for(spec, started, zone), "zone": zone}

    def look(_: int, last: CheckProgress) -> CheckProgress:
        return progress_of(poll(spec, DEFAULT_SOURCE, last.state, **times, now=clock.now(), last_released=None))

    (ready,) = wait_for_checks(1, look, say)
    typer.echo(ready.note)


def _probe_each(pipeline: Path, date: str | None, home: str) -> int:
    """Probe each of a pipeline's checks once, print the answers, and return the worst exit status."""
    from tieout.checks.poll import probe_once
    from tieout.pipeline.state import clock
    from tieout.pipeline.state.freshness import last_released
    from tieout.pipeline.state.ledger import Ledger, read_ledger
    from tieout.pipeline.steps.start import scheduled_time

    context = local_context(pipeline, home)
    spec = context.spec
    if not spec.check:
        raise BadInput(f"{pipeline}: it has no [[check]] table, so there is nothing to probe.")
    time = scheduled_time(spec, run_input(date), clock.now())
    if day_off := spec.why_day_off(time):
        typer.echo(f"{'skipped':<15}{day_off}, so no data is due. To try the checks, give a business day with --date.")
        return 0
    ledger = read_ledger(context) if any(check.fresh for check in spec.check) else Ledger()
    worst = 0
    for index, released in enumerate(last_released(spec, ledger, time)):
        wanted = context.check_at(index, time)
        answer = probe_once(
            wanted, context.source_at(wanted, time), scheduled_time=time, now=clock.now(), last_released=released
        )
        typer.echo(f"{answer.kind:<15}{answer.note}")
        worst = max(worst, _STATUSES[answer.kind])
    return worst
