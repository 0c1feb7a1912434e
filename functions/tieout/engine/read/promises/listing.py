"""Pairs the lines of a control file that lists several files, as sha256sum does, with the files of a side."""

import os
import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from functools import partial

from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import relative_names
from tieout.connectors.paths import globs
from tieout.engine.task import Side
from tieout.formats.registry import is_data_name

_STARTS, _ENDS = re.compile(r"(?<![\w.-])\S"), re.compile(r"(?<=\S)(?![\w.-])")
_WORD = re.compile(r"[\w.-]+")
_CHECKSUM = re.compile(r"(?<![\w.-])[0-9a-fA-F]{32,}(?![\w.-])")


def is_one_file(side: Side) -> bool:
    """Whether a side's path names just a file, and not a folder or pattern."""
    return [file.location for file in side.delivered] == [side.name]


def files_named(lines: Sequence[str], files: Sequence[StoredFile]) -> list[StoredFile | None]:
    """The file that each line names, by its name below the folder that all the files share.

    A sender's folders need not be ours. But where lines have one name in several folders, only those of the folder
    that is most like the file's own name it.
    """
    by_name = dict(zip(relative_names([file.location for file in files]), files, strict=True))
    longest = max(map(len, by_name))
    names = [_longest_name_in(line, by_name, longest) for line in lines]
    folders = [_folders_before(name, line) for name, line in zip(names, lines, strict=True)]
    likest: dict[str, list[str]] = {}
    for name, written in zip(names, folders, strict=True):
        if name:
            own = by_name[name].location.removesuffix(name).split("/")[:-1]
            likest[name] = max(likest.get(name, written), written, key=partial(_likeness, own))
    return [by_name[name] if name and it == likest[name] else None for name, it in zip(names, folders, strict=True)]


def holds_a_file_name(line: str) -> bool:
    return any(is_data_name(word) for word in _WORD.findall(line) if "." in word)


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


def _folders_before(name: str, line: str) -> list[str]:
    before = line.replace("\\", "/").partition(f"/{name}")[0] if f"/{name}" in line.replace("\\", "/") else ""
    return [folder for folder in re.split(r"[\s,;|*\"(]", before)[-1].split("/") if folder not in ("", ".")]


def _likeness(own: list[str], written: list[str]) -> tuple[int, int]:
    """How many of the innermost folders agree, and then how few are written."""
    return len(os.path.commonprefix([own[::-1], written[::-1]])), -len(written)  # noqa: RUF071 (they are lists)


def _longest_name_in(line: str, names: Collection[str], longest: int) -> str:
    line = line.replace("\\", "/")
    starts = (found.start() for found in _STARTS.finditer(line))
    words = (line[start : end.start()] for start in starts for end in _ENDS.finditer(line, start, start + longest + 1))
    return max((word for word in words if word in names), key=len, default="")
