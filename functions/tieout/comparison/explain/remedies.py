"""The changes that might make differences vanish: an option to set, or a fault in the export to undo."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from typing import Any

from tieout.comparison.keys import SIDES
from tieout.comparison.rules import Rules
from tieout.comparison.values.amounts import read_amount
from tieout.comparison.values.kinds import Row
from tieout.comparison.values.spelling import Foreign, Notation, Respelled, moment_in, number_in, read_moment
from tieout.comparison.values.temporal import DAY, SECOND, Timestamp

NULL_WORDS = ("\\N", "NULL", "null", "Null", "(null)", "<null>", "None", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "-")

_VALUES_TO_JUDGE_BY = 20
_LOOKS_LIKE_A_DATE = re.compile(r"\d{8}$|\w{1,9}[-/. ]\w{1,9}[-/., ] ?\d{2,4}\b")
_DATE_FORMATS = (
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_THOUSANDS_AND_DECIMAL = ((",", "."), (".", ","), (" ", "."), (" ", ","), ("'", "."))
_NO_BREAK_SPACE = re.compile("[\u00a0\u202f]")
_FROM_FULL_WIDTH = {0x3000: 0x20} | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WITH_A_UNIT = re.compile(r"([+-]?[0-9]+(?:\.[0-9]+)?)\s?(?:%|°?[^\W\d_][\w/]{0,7})")
_SERIAL_OF_1970, _LAST_SERIAL = 25_569, 2_958_465

Mend = Callable[[Any], Any]


@dataclass(frozen=True)
class Remedy:
    """A change to try, with the words for the cause that it removes and for how to set it."""

    cause: str
    advice: str = ""
    """The options to set. Empty if no option helps."""
    options: dict[str, Any] = field(default_factory=dict)
    notations: dict[str, dict[str, Any]] = field(default_factory=dict)
    mends: dict[str, Mend] = field(default_factory=dict)
    """By side, what to do to each value, where no option does it."""
    is_likely: bool = False
    """Whether the look of the values alone suggests it."""

    def applied_to(self, rules: Rules) -> Rules:
        a, b = (replace(old, **self.notations.get(side, {})) for side, old in zip(SIDES, rules.notations, strict=True))
        return Rules(rules.options.model_copy(update=self.options | {"items": False}), a, b, rules.keys.columns)

    def mended(self, row: Row, side: str) -> Row:
        return {name: self.mends[side](value) for name, value in row.items()} if side in self.mends else row

    def way_to(self, aim: str) -> str:
        return f"To {aim}, set {self.advice}." if self.advice else "No option allows for that, so correct the export."


TRIM = Remedy("outer spaces", "trim = true (--trim)", {"trim": True})
IGNORE_CASE = Remedy("upper and lower case", "ignore_case = true (--ignore-case)", {"ignore_case": True})
FUZZY = Remedy("type or spelling", "fuzzy = true (--fuzzy)", {"fuzzy": True})
_TRIM_AND_IGNORE_CASE = Remedy(
    "outer spaces and case", f"{TRIM.advice} and {IGNORE_CASE.advice}", TRIM.options | IGNORE_CASE.options
)


def remedies_for(a_values: list[Any], b_values: list[Any], rules: Rules, key_fields: int = 1) -> Iterator[Remedy]:
    """Yield the remedies worth trying, the narrowest first, since the first of equally good ones is named."""
    texts = {
        side: [it for it in values if isinstance(it, str)]
        for side, values in zip(SIDES, (a_values, b_values), strict=True)
    }
    foreign = [text for side in SIDES for text in texts[side] if not text.isascii()]
    padded = any(_NO_BREAK_SPACE.search(text[0] + text[-1]) for text in foreign)
    yield replace(TRIM, cause="outer no-break spaces") if padded else TRIM
    yield from (IGNORE_CASE, FUZZY, _TRIM_AND_IGNORE_CASE)
    formats: dict[str, list[str]] = {}
    for side, notation in zip(SIDES, rules.notations, strict=True):
        stripped = [text.strip() for text in texts[side]]
        first = stripped[: _VALUES_TO_JUDGE_BY * key_fields]
        yield from _decimal_remedies(side, first, notation)
        formats[side] = _date_formats(first)
        yield from (_date_remedy({side: pattern}) for pattern in formats[side])
        yield from _null_remedies(side, stripped, notation)
        yield from _amount_remedies(side, stripped, notation, key_fields)
    yield from (_date_remedy({"a": a, "b": b}) for a in formats["a"] for b in formats["b"] if a != b)
    yield from _faults_of_characters(foreign, len(a_values) // key_fields)
    for side, values, others in (("a", a_values, b_values), ("b", b_values, a_values)):
        count = _VALUES_TO_JUDGE_BY * key_fields
        yield from _faults_of_cells(side, values[:count], others[:count], key_fields)


def _decimal_remedies(side: str, texts: Sequence[str], notation: Notation) -> Iterator[Remedy]:
    if notation.decimal == ".":
        mark, helps = ",", any("," in text for text in texts)
    else:
        mark, helps = ".", any(isinstance(notation.spelling.respell(text), Foreign) for text in texts)
    if helps and mark != notation.thousands:
        advice = f'decimal = "{mark}" on {side.upper()} (--decimal {side}={mark})'
        yield Remedy("the decimal mark", advice, notations={side: {"decimal": mark}})


def _date_formats(texts: Sequence[str]) -> list[str]:
    texts = [text for text in texts if _LOOKS_LIKE_A_DATE.match(text) and not read_moment(text)]
    clocks = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p") if any(":" in text for text in texts) else ("",)
    notations = (Notation(date_format=day + clock) for day in _DATE_FORMATS for clock in clocks)
    return [str(it.date_format) for it in notations if any(it.respell(text) != text for text in texts)]


def _date_remedy(formats: dict[str, str]) -> Remedy:
    advice = (f'date_format = "{it}" on {side.upper()} (--date-format "{side}={it}")' for side, it in formats.items())
    notations = {side: {"date_format": pattern} for side, pattern in formats.items()}
    return Remedy("how dates are written", " and ".join(advice), notations=notations)


def _null_remedies(side: str, texts: Sequence[str], notation: Notation) -> Iterator[Remedy]:
    """Only words from a fixed list are suggested, so that the advice gives away no row's value."""
    if found := set(NULL_WORDS).intersection(texts) - notation.null:
        words = sorted(found | notation.null)
        listed, flags = ", ".join(f"'{it}'" for it in words), " ".join(f"--null '{side}={it}'" for it in words)
        advice = f"null = [{listed}] on {side.upper()} ({flags})"
        yield Remedy("how null is written", advice, notations={side: {"null": frozenset(words)}})


def _amount_remedies(side: str, texts: Sequence[str], notation: Notation, key_fields: int) -> Iterator[Remedy]:
    unread = [text for text in texts if len(text) < 100 and not text.isalnum()]
    for thousands, decimal in _THOUSANDS_AND_DECIMAL:
        amounts = [text for text in unread if read_amount(text, thousands, decimal)]
        if not amounts or (thousands, decimal) == (notation.thousands, notation.decimal):
            continue
        flag = {" ": f"{side}=space", "'": f'"{side}=\'"'}.get(thousands, f"{side}={thousands}")
        settings, flags = f'thousands = "{thousands}"', f"--thousands {flag}"
        if decimal != notation.decimal:
            settings, flags = f'{settings} and decimal = "{decimal}"', f"{flags} --decimal {side}={decimal}"
        cause = "how amounts are written"
        if any("\u2212" in text for text in amounts):
            cause += " with the Unicode minus sign"
        elif any(map(_NO_BREAK_SPACE.search, amounts)):
            cause += " with no-break spaces"
        yield Remedy(
            cause,
            f"{settings} on {side.upper()} ({flags})",
            notations={side: {"thousands": thousands, "decimal": decimal}},
            is_likely=2 * len(amounts) * key_fields > len(texts),
        )


def _faults_of_characters(texts: Sequence[str], rows: int) -> Iterator[Remedy]:
    changes: dict[str, Callable[[str], str]] = {
        "no-break spaces": partial(_NO_BREAK_SPACE.sub, " "),
        "full-width characters": lambda text: text.translate(_FROM_FULL_WIDTH),
        "the Unicode minus sign": lambda text: text.replace("\u2212", "-"),
        "composed and decomposed accents": partial(unicodedata.normalize, "NFC"),
    }
    for cause, change in changes.items():
        if count := sum(change(text) != text for text in texts):
            yield Remedy(cause, mends=dict.fromkeys(SIDES, partial(_changed, change)), is_likely=2 * count > rows)


def _changed(change: Callable[[str], str], value: Any) -> Any:
    return type(value)(change(value)) if isinstance(value, str) else value


def _faults_of_cells(side: str, values: Sequence[Any], others: Sequence[Any], key_fields: int) -> Iterator[Remedy]:
    """What a spreadsheet's cell formats do to one side. A unit on both sides may be a real change, from kg to lb."""
    suspects: list[tuple[str, Mend, Callable[[Any], object]]] = [
        (f"a unit after the number on {side.upper()}", _without_unit, number_in),
        (f"dates that {side.upper()} has as a spreadsheet's serial numbers", _from_serial, moment_in),
    ]
    for cause, mend, read in suspects:
        ours, theirs = sum(mend(it) is not it for it in values), sum(read(it) is not None for it in others)
        if ours and theirs:
            is_likely = key_fields == 1 and 2 * ours > len(values) and 2 * theirs > len(others)
            yield Remedy(cause, mends={side: mend}, is_likely=is_likely and mend is _from_serial)


def _without_unit(value: Any) -> Any:
    match = _WITH_A_UNIT.fullmatch(value) if isinstance(value, str) and number_in(value) is None else None
    return Respelled.of(match[1]) if match else value


def _from_serial(value: Any) -> Any:
    days = number_in(value)
    if days is None or not days.is_finite() or not 1 <= days <= _LAST_SERIAL:
        return value
    seconds = round((days - _SERIAL_OF_1970) * Decimal(DAY // SECOND))
    return Respelled.of(str(Timestamp(seconds * SECOND)).removesuffix("T00:00:00"))
