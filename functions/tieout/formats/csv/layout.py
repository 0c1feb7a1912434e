"""Finds a CSV file's header and delimiter, from the start of the file."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import numpy as np

from tieout.comparison.notes import Notes, Place
from tieout.connectors.abilities import StoredFile
from tieout.errors import BadInput
from tieout.formats.csv.advice import doubts_about_delimiter, header_advice, layout_advice
from tieout.formats.csv.cells import STANDARD_QUOTE, inside_quotes, rest_of_quoted
from tieout.formats.csv.dialect import Dialect
from tieout.formats.csv.fixed_width import FixedWidths
from tieout.formats.csv.head import (
    LINE,
    HeadRecord,
    ends_lines_in_feeds,
    first_rows,
    read_record,
    rows_end_in_delimiter,
)
from tieout.formats.csv.header_faults import header_name_too_long, header_too_far, line_with_keys, refuse_rows_in_header
from tieout.formats.csv.headerless import doubts_about_first_row, fitting_delimiter, require_keys_among_given
from tieout.formats.dropped_lines import title_notes, without_promised_lines
from tieout.formats.guessed_headers import check_guessed_header
from tieout.formats.header_names import (
    doubts_about_header,
    missing_keys,
    name_columns,
    new_names,
    no_key_column,
    old_names,
    too_many_titles,
)
from tieout.formats.limits import MAX_HEAD_BYTES, MAX_ROW_BYTES, MAX_TITLE_ROWS
from tieout.formats.options import ReadOptions
from tieout.formats.options.layout import is_delimiter
from tieout.formats.registry import detect_format
from tieout.formats.streams import Chunks, chunks_of, closed_on_error, open_text, put_back, read_up_to, require_utf8

_DELIMITERS = ",;\t|"
_WEIGHED_BYTES, _BYTES_OF_A_PLACE = 100_000, 8
_SEARCHED_PAST_THE_LIMIT = 3 * MAX_HEAD_BYTES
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
    escape: str = ""
    keeps_returns: bool = False
    """A CR before a line's LF is part of the last cell."""
    widths: tuple[int, ...] = ()
    ragged: bool = False
    """Those of a fixed-width file, whose `delimiter` is the space that it is padded with."""
    ends_in_delimiter: bool = False
    """Each row has a delimiter after its last cell too."""
    names_are_given: bool = False
    """`columns` come from an option, and not from a header."""
    has_header: bool = True
    weight: int = 1
    """About how many times more memory the first rows take to rewrite than usual ones, so blocks must be smaller."""

    @property
    def rewriter(self) -> Dialect | FixedWidths | None:
        """What turns the rows into ordinary CSV, unless they are that."""
        if self.widths:
            return FixedWidths(self.widths, self.ragged)
        dialect = Dialect(self.delimiter, self.quote, self.escape, self.keeps_returns)
        return dialect if self.escape or dialect.is_long else None


def open_csv(
    file: StoredFile, read: ReadOptions, keys: Sequence[str], concurrency: int = 1, *, is_keyless: bool = False
) -> tuple[CsvLayout, io.RawIOBase]:
    """The file's layout, and a stream of the rows below its header, which end in LF or CRLF."""
    with closed_on_error(open_text(file, read, concurrency)) as stream:
        head = read_up_to(stream, MAX_HEAD_BYTES)
        shown = without_promised_lines(head, read, is_whole=len(head) < MAX_HEAD_BYTES)
        layout = csv_layout(shown, file.location, read, keys, partial(read_up_to, stream), is_keyless=is_keyless)
        rows = put_back(head[layout.data_offset :], stream)
        if layout.odd_line_ends:
            rows = Chunks(_with_plain_line_ends(rows, layout), rows)
        return layout, rows


def csv_layout(
    head: bytes,
    location: str,
    read: ReadOptions,
    keys: Sequence[str],
    read_on: Callable[[int], bytes],
    *,
    is_keyless: bool,
) -> CsvLayout:
    """The layout that `head`, the first MAX_HEAD_BYTES of the text, shows. `read_on` gives more, to word an error."""
    declared = None if read.widths else _SEP_LINE.match(head)
    quote = read.quote_character
    delimiters = _likely_delimiters(declared[1].decode("latin-1") if declared else "", location, read)
    if read.given_names:
        lines_above = read.header_row or int(bool(declared or read.first_line))
        return _without_header(head, location, lines_above, delimiters, read, keys)

    passed: list[HeadRecord] = []
    lines = _filled_lines(head, read.header_row, bool(declared))
    records = (_likeliest_record(head, start, line, delimiters, read, keys) for line, start in lines)
    for record in islice(records, MAX_TITLE_ROWS + 1):
        if not _missing(record, read, keys) and any(record.cells):
            below = () if read.header_row else (other.cells for other in records if other.start >= record.end)
            return _layout(
                head, location, record, passed, below, read, keys, is_guess=is_keyless and not read.header_row
            )
        passed.append(record)
        if read.header_row:
            break

    # pandas writes a table with no columns as two quotes.
    if len(head) < MAX_HEAD_BYTES and not head[declared.end() if declared else 0 :].strip(b' \t\r\n",;|'):
        return CsvLayout(delimiters[0], data_offset=len(head))
    if len(head) == MAX_HEAD_BYTES and read.header_row and read.header_row >= _line_at(head, len(head) - 1):
        raise header_too_far(location)
    if not passed and read.header_row:
        raise _blank_header_row(location, read.header_row)
    if not passed and len(head) == MAX_HEAD_BYTES:
        raise header_too_far(location)
    if not passed:
        raise BadInput(f"{location}: no line looks like a header. Check that this is the right file.")
    require_utf8(head[: passed[-1].end] if passed[-1].end < MAX_HEAD_BYTES else b"", location, 1)
    if b"\0" in head[: passed[0].end]:
        raise BadInput(f"{location}: this is not {read.encoding} text. Set this side's `encoding` or `format`.")
    if not read.header_row:
        text = head + read_on(_SEARCHED_PAST_THE_LIMIT)
        _refuse_past_limits(
            text,
            line_with_keys(text, delimiters, quote, old_names(keys, list(read.rename), read.rename)),
            passed,
            location,
        )
    raise _no_header(head, location, passed, read, keys)


def _likely_delimiters(declared: str, location: str, read: ReadOptions) -> list[str]:
    """The delimiters to try, the usual one first. `declared` is the one on a `sep=` line."""
    if read.delimiter:
        return [read.delimiter]
    taken = (read.quote_character, read.escape)
    if declared.isascii() and is_delimiter(declared) and declared not in taken:
        return [declared]
    usual = "\t" if detect_format(location, read) == "tsv" else ","
    return [it for it in dict.fromkeys(usual + _DELIMITERS) if it not in taken]


def _refuse_past_limits(text: bytes, header: range | None, passed: Sequence[HeadRecord], location: str) -> None:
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
    return sum(1 for _ in LINE.finditer(text, 0, offset + 1))


def _filled_lines(head: bytes, only: int | None, skip_first: bool) -> Iterator[tuple[int, int]]:
    for number, line in enumerate(LINE.finditer(head), 1):
        wanted = number == only if only else number > skip_first
        if wanted and line[0].strip():
            yield number, line.start()


def _likeliest_record(
    head: bytes, start: int, line: int, delimiters: Sequence[str], read: ReadOptions, keys: Sequence[str]
) -> HeadRecord:
    readings = [read_record(head, start, line, delimiter, read) for delimiter in delimiters]
    likeliest = max(readings, key=lambda reading: (-len(_missing(reading, read, keys)), len(reading.cells)))
    return replace(likeliest, is_too_long=not all(reading.cells for reading in readings))


def _missing(record: HeadRecord, read: ReadOptions, keys: Sequence[str]) -> list[str]:
    return missing_keys(new_names(record.cells, read.rename), keys)


def _layout(
    head: bytes,
    location: str,
    header: HeadRecord,
    above: Sequence[HeadRecord],
    below: Iterable[list[str]],
    read: ReadOptions,
    keys: Sequence[str],
    *,
    is_guess: bool,
) -> CsvLayout:
    place = f"{location}, line {header.line}"
    if header.end == MAX_HEAD_BYTES:
        raise header_too_far(location)
    require_utf8(head[: header.end], location, 1)
    text = head[header.start : header.end]
    refuse_rows_in_header(text, header.delimiter, read, place)
    alike = (record.cells for record in above if record.delimiter == header.delimiter)
    doubts = doubts_about_header(place, alike, header.cells, below, old_names(keys, header.cells, read.rename))
    doubts += doubts_about_delimiter(place, header, read)
    if is_guess:
        rows = (row.cells for row in first_rows(head, header.end, header.delimiter, read))
        doubts += check_guessed_header(place, header.cells, rows, read.null, " ".join(doubts))
    layout = CsvLayout(
        delimiter=header.delimiter,
        columns=name_columns(header.cells, place),
        data_offset=header.end,
        data_line=header.next_line,
        odd_line_ends=text.endswith((b"\r", b"\r\r\n")),
        warnings=doubts,
        titles=title_notes(_titles(head[: header.start], location)),
    )
    return _with_form_of_rows(layout, head, read)


def _without_header(
    head: bytes, location: str, lines_above: int, delimiters: Sequence[str], read: ReadOptions, keys: Sequence[str]
) -> CsvLayout:
    """The layout of a file whose columns an option names. Its first `lines_above` lines are no rows."""
    require_keys_among_given(location, read, keys)
    above = list(islice(LINE.finditer(head), lines_above))
    start = above[-1].end() if above else 0
    if start == MAX_HEAD_BYTES:
        raise header_too_far(location)
    if read.header_row and (len(above) < lines_above or not above[-1][0].strip()):
        raise _blank_header_row(location, read.header_row)
    require_utf8(head[:start], location, 1)
    delimiter = " " if read.widths else fitting_delimiter(head, start, delimiters, location, read)
    layout = CsvLayout(
        delimiter=delimiter,
        columns=read.given_names,
        data_offset=start,
        data_line=lines_above + 1,
        odd_line_ends=bool(above) and above[-1][0].endswith((b"\r", b"\r\r\n")),
        warnings=doubts_about_first_row(head, above[-1] if above else None, delimiter, location, read),
        titles=title_notes(_titles(head[:start], location)),
        widths=tuple((read.widths or {}).values()),
        ragged=read.ragged,
        names_are_given=True,
        has_header=read.header_row is not None,
    )
    return _with_form_of_rows(layout, head, read)


def _with_form_of_rows(layout: CsvLayout, head: bytes, read: ReadOptions) -> CsvLayout:
    """The layout with what the options and the first rows say about quotes, escapes and the ends of rows."""
    start, delimiter = layout.data_offset, layout.delimiter
    dialect = Dialect(delimiter, read.quote_character, read.escape or "")
    returns = feeds = pairs = 0
    if head.find(b"\r", start) >= 0:
        bare = _outside_cells(head[start:], dialect)
        returns, feeds, pairs = map(bare.count, (b"\r", b"\n", b"\r\n"))
    # The header's end does not tell how rows end, if another program wrote it.
    is_odd = layout.odd_line_ends or 2 * (returns - pairs) > feeds
    by_feeds = ends_lines_in_feeds(head, read)
    return replace(
        layout,
        odd_line_ends=is_odd and not by_feeds,
        quote=dialect.quote,
        quote_is_assumed=read.quote is None and not read.widths,
        escape=dialect.escape,
        keeps_returns=by_feeds and not dialect.quote and (not returns or pairs < feeds),
        ends_in_delimiter=not read.widths and rows_end_in_delimiter(head, start, delimiter, len(layout.columns), read),
        weight=_weight(head[start : start + _WEIGHED_BYTES], dialect, layout.widths),
    )


def _weight(rows: bytes, dialect: Dialect, widths: Sequence[int]) -> int:
    """Each cell and each escape has its place in several arrays, which outweigh the text where they are dense."""
    if widths:
        return 1 + _BYTES_OF_A_PLACE * len(widths) // sum(widths)
    if not dialect.escape and not dialect.is_long:
        return 1
    marks = sum(rows.count(it.encode()) for it in (dialect.delimiter, dialect.escape) if it)
    return 1 + _BYTES_OF_A_PLACE * marks // max(len(rows), 1)


def _titles(text: bytes, location: str) -> Iterator[tuple[Place, str]]:
    for number, line in enumerate(LINE.finditer(text), 1):
        if line[0].strip(b" \t\r\n,;|") and not (number == 1 and _SEP_LINE.match(text)):
            yield Place(location, number), line[0].rstrip(b"\r\n").decode()


def _outside_cells(rows: bytes, dialect: Dialect) -> bytes:
    """The text without what is quoted or escaped."""
    data = dialect.skeleton(np.frombuffer(rows, np.uint8))
    quoted = inside_quotes(data, dialect.skeleton_delimiter, dialect.quote)
    return (data if quoted is None else data[~quoted]).tobytes()


def _blank_header_row(location: str, line: int) -> BadInput:
    return BadInput(f"{location}: `header_row` is {line}, but there is no text on that line.")


def _no_header(
    head: bytes, location: str, passed: Sequence[HeadRecord], read: ReadOptions, keys: Sequence[str]
) -> BadInput:
    # Only the first row of full width is searched for a near name: those below it hold values.
    widths = [sum(map(bool, record.cells)) for record in passed]
    usual_width = max(widths, key=widths.count)
    first_full = next(record for record, width in zip(passed, widths, strict=True) if width >= usual_width)
    likely = min([first_full, *passed], key=lambda record: len(_missing(record, read, keys)))
    if not keys:
        return BadInput(f"{location}: no line looks like a header. Set `header_row`.")
    lines = [head[record.start : record.end].decode(errors="replace").rstrip("\r\n") for record in passed]
    names = new_names(likely.cells, read.rename)
    if advice := layout_advice(lines, len(likely.cells), read, keys):
        return no_key_column(location, names, keys, advice, is_sure=True)
    return no_key_column(location, names, keys, header_advice(lines[0], likely.delimiter, read))


def _with_plain_line_ends(rows: io.RawIOBase, layout: CsvLayout) -> Iterator[bytes]:
    """Ends each record in LF, and leaves the line breaks inside quoted cells as they are."""
    separator, mark = re.escape(layout.delimiter.encode()), re.escape(layout.quote.encode())
    inner, bare = rest_of_quoted(layout.quote), rb"[^\r\n%s]" % separator
    if layout.rewriter:
        escape = re.escape(layout.escape.encode())
        pair = rb"%s.|" % escape if escape else b""
        inner = rb"(?:%s[^%s%s]|%s%s)*+" % (pair, mark, escape, mark, mark)
        bare = rb"(?:%s(?!%s)[^\r\n%s])" % (pair, separator, escape)
    cell = (rb"(?:%s%s%s|(?!%s))" % (mark, inner, mark, mark) if mark else b"") + bare + rb"*+"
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
