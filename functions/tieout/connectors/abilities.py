"""The one interface to local folders and S3. A location is an `s3://bucket/key` URL or a local path."""

import io
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from tieout.errors import BadInput


@dataclass(frozen=True)
class StoredFile:
    """One version of a file. Reading or copying it yields that version, or raises BadInput."""

    location: str
    size: int
    modified: datetime
    etag: str


def changed_while_read(file: StoredFile) -> BadInput:
    return BadInput(f"{file.location}: it was replaced or deleted during the run. Run again once it has settled.")


class Upload(Protocol):
    """A file being written, which nobody sees until `commit`."""

    def write(self, data: bytes | memoryview, /) -> int: ...

    def commit(self) -> None: ...

    def abort(self) -> None:
        """Leave nothing behind. Harmless after `commit`."""


class Store(Protocol):
    """Methods raise SourceMisconfigured (denied, no such bucket) or SourceUnreachable, never a client's own error."""

    def list(self, prefix: str, pattern: str | None = None) -> Iterator[StoredFile]:
        """Every file, at any depth, whose location starts with `prefix`, in name order.

        A local entry that cannot be read is an error, unless it is hidden or `pattern` shows that it is not wanted.
        """

    def stat(self, location: str) -> StoredFile | None: ...

    def open(self, file: StoredFile, *, concurrency: int = 1) -> io.RawIOBase:
        """A seekable reader of exactly that version, with at most `concurrency` requests in flight."""

    def create(self, location: str, *, concurrency: int = 1) -> Upload: ...

    def read(self, location: str) -> tuple[bytes, str] | None:
        """A small file's content and ETag, or None if there is none."""

    def write(self, location: str, data: bytes) -> None:
        """Replace a small file in one step."""

    def swap(self, location: str, data: bytes, expected_etag: str | None) -> bool:
        """Write only if the file still has that ETag (None: is still absent). False if another writer came first."""

    def copy(self, file: StoredFile, destination: str) -> None:
        """Copy within this kind of store. The destination appears whole or not at all."""

    def delete(self, locations: Iterable[str]) -> None:
        """Files that are already gone are no error."""


def copy_by_reading(source: Store, file: StoredFile, target: Store, destination: str) -> None:
    """Copy through this process, with one request at a time each way so that several copies fit a small function."""
    upload = target.create(destination)
    try:
        with source.open(file) as stream:
            shutil.copyfileobj(stream, upload, 1 << 20)
        upload.commit()
    finally:
        upload.abort()
