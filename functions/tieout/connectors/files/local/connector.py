"""The connector for paths on this machine. It has no [source] table: any path without a scheme is local."""

import io
import os
import stat
from collections.abc import Iterator
from functools import partial

from tieout.connectors.abilities import Entry, Secret, StoredFile
from tieout.connectors.base import Connector
from tieout.connectors.files.local.entries import names_in, status_at, status_of_entry
from tieout.connectors.files.local.store import LocalStore, PinnedReader, local_file
from tieout.connectors.paths import globs
from tieout.connectors.paths.tree import could_matter, walk


class LocalConnector(Connector):
    type: str = "local"
    is_waiting: bool = False
    """True for a check. It opens only folders that could hold a match, and skips broken links: their targets may come.

    A comparison refuses such a link, and lists all that is below the pattern's folder, to find any lake table's log.
    """

    def list_files(self, pattern: str, secret: Secret) -> Iterator[Entry]:
        if self.is_waiting:
            return walk(pattern, _stat, partial(_children, pattern))
        return (file.as_entry() for file in LocalStore().list(globs.literal_prefix(pattern), pattern))

    def stat_file(self, location: str, secret: Secret) -> StoredFile | None:
        return LocalStore().stat(location)

    def open_file(self, file: StoredFile, secret: Secret, concurrency: int) -> io.RawIOBase:
        return PinnedReader(file)

    def store(self, secret: Secret) -> LocalStore:
        return LocalStore()


def _entry(path: str, status: os.stat_result) -> Entry:
    return Entry(f"{path}/") if stat.S_ISDIR(status.st_mode) else local_file(path, status).as_entry()


def _stat(path: str) -> Entry | None:
    status = status_at(path)
    return _entry(path, status) if status else None


def _children(pattern: str, folder: str) -> Iterator[Entry]:
    for name in sorted(names_in(folder, pattern)):
        path = folder + name
        if not could_matter(pattern, path):
            yield Entry(path)
        elif (os.path.exists(path) or not os.path.islink(path)) and (status := status_of_entry(path, pattern)):
            yield _entry(path, status)
