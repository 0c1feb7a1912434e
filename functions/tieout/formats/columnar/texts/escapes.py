"""Converts between texts and JSON's quoted strings."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from tieout.comparison.values.json_text import dump_json, parse_json
from tieout.formats.columnar import vectors
from tieout.formats.columnar.vectors import TEXT, Bytes, Indices, Mask, joined, matching, patched, spans, take

_SURROGATE = r"\\u[dD][89a-fA-F]"
_WHOLE_CHARACTERS = r"^(?:[^\\]|\\[^u]|\\u(?:[^dD]|[dD][0-7])|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F])*$"
_ONE_STRING = pyarrow.json.ParseOptions(pa.schema([("", TEXT)]))
_LONGEST_FOR_ARROW = 500_000
"""Arrow's JSON reader refuses a line of a million bytes, whatever its block size."""


def needs_escape(data: Bytes) -> Mask:
    """Marks the bytes that a JSON string cannot hold as they are."""
    found: Mask = (data < ord(" ")) | (data == ord('"')) | (data == ord("\\"))
    return found


def json_strings(texts: pa.Array) -> pa.Array:
    """Each text as a JSON string."""
    data, offsets = spans(texts)
    places = np.flatnonzero(needs_escape(data))
    if len(places):
        rows = np.flatnonzero(np.diff(np.searchsorted(places, offsets)))
        escaped = take(texts, rows)
        found = map(chr, np.flatnonzero(np.bincount(data[places])))
        for character in sorted(found, key="\\".__ne__):  # Backslashes go first, since every escape adds one.
            escaped = pc.replace_substring(escaped, character, dump_json(character)[1:-1])
        texts = patched(texts, rows, escaped)
    return joined('"', texts, '"')


def with_half_a_pair(strings: pa.Array) -> Indices:
    """The indices of the JSON strings that spell half a surrogate pair, and so have no UTF-8 text."""
    rows = np.flatnonzero(matching(strings, _SURROGATE))
    return rows[~matching(take(strings, rows), _WHOLE_CHARACTERS)] if len(rows) else rows


def unescaped(strings: pa.Array) -> pa.Array:
    """The texts of valid JSON strings, none of which has half a surrogate pair."""
    if not len(strings):
        return strings
    if len(long := np.flatnonzero(vectors.lengths(strings) > _LONGEST_FOR_ARROW)):
        texts = vectors.text_array([parse_json(it) for it in take(strings, long).to_pylist()])
        return patched(unescaped(patched(strings, long, vectors.text_array(['""'] * len(long)))), long, texts)
    lines = joined('{"":', strings, "}\n")
    options = pyarrow.json.ReadOptions(False, 1 << 20)
    table = pyarrow.json.read_json(pa.BufferReader(pa.py_buffer(spans(lines)[0])), options, _ONE_STRING)
    return table.column(0).combine_chunks()
