"""The lines that a reader leaves out: titles above the header, those that `skip_last` drops, and promised ones."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tieout.comparison.notes import MAX_LINES_OF_A_FILE, DroppedLine, LastLine, Likeness, Notes, Place
from tieout.comparison.values.json_text import to_text
from tieout.comparison.values.kinds import Row
from tieout.formats.blocks import Reading
from tieout.formats.options import ReadOptions

_LONGEST_LABEL = 50
_LINE = re.compile(rb"[^\r\n]*")
_PADDING = b" \t\r\n\x1a\0"
"""What may follow a trailer. DOS ends a file with Ctrl-Z, and some programs fill its last block with zeros."""


class Line(NamedTuple):
    """A line that `skip_last` drops, as its format understood it."""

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
    """Notes on `count` dropped lines that `after` more follow. Only those near the file's end are described."""
    notes = Notes(dropped_count=count)
    for from_end, line in enumerate(islice(last_first, max(0, MAX_LINES_OF_A_FILE - after)), after + 1):
        filled = [text for text in map(to_text, line.values) if text.strip()]
        label = re.sub(r"\d+", "0", filled[0][:_LONGEST_LABEL]) if filled else ""
        notes.dropped.append(DroppedLine.of(line.place, line.text, is_title=False))
        notes.last_lines.append(LastLine(line.place, from_end, line.likeness, label, len(filled), line.fields))
    return notes


def without_trailer(rows: Iterable[tuple[int, Row]], reading: Reading, notes: Notes) -> Iterator[tuple[int, Row]]:
    """Numbered rows, less those that `skip_last` drops, which are added to `notes` at the end."""
    held: deque[tuple[int, Row]] = deque()
    optional: set[str] = set()
    for numbered in rows:
        held.append(numbered)
        if len(held) > reading.skip_last:
            optional.update(name for name, value in held[0][1].items() if value is None)
            yield held.popleft()
    notes.add(last_row_notes(reversed(held), len(held), optional, reading.location))


def last_row_notes(last_first: Iterable[tuple[int, Row]], count: int, optional: set[str], location: str) -> Notes:
    """Notes on the `count` rows that `skip_last` drops. `optional` has the fields that are null in some kept row."""

    def line(number: int, row: Row) -> Line:
        # Every row of a sheet has all its cells, so a full one is one that fills the cells that all kept rows do.
        likeness = Likeness.FULL if all(row[name] is not None for name in row.keys() - optional) else Likeness.PART
        return Line(Place(location, number, "row"), as_line(row.values()), likeness, [*row.values()], row)

    return trailer_notes((line(*numbered) for numbered in last_first), count)


def first_line_in(text: bytes) -> slice:
    """Where the first line lies, without its line end."""
    line = _LINE.match(text)
    assert line
    return slice(0, line.end())


def last_line_in(text: bytes) -> slice:
    """Where the last line that is not blank lies, without the padding after it. Quotes mean nothing here."""
    stop = len(text.rstrip(_PADDING))
    start = text.rfind(b"\n", 0, stop) + 1
    return slice(max(start, text.rfind(b"\r", start, stop) + 1), stop)


def without_promised_lines(head: bytes, read: ReadOptions, is_whole: bool) -> bytes:
    """The start of a file with a blank `first_line` and no `trailer`, so that neither shapes its layout."""
    if read.first_line:
        line = first_line_in(head)
        head = b" " * line.stop + head[line.stop :]
    if read.trailer and is_whole:
        head = head[: last_line_in(head).start]
    return head


def as_line(values: Iterable[Any]) -> str:
    """A row's values as the report shows a dropped line."""
    return " | ".join(map(to_text, values)).strip(" |")
