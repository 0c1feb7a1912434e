"""Local folders and S3 behind one interface."""

import hashlib
import json
from collections.abc import Iterable

from tieout.connectors.abilities import Store, StoredFile
from tieout.connectors.files.local.store import LocalStore
from tieout.connectors.paths import globs
from tieout.connectors.paths.selection import Selection, select
from tieout.errors import BadInput, did_you_mean

_NEIGHBOURS_TO_READ = 1000


def store_for(location: str) -> Store:
    if location.startswith("s3://"):
        from tieout.connectors.files.s3.store import (
            S3Store,  # boto3 takes longer to import than a small comparison takes to run.
        )

        return S3Store()
    if "://" in location:
        raise BadInput(f"{location}: only local paths and s3://bucket/key can be read or written.")
    return LocalStore()


def join(folder: str, *names: str) -> str:
    return "/".join([folder.removesuffix("/"), *names])


def manifest(pattern: str) -> tuple[StoredFile, ...]:
    """The files that a path, folder or glob names, in name order. BadInput if there are none."""
    selection, listing = find(pattern)
    return tuple(listing[name] for name in selection.files)


def find(pattern: str) -> tuple[Selection, dict[str, StoredFile]]:
    """What a path, folder or glob selects, and all that was listed on the way. BadInput if it selects no file."""
    store, folder = store_for(pattern), join(pattern, "")
    exact = None if pattern.endswith("/") else store.stat(pattern)
    listing = {pattern: exact} if exact else {}
    # On S3, an object can have the same name as a folder. Folders rarely have an extension.
    if not exact or not exact.size or "." not in pattern.rpartition("/")[2]:
        is_glob = not exact and globs.has_wildcards(pattern)
        found = store.list(globs.literal_prefix(pattern), pattern) if is_glob else store.list(folder)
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
        hint = hidden or _nearest(pattern) or " Check the path."
        raise BadInput(f"{pattern}: no such file, and no data files in a folder or pattern of that name.{hint}")
    return selection, listing


def fingerprint(versions: Iterable[tuple[str, str]]) -> str:
    """A short digest of (location, ETag) pairs, in any order."""
    return hashlib.sha256(json.dumps(sorted(versions)).encode()).hexdigest()[:32]


def _nearest(pattern: str) -> str:
    # Only locally: a role on S3 is not allowed to list a file's neighbours.
    return "" if "://" in pattern else did_you_mean(pattern, LocalStore.neighbours(pattern, _NEIGHBOURS_TO_READ))
