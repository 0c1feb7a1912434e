"""What pairing takes (`KeyRows`), and where it puts its results (`Matches`)."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tieout.comparison.keys import Key, Keys, SideName
from tieout.errors import TooLarge
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.shapes import Shape, batch_of
from tieout.formats.columnar.vectors import Indices

MAX_PAIRS = 200_000_000
"""How many more pairs than the larger side has rows `matches = "all"` may give."""
_MOST_EXAMPLES = 5


@dataclass(frozen=True)
class KeyRows:
    """The key fields of some rows of one side."""

    side: SideName
    positions: Indices
    """Each row's position in its side, ascending."""
    columns: list[Column]
    record_shape: Shape | None = None
    """Set if the one column holds whole records of this shape, which match only if they are identical."""

    def keys(self, rows: Indices, keys: Keys) -> list[Key]:
        if not len(rows):
            return []
        columns = [column.take(rows) for column in self.columns]
        if self.record_shape:
            by_name = self.record_shape.columns(batch_of(columns[0].array)) or {}
            columns = [by_name[path.name] for path in keys.paths[self.side]]
        fields = (column.values() for column in columns)
        return [keys.from_values(values, self.side) for values in zip(*fields, strict=True)]


class Matches:
    """Receives the pairs and the duplicate keys that pairing finds, from any thread."""

    def __init__(self, rows: int, keep_pairs: Callable[[Indices, Indices], None]) -> None:
        self.keep_pairs = keep_pairs
        """Call this with the pairs' positions in A and in B."""
        self.duplicates = {"a": 0, "b": 0}
        self._examples: dict[str, list[tuple[int, Key]]] = {"a": [], "b": []}
        self._pairs, self._most_pairs = 0, MAX_PAIRS + rows
        self._lock = threading.Lock()

    def expect_pairs(self, count: int) -> None:
        """Count pairs before they are made, and raise TooLarge once there would be too many."""
        with self._lock:
            self._pairs += count
            if self._pairs > self._most_pairs:
                raise TooLarge(
                    f'matches = "all" would give at least {self._pairs:,} pairs, and the limit is {MAX_PAIRS:,} more '
                    'than the larger side has rows. Add a field to the key, or set matches = "first".'
                )

    def add_duplicates(self, rows: KeyRows, repeats: Indices, keys: Keys) -> None:
        first = np.sort(repeats)[:_MOST_EXAMPLES]
        examples = list(zip(rows.positions[first].tolist(), rows.keys(first, keys), strict=True))
        with self._lock:
            self.duplicates[rows.side] += len(repeats)
            found = sorted(self._examples[rows.side] + examples, key=lambda example: example[0])
            self._examples[rows.side] = found[:_MOST_EXAMPLES]

    def examples(self) -> dict[str, list[Key]]:
        return {side: [key for _, key in found] for side, found in self._examples.items()}
