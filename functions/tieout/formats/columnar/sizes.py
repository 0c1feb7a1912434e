"""Measures the bytes that rows will really take, and regroups batches into blocks by them.

A dictionary, a run or a view can stand for any amount of text, and the first rows say nothing about the later ones. So
nothing here goes by a sample.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tieout.formats.columnar.vectors import Indices, flags

LEAST_ROW_BYTES = 32
"""However short a row is, it gets a hash and a position, and may get columns from its folders."""

_OFFSET_BYTES = 4
_USUAL_VALUE_BYTES = 32
_WITH_OFFSETS: dict[pa.DataType, type[np.integer]] = {
    pa.string(): np.int32,
    pa.binary(): np.int32,
    pa.large_string(): np.int64,
    pa.large_binary(): np.int64,
}
_VIEWS = (pa.string_view(), pa.binary_view())


def row_sizes(batch: pa.RecordBatch) -> Indices:
    """The bytes of each row, once its dictionaries, runs and views are written out."""
    sizes = np.zeros(len(batch), np.int64)
    for array in batch.columns if len(batch) else ():
        sizes += _sizes(array)
    return sizes


def cut_to_size(batch: pa.RecordBatch, block_bytes: int, is_plain: bool) -> Iterator[tuple[pa.RecordBatch, int]]:
    """The batch in pieces of about a block, each with its bytes. They are copies, so that each can be freed alone.

    `is_plain` says that it has no dictionaries, runs or views, so that its buffers show its size.
    """
    if is_plain and (size := max(_buffer_bytes(batch), len(batch) * LEAST_ROW_BYTES)) <= 2 * block_bytes:
        yield batch, size
        return
    most_rows = 2 * block_bytes // LEAST_ROW_BYTES + 1
    for rows in (batch.slice(start, most_rows) for start in range(0, len(batch), most_rows)):
        before = np.append(0, np.cumsum(np.maximum(row_sizes(rows), LEAST_ROW_BYTES)))
        count = min(len(rows), max(1, round(before[-1] / block_bytes)))
        edges = np.unique(np.searchsorted(before, np.linspace(0, before[-1], count + 1))).tolist()
        for start, end in pairwise(edges):
            piece = batch if end - start == len(batch) else pa.concat_batches([rows.slice(start, end - start)])
            yield piece, int(before[end] - before[start])


def joined_to_size(pieces: Iterable[tuple[pa.RecordBatch, int]], block_bytes: int) -> Iterator[pa.RecordBatch]:
    """Batches of one plain schema, which come with their bytes, with each run of small ones joined into a block."""
    gathered: list[pa.RecordBatch] = []
    held = 0
    for batch, size in pieces:
        if gathered and (held + size > block_bytes or 2 * size > block_bytes):
            yield _emptied(gathered)
            held = 0
        gathered.append(batch)
        held += size
        if 2 * size > block_bytes:
            yield _emptied(gathered)
            held = 0
    if gathered:
        yield _emptied(gathered)


def _emptied(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    whole = batches[0] if len(batches) == 1 else pa.concat_batches(batches)
    batches.clear()
    return whole


def _buffer_bytes(batch: pa.RecordBatch) -> int:
    """Whole buffers are far quicker to count, but a slice uses only a part of them. So a large count is checked."""
    whole = int(batch.get_total_buffer_size())
    return whole if whole <= len(batch) * batch.num_columns * _USUAL_VALUE_BYTES else int(batch.nbytes)


def _sizes(array: pa.Array) -> Indices | int:
    """The bytes of each value, or one number if all take the same."""
    kind, types, count = array.type, pa.types, len(array)
    if not count or types.is_null(kind):
        return 0
    if isinstance(kind, pa.BaseExtensionType):
        return _sizes(array.storage)
    if types.is_dictionary(kind):
        sizes = _at(_sizes(array.dictionary), array.indices.fill_null(0).to_numpy())
        return sizes if isinstance(sizes, int) else np.where(flags(array.indices.is_valid()), sizes, _OFFSET_BYTES)
    if types.is_run_end_encoded(kind):
        runs = np.searchsorted(array.run_ends.to_numpy(), np.arange(array.offset, array.offset + count), "right")
        return _at(_sizes(array.values), runs)
    if types.is_struct(kind):
        return sum(_sizes(array.field(index)) for index in range(kind.num_fields))
    if types.is_fixed_size_list(kind):
        starts = np.arange(array.offset, array.offset + count) * kind.list_size
        return _of_lists(array.values, starts, starts + kind.list_size)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_map(kind):
        offsets = _numbers(array, np.int64 if types.is_large_list(kind) else np.int32, array.offset + count + 1)
        return _of_lists(array.values, offsets[array.offset : -1], offsets[array.offset + 1 :])
    if types.is_list_view(kind) or types.is_large_list_view(kind):
        starts = array.offsets.fill_null(0).to_numpy()
        return _of_lists(array.values, starts, starts + array.value_lengths().fill_null(0).to_numpy())
    if types.is_union(kind):
        return int(array.nbytes) // count
    if kind in _VIEWS:
        lengths = _numbers(array, np.int32, 4 * (array.offset + count))[4 * array.offset :: 4]
        return lengths.astype(np.int64) * flags(array.is_valid()) + _OFFSET_BYTES
    if kind in _WITH_OFFSETS:
        offsets = _numbers(array, _WITH_OFFSETS[kind], array.offset + count + 1)[array.offset :]
        return np.diff(offsets).astype(np.int64) + _OFFSET_BYTES
    return max(1, int(kind.bit_width) // 8)


def _numbers(array: pa.Array, kind: type[np.integer], count: int) -> Indices:
    """The array's offsets or views, from the start of their buffer."""
    return np.frombuffer(array.buffers()[1], kind, count)


def _at(sizes: Indices | int, places: Indices) -> Indices | int:
    return sizes if isinstance(sizes, int) else sizes[places]


def _of_lists(items: pa.Array, starts: Indices, ends: Indices) -> Indices:
    first, starts, ends = int(starts.min()), starts.astype(np.int64), ends.astype(np.int64)
    sizes = _sizes(items.slice(first, int(ends.max()) - first))
    if isinstance(sizes, int):
        return (ends - starts) * sizes + _OFFSET_BYTES
    before = np.append(0, np.cumsum(sizes))
    totals: Indices = before[ends - first] - before[starts - first] + _OFFSET_BYTES
    return totals
