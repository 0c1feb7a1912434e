"""Finds signs that a CSV file, though valid, is not read as its writer meant: a repeated header, or a stray quote."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.formats.columnar.vectors import Bytes, Indices, Mask, byte_set, gather, matching, spans, take, text_array
from tieout.formats.csv.cells import LINE_FEED, RETURN, cells_of
from tieout.formats.header_names import blank_column

CTRL_Z_IN_A_CELL = (
    "the line ends in a Ctrl-Z (byte 0x1A), which is read as part of a cell. If it is DOS's mark for the end of a "
    "file, remove it, or set `skip_last` if it has a line of its own."
)
SWALLOWED_ROWS = (
    "a quoted cell holds lines that look like whole rows, and they are read as that one cell. "
    """If quotes are plain text in this file, set quote = "none". If the cell is right, set quote = '"' to confirm."""
)
STRAY_QUOTE = (
    "a quote opens a cell and closes in the middle of one on a later line, so several rows may be run together"
)
ESCAPED_QUOTE = (
    "a quoted cell has a backslash before a quote, and is read as it stands. "
    "If backslashes escape quotes in this file, as Spark and MySQL write them, set escape = '\\'."
)
NEEDLESS_ESCAPE = (
    "`escape` stands before a letter or digit that needs none, and is dropped. If it is plain text there, the value "
    "is misread. Leave out `escape`, or have the file written with every one of those doubled."
)
UNQUOTED_ESCAPE = (
    "a cell with no quotes has an `escape` in it. If that is plain text there, as Spark writes it, the value is "
    """misread: have every cell quoted. If none ever is, set quote = "none". Or set quote = '"' to confirm."""
)
TEXT_LIKE_NULL = (
    "a cell holds the text that dumps write for null, in escaped form. It keeps its escapes, so that it is never "
    "taken for null, and so it differs from the same text in another layout."
)

_MARK = "\N{BYTE ORDER MARK}"
_PUNCTUATION = ",; "
_SPACES = byte_set(b" \r\n")
_IDENTIFIER = r'^[^\s"]*\d[^\s"]*$'


def repeated_headers(records: pa.Array, delimiter: str, columns: Sequence[str]) -> Indices:
    """The indices of the records, in standard CSV, whose cells are the header's names in any order.

    Length and first letter rule out nearly all rows before any cell is cut.
    """
    names = ["" if name == blank_column(number) else name for number, name in enumerate(columns, 1)]
    data, offsets = spans(records)
    spare = np.diff(offsets) - len((delimiter.join(names) + "\n").encode())
    rows = np.flatnonzero((spare >= 0) & (spare <= 2 * len(names) + len(_MARK.encode())))
    first_letters = byte_set(bytes((name or delimiter).encode()[0] for name in (*names, _MARK, '"')))
    rows = rows[first_letters[data[offsets[rows] + (data[offsets[rows]] == ord('"'))]]]
    if not names or not len(rows):
        return np.zeros(0, np.int64)
    distinct = list(dict.fromkeys(names))
    spellings = text_array(form % name for form in ("%s", _MARK + "%s", _MARK + '"%s"') for name in distinct)
    found = pc.index_in(cells_of(take(records, rows), delimiter), spellings).fill_null(-1).to_numpy()
    codes = np.where(found < 0, found, found % len(distinct)).reshape(len(rows), -1)
    code_of = {name: code for code, name in enumerate(distinct)}
    repeats: Indices = rows[(np.sort(codes) == sorted(code_of[name] for name in names)).all(axis=1)]
    return repeats


def swallowing_rows(data: Bytes, inside: Mask, delimiter: str, width: int, odd_line_ends: bool) -> Indices:
    """Where the records start that would be several rows of `width` cells if their quotes were plain text.

    That holds for at least two of such a record's lines, and for at least half. An address can have the right number
    of commas too, so with a delimiter that is also punctuation, the lines must not read like prose: most delimiters
    in the quotes have no space after them, and where the first line starts with an identifier, the others do too.
    """
    breaks = data == LINE_FEED
    if odd_line_ends:
        breaks[:-1] |= (data[:-1] == RETURN) > breaks[1:]
    ends = np.flatnonzero(breaks)
    starts = np.append(0, ends[:-1] + 1)
    opens_record = np.append(True, ~inside[ends[:-1]])
    records, first_lines = np.cumsum(opens_record) - 1, np.flatnonzero(opens_record)

    def count_by_record(lines: Indices | Mask) -> Indices:
        return np.bincount(records[lines], minlength=len(first_lines))

    delimiters = np.flatnonzero(data == ord(delimiter))
    before = np.searchsorted(delimiters, starts)
    filled = ends - starts > (data[starts] == RETURN)
    like_rows = filled & (np.diff(before, append=len(delimiters)) == width - 1)
    suspects = count_by_record(like_rows) > 1
    if suspects.any() and width > 1 and delimiter in _PUNCTUATION:
        quoted = delimiters[inside[delimiters]]
        lines = np.searchsorted(ends, quoted)
        suspects &= 2 * count_by_record(lines[_SPACES[data[quoted + 1]]]) <= count_by_record(lines)
        lines = np.flatnonzero(suspects[records])
        first_cell_ends = np.minimum(np.append(delimiters, len(data))[before[lines]], ends[lines])
        identified = np.zeros(len(ends), np.bool_)
        identified[lines] = matching(gather(data, starts[lines], first_cell_ends), _IDENTIFIER)
        like_rows &= identified >= identified[first_lines][records]
    found = count_by_record(like_rows)
    return starts[first_lines[suspects & (found > 1) & (2 * found >= count_by_record(filled))]]
