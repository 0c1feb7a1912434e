"""Runs the comparison of a stored request. It is the only step that needs pyarrow and numpy."""

from collections.abc import Callable
from dataclasses import replace

from tieout.comparison.summary import Summary
from tieout.connectors.locations import join, store_for
from tieout.engine.job import RunLabels, run_comparison
from tieout.errors import BadInput
from tieout.pipeline.state.context import FETCHED
from tieout.pipeline.state.request import Request


def compare_request(
    request: Request,
    *,
    progress: Callable[[float], None] | None = None,
    seconds_left: Callable[[], float] | None = None,
) -> Summary:
    # The summary is written last and the folder never changes after it, so a retry that finds one just returns it.
    summary = request.summary() or run_comparison(
        replace(request.a.side(), is_released=request.a_is_previous),
        replace(request.b.side(), is_released=request.occasion.rollback_to is not None),
        request.options,
        request.out,
        labels=RunLabels(run_id=request.run_id, pipeline=request.pipeline, date=request.date.isoformat()),
        occasion=request.occasion,
        format_from="b" if request.a_is_previous else "a",
        enforce_limits=request.enforce_limits,
        resent_from=request.resent_from,
        progress=progress,
        seconds_left=seconds_left,
    )
    if summary.rows["b"] == 0 and not request.allow_empty:
        store = store_for(request.out)
        inputs = request.location, join(request.out, FETCHED, "")
        written = [file.location for file in store.list(join(request.out, "")) if not file.location.startswith(inputs)]
        store.delete([request.summary_location, *written])
        raise BadInput(
            f"{request.b.name}: it has no rows, so everything would look deleted. "
            "If an empty delivery can be right, set allow_empty = true under [compare]."
        )
    return summary
