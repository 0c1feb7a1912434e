"""Reading and writing files on this machine."""

import hashlib
import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tieout.connectors.abilities import StoredFile, changed_while_read, upload_from
from tieout.connectors.files.local.entries import names_in, status_at, status_of_entry
from tieout.connectors.files.local.errors import explained
from tieout.connectors.files.local.leftovers import open_partial_file, remove_partial_files
from tieout.connectors.files.local.locks import locked
from tieout.connectors.paths import globs
from tieout.errors import SourceMisconfigured

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


def local_file(location: str, status: os.stat_result) -> StoredFile:
    """The version that `status` describes. A disk has no ETags, so the time, size and inode stand for one."""
    etag = f"{status.st_mtime_ns:x}-{status.st_size:x}-{status.st_ino:x}"
    return StoredFile(location, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC), etag)


class PinnedReader(io.RawIOBase):
    """Reads one version of a local file, and fails if it is replaced or changed meanwhile."""

    def __init__(self, file: StoredFile) -> None:
        self._file = file
        with explained(file.location):
            try:
                self._raw = io.FileIO(file.location)
            except FileNotFoundError:
                raise changed_while_read(file) from None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._raw.seek(offset, whence)

    def readinto(self, buffer: "WriteableBuffer") -> int:
        with explained(self._file.location):
            count = self._raw.readinto(buffer) or 0
        self._require_unchanged()
        return count

    def read(self, size: int = -1) -> bytes:
        """The inherited one would fill a buffer and then copy it."""
        with explained(self._file.location):
            data = self._raw.read(size)
        self._require_unchanged()
        return data

    def _require_unchanged(self) -> None:
        """Called after each read, so that bytes from a newer version are never handed over."""
        current = LocalStore().stat(self._file.location)
        if current is None or current.etag != self._file.etag:
            raise changed_while_read(self._file)

    def close(self) -> None:
        if hasattr(self, "_raw"):
            self._raw.close()
        super().close()


class _LocalUpload:
    """Writes a hidden file beside the target, and renames it on `commit`."""

    def __init__(self, location: str) -> None:
        self._location = location
        target = Path(location)
        with explained(location), ExitStack() as cleanup:
            target.parent.mkdir(parents=True, exist_ok=True)
            self._temporary, self._stream = open_partial_file(target, cleanup)
            self._cleanup = cleanup.pop_all()

    def write(self, data: bytes | memoryview, /) -> int:
        with explained(self._location):
            return self._stream.write(data)

    def commit(self) -> None:
        with explained(self._location):
            self._stream.close()
            self._temporary.replace(self._location)
        self._cleanup.close()

    def abort(self) -> None:
        self._cleanup.close()


class LocalStore:
    def list(self, prefix: str, pattern: str | None = None) -> Iterator[StoredFile]:
        """As `Store.list`. An unreadable entry is an error, unless it is hidden or `pattern` cannot match it."""
        folder, pattern = prefix[: prefix.rfind("/") + 1], pattern or f"{globs.escape(prefix)}**"
        found = {}
        for name in sorted(names_in(folder, pattern)):
            path = folder + name
            if path.startswith(prefix) and (status := status_of_entry(path, pattern)):
                found[path + "/" * stat.S_ISDIR(status.st_mode)] = status
        for location in sorted(found):
            if location.endswith("/"):
                yield from self.list(location, pattern)
            else:
                yield local_file(location, found[location])

    def stat(self, location: str) -> StoredFile | None:
        status = status_at(location)
        return local_file(location, status) if status and stat.S_ISREG(status.st_mode) else None

    def create(self, location: str, *, concurrency: int = 1) -> _LocalUpload:
        return _LocalUpload(location)

    def read(self, location: str) -> tuple[bytes, str] | None:
        with explained(location):
            try:
                data = Path(location).read_bytes()
            except FileNotFoundError:
                return None
        return data, hashlib.sha256(data).hexdigest()

    def write(self, location: str, data: bytes) -> None:
        upload_from(partial(io.BytesIO, data), self.create(location))

    def swap(self, location: str, data: bytes, expected_etag: str | None) -> bool:
        path = Path(location)
        with explained(location):
            path.parent.mkdir(parents=True, exist_ok=True)
            with locked(path.parent, wait=True) as has_lock:
                if not has_lock:
                    raise SourceMisconfigured(f"{location}: this disk has no file locks. Use a home on another one.")
                remove_partial_files(str(path.parent), [path.name])
                current = self.read(location)
                if (current[1] if current else None) != expected_etag:
                    return False
                self.write(location, data)
                return True

    def copy(self, file: StoredFile, destination: str) -> None:
        upload_from(partial(PinnedReader, file), self.create(destination))

    def delete(self, locations: Iterable[str]) -> None:
        for location in locations:
            with explained(location):
                Path(location).unlink(missing_ok=True)
