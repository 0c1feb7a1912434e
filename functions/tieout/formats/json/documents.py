"""Finds which texts are valid JSON objects or lists, as in CSV cells and a database's JSON column."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.formats.columnar.column import Column
from tieout.formats.columnar.vectors import Indices, Mask, first_bytes, matching, spans, take
from tieout.formats.json.column import JsonColumn
from tieout.formats.json.structure import structure_of

_DEEPEST = 100
"""Well within what the rules read. Deeper texts are left to them, as are exponents that Python may refuse."""

_SPACE = r"[ \t\r\n]*"
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d{1,9})?"
_LEAF = rf"(?:{_STRING}|{_NUMBER}|true|false|null|NaN|-?Infinity|\[{_SPACE}\]|\{{{_SPACE}\}})"
_NAME = f"{_STRING}{_SPACE}:{_SPACE}"
_BRACKETED_LEAF = rf"(?:\[{_SPACE}|\{{{_SPACE}{_NAME})*{_LEAF}{_SPACE}(?:[\]}}]{_SPACE})*"
_TOKENS = f"^{_BRACKETED_LEAF}(?:,{_SPACE}(?:{_NAME})?{_BRACKETED_LEAF})*$"
"""All of JSON's grammar that does not depend on which bracket is open."""


def opened_texts(texts: pa.Array) -> tuple[Indices, Column]:
    """The rows whose text is surely a JSON object or list, and their values."""
    texts = pc.ascii_trim(texts, " \t\r\n")
    rows = np.flatnonzero(_valid_structures(texts))
    return rows, JsonColumn(texts).subset(rows)


def _valid_structures(texts: pa.Array) -> Mask:
    """Marks the texts that are surely one JSON object or list, with no outer spaces. False proves nothing."""
    valid: Mask = matching(texts, _TOKENS) & ((first_bytes(texts) | 0x20) == ord("{"))
    rows = np.flatnonzero(valid)
    if len(rows):
        valid[rows] = _well_nested(texts if len(rows) == len(texts) else take(texts, rows))
    return valid


def _well_nested(texts: pa.Array) -> Mask:
    """Where the brackets pair up, and objects but not lists name what they hold."""
    data, offsets = spans(texts)
    places, marks, depths = structure_of(data)
    bounds = np.searchsorted(places, offsets)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(bounds))
    depths -= np.insert(depths[bounds[1:-1] - 1], 0, 0).take(rows)
    wrong = (depths < 1) | (depths > _DEEPEST)
    last = bounds[1:] - 1
    wrong[last] = (depths[last] != 0) | (places[last] != offsets[1:] - 1)
    valid = np.ones(len(texts), np.bool_)
    valid[rows[wrong]] = False

    # Sorted by depth, the own marks of each object or list stand together, like `{:,:}` or `[,,]`.
    levels = (depths + ((marks | 0x20) == ord("}"))).astype(np.uint8)
    order = np.argsort(levels * valid.take(rows), kind="stable")
    marks = marks.take(order)
    inner, before, after = marks[1:-1], marks[:-2], marks[2:]
    unfit = (inner == ord(",")) & ((before == ord(":")) != (after == ord(":")))
    in_object = (marks[:-1] == ord("{")) | (marks[:-1] == ord(":"))
    misclosed = np.where(in_object, marks[1:] == ord("]"), marks[1:] == ord("}"))
    valid[rows[order[1:-1][unfit]]] = False
    valid[rows[order[1:][misclosed]]] = False
    return valid
