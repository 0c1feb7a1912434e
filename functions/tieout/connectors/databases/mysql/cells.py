"""Walks through a block of binary-protocol rows, all of them at once, one column at a time."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tieout.connectors.databases.mysql.protocol import HEADER_BYTES, RowBlock

_LONGEST_FIXED_CELL = 16


class CellReader:
    """Holds a position in each row. After `next_column`, one of the methods that read moves them all past a cell."""

    def __init__(self, block: RowBlock, columns: int) -> None:
        # Padded, since a cell is fetched at its greatest width, also where it is null or short.
        self._bytes = np.frombuffer(block.data + bytes(_LONGEST_FIXED_CELL), np.uint8)
        self._starts = np.array(block.starts, np.int64)
        self._ends = np.append(self._starts[1:] - HEADER_BYTES, len(block.data))
        # A row is a zero byte, a bitmap of its nulls whose first two bits are unused, and the cells that are not null.
        self._at = self._starts + 1 + (columns + 9) // 8
        self._bit = 1
        self.is_null: NDArray[np.bool_] = np.zeros(len(self._starts), bool)

    @property
    def is_at_end(self) -> bool:
        return np.array_equal(self._at, self._ends)

    def next_column(self) -> None:
        self._bit += 1
        self.is_null = self._bytes[self._starts + 1 + self._bit // 8] & (1 << self._bit % 8) != 0

    def numbers(self, dtype: str) -> NDArray[Any]:
        values = self._peek(dtype, self._at)
        self._skip(values.itemsize)
        return values

    def strings(self) -> Any:
        """Cells that start with their length, as a binary array."""
        first = self._bytes[self._at]
        sizes, starts = first.astype(np.int64), self._at + 1
        for prefix, width in ((0xFC, 2), (0xFD, 3), (0xFE, 8)) if first.max() >= 0xFC else ():
            rows = np.flatnonzero((first == prefix) & ~self.is_null)
            sizes[rows] = self._peek("<u8", starts[rows]) & np.uint64(256**width - 1)
            starts[rows] += width
        self._skip(starts + sizes - self._at)
        # The block as an array in which every second item is a cell, and the others are what lies between.
        offsets = np.column_stack([np.minimum(starts, self._at), self._at]).ravel()
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._bytes)]
        pieces = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
        pieces.validate(full=True)
        return pieces.take(pa.array(np.arange(0, len(offsets), 2), mask=self.is_null)).cast(pa.binary())

    def records(self, dtype: np.dtype[np.void]) -> NDArray[np.void]:
        """Cells that start with their length, and leave out trailing fields that are zero."""
        sizes = self._bytes[self._at]
        cells = self._peek(f"V{dtype.itemsize}", self._at + 1).view(np.uint8).reshape(-1, dtype.itemsize)
        cells *= np.arange(dtype.itemsize, dtype=np.uint8) < (sizes * ~self.is_null)[:, None]
        self._skip(sizes.astype(np.int64) + 1)
        return cells.view(dtype).ravel()

    def _peek(self, dtype: str, at: NDArray[np.int64]) -> NDArray[Any]:
        count = len(self._bytes) - np.dtype(dtype).itemsize + 1
        from_every_byte: NDArray[Any] = np.ndarray((count,), dtype, self._bytes, strides=(1,))
        return from_every_byte[at]

    def _skip(self, sizes: int | NDArray[np.int64]) -> None:
        self._at = self._at + sizes * ~self.is_null
