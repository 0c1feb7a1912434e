"""Reads a Parquet file as blocks of about one size, however large its row groups are."""

import io
import shutil
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.faults import not_as_committed
from tieout.errors import TooLarge
from tieout.formats.blocks import Blocks, Reading
from tieout.formats.columnar.shapes import Shape, TableShape
from tieout.formats.columnar.table_blocks import table_block
from tieout.formats.parquet.decoding import GroupDecoder
from tieout.formats.parquet.expansion import GroupGauge
from tieout.formats.parquet.layout import corrupt, explained, for_arrow, open_parquet, parquet_layout
from tieout.formats.parts import GroupSizes, Opening, Part
from tieout.formats.streams import CHUNK_BYTES, open_seekable


class StoredRows(NamedTuple):
    """A block's rows, as the file has them."""

    batch: pa.RecordBatch
    first_row: int
    """Its position in the whole file, from 0."""
    file_rows: int
    stored_bytes: float


def parquet_part(file: StoredFile, opening: Opening) -> Part:
    shape, int96_unit, warnings = parquet_layout(file, opening.shapes)
    blocks = partial(_read, file, opening, int96_unit)
    return Part(file.location, shape, blocks, warnings, partial(group_sizes, file))


def group_sizes(file: StoredFile) -> GroupSizes:
    with open_seekable(file) as stream, explained(file):
        source = for_arrow(stream)
        metadata = pq.read_metadata(source)
        gauge = GroupGauge(metadata)
        return [gauge.likely_bytes(index, source) for index in range(metadata.num_row_groups)]


def _read(file: StoredFile, opening: Opening, int96_unit: str, shape: Shape, reading: Reading) -> Blocks:
    assert isinstance(shape, TableShape)
    with closing(stored_rows(file, opening, int96_unit, reading)) as batches:
        yield from (partial(table_block, it.batch, shape, reading, it.stored_bytes) for it in batches)


def stored_rows(
    file: StoredFile, opening: Opening, int96_unit: str, reading: Reading, logged_rows: int | None = None
) -> Generator[StoredRows, None, None]:
    """The rows of the file or its slice. If a row group is too large to hold, all are read a page at a time.

    `logged_rows` is how many rows a table's log says that the file has.
    """
    with ExitStack() as stack:
        stream = stack.enter_context(open_seekable(file, opening.requests))
        source = for_arrow(stream)
        with explained(file):
            metadata = pq.read_metadata(source)
            gauge = GroupGauge(metadata)
            groups = {index: gauge.from_footer(index) for index in reading.span or range(metadata.num_row_groups)}
        page_bytes = 0
        if any(group.stored > opening.most_held for group in groups.values()):
            page_bytes = min(CHUNK_BYTES, opening.most_held // max(metadata.num_columns, 1) + 1)
            if "://" in file.at_hand.location:  # Reading by pages hops between columns, which suits only a disk.
                source = stack.enter_context(_on_disk(stream, file))
        # The row groups' counts are the ones to go by: some writers leave the file's own at 0.
        counts = [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]
        file_rows, first_row = sum(counts), sum(counts[: min(groups, default=0)])
        if logged_rows is not None and logged_rows != file_rows:
            raise not_as_committed(file.location, file_rows, logged_rows, "rows")
        left = sum(group.rows for group in groups.values()) - reading.skip_last
        stack.enter_context(explained(file))
        reader = open_parquet(source, metadata, int96_unit, page_bytes)
        for batch in GroupDecoder(reader, source, gauge, opening, reading.block_bytes).batches(groups):
            if left > 0:
                share = file.size * len(batch) / file_rows
                yield StoredRows(batch if left >= len(batch) else batch.slice(0, left), first_row, file_rows, share)
            left -= len(batch)
            first_row += len(batch)
        if left != -reading.skip_last or metadata.num_rows > file_rows:
            raise corrupt(file)


@contextmanager
def _on_disk(stream: io.RawIOBase, file: StoredFile) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        if shutil.disk_usage(tempfile.gettempdir()).free < file.size:
            raise TooLarge(
                f"{file.location}: its row groups are too large for memory, and it does not fit the temporary disk. "
                'Raise `memory` or `disk` under [function] (or --memory, TMPDIR), or set engine = "spark".'
            )
        stream.seek(0)
        shutil.copyfileobj(stream, copy, CHUNK_BYTES)
        yield copy
