"""Reads whole columns of text in a `date_format`, as `Notation.respell` does with strptime."""

import calendar
import re
from datetime import time
from functools import cache

import numpy as np

from tieout.engine.column_rules.outlines import Captures, Outlines
from tieout.engine.column_rules.time_check import DATE, NO_TIME, TIMESTAMP, UNREAD, ZONE, Times, moments_of
from tieout.formats.columnar.vectors import Indices, Mask

_WIDTHS = {"Y": 4, "j": 3, "f": 6, **dict.fromkeys("ymdHIMS", 2)}
_ALIKE = ("Yy", "mbBj", "dj", "HI")
"""Where a format has two codes for one thing, strptime's choice between them is left to it."""
_ANY_DIGIT = r"[^\x00-\x1f!-/:-\x7f]"
"""A digit, the space that may pad one, or anything outside ASCII, since strptime reads every script's digits."""
_TOO_LONG = 100


@cache
def date_format_of(text: str) -> "DateFormat":
    return DateFormat(text)


class DateFormat:
    """A format as two patterns: a loose one for all that strptime may read, and a strict one for what is read here."""

    def __init__(self, text: str) -> None:
        self._tokens: list[str] = re.findall(r"%.|\s+|.", text, re.DOTALL)
        self._codes = {token[1:] for token in self._tokens if token[0] == "%"}
        self._words = _words_of_locale()
        self._marks = {token for token in self._tokens if token in set("/-.:,_")}
        self._loose = "(?s)" + "".join(map(self._loosely, self._tokens))
        # Numbers that touch need their leading zeros, so 202632 is no date in %Y%m%d.
        joined = re.match(r"%Y(?:%[mdHIMS])+|(?:%[Ymd]){3}$|(?:%[ymdHIMS]){2,}", text)
        self._shortest = sum(_WIDTHS[code] for code in joined[0][1::2]) if joined else 1
        parts = list(map(self._strictly, range(len(self._tokens))))
        known = all(parts) and all(len(self._codes & set(alike)) < 2 for alike in _ALIKE)
        self._strict = "".join(parts) if known else None

    def may_read(self, outlines: Outlines) -> Mask:
        """True for every text that the format can read, and for few others."""
        fits: Mask = (outlines.lengths >= self._shortest) & all(map(outlines.holds, self._marks))
        return fits & outlines.matching(self._loose) if fits.any() else fits

    def read(self, outlines: Outlines) -> Times:
        """The dates and timestamps. A text is UNREAD if only strptime can tell whether it is one."""
        times = Times.none(len(outlines.texts))
        times.forms[:] = self.may_read(outlines)
        if self._strict and times.forms.any():
            found = Captures(outlines, self._strict)
            year, month, day, hour, valid = self._fields(found)
            (seconds, possible), nanos = moments_of(found, year, month, day, hour), found.nanos("f")
            if "j" in self._codes:
                seconds += (found.number("j") - 1) * 86_400
            valid &= possible
            forms = np.full(len(valid), TIMESTAMP, np.uint8)
            if "z" not in self._codes:
                forms[(seconds // 86_400 * 86_400 == seconds) & (nanos == 0)] = DATE
            # Without these codes, strptime can only cut the digits as the pattern did, and so it fails too.
            forms[~valid] = UNREAD if self._codes & set("fjz") else NO_TIME
            forms[(valid & (year < 1000)) | (outlines.lengths[found.rows] >= _TOO_LONG)] = UNREAD
            times.put(found.rows, forms, seconds, nanos)
        return times

    def _fields(self, found: Captures) -> tuple[Indices, Indices, Indices, Indices, Mask]:
        """The year, month, day and hour, and where the fields that `moments_of` does not see are valid."""
        year, month, day, hour = map(found.number, "YmdH")
        valid = np.ones(len(found.rows), np.bool_)
        if "y" in self._codes:
            year = (found.number("y") + 31) % 100 + 1969
        for code in self._codes & set("bB"):
            month = self._word(found, code) + 1
        if "j" in self._codes:
            month = day = np.ones_like(year)
            number, leap = found.number("j"), (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
            valid &= (number > 0) & (number <= 365 + leap)
        if "I" in self._codes:
            on_the_dial = found.number("I")
            valid &= (on_the_dial > 0) & (on_the_dial <= 12)
            hour = on_the_dial % 12 + (12 * self._word(found, "p") if "p" in self._codes else 0)
        for place, token in enumerate(self._tokens):
            if token.isdecimal():
                valid &= found.number(f"digit{place}") == int(token)
        return year, month, day, hour, valid

    def _word(self, found: Captures, code: str) -> Indices:
        words = self._words[code]
        return found.by_outline(code, lambda word: words.index(word.decode().lower()))

    def _loosely(self, token: str) -> str:
        if token[0] == "%" and token[1:] in _WIDTHS:
            return _ANY_DIGIT + ("{4}" if token == "%Y" else f"{{1,{_WIDTHS[token[1]]}}}")
        if token[0] == "%":
            return f"(?i:{'|'.join(self._words[token[1:]])})" if token[1:] in self._words else ".*"
        if token.isspace():
            return "[^0-9A-Za-z]+"
        return re.escape(token) if token in self._marks else "."

    def _strictly(self, place: int) -> str:
        """The pattern for one token, or nothing if only strptime can read it, as for a week's number."""
        before, token, after = ["", *self._tokens, ""][place : place + 3]
        code = token[1:] if token[0] == "%" else None
        if code in _WIDTHS:
            padded = code in ("Y", "y") or _is_number(after) or (_is_number(before) and code != "f")
            return rf"(?P<{code}>\d{{{_WIDTHS[code] if padded else 1},{_WIDTHS[code]}}})"
        if code in self._words:
            return f"(?P<{code}>(?i:{'|'.join(self._words[code])}))"
        if code == "z" and not after.strip():
            return rf"(?:Z|{ZONE}:?(?P<zone_minutes>\d\d))"
        if code is not None:
            return {"Z": "(?:UTC|GMT)", "%": "%"}.get(code, "")
        if token.isdecimal():
            return rf"(?P<digit{place}>\d)" if token.isascii() else ""
        return " +" if token.isspace() else re.escape(token)


def _is_number(token: str) -> bool:
    return token.isdecimal() or (token.startswith("%") and token[1:] in _WIDTHS)


def _words_of_locale() -> dict[str, list[str]]:
    """The words that each code reads, in order. A code is left out unless they are all ASCII letters."""
    halves = [time(hour).strftime("%p") for hour in (0, 12)]
    names = calendar.month_abbr[1:], calendar.month_name[1:], calendar.day_abbr[:], calendar.day_name[:], halves
    return {
        code: [word.lower() for word in words]
        for code, words in zip("bBaAp", names, strict=True)
        if all(word.isascii() and word.isalpha() for word in words)
    }
