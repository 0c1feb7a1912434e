"""Masks packed 64 flags to a word, which are an eighth of the size and so much quicker to work on."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tieout.formats.columnar.vectors import Bytes, Indices, Mask

Bits = NDArray[np.uint64]

PIECE_BYTES = 1 << 20
"""Small enough that a piece and its mask stay in the processor's cache. A multiple of 64."""
_ONE = np.uint64(1)


def bits_where(data: Bytes, *tests: Callable[[Bytes], Mask]) -> list[Bits]:
    """For each test, a bit for each byte that passes it. No mask as long as `data` is ever made."""
    found = [np.empty(-(-len(data) // 64), "<u8") for _ in tests]
    for bits in found:
        bits[-1:] = 0
    for start in range(0, len(data), PIECE_BYTES):
        piece = data[start : start + PIECE_BYTES]
        for bits, test in zip(found, tests, strict=True):
            packed = np.packbits(test(piece), bitorder="little")
            bits.view(np.uint8)[start // 8 : start // 8 + len(packed)] = packed
    return found


def is_one_of(characters: bytes) -> Callable[[Bytes], Mask]:
    """A test for `bits_where`. For a few characters, comparing is much quicker than a lookup table."""

    def test(piece: Bytes) -> Mask:
        found: Mask = piece == characters[0]
        for character in characters[1:]:
            found |= piece == character
        return found

    return test


def bits_at(places: Indices, words: int) -> Bits:
    """This many words, with the bits at `places` set. No place may come twice."""
    bits = np.zeros(words, "<u8")
    np.add.at(bits, places >> 6, np.uint64(1) << (places & 63).view(np.uint64))
    return bits


def bits_of(mask: Mask) -> Bits:
    packed = np.zeros(-(-len(mask) // 64) * 8, np.uint8)
    packed[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return packed.view("<u8")


def mask_of(bits: Bits, count: int | None = None) -> Mask:
    return np.unpackbits(bits.view(np.uint8), count=count, bitorder="little").view(np.bool_)


def places_of(bits: Bits) -> Indices:
    """The positions of the set bits."""
    words = np.flatnonzero(bits != 0)
    values = bits.take(words)
    counts = np.bitwise_count(values)
    slots = np.cumsum(counts, dtype=np.int64)
    if not len(words) or slots[-1] > 2 * len(bits):
        return np.flatnonzero(mask_of(bits))
    places = np.empty(slots[-1], np.int64)
    slots -= counts
    while len(words):  # Each round takes the lowest bit of every word that has one left.
        places[slots] = words << 6 | lowest(values)
        values = without_lowest(values)
        more = np.flatnonzero(values != 0)
        words, values, slots = words[more], values[more], slots[more] + 1
    return places


def places_where(data: Bytes, character: int) -> Indices:
    return places_of(bits_where(data, is_one_of(bytes([character])))[0])


def lowest(words: Bits) -> Bytes:
    """The place of each word's lowest set bit, or 64."""
    places: Bytes = np.bitwise_count((words - _ONE) & ~words)
    return places


def without_lowest(words: Bits) -> Bits:
    return words & (words - _ONE)


def count_before(bits: Bits, places: Indices) -> Indices:
    """How many bits are set before each place."""
    words = places >> 6
    onward = np.bitwise_count(bits.take(words) >> (places & 63).view(np.uint64))
    counts: Indices = np.cumsum(np.bitwise_count(bits), dtype=np.int64).take(words) - onward
    return counts


def bits_from(bits: Bits, places: Indices) -> Bits:
    """The 64 bits from each place on, as one word. Those past the end mean nothing."""
    words, shifts = places >> 6, (places & 63).view(np.uint64)
    ahead: Bits = bits.take(words) >> shifts | bits.take(words + 1, mode="clip") << (np.uint64(64) - shifts)
    return ahead


def moved_up(bits: Bits, first: bool) -> Bits:
    """Each bit at the next place, and `first` at the first."""
    moved = bits << _ONE
    moved[1:] |= bits[:-1] >> np.uint64(63)
    moved[:1] |= np.uint64(first)
    return moved


def moved_down(bits: Bits) -> Bits:
    """Each bit at the place before its own."""
    moved = bits >> _ONE
    moved[:-1] |= bits[1:] << np.uint64(63)
    return moved


def are_set(bits: Bits, places: Indices) -> Mask:
    found: Mask = bits.take(places >> 6) >> (places & 63).view(np.uint64) & _ONE == _ONE
    return found


def copy_of(data: Bytes) -> Bytes:
    """A copy in Arrow's pool, which reuses its memory. Fresh pages from numpy cost more than the copying does."""
    copy = np.frombuffer(pa.allocate_buffer(len(data)), np.uint8)
    copy[:] = data
    return copy


def add_at(data: Bytes, bits: Bits, amount: int) -> None:
    """Adds to the marked bytes, modulo 256. With many of them, this is quicker than listing their places."""
    for start in range(0, len(data), PIECE_BYTES):
        piece = data[start : start + PIECE_BYTES]
        steps = mask_of(bits[start // 64 : (start + PIECE_BYTES) // 64], len(piece)).view(np.uint8)
        steps *= np.uint8(amount % 256)
        piece += steps


def without_bytes(data: Bytes, unwanted: Bits) -> Bytes:
    if not unwanted.any():
        return data
    kept = pa.Array.from_buffers(pa.bool_(), len(data), [None, pa.py_buffer(~unwanted)])
    rest: Bytes = pa.array(data).filter(kept).to_numpy()
    return rest


def escaped_by(slashes: Bits) -> Indices:
    """The positions of the characters that these backslashes escape."""
    places = places_of(slashes)
    index = np.arange(len(places))
    run_start = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) != 1, index, 0))
    escaped: Indices = places[(index - run_start) % 2 == 0] + 1
    return escaped


def running_parity(toggles: Bits) -> Bits:
    """Bits set from the first toggle up to the second, the third up to the fourth, and so on: a running XOR."""
    words = toggles.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << np.uint64(shift)
    words[1:] ^= np.negative(np.bitwise_xor.accumulate(words[:-1] >> np.uint64(63)))
    return words


def words_at(data: Bytes, places: Indices) -> Bits:
    """The eight bytes from each place on as one number, with zeros for those past the end."""
    if (end := int(places.max(initial=0)) + 8) > len(data):
        start = min(int(places.min(initial=end)), len(data))
        data, places = np.append(data[start:], np.zeros(end - len(data) + 8, np.uint8)), places - start
    words: Bits = np.ndarray(len(data) - 7, "<u8", data, strides=1)[places]
    return words
