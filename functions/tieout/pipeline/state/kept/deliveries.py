"""Stores, loads and prunes tieout's own copies of deliveries, which it keeps because vendors overwrite theirs.

delivery.json is a stored format. Fields may be added, with defaults; none may be renamed or change its meaning.
"""

import io
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence

from pydantic import BaseModel, ValidationError

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.snapshot import Snapshot
from tieout.connectors.locations import join, open_file, relative_names
from tieout.connectors.paths.partition_folders import Partition, partition_of, spelled_out, without
from tieout.connectors.storage.transfer import copy_files
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.request import StoredSide

_CHUNK = 8 << 20


class DeliveredFile(BaseModel):
    name: str
    size: int
    original: str
    original_etag: str
    partition: Partition | None = None
    """The values in the original's `name=value` folders. None if they were not read, as in version 0.1."""


class Delivery(BaseModel):
    """The content of delivery.json: the files of b for one run, and how they were read."""

    schema_version: int = 1
    id: str
    files: list[DeliveredFile]
    read: ReadOptions
    key_names: list[str]
    unreadable_rows: int
    repeated_keys: int | None = None
    """How many rows repeat an earlier row's key. None if that was not stored, as in version 0.1."""
    snapshot: Snapshot | None = None
    """For a lake table. Its data files come first in `files`, and then its `delete_files`."""


def store_delivery(
    context: Context, run_id: str, b: StoredSide, key_names: list[str], unreadable: int, repeated: int
) -> None:
    """Copy b's files into the home. delivery.json is written last, so only a whole copy has one."""
    files, delivery_id = b.side().all_files, context.delivery_id(run_id)
    delivered = [
        DeliveredFile(
            name=name,
            size=file.size,
            original=file.location,
            original_etag=file.etag,
            partition=b.partition_of(file) if b.read.partitions else None,
        )
        for file, name in zip(files, relative_names([file.at_hand.location for file in files]), strict=True)
    ]
    folder = join(context.deliveries, delivery_id)
    copies = [(file.at_hand, join(folder, "files", copy.name)) for file, copy in zip(files, delivered, strict=True)]
    copy_files(copies, context.resume(run_id, folder))
    delivery = Delivery(
        id=delivery_id,
        files=delivered,
        read=as_kept(b.read),
        key_names=key_names,
        unreadable_rows=unreadable,
        repeated_keys=repeated,
        snapshot=b.snapshot,
    )
    context.store.write(join(folder, "delivery.json"), delivery.model_dump_json().encode())


def as_kept(read: ReadOptions) -> ReadOptions:
    """The options with which a kept delivery is read again. Its control file has done its job, and is not kept."""
    return read.model_copy(update={"control": None})


def load_delivery(context: Context, delivery_id: str) -> tuple[Delivery, tuple[StoredFile, ...]]:
    """A kept delivery, and the copy of each of its files."""
    delivery, folder = find_delivery(context, delivery_id), join(context.deliveries, delivery_id)
    if delivery is None:
        raise pruned(folder)
    found = {file.location: file for file in context.store.list(join(folder, "files", ""))}
    copies = []
    for file in delivery.files:
        copy = found.get(join(folder, "files", file.name))
        if copy is None or copy.size != file.size:
            raise _damaged(context, folder)
        copies.append(copy)
    return delivery, tuple(copies)


def find_delivery(context: Context, delivery_id: str) -> Delivery | None:
    """A kept delivery's description, or None if it has been pruned."""
    folder = join(context.deliveries, delivery_id)
    stored = context.store.read(join(folder, "delivery.json"))
    try:
        return Delivery.model_validate_json(stored[0]) if stored else None
    except ValidationError:
        raise _damaged(context, folder) from None


def stored_delivery_ids(context: Context) -> set[str]:
    """The ids of the deliveries that have a whole copy."""
    prefix = join(context.deliveries, "")
    paths = (file.location[len(prefix) :].partition("/") for file in context.store.list(prefix))
    return {folder for folder, _, name in paths if name == "delivery.json"}


def prune_deliveries(context: Context, keep: Collection[str]) -> None:
    """Delete every stored delivery that is not in `keep`, including those of runs that were never released."""
    prefix = join(context.deliveries, "")
    locations = [file.location for file in context.store.list(prefix)]
    context.store.delete(location for location in locations if location[len(prefix) :].split("/")[0] not in keep)


def as_side(name: str, delivery: Delivery, copies: Sequence[StoredFile], today: StoredSide) -> StoredSide:
    """A kept delivery as a side. `today` is this run's b, which decides whether partition folders are columns.

    Its `pgp_secret` is used too, since a deployed function may read only the secret that the pipeline names now.
    """
    if delivery.snapshot:
        parts = tuple(copies[: len(delivery.snapshot.data_files)])
        return StoredSide.of(Side(name, parts, delivery.read, snapshot=delivery.snapshot).with_all_files(copies))
    partitions = zip(copies, _partitions(delivery, today), strict=True)
    by_location = {copy.location: partition for copy, partition in partitions if partition}
    read = delivery.read
    if read.pgp_secret and today.read.pgp_secret:
        read = read.model_copy(update={"pgp_secret": today.read.pgp_secret})
    return StoredSide(name=name, files=tuple(copies), read=read, partitions=by_location)


def _partitions(delivery: Delivery, today: StoredSide) -> list[Partition]:
    """The partition values of each of a delivery's files.

    Where none were stored, they are recovered from the file's original path. That does not show which folders the
    pipeline spelled out, so those that count are the ones in the copy's own name and today's partition columns.
    """
    if not today.read.partitions:
        return [{} for _ in delivery.files]
    names, fixed = today.side().partition_names(), spelled_out(today.name)

    def recovered(file: DeliveredFile) -> Partition:
        folders = file.original.removesuffix(file.name).split("/")
        values = (value for folder in folders for value in partition_of(f"{folder}/", "").items())
        return {name: value for name, value in values if name in names} | without(partition_of(file.name, ""), fixed)

    return [recovered(file) if file.partition is None else file.partition for file in delivery.files]


def _damaged(context: Context, folder: str) -> BadInput:
    return BadInput(
        f"{folder}: this copy of a released delivery is damaged. "
        f"Restore it, or delete {context.ledger} to start again from a first run."
    )


def pruned(what: str) -> BadInput:
    """The error for a stored delivery that a run needs and that is gone."""
    return BadInput(
        f"{what}: this run needs that stored delivery, and it has been pruned or deleted. "
        "Raise keep to reach further back in future, or compare the two files with `tieout compare`."
    )


def is_same_delivery(context: Context, b: StoredSide, delivery: Delivery, skip: Collection[str] = ()) -> bool:
    """Whether b has the same bytes as a kept delivery, in the same partitions, whatever its files are called.

    Partition columns in `skip` are ignored. Equal ETags prove that two files are the same. With different ones the
    bytes are read, since uploading the same bytes again may give a new ETag.
    """

    if b.snapshot or delivery.snapshot:
        return _is_same_snapshot(context, b, delivery)

    def size_and_partition(size: int, partition: Partition | None) -> Hashable:
        return size, frozenset(without(partition or {}, skip).items())

    ours = [size_and_partition(file.size, b.partition_of(file)) for file in b.files]
    theirs = list(map(size_and_partition, (file.size for file in delivery.files), _partitions(delivery, b)))
    if Counter(ours) != Counter(theirs):
        return False
    unmatched = defaultdict(list)
    for alike, delivered, copy in zip(theirs, delivery.files, load_delivery(context, delivery.id)[1], strict=True):
        unmatched[alike].append((delivered, copy))
    for file, alike in zip(b.files, ours, strict=True):
        twin = next((it for it in unmatched[alike] if _same_version(file, it[0]) or _same_bytes(file, it[1])), None)
        if twin is None:
            return False
        unmatched[alike].remove(twin)
    return True


def _is_same_snapshot(context: Context, b: StoredSide, delivery: Delivery) -> bool:
    """Whether a table's log says the same of the same files. Its data files alone do not show what was deleted."""
    files = b.side().all_files
    if not (b.snapshot and delivery.snapshot) or b.snapshot.description != delivery.snapshot.description:
        return False
    if [file.size for file in files] != [file.size for file in delivery.files]:
        return False
    triples = zip(files, delivery.files, load_delivery(context, delivery.id)[1], strict=True)
    return all(_same_version(file, delivered) or _same_bytes(file, copy) for file, delivered, copy in triples)


def _same_version(file: StoredFile, delivered: DeliveredFile) -> bool:
    """True if the ETags prove the files equal.

    A local ETag is only a size and time, so the path must match too. A server's may be a time to the minute, which
    proves nothing.
    """
    is_alike = file.location == delivered.original or "://" in file.location
    return file.etag == delivered.original_etag and is_alike and file.copy is None


def _same_bytes(first: StoredFile, second: StoredFile) -> bool:
    readers = (io.BufferedReader(open_file(file, concurrency=2)) for file in (first, second))
    with next(readers) as one, next(readers) as other:
        while chunk := one.read(_CHUNK):
            if chunk != other.read(_CHUNK):
                return False
    return True
