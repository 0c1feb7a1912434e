"""Finds the words in which two texts differ. It matches only a window at each change, so length costs little."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice

from tieout.comparison.values.display import shared_length

_LONGEST_WORD = 24
_WINDOW = 80
"""In words, spaces and punctuation marks."""
_UNSPACED = "\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f"
"""Chinese and Japanese, in which each character is taken as a word."""
_IN_A_WORD = rf"[^\s!-/:-@\[-`{{-~{_UNSPACED}]"
_TOKEN = re.compile(rf"[{_UNSPACED}][\u3099\u309a]?|{_IN_A_WORD}{{1,{_LONGEST_WORD}}}|\s+|.", re.DOTALL)


@dataclass(frozen=True)
class Edit:
    """Text that both have, and then what each has in place of the other's."""

    kept: str
    old: str = ""
    new: str = ""


def edits_between(a: str, b: str) -> Iterator[Edit]:
    """Yield edits that add up to both texts."""
    while a != b:
        start = _start_of_change(a, b)
        kept, a, b = a[:start], a[start:], b[start:]
        in_a, in_b = _end_of_change(a, b)
        yield Edit(kept, a[:in_a], b[:in_b])
        a, b = a[in_a:], b[in_b:]
    if a:
        yield Edit(a)


def _start_of_change(a: str, b: str) -> int:
    """Where the first word that differs begins."""
    shared = shared_length(a, b)
    start = max(shared - _LONGEST_WORD, 0)
    for ours, theirs in zip(*(_TOKEN.findall(it[start : shared + 1]) for it in (a, b)), strict=False):
        if ours != theirs:
            break
        start += len(ours)
    return start


def _end_of_change(a: str, b: str) -> tuple[int, int]:
    """Where in each text they agree again, on a word or to their ends."""
    ours, theirs = ([found[0] for found in islice(_TOKEN.finditer(it), _WINDOW)] for it in (a, b))
    i, j = _first_shared_word(ours, theirs)
    is_shared = i < len(ours)
    while i and j and ours[i - 1] == theirs[j - 1]:
        i, j = i - 1, j - 1
    ends = len("".join(ours[:i])), len("".join(theirs[:j]))
    if any(ends) and (is_shared or a[ends[0] :] == b[ends[1] :]):
        return ends
    ending = shared_length(a[::-1], b[::-1]) if max(len(ours), len(theirs)) == _WINDOW else 0
    return len(a) - ending, len(b) - ending


def _first_shared_word(ours: list[str], theirs: list[str]) -> tuple[int, int]:
    """Its place in each list, or their lengths. Spaces and punctuation repeat so often that matching them is slow."""
    words = [{at: it for at, it in enumerate(tokens) if any(map(str.isalnum, it))} for tokens in (ours, theirs)]
    matcher = SequenceMatcher(None, [*words[0].values()], [*words[1].values()], autojunk=False)
    i, j = map(len, words)
    while (found := matcher.find_longest_match(0, i, 0, j)).size:
        i, j = found.a, found.b
    return [*words[0], len(ours)][i], [*words[1], len(theirs)][j]
