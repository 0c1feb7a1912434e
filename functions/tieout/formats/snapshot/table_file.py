"""One data file of a lake table, with just the share of the snapshot that reading it takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.snapshot import DataFile, Snapshot, TableField, TextLayout
from tieout.formats.columnar.vectors import Mask
from tieout.formats.snapshot.delete_cache import DeleteCache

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
    delete_cache: DeleteCache
    kind: str
    text: TextLayout | None

    @property
    def ignores_case(self) -> bool:
        """Whether a column that is found by name may be stored in another case, as Spark and Hive allow."""
        return self.kind != "iceberg"


def table_files(files: Sequence[StoredFile], snapshot: Snapshot) -> Iterator[TableFile]:
    cache = DeleteCache()
    for file, logged in zip(files, snapshot.data_files, strict=True):
        numbers = (number for it in logged.deletes for number in (it.file, *it.files) if number is not None)
        delete_files = {number: snapshot.delete_files[number] for number in numbers}
        yield TableFile(file, logged, snapshot.fields, delete_files, cache, snapshot.kind, snapshot.text)
