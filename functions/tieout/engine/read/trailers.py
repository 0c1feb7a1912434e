"""Checks that the lines that `skip_last` dropped were trailers. In a file that was cut short, they are rows.

One file alone cannot show that, since a trailer may hold anything. So the lines at the same distance from the end of
every file of both sides are compared, and the one that looks least like a row is taken to be a true trailer.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tieout.comparison.notes import MAX_LINES_OF_A_FILE, KeyForm, LastLine, Likeness, Notes
from tieout.comparison.summary import Tally
from tieout.comparison.values.display import count_of
from tieout.comparison.values.json_text import to_text
from tieout.comparison.values.kinds import MISSING
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.formats.registry import FORMATS, detect_format

_FIX = "Get a whole copy. If the file is whole and its trailer has changed, correct `skip_last`."
_LOOKS_LIKE_A_ROW = (
    "`skip_last` drops this line, which looks like a row and not a trailer. Check that the file is not cut short."
)
_LONGEST_COUNT = 18
# A line with one of these words can be spared a warning. Words never decide whether a file is refused.
_TRAILER_WORD = re.compile(r"(?<![a-z])(end|eof|totals?|sum|trailer|tr?l?r?|footer|count|rows|records)(?![a-z])", re.I)


@dataclass(frozen=True)
class _Dropped:
    side: str
    line: LastLine
    fits: bool
    """Whether its key has the form that every row's key has, such as all digits."""

    @property
    def is_missed(self) -> bool:
        """Whether only the other side has a row with its key, so that this row would look added or deleted."""
        return bool(self.line.key_in) and self.side not in self.line.key_in

    @property
    def is_unended(self) -> bool:
        """Whether it is short of cells and has no line end, as when a file is cut within a row."""
        return self.line.likeness == Likeness.PART and self.line.place.unit == "line"

    @property
    def rank(self) -> tuple[object, ...]:
        """A sort key that puts first the line that looks least like a row."""
        return max(self.line.likeness, Likeness.PART), self.fits, self.is_missed, self.line.place


def check_trailers(tally: Tally, sides: Mapping[str, Side]) -> list[str]:
    """Raise BadInput for a file that is shown to be cut short, and return warnings about those that may be.

    A delivery that was already released is never refused: nobody can mend it, and the next one restores its rows.
    """
    notes = Notes.total(tally.notes.values())
    by_place: dict[int, list[_Dropped]] = defaultdict(list)
    for name, some in tally.notes.items():
        for line in sorted(some.last_lines, key=lambda line: line.place):
            by_place[line.from_end].append(_Dropped(name, line, _fits(line, notes.key_forms)))

    warnings = list(_check_lengths(tally, sides))
    doubts = {name: Notes() for name in sides}
    strictly_spelled = max(notes.key_forms, default=KeyForm.ANY) >= KeyForm.IDENTIFIER
    for from_end, lines in sorted(by_place.items(), reverse=True):
        trailer = min(lines, key=lambda it: it.rank)
        labels = Counter(it.line.label for it in lines)
        # One side drops more lines than the other, which then has none to compare these with.
        is_extra = any(0 < side.read.skip_last < from_end for side in sides.values())
        for it in (it for it in lines if it.line.likeness):
            proof = _proof_of_row(it, trailer, strictly_spelled) or (_missed(it) if is_extra and it.is_missed else "")
            stands_out = it.is_unended and labels[it.line.label] == 1
            unlike = [other for other in lines if other is not it] if stands_out else []
            proof = proof or _proof_of_cut(it, unlike, sides)
            if proof and not sides[it.side].is_released:
                raise BadInput(
                    f"{it.line.place}: the file looks cut short, so `skip_last` would drop a row. {proof}. {_FIX}"
                )
            is_unlabelled = not _TRAILER_WORD.search(it.line.label)
            may_be_cut = unlike or (it.is_unended and len(lines) == 1 and is_unlabelled)
            is_plain_row = it.line.likeness == Likeness.FULL and is_unlabelled
            is_like_rows = it.fits and (strictly_spelled or len(labels) > 1 or is_plain_row)
            if proof or it.line.likeness == Likeness.BROKEN_OFF or may_be_cut or it.is_missed or is_like_rows:
                doubts[it.side].doubt(_LOOKS_LIKE_A_ROW, it.line.place)
    return warnings + [warning for some in doubts.values() for warning in some.warnings()]


def _fits(line: LastLine, forms: tuple[KeyForm, ...]) -> bool:
    known = [own >= usual for own, usual, it in zip(line.key_forms, forms, line.key, strict=False) if it is not MISSING]
    return bool(known) and all(known)


def _proof_of_row(it: _Dropped, trailer: _Dropped, strictly_spelled: bool) -> str:
    """A sentence that shows the line to be a row, given that whole files have `trailer` in its place. Or ""."""
    ours, theirs = it.line, trailer.line
    if ours.likeness == Likeness.BROKEN_OFF and theirs.likeness != Likeness.BROKEN_OFF:
        return f"This line breaks off within an object, unlike {theirs.place}"
    if not _are_one_trailer(ours, theirs):
        if ours.likeness == Likeness.FULL and theirs.likeness < Likeness.FULL:
            return f"This line is a full row, unlike {theirs.place}"
        if it.fits and not trailer.fits and (strictly_spelled or ours.likeness == Likeness.FULL):
            return f"This line's key is spelled like every row's, unlike that of {theirs.place}"
    if it.is_missed and not trailer.is_missed and not _row_count_offsets(ours) & _row_count_offsets(theirs):
        return f"{_missed(it)}, unlike that of {theirs.place}"
    return ""


def _proof_of_cut(it: _Dropped, unlike: Sequence[_Dropped], sides: Mapping[str, Side]) -> str:
    """A sentence that shows a line with no line end to be cut off, by one of the `unlike` lines. Or "".

    Another sender may end its files in another way, so only the same side or its previous delivery counts.
    """
    for other in unlike:
        if other.line.likeness == Likeness.NONE and (other.side == it.side or sides[other.side].is_released):
            return f"This line has no line end, and is not the trailer that {other.line.place} is"
    return ""


def _missed(it: _Dropped) -> str:
    return f"This line's key is that of a row in {'B' if it.side == 'a' else 'A'}"


def _are_one_trailer(x: LastLine, y: LastLine) -> bool:
    """Whether two lines are the same trailer but for padding. A spreadsheet pads `END,3` to a full row, `END,3,,`."""
    return (x.label, x.filled_cells) == (y.label, y.filled_cells) and any(map(str.isalpha, x.label))


def _row_count_offsets(line: LastLine) -> set[int]:
    """The line's number minus each whole number in its key.

    A trailer's count of rows can equal a row's key by chance. It shows as a count by having one offset in every file.
    """
    texts = map(to_text, line.key)
    return {line.place.line - int(text) for text in texts if text.isdecimal() and len(text) <= _LONGEST_COUNT}


def _check_lengths(tally: Tally, sides: Mapping[str, Side]) -> Iterator[str]:
    """Refuse, or warn of, each file that has fewer lines than `skip_last` drops."""
    short: dict[str, list[str]] = defaultdict(list)
    whole = []
    for name, side in sides.items():
        counts = Counter(line.place.file for line in tally.notes[name].last_lines)
        for file in side.files if side.read.skip_last else ():
            if counts[file.location] == min(side.read.skip_last, MAX_LINES_OF_A_FILE):
                whole.append(file.location)
            elif file.size and FORMATS[detect_format(file.location, side.read)].has_trailers:
                short[name].append(file.location)
    for name, (first, *others) in short.items():
        fault = f"ends before the {count_of(sides[name].read.skip_last, 'line')} that `skip_last` drops"
        if whole and not sides[name].is_released:
            raise BadInput(f"{first}: the file looks cut short. It {fault}, unlike {whole[0]}. {_FIX}")
        more = f" and {len(others):,} more" if others else ""
        yield f"{first}{more}: the file {fault}. Check that it is not cut short."
