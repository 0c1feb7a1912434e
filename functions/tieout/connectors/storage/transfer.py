"""Copying files, also between a local folder and S3."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from tieout.connectors.abilities import StoredFile, upload_from
from tieout.connectors.locations import join, open_file, store_for
from tieout.connectors.registry import reader_at
from tieout.stopping import Threads

_FILES_AT_ONCE = 6


class OutOfTime(Exception):
    """Copying stopped before its end. The same call carries on from there."""


@dataclass(frozen=True)
class Resume:
    """How `copy_files` stops before a Lambda function's time limit, and carries on in the next call."""

    folders: Sequence[str]
    """Where earlier calls put their copies. Nothing else may write there: a file of the right size counts as done."""
    notes: str | None
    """A folder, used by nothing else, for saving progress within a very large file. None if no later call will come."""
    out_of_time: Callable[[], bool]
    confirm: Callable[[], None] = lambda: None
    """Called before each file appears. It raises if the destinations are no longer the caller's to write."""


def copy_files(copies: Iterable[tuple[StoredFile, str]], resume: Resume) -> None:
    """Copy each file to its destination, apart from those that an earlier call copied. May raise OutOfTime."""
    there = {
        (file.location, file.size) for folder in resume.folders for file in store_for(folder).list(join(folder, ""))
    }
    missing = [(file, destination) for file, destination in copies if (destination, file.size) not in there]

    def go_on() -> None:
        if resume.out_of_time():
            raise OutOfTime
        resume.confirm()

    def copy(number: int) -> None:
        # The first few are copied even when time is short, so that every call makes progress.
        (resume.confirm if number < _FILES_AT_ONCE else go_on)()
        file, destination = missing[number]
        if resume.notes and file.location.startswith("s3://") and destination.startswith("s3://"):
            from tieout.connectors.files.s3 import long_copy  # A local run does without boto3.

            if long_copy.is_long(file):
                note = join(resume.notes, hashlib.sha256(f"{file.etag} {destination}".encode()).hexdigest())
                return long_copy.copy_in_rounds(file, destination, note, go_on)
        return _copy(file, destination)

    with Threads(_FILES_AT_ONCE) as pool:
        list(pool.map(copy, range(len(missing))))


def _copy(file: StoredFile, destination: str) -> None:
    if reader_at(file.location) == reader_at(destination):
        store_for(destination).copy(file, destination)
    else:
        # One request at a time each way, so that several copies fit in a small function's memory.
        upload_from(partial(open_file, file), store_for(destination).create(destination))
