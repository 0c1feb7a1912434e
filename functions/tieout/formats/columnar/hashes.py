"""Hashes whole columns."""

import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tieout.formats.columnar.bits import words_at
from tieout.formats.columnar.vectors import spans

Hashes = NDArray[np.uint64]

_LONGEST_BY_WORDS = 256
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)


def mixed(numbers: Hashes) -> Hashes:
    """The numbers scrambled so that every bit depends on every other. This is SplitMix64's last step."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))


def combined(by_field: Sequence[Hashes]) -> Hashes:
    hashes = mixed(by_field[0])
    for of_field in by_field[1:]:
        hashes = mixed(hashes * _ODD + of_field)
    return hashes


def text_hashes(texts: pa.Array) -> Hashes:
    """Hash all the texts together, eight bytes at a time. Long ones are hashed one by one."""
    data, offsets = spans(texts)
    data = np.append(data, np.zeros(8, np.uint8))  # Otherwise each round would pad a copy.
    left = np.diff(offsets)
    hashes = left.astype(np.uint64)
    for row in np.flatnonzero(left > _LONGEST_BY_WORDS):
        hashes[row] ^= zlib.crc32(data[offsets[row] : offsets[row + 1]].data) << 32
    rows, places, state = np.flatnonzero((left > 0) & (left <= _LONGEST_BY_WORDS)), offsets[:-1], hashes
    if len(rows) < len(left):
        places, left, state = places[rows], left[rows], state[rows]
    while len(rows):
        state = (state * _ODD ^ (words_at(data, places) & _LOW_BYTES.take(left, mode="clip"))) * _ODD
        state ^= state >> np.uint64(32)
        places, left = places + 8, left - 8
        if left.min() <= 0:
            hashes[rows] = state
            more = np.flatnonzero(left > 0)
            rows, places, left, state = rows[more], places[more], left[more], state[more]
    return hashes
