"""Finds the strings, brackets and separators of JSON text, in many rows at once."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from tieout.formats.columnar import vectors
from tieout.formats.columnar.vectors import Bits, Bytes, Indices, Mask, spans

_PIECE_BYTES = 1 << 19
"""Small enough that a piece and its mask stay in the processor's cache. A multiple of 64."""
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"{[]}")] = (1, 1, -1, -1)


def bits_where(data: Bytes, *tests: Callable[[Bytes], Mask]) -> list[Bits]:
    """For each test, a bit for each byte that passes it. No mask as long as `data` is ever made."""
    found = [np.empty(-(-len(data) // 64), "<u8") for _ in tests]
    for bits in found:
        bits[-1:] = 0
    for start in range(0, len(data), _PIECE_BYTES):
        piece = data[start : start + _PIECE_BYTES]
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


def escaped_by(slashes: Bits) -> Indices:
    """The positions of the characters that these backslashes escape."""
    places = vectors.places_of(slashes)
    index = np.arange(len(places))
    run_start = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) != 1, index, 0))
    escaped: Indices = places[(index - run_start) % 2 == 0] + 1
    return escaped


def inside_strings(data: Bytes) -> Bits:
    """Marks each string from its opening quote up to, but without, its closing one."""
    quotes, slashes = bits_where(data, is_one_of(b'"'), is_one_of(b"\\"))
    if slashes.any():
        quotes &= ~bits_at(escaped_by(slashes), len(quotes) + 1)[:-1]
    return vectors.running_parity(quotes)


def without_spaces(documents: pa.Array) -> pa.Array | None:
    """Valid JSON texts without the white space between their tokens. None if one has a string that never ends."""
    data, offsets = spans(documents)
    inside = vectors.mask_of(inside_strings(data), len(data))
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

    marks, words = bits_where(data, is_mark)[0] & ~inside, _PIECE_BYTES // 64
    starts = range(0, max(len(marks), 1), words)
    return np.concatenate([np.flatnonzero(vectors.mask_of(marks[at : at + words])) + 64 * at for at in starts])


def spelled_at(data: Bytes, places: Indices, texts: list[bytes]) -> Mask:
    """Marks the rows of `places`, which has a column for each of `texts`, where every text stands at its place."""
    pieces = [(column, at, text[at : at + 8]) for column, text in enumerate(texts) for at in range(0, len(text), 8)]
    columns, shifts = (np.array([piece[index] for piece in pieces]) for index in (0, 1))
    expected = np.array([int.from_bytes(text, "little") for _, _, text in pieces], np.uint64)
    masks = np.array([(1 << 8 * len(text)) - 1 for _, _, text in pieces], np.uint64)
    found, step = np.ones(len(places), np.bool_), max(1, _PIECE_BYTES // 8 // len(pieces))
    for start in range(0, len(places), step):
        words = words_at(data, places[start : start + step].take(columns, axis=1) + shifts)
        found[start + np.flatnonzero(words & masks != expected) // len(pieces)] = False
    return found


def words_at(data: Bytes, places: Indices) -> Bits:
    """The eight bytes from each place on as one number, with zeros for those past the end."""
    if (end := int(places.max(initial=0)) + 8) > len(data):
        start = min(int(places.min(initial=end)), len(data))
        data, places = np.append(data[start:], np.zeros(end - len(data) + 8, np.uint8)), places - start
    words: Bits = np.ndarray(len(data) - 7, "<u8", data, strides=1)[places]
    return words
