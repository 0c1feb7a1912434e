"""One login to a file server: the little that a connector must write for its files to be listed and read."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Protocol, runtime_checkable

from tieout.connectors.abilities import Entry, Secret, StoredFile
from tieout.connectors.paths import globs, tree

CHUNK_SIZE = 1 << 20

Chunks = Generator[bytes | memoryview, None, None]


class FileSession(ABC):
    """Used by one thread at a time, and always inside `explained`."""

    def explained(self) -> AbstractContextManager[None]:
        """Turns the client's errors into SourceUnreachable and SourceMisconfigured, if the methods do not."""
        return nullcontext()

    @abstractmethod
    def list_files(self, pattern: str) -> Iterator[Entry]:
        """As `ListsFiles.list_files`."""

    @abstractmethod
    def stat(self, path: str) -> Entry | None:
        """What has exactly that name, if anything."""

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        """At least the files, at any depth, whose names start with this text."""
        return self.list_files(f"{globs.escape(prefix)}**")

    def as_listed(self, path: str) -> Entry | None:
        """The file as a listing describes it, for servers where that can differ from `stat`."""
        return None

    @abstractmethod
    def read_from(self, file: StoredFile, offset: int) -> Chunks:
        """The file's bytes from `offset` to its end. The caller counts them, and sees to it that it has not changed."""

    @abstractmethod
    def close(self) -> None:
        """Hang up, in whatever state the connection is."""


class TreeSession(FileSession):
    """A session on a system of real folders."""

    @abstractmethod
    def children(self, pattern: str, folder: str) -> Iterable[Entry]:
        """What is directly in a folder. Only names that `could_matter` to the pattern need their facts."""

    def list_files(self, pattern: str) -> Iterator[Entry]:
        return tree.walk(pattern, self.stat, partial(self.children, pattern))

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        folder = tree.folder_of(prefix)
        for entry in self.children(f"{globs.escape(prefix)}*", folder):
            if entry.name.startswith(prefix):
                yield entry
                if entry.name.endswith("/"):
                    yield from tree.descend(entry.name, entry.name, partial(self.children, entry.name))


@runtime_checkable
class OpensSessions(Protocol):
    def log_in(self, secret: Secret) -> FileSession: ...
