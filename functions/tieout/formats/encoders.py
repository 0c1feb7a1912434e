"""What the formats share for writing outputs. Any thread may encode rows, and one thread writes them."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from tieout.comparison.values.kinds import Row
from tieout.connectors.abilities import Upload
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.shapes import JsonShape, Shape, columns_of_rows, in_small_batches
from tieout.formats.columnar.vectors import spans
from tieout.formats.json.entries import JsonEntries
from tieout.formats.registry import FORMATS


@dataclass(frozen=True)
class OutputLayout:
    schema: pa.Schema
    """An output's fields, by the names that the rules know. Empty for JSON rows that need none."""
    titles: dict[str, str] = field(default_factory=dict)
    """The names that the output spells otherwise."""

    def titled_schema(self) -> pa.Schema:
        return pa.schema([it.with_name(self.titles.get(it.name, it.name)) for it in self.schema], self.schema.metadata)

    def encoder(self, output_format: str, escape_formulas: bool) -> "Encoder":
        make = FORMATS[output_format].encoder
        assert make
        return make(self, escape_formulas)


class Packing:
    """The pieces of one file that other threads are encoding or compressing. They come back in order."""

    def __init__(self, pool: Executor, most_pieces: int) -> None:
        self._pool, self._most_pieces = pool, most_pieces
        self._pieces: deque[Future[Any]] = deque()

    def start(self, pack: Callable[[], Any]) -> Iterator[Any]:
        """Start on a piece. If too many are then under way, waits for the oldest and gives it."""
        self._pieces.append(self._pool.submit(pack))
        return self._oldest(self._most_pieces)

    def rest(self) -> Iterator[Any]:
        return self._oldest(0)

    def _oldest(self, left: int) -> Iterator[Any]:
        while len(self._pieces) > left:
            yield self._pieces.popleft().result()


class Writer:
    """Writes encoded lines to an upload. A format with more to its files than lines overrides both methods."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload

    def write(self, lines: pa.Array, /) -> None:
        self._upload.write(spans(lines)[0].data)

    def finish(self) -> None:
        """Write what is left. The upload is not yet committed."""


class Encoder(ABC):
    """Turns rows into lines of text, or into a typed batch, for the writer that it also makes."""

    def __init__(self, layout: OutputLayout, escape_formulas: bool) -> None:
        self.layout, self.escape_formulas = layout, escape_formulas

    def writer(self, upload: Upload, most_held: int, packing: Packing) -> Writer:
        """Starts a file. The writer may hold back `most_held` bytes of rows, and have `packing` encode them."""
        return Writer(upload)

    @abstractmethod
    def growth(self, shape: Shape, batch: pa.RecordBatch) -> int:
        """About how many bytes more than the batch its encoding takes."""

    def of_batch(self, shape: Shape, batch: pa.RecordBatch) -> pa.Array | pa.RecordBatch:
        if isinstance(shape, JsonShape):
            return self.of_entries(JsonEntries.of(batch.column(0)))
        columns = shape.columns(batch)
        return self.by_rows(shape.rows, batch) if columns is None else self.of_columns(columns, len(batch))

    def by_rows(self, rows_of: Callable[..., list[Row]], *batches: pa.RecordBatch) -> pa.Array | pa.RecordBatch:
        encoded = [self.of_rows(rows_of(*some)) for some in in_small_batches(*batches)]
        return (pa.concat_arrays if isinstance(encoded[0], pa.Array) else pa.concat_batches)(encoded)

    def of_rows(self, rows: Sequence[Row]) -> pa.Array | pa.RecordBatch:
        return self.of_columns(columns_in_rows(rows), len(rows))

    @abstractmethod
    def of_columns(self, columns: Mapping[str, Column], count: int) -> pa.Array | pa.RecordBatch:
        """A field of the layout that is not among the columns is missing in every row."""

    @abstractmethod
    def of_entries(self, entries: JsonEntries) -> pa.Array | pa.RecordBatch: ...

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.layout.schema.names)}


def columns_in_rows(rows: Sequence[Row]) -> dict[str, Column]:
    return columns_of_rows(rows, {name for row in rows for name in row})


def titled(rows: Sequence[Row], titles: Mapping[str, str]) -> list[Row]:
    """The rows with their fields renamed as the output spells them."""
    return [{titles.get(name, name): value for name, value in row.items()} if titles else row for row in rows]
