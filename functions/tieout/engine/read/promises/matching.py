"""Matches a line, or a control file's text, to a template, and cuts out what each placeholder stands for."""

import re

from tieout.comparison.values.amounts import MARKS
from tieout.formats.options import ReadOptions
from tieout.formats.options.promises import DIGESTS, Slot, parse_template

Promised = list[tuple[Slot, str]]
"""Each placeholder of a template, with the text that stands in its place."""

_PADDING = "[ ]{0,100}"
_SIGN = "[+\N{MINUS SIGN}-]?"
_CURRENCY = r"(?:[A-Z]{0,2}[$]|[£¤¥\u20a0-\u20c0])"
# A `*` must not take the 1 of 1,002, or the 75 of 30,75.
_SPACES = f"[{MARKS[' ']}]"
_STARTS_WHOLE = rf"(?<![\d.+-])(?<!\d[,'’])(?!(?<=\d{_SPACES})\d{{3}}(?!\d))"
_ENDS_WHOLE = rf"(?![.,'’]\d)(?!{_SPACES}\d{{3}}(?!\d))"


class Matcher:
    def __init__(self, template: str, read: ReadOptions) -> None:
        pieces = parse_template(plain_lines(template))
        self.slots = [piece for piece in pieces if isinstance(piece, Slot) and piece.kind != "*"]
        runs = [""]
        for index, piece in enumerate(pieces):
            if isinstance(piece, str):
                runs[-1] += re.escape(piece)
            elif piece.kind == "*" and piece.width is None:
                runs.append("")
            else:
                before, after = pieces[index - 1] if index else "", [*pieces, ""][index + 1]
                runs[-1] += _pattern_of(piece, before, after, read)
        runs[-1] += r"[ \t]*+\Z"
        # Each `*` takes as little as it can, and never gives it up, so that many of them cannot take long.
        self._pattern = re.compile(runs[0] + "".join(f"(?>.*?{run})" for run in runs[1:]), re.DOTALL | re.ASCII)
        self._padding = " " * (1 + max((it.width or 0 for it in pieces if isinstance(it, Slot)), default=0))

    def match(self, text: str) -> Promised | None:
        """What the text promises, or None if it does not match. Spaces at its end may be missing, or extra."""
        found = self._pattern.match(text + self._padding)
        return found and [(slot, it.strip().strip('"')) for slot, it in zip(self.slots, found.groups(), strict=True)]


def plain_lines(text: str) -> str:
    """The text with LF for each line end, and with no padding at the end of a line or of the whole."""
    return "\n".join(line.rstrip(" \t") for line in re.split(r"\r*\n|\r", text.rstrip(" \t\r\n\x1a\0")))


def _pattern_of(slot: Slot, before: str | Slot, after: str | Slot, read: ReadOptions) -> str:
    follows_any_text = isinstance(before, Slot) and before.text == "*"
    if slot.kind == "*":
        return rf"[^\n]{{{slot.width}}}"
    if slot.kind in DIGESTS:
        digits = "[0-9a-fA-F]"
        ends = "" if isinstance(after, Slot) and after.text != "*" else f"(?!{digits})"
        return f"(?<!{digits})" * follows_any_text + f"({digits}{{{slot.width}}}){ends}"
    if slot.width:
        return rf"([^\n]{{{slot.width}}})"
    # Unless it is quoted, a number cannot hold the mark that separates it from the next field.
    marks = MARKS.get(read.thousands or "", "")
    separates = isinstance(after, str) and after[:1] in tuple(marks)
    quoted, bare = _number(slot, marks, read.decimal), _number(slot, "" if separates else marks, read.decimal)
    precedes_any_text = isinstance(after, Slot) and after.text == "*"
    either = f'"{quoted}"|{_STARTS_WHOLE * follows_any_text}{bare}(?!\\d){_ENDS_WHOLE * precedes_any_text}'
    if slot.kind == "sum" and not follows_any_text and not isinstance(after, Slot):
        either += "".join(f"|{re.escape(word)}" for word in (*read.null, '""', ""))  # SQL's sum of no rows.
    return f"{_PADDING}({either}){_PADDING}"


def _number(slot: Slot, grouping_marks: str, decimal: str) -> str:
    """A pattern for the extent of a number. What it means, if anything, is for the side's notation to say."""
    whole = r"\d{1,100}" + (rf"(?:[{re.escape(grouping_marks)}]\d{{2,3}}){{0,30}}" if grouping_marks else "")
    if slot.kind != "sum":
        return rf"\+?{whole}"
    point = f"[.{decimal}]"
    digits = rf"(?:{whole}(?:{point}\d{{0,100}})?|{point}\d{{1,100}})(?:[eE][+-]?\d{{1,3}})?"
    space = f"[{MARKS[' ']}]?"
    return rf"\(?{_SIGN}(?:{_CURRENCY}{space}\(?{_SIGN})?{digits}[)-]?(?:{space}{_CURRENCY}[)-]?)?"
