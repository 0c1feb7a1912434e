"""Looks at a source once, and gives up after a fixed time."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches
from itertools import takewhile

from tieout.checks.conditions import Verdict
from tieout.checks.first_cell import judge_cell
from tieout.checks.spec import CheckSpec
from tieout.connectors.abilities import (
    Entry,
    ListsFiles,
    ListsPartitions,
    NotThere,
    ReadsRows,
    ReportsProgress,
    Secret,
    SyncProgress,
)
from tieout.connectors.base import Connector
from tieout.connectors.guards import guarded
from tieout.connectors.paths import globs
from tieout.connectors.paths.selection import select
from tieout.connectors.registry import connector_for
from tieout.connectors.secrets import load_secret
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable

PROBE_SECONDS = 90.0
_MOST_NEAR_MISSES = 1000


@dataclass(frozen=True)
class Listing:
    """What one look at a path or table found."""

    entries: list[Entry]
    """The matching files or partitions. Folders are not among them."""
    exists: bool
    nearest: str | None = None
    hidden: list[Entry] = field(default_factory=list)
    """Markers, checksums and scratch files among the matches. They do not count, but show that a writer is at work."""
    partial: bool = False
    """True if the listing was not read to its end, because the check asks only whether a folder exists."""


Finding = Listing | SyncProgress | Verdict
"""A query's cell is judged where it is read, so that its value goes no further."""


def look(spec: CheckSpec, source: Connector, now: datetime, *, is_side: bool = False) -> Finding:
    """What the source shows now. Raises SourceUnreachable or SourceMisconfigured if it cannot say.

    `is_side` says that the files may then be compared, so that all their versions are needed.
    """
    result: Future[Finding] = Future()
    abandoned = threading.Event()

    def work() -> None:
        try:
            result.set_result(_look(spec, source, now, abandoned, is_side))
        except BaseException as error:
            result.set_exception(error)

    # In a thread, since a socket's time-out does not end a slow reply, a name look-up or an endless listing.
    worker = threading.Thread(target=work, name="probe", daemon=True)
    worker.start()
    worker.join(PROBE_SECONDS)
    if not result.done():
        abandoned.set()
        why = "the server or the query is slow" if spec.query else "the server is slow, or there is too much to list"
        raise SourceUnreachable(f"No complete answer within {PROBE_SECONDS:g} seconds: {why}.")
    return result.result()


def _look(spec: CheckSpec, source: Connector, now: datetime, abandoned: threading.Event, is_side: bool) -> Finding:
    secret = load_secret(source.secret)
    with guarded(source, secret):
        if spec.query and isinstance(source, ReadsRows):
            try:
                with _as_misconfigured():
                    return judge_cell(source.first_cell(spec.query, secret))
            except NotThere as missing:
                return Verdict(False, str(missing))
        if spec.task and isinstance(source, ReportsProgress):
            return source.report_progress(spec.task, now, secret)
        if spec.table and isinstance(source, ListsPartitions):
            partitions = list(source.list_partitions(spec.table, spec.partition or {}, secret))
            return Listing(partitions, exists=bool(partitions))
        candidates = takewhile(lambda _: not abandoned.is_set(), list_candidates(source, spec.target, secret))
        # A folder may be vast, and one entry shows that it exists. A fingerprint needs them all.
        first_is_enough = spec.target.endswith("/") and not spec.conditions and not is_side
        return match(spec.target, candidates, first_is_enough=first_is_enough)


def list_candidates(source: Connector, pattern: str, secret: Secret) -> Iterator[Entry]:
    """What the source lists for a check's path. A path that cannot be listed raises SourceMisconfigured."""
    connector = connector_for(source, pattern)
    assert isinstance(connector, ListsFiles)
    with _as_misconfigured():
        yield from connector.list_files(pattern, secret)


@contextmanager
def _as_misconfigured() -> Iterator[None]:
    """What is bad input to a comparison is, to a check, a fault that waiting cannot cure."""
    try:
        yield
    except BadInput as error:
        raise SourceMisconfigured(str(error)) from None


def match(pattern: str, candidates: Iterable[Entry], *, first_is_enough: bool = False) -> Listing:
    """What a path means among the candidates. With `first_is_enough`, reading stops once a folder is seen to exist."""
    entries: dict[str, Entry] = {}
    for entry in candidates:
        if first_is_enough and select(pattern, {entry.name: entry.size}).exists:
            return Listing([], exists=True, partial=True)
        entries[entry.name] = entry
    chosen = select(pattern, {name: entry.size for name, entry in entries.items()})
    files, hidden = ([entries[name] for name in names] for names in (chosen.files, chosen.hidden))
    others = [name for name in entries if name != pattern][:_MOST_NEAR_MISSES]
    return Listing(files, chosen.exists, None if chosen.exists else _nearest(pattern, others), hidden)


def _nearest(pattern: str, names: list[str]) -> str | None:
    """The name that the user most likely meant, from the last folder that the pattern spells out."""
    folder = globs.literal_prefix(pattern.rstrip("/")).rpartition("/")[0]
    start = len(folder) + 1 if folder or pattern.startswith("/") else 0
    wanted = pattern[start:]
    rests = [name[start:] for name in names if name.startswith(pattern[:start]) and name[start:]]
    if any(rest.startswith(f"{wanted}/") for rest in rests):
        return f'{wanted}/ (to wait for a folder, end the path with "/")'
    # A longer name is usually the file itself under a temporary name, so it beats yesterday's file.
    longer = sorted((rest for rest in rests if rest.startswith(wanted)), key=len)
    miscased = [rest for rest in rests if rest.casefold() == wanted.casefold()]
    return next(iter(longer or miscased or get_close_matches(wanted, rests, n=1, cutoff=0.5)), None)
