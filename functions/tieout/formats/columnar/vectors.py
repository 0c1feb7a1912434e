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
Bits = NDArray[np.uint64]
"""A mask, packed 64 flags to a word."""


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


def bits_of(mask: Mask) -> Bits:
    packed = np.zeros(-(-len(mask) // 64) * 8, np.uint8)
    packed[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return packed.view("<u8")


def mask_of(bits: Bits, count: int | None = None) -> Mask:
    return np.unpackbits(bits.view(np.uint8), count=count, bitorder="little").view(np.bool_)


def places_of(bits: Bits) -> Indices:
    """The positions of the set bits. Meant for masks in which few are set."""
    words = np.flatnonzero(bits)
    places = np.flatnonzero(mask_of(bits[words]))
    found: Indices = words[places >> 6] << 6 | places & 63
    return found


def between_toggles(toggles: Mask) -> Bits:
    """Bits set from the first toggle up to the second, the third up to the fourth, and so on: a running XOR."""
    return running_parity(bits_of(toggles))


def running_parity(toggles: Bits) -> Bits:
    """`between_toggles` for toggles that are already packed."""
    words = toggles.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << np.uint64(shift)
    words[1:] ^= np.negative(np.bitwise_xor.accumulate(words[:-1] >> np.uint64(63)))
    return words
