"""Fetches a side from where it lives into a folder that the engines can read: files as they are, rows as Parquet."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from queue import SimpleQueue
from typing import TypeVar

from tieout.connectors.abilities import PinsTables, ReadsFiles, ReadsRows, Secret, StoredFile, fingerprint
from tieout.connectors.base import Connector
from tieout.connectors.guards import guarded
from tieout.connectors.locations import FileAccess, join, relative_names, store_for
from tieout.connectors.storage.fetch import fetch_files
from tieout.engine.read.pinning import pin, table_side
from tieout.engine.read.wanted import Wanted, prefix_for
from tieout.engine.task import Side
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable
from tieout.formats.registry import detect_format, is_package
from tieout.stopping import wait_for

T = TypeVar("T")
SecondsLeft = Callable[[], float]

_TRIES = 3
_SECONDS_TO_STOP = 1.5
_SECONDS_TO_STOP_IN_A_FUNCTION = 60


@dataclass(frozen=True)
class Origin:
    """Where a side lives, and what is wanted from there."""

    wanted: Wanted
    source: Connector
    secret: Secret = field(repr=False)
    label: str
    """The source's name, or its URL with no password."""
    in_pipeline: bool = False

    @property
    def name(self) -> str:
        return self.wanted.name_on(self.label)


def fetch(
    origin: Origin, folder: str, seconds_left: SecondsLeft, confirm: Callable[[Side], None] = lambda _: None
) -> Side:
    """The side, pinned, with a copy in `folder` of all that cannot be read in place.

    `confirm` is given a side of files once they are pinned and before they are copied, and may raise.
    """
    wanted, source = origin.wanted, origin.source
    try:
        with guarded(source, origin.secret):
            if isinstance(source, ReadsRows):
                return _rows(origin, source, folder, seconds_left)
            if isinstance(source, PinsTables):
                table = source.pin_table(wanted.target, wanted.partition or {}, wanted.table_version, origin.secret)
                side = table_side(origin.name, table, wanted.read)
                return _copied(side, table.access, folder, "", seconds_left) if table.access else side
            assert isinstance(source, ReadsFiles)
            access = FileAccess(source, origin.secret)
            side = pin(wanted.target, wanted.read, access, wanted.table_version, in_pipeline=origin.in_pipeline)
            for file in side.files:  # Nothing is copied that could not then be read.
                if not is_package(file.location):
                    detect_format(file.location, side.read)
            access.hang_up()  # `confirm` may log in too, and some accounts are allowed one login at a time.
            confirm(side)
            return _copied(side, access, folder, prefix_for(origin.label, wanted.target), seconds_left)
    except (BadInput, SourceMisconfigured, SourceUnreachable) as error:
        message = str(error).removeprefix(f"{wanted.target}: ").removeprefix(f"{origin.name}: ")
        raise type(error)(f"{origin.name}: {message}") from None


def fetched_file(name: str, copy: str) -> StoredFile:
    """A file that has just been written at `copy`, and that messages call `name`."""
    stored = _written(copy)
    return StoredFile(name, stored.size, datetime.now(UTC), stored.etag, stored)


def at_once(jobs: Sequence[Callable[[SecondsLeft], T]], seconds_left: SecondsLeft | None = None) -> list[T]:
    """Run the jobs side by side, so that two snapshots are close in time. The first failure stops the others.

    Each job is given a function that says how long it has. That function raises once the job should stop.
    """
    stopped = threading.Event()
    results: dict[int, T] = {}
    endings: SimpleQueue[BaseException | None] = SimpleQueue()

    def time_for_job() -> float:
        if stopped.is_set():
            raise _Stopped
        return seconds_left() if seconds_left else math.inf

    def run(index: int) -> None:
        try:
            results[index] = jobs[index](time_for_job)
            endings.put(None)
        except BaseException as error:
            endings.put(error)

    # Daemons, since nothing can interrupt a thread that waits for a slow query or a silent pipe.
    threads = [threading.Thread(target=run, args=(index,), name="fetch", daemon=True) for index in range(len(jobs))]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            if error := endings.get():
                raise error
    finally:
        stopped.set()
        # Lambda freezes what is left running, and a frozen read keeps its transaction and its locks on the server.
        patience = min(_SECONDS_TO_STOP_IN_A_FUNCTION, seconds_left() / 2) if seconds_left else _SECONDS_TO_STOP
        wait_for(threads, patience / max(len(threads), 1))
    return [results[index] for index in range(len(jobs))]


class _Stopped(Exception):
    """Ends a job whose result is no longer needed."""


def _rows(origin: Origin, source: ReadsRows, folder: str, seconds_left: SecondsLeft) -> Side:
    """A table or query as one Parquet file. If the connection drops, a new snapshot is read from its start."""
    from tieout.formats.parquet.from_database import save_rows  # Only a function that reads rows has pyarrow.

    wanted, copy = origin.wanted, join(folder, "rows.parquet")
    for tries_left in reversed(range(_TRIES)):
        with_rows = False
        try:
            with source.read_rows(wanted.table, wanted.query, origin.secret) as rows:
                with_rows = True
                save_rows(rows, origin.name, copy, seconds_left)
            break
        except SourceUnreachable:
            if not (with_rows and tries_left):
                raise
    read = wanted.read.model_copy(update={"format": "parquet"})
    return Side(origin.name, (fetched_file(origin.name, copy),), read, warnings=tuple(rows.warnings))


def _copied(side: Side, access: FileAccess, folder: str, prefix: str, seconds_left: SecondsLeft) -> Side:
    """The side with a copy of each of its files, and with `prefix` before their names."""
    files = side.all_files
    # A later try keeps the copies that it finds, so other versions get another folder.
    folder = join(folder, fingerprint((file.location, file.etag) for file in files)[:12])
    destinations = [join(folder, name) for name in relative_names([file.location for file in files])]
    fetch_files(access, list(zip(files, destinations, strict=True)), seconds_left)
    found = {copy.location: copy for copy in store_for(folder).list(join(folder, ""))}
    fetched = [
        replace(file, location=prefix + file.location, copy=found.get(destination) or _written(destination))
        for file, destination in zip(files, destinations, strict=True)
    ]
    partitions = {prefix + location: values for location, values in side.partitions.items()}
    control = side.control and _copied_control(side.control, access, folder, prefix, seconds_left)
    return replace(side.with_all_files(fetched), name=prefix + side.name, partitions=partitions, control=control)


def _copied_control(
    file: StoredFile, access: FileAccess, folder: str, prefix: str, seconds_left: SecondsLeft
) -> StoredFile:
    """The control file, with its copy beside the folder of the parts."""
    destination = f"{folder}-control-{fingerprint([(file.location, file.etag)])[:12]}"
    fetch_files(access, [(file, destination)], seconds_left)
    return replace(file, location=prefix + file.location, copy=_written(destination))


def _written(copy: str) -> StoredFile:
    stored = store_for(copy).stat(copy)
    if stored is None:
        raise BadInput(f"{copy}: this copy was deleted during the run. Run again.")
    return stored
