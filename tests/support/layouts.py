"""Seeded rows of awkward text, and plain-Python writers of the layouts that are not ordinary CSV."""

from dataclasses import dataclass

NAMES = ["k", "v", "w"]
AWKWARD = [
    *("plain", 'a "b", c', '"quoted"', '"', "a|b~|~c", "a\tb", "two\nlines", "two\r\nlines", "ends in\r", "\n"),
    *("C:\\new\\table", "ends in\\", '\\"', "\\.", "N", " padded ", "Zoë 😀", "\b\f\v\x1a", "it's", ""),
]
"""Texts for a real program to export."""
_PIECES = [*"aNn0 ,;|~§é😀\t\n\r\0\\\"'^", "~|~", "||", "\r\n", "word"]
_LETTERS = {"\n": "n", "\r": "r", "\t": "t", "\0": "0"}


@dataclass
class Written:
    text: str
    read: dict
    rows: list
    """Each as a dict."""
    bad_lines: dict
    """The text of each line that is no row, by its number."""


def written(rng, count=40):
    """A file in a random layout, with blank lines and broken rows among its own."""
    read, line_of = _fixed(rng) if rng.random() < 0.25 else _delimited(rng)
    end, text, rows, bad_lines = rng.choice(["\n", "\n", "\r\n"]), "", [], {}
    if "widths" not in read and rng.random() < 0.5:
        read["columns"] = NAMES
    if not read.keys() & {"widths", "columns"} or rng.random() < 0.3:
        text = f"A title{end}{line_of(NAMES)[0].removesuffix(read.get('delimiter', ''))}{end}"
        read["header_row"] = 2
    for number in range(count):
        line = text.count("\n") + 1
        if number > 3 and rng.random() < 0.1:
            bad_lines[line] = "broken"
            text += f"broken{end}{end}"
            continue
        record, cells = line_of([f"{number}{_text(rng, 1)}", _text(rng), _text(rng)])
        rows.append(dict(zip(NAMES, cells, strict=True)))
        text += record + end
    return Written(text, read, rows, bad_lines)


def _text(rng, most=4):
    text = "".join(rng.choices(_PIECES, k=rng.randint(0, most)))
    return "" if text.strip("\\^") == "N" else text  # Such a cell keeps its escapes.


def _fixed(rng):
    widths = dict(zip(NAMES, (7, rng.randint(1, 9), rng.randint(1, 70)), strict=True))

    def line_of(cells):
        cells = [it.replace("\n", "").replace("\r", "")[:n] for it, n in zip(cells, widths.values(), strict=True)]
        pad = rng.choice([str.ljust, str.rjust, str.center])
        return "".join(map(pad, cells, widths.values())), [cell.strip(" ") for cell in cells]

    return {"widths": widths}, line_of


def _delimited(rng):
    delimiter = rng.choice([",", "\t", "|", "~|~", "||", "§", ", ", "😀"])
    escape = rng.choice(["\\", "\\", "^", None])
    quote = rng.choice(['"', "'", "none"] if escape else ['"', "'"])
    trailing = delimiter * (rng.random() < 0.2)

    def escaped(character, is_quoted):
        if character == quote and is_quoted and (not escape or rng.random() < 0.3):
            return 2 * quote
        if escape and character in _LETTERS and rng.random() < 0.5:
            return escape + _LETTERS[character]
        needs_one = character in (escape, quote) or (not is_quoted and character in f"{delimiter}\r\n")
        return escape + character if needs_one else character

    def cell(text):
        needs_quotes = not escape and any(it in text for it in f"{delimiter}{quote}\r\n")
        mark = quote if needs_quotes or (quote != "none" and rng.random() < 0.4) else ""
        return mark + "".join(escaped(it, bool(mark)) for it in text) + mark

    read = {"delimiter": delimiter, "quote": quote} | ({"escape": escape} if escape else {})
    return read, lambda cells: (delimiter.join(map(cell, cells)) + trailing, cells)
