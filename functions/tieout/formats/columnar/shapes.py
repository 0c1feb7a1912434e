"""A shape says how rows are held in Arrow batches. Text stays as the file's own bytes until its fields are needed."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.kinds import MISSING, Cell, Row
from tieout.formats.columnar.arrow_values import rows_of
from tieout.formats.columnar.column import CellColumn, Column, PickledColumn
from tieout.formats.columnar.marked_columns import column_of
from tieout.formats.columnar.marks import with_marked_types
from tieout.formats.columnar.untyped_columns import UntypedJsonColumn, UntypedTextColumn, untyped
from tieout.formats.columnar.varied.column import Piece, joined_pieces
from tieout.formats.columnar.varied.python_values import column_of_values
from tieout.formats.columnar.vectors import Mask, flags, spans
from tieout.formats.csv.cells import cell_ends, cells_between, inside_quotes
from tieout.formats.json.column import members_of, parse_checked
from tieout.stopping import stop_if_abandoned

Wanted = Callable[[str], bool]

_SMALL_BATCH_BYTES = 1_000_000
_SPARSEST = 20


def every_name(_: str) -> bool:
    return True


def batch_of(records: pa.Array) -> pa.RecordBatch:
    """A batch whose one column is these whole records."""
    return pa.RecordBatch.from_arrays([records], ["record"])


def in_small_batches(*batches: pa.RecordBatch) -> Iterator[list[pa.RecordBatch]]:
    """The batches in runs of rows small enough to turn into Python's values, which take 10 to 20 times the room."""
    count = len(batches[0])
    step = max(1, count * _SMALL_BATCH_BYTES // max(1, sum(batch.nbytes for batch in batches)))
    for start in range(0, count, step):
        stop_if_abandoned()
        yield [batch.slice(start, step) for batch in batches]


class Shape(ABC):
    untyped: frozenset[str] = frozenset()
    """The fields that come from a folder's name, and so compare like CSV cells although the rest have types."""

    def fixed_schema(self) -> pa.Schema | None:
        """The fields that every row has, or None if the file does not declare them."""
        return None

    def declared_names(self) -> list[str]:
        """The names in the file's header or schema, if it has either."""
        schema = self.fixed_schema()
        return schema.names if schema else []

    def spellings(self) -> dict[str, str]:
        """How the file spells the fields' names. A name that is missing here is spelled as it is."""
        return {}

    @abstractmethod
    def rows(self, batch: pa.RecordBatch) -> list[Row]: ...

    def columns(self, batch: pa.RecordBatch, wanted: Wanted = every_name) -> dict[str, Column] | None:
        """The wanted fields as columns, or None if only `rows` can show them."""
        return None

    def rows_of_cells(self, batch: pa.RecordBatch) -> Mask:
        """Marks the rows that come from a CSV file. Between two of those, an empty cell is not absent."""
        return np.zeros(len(batch), np.bool_)

    def runs(self, batch: pa.RecordBatch) -> Iterator[tuple["Shape", pa.RecordBatch]]:
        """A block's rows in order, in runs that each have the shape of the part that they came from."""
        yield self, batch


@dataclass(frozen=True)
class CsvShape(Shape):
    """One text column of CSV records, each with as many cells as there are names, and ending in LF."""

    delimiter: str
    names: tuple[str, ...]
    titles: tuple[str, ...] = field(default=(), compare=False)

    def fixed_schema(self) -> pa.Schema:
        return pa.schema([(name, pa.string()) for name in self.names])

    def declared_names(self) -> list[str]:
        return list(self.names)

    def spellings(self) -> dict[str, str]:
        return dict(zip(self.names, self.titles or self.names, strict=True))

    def rows(self, batch: pa.RecordBatch) -> list[Row]:
        columns = (column.values() for column in self.columns(batch).values())
        return [dict(zip(self.names, cells, strict=True)) for cells in zip(*columns, strict=True)]

    def columns(self, batch: pa.RecordBatch, wanted: Wanted = every_name) -> dict[str, Column]:
        data, offsets = spans(batch.column(0))
        ends = cell_ends(data, self.delimiter, inside_quotes(data, self.delimiter)).reshape(-1, len(self.names))
        ends = np.ascontiguousarray(ends.T)
        return {
            name: CellColumn(cells_between(data, ends[index - 1] + 1 if index else offsets[:-1], ends[index]))
            for index, name in enumerate(self.names)
            if wanted(name)
        }

    def rows_of_cells(self, batch: pa.RecordBatch) -> Mask:
        return np.ones(len(batch), np.bool_)


@dataclass(frozen=True)
class JsonShape(Shape):
    """One text column of valid JSON objects, each ending in LF."""

    untyped: frozenset[str] = frozenset()

    def rows(self, batch: pa.RecordBatch) -> list[Row]:
        return _with_untyped(list(map(parse_checked, batch.column(0).to_pylist())), self.untyped)

    def columns(self, batch: pa.RecordBatch, wanted: Wanted = every_name) -> dict[str, Column] | None:
        columns = members_of(batch.column(0), wanted)
        return columns and columns | {
            name: UntypedJsonColumn(columns[name].array) for name in self.untyped & {*columns}
        }


@dataclass(frozen=True)
class TableShape(Shape):
    """An Arrow column for each field."""

    schema: pa.Schema
    untyped: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        object.__setattr__(self, "schema", with_marked_types(self.schema))

    def fixed_schema(self) -> pa.Schema:
        return self.schema

    def rows(self, batch: pa.RecordBatch) -> list[Row]:
        return _with_untyped(rows_of(batch), self.untyped)

    def columns(self, batch: pa.RecordBatch, wanted: Wanted = every_name) -> dict[str, Column]:
        named = zip(batch.schema.names, batch.columns, strict=True)
        return {name: self.column(name, array) for name, array in named if wanted(name)}

    def column(self, name: str, array: pa.Array) -> Column:
        return (UntypedTextColumn if name in self.untyped else column_of)(array)


@dataclass(frozen=True)
class PickledShape(Shape):
    """One column of pickled dicts. It holds any rows: a caller's, or items."""

    titles: dict[str, str] = field(default_factory=dict)
    """For each name, its spelling in the header. Empty if there is no header."""
    types: dict[str, pa.DataType] = field(default_factory=dict)
    """The type of each column on which all the parts agree."""

    def declared_names(self) -> list[str]:
        return list(self.titles)

    def spellings(self) -> dict[str, str]:
        return self.titles

    def rows(self, batch: pa.RecordBatch) -> list[Row]:
        return PickledColumn(batch.column(0)).values()

    def columns(self, batch: pa.RecordBatch, wanted: Wanted = every_name) -> dict[str, Column] | None:
        """None when the names vary so much that columns would be mostly empty."""
        found: dict[str, list[Piece]] = defaultdict(list)
        start = 0
        for (some,) in in_small_batches(batch):
            rows = self.rows(some)
            names = dict.fromkeys(chain.from_iterable(rows))
            if len(names) * len(rows) > _SPARSEST * sum(map(len, rows)):
                return None
            for name, column in columns_of_rows(rows, filter(wanted, names)).items():
                found[name].append((np.arange(start, start + len(rows)), column))
            start += len(rows)
        return {name: joined_pieces(len(batch), pieces) for name, pieces in found.items()}

    def rows_of_cells(self, batch: pa.RecordBatch) -> Mask:
        marked = flags(pc.match_substring(batch.column(0), Cell.__name__))  # A pickle names its values' classes.
        rows = (row for (some,) in in_small_batches(batch.filter(marked)) for row in self.rows(some))
        marked[np.flatnonzero(marked)] = [Cell in map(type, row.values()) for row in rows]
        return marked


def _with_untyped(rows: list[Row], names: frozenset[str]) -> list[Row]:
    for name in names:
        for row in rows:
            row[name] = untyped(row[name])
    return rows


def columns_of_rows(rows: Sequence[Row], names: Iterable[str]) -> dict[str, Column]:
    return {name: column_of_values([row.get(name, MISSING) for row in rows]) for name in names}
