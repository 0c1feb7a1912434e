"""Finds the date in a delivery's path, and turns the path into a template for every other date."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from tieout.errors import BadInput

NO_DATE = "none"

_NAMED_MONTHS = ("%d-{}-%Y", "%Y-{}-%d", "{}-%d-%Y")
_DAYS = (
    "%Y-%m-%d",
    "%d-%m-%Y",
    "%m-%d-%Y",
    *(form.format(month) for form in _NAMED_MONTHS for month in ("%b", "%B")),
)


def _spelled(forms: Sequence[str], marks: Sequence[str] = ("-", "_", ".", "/", " ", "")) -> list[str]:
    return [form.replace("-", mark) for form in forms for mark in marks]


def _unpadded(formats: Sequence[str]) -> list[str]:
    return [it.replace("%m", "%-m").replace("%d", "%-d") for it in formats if not re.search(r"%[md]%|%\w%[md]", it)]


_WHOLE_DATES = [*_spelled(_DAYS), "year=%Y/month=%m/day=%d", "%Y/%m-%d", "%Y-%m/%d", "%Y%m/%d", "%b %d, %Y"]
_FORMATS = (
    _WHOLE_DATES,
    _unpadded(_WHOLE_DATES),
    _spelled(("%y-%m-%d", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y", "%Y-%m", "%m-%Y", "%b-%Y", "%B-%Y"), ("-", "_", ".", "")),
    ["%Y/%m", "year=%Y/month=%m"],
)
"""The formats of one group are tried only if those before it find nothing."""
_CODES = {
    "%Y": r"(?:19[7-9]|20\d)\d",
    **dict.fromkeys(("%y", "%m", "%d"), r"\d\d"),
    **dict.fromkeys(("%-m", "%-d"), r"[1-9]\d?"),
    "%j": r"\d{3}",
    "%b": "[A-Za-z]{3}",
    "%B": "[A-Za-z]{3,9}",
}
_CLOCK = r"(?:[01]\d|2[0-3])[-:._]?[0-5]\d(?:[-:._]?[0-5]\d(?:\.?\d{3}){0,2})?(?!\d)"
_TIME_AFTER = re.compile(rf"[-_T .]?({_CLOCK})")
_SERIAL = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-f]*\d)[0-9a-f]{8,}|\d{5,}")
_FOLDERS_OF_A_DATE = (
    *("%Y/%m", "%Y/%B", "%Y/%b", "year=%Y/month=%m", "year=%Y/month=%-m"),
    *("%Y-%m", "%Y_%m", "%Y%m", "year=%Y", "%Y"),
)
_FARTHEST_OFFSET = 31


class AmbiguousDate(BadInput):
    def __init__(self, text: str, readings: dict[str, date]) -> None:
        super().__init__(f'"{text}" can be read as a date in {len(readings)} ways.')
        self.readings = readings
        """The date that each format gives."""


@dataclass(frozen=True)
class _DateSpan:
    start: int
    end: int
    format: str
    day: date


@dataclass(frozen=True)
class DatedPath:
    template: str
    day: date | None = None
    format: str = ""
    has_time: bool = False
    """Whether a time of day follows the date, for which the template has wildcards."""
    notes: tuple[str, ...] = ()

    @property
    def is_monthly(self) -> bool:
        return self.day is not None and not re.search("%-?[dj]", self.format)


def has_date(name: str) -> bool:
    """Whether a folder's name is, or holds, a date or a part of one."""
    return bool(re.fullmatch(r"(\w+=)?\d{1,4}", name) or next(_spans(name, _WHOLE_DATES + _FORMATS[2]), None))


def dated(
    path: str, given: str | None, today: date, literal: Callable[[str], str], *, any_time: bool = True
) -> DatedPath:
    """`given` is the date's format, if the user gave one. `literal` escapes what is to stay as it is."""
    spans = [] if given == NO_DATE else _dates_in(path, given, today)
    if not spans:
        return DatedPath(_fixed(path, literal))
    own = max(spans, key=lambda span: (span.day, span.start))
    places: list[tuple[int, int, str]] = []
    notes, has_time = [], False
    for span in spans:
        text, offset = path[span.start : span.end], (span.day - own.day).days
        if offset < -_FARTHEST_OFFSET:
            notes.append(f'"{text}" is far from the other date in the path, so it is taken to stay the same.')
            continue
        if offset:
            notes.append(f'"{text}" is taken to be always {-offset} day{"s" * (offset < -1)} before the other date.')
        places.append((span.start, span.end, _placeholder(span.format, offset)))
        clock = _TIME_AFTER.match(path, span.end)
        if clock and any_time and not any(it.start < clock.end() and clock.start(1) < it.end for it in spans):
            places.append((clock.start(1), clock.end(), re.sub(r"\d", "?", clock[1])))
            has_time = True
    for form in _FOLDERS_OF_A_DATE:
        for found in re.finditer(rf"(?<![^/]){re.escape(own.day.strftime(form))}(?=/)", path):
            if not any(start < found.end() and found.start() < end for start, end, _ in places):
                places.append((*found.span(), _placeholder(form)))
    last = max(*(end for _, end, _ in places), spans[-1].end)
    for serial in _SERIAL.findall(path, last):
        notes.append(f'"{serial}" is taken to be the same in every delivery. If it is not, write * in its place.')
    template, position = "", 0
    for start, end, text in sorted(places):
        template, position = template + _fixed(path[position:start], literal) + text, end
    return DatedPath(template + _fixed(path[position:], literal), own.day, own.format, has_time, tuple(notes))


def _dates_in(path: str, given: str | None, today: date) -> list[_DateSpan]:
    """The dates in a path, none overlapping another. Raises AmbiguousDate if one has several readings."""
    found = list(_spans(path, [_checked(given)])) if given else []
    if given and not found:
        raise BadInput(f'{path}: no date in this path is written as "{given}". Check --dated-as.')
    for formats in _FORMATS[:1] if given else _FORMATS:
        # A short run of digits that would be a date to come is more likely an id.
        some = [it for it in _spans(path, formats) if formats is _WHOLE_DATES or it.day <= today]
        found += (it for it in some if not any(_overlap(it, known) for known in found[:] if known.format == given))
        if found:
            break
    spans: list[_DateSpan] = []
    for span in sorted(found, key=lambda it: (it.start, -it.end)):
        if not (spans and _overlap(span, spans[-1])):
            spans.append(span)
        elif (span.start, span.end) == (spans[-1].start, spans[-1].end):
            rivals = {it.format: it.day for it in found if (it.start, it.end) == (span.start, span.end)}
            raise AmbiguousDate(path[span.start : span.end], rivals)
    for span in spans:
        if span.day.strftime(span.format) != (text := path[span.start : span.end]):
            raise BadInput(
                f'{path}: a pipeline would write "{text}" as "{span.day.strftime(span.format)}", and so not find this '
                f"file. Have the deliveries named so, or write the path with wildcards and --dated-as {NO_DATE}."
            )
    return spans


def _overlap(x: _DateSpan, y: _DateSpan) -> bool:
    return x.start < y.end and y.start < x.end


def _spans(path: str, formats: Sequence[str]) -> Iterator[_DateSpan]:
    for form in formats:
        pattern = "".join(_CODES.get(piece) or re.escape(piece) for piece in re.split(r"(%-?.)", form))
        before = r"(?<![A-Za-z])" if form.startswith(("%b", "%B")) else r"(?<!\d)"
        after = rf"(?:(?!\d)|(?={_CLOCK}))" if form == "%Y%m%d" else r"(?!\d)"
        for found in re.finditer(rf"{before}(?=({pattern}){after})", path, re.ASCII):
            with suppress(ValueError):
                day = datetime.strptime(found[1], form.replace("%-", "%")).date()  # noqa: DTZ007 (only its date is used)
                yield _DateSpan(*found.span(1), form, day)


def _checked(given: str) -> str:
    codes = re.findall(r"%-?.?", given)
    parts = [code[-1].lower().replace("b", "m") for code in codes]
    is_known = set(codes) <= _CODES.keys() and not re.search("[{}]", given)
    if not is_known or sorted(parts) not in (["d", "m", "y"], ["j", "y"], ["m", "y"]):
        raise BadInput(
            f'--dated-as takes a date\'s format, like %d-%m-%Y, or "{NO_DATE}". It needs a year and a month, each '
            f"once, and knows {', '.join(_CODES)}."
        )
    return given


def _placeholder(form: str, offset: int = 0) -> str:
    return f"{{date{f'{offset:+}d' * bool(offset)}{f':{form}' * (form != '%Y-%m-%d')}}}"


def _fixed(text: str, literal: Callable[[str], str]) -> str:
    return re.sub("[{}]", r"\g<0>\g<0>", literal(text))
