"""Listing, reading and writing by location alone: a local path, or a URL such as `s3://bucket/key`."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from os.path import commonprefix
from typing import cast

from tieout.connectors.abilities import Entry, ReadsFiles, Secret, Store, StoredFile, WritesFiles
from tieout.connectors.files.held import HeldFile
from tieout.connectors.files.local.connector import LocalConnector
from tieout.connectors.files.local.entries import neighbours
from tieout.connectors.files.remote.connector import RemoteFiles
from tieout.connectors.files.remote.pool import SessionPool
from tieout.connectors.files.remote.reader import ResumingReader
from tieout.connectors.files.remote.session import OpensSessions
from tieout.connectors.guards import holds_password
from tieout.connectors.paths import globs
from tieout.connectors.paths.selection import Selection, folders_of, select
from tieout.connectors.paths.tree import LOG_FOLDERS, could_matter
from tieout.connectors.registry import DEFAULT_SOURCE, needs_a_source, reader_at
from tieout.errors import BadInput, SourceMisconfigured, did_you_mean

_UNSUPPORTED = "only local paths and s3://bucket/key can be read or written."
_FOLDERS_TO_GLANCE_AT = 3
_FILES_AT_A_GLANCE = 20


@dataclass(frozen=True)
class FileAccess:
    """A connector that reads files, with the login to use. `access_to` gives the one for a local or S3 location."""

    connector: ReadsFiles
    secret: Secret = field(default_factory=dict, repr=False)

    @cached_property
    def sessions(self) -> SessionPool | None:
        """The logins that all calls here share, if the system has any. They end when this is no longer referred to."""
        connector: object = self.connector
        if connector != DEFAULT_SOURCE and isinstance(connector, OpensSessions):
            return SessionPool(connector, self.secret)
        return None

    def lanes(self, wanted: int) -> int:
        """How many threads may use this at once: as many as are wanted, unless the server takes fewer logins."""
        return self.sessions.widen(wanted) if self.sessions and wanted > 1 else wanted

    def hang_up(self) -> None:
        """End the logins that are not in use. Later calls log in again."""
        if self.sessions:
            self.sessions.hang_up()

    def stat(self, location: str) -> StoredFile | None:
        return self.sessions.stat(location) if self.sessions else self.connector.stat_file(location, self.secret)

    def open(self, file: StoredFile, concurrency: int = 1) -> io.RawIOBase:
        if self.sessions:
            return ResumingReader(self.sessions, file)
        return self.connector.open_file(file, self.secret, concurrency)

    def starting_with(self, prefix: str) -> Iterator[StoredFile]:
        """Every file, at any depth, whose location starts with this text, which is not read as a pattern."""
        pattern = f"{globs.escape(prefix)}**"
        if self.sessions:
            entries = self.sessions.entries(lambda session: session.starting_with(prefix))
        elif isinstance(self.connector, WritesFiles):
            return self.connector.store(self.secret).list(prefix)
        else:
            entries = self._entries(pattern)
        return (file for file in _files_among(entries, pattern) if file.location.startswith(prefix))

    def select(self, pattern: str) -> tuple[Selection, dict[str, StoredFile]]:
        """What a side's path selects, and all that was listed on the way. BadInput if it selects no file.

        A side can name a folder without the final "/". A check cannot, since it must know which to wait for.
        """
        folder = join(pattern, "")
        has_folders = isinstance(self.connector, RemoteFiles) and self.connector.has_folders
        listing = {file.location: file for file in (self._walk if has_folders else self._scan)(pattern)}
        exact = None if pattern.endswith("/") else listing.get(pattern)
        sizes = {name: file.size for name, file in listing.items()}
        inside = select(folder, sizes) if any(name.startswith(folder) for name in sizes) else None
        if inside and inside.files and exact and exact.size:
            raise BadInput(
                f"{pattern}: there is both a file and a folder of that name. "
                f"Write {folder} for the folder, or {pattern[:-1]}[{pattern[-1]}] for the file."
            )
        selection = inside if inside and not (exact and exact.size) else select(pattern, sizes)
        if not selection.files:
            hidden = ' Names that start with "_" or "." are not read, and it has no others.' * bool(selection.hidden)
            # Only local names are suggested, since a role on S3 may not list a file's neighbours.
            nearby = neighbours(pattern) if isinstance(self.connector, LocalConnector) else []
            hint = hidden or did_you_mean(pattern, nearby) or " Check the path."
            raise BadInput(f"{pattern}: no such file, and no data files in a folder or pattern of that name.{hint}")
        return selection, listing

    def _scan(self, pattern: str) -> Iterator[StoredFile]:
        """The candidates for a side, where all that starts with some text can be listed at once."""
        exact = None if pattern.endswith("/") else self.stat(pattern)
        if exact:
            yield exact
        # On S3, a folder can have the same name as a file. So look for one, unless the file has bytes and an extension.
        if not exact or not exact.size or "." not in pattern.rpartition("/")[2]:
            if not exact and globs.has_wildcards(pattern):
                yield from _files_among(self._entries(pattern), pattern)
            else:
                yield from self.starting_with(join(pattern, ""))

    def _walk(self, pattern: str) -> Iterator[StoredFile]:
        """The candidates for a side on a server of real folders: what a check lists, and a few files from beside them.

        Those come from a lake table's log, and from folders that the pattern matches as if they were files.
        """
        entries = list(self._entries(pattern))
        yield from _files_among(entries, pattern)
        names = [entry.name for entry in entries]
        if f"{pattern}/" in names:
            yield from self.starting_with(f"{pattern}/")
        elif globs.has_wildcards(pattern):
            entered = folders_of(name.removesuffix("/") for name in names)
            others = [name for name in names if join(name, "") not in entered]
            logs = [name for name in others if name.rstrip("/").rpartition("/")[2] in LOG_FOLDERS]
            matches = globs.matcher(f"{pattern}/", hidden=False)
            for name in [*logs, *islice(filter(matches, others), _FOLDERS_TO_GLANCE_AT)]:
                with suppress(SourceMisconfigured, BadInput):
                    yield from islice(self.starting_with(join(name, "")), _FILES_AT_A_GLANCE)

    def _entries(self, pattern: str) -> Iterator[Entry]:
        """What the connector lists for a pattern, which may be more than it matches."""
        if self.sessions:
            return self.sessions.entries(lambda session: session.list_files(pattern))
        return iter(self.connector.list_files(pattern, self.secret))


_LOCAL_FILES = FileAccess(LocalConnector())


def _files_among(entries: Iterable[Entry], pattern: str) -> Iterator[StoredFile]:
    """The entries that have a version. BadInput if the pattern matches one that has none."""
    for entry in entries:
        has_version = entry.size is not None and entry.modified and entry.etag is not None
        if has_version or (not entry.name.endswith("/") and _could_be_read(entry, pattern)):
            yield entry.as_file()


def _could_be_read(entry: Entry, pattern: str) -> bool:
    return could_matter(pattern, entry.name) and bool(select(pattern, {entry.name: entry.size}).files)


def access_to(location: str) -> FileAccess:
    """The way to a local path, or to a URL that needs no settings, with this process's own credentials."""
    if "://" not in location:
        return _LOCAL_FILES
    connector = reader_at(location)
    scheme = location.partition("://")[0]
    if connector is None and needs_a_source(scheme):
        # The rest of the URL is left out, since it may hold a password.
        raise BadInput(
            f"{scheme}://…: this server's files cannot be named by a URL here. Describe the server in a pipeline file, "
            f'as [source.NAME] with type = "{scheme}", and write the side as {{ source = "NAME", path = "/…" }}.'
        )
    if connector is None:
        raise BadInput(f"{location}: {_UNSUPPORTED}")
    return FileAccess(connector)


def store_for(location: str) -> Store:
    """The store that can write there. BadInput for a system that tieout cannot write to."""
    connector, scheme = reader_at(location), location.partition("://")[0]
    if not isinstance(connector, WritesFiles):
        shown = f"{scheme}://…" if "@" in location or holds_password(location) else location
        raise BadInput(f"{shown}: {_UNSUPPORTED}")
    return connector.store({})


def open_file(file: StoredFile, concurrency: int = 1) -> io.RawIOBase:
    """A seekable reader of exactly that version of a file, or of its fetched copy."""
    if isinstance(file, HeldFile):
        return cast(io.RawIOBase, io.BytesIO(file.content()))
    return access_to(file.at_hand.location).open(file.at_hand, concurrency)


def join(folder: str, *names: str) -> str:
    return "/".join([folder.removesuffix("/"), *names])


def relative_names(locations: Sequence[str]) -> list[str]:
    """The names for copies of these files: each location below the last folder that all share."""
    shared = commonprefix(locations).rfind("/") + 1  # noqa: RUF071 (these may be URLs)
    for location in locations:
        if ".." in location[shared:].split("/"):
            raise BadInput(f'{location}: a folder named ".." would put its copy elsewhere. Rename it.')
    return [location[shared:] for location in locations]


def files_at(pattern: str) -> tuple[StoredFile, ...]:
    """The files that a path, folder or glob names, in name order. BadInput if there are none."""
    selection, listing = access_to(pattern).select(pattern)
    return tuple(listing[name] for name in selection.files)
