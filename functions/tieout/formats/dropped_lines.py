"""Notes on the lines that a reader leaves out: titles above the header, and those that `skip_last` drops."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tieout.comparison.notes import MAX_LINES_OF_A_FILE, DroppedLine, LastLine, Likeness, Notes, Place
from tieout.comparison.values.json_text import to_text
from tieout.comparison.values.kinds import Row

_LONGEST_LABEL = 50


class Line(NamedTuple):
    place: Place
    text: str
    likeness: Likeness
    values: Sequence[Any]
    fields: Row


def title_notes(titles: Iterable[tuple[Place, str]]) -> Notes:
    rest = iter(titles)
    shown = [DroppedLine.of(place, text, is_title=True) for place, text in islice(rest, MAX_LINES_OF_A_FILE)]
    return Notes(dropped_count=len(shown) + sum(1 for _ in rest), dropped=shown)


def trailer_notes(last_first: Iterable[Line], count: int, after: int = 0) -> Notes:
    """For `count` dropped lines that have `after` more behind them. Only those near the end of the file are read."""
    notes = Notes(dropped_count=count)
    for from_end, line in enumerate(islice(last_first, max(0, MAX_LINES_OF_A_FILE - after)), after + 1):
        filled = [text for text in map(to_text, line.values) if text.strip()]
        label = re.sub(r"\d+", "0", filled[0][:_LONGEST_LABEL]) if filled else ""
        notes.dropped.append(DroppedLine.of(line.place, line.text, is_title=False))
        notes.last_lines.append(LastLine(line.place, from_end, line.likeness, label, len(filled), line.fields))
    return notes
