"""What a local folder holds, for checks and comparisons alike.

Unlike a bucket, a folder can hold things that cannot be read: broken or looping links, pipes, closed folders. One that
might be or hold a data file fails the listing by name, since its rows would look deleted. Others are left out.
"""

import os
import re
import stat
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tieout.connectors.files.local.errors import explained
from tieout.connectors.paths import globs
from tieout.errors import BadInput, TieoutError

_MOST_NEIGHBOURS = 1000
_NAMED_LIKE_A_FILE = re.compile(r"[^=]+\.[A-Za-z]\w*")


def status_at(path: str) -> os.stat_result | None:
    """The status of a file or folder, following links, or None if nothing is there. A pipe or a device is BadInput."""
    with explained(path):
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            if path == "-" or path.startswith("/dev/fd/"):
                raise _not_a_file(path) from None
            return None
    if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
        raise _not_a_file(path)
    return status


def names_in(folder: str, pattern: str) -> list[str]:
    """The names in a folder such as "in/", which is being searched for the files that `pattern` matches."""
    try:
        with explained(folder or "."):
            try:
                return os.listdir(folder or ".")
            except (FileNotFoundError, NotADirectoryError):
                return []
    except TieoutError:
        if not folder.strip("/") or _could_hold_data(pattern, folder.removesuffix("/")):
            raise
        return []


def status_of_entry(path: str, pattern: str) -> os.stat_result | None:
    """The status of a name that `names_in` gave. None if it has gone since, or is unreadable but cannot be data."""
    try:
        status = status_at(path)
        if status is None and os.path.islink(path):
            raise BadInput(f"{path}: it is a symbolic link to something that is not there. Repair or remove the link.")
    except TieoutError:
        # Where a link is broken, only its name can tell whether it stood for a folder.
        may_be_folder = not os.path.exists(path) and not _NAMED_LIKE_A_FILE.fullmatch(os.path.basename(path))
        if _is_data(pattern, path) or (may_be_folder and _could_hold_data(pattern, path)):
            raise
        return None
    if status and stat.S_ISDIR(status.st_mode) and _loops(path):
        if _could_hold_data(pattern, path):
            raise BadInput(f"{path}: it is a symbolic link to a folder that it is in, so it loops. Remove the link.")
        return None
    return status


def neighbours(path: str) -> list[str]:
    """Some of the names beside a path, from which to suggest one. Empty if its folder cannot be read."""
    with suppress(OSError):
        return [str(other) for other in islice(Path(path).parent.iterdir(), _MOST_NEIGHBOURS)]
    return []


def _not_a_file(path: str) -> BadInput:
    return BadInput(
        f"{path}: this is a pipe or a device. An open pipe is read only where it is a whole side of `tieout compare`. "
        "Save the data to a file, and give that file's path."
    )


def _loops(path: str) -> bool:
    if not os.path.islink(path):
        return False
    target = os.path.realpath(path)
    return any(folder.resolve().is_relative_to(target) for folder in Path(os.path.abspath(path)).parents)


def _is_data(pattern: str, path: str) -> bool:
    return globs.matcher("/".join(globs.levels(pattern)), hidden=False)(path)


def _could_hold_data(pattern: str, folder: str) -> bool:
    """True if a file that the pattern matches could lie somewhere in this folder."""
    levels, depth = globs.levels(pattern), folder.count("/") + 1
    unbounded = next((index for index, level in enumerate(levels[:depth]) if "**" in level), None)
    if unbounded is None and depth >= len(levels):
        return False
    leading = (
        levels[:depth] if unbounded is None else [*levels[:unbounded], levels[unbounded].partition("**")[0] + "**"]
    )
    return globs.matcher("/".join([*leading, ""]), hidden=False)(f"{folder}/")
