"""Joins Parquet files of one schema into one file, without decoding them.

Arrow encodes a file on one thread, which is most of the time of writing it. So each row group is encoded as a file of
its own, on any thread. Here their pages are put one after another, and the offsets in their footers are corrected.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.connectors.abilities import Upload

_MAGIC = b"PAR1"

# A footer is in Thrift's compact protocol. These are its types, and the fields of parquet.thrift that hold offsets.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_OFFSET: dict[int, Any] = {}
_COLUMN_METADATA = {9: _OFFSET, 10: _OFFSET, 11: _OFFSET}
_ROW_GROUP = {1: {2: _OFFSET, 3: _COLUMN_METADATA}, 5: _OFFSET}
_FILE_METADATA = {4: _ROW_GROUP}


class JoinedFile:
    """The files may have no page index or Bloom filter, since those hold offsets too."""

    def __init__(self, upload: Upload) -> None:
        self._upload, self._size = upload, len(_MAGIC)
        self._metadata: pq.FileMetaData | None = None
        upload.write(_MAGIC)

    def append(self, file: pa.Buffer) -> None:
        data = memoryview(file).cast("B")
        footer_start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
        footer, pages = bytes(data[footer_start:-8]), data[len(_MAGIC) : footer_start]
        if distance := self._size - len(_MAGIC):
            footer = _moved(footer, distance)
        metadata = pq.read_metadata(pa.BufferReader(_MAGIC + footer + len(footer).to_bytes(4, "little") + _MAGIC))
        if self._metadata is None:
            self._metadata = metadata
        else:
            self._metadata.append_row_groups(metadata)
        self._upload.write(pages)
        self._size += len(pages)

    def finish(self) -> None:
        """Write the footer. At least one file must have been appended."""
        assert self._metadata is not None
        sink = pa.BufferOutputStream()
        self._metadata.write_metadata_file(sink)
        self._upload.write(memoryview(sink.getvalue()).cast("B")[len(_MAGIC) :])


def _moved(footer: bytes, distance: int) -> bytes:
    """The footer for pages that lie `distance` bytes further on."""
    pieces: list[bytes] = []
    copied = 0
    for start, end, offset in _FooterReader(footer).offsets_in(_STRUCT, _FILE_METADATA):
        if offset:  # Zero stands for none.
            pieces += footer[copied:start], _varint((offset + distance) << 1)
            copied = end
    return b"".join([*pieces, footer[copied:]])


def _varint(number: int) -> bytes:
    *first, last = (number >> shift & 0x7F for shift in range(0, number.bit_length(), 7))
    return bytes([*(byte | 0x80 for byte in first), last])


class _FooterReader:
    def __init__(self, footer: bytes) -> None:
        self._footer, self._place = footer, 0

    def offsets_in(self, kind: int, wanted: Mapping[int, Any] | None) -> Iterator[tuple[int, int, int]]:
        """Read past one value. Yields the start, end and value of each offset that `wanted` leads to."""
        if kind in (_I16, _I32, _I64):
            start, zigzag = self._place, self._number()
            if wanted is _OFFSET:
                yield start, self._place, zigzag >> 1
        elif kind == _STRUCT:
            field = 0
            while head := self._byte():
                field = field + (head >> 4) if head >> 4 else self._number() >> 1
                if head & 0xF not in (_TRUE, _FALSE):  # Such a field's type is its value.
                    yield from self.offsets_in(head & 0xF, wanted.get(field) if wanted else None)
        elif kind in (_LIST, _SET):
            head = self._byte()
            for _ in range(self._number() if head >> 4 == 0xF else head >> 4):
                yield from self.offsets_in(head & 0xF, wanted)
        else:
            length = self._number() if kind == _BINARY else {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind]
            self._place += length

    def _byte(self) -> int:
        self._place += 1
        return self._footer[self._place - 1]

    def _number(self) -> int:
        number = shift = 0
        while (byte := self._byte()) & 0x80:
            number |= (byte & 0x7F) << shift
            shift += 7
        return number | byte << shift
