"""The abilities that a connector gains by being able to log in."""

import io
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing
from typing import ClassVar

from tieout.connectors.abilities import Entry, Secret, StoredFile
from tieout.connectors.base import Connector
from tieout.connectors.files.remote.pool import SessionPool
from tieout.connectors.files.remote.reader import ResumingReader
from tieout.connectors.files.remote.session import FileSession


class RemoteFiles(Connector):
    """`ReadsFiles` for a server that only a source's settings can reach. Its paths start at that server's root."""

    has_folders: ClassVar[bool] = True
    """False for a bucket, whose "folders" are only the start of its files' names."""

    @abstractmethod
    def log_in(self, secret: Secret) -> FileSession: ...

    def list_files(self, pattern: str, secret: Secret) -> Iterator[Entry]:
        with closing(self.log_in(secret)) as session, session.explained():
            yield from session.list_files(pattern)

    def stat_file(self, location: str, secret: Secret) -> StoredFile | None:
        return SessionPool(self, secret).stat(location)

    def open_file(self, file: StoredFile, secret: Secret, concurrency: int) -> io.RawIOBase:
        return ResumingReader(SessionPool(self, secret), file)
