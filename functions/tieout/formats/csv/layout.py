"""Finds a CSV file's header and delimiter, from the start of the file."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Literal

import numpy as np

from tieout.comparison.notes import Notes, Place
from tieout.connectors.abilities import StoredFile
from tieout.errors import BadInput
from tieout.formats.csv.cells import STANDARD_QUOTE, inside_quotes, rest_of_quoted
from tieout.formats.csv.header_faults import header_name_too_long, header_too_far, line_with_keys, refuse_rows_in_header
from tieout.formats.dropped_lines import title_notes, without_promised_lines
from tieout.formats.header_names import doubts_about_header, missing_keys, name_columns, no_key_column, too_many_titles
from tieout.formats.limits import MAX_HEAD_BYTES, MAX_ROW_BYTES, MAX_TITLE_ROWS
from tieout.formats.options import ReadOptions
from tieout.formats.options.layout import is_delimiter
from tieout.formats.registry import detect_format
from tieout.formats.streams import Chunks, chunks_of, closed_on_error, open_text, put_back, read_up_to, require_utf8

_DELIMITERS = ",;\t|"
_SEARCHED_PAST_THE_LIMIT = 3 * MAX_HEAD_BYTES
_LINE = re.compile(rb"[^\r\n]*(?:\r{0,2}\n|\r)|[^\r\n]+")
_SEP_LINE = re.compile(rb'"?sep=(.)"?[,;\t|]*(?:\r{0,2}\n|\r|\Z)', re.IGNORECASE)


@dataclass(frozen=True)
class CsvLayout:
    delimiter: str
    columns: tuple[str, ...] = ()
    """As the file spells them. An empty file has none."""
    data_offset: int = 0
    """Where the first row starts, in the bytes that `open_text` gives."""
    data_line: int = 1
    odd_line_ends: bool = False
    """Lines end in CR or CR CR LF, so the stream from `open_csv` is not the file's own bytes."""
    warnings: tuple[str, ...] = ()
    quote: str = STANDARD_QUOTE
    """An empty string if cells are never quoted."""
    quote_is_assumed: bool = True
    """The user has not said what the quote is, so signs of a wrong one are worth a warning."""
    titles: Notes = field(default_factory=Notes)


@dataclass(frozen=True)
class _Record:
    """A candidate for the header: the record that starts on some line, as read with one delimiter."""

    delimiter: str
    cells: list[str]
    line: int
    next_line: int
    start: int
    end: int
    is_too_long: bool = False
    """With one of the delimiters tried, a cell is longer than Python's csv module reads."""


def open_csv(
    file: StoredFile, read: ReadOptions, keys: Sequence[str], concurrency: int = 1
) -> tuple[CsvLayout, io.RawIOBase]:
    """The file's layout, and a stream of the rows below its header, which end in LF or CRLF."""
    with closed_on_error(open_text(file, read, concurrency)) as stream:
        head = read_up_to(stream, MAX_HEAD_BYTES)
        shown = without_promised_lines(head, read, is_whole=len(head) < MAX_HEAD_BYTES)
        layout = csv_layout(shown, file.location, read, keys, partial(read_up_to, stream))
        rows = put_back(head[layout.data_offset :], stream)
        if layout.odd_line_ends:
            rows = Chunks(_with_plain_line_ends(rows, layout), rows)
        return layout, rows


def csv_layout(
    head: bytes, location: str, read: ReadOptions, keys: Sequence[str], read_on: Callable[[int], bytes]
) -> CsvLayout:
    """The layout that `head`, the first MAX_HEAD_BYTES of the text, shows. `read_on` gives more, to word an error."""
    declared = _SEP_LINE.match(head)
    named = declared[1].decode("latin-1") if declared else ""
    usual = "\t" if detect_format(location, read) == "tsv" else ","
    quote = read.quote_character
    likely = named if is_delimiter(named) and named != quote else usual + _DELIMITERS.replace(usual, "")
    delimiters = read.delimiter or likely.replace(quote, "")

    passed: list[_Record] = []
    lines = _filled_lines(head, read.header_row, bool(declared))
    records = (_likeliest_record(head, start, line, delimiters, quote, keys) for line, start in lines)
    for record in islice(records, MAX_TITLE_ROWS + 1):
        if not missing_keys(record.cells, keys) and any(record.cells):
            below = () if read.header_row else (other.cells for other in records if other.start >= record.end)
            return _layout(head, location, record, passed, below, read, keys)
        passed.append(record)
        if read.header_row:
            break

    # pandas writes a table with no columns as two quotes.
    if len(head) < MAX_HEAD_BYTES and not head[declared.end() if declared else 0 :].strip(b' \t\r\n",;|'):
        return CsvLayout(delimiters[0], data_offset=len(head))
    if len(head) == MAX_HEAD_BYTES and read.header_row and read.header_row >= _line_at(head, len(head) - 1):
        raise header_too_far(location)
    if not passed and read.header_row:
        raise BadInput(f"{location}: `header_row` is {read.header_row}, but there is no text on that line.")
    if not passed and len(head) == MAX_HEAD_BYTES:
        raise header_too_far(location)
    if not passed:
        raise BadInput(f"{location}: no line looks like a header. Check that this is the right file.")
    require_utf8(head[: passed[-1].end] if passed[-1].end < MAX_HEAD_BYTES else b"", location, 1)
    if b"\0" in head[: passed[0].end]:
        raise BadInput(f"{location}: this is not {read.encoding} text. Set this side's `encoding` or `format`.")
    if not read.header_row:
        text = head + read_on(_SEARCHED_PAST_THE_LIMIT)
        _refuse_past_limits(text, line_with_keys(text, delimiters, quote, keys), passed, location)
    raise _no_header(location, passed, keys)


def _refuse_past_limits(text: bytes, header: range | None, passed: Sequence[_Record], location: str) -> None:
    """Raises BadInput if a limit hid the header. `header` is where a line with the key names lies, if one does."""
    if header is None:
        if len(passed) == 1 and len(text) > MAX_HEAD_BYTES and _line_at(text, MAX_HEAD_BYTES) == passed[0].line:
            raise header_too_far(location)
    elif header.stop >= MAX_HEAD_BYTES:
        raise header_too_far(location)
    elif header.start > passed[-1].start:
        raise too_many_titles(location, "line", _line_at(text, header.start))
    elif unread := [record for record in passed if record.start == header.start and record.is_too_long]:
        raise header_name_too_long(f"{location}, line {unread[0].line}")


def _line_at(text: bytes, offset: int) -> int:
    return sum(1 for _ in _LINE.finditer(text, 0, offset + 1))


def _filled_lines(head: bytes, only: int | None, skip_first: bool) -> Iterator[tuple[int, int]]:
    for number, line in enumerate(_LINE.finditer(head), 1):
        wanted = number == only if only else number > skip_first
        if wanted and line[0].strip():
            yield number, line.start()


def _likeliest_record(head: bytes, start: int, line: int, delimiters: str, quote: str, keys: Sequence[str]) -> _Record:
    readings = [_read_record(head, start, line, delimiter, quote) for delimiter in delimiters]
    likeliest = max(readings, key=lambda reading: (-len(missing_keys(reading.cells, keys)), len(reading.cells)))
    return replace(likeliest, is_too_long=not all(reading.cells for reading in readings))


def _read_record(head: bytes, start: int, line: int, delimiter: str, quote: str) -> _Record:
    ends = [start]

    def lines() -> Iterator[str]:
        for match in _LINE.finditer(head, start):
            ends.append(match.end())
            yield match[0].decode(errors="replace")

    try:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
        cells = next(csv.reader(lines(), delimiter=delimiter, quotechar=quote or None, quoting=quoting))
    except csv.Error:  # A title can open a quote and never close it.
        cells = []
    return _Record(delimiter, cells, line, line + len(ends) - 1, start, ends[-1])


def _layout(
    head: bytes,
    location: str,
    header: _Record,
    above: Sequence[_Record],
    below: Iterable[list[str]],
    read: ReadOptions,
    keys: Sequence[str],
) -> CsvLayout:
    place = f"{location}, line {header.line}"
    if header.end == MAX_HEAD_BYTES:
        raise header_too_far(location)
    require_utf8(head[: header.end], location, 1)
    text = head[header.start : header.end]
    refuse_rows_in_header(text, header.delimiter, read, place)
    alike = (record.cells for record in above if record.delimiter == header.delimiter)
    odd_rows = _mostly_odd_ends(head[header.end :], header.delimiter, read.quote_character)
    return CsvLayout(
        delimiter=header.delimiter,
        columns=name_columns(header.cells, place),
        data_offset=header.end,
        data_line=header.next_line,
        odd_line_ends=text.endswith((b"\r", b"\r\r\n")) or odd_rows,
        warnings=doubts_about_header(place, alike, header.cells, below, keys),
        quote=read.quote_character,
        quote_is_assumed=read.quote is None,
        titles=title_notes(_titles(head[: header.start], location)),
    )


def _titles(text: bytes, location: str) -> Iterator[tuple[Place, str]]:
    for number, line in enumerate(_LINE.finditer(text), 1):
        if line[0].strip(b" \t\r\n,;|") and not (number == 1 and _SEP_LINE.match(text)):
            yield Place(location, number), line[0].rstrip(b"\r\n").decode()


def _mostly_odd_ends(rows: bytes, delimiter: str, quote: str) -> bool:
    """Whether most rows end in CR or CR CR LF. The header's end does not tell, if another program wrote it."""
    if b"\r" not in rows:
        return False
    data = np.frombuffer(rows, np.uint8)
    quoted = inside_quotes(data, delimiter, quote)
    bare = rows if quoted is None else data[~quoted].tobytes()
    return 2 * (bare.count(b"\r") - bare.count(b"\r\n")) > bare.count(b"\n")


def _no_header(location: str, passed: Sequence[_Record], keys: Sequence[str]) -> BadInput:
    # Only the first row of full width is searched for a near name: those below it hold values.
    widths = [sum(map(bool, record.cells)) for record in passed]
    usual_width = max(widths, key=widths.count)
    first_full = next(record for record, width in zip(passed, widths, strict=True) if width >= usual_width)
    likely = min([first_full, *passed], key=lambda record: len(missing_keys(record.cells, keys)))
    if not keys:
        return BadInput(f"{location}: no line looks like a header. Set `header_row`.")
    advice = "Check the key's name, and this side's `delimiter`, `quote` and `header_row`."
    return no_key_column(location, likely.cells, keys, advice)


def _with_plain_line_ends(rows: io.RawIOBase, layout: CsvLayout) -> Iterator[bytes]:
    """Ends each record in LF, and leaves the line breaks inside quoted cells as they are."""
    separator, mark = re.escape(layout.delimiter.encode()), re.escape(layout.quote.encode())
    quoted = rb"(?:%s%s%s|(?!%s))" % (mark, rest_of_quoted(layout.quote), mark, mark) if mark else b""
    cell = quoted + rb"[^\r\n" + separator + rb"]*+"
    # The lookahead waits for the next chunk to show whether a CR is the whole line end.
    record = re.compile(rb"(" + cell + rb"(?:" + separator + cell + rb")*+)(?:\r{0,2}\n|\r(?=[^\r]|\r.))", re.DOTALL)
    rest = b""
    for chunk in chunks_of(rows):
        rest, position, lines = rest + chunk, 0, []
        while match := record.match(rest, position):
            lines.append(match[1] + b"\n")
            position = match.end()
        rest = rest[position:]
        if len(rest) > MAX_ROW_BYTES:  # The reader refuses it, and names its line.
            lines.append(rest)
            rest = b""
        yield b"".join(lines)
    yield rest.rstrip(b"\r") + b"\n" if rest.endswith(b"\r") else rest
