"""Keeps batches for a later phase: in memory while the budget lasts, and then on disk.

The files have no names, so the system frees them however the process ends, even if it is killed at a time-out.
"""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from errno import EDQUOT, EIO, ENOSPC
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tieout.connectors.files.local.errors import PROCESS_LIMITS
from tieout.engine.runtime.budget import resident_bytes, way_out
from tieout.errors import BadInput, TooLarge
from tieout.formats.columnar.shapes import batch_of
from tieout.formats.columnar.vectors import Bytes, Indices, from_spans, spans
from tieout.settings import format_size

_SEGMENT_BYTES = 64_000_000
_SCRATCH_BYTES = 300_000_000
_BEST_COMPRESSION = 20
_BYTES_TO_JUDGE_BY = 200_000_000


class Spill:
    """Accounts for one comparison's memory and temporary disk. Batches are stored through a `Shelf`."""

    def __init__(self, room: int, stored_bytes: int, expected_bytes: int) -> None:
        """`room` is the bytes for batches in memory. The sides take `stored_bytes`, or `expected_bytes` once read."""
        self._room = room
        # Allocators and Parquet's pages can take as much again as the batches, so the process's size is capped too.
        self._most_resident = resident_bytes() + room + min(room // 3, _SCRATCH_BYTES)
        self._lock = threading.RLock()  # Garbage collection can call `release` in the middle of `reserve`.
        self._closers: list[weakref.finalize[[], _Segment]] = []
        self._written = 0
        self._free: int | None = None
        if expected_bytes > room:
            with self.explained():
                self._free = _free_bytes()
        self._is_tight = self._free is not None and 2 * expected_bytes > room + self._free
        if self._free is not None and stored_bytes > room + self._free * _BEST_COMPRESSION:
            raise self._too_large(f"The inputs take {format_size(stored_bytes)}")

    def require_disk(self, share_read: float) -> None:
        """Raise TooLarge if, going by what was spilled for `share_read` of the sides, the disk will fill up."""
        if self._free is not None and self._written > _BYTES_TO_JUDGE_BY and self._is_tight and share_read:
            needed = self._written / share_read
            if needed > self._free:
                raise self._too_large(f"The comparison needs at least {format_size(needed)} of temporary space")

    def close(self) -> None:
        for close in self._closers:
            close()

    def reserve(self, size: int) -> bool:
        """Claim `size` bytes of memory for a batch. False if it must go to disk."""
        with self._lock:
            fits = size <= min(self._room, self._most_resident - resident_bytes())
            self._room -= size * fits
            return fits

    def release(self, size: int) -> None:
        with self._lock:
            self._room += size

    def new_segment(self) -> "_Segment":
        with self._lock, self.explained():
            self._free = self._free or _free_bytes()
            # Compressing takes longer than writing, so it waits until the disk is short.
            self._is_tight |= 2 * self._written > self._free
            # Segments grow, since a process may hold only so many files open.
            segment = _Segment(self, max(_SEGMENT_BYTES, self._written // 64), self._is_tight)
            self._closers.append(weakref.finalize(segment, segment.file.close))
            return segment

    def count_written(self, size: int) -> None:
        with self._lock:
            self._written += size

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a temporary file's OSError into an error that says what to do."""
        try:
            yield
        except OSError as error:
            if error.errno in PROCESS_LIMITS:
                raise TooLarge(f"A temporary file cannot be written: {PROCESS_LIMITS[error.errno]}") from None
            if error.errno in (ENOSPC, EDQUOT):
                raise self._too_large("The comparison ran out of temporary space") from None
            raise BadInput(
                f"Temporary files cannot be used: {error.strerror}. Point TMPDIR at another folder."
            ) from None

    def _too_large(self, fact: str) -> TooLarge:
        return TooLarge(
            f"{fact}, and {tempfile.gettempdir()} had {format_size(self._free or 0)} free. {way_out('disk')}"
        )


def _free_bytes() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free


class _Segment:
    """One temporary file. It is closed once no batch in it is needed."""

    def __init__(self, spill: Spill, capacity: int, compressed: bool) -> None:
        self.file = tempfile.TemporaryFile(buffering=0, prefix="tieout-")  # noqa: SIM115 (Spill closes it)
        self._spill, self._capacity, self._compressed = spill, capacity, compressed
        self._end = 0
        self._lock = threading.Lock()

    @property
    def is_full(self) -> bool:
        return self._end >= self._capacity

    def append(self, data: pa.Buffer) -> tuple[int, int]:
        stored = memoryview(pa.Codec("zstd", 1).compress(data, asbytes=True) if self._compressed else data)
        with self._lock, self._spill.explained():
            start = self.file.seek(self._end)
            while stored:
                stored = stored[self.file.write(stored) :]
            self._end = self.file.tell()
            length = self._end - start
        self._spill.count_written(length)
        return start, length

    def read(self, start: int, length: int, size: int) -> pa.Buffer:
        stored = pa.allocate_buffer(length)
        with self._lock, self._spill.explained():
            self.file.seek(start)
            unread = memoryview(stored)
            while unread:  # One read returns at most 2 GB.
                if not (count := self.file.readinto(unread)):
                    raise OSError(EIO, "one of them was cut short")
                unread = unread[count:]
        return pa.decompress(stored, size, "zstd") if self._compressed else stored


class Kept:
    """A batch in memory or on disk, in sections that can be fetched one at a time. Dropping it frees its space."""

    def __init__(self, batch: pa.RecordBatch, bounds: Indices, segment: _Segment | None) -> None:
        self.rows = len(batch)
        self.sizes = np.zeros(len(bounds) - 1, np.int64)
        self._schema, self._segment = batch.schema, segment
        self._batch = None if segment else batch
        self._places = np.zeros((len(self.sizes), 2), np.int64)
        for index, (start, end) in enumerate(pairwise(bounds.tolist())):
            if end > start:
                section = batch.slice(start, end - start)
                data = section.serialize() if segment else None
                self.sizes[index] = max(1, section.nbytes if data is None else data.size)
                self._places[index] = segment.append(data) if segment else (start, end - start)

    def get(self, index: int = 0) -> pa.RecordBatch:
        start, length = self._places[index].tolist()
        if self._segment:
            return pa.ipc.read_record_batch(self._segment.read(start, length, int(self.sizes[index])), self._schema)
        assert self._batch is not None
        return self._batch.slice(start, length)


class KeptInFile(Kept):
    """Lines that are read again from the side's own file when needed, so that only their offsets are kept."""

    def __init__(self, lines: pa.RecordBatch, read_again: Callable[[], Bytes], shelf: "Shelf") -> None:
        self.rows, self.sizes = len(lines), np.array([lines.nbytes])
        self._read_again = read_again
        self._offsets = shelf.keep(pa.record_batch({"offset": spans(lines.column(0))[1]}))

    def get(self, index: int = 0) -> pa.RecordBatch:
        return batch_of(from_spans(self._read_again(), self._offsets.get().column(0).to_numpy()))


class Shelf:
    """Keeps batches in memory, or else in its own files. Share one among batches that are dropped at about one time."""

    def __init__(self, spill: Spill) -> None:
        self._spill = spill
        self._segment: _Segment | None = None
        self._lock = threading.Lock()

    def keep(self, batch: pa.RecordBatch, bounds: Indices | None = None) -> Kept:
        """Store a batch. `bounds` are the rows at which its sections start, and then the end. Default: one section."""
        bounds = np.array([0, len(batch)]) if bounds is None else bounds
        size = batch.get_total_buffer_size()
        if self._spill.reserve(size):
            kept = Kept(batch, bounds, None)
            weakref.finalize(kept, self._spill.release, size)
            return kept
        with self._lock:
            if self._segment is None or self._segment.is_full:
                self._segment = self._spill.new_segment()
            segment = self._segment
        return Kept(batch, bounds, segment)
