"""Pins a run's two sides, chooses the engine, and stores the request for the comparison."""

from collections.abc import Sequence
from typing import Any, Literal

from tieout.comparison.keys import EVERY_COLUMN
from tieout.connectors.files.local.leftovers import remove_partial_files
from tieout.connectors.locations import join
from tieout.errors import BadInput
from tieout.formats.registry import detect_compression, format_of_name, is_package
from tieout.pipeline.spec.compare_table import PREVIOUS, CompareSpec
from tieout.pipeline.spec.model import file_of
from tieout.pipeline.spec.paths import OWN_FOLDERS
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.inputs import pinned_side, refuse_changes_since_checks
from tieout.pipeline.state.kept.baseline import choose_baseline, date_resent_from
from tieout.pipeline.state.kept.deliveries import Delivery, as_side, load_delivery
from tieout.pipeline.state.kept.lineage import former_name
from tieout.pipeline.state.kept.rollback import choose_rollback, refuse_what_was_undone
from tieout.pipeline.state.ledger import Ledger, read_ledger
from tieout.pipeline.state.request import Request, StoredSide
from tieout.pipeline.state.run import Plan, Run
from tieout.pipeline.state.turns import confirm_turn
from tieout.pipeline.steps.occasion import occasion_of, with_history


def list_inputs(context: Context, run: Run) -> Run:
    compare, ledger = context.comparison, _ledger(context, run)
    for folder in OWN_FOLDERS:  # A killed local run leaves half-written files behind.
        remove_partial_files(join(context.home, folder, context.spec.name))
    baseline: Delivery | None = None
    kept_b: Delivery | None = None
    resent_from, occasion = None, occasion_of(context, run)
    plan: dict[str, Any] = {}
    has_limits = True
    if compare.uses_previous:
        continues = former_name(context, ledger)
        own = ledger.seen_by(context.label if continues is None else continues)
        choice = (choose_rollback if run.rollback_of else choose_baseline)(context, own, run)
        a, b, kept_b = StoredSide(name=PREVIOUS), choice.b, choice.kept_b
        if not (kept_b or choice.older or run.release):
            refuse_what_was_undone(context, own, run, b)
        occasion = with_history(occasion, context, own, run, choice.baseline)
        if choice.baseline:
            baseline, copies = load_delivery(context, choice.baseline)
            a = as_side(PREVIOUS, baseline, copies, today=b)
            if compare.on_unchanged == "fail" and not kept_b:
                resent_from = date_resent_from(context, own, run, b)
        has_limits = baseline is not None and not choice.repeat and not kept_b
        plan = {"held": choice.older and not run.release, "baseline": choice.baseline, "delivery": choice.delivery}
        plan |= {"continues": continues, "continues_setting": compare.continues}
    else:
        a, b = (pinned_side(context, ledger, run, name) for name in "ab")

    databases = filter(None, (file_of(context.source_at(side, run.time)) for side in compare.user_sides))
    files = (*a.files, *b.files, *filter(None, (a.control, b.control)))
    refuse_changes_since_checks(context, run, [*(file.location for file in files), *databases])
    engine = _engine(context, compare, (a, b))
    request = Request(
        pipeline=context.spec.name,
        run_id=run.id,
        date=run.result.date,
        out=context.run_folder(run.id),
        a=a,
        b=b,
        options=compare.options(engine, **(_against_baseline(compare, baseline, kept_b) if baseline else {})),
        a_is_previous=compare.uses_previous,
        unreadable_in_a=baseline.unreadable_rows if baseline else 0,
        resent_from=resent_from,
        enforce_limits=has_limits,
        allow_empty=compare.allow_empty or kept_b is not None,
        occasion=occasion,
    )
    versions = request.fingerprint
    if run.accept and _may_accept(context, ledger, run, request):
        request.enforce_limits = False
    request.save()
    return run.but(plan=Plan(request=request.location, spark=engine == "spark", fingerprint=versions, **plan))


def _may_accept(context: Context, ledger: Ledger, run: Run, request: Request) -> bool:
    """Whether `accept` lifts this comparison's limits. BadInput if its inputs have changed since they were rejected."""
    rejected, versions = ledger.rejected(run.time), request.fingerprint
    if rejected.get(context.label, versions) != versions:
        raise BadInput(
            f"{request.b.name}: the inputs are no longer those that were rejected for {run.result.date}, so nobody "
            "has seen what accept would let through. Run again without it."
        )
    if rejected or context.spec.named_comparisons:
        # A comparison that did not finish in the rejected run has no report, so nobody can have accepted its changes.
        return context.label in rejected
    # An old alert's command must not accept whatever has come since its rejection was dealt with.
    settled = [
        it.rejected.get(context.label) for it in ledger.releases if it.scheduled_time == run.time and it.rejected
    ]
    return not settled or versions in settled or run.release


def _ledger(context: Context, run: Run) -> Ledger:
    if context.standalone:
        return Ledger()
    # Confirming is a write, over which several comparisons would contend. `publish` confirms the turn for them all.
    return confirm_turn(context, run) if context.spec.compare else read_ledger(context)


def _against_baseline(compare: CompareSpec, baseline: Delivery, kept_b: Delivery | None) -> dict[str, Any]:
    """The options that change when a is a stored delivery: its key names, and how its known faults are taken."""
    # A pair of names follows a renamed column: a delivery has the old one unless it was released under the new.
    a_names, b_names = (
        [pair.b if it is None or pair.b in it.key_names else pair.a for pair in compare.key]
        for it in (baseline, kept_b)
    )
    key = [{"a": a, "b": b} for a, b in zip(a_names, b_names, strict=True)]
    # An unreadable row makes its partner look deleted. Those in the baseline were accepted when it was delivered.
    error_limit = compare.fail_over.get("error", 0)
    if isinstance(error_limit, int):
        error_limit += baseline.unreadable_rows
    changes: dict[str, Any] = {"key": key, "fail_over": compare.fail_over | {"error": error_limit}}
    if kept_b:
        changes["on_duplicate"] = "warn"
        # Paired one to one, a repeated row would be In A only, and the consumer would delete a key that must stay.
        if baseline.repeated_keys and not kept_b.repeated_keys and compare.key_names != [EVERY_COLUMN]:
            changes["matches"] = "all"
    return changes


def _engine(context: Context, compare: CompareSpec, sides: Sequence[StoredSide]) -> Literal["arrow", "spark"]:
    if compare.engine != "auto":
        return compare.engine
    size = sum(file.size * _expansion(file.location, side) for side in sides for file in side.files)
    return "spark" if context.host.deployed and size >= context.spec.spark.over else "arrow"


def _expansion(location: str, side: StoredSide) -> int:
    """How many times larger such a file typically is as plain text."""
    if detect_compression(location) or is_package(location):
        return 4
    return 3 if (side.read.format or format_of_name(location)) == "parquet" else 1
