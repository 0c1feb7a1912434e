"""The rules of docs/rules.md in plain, slow Python. It shares no code with tieout, so that it can judge tieout."""

import csv
import json
import re
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from uuid import UUID
from zoneinfo import ZoneInfo

OUTPUTS = ("in_a_only", "same", "different", "in_b_only")
DURATIONS = {"1h": timedelta(hours=1), "1d": timedelta(days=1)}
ABSENT = type("Absent", (), {"__repr__": lambda self: "ABSENT"})()


class Untyped(str):
    """A CSV cell."""


class Marked(Untyped):
    """A database's untyped value."""


class Dated(str):
    """SQLite's text."""


@dataclass(frozen=True)
class Json:
    """A database's JSON document."""

    text: str


@dataclass(frozen=True)
class Meant:
    """Text that a side's read options have given a value: a Fraction, or an instant."""

    value: object
    currency: str = ""
    written: str | None = None
    """The text, if that still equals it."""


@dataclass(frozen=True)
class Unclear:
    """What has no one value under a zone or a scale, and so equals only itself."""

    what: object
    under: object


class Refused(Exception):
    """Its text is a part of the message that the user should get."""


@dataclass
class Expected:
    rows: dict = field(default_factory=lambda: {name: [] for name in OUTPUTS})
    fields: Counter = field(default_factory=Counter)
    duplicate_keys: dict = field(default_factory=dict)

    @property
    def counts(self):
        return {name: len(rows) for name, rows in self.rows.items()}


def kind(value):
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return "number"
    return "text" if isinstance(value, str) else type(value).__name__


def exact(number):
    """A fraction, or a word for NaN and the infinities. A float counts as the digits that it prints as."""
    digits = Decimal(str(number))
    return Fraction(digits) if digits.is_finite() else "nan" if digits.is_nan() else str(digits)


def spelled_number(text):
    spells = re.fullmatch(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf|infinity)", text.lower())
    return exact(text) if spells else None


def spelled_boolean(text):
    return {"true": True, "1": True, "false": False, "0": False}.get(text.lower())


def spelled_json(text):
    try:
        return json.loads(text, parse_float=Decimal)
    except ValueError:
        return ABSENT


def spelled_structure(text):
    return value if isinstance(value := spelled_json(text), dict | list) else None


def spelled_array(text):
    """PostgreSQL's array literal, of one dimension or, without quotes, of two."""
    if re.fullmatch(r"\{\{[^\"]*\}\}", text):
        return [spelled_array(inner) for inner in re.findall(r"\{[^{}]*\}", text)]
    item = r'(?:"(?:[^"\\]|\\.)*"|[^\s{},"\\]+)'
    if not re.fullmatch(rf"\{{(?:{item}(?:,{item})*)?\}}", text):
        return None
    return [
        None if it.upper() == "NULL" else Untyped(next(csv.reader([it], escapechar="\\", doublequote=False))[0])
        for it in re.findall(item, text)
    ]


def spelled_duration(text):
    if not text or not (parts := re.fullmatch(r"(?:(-?\d+) days?,? ?)?(?:([+-]?)(\d+):(\d\d):(\d\d))?", text)):
        return None
    days, sign, hours, minutes, seconds = parts.groups("0")
    clock = timedelta(hours=int(hours), minutes=int(minutes), seconds=int(seconds))
    return timedelta(int(days)) + (-clock if sign == "-" else clock)


def exported(value, cell, fold=str):
    """Whether a cell is a database's export of a typed value."""
    if isinstance(value, bytes):
        return cell.lower() in (f"\\x{value.hex()}", f"0x{value.hex()}", f"x'{value.hex()}'")
    if isinstance(value, timedelta):
        return spelled_duration(cell) == value
    if isinstance(value, list):
        return identical(value, spelled_array(cell), fold)
    return isinstance(value, bool) and cell == "ft"[value]


def same_time(x, y):
    if spelled_moment(x) and spelled_moment(y):
        return instant(spelled_moment(x)) == instant(spelled_moment(y))
    return len({re.sub(r"(:\d\d:\d\d)\.0+$", r"\1", text) for text in (x, y)}) == 1


def counts_as(x, y, fold):
    """The values that equal one of another kind without `fuzzy`, at any depth."""
    if y is None or y is ABSENT:
        return False
    if isinstance(x, Json):
        if isinstance(y, Json) or (kind(y) == "text" and (isinstance(y, Untyped) or spelled_json(y) is not ABSENT)):
            y = spelled_json(y.text if isinstance(y, Json) else y)
        y = b64encode(y).decode() if isinstance(y, bytes) else str(y) if kind(y) == "text" else y
        return identical(spelled_json(x.text), y, fold)
    if kind(y) == "text":
        return (isinstance(x, Marked) and same_time(x, y)) or (isinstance(x, UUID) and str(x) == fold(y))
    if isinstance(x, Untyped):
        return spells(y, x, fold) or exported(y, x, fold)
    return isinstance(x, Dated) and isinstance(y, date) and spells(y, x)


def spelled_moment(text):
    if not re.match(r"\d{4}-\d\d-\d\d", text):
        return None
    try:
        return date.fromisoformat(text) if len(text) == 10 else datetime.fromisoformat(text.upper())
    except ValueError:
        return None


def instant(moment):
    if not isinstance(moment, datetime):
        return datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def identical(x, y, fold=str):
    """Strict equality."""
    if counts_as(x, y, fold) or counts_as(y, x, fold):
        return True
    if kind(x) != kind(y):
        return False
    if kind(x) == "number":
        return exact(x) == exact(y)
    if kind(x) == "text":
        return fold(x) == fold(y)
    if isinstance(x, dict):
        return set(x) == set(y) and all(identical(x[name], y[name], fold) for name in x)
    if isinstance(x, list):
        return len(x) == len(y) and all(identical(p, q, fold) for p, q in zip(x, y, strict=True))
    return instant(x) == instant(y) if isinstance(x, datetime) else x == y


def blank(value):
    return value is ABSENT or value is None or value in ("", [])


def stands_for(x, y, fold=str):
    """The fuzzy table, read from left to right."""
    if blank(x) and blank(y):
        return True
    if isinstance(x, bool) and kind(y) == "number":
        return exact(y) == int(x)
    return kind(y) == "text" and spells(x, y, fold)


def spells(x, y, fold=str):
    """Whether the text `y` spells the value `x`."""
    if isinstance(x, bool):
        return spelled_boolean(y) is x
    if isinstance(x, bytes):
        return y == b64encode(x).decode()
    if isinstance(x, timedelta):
        return ":" in y and "+" not in y and spelled_duration(y) == x
    if kind(x) == "number":
        return spelled_number(y) == exact(x)
    if isinstance(x, dict | list):
        return identical(x, spelled_structure(y), fold)
    if isinstance(x, datetime):
        return spelled_moment(y) is not None and instant(spelled_moment(y)) == instant(x)
    return isinstance(x, date) and identical(x, spelled_moment(y))


def content(value):
    return spelled_json(value.text) if isinstance(value, Json) else value


def members(value):
    value = content(value)
    if isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def at(value, steps):
    for step in steps:
        value = members(value).get(step, ABSENT)
    return value


def spelled_amount(text, thousands):
    """For the decimal point, and the few currencies that the tests use."""
    currencies = re.findall("[$€£]", text)
    bare = re.sub(" ?[$€£] ?", "", text)
    negative = re.fullmatch(r"\((.*)\)|-(.*)|(.*)-", bare)
    whole, point, fraction = (negative[negative.lastindex] if negative else bare.removesuffix("+")).partition(".")
    first, *groups = whole.split(thousands)
    sizes = [len(it) for it in groups]
    in_threes = set(sizes) == {3} and len(first) <= 3
    in_lakhs = thousands == "," and set(sizes[:-1]) == {2} and sizes[-1] == 3 and len(first) <= 2
    digits = [first, *groups, *([fraction] if point else [])]
    if len(currencies) > 1 or not all(map(str.isdigit, digits)) or spelled_number(text) is not None:
        return None
    if groups and (first[0] == "0" or not (in_threes or in_lakhs)):
        return None
    number = Fraction(whole.replace(thousands, "") + point + fraction)
    has_two_readings = re.fullmatch(r"\D*\d{1,3}[.,]\d{3}\D*", text)
    return Meant(-number if negative else number, "".join(currencies), None if has_two_readings else text)


def meant(value, name, null=(), thousands=None, timezone=None, scale=None):
    """A top-level value as its side's read options mean it."""
    is_text, factor = kind(value) == "text", exact((scale or {}).get(name, 0))
    if is_text and value in null:
        return Untyped("")
    amount = spelled_amount(value, thousands) if is_text and thousands else None
    if factor and kind(value) == "number":
        product = exact(value) * factor
        return Decimal(product.numerator) / product.denominator
    if factor and is_text and re.search(r"\d", value):
        number = amount.value if amount else spelled_number(value)
        return (
            Unclear(str(value), factor) if number is None else Meant(number * factor, amount.currency if amount else "")
        )
    moment = spelled_moment(value) if is_text else value
    if timezone and isinstance(moment, datetime) and not moment.tzinfo:
        zone = ZoneInfo(timezone)
        near = (instant(moment) + timedelta(minutes=it) for it in range(-14 * 60, 14 * 60 + 1, 30))
        instants = [it for it in near if it.astimezone(zone).replace(tzinfo=None) == moment]
        if len(instants) != 1:
            return Unclear(moment, timezone)
        return Meant(instants[0]) if is_text else instants[0]
    return amount or value


@dataclass
class Definition:
    key: list
    resolve: str = "b"
    prefer: str = "b"
    mix_except: tuple = ()
    fuzzy: bool = False
    dot_notation: bool = True
    skip: tuple = ()
    only: tuple = ()
    matches: str = "first"
    tolerance: dict = field(default_factory=dict)
    trim: bool = False
    ignore_case: bool = False
    reads: tuple = ({}, {})
    """Each side's `null`, `thousands`, `timezone` and `scale`."""

    def split(self, a, b):
        names = {side: [pair[side] if isinstance(pair, dict) else pair for pair in self.key] for side in "ab"}
        if self.key == ["*"]:
            names = dict.fromkeys("ab", self.whole_row(a, b))
        a_keys, b_keys = (
            self.keys([self.read(row, n) for row in rows], names["ab"[n]]) for n, rows in enumerate((a, b))
        )
        read = [self.read(row, side) for side, rows in enumerate((a, b)) for row in rows]
        self.refuse_misfit_tolerances(read, [*self.skip, *names["a"], *names["b"]])
        expected, paired = Expected(), set()
        for side, keys in (("a", a_keys), ("b", b_keys)):
            repeats = (any(self.match(key, earlier) for earlier in keys[:n]) for n, key in enumerate(keys))
            expected.duplicate_keys[side] = sum(repeats)
        for row, key in zip(a, a_keys, strict=True):
            partners = [n for n, other in enumerate(b_keys) if self.match(key, other)]
            if self.matches == "first":
                partners = [n for n in partners if n not in paired][:1]
            paired.update(partners)
            if not partners:
                expected.rows["in_a_only"].append(row)
            for partner in (b[n] for n in partners):
                changed = self.changed_fields(row, partner, [*self.skip, *names["a"], *names["b"]])
                expected.fields.update(changed)
                expected.rows["different" if changed else "same"].append(self.merged(row, partner) if changed else row)
        expected.rows["in_b_only"] = [row for n, row in enumerate(b) if n not in paired]
        return expected

    def read(self, row, side):
        read = self.reads[side]
        return {name: meant(self.trimmed(it), name, **read) for name, it in row.items()} if read else row

    def whole_row(self, *sides):
        shared = set.intersection(*({name for row in rows for name in row} for rows in sides if rows))
        return sorted(shared.intersection(self.only or shared) - {*self.skip, *self.tolerance})

    def unlike(self, x, y):
        if len({it.currency for it in (x, y) if isinstance(it, Meant)} - {""}) > 1:
            return True
        values = (
            it.value if isinstance(it, Meant) else spelled_moment(it) if kind(it) == "text" else it for it in (x, y)
        )
        return any(read.get("timezone") for read in self.reads) and set(map(type, values)) == {date, datetime}

    def steps(self, name, row):
        steps = tuple(re.sub(r"\[(\d+)\]", r".\1", name).split("."))
        return (name,) if name in row or not self.dot_notation or "" in steps else steps

    def keys(self, rows, names):
        keys = [[at(row, self.steps(name, row)) for name in names] for row in rows]
        if self.key != ["*"] and any(all(value is ABSENT for value in column) for column in zip(*keys, strict=True)):
            raise Refused("to match on")
        return keys

    def match(self, x, y):
        lacks_a_field = self.key != ["*"] and any(value is ABSENT for value in (*x, *y))
        return not lacks_a_field and all(self.equal(p, q, self.fuzzy) for p, q in zip(x, y, strict=True))

    def fold(self, text):
        text = text.strip() if self.trim else str(text)
        return text.casefold() if self.ignore_case else text

    def trimmed(self, value):
        return type(value)(value.strip()) if self.trim and isinstance(value, str) else value

    def equal(self, x, y, fuzzy):
        x, y = self.trimmed(x), self.trimmed(y)
        if self.unlike(x, y):
            return False
        for ours, theirs in ((x, y), (y, x)):
            if isinstance(ours, Meant):
                as_written = kind(theirs) == "text" and ours.written and self.fold(ours.written) == self.fold(theirs)
                return bool(as_written) or ours.value in (self.number_in(theirs), self.moment_in(theirs))
        if identical(x, y, self.fold):
            return True
        if isinstance(x, Json) or isinstance(y, Json):
            return fuzzy and kind(x) != kind(y) and self.equal(content(x), content(y), fuzzy)
        if isinstance(x, Untyped) and isinstance(y, Untyped) and fuzzy:
            return any(read(x) is not None and read(x) == read(y) for read in (spelled_number, spelled_boolean))
        return (fuzzy or Untyped in (type(x), type(y))) and (stands_for(x, y, self.fold) or stands_for(y, x, self.fold))

    def number_in(self, it):
        if isinstance(it, Meant):
            return it.value if isinstance(it.value, Fraction) else None
        return spelled_number(self.trimmed(it)) if kind(it) == "text" else exact(it) if kind(it) == "number" else None

    def moment_in(self, it):
        moment = spelled_moment(self.trimmed(it)) if kind(it) == "text" else it.value if isinstance(it, Meant) else it
        return instant(moment) if isinstance(moment, date) else None

    def refuse_misfit_tolerances(self, rows, left_out):
        for name, limit in self.tolerance.items():
            path = self.steps(name, {})
            skipped = any(path[: len(it)] == it for it in (self.steps(other, {}) for other in left_out))
            checked = not self.only or any(self.steps(other, {})[0] == path[0] for other in self.only)
            values = [at(row, path) for row in rows]
            numbers, moments = (any(read(it) is not None for it in values) for read in (self.number_in, self.moment_in))
            if checked and not skipped and numbers != moments and moments != (limit in DURATIONS):
                raise Refused("the tolerance for")

    def tolerated(self, limit, *values):
        if self.unlike(*map(self.trimmed, values)):
            return False
        if limit in DURATIONS:
            x, y = map(self.moment_in, values)
            return bool(x and y) and abs(x - y) <= DURATIONS[limit]
        x, y = map(self.number_in, values)
        if not (isinstance(x, Fraction) and isinstance(y, Fraction)):
            return False
        amount = Fraction(str(limit).removesuffix("%"))
        return abs(x - y) <= (abs(x) * amount / 100 if str(limit).endswith("%") else amount)

    def changed_fields(self, a, b, left_out):
        a, b = self.opened(a, b), self.opened(b, a)
        two_csv_files = all(any(isinstance(value, Untyped) for value in row.values()) for row in (a, b))
        a, b = self.read(a, 0), self.read(b, 1)
        left_out = left_out + [
            name
            for name, limit in self.tolerance.items()
            if self.tolerated(limit, at(a, self.steps(name, a)), at(b, self.steps(name, b)))
        ]
        ignored = [{self.steps(name, row) for name in left_out} for row in (a, b)]

        def gone(value, path, side):
            if any(path[:length] in ignored[side] for length in range(1, len(path) + 1)):
                return True
            inside = members(value)
            return bool(inside) and all(gone(item, (*path, step), side) for step, item in inside.items())

        def differs(x, y, path):
            if kind(x) == kind(y) and isinstance(x, dict | list) and not any(path in paths for paths in ignored):
                return any(differs(at(x, [step]), at(y, [step]), (*path, step)) for step in members(x) | members(y))
            x, y = (ABSENT if gone(value, path, side) else value for side, value in enumerate((x, y)))
            if len(path) > 1:
                return not identical(x, y, self.fold)
            if two_csv_files and not self.fuzzy and (x is ABSENT) != (y is ABSENT):
                return True
            return not self.equal(x, y, self.fuzzy)

        paths = [self.steps(name, a | b) for name in self.only] or [(name,) for name in a | b]
        return {path[0] for path in paths if differs(at(a, path), at(b, path), path)}

    def opened(self, row, other):
        """JSON text counts as the structure that it spells, where the other side has a structure."""
        return row | {
            name: structure
            for name, value in row.items()
            if isinstance(value, str if self.fuzzy else Untyped) and isinstance(other.get(name), dict | list)
            if (structure := spelled_structure(self.trimmed(value))) is not None
            if kind(structure) == kind(other[name]) or self.reaches_into(name)
        }

    def reaches_into(self, name):
        keys = [it for pair in self.key for it in (pair.values() if isinstance(pair, dict) else [pair])]
        paths = (self.steps(it, {}) for it in (*keys, *self.skip, *self.only, *self.tolerance))
        return any(len(path) > 1 and path[0] == name for path in paths)

    def merged(self, a, b):
        if self.resolve != "mix":
            return {"a": a, "b": b, "both": {"input1": a, "input2": b}}[self.resolve]
        winner, loser = (a, b) if self.prefer == "a" else (b, a)
        mixed = {name: winner[name] if name in winner else loser[name] for name in a | b}
        for name in self.mix_except:
            steps = self.steps(name, a | b)
            mixed = replaced(mixed, steps, at(loser, steps))
        return mixed


def replaced(target, steps, value):
    """For paths through objects. A path through lists has tests of its own."""
    if not steps:
        return value
    if value is not ABSENT and (target is ABSENT or target is None):
        target = {}
    if not isinstance(target, dict):
        return target
    changed = target | {steps[0]: replaced(target.get(steps[0], ABSENT), steps[1:], value)}
    return {name: item for name, item in changed.items() if item is not ABSENT}
