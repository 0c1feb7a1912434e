"""One look at a source, bounded in time."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches
from itertools import takewhile

from tieout.checks.spec import CheckSpec
from tieout.connectors.base import Connector, Entry, FileSource, Secret, SyncProgress, SyncSource, TableSource
from tieout.connectors.paths import globs
from tieout.connectors.paths.selection import select
from tieout.connectors.secrets import blank_out, load_secret
from tieout.errors import SourceMisconfigured, SourceUnreachable

PROBE_SECONDS = 90.0
_MOST_NEAR_MISSES = 1000


@dataclass(frozen=True)
class Listing:
    items: list[Entry]
    """The matching files or partitions. Folders are not among them."""
    exists: bool
    nearest: str | None = None
    hidden: list[Entry] = field(default_factory=list)
    """Markers, checksums and scratch files among the matches. They do not count, but show that a writer is at work."""
    partial: bool = False
    """Only existence was asked, so the listing was not read to its end."""


def look(spec: CheckSpec, source: Connector, now: datetime) -> Listing | SyncProgress:
    """Raises SourceUnreachable or SourceMisconfigured if the source cannot say what is there."""
    result: Future[Listing | SyncProgress] = Future()
    abandoned = threading.Event()

    def work() -> None:
        try:
            result.set_result(_look(spec, source, now, abandoned))
        except BaseException as error:
            result.set_exception(error)

    # A socket's time-out does not bound a server that drips, a name look-up or an endless listing. This does.
    worker = threading.Thread(target=work, name="probe", daemon=True)
    worker.start()
    worker.join(PROBE_SECONDS)
    if not result.done():
        abandoned.set()
        raise SourceUnreachable(
            f"No complete answer within {PROBE_SECONDS:g} seconds: the server is slow, or there is too much to list."
        )
    try:
        return result.result()
    except ModuleNotFoundError as error:
        if source.extra is None:
            raise
        raise SourceMisconfigured(
            f'Sources of type {source.type} need a client that is not installed (no module "{error.name}"). '
            f'In a clone of tieout, run: pip install ".[{source.extra}]"'
        ) from None


def _look(spec: CheckSpec, source: Connector, now: datetime, abandoned: threading.Event) -> Listing | SyncProgress:
    secret = load_secret(source.secret)
    try:
        return _ask(spec, source, secret, now, abandoned)
    except (SourceMisconfigured, SourceUnreachable) as error:
        raise type(error)(blank_out(secret, str(error))) from None


def _ask(
    spec: CheckSpec, source: Connector, secret: Secret, now: datetime, abandoned: threading.Event
) -> Listing | SyncProgress:
    if isinstance(source, SyncSource):
        return source.progress(spec.target, now, secret)
    if isinstance(source, TableSource):
        partitions = list(source.partitions(spec.target, spec.partition or {}, secret))
        return Listing(partitions, exists=bool(partitions))
    assert isinstance(source, FileSource)
    candidates = takewhile(lambda _: not abandoned.is_set(), source.find(spec.target, secret))
    # A folder may be vast, and one entry shows that it exists. A fingerprint needs them all.
    first_is_enough = spec.target.endswith("/") and not spec.conditions and not source.is_own_storage
    return match(spec.target, candidates, first_is_enough=first_is_enough)


def match(pattern: str, candidates: Iterable[Entry], *, first_is_enough: bool = False) -> Listing:
    """What a path means among the candidates. With `first_is_enough`, reading stops once a folder is seen to exist."""
    items: dict[str, Entry] = {}
    for item in candidates:
        if first_is_enough and select(pattern, {item.name: item.size}).exists:
            return Listing([], exists=True, partial=True)
        items[item.name] = item
    chosen = select(pattern, {name: item.size for name, item in items.items()})
    nearest = (
        None if chosen.exists else _nearest(pattern, [name for name in items if name != pattern][:_MOST_NEAR_MISSES])
    )
    return Listing(
        [items[name] for name in chosen.files], chosen.exists, nearest, [items[name] for name in chosen.hidden]
    )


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
