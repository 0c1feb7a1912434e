"""A run's two inputs: pinning them, what the fetch step leaves for that, and holding them to the checks."""

from collections.abc import Collection

from tieout.checks.poll import current_fingerprints
from tieout.connectors.abilities import Secret, fingerprint
from tieout.connectors.base import Connector
from tieout.connectors.locations import join
from tieout.connectors.paths import globs
from tieout.connectors.registry import DEFAULT_SOURCE
from tieout.engine.read.pinning import pin
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.pipeline.spec.compare_table import UNNAMED
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.ledger import Ledger
from tieout.pipeline.state.request import REQUEST_FILE, Request, StoredSide, load_request
from tieout.pipeline.state.run import Run


def save_fetched_side(context: Context, run: Run, name: str, side: Side) -> None:
    """Describe a fetched side. This is written last, so only a whole copy has a description."""
    context.store.write(f"{context.fetched(run.id, name)}.json", StoredSide.of(side).model_dump_json().encode())


def fetched_side(context: Context, run: Run, name: str) -> StoredSide | None:
    stored = context.store.read(f"{context.fetched(run.id, name)}.json")
    return StoredSide.model_validate_json(stored[0]) if stored else None


def pinned_side(context: Context, ledger: Ledger, run: Run, name: str) -> StoredSide:
    """Side "a" or "b" as it is now, or as it was fetched.

    With `accept`, a table is taken as it was when it was rejected. It may never stand still, and that snapshot is the
    one that somebody has seen.
    """
    wanted = context.side_at(name, run.time)
    if name not in context.fetched_sides:
        side = StoredSide.of(pin(wanted.target, wanted.read, table_version=wanted.table_version, in_pipeline=True))
    elif fetched := fetched_side(context, run, name):
        side = fetched
    else:
        raise BadInput(f"{context.fetched(run.id, name)}: this copy has expired or been deleted. Start a new run.")
    source = context.source_at(wanted, run.time)
    side = side.model_copy(update={"asked": fingerprint([(wanted.model_dump_json(), source.model_dump_json())])})
    is_table = wanted.path is None or side.snapshot is not None
    if run.accept and is_table and (rejected := _rejected_request(context, ledger, run)):
        seen: StoredSide = getattr(rejected, name)
        if seen.asked == side.asked:
            note = f"{side.name}: this is the snapshot that run {rejected.run_id} rejected, without any later changes."
            return seen.model_copy(update={"warnings": (*seen.warnings, note)})
    return side


def refuse_changes_since_checks(
    context: Context,
    run: Run,
    locations: Collection[str],
    source: Connector = DEFAULT_SOURCE,
    secret: Secret | None = None,
) -> None:
    """Raise BadInput if a check covered some of these files of a source, and its matches have changed since.

    With several comparisons, so does a change to a marker: their files, taken in turn, could be of two deliveries.
    """
    sides = context.spec.sides.values() if context.spec.named_comparisons else ()
    side_paths = [context.filled_in(side, run.time).path or "" for side in sides]
    for index, progress in enumerate(run.checks):
        check = context.check_at(index, run.time)
        checked = context.spec.source_of(check)
        if (
            not check.path
            or not progress.fingerprint
            or source != (DEFAULT_SOURCE if checked.is_own_storage else checked)
        ):
            continue
        path = check.path
        is_marker = bool(side_paths) and not _covers_any(path, side_paths)
        if not is_marker and not _covers_any(path, locations):
            continue
        if progress.fingerprint not in current_fingerprints(path, source, secret or {}):
            raise BadInput(f"{path}: it changed after its check had passed. Start a new run, which checks it again.")


def _covers_any(path: str, locations: Collection[str]) -> bool:
    covers = globs.matcher(f"{path}**" if path.endswith("/") else path)
    return any(covers(location) or location.startswith(path) for location in locations)


def _rejected_request(context: Context, ledger: Ledger, run: Run) -> Request | None:
    """The request of the run that the ledger has as rejected for this time, if its folder is still there."""
    rejected = ledger.rejected(run.time).get(context.label)
    if rejected is None:
        return None
    time_in_id = run.id.rpartition("-")[0]
    prefix = context.narrowed_to(UNNAMED).run_folder(time_in_id)
    listed = {file.location for file in context.store.list(prefix)}
    run_ids = {time_in_id + location.partition(prefix)[2].split("/")[0] for location in listed}
    stored = map(load_request, sorted(listed & {join(context.run_folder(it), REQUEST_FILE) for it in run_ids}))
    # Among several comparisons, one that passed is taken as it was too, even if no limits applied to it.
    return max((it for it in stored if it.fingerprint == rejected), key=lambda it: it.enforce_limits, default=None)
