"""A seekable reader of a file that comes over the network in pieces."""

import io
import os
from abc import abstractmethod
from typing import TYPE_CHECKING

from tieout.connectors.abilities import StoredFile

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class PieceReader(io.RawIOBase):
    def __init__(self, file: StoredFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        """Fills the buffer unless the file ends first, since Parquet readers take a short read for the end."""
        target, filled = memoryview(buffer).cast("B"), 0
        while filled < len(target) and self._position < self._file.size:
            taken = self._at_position()[: len(target) - filled]
            target[filled : filled + len(taken)] = taken
            filled += len(taken)
            self._position += len(taken)
        return filled

    @abstractmethod
    def _at_position(self) -> memoryview:
        """At least one byte, from the current position on."""
