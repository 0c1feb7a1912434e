"""Finds the current version of each file that a table's log names, in few requests, and reads the log's own."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from os.path import commonprefix
from typing import TypeVar

from tieout.connectors.abilities import StoredFile, WritesFiles
from tieout.connectors.files.local.connector import LocalConnector
from tieout.connectors.locations import FileAccess
from tieout.stopping import Threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_REQUESTS_TO_A_BUCKET = 16
_REQUESTS_TO_A_SERVER = 2  # Each may be a login, and servers allow few at once.
_ROUNDS_HELD = 4
_PAGE = 1000
_LISTED_FOR_EACH_WANTED = 50


def side_by_side(access: FileAccess, request: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`, with as many requests at once as suits the system. Only a few results wait to be taken."""
    if isinstance(access.connector, LocalConnector) or len(items) < 2:
        yield from map(request, items)
        return
    most = _REQUESTS_TO_A_BUCKET if isinstance(access.connector, WritesFiles) else _REQUESTS_TO_A_SERVER
    workers = access.lanes(min(most, len(items)))
    with Threads(workers) as pool:
        for start in range(0, len(items), workers * _ROUNDS_HELD):
            yield from pool.map(request, items[start : start + workers * _ROUNDS_HELD])


def versions_of(access: FileAccess, locations: Collection[str], folder: str) -> dict[str, StoredFile]:
    """Those of the files that exist. Most of them should lie in `folder`, which ends in "/"."""
    groups: dict[str, set[str]] = defaultdict(set)
    singles = []
    # A bucket lists by any prefix, so going by a name's first letter leaves out the log, which can be far longer.
    letters = 1 if isinstance(access.connector, WritesFiles) else 0
    for location in locations:
        if isinstance(access.connector, LocalConnector):
            singles.append(location)
        elif location.startswith(folder):
            groups[location[: len(folder) + letters]].add(location)
        else:
            groups[location[: location.rfind("/") + 1]].add(location)

    found: dict[str, StoredFile] = {}
    for listed, left in side_by_side(access, lambda wanted: _listed(access, wanted), list(groups.values())):
        found |= listed
        singles += left
    return found | {file.location: file for file in side_by_side(access, access.stat, singles) if file}


def whole(access: FileAccess, file: StoredFile) -> bytes:
    with access.open(file) as stream:
        return stream.readall()


def _listed(access: FileAccess, wanted: set[str]) -> tuple[dict[str, StoredFile], set[str]]:
    """The wanted files that a listing shows, and those to ask for one by one because it shows mostly others."""
    found = {}
    for count, file in enumerate(access.starting_with(commonprefix(list(wanted))), 1):  # noqa: RUF071 (by letters)
        if file.location in wanted:
            found[file.location] = file
        if len(found) == len(wanted) or count >= _PAGE + _LISTED_FOR_EACH_WANTED * len(wanted):
            return found, wanted - found.keys()
    return found, set()
