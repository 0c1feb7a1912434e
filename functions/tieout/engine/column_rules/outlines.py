"""Recognises texts by their outlines, and reads the numbers in them.

A text's outline is the text with 0 for each digit. A million timestamps or prices have only a handful of outlines, so
a pattern is tried on those, and it tells where the digits lie in every text.
"""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.engine.column_rules.lazy import Lazy
from tieout.formats.columnar.vectors import Indices, Mask, from_spans, lengths, matching, spans, take

_ZERO = np.uint8(ord("0"))
_FEW = 64


class Outlines:
    """Patterns given to this class must match a whole text, treat all digits alike, and suit both `re` and RE2."""

    def __init__(self, texts: pa.Array) -> None:
        self.texts = texts
        self.data, self.offsets = spans(texts)

    @Lazy
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    @Lazy
    def grouped(self) -> tuple[pa.Array, Indices]:
        """The distinct outlines, and for each text the number of its own."""
        digits = self.data - _ZERO
        digits *= digits < 10
        data = np.subtract(self.data, digits, out=digits)
        outlines = from_spans(data, self.offsets)
        width = int(self.lengths.max(initial=0))
        if width and width * len(outlines) == len(data) and np.array_equal(data[width:], data[:-width]):
            return outlines.slice(0, 1), np.zeros(len(outlines), np.int64)
        encoded = pc.dictionary_encode(outlines)
        return encoded.dictionary, encoded.indices.to_numpy().astype(np.int64)

    def holds(self, character: str) -> bool:
        """Whether any text has this ASCII character. It is far quicker to ask this than to try a pattern."""
        return bool((self.data == ord(character)).any())

    def distinct_matching(self, pattern: str) -> Mask:
        """As `matching`, for each distinct outline."""
        return _fully_matching(self.grouped[0], pattern)

    def matching(self, pattern: str) -> Mask:
        found, codes = self.distinct_matching(pattern), self.grouped[1]
        return found.take(codes) if 0 < np.count_nonzero(found) < len(found) else np.full(len(codes), found.any())


class Captures:
    """The named groups of a pattern, in the texts that match it. A group that is absent or empty counts as zero."""

    def __init__(self, outlines: Outlines, pattern: str) -> None:
        distinct, codes = outlines.grouped
        likely = np.flatnonzero(_fully_matching(distinct, pattern))
        tried = map(re.compile(pattern.encode()).fullmatch, take(distinct, likely).cast(pa.large_binary()).to_pylist())
        found = {code: match for code, match in zip(likely.tolist(), tried, strict=True) if match}
        self._matches = list(found.values())
        self._data, self._starts = outlines.data, outlines.offsets[:-1]
        self.rows = np.arange(len(codes))
        """The rows whose texts match. Each method gives one value for each of these."""
        if len(found) < len(distinct):
            renumbered = np.full(len(distinct), -1)
            renumbered[list(found)] = np.arange(len(found))
            codes = renumbered.take(codes)
            self.rows = np.flatnonzero(codes >= 0)
            codes, self._starts = codes.take(self.rows), self._starts.take(self.rows)
        self._codes = codes

    def by_outline(self, name: str, meaning: Callable[[bytes], int]) -> Indices:
        """What a group means, where its outline is enough to tell, as for a month's name or a sign."""
        return self._for_rows([meaning(match.groupdict().get(name) or b"") for match in self._matches])

    def has(self, name: str) -> Mask:
        return self.by_outline(name, bool).astype(np.bool_)

    def has_any(self, *names: str) -> bool:
        """Whether any text has one of these groups."""
        return any(match.groupdict().get(name) for match in self._matches for name in names)

    def sign(self, name: str) -> Indices:
        return self.by_outline(name, lambda text: -1 if text == b"-" else 1)

    def number(self, name: str) -> Indices:
        """A group of up to 9 digits."""
        places = [match.span(name) if name in match.re.groupindex else (0, 0) for match in self._matches]
        widths = [end - start for start, end in places]
        if not any(widths):
            return self._for_rows([0])
        numbers = np.zeros(len(self.rows), np.uint32)
        if len(set(places)) == 1:
            for place in range(*places[0]):
                numbers = numbers * 10 + (self._data[place:].take(self._starts) - _ZERO)
        else:
            ends, row_widths = self._starts + self._for_rows([end for _, end in places]), self._for_rows(widths)
            for from_end in range(max(widths), 0, -1):
                digits = self._data.take(ends - from_end, mode="clip") - _ZERO
                numbers = numbers * 10 + digits * (row_widths >= from_end)
        return numbers.astype(np.int64)

    def nanos(self, name: str) -> Indices:
        """A group of up to 9 digits that is the fraction of a second."""
        return self.number(name) * self.by_outline(name, lambda digits: 10 ** (9 - len(digits)))

    def _for_rows(self, of_outlines: list[int]) -> Indices:
        table = np.array(of_outlines, np.int64)
        return np.broadcast_to(table[0], len(self.rows)) if len(set(of_outlines)) == 1 else table.take(self._codes)


def _fully_matching(texts: pa.Array, pattern: str) -> Mask:
    """Arrow compiles a pattern anew for each call, which takes longer than Python needs for a few short texts."""
    if len(texts) > _FEW or lengths(texts).max(initial=0) > _FEW:
        return matching(texts, f"^(?:{pattern})$")
    return np.array(list(map(bool, map(re.compile(pattern, re.ASCII).fullmatch, texts.to_pylist()))), np.bool_)
