"""Saves the rows of a database's table or query as a Parquet file, which the engines then read like any other."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.connectors.abilities import RowStream
from tieout.connectors.locations import store_for


def save_rows(rows: RowStream, name: str, destination: str, seconds_left: Callable[[], float] | None = None) -> None:
    """Write the rows to a file that appears whole or not at all. `name` is what messages call them."""
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, rows.schema) as writer:
        for batch in rows.batches:
            writer.write_batch(batch)
    store_for(destination).write(destination, sink.getvalue().to_pybytes())
