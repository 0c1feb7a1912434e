"""Records a release in the ledger. It comes last, so only a run whose downstream steps all succeeded counts."""

from tieout.pipeline.state import freshness
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.kept.deliveries import prune_deliveries
from tieout.pipeline.state.ledger import Ledger, update_ledger
from tieout.pipeline.state.run import Run
from tieout.pipeline.state.turns import add_release, end_turn, require_turn


def record(context: Context, run: Run) -> Run:
    """Record the release, which makes its delivery the next baseline, then prune and end the turn. Safe to repeat."""
    run = run.but(check_keys=freshness.check_keys(context.spec))

    def add(ledger: Ledger) -> Ledger | None:
        if not ledger.has_recorded(run.id):
            if context.spec.uses_previous:
                require_turn(context, ledger, run)
            add_release(context, ledger, run)
        return ledger if ledger.turn and ledger.turn.execution == run.execution else None

    # Only the turn's holder prunes, or another run's new copy could be lost. `confirm_turn` explains `always_write`.
    ledger = update_ledger(context, add, always_write=True)
    if ledger and context.spec.uses_previous:
        prune_deliveries(context, ledger.needed_deliveries(context.spec.deliveries_to_keep))
    end_turn(context, run)
    return run
