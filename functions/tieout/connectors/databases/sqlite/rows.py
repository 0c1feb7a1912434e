"""Turns a query's rows into Arrow batches. They wait on disk until the last has shown the columns' types."""

import marshal
import sqlite3
import tempfile
from collections.abc import Generator, Iterator
from typing import IO, Any

import pyarrow as pa

from tieout.connectors.abilities import RowStream
from tieout.connectors.databases.names import refuse_repeated_columns
from tieout.connectors.databases.sqlite.columns import SqliteColumn
from tieout.connectors.databases.sqlite.file import disk_explained
from tieout.connectors.databases.sqlite.session import SqliteSession

_BATCH_BYTES = 500_000
_MOST_ROWS_AT_ONCE = 128
"""Few, since a row's size is known only once it has been fetched."""
_STILL_READING = pa.record_batch([])


def rows_of(session: SqliteSession, query: str) -> RowStream:
    warnings: list[str] = []
    return RowStream(None, _batches(session, query, session.declared_types(query), warnings), None, warnings)


def _batches(session: SqliteSession, query: str, declared: list[str], warnings: list[str]) -> Iterator[pa.RecordBatch]:
    with disk_explained(), tempfile.TemporaryFile() as spool:
        try:
            columns = yield from _spool(session.run(query, any_text=False), declared, spool, any_text=False)
        except sqlite3.OperationalError as error:
            if not str(error).startswith("Could not decode"):
                raise
            spool.seek(0)
            spool.truncate()
            columns = yield from _spool(session.run(query, any_text=True), declared, spool, any_text=True)
        session.finish()
        warnings += (
            f'"{column.name}" holds text that is not UTF-8. Outputs write each such byte like \\udce9.'
            for column in columns
            if column.has_broken_text
        )
        fields, builders = zip(*(column.settled() for column in columns), strict=True)
        schema = pa.schema(fields)
        for batch in _unspooled(spool, len(columns)):
            yield pa.record_batch([build(values) for build, values in zip(builders, batch, strict=True)], schema=schema)


def _spool(
    cursor: sqlite3.Cursor, declared: list[str], spool: IO[bytes], any_text: bool
) -> Generator[pa.RecordBatch, None, list[SqliteColumn]]:
    """Save the rows, and return their columns. Now and then it yields an empty batch, so that it can be stopped."""
    refuse_repeated_columns(it[0] for it in cursor.description)
    columns = [SqliteColumn(it[0], kind) for it, kind in zip(cursor.description, declared, strict=True)]
    count, unreported = 1, 0
    while rows := cursor.fetchmany(count):
        piece = list(zip(*rows, strict=True))
        for column, values in zip(columns, piece, strict=True):
            column.see(values, any_text)
        data = marshal.dumps(piece, 2)  # Later versions look for repeated objects, which only takes time here.
        spool.write(len(data).to_bytes(8) + data)
        count = max(1, min(2 * count, _MOST_ROWS_AT_ONCE, count * _BATCH_BYTES // len(data)))
        if (unreported := unreported + len(data)) > _BATCH_BYTES:
            unreported = 0
            yield _STILL_READING
    return columns


def _unspooled(spool: IO[bytes], width: int) -> Iterator[list[list[Any]]]:
    """The saved rows in batches, as a list of values for each column. The last batch may be empty."""
    spool.seek(0)
    batch: list[list[Any]] = [[] for _ in range(width)]
    held = 0
    while size := int.from_bytes(spool.read(8)):
        for values, more in zip(batch, marshal.loads(spool.read(size)), strict=True):
            values.extend(more)
        if (held := held + size) > _BATCH_BYTES:
            yield batch
            batch, held = [[] for _ in range(width)], 0
    yield batch
