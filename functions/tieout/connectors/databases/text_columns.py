"""Marks for columns that travel as text, because no Arrow type holds all their values exactly.

A mark is in the field's metadata, so it is kept in Parquet. Kept deliveries hold marks, so none may change its meaning.
"""

from typing import Literal

TextKind = Literal["number", "json", "cell"]
"""A decimal number of any size, NaN or Infinity; a JSON document; or untyped text, which compares like a CSV cell."""

MARK = b"tieout.text"


def marked(kind: TextKind) -> dict[bytes, bytes]:
    """The metadata for a string field whose text stands for values of this kind."""
    return {MARK: kind.encode()}
