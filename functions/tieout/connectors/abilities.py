"""What a connector can do. It has an ability by having that protocol's methods, and needs only those that it offers.

Every method raises SourceUnreachable where another try may work, and SourceMisconfigured where it cannot. A client
library's own errors never get out. Connectors report facts: conditions and path matching are applied by their callers.
"""

import hashlib
import io
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from tieout.errors import BadInput

if TYPE_CHECKING:
    from tieout.connectors.lakes.snapshot import PinnedTable

Secret = Mapping[str, str]
"""A source's credentials. Indexing it with a key that it lacks raises SourceMisconfigured, naming the key."""


@dataclass(frozen=True)
class Entry:
    """One line of a listing: a file, a folder (its name ends in "/") or a partition. Unknown facts are None."""

    name: str
    size: int | None = None
    modified: datetime | None = None
    """Always has a time zone."""
    etag: str | None = None
    """Text that changes whenever the content does."""
    time_can_drift: bool = False
    """True if `modified` can move while the data stays the same, so that it must not count as a change."""

    @classmethod
    def without_etag(cls, name: str, size: int | None, modified: datetime | None) -> "Entry":
        """A file on a system that has no ETags. Its name, size and time stand for one, so no two files share it."""
        if size is None or modified is None:
            return cls(name, size, modified)
        return cls(name, size, modified, fingerprint([(name, f"{size} {modified.timestamp()}")]))

    @property
    def own_etag(self) -> str | None:
        """The ETag, unless it only repeats the other facts."""
        return None if self == self.without_etag(self.name, self.size, self.modified) else self.etag

    def as_file(self) -> "StoredFile":
        if self.size is None or self.modified is None or self.etag is None:
            raise BadInput(f"{self.name}: the system gives no size, time or version for it, so it cannot be read.")
        return StoredFile(self.name, self.size, self.modified, self.etag)


@dataclass(frozen=True)
class StoredFile:
    """One version of a file. Reading or copying it yields that version, or raises `changed_while_read`."""

    location: str
    size: int
    modified: datetime
    etag: str
    copy: "StoredFile | None" = None
    """Set once the file has been fetched. The copy is what is read, and `location` is what messages call it."""

    @property
    def at_hand(self) -> "StoredFile":
        """The file that holds the bytes: the fetched copy, or else this one."""
        return self.copy or self

    def as_entry(self) -> Entry:
        return Entry(self.location, self.size, self.modified, self.etag)


def fingerprint(versions: Iterable[tuple[str, str]]) -> str:
    """A short digest of (location, ETag) pairs, in any order."""
    return hashlib.sha256(json.dumps(sorted(versions)).encode()).hexdigest()[:32]


def changed_while_read(file: StoredFile) -> BadInput:
    return BadInput(f"{file.location}: it was replaced or deleted during the run. Run again once it has settled.")


@dataclass(frozen=True)
class SyncProgress:
    """How far a task that copies a stream has got."""

    written_until: datetime | None
    """Every record from before this instant has been written. None when that is not known."""
    note: str
    """What was seen, for the person who reads the failure: "stopped", "12m behind"."""
    delay: timedelta | None = None
    """The delay, where the system measures it itself. Otherwise it is the time since `written_until`."""


@dataclass(frozen=True)
class RowStream:
    """The rows of one snapshot of a database's table or query."""

    schema: Any
    """A pyarrow schema. Values that no Arrow type holds exactly are marked text: see `databases/text_columns.py`.

    None if only the rows can tell. It is then that of the last batch, and of all that have rows.
    """
    batches: Iterable[Any]
    """Record batches of a few megabytes at most. They end without an error only if every row has come."""
    expected_rows: int | None = None
    """The database's own estimate, by which work that cannot fit the time is stopped early."""
    warnings: Sequence[str] = ()


@runtime_checkable
class ListsFiles(Protocol):
    """A check can wait for a `path` here."""

    def list_files(self, pattern: str, secret: Secret) -> Iterable[Entry]:
        """At least the files that `pattern` matches, or if it ends in "/", all files at any depth in those folders.

        Listing more is harmless: the caller matches, and offers the rest as near misses. It may stop reading early.
        """


@runtime_checkable
class ReadsFiles(ListsFiles, Protocol):
    """Files here can be a side of a comparison. Their entries need a size, a time and an ETag."""

    def stat_file(self, location: str, secret: Secret) -> StoredFile | None:
        """The current version of the file of exactly that name, or None."""

    def open_file(self, file: StoredFile, secret: Secret, concurrency: int) -> io.RawIOBase:
        """A seekable reader of exactly that version, with at most `concurrency` requests in flight."""


@runtime_checkable
class WritesFiles(ReadsFiles, Protocol):
    """Outputs and a pipeline's state can be kept here."""

    def store(self, secret: Secret) -> "Store": ...


@runtime_checkable
class ListsPartitions(Protocol):
    """A check can wait for a `partition` of a `table` here."""

    def list_partitions(self, table: str, spec: Mapping[str, str], secret: Secret) -> Sequence[Entry]:
        """The partitions that agree with `spec`, which may name only some of the table's partition columns."""


@runtime_checkable
class PinsTables(Protocol):
    """A `table` in this catalog can be a side. Its files are then read where they lie, or else fetched."""

    def pin_table(self, table: str, partition: Mapping[str, str], version: int | None, secret: Secret) -> "PinnedTable":
        """One snapshot: the current one unless `version` is given, and only the partitions that agree with those."""


class NotThere(Exception):
    """A database's file is missing or has no bytes, so a check may still wait for it."""


@runtime_checkable
class ReadsRows(Protocol):
    """A `table` or `query` in this database can be a side, and a check can wait on a `query`."""

    def read_rows(self, table: str | None, query: str | None, secret: Secret) -> AbstractContextManager[RowStream]:
        """All the rows of the table, or else of the query, in one read-only transaction."""

    def first_cell(self, query: str, secret: Secret) -> object:
        """The first value that the query gives, in a read-only transaction. None for no rows. Needs no pyarrow.

        It may raise NotThere, whose text says what the check is waiting for.
        """


@runtime_checkable
class ReportsProgress(Protocol):
    """A check can wait for a `task` here to catch up."""

    def report_progress(self, task: str, now: datetime, secret: Secret) -> SyncProgress: ...


class Upload(Protocol):
    """A file being written, which nobody sees until `commit`."""

    def write(self, data: bytes | memoryview, /) -> int: ...

    def commit(self) -> None: ...

    def abort(self) -> None:
        """Discard what was written. Harmless after `commit`."""


def upload_from(open_stream: Callable[[], io.RawIOBase | io.BytesIO], upload: Upload) -> None:
    """Copy a stream into an upload and commit it. On any failure, abort it."""
    try:
        with open_stream() as stream:
            shutil.copyfileobj(stream, upload, 1 << 20)
        upload.commit()
    finally:
        upload.abort()


class Store(Protocol):
    """What tieout does with its own files: outputs, kept deliveries and state."""

    def list(self, prefix: str) -> Iterator[StoredFile]:
        """Every file, at any depth, whose location starts with `prefix`, in name order."""

    def stat(self, location: str) -> StoredFile | None: ...

    def create(self, location: str, *, concurrency: int = 1) -> Upload: ...

    def read(self, location: str) -> tuple[bytes, str] | None:
        """A small file's content and ETag, or None if there is no such file."""

    def write(self, location: str, data: bytes) -> None:
        """Replace a small file in one step."""

    def swap(self, location: str, data: bytes, expected_etag: str | None) -> bool:
        """Write only if the file still has that ETag (None: is still absent). False if another writer came first."""

    def copy(self, file: StoredFile, destination: str) -> None:
        """Copy within this system. The destination appears whole or not at all."""

    def delete(self, locations: Iterable[str]) -> None:
        """Delete files. Those that are already gone are no error."""
