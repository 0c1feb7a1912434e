"""Gathers what a run's report says beyond the comparison: what to type next, who asked, and the earlier counts."""

from tieout.comparison.summary import OUTPUTS
from tieout.connectors.locations import join
from tieout.pipeline.spec.compare_table import UNNAMED
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.kept.rollback import date_of
from tieout.pipeline.state.ledger import RELEASES_CHARTED, Ledger
from tieout.pipeline.state.run import Run
from tieout.report.occasion import EarlierRun, Occasion


def occasion_of(context: Context, run: Run) -> Occasion:
    lifts_limits = run.accept or run.rollback_of
    return Occasion(
        accept_command=context.command_after("OverLimit", run),
        rollback_to=run.result.rolled_back_to,
        comparison=None if context.label == UNNAMED else context.label,
        results={output: join(context.results_folder(output, run.result), "") for output in (*OUTPUTS, "error")},
        by=run.by if lifts_limits else None,
        reason=run.reason if lifts_limits else None,
    )


def with_history(occasion: Occasion, context: Context, ledger: Ledger, run: Run, baseline: str | None) -> Occasion:
    """The occasion with what a `previous` comparison has released before. `ledger` is as that comparison sees it."""
    spec, delivered = context.spec, ledger.delivered()
    earlier = [
        EarlierRun(date=date_of(spec, it), counts=counts, was_accepted=it.accepted)
        for it in delivered
        if it.scheduled_time <= run.time and not it.rolled_back_to
        if (counts := it.counts if context.label == UNNAMED else it.counts_by_name.get(context.label))
    ]
    found = {
        "is_first_run": baseline is None,
        "previous_date": next((date_of(spec, it) for it in delivered if it.delivery == baseline), None),
        "earlier": tuple(earlier[-RELEASES_CHARTED:]),
    }
    return occasion.model_copy(update=found)
