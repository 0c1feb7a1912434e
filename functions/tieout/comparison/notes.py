"""What reading a side showed besides its rows. Each block has its own notes, and the engines add them up."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import MAX_PREC, Context, Decimal
from enum import IntEnum
from typing import Any, Self

from tieout.comparison.values.display import start_of
from tieout.comparison.values.kinds import Row

MAX_LINES_OF_A_FILE = 1_000
"""The most titles, and the most lines dropped by `skip_last`, that are noted for one file. The rest are counted."""
MAX_LINES_SHOWN = 10_000
MAX_UNREADABLE_SHOWN = 50
EXACT = Context(prec=MAX_PREC)
"""Adds decimals without rounding."""
_LONGEST_TEXT = 200


@dataclass(frozen=True, order=True)
class Place:
    file: str
    line: int
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.line}"


@dataclass(frozen=True)
class Doubt:
    """The first place where a side may have been misread in some way, and how many such places there are."""

    first: Place
    count: int = 1


@dataclass(frozen=True, order=True)
class DroppedLine:
    """A title above the header, or a line that `skip_last` dropped, as the report shows it."""

    place: Place
    text: str
    is_title: bool

    @classmethod
    def of(cls, place: Place, text: str, *, is_title: bool) -> Self:
        return cls(place, start_of(text, _LONGEST_TEXT), is_title)


@dataclass(frozen=True, order=True)
class UnreadableRow:
    """A row that could not be read, as the report shows it. Its cause holds no values, and its text does."""

    place: Place
    cause: str
    text: str

    @classmethod
    def of(cls, place: Place, cause: str, text: str) -> Self:
        return cls(place, cause, start_of(text, _LONGEST_TEXT))


class Likeness(IntEnum):
    """How much a line looks like a row, going by its shape and not yet by its key."""

    NONE = 0
    PART = 1
    """It lacks cells, as a row might: the file ends within the line, or the row is in a sheet."""
    FULL = 2
    BROKEN_OFF = 3
    """It opens a JSON object, and the file ends before that does."""


class KeyForm(IntEnum):
    """How strictly a key field's values are spelled. Each form is a special case of those before it."""

    ANY = 0
    FILLED = 1
    IDENTIFIER = 2
    DIGITS = 3


@dataclass(frozen=True)
class LastLine:
    """A line that `skip_last` dropped, with the facts that tell whether it is a trailer or a row."""

    place: Place
    from_end: int
    """1 for the file's last line."""
    likeness: Likeness
    label: str
    """Its first value, with a 0 for each number. In a trailer, this is the same every day."""
    filled_cells: int
    fields: Row | None
    """The line read as a row, if it can be. The engine replaces this with `key` and `key_forms`."""
    key: tuple[Any, ...] = ()
    key_forms: tuple[KeyForm, ...] = ()
    key_in: frozenset[str] = frozenset()
    """The sides that have a row with this key."""


@dataclass(frozen=True)
class FieldSum:
    """What one field of some rows adds up to. An empty value counts as neither a number nor another value."""

    total: Decimal = Decimal(0)
    numbers: int = 0
    others: int = 0
    is_present: bool = False
    """Whether any of the rows has the field, even an empty one."""

    def __add__(self, other: "FieldSum") -> "FieldSum":
        total, is_present = EXACT.add(self.total, other.total), self.is_present or other.is_present
        return FieldSum(total, self.numbers + other.numbers, self.others + other.others, is_present)


@dataclass(frozen=True)
class FileTotals:
    """The figures of some rows that control totals are checked against."""

    rows: int = 0
    unreadable: int = 0
    sums: dict[str, FieldSum] = field(default_factory=dict)

    @classmethod
    def total(cls, totals: Iterable["FileTotals"]) -> "FileTotals":
        return sum(totals, cls())

    def __add__(self, other: "FileTotals") -> "FileTotals":
        sums = self.sums | {name: self.sums.get(name, FieldSum()) + it for name, it in other.sums.items()}
        return FileTotals(self.rows + other.rows, self.unreadable + other.unreadable, sums)


@dataclass
class Notes:
    doubts: dict[str, Doubt] = field(default_factory=dict)
    """Keyed by the sentence that explains each. The sentences hold no row values."""
    dropped_count: int = 0
    dropped: list[DroppedLine] = field(default_factory=list)
    """The first MAX_LINES_SHOWN of the dropped lines."""
    unreadable_count: int = 0
    unreadable: list[UnreadableRow] = field(default_factory=list)
    """The first MAX_UNREADABLE_SHOWN of the rows that could not be read."""
    last_lines: list[LastLine] = field(default_factory=list)
    key_forms: tuple[KeyForm, ...] = ()
    """For each key field, the form that every row has. Known only for a side with `skip_last`."""
    totals: dict[str, FileTotals] = field(default_factory=dict)
    """By each file's location. Known only where control totals are to be checked."""
    renamed: frozenset[str] = frozenset()
    """Of the old names in `rename`, those that some row or header had."""

    @classmethod
    def total(cls, notes: Iterable["Notes"]) -> Self:
        total = cls()
        for some in notes:
            total.add(some)
        return total

    def __bool__(self) -> bool:
        return bool(self.doubts or self.dropped_count or self.unreadable_count or self.renamed)

    def add(self, other: "Notes") -> None:
        for message, doubt in other.doubts.items():
            self.doubt(message, doubt.first, doubt.count)
        self.dropped_count += other.dropped_count
        self.dropped += other.dropped[: MAX_LINES_SHOWN - len(self.dropped)]
        self.unreadable_count += other.unreadable_count
        if other.unreadable:  # Sorted, since Spark's buckets are in no file's order.
            self.unreadable = sorted(self.unreadable + other.unreadable)[:MAX_UNREADABLE_SHOWN]
        self.last_lines += other.last_lines
        self.renamed |= other.renamed
        for location, totals in other.totals.items():
            self.totals[location] = self.totals.get(location, FileTotals()) + totals
        self.key_forms = tuple(map(min, self.key_forms or other.key_forms, other.key_forms or self.key_forms))

    def doubt(self, message: str, first: Place, count: int = 1) -> None:
        """Note `count` places that may have been misread. All with one message become one warning."""
        known = self.doubts.get(message, Doubt(first, 0))
        self.doubts[message] = Doubt(min(known.first, first), known.count + count)

    def warnings(self) -> list[str]:
        return [
            f"{doubt.first}{f' and {doubt.count - 1:,} more' * (doubt.count > 1)}: {message}"
            for message, doubt in sorted(self.doubts.items())
        ]
