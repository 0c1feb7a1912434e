"""Hashes whole columns."""

import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tieout.formats.columnar.bits import words_at
from tieout.formats.columnar.vectors import spans, take

Hashes = NDArray[np.uint64]

_LONGEST_BY_WORDS = 256
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_PIECE, _LONGEST_BY_PIECES = 32, 1024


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


def long_text_hashes(texts: pa.Array) -> Hashes:
    """Mixed hashes for texts as long as whole rows, which it takes 32 bytes at a time. A last piece may overlap."""
    data, offsets = spans(texts)
    sizes = np.diff(offsets)
    hashes, by_pieces = sizes.astype(np.uint64), (sizes >= _PIECE) & (sizes <= _LONGEST_BY_PIECES)
    if len(others := np.flatnonzero(~by_pieces)):
        hashes[others] = text_hashes(take(texts, others))
    rows = np.flatnonzero(by_pieces)
    places, lasts, state = offsets[rows], offsets[rows + 1] - _PIECE, hashes[rows]
    while len(rows):
        pieces = np.ndarray(len(data) - _PIECE + 1, f"V{_PIECE}", data, strides=1)[np.minimum(places, lasts)]
        for words in pieces.view("<u8").reshape(len(rows), -1).T:
            state ^= words
            state *= _ODD
            state ^= state >> np.uint64(32)
        if len(more := np.flatnonzero(places < lasts)) < len(rows):
            hashes[rows] = state
            rows, places, lasts, state = rows[more], places[more], lasts[more], state[more]
        places += _PIECE
    return mixed(hashes)
