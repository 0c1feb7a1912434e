"""Copying files, also between a local folder and S3."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tieout.connectors.abilities import StoredFile, copy_by_reading
from tieout.connectors.locations import join, store_for

_FILES_AT_ONCE = 6


class OutOfTime(Exception):
    """Copying stopped before its end. The same call carries on from there."""


@dataclass(frozen=True)
class Resume:
    """How copies that take several calls carry on."""

    folders: Sequence[str]
    """Where earlier calls put their copies. Nothing else may write there: a file of the right size counts as done."""
    notes: str | None
    """A folder of these copies' own, for the progress within a very large file. None if no later call will come."""
    out_of_time: Callable[[], bool]
    confirm: Callable[[], None] = lambda: None
    """Called before each file appears. It raises if the destinations are no longer the caller's to write."""


def copy_files(copies: Iterable[tuple[StoredFile, str]], resume: Resume) -> None:
    there = {
        (file.location, file.size) for folder in resume.folders for file in store_for(folder).list(join(folder, ""))
    }
    missing = [(file, destination) for file, destination in copies if (destination, file.size) not in there]

    def go_on() -> None:
        if resume.out_of_time():
            raise OutOfTime
        resume.confirm()

    def copy(number: int) -> None:
        # Every call makes some progress, however short its time.
        (resume.confirm if number < _FILES_AT_ONCE else go_on)()
        file, destination = missing[number]
        if resume.notes and file.location.startswith("s3://") and destination.startswith("s3://"):
            from tieout.connectors.files.s3 import long_copy as s3_long_copy  # A local run does without boto3.

            if s3_long_copy.is_long(file):
                note = join(resume.notes, hashlib.sha256(f"{file.etag} {destination}".encode()).hexdigest())
                return s3_long_copy.copy_in_rounds(file, destination, note, go_on)
        return _copy(file, destination)

    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        list(pool.map(copy, range(len(missing))))


def _copy(file: StoredFile, destination: str) -> None:
    source, target = store_for(file.location), store_for(destination)
    if type(source) is type(target):
        source.copy(file, destination)
    else:
        copy_by_reading(source, file, target, destination)
