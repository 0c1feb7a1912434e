"""A Parquet file as batches of about one size, however large its row groups are."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.connectors.abilities import StoredFile
from tieout.errors import TooLarge
from tieout.formats.columnar.table_blocks import plain_batch
from tieout.formats.parquet.layout import ParquetLayout, corrupt, explained, open_parquet
from tieout.formats.streams import CHUNK_BYTES, open_seekable

_SAMPLE_ROWS = 64


def parquet_batches(
    file: StoredFile,
    layout: ParquetLayout,
    block_bytes: int,
    *,
    most_held: int,
    skip_last: int,
    concurrency: int,
    use_threads: bool,
    only: range | None = None,
) -> Iterator[tuple[pa.RecordBatch, float]]:
    """Each batch, and its share of the file's bytes. `most_held` is the size of a row group that may be read whole.

    `only` picks row groups.
    """
    with ExitStack() as stack:
        stream: Any = stack.enter_context(open_seekable(file, concurrency))
        with explained(file):
            metadata = pq.read_metadata(stream)
        groups = {index: metadata.row_group(index) for index in only or range(metadata.num_row_groups)}
        in_pages = any(_stored_bytes(group) > most_held for group in groups.values())
        if in_pages and "://" in file.location:  # Reading by pages hops between columns, which suits only a disk.
            stream = stack.enter_context(_on_disk(stream, file))
        page_bytes = min(CHUNK_BYTES, most_held // max(metadata.num_columns, 1) + 1) if in_pages else 0
        # The row groups' counts are the ones to go by: some writers leave the file's own at 0.
        file_rows = sum(metadata.row_group(index).num_rows for index in range(metadata.num_row_groups))
        left = sum(group.num_rows for group in groups.values()) - skip_last
        with explained(file):
            reader = open_parquet(stream, metadata, layout.int96_unit, page_bytes)
            decoded_row_bytes = _decoded_row_bytes(reader, list(groups))
            for index, group in groups.items():
                row_bytes = max(decoded_row_bytes, group.total_byte_size // max(group.num_rows, 1), 1)
                parts = max(1, round(group.num_rows * row_bytes / block_bytes))
                for batch in reader.iter_batches(-(-group.num_rows // parts) or 1, [index], use_threads=use_threads):
                    if left > 0:
                        yield batch.slice(0, left), file.size * len(batch) / file_rows
                    left -= len(batch)
        if left != -skip_last or metadata.num_rows > file_rows:
            raise corrupt(file)


@contextmanager
def _on_disk(stream: IO[bytes], file: StoredFile) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        if shutil.disk_usage(tempfile.gettempdir()).free < file.size:
            raise TooLarge(
                f"{file.location}: its row groups are too large for memory, and it does not fit the temporary disk. "
                'Raise `memory` or `disk` under [function] (or --memory, TMPDIR), or set engine = "spark".'
            )
        stream.seek(0)
        shutil.copyfileobj(stream, copy, CHUNK_BYTES)
        yield copy


def _stored_bytes(group: pq.RowGroupMetaData) -> int:
    return sum(group.column(index).total_compressed_size for index in range(group.num_columns))


def _decoded_row_bytes(reader: pq.ParquetFile, groups: list[int]) -> int:
    """The metadata gives encoded sizes, and a dictionary can make those far smaller."""
    for batch in reader.iter_batches(_SAMPLE_ROWS, groups[:1], use_threads=False):
        return int(plain_batch(batch, batch.schema).nbytes // max(len(batch), 1))
    return 0
