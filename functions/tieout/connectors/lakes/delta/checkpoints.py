"""Reads the actions in a Parquet checkpoint or sidecar. This is the only part of pinning that needs pyarrow."""

from collections.abc import Iterator
from typing import Any

from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import FileAccess

# A checkpoint's "remove" actions are only for VACUUM: what they name is not among its files.
_COLUMNS = (
    *("protocol", "metaData", "sidecar.path"),
    *(f"add.{name}" for name in ("path", "size", "partitionValues", "deletionVector", "stats")),
    "add.stats_parsed.numRecords",
)
_ROWS_AT_ONCE = 2000
_BUFFER_BYTES = 4 << 20


def checkpoint_actions(access: FileAccess, file: StoredFile) -> Iterator[tuple[str, Any]]:
    """Each action's kind and fields. Maps come as lists of pairs. Raises ValueError if the file is damaged."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with access.open(file) as stream:
        try:
            reader = pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            for batch in reader.iter_batches(_ROWS_AT_ONCE, columns=_COLUMNS, use_threads=False):
                for kind, column in zip(batch.schema.names, batch.columns, strict=True):
                    yield from ((kind, action) for action in column.drop_null().to_pylist())
        except MemoryError:
            raise
        except (OSError, pa.ArrowException):
            raise ValueError from None
