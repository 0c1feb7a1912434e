"""The texts that `Keys.coarse` gives, worked out for whole columns of the commonest keys that are not plain."""

from base64 import b64encode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.options import CompareOptions
from tieout.comparison.values.exports import HEX
from tieout.comparison.values.spelling import STANDARD
from tieout.comparison.values.temporal import SECOND
from tieout.engine.column_rules.text_rules import case_folded
from tieout.engine.column_rules.time_check import Times
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.vectors import (
    TEXT,
    Indices,
    Mask,
    byte_set,
    first_bytes,
    flags,
    joined,
    lengths,
    matching,
    patched,
    take,
)

_MAY_BE_HEX = byte_set(b"0\\xX")
_DECIMAL = r"^(?P<sign>-?)(?P<whole>\d{1,38})(?:\.(?P<fraction>\d*))?$"
_MOST_SECONDS = 2**63 // SECOND - 1


def of_decimals(texts: pa.Array) -> tuple[Indices, pa.Array]:
    """The rows that spell a number with no exponent, and their coarse texts."""
    matches = pc.extract_regex(texts, _DECIMAL)
    rows = np.flatnonzero(flags(matches.is_valid()))
    sign, whole, fraction = take(matches, rows).flatten()
    fraction = pc.ascii_rtrim(fraction, "0")
    digits, places = pc.ascii_ltrim(joined(whole, fraction), "0"), lengths(fraction)
    exponent = pc.if_else(places > 0, joined("e", pa.array(-places).cast(TEXT)), pa.scalar("", TEXT))
    return rows, pc.if_else(lengths(digits) > 0, joined(sign, digits, exponent), pa.scalar("0", TEXT))


def of_moments(column: Column, options: CompareOptions) -> tuple[Indices, pa.Array]:
    """The rows that are or spell a date or timestamp within three centuries of 1970, and their coarse texts."""
    times = Times.of(column, STANDARD, options)
    rows = np.flatnonzero(times.moment & (np.abs(times.seconds) < _MOST_SECONDS))
    return rows, joined("@", pa.array(times.seconds[rows] * SECOND + times.nanos[rows]).cast(TEXT))


def hex_as_base64(texts: pa.Array, textual: Mask, options: CompareOptions) -> pa.Array:
    """The texts with binary data in the spelling from which its coarse text is made."""
    rows = np.flatnonzero(textual & _MAY_BE_HEX[first_bytes(texts)])
    rows = rows[matching(take(texts, rows), f"^(?:{HEX})$")]
    digits = pc.ascii_rtrim(pc.binary_replace_slice(take(texts, rows), 0, 2, ""), "'").to_pylist()
    return patched(texts, rows, case_folded(pa.array(map(b64encode, map(bytes.fromhex, digits)), TEXT), options))
