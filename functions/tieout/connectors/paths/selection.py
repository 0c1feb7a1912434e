"""Which files a path means. Checks and comparisons both ask here, so a check counts just what will be read."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tieout.connectors.paths import globs

_HADOOP_MARKER = "_$folder$"


@dataclass(frozen=True)
class Selection:
    files: list[str]
    """The files that the path means, in name order."""
    hidden: list[str]
    """Files that it would match too, if they were not hidden or the marker of a folder."""
    exists: bool
    """Whether there is a file, or for a path that ends in "/", a folder, even an empty one."""
    root: str
    """The last folder that the path spells out."""


def select(pattern: str, sizes: Mapping[str, int | None]) -> Selection:
    """The files that a path means, from a listing given as each name's size. A folder's name ends in "/".

    A name that is there just as it is written, like `data[1].csv`, wins over reading it as a pattern.
    """
    wants_folder = pattern.endswith("/")
    is_literal = any(name.startswith(pattern) for name in sizes) if wants_folder else pattern in sizes
    fixed = pattern if is_literal else globs.literal_prefix(pattern)
    wanted = (globs.escape(pattern) if is_literal else pattern) + "**" * wants_folder
    covers, shows = globs.matcher(wanted), globs.matcher(wanted, hidden=False)
    folders = folders_of(sizes)

    files: list[str] = []
    hidden: list[str] = []
    for name in sorted(name for name in sizes if not name.endswith("/") and covers(name)):
        # S3 has no folders, so some writers leave an empty object in the place of one.
        is_marker = not sizes[name] and (f"{name}/" in folders or name.endswith(_HADOOP_MARKER))
        (files if shows(name) and not is_marker else hidden).append(name)
    exists = any(map(shows, folders)) if wants_folder else bool(files)
    return Selection(files, hidden, exists, fixed[: fixed.rfind("/") + 1])


def folders_of(names: Iterable[str]) -> set[str]:
    """Every folder, at any level, that these names are or lie in."""
    parents = {name[: name.rfind("/") + 1] for name in names}
    return {parent[: slash.end()] for parent in parents for slash in re.finditer("/", parent)}
