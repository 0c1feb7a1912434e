"""Proves lines to be valid JSON objects with a regular expression, which reads each byte once and builds no value.

No pattern can match brackets to any depth, so each is written for the nesting that the rows are seen to have. A line
that does not match may still be valid.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tieout.comparison.paths import Tree
from tieout.formats.columnar.vectors import Mask, from_spans, matching, spans, take
from tieout.formats.json.structure import structure_of

Nesting = frozenset[str]
"""The ways down into a row, as the brackets that are open: "[{" for an object in a list that is a top-level field."""

_DEEPEST, _MOST_WAYS, _MOST_COPIES = 30, 300, 64
_LINES_AT_ONCE = 64
_GAP = r"[ \t\r]*"
_HEX = "[0-9a-fA-F]"
_PLAIN = r'[^"\\\x00-\x1f]'
_CHARACTER = rf"{_PLAIN}|\\[\\/bfnrt]|\\u{_HEX}{{4}}"
"""Any but a quote."""
_STRING = rf'"(?:{_CHARACTER}|\\")*"'
# Python judges a longer exponent, which may be out of range.
_BARE = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?|true|false|null|NaN|-?Infinity"
_BEYOND_ASCII = rf"\\u(?:00[89a-fA-F]{_HEX}|0[1-9a-fA-F]{_HEX}{{2}}|[1-9a-fA-F]{_HEX}{{3}})"
_STEP = rf"(?:[\[{{]{_GAP})*(?:{_STRING}|{_BARE}|[\[{{]{_GAP}[\]}}]){_GAP}(?:[\]}}]{_GAP})*"
_PUNCTUATED = rf"(?:{_STEP}[,:]{_GAP})*{_STEP}"
"""Valid tokens, with one separator between any two values or names and none elsewhere. Brackets need not pair up."""


def nesting_of(lines: pa.Array) -> Nesting:
    """The ways down into these lines, of which any may be broken. If there are very many, the shortest."""
    data, offsets = spans(take(lines, np.flatnonzero(_matches(lines, _PUNCTUATED))))
    places, brackets, depths = structure_of(data, b"")
    bounds = np.searchsorted(places, offsets)

    def by_row(totals: np.ndarray) -> np.ndarray:
        within: np.ndarray = totals - np.repeat(np.append(0, totals)[bounds[:-1]], np.diff(bounds))
        return within

    # The open brackets are the digits of a number in base 4, the outermost last: 1 for an object and 2 for a list.
    opens, digits = brackets | 0x20 == ord("{"), 1 + (brackets < ord("a")).astype(np.int64)
    levels = np.clip(by_row(depths) - opens, 0, _DEEPEST)
    numbers = by_row(np.cumsum(np.where(opens, digits, -digits) * (levels < _DEEPEST) << 2 * levels))
    ways = np.unique(numbers[opens & (numbers > 4)] >> 2)[:_MOST_WAYS].tolist()
    return frozenset(np.base_repr(way, 4)[::-1].replace("1", "{").replace("2", "[") for way in ways)


def valid_objects(lines: pa.Array, nesting: Nesting, keys: Tree | None = None, unwanted: Collection[str] = ()) -> Mask:
    """Marks the lines that are proven valid. With `keys`, it is also proven that a plain search finds them:

    - The keys come in this order, each once, and no field beside one has an `unwanted` name.
    - The first `"name":` in the line with a key's last name is that key's, and at most one space follows.
    - Its value is no object or list, and has no escaped quote.

    The names in `keys` must all be `unwanted`, and `is_searchable`.
    """
    # A list's pattern holds its item's twice, for the last item has no comma. So deep rows need a looser pattern.
    is_exact = sum(2 ** len(way) for way in nesting) <= _MOST_COPIES
    writer = _PatternWriter(nesting, is_exact, _name_except(unwanted))
    valid = _matches(lines, writer.keyed(keys, "", is_last=True) if keys else writer.container("{", "", _STRING))
    return valid if is_exact or not valid.any() else valid & _matches(lines, _PUNCTUATED)


def is_searchable(name: str) -> bool:
    """Whether the name is short, needs no escapes, and cannot be mistaken for what stands between two strings."""
    return name.isprintable() and re.fullmatch(r'(?![ ,:\]}])[^"\\/]{1,64}', name) is not None


@dataclass(frozen=True)
class _PatternWriter:
    nesting: Nesting
    is_exact: bool
    """Otherwise commas may be missing or left over."""
    other_name: str
    """Matches the names that are not unwanted."""

    def value(self, way: str, name: str) -> str:
        """Any value that may stand at the end of `way`, in which all names match `name`."""
        inner = [self.container(it, way + it, name) for it in "{[" if way + it in self.nesting]
        return f"(?:{'|'.join([_STRING, _BARE, *inner])}){_GAP}"

    def container(self, bracket: str, way: str, name: str) -> str:
        item = (f"{name}{_GAP}:{_GAP}" if bracket == "{" else "") + self.value(way, name)
        items = f"(?:{item}(?:,{_GAP}{item})*)?" if self.is_exact else f"(?:{item}(?:,{_GAP})?)*"
        return rf"\{{{_GAP}{items}\}}" if bracket == "{" else rf"\[{_GAP}{items}\]"

    def keyed(self, keys: Tree, way: str, is_last: bool) -> str:
        """An object that holds these keys. After the row's last key, the names further in are free."""
        other = f"{self.other_name}{_GAP}:{_GAP}"
        members = []
        for index, (name, inner) in enumerate(keys.items(), 1):
            own = f'(?:"(?:{_CHARACTER})*"|{_BARE})'
            if inner:
                own = self.keyed(inner, way + "{", is_last and index == len(keys))
            before = f"(?:{other}{self.value(way, self.other_name)},{_GAP})*"
            members.append(f'{before}"{_literal(name.encode())}": ?{own}{_GAP}')
        after = f"(?:,{_GAP}{other}{self.value(way, _STRING if is_last else self.other_name)})*"
        return rf"\{{{_GAP}{f',{_GAP}'.join(members)}{after}\}}"


def _name_except(names: Collection[str]) -> str:
    """Matches names that hold no quote and are surely none of these: they stop short, or part from them at a byte."""
    escapes = r"\\[\\/bfnrt]" + (f"|{_BEYOND_ASCII}" if all(map(str.isascii, names)) else "")
    whole = {name.encode() for name in names}
    starts = sorted({name[:length] for name in whole for length in range(len(name) + 1)})
    parting = []
    for start in starts:
        onward = bytes(it[-1] for it in starts if it and it[:-1] == start)
        parting.append(f"{_literal(start)}{_PLAIN[:-1]}{_literal(onward)}]")
    parting.append(f"(?:{'|'.join(map(_literal, starts))})(?:{escapes})")
    short = [_literal(start) for start in starts if start not in whole]
    return f'"(?:(?:{"|".join(parting)})(?:{_CHARACTER})*|{"|".join(short)})"'


def _literal(text: bytes) -> str:
    return "".join(rf"\x{byte:02x}" for byte in text)


def _matches(lines: pa.Array, row: str) -> Mask:
    """Marks the lines that match. Many are tried as one text, which is quicker, and singly only where that fails."""
    data, offsets = spans(lines)
    pattern = rf"^(?:{row}\n)*$"
    groups = from_spans(data, np.append(offsets[:-1:_LINES_AT_ONCE], offsets[-1]))
    found = np.repeat(matching(groups.view(pa.large_binary()), pattern), _LINES_AT_ONCE)[: len(lines)]
    if len(rows := np.flatnonzero(~found)):
        found[rows] = matching((take(lines, rows) if found.any() else lines).view(pa.large_binary()), pattern)
    return found
