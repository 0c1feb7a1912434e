"""Marks for columns that travel as text, because no Arrow type holds all their values exactly.

A mark is in the field's metadata, so it is kept in Parquet. Kept deliveries hold marks, so none may change its meaning.
It goes on a string field at any depth, such as a list's items. docs/rules.md says how each compares.

number  A decimal number of any size, NaN, Infinity or -Infinity.
json    A valid JSON document.
cell    Untyped text, like a CSV cell. But it is never null, and equals text that spells the same moment.
dated   Text from a database that has no types for dates and times, so that it also equals the one that it spells.
mixed   Any of SQLite's values: a number, a boolean or dated text as JSON writes it, or else `blob_text`.
"""

from typing import Literal

TextKind = Literal["number", "json", "cell", "dated", "mixed"]

MARK = b"tieout.text"


def marked(kind: TextKind) -> dict[bytes, bytes]:
    """The metadata for a string field whose text stands for values of this kind."""
    return {MARK: kind.encode()}


def blob_text(data: bytes) -> str:
    """Binary data in a mixed column."""
    return f"x'{data.hex()}'"
