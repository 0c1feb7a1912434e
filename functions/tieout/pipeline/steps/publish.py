"""Acts on a run's comparisons. If all passed, it stores their deliveries and publishes their outputs; else none."""

from collections.abc import Mapping
from typing import NoReturn

from tieout.connectors.locations import join
from tieout.connectors.storage.transfer import OutOfTime
from tieout.pipeline.spec.compare_table import UNNAMED
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.failures import KeptFailure
from tieout.pipeline.state.kept.deliveries import store_delivery
from tieout.pipeline.state.ledger import update_ledger
from tieout.pipeline.state.outcomes import Finished, error_of, outcomes_of
from tieout.pipeline.state.run import Run
from tieout.pipeline.state.turns import confirm_turn, end_turn
from tieout.pipeline.steps.results import has_accepted_results, publish_outputs, publish_summary, report_location
from tieout.pipeline.steps.sum_up import write_overview

_MOST_CAUSES = 5


def publish(context: Context, run: Run) -> Run:
    """The run as "released" or "held". If time runs out it stays "running", and the next call carries on."""
    outcomes = outcomes_of(context, run)
    if not context.standalone:
        confirm_turn(context, run)
    passed = [it for it in outcomes.values() if isinstance(it, Finished) and it.summary.status == "accepted"]
    if len(passed) < len(outcomes):
        _reject(context, run, outcomes)
    is_held = any(it.plan.held for it in passed)
    try:
        for it in passed:
            if it.plan.delivery == it.context.delivery_id(run.id) and not is_held:
                unreadable = max(0, it.summary.counts["error"] - it.request.unreadable_in_a)
                key_names = [pair.b for pair in it.request.options.key]
                repeated = it.summary.duplicate_keys["b"]
                store_delivery(it.context, run.id, it.request.b, key_names, unreadable, repeated)
        # Only now, since storing a delivery fails if its file has been replaced.
        for it in passed:
            publish_outputs(it.context, run, it.request, it.summary)
    except OutOfTime:
        return run
    if run.compared:
        reports = {it.context.label: report_location(it.context, run) for it in passed}
        write_overview(context, run, outcomes, report_location(context, run), reports)
    if is_held:
        end_turn(context, run)
    return run.with_result(status="held" if is_held else "released")


def _reject(context: Context, run: Run, outcomes: Mapping[str, Finished | KeptFailure]) -> NoReturn:
    """Raise the run's error, after publishing why, and noting in the ledger which inputs somebody can now accept."""
    finished = {label: it for label, it in outcomes.items() if isinstance(it, Finished)}
    if not any(has_accepted_results(context.narrowed_to(label), run) for label in {UNNAMED, *outcomes}):
        for it in finished.values():
            if it.summary.status == "rejected":
                publish_summary(it.context, run, it.request, it.summary)
        if run.compared:
            write_overview(context, run, outcomes, report_location(context, run))
    if not context.standalone:
        seen = {label: it.plan.fingerprint for label, it in finished.items()}
        if seen and not run.rollback_of:
            update_ledger(context, lambda ledger: ledger.set_rejected(run.time, seen))
        end_turn(context, run)
    raise error_of(outcomes)(
        f"{_causes(run, outcomes)}Nothing was released. See {join(context.run_folder(run.id), '')}"
    )


def _causes(run: Run, outcomes: Mapping[str, Finished | KeptFailure]) -> str:
    causes = {label: it.cause for label, it in outcomes.items() if isinstance(it, KeptFailure)} | {
        label: f"{it.request.b.name}: {' '.join(it.summary.over_limit)}"
        for label, it in outcomes.items()
        if isinstance(it, Finished) and it.summary.status == "rejected"
    }
    if not run.compared:
        return "".join(causes.values()) + " "
    labels = list(causes)
    lines = [f"{len(causes)} of {len(outcomes)} comparisons did not pass."]
    lines += (f"- {label}: {causes[label]}" for label in labels[:_MOST_CAUSES])
    if others := labels[_MOST_CAUSES:]:
        lines.append(f"- Also: {', '.join(others)}.")
    return "\n".join(lines) + "\n"
