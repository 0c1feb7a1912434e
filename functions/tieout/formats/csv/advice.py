"""Works out from text that could not be read which option it needs. The advice never quotes a value."""

import re
from collections import Counter
from collections.abc import Sequence

from tieout.errors import BadInput
from tieout.formats.columnar.vectors import Bytes
from tieout.formats.csv.cells import QUOTE_ADVICE, inside_quotes
from tieout.formats.csv.dialect import Dialect
from tieout.formats.csv.head import HeadRecord
from tieout.formats.header_names import missing_keys, new_names
from tieout.formats.options import ReadOptions
from tieout.formats.text_chunks import OPEN_QUOTE

CTRL_Z = "\x1a"

_CTRL_Z_ADVICE = "DOS marks the end of a file so. If the mark has a line of its own, `skip_last` drops it."
_ESCAPE_ADVICE = "If backslashes escape characters in this file, as in a database's dump, set escape = '\\'."
_CLOUD_SQL_ADVICE = (
    'If this is an export of Google Cloud SQL for MySQL, the cause is that it writes null as "N, with a lone quote. '
    "Export it with a backslash as the escape character, and set escape = '\\' and null = '\\N'."
)
_HEADERLESS_ADVICE = (
    "Check `columns` and `delimiter`, or set `widths` if it is fixed-width, or `header_row` for titles."
)
_PUNCTUATION = re.compile(r"""[^\w\s"']+""")
_LONGEST_LOOKED_AT = 10_000


def row_advice(delimiter: str, quote: str, escape: str, names_are_given: bool, record: str) -> str:
    """Advice for a failed row, if its text shows the sign of another layout."""
    if record.endswith(CTRL_Z):
        return _CTRL_Z_ADVICE
    cells = delimiter + record.replace("\r\n", "\n").replace("\n", delimiter) + delimiter
    if quote and f"{delimiter}{quote}N{delimiter}" in cells:
        return _CLOUD_SQL_ADVICE
    if not escape and any(f"\\{mark}" in cells for mark in (delimiter, quote or delimiter)):
        return _ESCAPE_ADVICE
    if quote and delimiter + quote in delimiter + record:
        return QUOTE_ADVICE
    if any(delimiter + mark in delimiter + record for mark in "'\""):
        return "If this file's cells are quoted, set its `quote` to that character."
    return _HEADERLESS_ADVICE if names_are_given else ""


def unended_row(dialect: Dialect, record: Bytes) -> tuple[str, str]:
    """What keeps a record from ending, and advice."""
    quoted = inside_quotes(dialect.skeleton(record), dialect.skeleton_delimiter, dialect.quote)
    if dialect.escape and (quoted is None or not quoted[-1]):
        return (
            "the `escape` at the end of a line continues the row",
            "If that character is plain text, leave out `escape`.",
        )
    text = record[:_LONGEST_LOOKED_AT].tobytes().decode(errors="replace")
    return OPEN_QUOTE, row_advice(dialect.delimiter, dialect.quote, dialect.escape, False, text) or QUOTE_ADVICE


def width_advice(record: str) -> str:
    if record.endswith(CTRL_Z):
        return _CTRL_Z_ADVICE
    return (
        "`widths` count characters, not bytes, and must cover each whole line with its padding. "
        "If trailing spaces were trimmed, set `ragged` to true. "
        "If the first line is a header, set `header_row`."
    )


def layout_advice(lines: Sequence[str], cells: int, read: ReadOptions, keys: Sequence[str]) -> str:
    """Advice for a file with no header, if its first lines show another layout. The likeliest has this many `cells`."""
    for line in lines:
        for marks, _ in Counter(_PUNCTUATION.findall(line)).most_common(1):
            names = new_names([name.strip("\"'") for name in line.split(marks)], read.rename)
            if not missing_keys(names, keys):
                return _delimiter_advice(marks)
    sizes = Counter(map(len, lines))
    if cells == 1 and len(lines) > 1 and 2 * max(sizes.values()) > len(lines) and any("  " in it for it in lines):
        return "If this is a fixed-width file, set `widths`."
    return ""


def header_advice(first_line: str, delimiter: str, read: ReadOptions) -> str:
    """Advice for a file with no header that shows no other layout."""
    is_escaped = not read.escape and any(f"\\{mark}" in first_line for mark in (delimiter, '"'))
    return (
        "Check the key's name, and this side's `delimiter`, `quote` and `header_row`. If the file has no header, "
        f"set `columns`, or `widths` if it is fixed-width.{f' {_ESCAPE_ADVICE}' * is_escaped}"
    )


def doubts_about_delimiter(place: str, header: HeadRecord, read: ReadOptions) -> tuple[str, ...]:
    """A warning if every second name is the same punctuation, as when `||` or `|~|` was taken for two delimiters.

    Raises BadInput in its place where those would be columns of one name.
    """
    between, count = set(header.cells[1::2]), len(header.cells)
    if read.delimiter or len(between) != 1 or count % 2 == 0:
        return ()
    (inner,) = between
    if not (_PUNCTUATION.fullmatch(inner) or (not inner and header.delimiter == "|")):
        return ()
    marks = header.delimiter + inner + header.delimiter
    message = f"{place}: every second column has no name. {_delimiter_advice(marks)}"
    if inner and count > 3:
        raise BadInput(message)
    return (message,)


def _delimiter_advice(marks: str) -> str:
    return f"If the cells are separated by {marks!r}, set `delimiter` to that."
