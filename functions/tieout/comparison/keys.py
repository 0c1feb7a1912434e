"""Decides which rows have matching keys, and pairs them.

Loose equality is not transitive, so a key has no one canonical form. Keys that could match share coarse texts, and
each pair with the same coarse texts is then confirmed.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Literal

from tieout.comparison.equality import Equality
from tieout.comparison.options import CompareOptions
from tieout.comparison.paths import FieldPath
from tieout.comparison.values import exports, spelling
from tieout.comparison.values.json_text import document_of, to_text
from tieout.comparison.values.kinds import MISSING, Kind, Row, canonical_number, content_of, is_blank, kind_of
from tieout.comparison.values.spelling import Notation, Respelled
from tieout.comparison.values.temporal import as_nanos

Key = tuple[Any, ...]
SideName = Literal["a", "b"]
SIDES: tuple[SideName, SideName] = ("a", "b")
EVERY_COLUMN = "*"

_NOT_ORDINARY_TEXT = frozenset('0123456789+-.,{["\\ \t\r\ntTfFnNiIxX')
"""The characters that can start a number, a boolean, a date, binary data or JSON."""
_READERS = (spelling.read_number, spelling.read_boolean, spelling.read_moment, exports.read_letter, exports.read_hex)


class Keys:
    def __init__(self, options: CompareOptions, a: Notation, b: Notation, columns: Sequence[FieldPath] = ()) -> None:
        self.columns = columns
        """What `key = "*"` stands for, once the sides are open. Until then, such a key has no fields."""
        self.is_whole_row = options.key_names == [EVERY_COLUMN] != [path.name for path in columns]
        """If so, a field that a row lacks is a value like any other."""
        self.paths = {
            "a": tuple(FieldPath.parse(pair.a, options.dot_notation) for pair in options.key),
            "b": tuple(FieldPath.parse(pair.b, options.dot_notation) for pair in options.key),
        }
        if self.is_whole_row:
            self.paths = dict.fromkeys(SIDES, tuple(columns))
        self._options = options
        self._notations = {
            side: [notation.of_field(path.name) for path in self.paths[side]]
            for side, notation in zip(SIDES, (a, b), strict=True)
        }
        self.spellings = [it for it in dict.fromkeys((a.spelling, b.spelling)) if not it.is_standard]
        """The sides' own ways to spell numbers and dates. A text that one of them reads may match that reading."""
        self._equality = Equality(options.trim, options.ignore_case, bool(a.timezone or b.timezone))

    def values(self, row: Row, side: SideName) -> list[Any]:
        """The row's key fields as they are written, with MISSING for each that it lacks."""
        fields = row["json"] if self._options.items else row
        return [path.get(fields) for path in self.paths[side]]

    def of(self, row: Row, side: SideName) -> Key | None:
        """A row's key, or None if the row lacks a key field and so matches nothing."""
        values = self.values(row, side)
        is_lacking = not self.is_whole_row and any(value is MISSING for value in values)
        return None if is_lacking else self.from_values(values, side)

    def from_values(self, values: Iterable[Any], side: SideName) -> Key:
        return tuple(map(self._equality.read, values, self._notations[side]))

    def match(self, x: Key, y: Key) -> bool:
        return all(self._equality.equal(p, q, self._options.fuzzy) for p, q in zip(x, y, strict=True))

    def coarse(self, value: Any) -> str:
        """A text that is the same for values that could match, however loosely, like 7, 7.0 and "007"."""
        if isinstance(value, str):
            return self._coarse_text(value)
        kind = kind_of(value)
        if is_blank(value) or (kind is Kind.OBJECT and not value):  # The cell {} is an empty object, or an empty array.
            return ""
        if kind is Kind.DOCUMENT:
            return self.coarse(content_of(value))
        if kind is Kind.NUMBER or kind is Kind.BOOLEAN:
            return canonical_number(value)
        if kind is Kind.TIMESTAMP or kind is Kind.DATE:
            return self._coarse_text(word) if (word := exports.infinity_at(value)) else f"@{as_nanos(value)}"
        if kind is Kind.LIST:
            return "[" + ",".join(map(self.coarse, value)) + "]"
        if kind is Kind.OBJECT:
            members = (f"{self._coarse_text(to_text(name))}:{self.coarse(item)}" for name, item in value.items())
            return "{" + ",".join(sorted(members)) + "}"
        return self._coarse_text(to_text(value))

    def pair(self, a_keys: Sequence[Key | None], b_keys: Sequence[Key | None]) -> list[tuple[int, int]]:
        """The positions of the rows that pair, in A's order and then B's."""
        pairs: list[tuple[int, int]] = []
        for a_index, groups in self._candidates(a_keys, b_keys):
            if self._options.matches == "all":
                pairs += ((a_index, b_index) for b_index in sorted(chain.from_iterable(groups)))
            elif earliest := min(filter(None, groups), key=lambda group: group[0], default=None):
                pairs.append((a_index, earliest.popleft()))
        return pairs

    def count_pairs(self, a_keys: Sequence[Key | None], b_keys: Sequence[Key | None]) -> int:
        """How many pairs `matches = "all"` gives."""
        return sum(len(group) for _, groups in self._candidates(a_keys, b_keys) for group in groups)

    def repeats(self, keys: Sequence[Key | None]) -> list[int]:
        """The positions of keys that match an earlier one."""
        return [index for index, groups in self._candidates(keys, keys) if any(group[0] < index for group in groups)]

    def _candidates(
        self, a_keys: Sequence[Key | None], b_keys: Sequence[Key | None]
    ) -> Iterator[tuple[int, list[deque[int]]]]:
        """Yield each A key's position with the groups of B positions that match it. Each spelling is checked once."""
        groups: dict[Hashable, deque[int]] = {}
        by_coarse_key: dict[tuple[str, ...], list[tuple[Key, deque[int]]]] = defaultdict(list)
        for index, key in enumerate(b_keys):
            if key is not None:
                spelled = spelling_of(key)
                if spelled not in groups:
                    groups[spelled] = deque()
                    by_coarse_key[tuple(map(self.coarse, key))].append((key, groups[spelled]))
                groups[spelled].append(index)
        confirmed: dict[Hashable, list[deque[int]]] = {}
        for index, key in enumerate(a_keys):
            if key is not None:
                spelled = spelling_of(key)
                if spelled not in confirmed:
                    near = by_coarse_key.get(tuple(map(self.coarse, key)), ())
                    confirmed[spelled] = [group for other, group in near if self.match(key, other)]
                yield index, confirmed[spelled]

    def _coarse_text(self, text: str) -> str:
        text = self._equality.fold(text)
        if text[:1] in _NOT_ORDINARY_TEXT:
            for read in _READERS:
                if (value := read(text)) is not None:
                    return self.coarse(value)
            if (nanos := exports.read_interval(text)) is not None:
                return f"@{nanos}"
            if (content := self._read_json(text)) is not MISSING:
                return self.coarse(content)
            if (items := exports.read_array(text)) is not None:
                return self.coarse(items)
        for notation in self.spellings:
            if isinstance(respelled := notation.respell(text), Respelled) and respelled != text:
                return self._coarse_text(respelled)
        return str(exports.without_idle_zeros(text))

    def _read_json(self, folded: str) -> Any:
        """Parse folded text as JSON, after restoring the capitals of NaN and Infinity that `ignore_case` removed."""
        if self._options.ignore_case:
            folded = folded.replace("nan", "NaN").replace("infinity", "Infinity")
        return document_of(folded).value


def spelling_of(value: Any) -> Hashable:
    """A hashable form of a key, or of a value in one. Two with the same spelling match just the same other keys."""
    if isinstance(value, str):
        return type(value), str(value), (value.original, value.currency) if isinstance(value, Respelled) else None
    kind = kind_of(value)
    if kind is Kind.LIST:
        return tuple(map(spelling_of, value))
    if kind is Kind.OBJECT:
        return frozenset(map(spelling_of, value.items()))
    return kind, canonical_number(value) if kind is Kind.NUMBER else to_text(value)
