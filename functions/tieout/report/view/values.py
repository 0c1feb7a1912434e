"""Values, keys and changes as the report shows them: cut to size, with what differs marked and nothing unseen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, Literal

from tieout.comparison.values.display import WIDEST_KEY, abridged, escape_of, needs_escape, spell, spell_pair
from tieout.comparison.values.json_text import to_text
from tieout.comparison.values.kinds import MISSING, kind_of
from tieout.comparison.values.lookalikes import is_invisible, unseen_difference
from tieout.report.view.word_diff import Edit, edits_between

_CELL_WIDTH = 120
_MOST_KEY_PARTS = 6
_SHORT = 24
"""Two single words of up to this length, such as numbers, are easier to compare with nothing marked."""
_CONTEXT = 40
_LONGEST_EDIT = 240
_MOST_EDITS = 12


@dataclass(frozen=True)
class TextPiece:
    text: str
    kind: Literal["text", "escape", "cut", "nothing"] = "text"
    """An escape stands for characters that would not show, a cut for text left out, and nothing for no value."""
    is_changed: bool = False


Shown = tuple[TextPiece, ...]
_CUT = TextPiece("…", "cut")


@dataclass(frozen=True)
class ShownChange:
    a: Shown
    b: Shown
    note: str | None = None
    """What the two values do not show by themselves."""


def shown_value(value: Any, width: int = _CELL_WIDTH) -> Shown:
    return () if isinstance(value, str) and not value else _cut_to_size(value, spell(value), width)


def shown_key(key: Sequence[Any]) -> tuple[Shown, ...]:
    """Each part of a key. However long they are, two keys that differ are shown differently."""
    parts = [_whole(value, abridged(spell(value), WIDEST_KEY)) for value in key[:_MOST_KEY_PARTS]]
    if rest := key[_MOST_KEY_PARTS:]:
        parts.append(tuple(_pieces(abridged(", ".join(map(spell, rest)), _CONTEXT))))
    return tuple(parts)


def shown_change(x: Any, y: Any) -> ShownChange:
    a, b = spell_pair(x, y)
    unseen = unseen_difference(x, y) if isinstance(x, str) and isinstance(y, str) else unseen_difference(a, b)
    note = f"Differs only in {unseen}" if unseen else _same_spelling(x, y)
    is_short = max(len(a), len(b)) <= _SHORT and " " not in a + b and (a + b).isascii()
    if a == b or _is_nothing(x) or _is_nothing(y) or (is_short and not unseen):
        return ShownChange(_cut_to_size(x, a), _cut_to_size(y, b), note)
    *edits, last = islice(edits_between(a, b), _MOST_EDITS + 1)
    if len(edits) == _MOST_EDITS and (last.old or last.new):
        note, last = f"Only the first {_MOST_EDITS} changes in this text are shown", Edit(last.kept + "…")
    edits.append(last)
    is_marked = bool(unseen) or any(edit.kept for edit in edits)
    old, new = (tuple(_marked(edits, side, is_marked, bool(unseen))) for side in ("old", "new"))
    return ShownChange(old, new, note)


def length_of(*values: Shown) -> int:
    """Roughly how many bytes of the page these take."""
    return sum(60 + sum(len(piece.text) + 10 for piece in pieces) for pieces in values)


def _is_nothing(value: Any) -> bool:
    return value is None or value is MISSING or (isinstance(value, str) and not value)


def _whole(value: Any, text: str) -> Shown:
    if _is_nothing(value):
        return (TextPiece("empty" if isinstance(value, str) else text, "nothing"),)
    return tuple(_pieces(text))


def _cut_to_size(value: Any, text: str, width: int = _CELL_WIDTH) -> Shown:
    return _whole(value, text[:width]) + (_CUT,) * (len(text) > width)


def _same_spelling(x: Any, y: Any) -> str | None:
    """Why two values that are written the same differ."""
    if _is_nothing(x) or _is_nothing(y) or to_text(x) != to_text(y):
        return None
    if kind_of(x) is kind_of(y):
        return "Written the same, but the sides' types or read options give it two meanings"
    return f"Differs only in type ({kind_of(x).name.lower()} in A, {kind_of(y).name.lower()} in B)"


def _marked(edits: Sequence[Edit], side: str, is_marked: bool, is_unseen: bool) -> Iterator[TextPiece]:
    for index, edit in enumerate(edits):
        is_last = not (edit.old or edit.new)
        yield from _ends_of(edit.kept, _CONTEXT * (index > 0), _CONTEXT * (not is_last))
        changed = edit.old if side == "old" else edit.new
        yield from _ends_of(changed, _LONGEST_EDIT - _CONTEXT, _CONTEXT, is_changed=is_marked, is_unseen=is_unseen)


def _ends_of(text: str, head: int, tail: int, is_changed: bool = False, is_unseen: bool = False) -> Iterator[TextPiece]:
    """A text with its middle cut out, unless that would save little."""
    if len(text) <= head + tail + _CONTEXT:
        yield from _pieces(text, is_changed, is_unseen)
    else:
        yield from _pieces(text[:head], is_changed, is_unseen)
        yield _CUT
        yield from _pieces(text[len(text) - tail :], is_changed, is_unseen)


def _pieces(text: str, is_changed: bool = False, is_unseen: bool = False) -> Iterator[TextPiece]:
    """The text, split at its escapes. Where the difference `is_unseen`, ordinary joiners and spaces are escaped too."""

    def is_escaped(at: int) -> bool:
        return is_invisible(text[at]) or not text[at].isprintable() if is_unseen else needs_escape(text, at)

    if text.isprintable() and not is_unseen:
        yield from [TextPiece(text, "text", is_changed)] * bool(text)
        return
    for escaped, places in groupby(range(len(text)), is_escaped):
        run = "".join(text[at] for at in places)
        yield TextPiece(escape_of(run), "escape", is_changed) if escaped else TextPiece(run, "text", is_changed)
