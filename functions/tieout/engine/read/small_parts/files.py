"""Reads a side's small files whole. From S3 they come several at once, and are kept from opening until reading."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial

from tieout.connectors.abilities import StoredFile
from tieout.connectors.files.held import HeldFile
from tieout.connectors.locations import open_file
from tieout.engine.runtime.budget import Budget
from tieout.engine.runtime.workers import Workers
from tieout.formats.parts import Part
from tieout.formats.streams import read_up_to
from tieout.stopping import Threads

_LARGEST_LOCAL = 1 << 20
_LARGEST_REMOTE = 8 << 20  # What one request fetches of a larger file, and what the budget allows for each.
_LOCK = threading.Lock()  # Not a member, since Spark pickles a side's reader.


class SmallFiles:
    def __init__(self, files: Sequence[StoredFile], budget: Budget) -> None:
        self._small = {
            file.location: file
            for file in files
            if 0 < file.size <= (_LARGEST_REMOTE if _is_remote(file) else min(_LARGEST_LOCAL, budget.block(1)))
        }
        self.files = tuple(
            HeldFile(**vars(file), content=partial(self._content, file)) if file.location in self._small else file
            for file in files
        )
        """The side's files, to be opened in the place of its own."""
        self.held_bytes = 0
        """How much has been kept since the files were opened."""
        self._budget, self._room = budget, budget.held // 4
        self._held: dict[str, bytes] = {}

    def opened(self, openers: Sequence[Callable[[], Part | None]], workers: Workers) -> list[Part | None]:
        """The result of each opener. Threads help only while they wait: for small local files they are slower."""
        if not any(map(_is_remote, self.files)):
            return [it() for it in openers] if len(self._small) > len(openers) // 2 else list(workers.run(openers))
        largest = min(_LARGEST_REMOTE, max(1, *(file.size for file in self.files)))
        lanes = min(self._budget.small_requests, self._budget.requests * _LARGEST_REMOTE // largest)
        with closing(Workers(max(lanes, self._budget.workers))) as waiting:
            return list(waiting.run(openers))

    def in_turn(self, parts: Sequence[Part]) -> Generator[Part, None, None]:
        """The parts, each with its bytes in memory until the next is asked for. Those after it are on their way."""
        wanted = deque(self._small[it.location] for it in parts if it.location in self._small)
        coming: deque[Future[bytes]] = deque()
        room, pool = self._budget.requests * _LARGEST_REMOTE, Threads(self._budget.small_requests)
        try:
            for part in parts:
                file = self._small.get(part.location)
                if file and len(wanted) + len(coming) > 1 and _is_remote(file):
                    while wanted and wanted[0].size <= room and len(coming) < 2 * self._budget.small_requests:
                        room -= wanted[0].size
                        coming.append(pool.submit(self._fetched, wanted.popleft()))
                if file:
                    room += file.size * bool(coming)
                    self._held[file.location] = coming.popleft().result() if coming else self._fetched(wanted.popleft())
                yield part
                self._held.pop(part.location, None)
        finally:
            pool.shutdown(cancel_futures=True)
            self._held.clear()

    def _content(self, file: StoredFile) -> bytes:
        content = self._fetched(file)
        with _LOCK:
            if file.location not in self._held and _is_remote(file) and self.held_bytes + file.size <= self._room:
                self._held[file.location] = content
                self.held_bytes += file.size
        return content

    def _fetched(self, file: StoredFile) -> bytes:
        if held := self._held.get(file.location):
            return held
        with open_file(file) as stream:
            return read_up_to(stream, file.size)


def _is_remote(file: StoredFile) -> bool:
    return "://" in file.at_hand.location
