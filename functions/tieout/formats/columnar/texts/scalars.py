"""Spells binary values, UUIDs, times and durations. What a null row gets is of no meaning."""

from base64 import b64encode

import numpy as np
import pyarrow as pa

from tieout.comparison.values.temporal import DAY, SECOND
from tieout.formats.columnar.vectors import (
    TEXT,
    Indices,
    from_spans,
    gather,
    joined,
    offsets_of,
    spans,
    take,
    text_array,
)

_UUID_DIGITS = np.delete(np.arange(36), [8, 13, 18, 23])


def base64_texts(binary: pa.Array) -> pa.Array:
    """Each value is padded to whole groups of three bytes, so that one call encodes them all."""
    values = binary.cast(pa.large_binary()).fill_null(b"").view(TEXT)
    sizes = np.diff(spans(values)[1])
    padding = -sizes % 3
    padded = joined(values, take(text_array(["", "\0", "\0\0"]), padding))
    data = np.frombuffer(bytearray(b64encode(spans(padded)[0].data)), np.uint8)
    offsets = offsets_of((sizes + padding) // 3 * 4)
    for place in (1, 2):
        data[offsets[1:][padding >= place] - place] = ord("=")
    return from_spans(data, offsets)


def uuid_texts(uuids: pa.Array) -> pa.Array:
    count, stored = len(uuids), uuids.storage
    digits = bytes(memoryview(stored.buffers()[1] or b"")[16 * stored.offset : 16 * (stored.offset + count)]).hex()
    data = np.full((count, 36), ord("-"), np.uint8)
    data[:, _UUID_DIGITS] = np.frombuffer(digits.encode(), np.uint8).reshape(count, 32)
    return from_spans(data.ravel(), np.arange(count + 1) * 36)


def clock_texts(nanos: Indices, hour_digits: int = 2) -> pa.Array:
    """Times within a day, with as many of 0, 6 or 9 digits after the seconds as each needs."""
    data, offsets = spans(pa.array(nanos, pa.time64("ns")).cast(TEXT))
    starts = offsets[:-1] + (nanos < 36_000 * SECOND) * (2 - hour_digits)
    return gather(data, starts, offsets[1:] - np.where(nanos % SECOND, np.where(nanos % 1000, 0, 3), 10))


def duration_texts(ticks: Indices, tick_nanos: int) -> pa.Array:
    days, rest = np.divmod(ticks, DAY // tick_nanos)
    words = take(text_array(["", " day, ", " days, "]), np.minimum(np.abs(days), 2))
    counts = pa.array(days, mask=days == 0).cast(TEXT).fill_null("")
    return joined(counts, words, clock_texts(rest * tick_nanos, hour_digits=1))
