"""One data file of a lake table, with just the share of the snapshot that reading it takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.snapshot import DataFile, Snapshot, TableField
from tieout.formats.columnar.vectors import Mask

DeletedRows = Callable[[int, pa.RecordBatch], Mask]
"""Says which rows of a batch are deleted. It is given the first row's position in the file, and the rows as they are
stored, with any dropped columns. Any thread may call it, in any order."""


@dataclass(frozen=True)
class TableFile:
    """Spark sends one to each task, so it holds nothing about the table's other files."""

    file: StoredFile
    logged: DataFile
    fields: tuple[TableField, ...]
    delete_files: Mapping[int, StoredFile]
    """Those that `logged.deletes` refer to, by their position in the snapshot."""
    ignores_case: bool
    """Whether a column that is found by name may be stored in another case, as Spark and Hive allow."""


def table_files(files: Sequence[StoredFile], snapshot: Snapshot) -> Iterator[TableFile]:
    for file, logged in zip(files, snapshot.data_files, strict=True):
        delete_files = {it.file: snapshot.delete_files[it.file] for it in logged.deletes if it.file is not None}
        yield TableFile(file, logged, snapshot.fields, delete_files, snapshot.kind != "iceberg")
