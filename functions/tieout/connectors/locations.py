"""Listing, reading and writing by location alone: a local path, or a URL such as `s3://bucket/key`."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix

from tieout.connectors.abilities import ReadsFiles, Secret, Store, StoredFile, WritesFiles
from tieout.connectors.files.local.connector import LocalConnector
from tieout.connectors.files.local.entries import neighbours
from tieout.connectors.paths import globs
from tieout.connectors.paths.selection import Selection, select
from tieout.connectors.registry import reader_at
from tieout.errors import BadInput, did_you_mean

_UNSUPPORTED = "only local paths and s3://bucket/key can be read or written."


@dataclass(frozen=True)
class FileAccess:
    """A connector that reads files, with the login to use. `access_to` gives the one for a local or S3 location."""

    connector: ReadsFiles
    secret: Secret = field(default_factory=dict, repr=False)

    def stat(self, location: str) -> StoredFile | None:
        return self.connector.stat_file(location, self.secret)

    def open(self, file: StoredFile, concurrency: int = 1) -> io.RawIOBase:
        return self.connector.open_file(file, self.secret, concurrency)

    def starting_with(self, prefix: str) -> Iterator[StoredFile]:
        """Every file, at any depth, whose location starts with this text, which is not read as a pattern."""
        if isinstance(self.connector, WritesFiles):
            return self.connector.store(self.secret).list(prefix)
        return (file for file in self._list(f"{globs.escape(prefix)}**") if file.location.startswith(prefix))

    def select(self, pattern: str) -> tuple[Selection, dict[str, StoredFile]]:
        """What a side's path selects, and all that was listed on the way. BadInput if it selects no file.

        A side can name a folder without the final "/". A check cannot, since it must know which to wait for.
        """
        folder = join(pattern, "")
        exact = None if pattern.endswith("/") else self.stat(pattern)
        listing = {pattern: exact} if exact else {}
        # On S3, a folder can have the same name as a file. So look for one, unless the file has bytes and an extension.
        if not exact or not exact.size or "." not in pattern.rpartition("/")[2]:
            is_glob = not exact and globs.has_wildcards(pattern)
            found = self._list(pattern) if is_glob else self.starting_with(folder)
            listing |= {file.location: file for file in found}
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

    def _list(self, pattern: str) -> Iterator[StoredFile]:
        """The files that the connector lists for a pattern, which may be more than it matches."""
        for entry in self.connector.list_files(pattern, self.secret):
            if entry.size is not None and entry.modified and entry.etag is not None:
                yield StoredFile(entry.name, entry.size, entry.modified, entry.etag)
            elif select(pattern, {entry.name: entry.size}).files:
                raise BadInput(f"{entry.name}: the system gives no size, time or version for it, so it cannot be read.")


def access_to(location: str) -> FileAccess:
    """The way to a local path, or to a URL that needs no settings, with this process's own credentials."""
    connector = reader_at(location)
    if connector is None:
        raise BadInput(f"{location}: {_UNSUPPORTED}")
    return FileAccess(connector)


def store_for(location: str) -> Store:
    """The store that can write there. BadInput for a system that tieout cannot write to."""
    connector = access_to(location).connector
    if not isinstance(connector, WritesFiles):
        raise BadInput(f"{location}: {_UNSUPPORTED}")
    return connector.store({})


def open_file(file: StoredFile, concurrency: int = 1) -> io.RawIOBase:
    """A seekable reader of exactly that version of a file, or of its fetched copy."""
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
