"""Moving between Arrow's text arrays and numpy's bytes, masks and indices, without copying where possible."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

TEXT = pa.large_string()
TO_THE_END = 2**62
"""As the end of a slice of text."""

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Indices = NDArray[np.int64]


def text_array(texts: Iterable[str | None]) -> pa.Array:
    """An Arrow array of these texts. Half a surrogate pair, which JSON can spell and UTF-8 cannot, stays an escape."""
    return pa.array([None if text is None else text.encode(errors="backslashreplace") for text in texts], TEXT)


def spans(texts: pa.Array) -> tuple[Bytes, Indices]:
    """The bytes of all the texts, and the offsets between them."""
    if not len(texts):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, texts.offset * 8)
    used = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return used, offsets - offsets[0] if offsets[0] else offsets


def from_spans(data: Bytes, offsets: Indices) -> pa.Array:
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def gather(data: Bytes, starts: Indices, ends: Indices) -> pa.Array:
    """The texts between `starts` and `ends`, which ascend and do not overlap."""
    offsets = np.zeros(2 * len(starts) + 1, np.int64)
    offsets[1::2], offsets[2::2] = starts, ends
    return take(from_spans(data, offsets), np.arange(1, len(offsets), 2))


def offsets_of(counts: Indices) -> Indices:
    """Where runs of these lengths start when laid end to end, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def lengths(texts: pa.Array) -> Indices:
    return np.diff(spans(texts)[1])


def first_bytes(texts: pa.Array) -> Bytes:
    """The first byte of each text, or zero for an empty one."""
    data, offsets = spans(texts)
    if not len(data):
        return np.zeros(len(texts), np.uint8)
    return data.take(offsets[:-1], mode="clip") * (offsets[1:] > offsets[:-1])


def byte_set(characters: bytes) -> Mask:
    """A lookup table that is True at these bytes: `byte_set(b"ab")[data]` marks each a and b in `data`."""
    table = np.zeros(256, np.bool_)
    table[list(characters)] = True
    return table


def holding(texts: pa.Array, characters: bytes) -> Indices:
    """The indices of the texts that hold any of these bytes."""
    data, offsets = spans(texts)
    found = data == characters[0]
    for character in characters[1:]:
        found |= data == character
    if not found.any():
        return np.zeros(0, np.int64)
    marked = np.zeros(len(texts), np.bool_)
    marked[np.searchsorted(offsets, np.flatnonzero(found), "right") - 1] = True
    return np.flatnonzero(marked)


def flags(booleans: pa.Array) -> Mask:
    """Arrow booleans as a numpy mask, with False for null."""
    found: Mask = (booleans.fill_null(False) if booleans.null_count else booleans).to_numpy(zero_copy_only=False)
    return found


def matching(texts: pa.Array, pattern: str) -> Mask:
    return flags(pc.match_substring_regex(texts, pattern))


def take(values: pa.Array | pa.RecordBatch, rows: Indices) -> pa.Array | pa.RecordBatch:
    return pc.take(values, rows, boundscheck=False)


def kept(values: pa.Array, where: Mask) -> pa.Array:
    """The marked values, with no copy if they all are."""
    return values if where.all() else values.filter(where)


def patched(values: pa.Array, rows: Indices, replacements: pa.Array) -> pa.Array:
    """`values` with those at `rows`, which ascend, replaced."""
    if len(rows) in (0, len(values)):
        return replacements if len(rows) else values
    order = np.arange(len(values))
    order[rows] = np.arange(len(values), len(values) + len(rows))
    return take(pa.concat_arrays([values, replacements]), order)


def joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """For each row, the parts' texts one after another. A string stands for itself in every row."""
    arguments = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, separator)]
    return pc.binary_join_element_wise(*arguments)
