"""Saves the rows of a database's table or query as a Parquet file, which the engines then read like any other."""

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.connectors.abilities import RowStream, Upload
from tieout.connectors.locations import store_for
from tieout.connectors.storage.pace import Pace

_GROUP_BYTES = 12 << 20
_COLUMNS_PER_STEP, _MOST_STEPS = 100, 4
_PARTS_AT_ONCE = 2
_FIX = "Read fewer rows or columns with a query, or export the table to S3 and compare those files."


def save_rows(rows: RowStream, name: str, destination: str, seconds_left: Callable[[], float] | None = None) -> None:
    """Write the rows to a file that appears whole or not at all. `name` is what messages call them.

    The same batches give the same bytes. Empty ones leave no trace, so a reader can give them while it waits.
    """
    pace = Pace(name, rows.expected_rows, seconds_left, _FIX)
    with ExitStack() as cleanup:
        cleanup.callback(pa.default_memory_pool().release_unused)  # The comparison that follows counts on that memory.
        upload = store_for(destination).create(destination, concurrency=_PARTS_AT_ONCE)
        cleanup.callback(upload.abort)
        outlet = _Outlet(upload)
        # The file is read once, whole. Packing it pays only where it crosses a network.
        compression = "snappy" if "://" in destination else "none"
        groups = _groups(rows, pace)
        group = next(groups)
        writer = pq.ParquetWriter(
            outlet, group.schema, compression=compression, use_dictionary=False, write_statistics=False
        )
        cleanup.callback(outlet.discard, writer)
        while len(group):
            writer.write_table(group, row_group_size=len(group))
            del group  # Or two would be held while the next is read.
            group = next(groups)
        writer.close()
        upload.commit()


class _Outlet(io.RawIOBase):
    """A file for Arrow to write to, which passes the bytes to an upload until that is taken away."""

    def __init__(self, upload: Upload) -> None:
        self.upload: Upload | None = upload

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        return self.upload.write(memoryview(data)) if self.upload else len(data)

    def discard(self, writer: pq.ParquetWriter) -> None:
        """Closes the writer without writing more. Arrow would otherwise write its footer when it is collected."""
        self.upload = None
        with suppress(OSError, pa.ArrowException):
            writer.close()


def _groups(rows: RowStream, pace: Pace) -> Iterator[pa.Table]:
    """The rows in tables of about a row group each, and then an empty table."""
    batches: list[pa.RecordBatch] = []
    held, schema = 0, rows.schema
    for batch in rows.batches:
        schema = batch.schema if rows.schema is None else schema
        pace.advance(len(batch))
        if len(batch):
            batches.append(batch)
            held += batch.nbytes
        if held >= _group_bytes(batch.num_columns):
            yield pa.Table.from_batches(batches, schema)
            batches, held = [], 0
    if batches:
        yield pa.Table.from_batches(batches, schema)
    yield pa.Table.from_batches([], schema)


def _group_bytes(columns: int) -> int:
    """More for a wide table, since the footer stays in memory, and has an entry for each column of each group."""
    return _GROUP_BYTES * min(1 + columns // _COLUMNS_PER_STEP, _MOST_STEPS)
