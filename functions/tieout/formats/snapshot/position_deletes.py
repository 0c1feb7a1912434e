"""Applies Iceberg's position deletes: Parquet files that give a data file's name and a row's number."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.snapshot import Deletes, TableField
from tieout.errors import BadInput
from tieout.formats.columnar.vectors import Mask
from tieout.formats.snapshot.delete_cache import delete_rows
from tieout.formats.snapshot.table_file import DeletedRows, TableFile

_COLUMNS = (
    TableField(name="file_path", type="string", field_id=2147483546),
    TableField(name="pos", type="long", field_id=2147483545),
)
_BYTES_OF_AN_ARRAY = 200


class _HeldPositions(NamedTuple):
    by_data_file: Mapping[str, list[np.ndarray]] | None
    """None if they are too many to hold, so that the file has to be read for each data file."""
    nbytes: int


def deleted_by_position(table_file: TableFile, deletes: Deletes, file_rows: int, most_bytes: int) -> DeletedRows:
    """Takes a bit for each row of the data file. Raises BadInput for a position past its end."""
    bits, path = np.zeros(file_rows // 8 + 1, np.uint8), table_file.logged.logged_path or ""
    for file in (table_file.delete_files[number] for number in deletes.files):
        held = table_file.delete_cache.get(file, partial(_load, file, most_bytes), most_bytes).by_data_file
        for positions in held.get(path, ()) if held is not None else (it for to, it in _runs(file) if to == path):
            if positions.max() >= file_rows:
                raise BadInput(
                    f"{file.location}: it deletes a row past the end of {table_file.file.location}. Repair the table."
                )
            np.bitwise_or.at(bits, positions >> 3, np.left_shift(np.uint8(1), (positions & 7).astype(np.uint8)))

    def deleted_rows(first_row: int, rows: pa.RecordBatch) -> Mask:
        start, skipped = divmod(first_row, 8)
        unpacked = np.unpackbits(bits[start : (first_row + len(rows)) // 8 + 1], bitorder="little")
        return unpacked[skipped : skipped + len(rows)].view(np.bool_)

    return deleted_rows


def _load(file: StoredFile, most_bytes: int) -> _HeldPositions:
    by_data_file, size = defaultdict(list), 0
    for path, positions in _runs(file):
        by_data_file[path].append(positions)
        size += positions.nbytes + len(path) + _BYTES_OF_AN_ARRAY
        if size > most_bytes:
            return _HeldPositions(None, 0)
    return _HeldPositions(by_data_file, size)


def _runs(file: StoredFile) -> Iterator[tuple[str, np.ndarray]]:
    """A data file's name with some of its deleted positions, in the narrowest type that holds them."""
    for paths, numbers in (batch.columns for batch in delete_rows(file, _COLUMNS)):
        if paths.null_count or numbers.null_count or numbers.to_numpy().min(initial=0) < 0:
            raise BadInput(f"{file.location}: a delete here names no file, or no row. Repair the table.")
        coded = paths.dictionary_encode()
        codes = coded.indices.to_numpy()
        groups = np.split(numbers.to_numpy()[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes)))
        for path, positions in zip(coded.dictionary.to_pylist(), groups, strict=False):
            yield path, positions.astype(np.min_scalar_type(positions.max()))
