"""Local files and folders that exist only while a run works, and the removal of those that a killed run left.

Each is locked for as long as it is in use. So one that can be locked belongs to no living process.
"""

import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from tieout.connectors.files.local.errors import explained
from tieout.connectors.files.local.locks import locked
from tieout.connectors.storage import unfinished

_PARTIAL_FILE = re.compile(r"\.(.+)\.[0-9a-f]{8}\.partial", re.DOTALL)
_FOLDER_PREFIX = "tieout-out-"
_TEMPORARY_FOLDER = re.compile(_FOLDER_PREFIX + r"\w{8}")
_LONGEST_NAME = 50  # Characters of up to four bytes. With what is added, the name must fit in 255.


def open_partial_file(target: Path, cleanup: ExitStack) -> tuple[Path, BinaryIO]:
    """A new hidden file beside `target`, to be renamed once it is whole. `cleanup` removes it if it has not been."""
    while True:
        path = target.with_name(f".{target.name[:_LONGEST_NAME]}.{uuid.uuid4().hex[:8]}.partial")
        cleanup.enter_context(_removed_afterwards(partial(_remove_file, path)))
        stream = path.open("xb")
        cleanup.callback(_close, stream)
        if _hold(path, cleanup):
            return path, stream


def remove_partial_files(folder: str, names: Collection[str] | None = None) -> None:
    """Remove what killed runs were writing: to files of these names in the folder, or else to any file at any depth.

    On S3 there are none: unfinished uploads are not objects, and a lifecycle rule ends them.
    """
    for parent, _, files in () if "://" in folder else os.walk(folder):
        for file in files:
            if (found := _PARTIAL_FILE.fullmatch(file)) and (names is None or found[1] in names):
                _remove_if_abandoned(Path(parent, file), _remove_file)
        if names is not None:
            break


@contextmanager
def temporary_folder(parent: str | None = None) -> Iterator[str]:
    """A private folder, in TMPDIR or `parent`, that is removed afterwards. It first removes those of killed runs."""
    with ExitStack() as cleanup:
        with explained(parent or "The temporary folder (TMPDIR)"):
            for earlier in Path(parent or tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*"):
                if _TEMPORARY_FOLDER.fullmatch(earlier.name):
                    _remove_if_abandoned(earlier, _remove_folder)
            while not _hold(folder := Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX, dir=parent)), cleanup):
                pass
        cleanup.enter_context(_removed_afterwards(partial(_remove_folder, folder)))
        yield str(folder / "out")  # One level down, since a comparison locks its output folder too.


def _hold(path: Path, cleanup: ExitStack) -> bool:
    """Lock a new file or folder. False if another run has just removed it, taking it for abandoned."""
    try:
        cleanup.enter_context(locked(path, wait=True))
    except FileNotFoundError:
        return False
    return True


@contextmanager
def _removed_afterwards(remove: Callable[[], None]) -> Iterator[None]:
    unfinished.add(remove)
    try:
        yield
    finally:
        remove()
        unfinished.forget(remove)


def _remove_if_abandoned(path: Path, remove: Callable[[Path], None]) -> None:
    if not path.is_symlink():
        with suppress(OSError), locked(path, wait=False, shared=True) as has_lock:  # In use, gone, or another user's.
            if has_lock:
                remove(path)


def _remove_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _remove_folder(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)


def _close(stream: BinaryIO) -> None:
    with suppress(OSError):  # It fails again on whatever could not be written.
        stream.close()
