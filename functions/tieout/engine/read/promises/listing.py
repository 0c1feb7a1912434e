"""Pairs the lines of a control file that lists several files, as sha256sum does, with the files of a side."""

import re
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase

from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import relative_names
from tieout.connectors.paths import globs
from tieout.engine.task import Side

_STARTS, _ENDS = re.compile(r"(?<![\w.-])\S"), re.compile(r"(?<=\S)(?![\w.-])")
_CHECKSUM = re.compile(r"(?<![\w.-])[0-9a-fA-F]{32,}(?![\w.-])")


def is_one_file(side: Side) -> bool:
    """Whether a side's path names just a file, and not a folder or pattern."""
    return [file.location for file in side.delivered] == [side.name]


def file_namer(files: Sequence[StoredFile]) -> Callable[[str], StoredFile | None]:
    """A function that finds the file that a line names: by its name below the folder that all the files share."""
    by_name = dict(zip(relative_names([file.location for file in files]), files, strict=True))
    longest = max(map(len, by_name))

    def named_in(line: str) -> StoredFile | None:
        name = _longest_name_in(line, by_name, longest)
        return by_name[name] if name else None

    return named_in


def is_about_side(line: str, side: Side) -> bool:
    """Whether a line that names none of the side's files names one that the side should have.

    One list may serve several sides, so a line is about another's unless this side's path could take its file.
    """
    assert side.control
    own_name = side.control.location.rpartition("/")[2]
    if is_one_file(side) or _longest_name_in(line, {own_name}, len(own_name)):
        return False
    last_level = side.name.rpartition("/")[2]
    if not globs.has_wildcards(last_level):
        return True
    rest = _CHECKSUM.sub("", line)
    return any(fnmatchcase(rest[word.start() :], f"{last_level}*") for word in _STARTS.finditer(rest))


def _longest_name_in(line: str, names: Collection[str], longest: int) -> str:
    line = line.replace("\\", "/")
    starts = (found.start() for found in _STARTS.finditer(line))
    words = (line[start : end.start()] for start in starts for end in _ENDS.finditer(line, start, start + longest + 1))
    return max((word for word in words if word in names), key=len, default="")
