"""Converts whole columns between binary data and its two spellings, base64 and hex."""

from binascii import a2b_hex, b2a_base64

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.values.exports import HEX
from tieout.formats.columnar.vectors import (
    Indices,
    byte_set,
    first_bytes,
    from_spans,
    lengths,
    matching,
    spans,
    take,
)

BINARY = pa.large_binary()
_STARTS_HEX = byte_set(b"0\\xX")


def is_binary(kind: pa.DataType) -> bool:
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind))


def as_base64(values: pa.Array) -> pa.Array:
    """Each value is filled up to a multiple of three bytes, so that one call can encode them all."""
    lacking = -lengths(values) % 3
    filling = take(pa.array([b"", b"\0", b"\0\0"], BINARY), lacking)
    data, offsets = spans(pc.binary_join_element_wise(values, filling, pa.scalar(b"", BINARY)))
    encoded, offsets = np.frombuffer(b2a_base64(data.data, newline=False), np.uint8).copy(), offsets // 3 * 4
    for count in (1, 2):
        encoded[offsets[1:][lacking >= count] - count] = ord("=")
    return from_spans(encoded, offsets)


def from_hex(texts: pa.Array) -> tuple[Indices, pa.Array]:
    """The rows that spell binary data as a database exports it, and that data."""
    rows = np.flatnonzero(_STARTS_HEX[first_bytes(texts)])
    rows = rows[matching(take(texts, rows), f"^(?:{HEX})$")]
    digits, offsets = spans(pc.ascii_rtrim(pc.binary_replace_slice(take(texts, rows), 0, 2, ""), "'"))
    return rows, from_spans(np.frombuffer(a2b_hex(digits.data), np.uint8), offsets // 2).view(BINARY)
