"""Pins a run's two sides, chooses the engine, and stores the request for the comparison."""

from collections.abc import Sequence
from typing import Any, Literal

from tieout.checks.poll import current_fingerprints
from tieout.connectors.abilities import StoredFile, fingerprint
from tieout.connectors.files.local.leftovers import remove_partial_files
from tieout.connectors.locations import join
from tieout.connectors.paths import globs
from tieout.errors import BadInput
from tieout.pipeline.spec.compare_table import PREVIOUS, CompareSpec
from tieout.pipeline.spec.paths import OWN_FOLDERS
from tieout.pipeline.state.baseline import choose_baseline, date_resent_from
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.deliveries import Delivery, as_side, load_delivery
from tieout.pipeline.state.ledger import Ledger
from tieout.pipeline.state.request import Request, StoredSide
from tieout.pipeline.state.run import Plan, Run
from tieout.pipeline.state.turns import confirm_turn

# How many times larger a file with this extension typically is as plain text.
_EXPANSION = {".gz": 4, ".zst": 4, ".parquet": 3}


def list_inputs(context: Context, run: Run) -> Run:
    compare = context.spec.compare
    assert compare
    ledger = Ledger() if context.standalone else confirm_turn(context, run)
    for folder in OWN_FOLDERS:  # A killed local run leaves half-written files behind.
        remove_partial_files(join(context.home, folder, context.spec.name))
    baseline: Delivery | None = None
    resent_from = None
    plan: dict[str, Any] = {}
    enforce_limits = not run.accept
    if compare.uses_previous:
        choice = choose_baseline(context, ledger, run, compare.b)
        a, b = StoredSide(name=PREVIOUS), choice.b
        if choice.baseline:
            baseline, copies = load_delivery(context, choice.baseline)
            a = as_side(PREVIOUS, baseline, copies, today=b)
            resent_from = date_resent_from(context, ledger, run, b) if compare.on_unchanged == "fail" else None
        enforce_limits = enforce_limits and baseline is not None and not choice.repeat
        plan = {"held": choice.older and not run.release, "baseline": choice.baseline, "delivery": choice.delivery}
    else:
        a, b = (StoredSide.pinned(context.locate(side.path, run.time), side.read) for side in compare.user_sides)

    files = (*a.files, *b.files)
    _refuse_changes_since_checks(context, run, files)
    versions = fingerprint((file.location, file.etag) for file in files)
    if run.accept and ledger.rejections.get(run.time, versions) != versions:
        raise BadInput(
            f"{b.name}: the inputs are no longer those that were rejected for {run.result.date}, so nobody has seen "
            "what accept would let through. Run again without it."
        )
    engine = _engine(context, compare, files)
    request = Request(
        pipeline=context.spec.name,
        run_id=run.id,
        date=run.result.date,
        out=context.run_folder(run.id),
        a=a,
        b=b,
        options=compare.options(engine, **(_against_baseline(compare, baseline) if baseline else {})),
        a_is_previous=compare.uses_previous,
        unreadable_in_a=baseline.unreadable_rows if baseline else 0,
        resent_from=resent_from,
        enforce_limits=enforce_limits,
        allow_empty=compare.allow_empty,
    )
    request.save()
    return run.but(plan=Plan(request=request.location, spark=engine == "spark", fingerprint=versions, **plan))


def _against_baseline(compare: CompareSpec, baseline: Delivery) -> dict[str, Any]:
    """The options that change when a is a stored delivery: its key names, and the limit on unreadable rows."""
    # A pair of names follows a renamed column: the baseline has the old one until a renamed delivery is released.
    key = [{"a": pair.b if pair.b in baseline.key_names else pair.a, "b": pair.b} for pair in compare.key]
    # An unreadable row makes its partner look deleted. Those in the baseline were accepted when it was delivered.
    error_limit = compare.fail_over.get("error", 0)
    if isinstance(error_limit, int):
        error_limit += baseline.unreadable_rows
    return {"key": key, "fail_over": compare.fail_over | {"error": error_limit}}


def _refuse_changes_since_checks(context: Context, run: Run, files: Sequence[StoredFile]) -> None:
    """Raise BadInput if a check covered some of these files, and what it matched has changed since it passed."""
    for index, progress in enumerate(run.checks):
        path = context.check_at(index, run.time).path
        if not path or not progress.fingerprint:
            continue
        covers = globs.matcher(f"{path}**" if path.endswith("/") else path)
        if not any(covers(file.location) or file.location.startswith(path) for file in files):
            continue
        if progress.fingerprint not in current_fingerprints(path):
            raise BadInput(f"{path}: it changed after its check had passed. Start a new run, which checks it again.")


def _engine(context: Context, compare: CompareSpec, files: Sequence[StoredFile]) -> Literal["arrow", "spark"]:
    if compare.engine != "auto":
        return compare.engine
    size = sum(file.size * _EXPANSION.get(file.location[file.location.rfind(".") :].lower(), 1) for file in files)
    return "spark" if context.host.deployed and size >= context.spec.spark.over else "arrow"
