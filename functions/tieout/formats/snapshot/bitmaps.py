"""Reads the bitmaps of deleted rows that Delta Lake and Iceberg call deletion vectors.

Both store a 64-bit Roaring bitmap in its portable form. It is kept as stored, and unpacked 65,536 rows at a time, so
it never takes much more than a bit for each row of its data file.
"""

import base64
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tieout.connectors.lakes.snapshot import Deletes
from tieout.connectors.locations import open_file
from tieout.errors import BadInput
from tieout.formats.columnar.vectors import Mask
from tieout.formats.snapshot.table_file import DeletedRows, TableFile
from tieout.formats.streams import read_up_to

_MAGIC = struct.pack("<I", 1681511377)
_WITHOUT_RUNS, _WITH_RUNS = 12346, 12347
_FEWEST_WITH_OFFSETS = 4
_MOST_LISTED = 4096
_SPAN = 1 << 16


class _Container(NamedTuple):
    """The deleted rows in one span of 65,536."""

    form: str
    words: np.ndarray

    def unpacked(self) -> Mask:
        if self.form == "bits":
            return np.unpackbits(self.words.view(np.uint8), bitorder="little").view(np.bool_)
        if self.form == "runs":
            starts = self.words[::2].astype(np.int64)
            edges = np.zeros(_SPAN + 1, np.int8)
            edges[starts] = 1
            edges[starts + self.words[1::2] + 1] -= 1
            return np.cumsum(edges[:-1], dtype=np.int8) > 0
        deleted = np.zeros(_SPAN, np.bool_)
        deleted[self.words] = True
        return deleted


def deleted_by_bitmap(table_file: TableFile, deletes: Deletes, file_rows: int) -> DeletedRows:
    """Raises BadInput if the bitmap is damaged, or does not fit the log or the data file."""
    place = table_file.file.location if deletes.file is None else table_file.delete_files[deletes.file].location
    try:
        containers = dict(_containers(_bitmap_bytes(table_file, deletes)))
        count, last = 0, -1
        for span in sorted(containers):
            deleted = containers[span].unpacked()
            count += int(np.count_nonzero(deleted))
            last = (span + 1) * _SPAN - 1 - int(deleted[::-1].argmax())
    except (ValueError, IndexError, struct.error):
        raise BadInput(f"{place}: a deletion vector here is cut short or corrupt. Get a whole copy.") from None
    if last >= file_rows or deletes.count not in (None, count):
        raise BadInput(
            f"{place}: the deletion vector for {table_file.file.location} does not fit that file, or the table's log. "
            "Repair the table."
        )

    def deleted_rows(first_row: int, rows: pa.RecordBatch) -> Mask:
        first_span, skipped = divmod(first_row, _SPAN)
        spans = range(first_span, (first_row + len(rows)) // _SPAN + 1)
        masks = [containers[it].unpacked() if it in containers else np.zeros(_SPAN, np.bool_) for it in spans]
        return np.concatenate(masks)[skipped : skipped + len(rows)]

    return deleted_rows


def _bitmap_bytes(table_file: TableFile, deletes: Deletes) -> bytes:
    """The bitmap from its magic number on. Raises ValueError if its checksum is wrong."""
    if deletes.file is None:
        return base64.b64decode(deletes.inline or "")
    file = table_file.delete_files[deletes.file]
    with open_file(file) as stream:
        stream.seek(deletes.offset)
        (size,) = struct.unpack(">I", read_up_to(stream, 4))
        if size > file.size:
            raise ValueError
        data = read_up_to(stream, size)
        if struct.unpack(">I", read_up_to(stream, 4)) != (zlib.crc32(data),):
            raise ValueError
    return data


def _containers(data: bytes) -> Iterator[tuple[int, _Container]]:
    """Each container, with the number of its span."""
    at = len(_MAGIC)

    def take(count: int, kind: str) -> np.ndarray:
        nonlocal at
        found = np.frombuffer(data, kind, count, at)
        at += found.nbytes
        return found

    if not data.startswith(_MAGIC):
        raise ValueError
    for _ in range(int(take(1, "<u8")[0])):
        high, cookie = take(2, "<u4").tolist()
        if cookie == _WITHOUT_RUNS:
            count, has_runs = int(take(1, "<u4")[0]), None
        elif cookie & 0xFFFF == _WITH_RUNS:
            count = (cookie >> 16) + 1
            has_runs = np.unpackbits(take(-(-count // 8), "u1"), bitorder="little")
        else:
            raise ValueError
        headers = take(2 * count, "<u2").reshape(count, 2).tolist()
        if has_runs is None or count >= _FEWEST_WITH_OFFSETS:
            take(count, "<u4")
        for index, (key, size_less_one) in enumerate(headers):
            if has_runs is not None and has_runs[index]:
                container = _Container("runs", take(2 * int(take(1, "<u2")[0]), "<u2"))
            elif size_less_one < _MOST_LISTED:
                container = _Container("list", take(size_less_one + 1, "<u2"))
            else:
                container = _Container("bits", take(_SPAN // 16, "<u2"))
            yield high << 16 | key, container
    if at != len(data):
        raise ValueError
