"""A side's files as pieces that tasks can read alone: ranges of bytes, runs of row groups, or whole files."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise

import pyarrow.parquet as pq

from tieout.comparison.options import CompareOptions
from tieout.connectors.abilities import StoredFile
from tieout.engine.read.side_reader import Part
from tieout.engine.spark.cuts import ByteRange, Cut, cuts_from, scan
from tieout.engine.spark.session import Cluster
from tieout.engine.spark.support import refuse_unsupported
from tieout.engine.task import Side
from tieout.formats.blocks import Blocks, Reading
from tieout.formats.columnar.shapes import CsvShape, JsonShape, Shape, TableShape
from tieout.formats.columnar.table_blocks import table_block
from tieout.formats.csv.blocks import csv_blocks
from tieout.formats.csv.layout import CsvLayout, open_csv
from tieout.formats.json.array import open_json
from tieout.formats.json.blocks import json_blocks
from tieout.formats.options import ReadOptions
from tieout.formats.parquet.batches import parquet_batches
from tieout.formats.parquet.layout import ParquetLayout, parquet_layout
from tieout.formats.registry import detect_compression, detect_format
from tieout.formats.streams import is_blank, open_seekable, open_span, text_start

_REQUESTS = 2
_USUAL_COMPRESSION = 5
_LEAST_VALUE_BYTES = 8
_LARGEST_ROW_GROUP_HELD = 1_000_000_000
_OPENED_ON_THE_DRIVER = 4
_TRIAL_BLOCK_BYTES = 100_000


@dataclass(frozen=True)
class _Slice:
    file: StoredFile
    read: ReadOptions
    keys: Sequence[str]
    shape: Shape
    size: int
    """Roughly, once unpacked."""
    layout: CsvLayout | None = None
    span: range | None = None
    """Row groups, or bytes of text. None is the whole file."""
    first_line: int = 1
    is_last: bool = True
    parquet: ParquetLayout | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        layout = self.layout or self.parquet
        return layout.warnings if layout else ()

    def blocks(self, shape: Shape, reading: Reading) -> Blocks:
        reading = replace(reading, first_line=self.first_line, skip_last=self.read.skip_last * self.is_last)
        if self.parquet and isinstance(shape, TableShape):
            batches = parquet_batches(
                self.file,
                self.parquet,
                reading.block_bytes,
                most_held=_LARGEST_ROW_GROUP_HELD,
                skip_last=reading.skip_last,
                concurrency=_REQUESTS,
                use_threads=False,
                only=self.span,
            )
            yield from (partial(table_block, batch, shape, reading) for batch, _ in batches)
            return
        unit = "line"
        if self.span is not None:
            stream = open_span(self.file, self.span, _REQUESTS)
        elif self.layout:
            stream = open_csv(self.file, self.read, self.keys, _REQUESTS)[1]
        else:
            stream, unit = open_json(self.file, self.read, _REQUESTS)
        with stream:
            if self.layout and isinstance(shape, CsvShape):
                yield from csv_blocks(stream, self.layout, shape, reading)
            else:
                yield from json_blocks(stream, reading, unit)


def parts_of(side: Side, keys: Sequence[str], options: CompareOptions, cluster: Cluster) -> list[Part]:
    """In input order, each of about the cluster's piece size where its file can be cut."""
    size = cluster.piece_bytes
    for file in side.files:
        refuse_unsupported(options, file.location, side.read)
    open_file = partial(_open, side.read, keys, size, options.items)
    few = len(side.files) <= _OPENED_ON_THE_DRIVER
    files = list(map(open_file, side.files)) if few else cluster.map(open_file, side.files)

    stretches = [_stretches(pieces[0], size) if pieces else [] for pieces in files]
    scans = iter(cluster.map(scan, [stretch for some in stretches for stretch in some]))
    files = [
        _cut(pieces[0], list(cuts_from(islice(scans, len(some)), pieces[0].first_line))) if some else pieces
        for pieces, some in zip(files, stretches, strict=True)
    ]
    if side.read.skip_last:
        files = cluster.map(_with_whole_trailer, files)
    return [
        Part(piece.file.location, piece.shape, piece.blocks, piece.warnings, piece.size)
        for pieces in files
        for piece in pieces
    ]


def _open(read: ReadOptions, keys: Sequence[str], size: int, items: bool, file: StoredFile) -> list[_Slice]:
    """Text that is worth cutting comes back as one piece with a span."""
    found = detect_format(file.location, read)
    if is_blank(file, read):
        return []
    whole = _Slice(file, read, keys, JsonShape(), file.size)
    if found == "parquet":
        # A table's rows are numbered as they are made into items, so that has to start at the first.
        may_cut = not items and not detect_compression(file.location)
        parquet = parquet_layout(file)
        whole = replace(whole, shape=TableShape(parquet.schema), parquet=parquet)
        return _by_row_groups(whole, size if may_cut else None)
    if found in ("csv", "tsv"):
        layout, stream = open_csv(file, read, keys)
        shape = CsvShape(layout.delimiter, layout.columns, layout.columns)
        whole = replace(whole, shape=shape, layout=layout, first_line=layout.data_line)
        may_cut, header_bytes = not items and not layout.odd_line_ends, layout.data_offset
    else:
        stream, unit = open_json(file, read)
        may_cut, header_bytes = unit == "line", 0
    stream.close()
    if whole.layout and not whole.layout.columns:
        return []
    if detect_compression(file.location):
        return [replace(whole, size=file.size * _USUAL_COMPRESSION)]
    start = text_start(file, read) if may_cut and file.size - header_bytes > size else None
    return [whole if start is None else replace(whole, span=range(start + header_bytes, file.size))]


def _by_row_groups(whole: _Slice, size: int | None) -> list[_Slice]:
    with open_seekable(whole.file) as stream:
        metadata = pq.read_metadata(stream)
    groups = (metadata.row_group(index) for index in range(metadata.num_row_groups))
    # The stated size is that of the encoded values, which a dictionary makes far smaller.
    sizes = [max(it.total_byte_size, it.num_rows * it.num_columns * _LEAST_VALUE_BYTES) for it in groups]
    starts, held = [0], 0
    for index, group_size in enumerate(sizes):
        if size and held and held + group_size > size:
            starts.append(index)
            held = 0
        held += group_size
    return [
        replace(whole, size=sum(sizes[start:stop]), span=range(start, stop), is_last=stop == len(sizes))
        for start, stop in pairwise([*starts, len(sizes)])
    ]


def _stretches(piece: _Slice, size: int) -> list[ByteRange]:
    if piece.span is None or isinstance(piece.shape, TableShape):
        return []
    count = -(-len(piece.span) // size)
    start = piece.span.start if piece.layout else 0  # A byte order mark is part of the first line.
    edges = [start + (piece.span.stop - start) * index // count for index in range(count + 1)]
    return [ByteRange(piece.file, *span, piece.layout) for span in pairwise(edges)]


def _cut(whole: _Slice, cuts: list[Cut]) -> list[_Slice]:
    assert whole.span
    end = whole.span.stop
    edges = [Cut(whole.span.start, whole.first_line), *(cut for cut in cuts[1:] if cut.offset < end), Cut(end, 0)]
    return [
        replace(whole, size=stop - start, span=range(start, stop), first_line=line, is_last=stop == end)
        for (start, line), (stop, _) in pairwise(edges)
    ]


def _with_whole_trailer(pieces: list[_Slice]) -> list[_Slice]:
    """The last piece grows until it holds every row that `skip_last` drops."""
    while len(pieces) > 1 and not any(_row_counts(pieces[-1])):
        *rest, before, last = pieces
        assert before.span is not None and last.span is not None
        span = range(before.span.start, last.span.stop)
        pieces = [*rest, replace(before, size=before.size + last.size, span=span, is_last=True)]
    return pieces


def _row_counts(piece: _Slice) -> Iterator[int]:
    with closing(piece.blocks(piece.shape, Reading(piece.file.location, (), _TRIAL_BLOCK_BYTES))) as blocks:
        for block in (read() for read in blocks):
            yield len(block.data) + len(block.failed)
