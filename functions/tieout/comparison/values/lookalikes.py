"""Names the difference between two texts that a reader would take for the same."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial

from tieout.comparison.values.display import shared_length

_LONGEST_TEXT = 20_000
_NOT_ASCII = re.compile(r"[^ -~]")
_BLANK_LETTERS = re.compile("[\u034f\u115f\u1160\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_ALIKE = (
    # Latin, then Cyrillic and Greek.
    "AАΑ BВΒ CС EЕΕ HНΗ JЈ KКΚ MМΜ NΝ OОΟ0 PРΡ SЅ TТΤ XХΧ YУΥ ZΖ lIІΙ1 aаα cс eе hһ iі jј oоο pрρ sѕ vν xх yу "
    # Persian and Arabic yeh and kaf; katakana and kanji; dashes and quotes.
    "\u06cc\u064a\u0649 \u06a9\u0643 カ力 エ工 ロ口 ニ二 タ夕 ト卜 -‐‑‒–—−ー一 '‘’ʼ′ \"“”″"
)
_FIRST_OF_ITS_KIND = {ord(char): group[0] for group in _ALIKE.split() for char in group[1:]}


def is_invisible(char: str) -> bool:
    return not char.isspace() and (unicodedata.category(char) in ("Cf", "Cc") or bool(_BLANK_LETTERS.match(char)))


def _plain_form(char: str) -> str:
    is_variant = unicodedata.decomposition(char).startswith(("<wide>", "<narrow>", "<compat>", "<font>"))
    return unicodedata.normalize("NFKC", char) if is_variant and not char.isspace() else char


def _each_character(change: Callable[[str], str]) -> Callable[[str], str]:
    return partial(_NOT_ASCII.sub, lambda found: change(found[0]))


_COMPOSITION, _DOUBLED, _OUTER = "composed and decomposed letters", "doubled spaces", "spaces at the start or end"
_FOLDS: dict[str, Callable[[str], str]] = {
    "invisible characters": _each_character(lambda char: "" if is_invisible(char) else char),
    "full-width or other forms of a character": _each_character(_plain_form),
    _COMPOSITION: partial(unicodedata.normalize, "NFC"),
    "look-alike characters": lambda text: text.translate(_FIRST_OF_ITS_KIND),
    "line endings": partial(re.compile(r"\r\n?").sub, "\n"),
    "kinds of space": partial(re.compile(r"[^\S\r\n]").sub, " "),
    _DOUBLED: partial(re.compile(r"(?<=\S)(\s)\1+(?=\S)").sub, r"\1"),
    _OUTER: str.strip,
}
"""Each way in which texts can differ unseen, with a function that removes it. They apply in this order."""


def looks_of(text: str) -> str:
    """A text that is the same for all texts that look like this one."""
    return _folded(text, _FOLDS) if len(text) <= _LONGEST_TEXT else text


def unseen_difference(a: str, b: str) -> str | None:
    """How A's text and B's differ, if they look the same. None if they are equal or plainly differ."""
    if a == b or looks_of(a) != looks_of(b):
        return None
    causes = list(_FOLDS)
    for cause in _FOLDS:
        others = [it for it in causes if it != cause]
        if _folded(a, others) == _folded(b, others):
            causes = others
    if causes == [_COMPOSITION]:
        return f"{_COMPOSITION} (decomposed in {'B' if unicodedata.is_normalized('NFC', a) else 'A'})"
    if {_DOUBLED, _OUTER, _COMPOSITION}.intersection(causes):
        return " and ".join(causes)
    return f"{' and '.join(causes)} ({_first_difference(a, b)})"


def _folded(text: str, folds: Iterable[str]) -> str:
    for name in folds:
        text = _FOLDS[name](text)
    return text


def _first_difference(a: str, b: str) -> str:
    at = shared_length(a, b)
    found = {side: text[at] for side, text in (("A", a), ("B", b)) if at < len(text)}
    extra = {side: char for side, char in found.items() if is_invisible(char)}
    return ", ".join(f"{side} has {_name_of(char)}" for side, char in (extra or found).items())


def _name_of(char: str) -> str:
    return f"U+{ord(char):04X} {unicodedata.name(char, '').lower()}".rstrip()
