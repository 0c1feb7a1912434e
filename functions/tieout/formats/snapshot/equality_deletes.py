"""Applies Iceberg's equality deletes: Parquet files that give the values, in some columns, of the rows to delete."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.snapshot import Deletes, TableField
from tieout.errors import TooLarge
from tieout.formats.columnar.hashes import Hashes, combined, text_hashes
from tieout.formats.columnar.vectors import Indices, Mask, flags
from tieout.formats.snapshot.column_types import schema_of
from tieout.formats.snapshot.delete_cache import delete_rows
from tieout.formats.snapshot.projection import Projection
from tieout.formats.snapshot.table_file import DeletedRows, TableFile

_INDEX_BYTES = 12  # For each key: its hash, and its place.


class _DeletedKeys:
    """The keys in some delete files, which are given newest first. Built once, and searched for each block."""

    def __init__(self, files: Sequence[StoredFile], fields: Sequence[TableField], most_bytes: int) -> None:
        batches = [_keys(pa.RecordBatch.from_pylist([], schema_of(fields, files[0].location)))]
        self.nbytes, self._ends = 0, list[int]()
        count = 0
        for file in files:
            for batch in delete_rows(file, fields):
                batches.append(_keys(batch))
                count += len(batch)
                self.nbytes += sum(column.nbytes for column in batches[-1]) + _INDEX_BYTES * len(batch)
                if self.nbytes > most_bytes:
                    raise TooLarge(
                        f"{file.location}: with this file, the table's equality deletes need over "
                        f"{most_bytes / 1e6:,.0f} MB. Compact the table, with rewrite_data_files, or raise `memory`."
                    )
            self._ends.append(count)
        hashes = np.concatenate([_hashes(batch) for batch in batches])
        self._columns = [pa.concat_arrays(chunks) for chunks in zip(*batches, strict=True)]
        del batches
        # Stable, so that of equal keys the newest comes first.
        self._places = np.argsort(hashes, kind="stable").astype(np.uint32)
        self._hashes = hashes[self._places]

    def among_newest(self, files: int, keys: Sequence[pa.Array]) -> Mask:
        """Which of these keys are in the first so many files."""
        hashes, deleted = _hashes(keys), np.zeros(len(keys[0]), np.bool_)
        rows: Indices = np.argsort(hashes)  # A search in order keeps to the processor's cache.
        at = np.searchsorted(self._hashes, hashes[rows])
        while True:
            rows, at = rows[at < len(self._hashes)], at[at < len(self._hashes)]
            is_alike = self._hashes[at] == hashes[rows]
            rows, at = rows[is_alike], at[is_alike]
            if not len(rows):
                return deleted
            places = self._places[at]
            pairs = zip(keys, self._columns, strict=True)
            is_equal = np.logical_and.reduce([_equal(ours.take(rows), theirs.take(places)) for ours, theirs in pairs])
            deleted[rows[is_equal]] = places[is_equal] < self._ends[files - 1]
            rows, at = rows[~is_equal], at[~is_equal] + 1  # Another key has the same hash.


def deleted_by_equality(table_file: TableFile, deletes: Deletes, stored: pa.Schema, most_bytes: int) -> DeletedRows:
    """Raises TooLarge if the deleted keys take more than `most_bytes`."""
    files = tuple(table_file.delete_files[number] for number in deletes.files)
    load = partial(_DeletedKeys, files, deletes.fields, most_bytes)
    keys = table_file.delete_cache.get((files, deletes.fields), load, most_bytes)
    projection = Projection(deletes.fields, stored, table_file.file.location, table_file.logged.constants)
    return lambda _, rows: keys.among_newest(deletes.count or len(files), _keys(projection(rows)))


def _keys(batch: pa.RecordBatch) -> list[pa.Array]:
    """The columns as integers or as bytes. Where one is a struct, it is its only member that counts."""
    columns = []
    for column in batch.columns:
        while pa.types.is_struct(column.type):
            (column,) = column.flatten()
        column = column.storage if isinstance(column, pa.ExtensionArray) else column
        if pa.types.is_temporal(column.type):
            column = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
        elif pa.types.is_decimal(column.type):
            column = column.view(pa.binary(column.type.byte_width))
        is_number = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
        columns.append(column.cast(pa.int64() if is_number else pa.large_binary()))
    return columns


def _hashes(keys: Sequence[pa.Array]) -> Hashes:
    def of_column(column: pa.Array) -> Hashes:
        is_number = pa.types.is_integer(column.type)
        hashes: Hashes = column.fill_null(0).to_numpy() if is_number else text_hashes(column.fill_null(b""))
        # Else a null would collide with every copy of 0 or "", and be checked against each in turn.
        return np.where(flags(column.is_null()), np.uint64(0x6E756C6C_6E756C6C), hashes.view(np.uint64))

    return combined([of_column(column) for column in keys])


def _equal(ours: pa.Array, theirs: pa.Array) -> Mask:
    """Here a null is equal to a null."""
    return flags(pc.equal(ours, theirs)) | (flags(ours.is_null()) & flags(theirs.is_null()))
