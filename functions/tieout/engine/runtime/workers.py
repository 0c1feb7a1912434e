"""Threads that run jobs a few at a time. Arrow and numpy release the interpreter's lock while they work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

import numpy as np

from tieout.stopping import Threads

T = TypeVar("T")

_LARGEST_REUSED_BYTES = 31 << 20


class Workers:
    def __init__(self, count: int) -> None:
        # Allocating and freeing one large array makes glibc keep and reuse smaller ones. Otherwise it gives numpy's
        # scratch arrays back to the system after every job, and faulting them in again costs as much as the work.
        np.empty(_LARGEST_REUSED_BYTES, np.uint8)
        self._pool = Threads(count)
        self.in_flight = count + 1

    def run(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Yield the jobs' results in order. Errors keep that order too, even one from iterating over `jobs`."""
        running: deque[Future[T]] = deque()
        waiting = iter(jobs)
        while True:
            try:
                job = next(waiting, None)
            except Exception:
                yield from (future.result() for future in running)
                raise
            if job is None:
                break
            running.append(self._pool.submit(job))
            del job
            if len(running) >= self.in_flight:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
