"""Threads that run jobs a few at a time. Arrow and numpy release the interpreter's lock while they work."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

import numpy as np
import pyarrow as pa

from tieout.engine.runtime.budget import resident_bytes
from tieout.stopping import Threads

T = TypeVar("T")

_LARGEST_REUSED_BYTES = 31 << 20


class Workers:
    def __init__(self, count: int, growth: float = math.inf) -> None:
        """`growth` is as in `Budget`."""
        # Allocating and freeing one large array makes glibc keep and reuse smaller ones. Otherwise it gives numpy's
        # scratch arrays back to the system after every job, and faulting them in again costs as much as the work.
        np.empty(_LARGEST_REUSED_BYTES, np.uint8)
        self._pool = Threads(count)
        self._most_resident = resident_bytes() + growth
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
            running.append(self._pool.submit(self._tidily, job))
            del job
            if len(running) >= self.in_flight:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def _tidily(self, job: Callable[[], T]) -> T:
        """Runs a job. Arrow keeps freed memory for a while, which under a small budget outweighs what is in use."""
        result = job()
        if resident_bytes() > self._most_resident:
            pa.default_memory_pool().release_unused()
        return result

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
