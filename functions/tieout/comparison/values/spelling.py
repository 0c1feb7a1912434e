"""Reads numbers, booleans, times and JSON from text. Each `read_` function returns None if the text is not one."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal, InvalidOperation
from functools import cached_property, lru_cache
from typing import Any

from tieout.comparison.values.amounts import read_amount
from tieout.comparison.values.json_text import document_of, parse_json
from tieout.comparison.values.kinds import MISSING, Cell, Kind, as_decimal, kind_of
from tieout.comparison.values.temporal import DAY, SECOND, FarDate, TimeOfDay, Timestamp, as_nanos, date_of, time_at
from tieout.comparison.values.zones import MOST_SECONDS, offset_at

NUMBER = r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?|nan)"
COMMA_NUMBER = r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?"
GROUPED = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
"""Matches text like 1.750 and 1,750, whose mark is a decimal one on one side and may group thousands on the other."""

_NUMBER = re.compile(NUMBER, re.ASCII | re.IGNORECASE)
_COMMA_NUMBER = re.compile(COMMA_NUMBER, re.ASCII)
_MOMENT = re.compile(
    r"(\d{4}|[1-9]\d{4,6}|[+-]\d{4,20})-(\d\d)-(\d\d)"
    r"(?:[T ](\d\d:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)[.,](\d{1,9}))?(Z| UTC|[+-]\d\d(?::\d\d:\d\d|:?\d\d)?)?)?( BC)?",
    re.ASCII | re.IGNORECASE,
)
_TIME = re.compile(r"-?\d{2,}:.*", re.ASCII)
_SPAN = re.compile(r"(?:(-?\d{1,20}) days?,? )?(-)?(\d{1,20}):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)?", re.ASCII)
_JOINED_CODES = re.compile(r"(?:%[YymdHIMSj]){2,}")
_CLOCK_CODES = frozenset({"%H", "%I", "%M", "%S", "%f", "%X", "%c"})
_DIGIT = re.compile("[0-9]")
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def read_number(text: str) -> Decimal | None:
    try:
        return Decimal(text) if _NUMBER.fullmatch(text) else None
    except InvalidOperation:
        return None


def read_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.lower()) if len(text) <= len("false") else None


def read_moment(text: str) -> date | FarDate | Timestamp | None:
    match = _MOMENT.fullmatch(text)
    if not match:
        return None
    year, month, day_of_month, clock, fraction, zone, era = match.groups("")
    if era and (not year.isdigit() or not int(year)):
        return None
    try:
        day = date_of(1 - int(year) if era else int(year), int(month), int(day_of_month))
        if not clock:
            return day
        since_midnight = as_nanos(datetime.fromisoformat(f"1970-01-01T{clock}{zone.upper().removesuffix(' UTC')}"))
    except ValueError:
        return None
    return Timestamp(as_nanos(day) + since_midnight + int(fraction.ljust(9, "0")))


def read_span(text: str) -> int | None:
    """The nanoseconds in a time of day, or in a duration like "2 days, 1:30:00"."""
    match = _SPAN.fullmatch(text)
    if not match:
        return None
    days, sign, hours, minutes, seconds, fraction = match.groups("0")
    clock = (int(hours) * 3600 + int(minutes) * 60 + int(seconds)) * SECOND + int(fraction.ljust(9, "0"))
    return int(days) * DAY + (-clock if sign == "-" else clock)


def read_time(text: str) -> time | TimeOfDay | None:
    nanos = read_span(text) if _TIME.fullmatch(text) else None
    return None if nanos is None else time_at(nanos)


def read_structure(text: str) -> Any:
    try:
        return parse_json(text) if text.lstrip().startswith(("{", "[")) else None
    except ValueError:
        return None


def number_in(value: Any) -> Decimal | None:
    """The number that a value is or spells."""
    if isinstance(value, str):
        return None if isinstance(value, Foreign) else read_number(value)
    return as_decimal(value) if kind_of(value) is Kind.NUMBER else None


def moment_in(value: Any) -> int | None:
    """The nanoseconds since 1970 of the timestamp or date that a value is or spells."""
    if isinstance(value, str) and not isinstance(value, Foreign):
        value = read_moment(value)
    return as_nanos(value) if kind_of(value) in (Kind.TIMESTAMP, Kind.DATE) else None


def day_meets_instant(x: Any, y: Any) -> bool:
    """Whether one value is or spells a date, and the other a timestamp."""
    if isinstance(x, str) and isinstance(y, str) and (":" in x) == (":" in y):
        return False
    kinds = {kind_of(read_moment(it) if isinstance(it, str) else it) for it in (x, y)}
    return kinds == {Kind.DATE, Kind.TIMESTAMP}


def span_in(value: Any) -> int | None:
    """The nanoseconds of the time of day or duration that a value is or spells."""
    if isinstance(value, str):
        return read_span(value)
    return as_nanos(value) if kind_of(value) in (Kind.TIME, Kind.DURATION) else None


class Respelled(Cell):
    """A number or a date that its side's notation has turned into the standard spelling."""

    original = ""
    """What it was. Where that could be another value on the other side, this is the standard spelling again."""
    currency = ""

    @classmethod
    def of(cls, standard: str, original: str | None = None, currency: str = "") -> "Respelled":
        respelled = cls(standard)
        respelled.original, respelled.currency = original or standard, currency
        return respelled


def currency_of(value: Any) -> str:
    return value.currency if isinstance(value, Respelled) else ""


class Foreign(str):
    """Text that its side's notation leaves with no value as a number or a date, so that it is just text.

    1.750 is no number where the decimal mark is a comma, and a local time that happened twice is no instant.
    """

    __slots__ = ()


@dataclass(frozen=True)
class Notation:
    """How one side writes numbers, dates and nothing. Only `of_field` gives a notation that scales."""

    decimal: str = "."
    date_format: str | None = None
    thousands: str | None = None
    timezone: str | None = None
    null: frozenset[str] = frozenset()
    scales: frozenset[tuple[str, Decimal]] = frozenset()
    """The side's fields that are scaled, each with its factor."""
    factor: Decimal | None = None

    def of_field(self, name: str) -> "Notation":
        return replace(self, scales=frozenset(), factor=dict(self.scales).get(name)) if self.scales else self

    @cached_property
    def is_standard(self) -> bool:
        return self.decimal == "." and not (self.date_format or self.thousands or self.null or self.converts)

    @property
    def converts(self) -> bool:
        """Whether it changes values, typed ones too, and not just their spelling."""
        return bool(self.timezone or self.factor)

    @property
    def spelling(self) -> "Notation":
        """Just the part that reads numbers and dates from text."""
        return Notation(self.decimal, self.date_format, self.thousands)

    @property
    def reads_iso_dates(self) -> bool:
        """Whether ISO 8601 dates are read besides `date_format`, which is one for all of a side's fields.

        They are, unless the format looks like ISO 8601 with the day and month swapped.
        """
        return not (self.date_format or "").startswith("%Y-%d-%m")

    @property
    def may_change_json(self) -> bool:
        """Whether text that is valid JSON, or a PostgreSQL array, may mean something other than what it holds."""
        is_json = any(it.lstrip().startswith(("[", "{")) or document_of(it).value is not MISSING for it in self.null)
        return bool(self.factor) or is_json or any(bracket in (self.date_format or "") for bracket in "[{")

    @property
    def format_has_clock(self) -> bool:
        return not _CLOCK_CODES.isdisjoint(re.findall("%.", self.date_format or ""))

    @property
    def format_has_zone(self) -> bool:
        codes = re.findall("%.", self.date_format or "")
        return "%z" in codes or "%Z" in codes or (self.date_format or "").endswith(("Z", "UTC", "GMT"))

    def read(self, value: Any) -> Any:
        """Any value as this notation means it."""
        if isinstance(value, str):
            return self.respell(value)
        if self.factor and kind_of(value) is Kind.NUMBER:
            return _EXACT.multiply(as_decimal(value), self.factor)
        if self.timezone and kind_of(value) is Kind.TIMESTAMP:
            is_local = not (value.utc if isinstance(value, Timestamp) else value.tzinfo)
            return _instant(as_nanos(value), self.timezone) if is_local else value
        return value

    def respell(self, text: str) -> str:
        """The text as Respelled if it is in this notation, as Foreign if this notation rules it out, or as it is."""
        if text in self.null:
            return Cell()
        read = self._in_standard_spelling(text)
        if self.factor:
            return _scaled(read, self.factor)
        if self.timezone and (local := _local_time_in(read)):
            instant = _instant(as_nanos(local), self.timezone)
            return instant if isinstance(instant, Foreign) else Respelled.of(str(instant))
        return read

    def _in_standard_spelling(self, text: str) -> str:
        if self.decimal == "," and _COMMA_NUMBER.fullmatch(text):
            return Respelled.of(text.replace(",", "."), text)
        if self.date_format and len(text) < 100 and (moment := _parsed(text, self.date_format)):
            if not (self.timezone and self.format_has_clock):
                return Respelled.of(moment.isoformat().removesuffix("T00:00:00"), text)
            return Respelled.of(moment.isoformat() + "Z" * (self.format_has_zone and not moment.tzinfo))
        if self.thousands and (amount := read_amount(text, self.thousands, self.decimal)):
            number = re.sub(f"[^0-9{self.decimal}]", "", amount.number).replace(",", ".")
            return Respelled.of(amount.sign + number, None if amount.is_ambiguous else text, amount.currency)
        return Foreign(text) if self._rules_out(text) else text

    def _rules_out(self, text: str) -> bool:
        if self.decimal == "," and "." in text and _NUMBER.fullmatch(text):
            return True
        return not self.reads_iso_dates and read_moment(text) is not None


STANDARD = Notation()


def _scaled(text: str, factor: Decimal) -> str:
    """The product. Digits that are no number cannot be scaled, and then equal only the same under the same factor."""
    number = number_in(text)
    if number is None:
        written = text.original if isinstance(text, Respelled) else text
        return Foreign(f"{written} times {factor.normalize(_EXACT):f}") if _DIGIT.search(text) else text
    product = _EXACT.multiply(number, factor)
    return Respelled.of(f"{product:e}", currency=currency_of(text))


def _local_time_in(text: str) -> date | FarDate | Timestamp | None:
    match = None if isinstance(text, Foreign) else _MOMENT.fullmatch(text)
    return read_moment(text) if match and match[4] and not match[6] else None


def _instant(local: int, zone: str) -> Timestamp | Foreign:
    offset = offset_at(zone, local // SECOND) if abs(local // SECOND) < MOST_SECONDS else 0
    return Foreign(f"{Timestamp(local)} in {zone}") if offset is None else Timestamp(local - offset * SECOND, utc=True)


@lru_cache(maxsize=4096)
def _parsed(text: str, date_format: str) -> datetime | None:
    try:
        moment = datetime.strptime(text, date_format)  # noqa: DTZ007 (no zone means UTC)
    except ValueError:
        return None
    # Require leading zeros where numbers touch. strptime does not, and would take 202611 for 20260101.
    return None if any(moment.strftime(codes) not in text for codes in _JOINED_CODES.findall(date_format)) else moment
