"""How each of a run's comparisons ended, as its folder shows."""

from collections.abc import Mapping
from dataclasses import dataclass

from tieout.comparison.summary import Summary
from tieout.errors import BadInput, OverLimit, TieoutError
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.failures import KeptFailure
from tieout.pipeline.state.request import Request, load_request
from tieout.pipeline.state.run import Plan, Run


@dataclass(frozen=True)
class Finished:
    """A comparison that ran to its end, whether it was accepted or rejected."""

    context: Context
    plan: Plan
    request: Request
    summary: Summary


def outcomes_of(context: Context, run: Run) -> dict[str, Finished | KeptFailure]:
    """By each comparison's label, in the file's order."""
    return {label: _outcome(context.narrowed_to(label), run, plan) for label, plan in run.plans.items()}


def error_of(outcomes: Mapping[str, Finished | KeptFailure]) -> type[TieoutError]:
    """The error of a run in which some comparison did not pass. A failure outranks a rejection."""
    return next((it.kind for it in outcomes.values() if isinstance(it, KeptFailure)), OverLimit)


def _outcome(context: Context, run: Run, plan: Plan | None) -> Finished | KeptFailure:
    if plan is None:
        if failure := KeptFailure.load(context.run_folder(run.id)):
            return failure
        raise BadInput(f"{context.run_folder(run.id)}: the run's folder has expired or been deleted. Start a new run.")
    request = load_request(plan.request)
    if summary := request.summary():
        return Finished(context, plan, request, summary)
    raise BadInput(f"{request.summary_location}: it has expired or been deleted. Start a new run.")
