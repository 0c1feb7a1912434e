"""A block is the rows of a part that are read in one go, with their keys and the rows that could not be read."""

from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from tieout.comparison.notes import Notes
from tieout.comparison.paths import FieldPath
from tieout.comparison.values.kinds import Row
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.vectors import Bytes, Indices
from tieout.formats.failed_rows import FailedRows


@dataclass(frozen=True)
class Reading:
    """What a format is told when it reads a part's rows."""

    location: str
    keys: Sequence[FieldPath]
    block_bytes: int
    skip_last: int = 0
    first_line: int = 1
    item_fault: Callable[[Row], str | None] | None = None
    """Says why a row is no valid item. Set only with the `items` option, under which keys lie in the field "json"."""
    read_again: Callable[[int, int], Bytes] | None = None
    """Gives the stream's bytes at an offset, for a length. Set where reading again is cheaper than spilling."""
    span: range | None = None
    """On Spark, the slice to read, as bytes of text or as groups of rows. None is the whole file."""
    promised: Collection[str] = ()
    """Which of "first_line" and "trailer" the file has. They are no rows, and a trailer is what `skip_last` drops."""
    renamed: Callable[[Row], Row] | None = None
    """Applies `rename` to a row that is read as a dict."""

    def key_values(self, row: Row) -> list[Any]:
        fields = row["json"] if self.item_fault else row
        return [path.get(fields) for path in self.keys]


@dataclass(frozen=True)
class Block:
    data: pa.RecordBatch
    """The readable rows, in their side's shape."""
    keys: list[Column]
    failed: list[FailedRows] = field(default_factory=list)
    """None of these is empty."""
    stored_bytes: float = 0
    """About how many of the file's bytes the block stands for, to show progress."""
    read_again: Callable[[], Bytes] | None = None
    """Reads the bytes of `data` from the file again. Set only where they stand there unchanged."""
    notes: Notes = field(default_factory=Notes)
    row_numbers: Indices | None = None
    """The rows' numbers in a sheet, where they need not count up from 1."""

    def checked(self, on_error: str) -> "Block":
        """The block itself. Raises its first failed row's error if `on_error` is "stop"."""
        if self.failed and on_error == "stop":
            raise self.failed[0].error()
        return self


Blocks = Generator[Callable[[], Block], None, None]
"""A function for each block. One thread cuts the file, and any thread may then call these to do the slow work."""
