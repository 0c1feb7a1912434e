"""Copies files from another system into a local or S3 folder, where the engines can read them."""

import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from os.path import commonprefix
from pathlib import Path

from tieout.connectors.abilities import StoredFile
from tieout.connectors.files.local.errors import explained
from tieout.connectors.files.remote.session import CHUNK_SIZE
from tieout.connectors.locations import FileAccess, store_for
from tieout.connectors.storage.pace import Pace
from tieout.errors import TooLarge
from tieout.settings import format_size
from tieout.stopping import Threads

_MOST_LOGINS = 3  # Vendors often allow an account only a handful.
_FILES_PER_LOGIN = 4
_PARTS_AT_ONCE = 4
_TOO_SLOW = (
    "Have the files compressed, or name fewer. Or copy them to S3 before the run, and give that path as the side."
)

Copy = tuple[StoredFile, str]


class _Abandoned(Exception):
    """Another file has failed, so this one is not wanted."""


def fetch_files(access: FileAccess, copies: Sequence[Copy], seconds_left: Callable[[], float] | None = None) -> None:
    """Copy just that version of each file to its destination, which appears whole or not at all.

    The destinations lie in one folder that is for these versions alone: one that has the right size counts as done.
    """
    # The largest go first. Small files are slower by the byte, and would make the rest look as if it could not fit.
    missing = sorted(_not_yet_copied(copies), key=lambda copy: -copy[0].size)
    if not missing:
        return
    what = missing[0][0].location + (f" and {len(missing) - 1:,} more" if missing[1:] else "")
    total = sum(file.size for file, _ in missing)
    _require_space(what, total, missing[0][1])
    pace, stopping = Pace(f"{what} ({format_size(total)})", total, seconds_left, _TOO_SLOW), threading.Event()

    def advance(size: int) -> None:
        if stopping.is_set():
            raise _Abandoned
        pace.advance(size)

    lanes = access.lanes(min(_MOST_LOGINS, 1 + len(missing) // _FILES_PER_LOGIN))
    if lanes == 1:
        for file, destination in missing:
            _copy(access, file, destination, advance, _PARTS_AT_ONCE)
        return
    with Threads(lanes) as pool:
        try:
            for copied in as_completed([pool.submit(_copy, access, *copy, advance, 1) for copy in missing]):
                copied.result()
        finally:
            stopping.set()


def _not_yet_copied(copies: Sequence[Copy]) -> list[Copy]:
    if not copies:
        return []
    prefix = commonprefix([destination for _, destination in copies])  # noqa: RUF071  A store lists by text.
    there = {(file.location, file.size) for file in store_for(prefix).list(prefix)}
    return [(file, destination) for file, destination in copies if (destination, file.size) not in there]


def _require_space(what: str, size: int, destination: str) -> None:
    if "://" in destination:
        return
    with explained(destination):
        folder = next(parent for parent in Path(destination).absolute().parents if parent.exists())
        free = shutil.disk_usage(folder).free
    if size > free:
        raise TooLarge(
            f"{what}: a copy takes {format_size(size)}, and the disk of {folder} has {format_size(free)} free. "
            "Free some space, or use a larger disk: set TMPDIR for a comparison, or --home for a pipeline."
        )


def _copy(access: FileAccess, file: StoredFile, destination: str, advance: Callable[[int], None], parts: int) -> None:
    advance(0)
    buffer = memoryview(bytearray(min(CHUNK_SIZE, file.size + 1)))
    upload = store_for(destination).create(destination, concurrency=parts)
    try:
        # A reader raises, and does not end, unless it has given the whole of that version.
        with access.open(file) as reader:
            while count := reader.readinto(buffer):
                upload.write(buffer[:count])
                advance(count)
        upload.commit()
    finally:
        upload.abort()
