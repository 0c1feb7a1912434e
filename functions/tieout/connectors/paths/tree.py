"""Finding a pattern's files on a system of real folders, opening only the folders that could hold a match."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from tieout.connectors.abilities import Entry
from tieout.connectors.paths import globs
from tieout.errors import SourceMisconfigured

Stat = Callable[[str], Entry | None]
"""What is at a path that has no "/" at its end, or None if nothing is seen there."""

Children = Callable[[str], Iterable[Entry]]
"""What is directly in a folder such as "/out/", under full names. Nothing if there is no such folder."""

LOG_FOLDERS = ("_delta_log", "metadata", ".hoodie", "schema", "_spark_metadata")
"""The folders in which lake tables keep their logs. A side looks into them even where its pattern does not."""

# A server follows 32 or 40 links in one path and then says "no such file", which would pass for the end of a loop.
_DEEPEST = 30


def require_absolute(path: str) -> None:
    if not path.startswith("/"):
        raise ValueError(f'the path "{path}" must start at the server\'s root, like "/out/prices.csv".')
    if "//" in path or not path.isprintable():
        raise ValueError(f"the path {path!r} holds an empty folder name or a control character.")


def walk(pattern: str, stat: Stat, children: Children) -> Iterator[Entry]:
    """The candidates for `pattern`, as `ListsFiles.list_files` gives them."""
    if pattern == "/":
        yield from descend("/", pattern, children)
    elif globs.has_wildcards(pattern):
        yield from descend(folder_of(globs.literal_prefix(pattern)), pattern, children)
    elif found := stat(pattern.rstrip("/")):
        yield found
        if found.name == pattern and pattern.endswith("/"):
            yield from descend(pattern, pattern, children)
    else:
        # `stat` has given the answer, so a folder that can be entered but not listed is no fault.
        with suppress(SourceMisconfigured):
            yield from children(folder_of(pattern.rstrip("/")))


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def could_matter(pattern: str, path: str) -> bool:
    """True if `path` may be a match, or a folder on the way to one. Other names need not be looked at any closer."""
    if f"{pattern}/".startswith(f"{path}/") or (pattern.endswith("/") and path.startswith(pattern)):
        return True  # A name like "data[1]" may be there just as it is written.
    levels = globs.levels(pattern)[: path.count("/") + 1]
    for depth, level in enumerate(levels):
        if "**" in level:
            return globs.matcher("/".join([*levels[:depth], "**"]))(path)
    return globs.matcher("/".join(levels))(path)


def descend(folder: str, pattern: str, children: Children) -> Iterator[Entry]:
    """What is in `folder`, and in those below it that could hold a match."""
    if folder.count("/") > _DEEPEST:
        raise SourceMisconfigured(f"Folders are nested more than {_DEEPEST} deep. Is a link looping? See {folder}")
    levels = globs.levels(pattern)
    goes_deeper = folder.count("/") + 1 < len(levels) or any("**" in level for level in levels)
    for entry in children(folder):
        yield entry
        if goes_deeper and entry.name.endswith("/") and could_matter(pattern, entry.name[:-1]):
            yield from descend(entry.name, pattern, children)
