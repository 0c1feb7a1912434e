"""A file is read as a series of blocks. One thread cuts them, and any thread then checks them and finds their keys."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from tieout.comparison.notes import Notes
from tieout.comparison.paths import FieldPath
from tieout.comparison.values.kinds import Row
from tieout.errors import BadInput
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.vectors import Bytes


@dataclass(frozen=True)
class Reading:
    location: str
    keys: Sequence[FieldPath]
    block_bytes: int
    skip_last: int = 0
    first_line: int = 1
    item_fault: Callable[[Row], str | None] | None = None
    """Set where rows are items, whose keys are under "json"."""
    read_again: Callable[[int, int], Bytes] | None = None
    """Takes an offset in the stream and a length. Set where that is cheaper than keeping the bytes."""
    span: range | None = None
    """On Spark, the slice to read, as bytes of text or as groups of rows. None is the whole file."""

    def key_values(self, row: Row) -> list[Any]:
        fields = row["json"] if self.item_fault else row
        return [path.get(fields) for path in self.keys]


@dataclass(frozen=True)
class FailedRow:
    file: str
    line: int
    cause: str
    raw: str
    unit: str = "line"
    advice: str = ""
    """Another fix that suits this row, as a sentence."""

    def error(self) -> BadInput:
        trailer = ", or `skip_last` if it is a trailer" if self.unit == "line" else ""
        return BadInput(
            f"{self.file}, {self.unit} {self.line}: {self.cause}. "
            f'Fix the row, or set `on_error` to "continue" or "port"{trailer}. {self.advice}'.rstrip()
        )

    def record(self, side: str) -> Row:
        return {"side": side, "file": self.file, "line": self.line, "cause": self.cause, "raw": self.raw}


@dataclass(frozen=True)
class Block:
    data: pa.RecordBatch
    """The readable rows, in their side's shape."""
    keys: list[Column]
    failed: list[FailedRow] = field(default_factory=list)
    source_bytes: float = 0
    """About how much of the file this was."""
    read_again: Callable[[], Bytes] | None = None
    """Gives the bytes of `data`, where those are the file's own."""
    notes: Notes = field(default_factory=Notes)


Blocks = Generator[Callable[[], Block], None, None]
