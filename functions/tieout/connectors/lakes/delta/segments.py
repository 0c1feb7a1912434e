"""Chooses the files of a Delta log that make up one version: a checkpoint, and the commits since."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.versions import whole
from tieout.connectors.locations import FileAccess
from tieout.errors import BadInput

LOG = "_delta_log/"

_NAME = re.compile(
    r"(?P<version>\d{20})\.(?:(?P<commit>json)|(?P<checksum>crc)|(?P<end>\d{20})\.compacted\.json|"
    r"checkpoint\.(?:parquet|(?P<part>\d{10})\.(?P<parts>\d{10})\.parquet|(?P<id>[^.]+)\.(?:json|parquet)))"
)
_BLOCK = 1000
"""This many versions share all but the last three digits of their names, so one prefix lists them."""


@dataclass(frozen=True)
class LogSegment:
    version: int
    checkpoint: tuple[StoredFile, ...]
    """Its parts. Empty if the commits start at version 0."""
    commits: tuple[StoredFile, ...]
    """In order. A compacted file stands for several."""
    checksum: StoredFile | None


def segments(access: FileAccess, folder: str, version: int | None) -> Iterator[LogSegment]:
    """Ways to that version, or to the newest, with the shortest first. Raises BadInput if there is none."""
    # Read before the listing, so that it cannot be ahead of it.
    hint = _last_checkpoint(access, folder) if version is None else None
    start, offered = version if hint is None else hint - _BLOCK // 10, list[LogSegment]()

    def untried(listing: _LogListing) -> Iterator[LogSegment]:
        for segment in listing.segments():
            if segment not in offered:
                offered.append(segment)
                yield segment

    if start is not None and start >= _BLOCK:
        yield from untried(_LogListing(folder, _from_block(access, folder, start // _BLOCK, version), version, hint))
    # A folder that is listed while it is written to can show a commit and not the one before it. So look twice.
    for _ in range(2):
        listing = _LogListing(folder, access.starting_with(folder + LOG), version, hint)
        yield from untried(listing)
        if offered:
            return
    raise listing.fault()


def _last_checkpoint(access: FileAccess, folder: str) -> int | None:
    """The version that `_last_checkpoint` names. That file may be missing, out of date or half written."""
    try:
        file = access.stat(f"{folder}{LOG}_last_checkpoint")
        return int(json.loads(whole(access, file))["version"]) if file else None
    except (BadInput, ValueError, LookupError, TypeError, OverflowError):
        return None


def _from_block(access: FileAccess, folder: str, first: int, version: int | None) -> Iterator[StoredFile]:
    """The log from that block of versions on, to its end or to the block that holds `version`."""
    for block in count(first) if version is None else [first]:
        files = list(access.starting_with(f"{folder}{LOG}{block:017}"))
        if not files and block > first:
            return
        yield from files


class _LogListing:
    """What a listing of the log shows of the versions up to the wanted one."""

    def __init__(self, folder: str, files: Iterable[StoredFile], wanted: int | None, at_least: int | None) -> None:
        self._name = folder.removesuffix("/")
        self._steps: dict[int, dict[int, StoredFile]] = defaultdict(dict)
        """By the last version that they cover, and then by the first, the commits and compacted files."""
        self._checksums: dict[int, StoredFile] = {}
        # Every file of the log is written after its version's commit, so any shows that the commit was made.
        self._newest = -1 if at_least is None else at_least
        parts: dict[tuple[int, int, str], dict[int, StoredFile]] = defaultdict(dict)
        for file in files:
            if not (name := _NAME.fullmatch(file.location[len(folder + LOG) :])):
                continue
            first, last = int(name["version"]), int(name["end"] or name["version"])
            self._newest = max(self._newest, last)
            if name["checksum"]:
                if last == (self._newest if wanted is None else wanted):
                    self._checksums = {last: file}
            elif name["commit"] or name["end"]:
                if (wanted is None or last <= wanted) and first <= last and (file.size or name["commit"]):
                    self._steps[last][first] = file
            elif file.size:
                parts[last, int(name["parts"] or 1), name["id"] or ""][int(name["part"] or 1)] = file
        self._version = self._newest if wanted is None else wanted
        self._checkpoints = [
            (version, tuple(found[number] for number in sorted(found)))
            for (version, total, _), found in sorted(parts.items(), reverse=True)
            if sorted(found) == list(range(1, len(found) + 1)) and len(found) == total
        ]

    def segments(self) -> Iterator[LogSegment]:
        routes = self._routes()
        for version, checkpoint in [*self._checkpoints, (-1, ())]:
            if version in routes and self._version >= 0:
                commits = []
                while step := routes[version]:
                    version, file = step
                    commits.append(file)
                yield LogSegment(self._version, checkpoint, tuple(commits), self._checksums.get(self._version))

    def _routes(self) -> dict[int, tuple[int, StoredFile] | None]:
        """For each version that leads to the wanted one, the longest step on: the version after it, and its file."""
        routes: dict[int, tuple[int, StoredFile] | None] = {self._version: None}
        for last in sorted(self._steps, reverse=True):
            for first, file in self._steps[last].items() if last in routes else ():
                routes.setdefault(first - 1, (last, file))
        return routes

    def fault(self) -> BadInput:
        """Why there is no segment."""
        name, version = self._name, self._version
        if self._newest < 0:
            return BadInput(f"{name}: its {LOG} holds no commit, so this is not a Delta table yet. Check the path.")
        if not 0 <= version <= self._newest:
            return BadInput(f"{name}: there is no version {version}. The newest is {self._newest}.")
        oldest = min((it for it, _ in self._checkpoints), default=-1)
        if version < oldest and 0 not in self._steps:
            return BadInput(
                f"{name}: version {version} has been cleaned out of the table's log. The oldest left is {oldest}."
            )
        return BadInput(
            f"{name}: the commit of version {min(self._routes())} is missing from its {LOG}, and no whole checkpoint "
            f"stands in for it, so version {version} cannot be put together. Get a whole copy of the table."
        )
