"""How one comparison divides its memory and cores."""

import math
import mmap
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tieout.engine.task import Task
from tieout.formats.room import function_memory

DEFAULT_MEMORY = 2_000_000_000
MOST_PILES = 2048
"""The most piles in one shuffle. Each dealt batch has a section for each pile, and their index stays in memory."""

_INTERPRETER_BYTES = 200_000_000
_BYTES_PER_REQUEST = 50_000_000  # A buffer of 8 MiB for each of the two sides and the four outputs.
_MOST_REQUESTS = 4
_MOST_SMALL_REQUESTS = 24
_JOB_BYTES = 140_000_000
_COPIES_IN_A_JOB = 6
_ALWAYS_AVAILABLE = 100_000_000
_PARQUET_WRITER_BYTES = 36_000_000
_IDLE_BYTES = 100_000_000
_LARGEST_BLOCK = 8_000_000
_LARGEST_STRETCH = 128_000_000


def way_out(setting: str) -> str:
    """A sentence that tells the user what to do about a lack of "memory", "disk" or "time"."""
    if function_memory():
        change = {
            "memory": "Raise `memory` under [function]",
            "disk": "Raise `disk` under [function]",
            "time": "Raise `memory` under [function], which also adds cores",
        }
    else:
        change = {
            "memory": "Raise `memory` (--memory)",
            "disk": "Point TMPDIR at a larger disk, raise `memory` (--memory)",
            "time": "Allow more time",
        }
    return f'{change[setting]}, or set engine = "spark".'


def resident_bytes() -> int:
    """The memory that the process occupies now, or zero where the system does not tell."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    return 0


@dataclass(frozen=True)
class Budget:
    workers: int
    requests: int
    """How many requests may be in flight for each file on S3."""
    held: int
    """Rows and keys wait in memory up to this many bytes, and then on disk."""
    stretch: int
    """The bytes of the largest stretch, and the most that any job takes on. A job needs several times that to run."""
    small_requests: int = 1
    """How many of a side's small files may be fetched from S3 at once."""
    growth: float = math.inf
    """Once the process has grown by this many bytes it is near `memory`, and gives back all that it has freed."""

    @classmethod
    def of(cls, task: Task) -> Self:
        options, files = task.options, (*task.a.files, *task.b.files)
        memory = options.memory or int((function_memory() or 0) * 0.9) or DEFAULT_MEMORY
        requests = max(1, min(options.concurrency, _MOST_REQUESTS, memory // (6 * _BYTES_PER_REQUEST)))
        remote = any("://" in location for location in (task.out, *(file.at_hand.location for file in files)))
        working = memory - _INTERPRETER_BYTES - remote * requests * _BYTES_PER_REQUEST
        # A budget below what Python itself takes cannot be met, and should not make a large side crawl.
        least = _ALWAYS_AVAILABLE - _PARQUET_WRITER_BYTES * (task.output_format == "parquet")
        working = max(working, memory // 4, min(sum(file.size for file in files), least))
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        workers = min(options.concurrency, cores, max(2, working // _JOB_BYTES))
        for_jobs = max(working * 7 // 20, min(working * 3 // 4, _JOB_BYTES * (workers + 1)))
        stretch = min(_LARGEST_STRETCH, max(1, for_jobs // (_COPIES_IN_A_JOB * (workers + 1))))
        small_requests = min(options.concurrency, _MOST_SMALL_REQUESTS)
        growth = max(memory * 4 // 5 - _IDLE_BYTES, _IDLE_BYTES)
        return cls(workers, requests, working - for_jobs, stretch, small_requests, growth)

    def block(self, columns: int) -> int:
        """The bytes in a block: few enough for the processor's cache, and enough to repay the calls for each column."""
        return max(1, min(self.stretch // 2, _LARGEST_BLOCK * max(1, columns // 50)))

    def job_size(self, total: int, columns: int) -> int:
        """How many of `total` bytes one job should deal into piles.

        Smaller jobs suit the cache and share out better, but twice as many jobs make four times as many sections.
        """
        return min(self.stretch, max(_LARGEST_BLOCK, math.isqrt(total * section_bytes(columns))))


def section_bytes(columns: int) -> int:
    """The size at which a section of a pile is worth the calls that store and fetch it."""
    return 128_000 + 8_000 * columns
