"""Finds the strings, brackets and separators of JSON text, in many rows at once."""

import numpy as np
import pyarrow as pa

from tieout.formats.columnar import vectors
from tieout.formats.columnar.bits import (
    PIECE_BYTES,
    Bits,
    bits_at,
    bits_where,
    escaped_by,
    is_one_of,
    mask_of,
    running_parity,
    words_at,
)
from tieout.formats.columnar.vectors import Bytes, Indices, Mask, spans

_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"{[]}")] = (1, 1, -1, -1)


def inside_strings(data: Bytes) -> Bits:
    """Marks each string from its opening quote up to, but without, its closing one."""
    quotes, slashes = bits_where(data, is_one_of(b'"'), is_one_of(b"\\"))
    if slashes.any():
        quotes &= ~bits_at(escaped_by(slashes), len(quotes) + 1)[:-1]
    return running_parity(quotes)


def without_spaces(documents: pa.Array) -> pa.Array | None:
    """Valid JSON texts without the white space between their tokens. None if one has a string that never ends."""
    data, offsets = spans(documents)
    inside = mask_of(inside_strings(data), len(data))
    if inside[offsets[offsets > 0] - 1].any():
        return None
    spaces = (data <= ord(" ")) & ~inside
    return vectors.from_spans(data[~spaces], offsets - np.searchsorted(np.flatnonzero(spaces), offsets))


def structure_of(data: Bytes, separators: bytes = b",:", inside: Bits | None = None) -> tuple[Indices, Bytes, Indices]:
    """Where the brackets and `separators` are, which they are, and the depth after each."""
    places = _marks(data, separators, inside_strings(data) if inside is None else inside)
    characters = data.take(places)
    return places, characters, np.cumsum(_DEPTH_STEPS.take(characters), dtype=np.int32)


def outer_marks(data: Bytes, values: int, separators: bytes) -> Indices:
    """Where the own brackets and `separators` of this many valid objects or lists are, without those nested in them."""
    places = _marks(data, separators, inside_strings(data))
    characters = data.take(places)
    if np.count_nonzero(characters >= ord("[")) == 2 * values:
        return places
    folded = characters | 0x20
    opens, closes = folded == ord("{"), folded == ord("}")
    depths = np.cumsum(opens.view(np.int8) - closes.view(np.int8), dtype=np.int32)
    return places.take(np.flatnonzero(depths + closes == 1))


def _marks(data: Bytes, separators: bytes, inside: Bits) -> Indices:
    def is_mark(piece: Bytes) -> Mask:
        folded = piece | 0x20  # A square bracket becomes its curly one.
        marks: Mask = folded == ord("{")
        marks |= folded == ord("}")
        for separator in separators:
            marks |= piece == separator
        return marks

    marks, words = bits_where(data, is_mark)[0] & ~inside, PIECE_BYTES // 64
    starts = range(0, max(len(marks), 1), words)
    return np.concatenate([np.flatnonzero(mask_of(marks[at : at + words])) + 64 * at for at in starts])


def spelled_at(data: Bytes, places: Indices, texts: list[bytes]) -> Mask:
    """Marks the rows of `places`, which has a column for each of `texts`, where every text stands at its place."""
    pieces = [(column, at, text[at : at + 8]) for column, text in enumerate(texts) for at in range(0, len(text), 8)]
    columns, shifts = (np.array([piece[index] for piece in pieces]) for index in (0, 1))
    expected = np.array([int.from_bytes(text, "little") for _, _, text in pieces], np.uint64)
    masks = np.array([(1 << 8 * len(text)) - 1 for _, _, text in pieces], np.uint64)
    found, step = np.ones(len(places), np.bool_), max(1, PIECE_BYTES // 8 // len(pieces))
    for start in range(0, len(places), step):
        words = words_at(data, places[start : start + step].take(columns, axis=1) + shifts)
        found[start + np.flatnonzero(words & masks != expected) // len(pieces)] = False
    return found
