"""Holds what has been read from a table's delete files, since one of them can apply to many data files."""

import threading
import uuid
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.snapshot import TableField
from tieout.errors import BadInput
from tieout.formats.parquet.layout import explained, open_parquet
from tieout.formats.snapshot.projection import Projection
from tieout.formats.streams import open_seekable

_BATCH_ROWS = 32_768


class _HasSize(Protocol):
    @property
    def nbytes(self) -> int: ...


T = TypeVar("T", bound=_HasSize)


class DeleteCache:
    """One side's. It is sent to Spark's tasks empty, and those that run in one process share it."""

    def __init__(self, token: str | None = None) -> None:
        self._token, self._lock = token or uuid.uuid4().hex, threading.Lock()
        self._held: dict[Hashable, Any] = {}

    def get(self, key: Hashable, load: Callable[[], T], most_bytes: int) -> T:
        """What `load` gives. Past `most_bytes` in all, what was used longest ago is dropped."""
        with self._lock:
            found: T = self._held.pop(key) if key in self._held else load()
            room = most_bytes - found.nbytes - sum(it.nbytes for it in self._held.values())
            while self._held and room < 0:
                room += self._held.pop(next(iter(self._held))).nbytes
            self._held[key] = found
            return found

    def __reduce__(self) -> tuple[Callable[[str], "DeleteCache"], tuple[str]]:
        return _of_this_process, (self._token,)


@lru_cache(maxsize=2)
def _of_this_process(token: str) -> DeleteCache:
    return DeleteCache(token)


def delete_rows(file: StoredFile, fields: Sequence[TableField]) -> Iterator[pa.RecordBatch]:
    """Those columns of a Parquet file of deletes."""
    with open_seekable(file) as stream, explained(file), closing(open_parquet(stream, None, "us")) as reader:
        projection = Projection(fields, reader.schema_arrow, file.location)
        if projection.absent:
            raise BadInput(
                f'{file.location}: these deletes lack their column "{projection.absent[0].name}". Repair the table.'
            )
        yield from map(projection, reader.iter_batches(_BATCH_ROWS, use_threads=False))
