"""The rules of one comparison, applied to rows. Every faster path in an engine must agree with these."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from tieout.comparison.equality import SCALARS, Equality
from tieout.comparison.keys import Keys
from tieout.comparison.options import CompareOptions
from tieout.comparison.paths import FieldPath, Steps, leads_to, list_index, merge_paths, without
from tieout.comparison.resolve import Resolver
from tieout.comparison.tolerance import Tolerance
from tieout.comparison.values.exports import read_array
from tieout.comparison.values.json_text import retyped
from tieout.comparison.values.kinds import MISSING, Cell, Document, Row
from tieout.comparison.values.spelling import STANDARD, Notation, read_structure


class Rules:
    def __init__(
        self,
        options: CompareOptions,
        a: Notation = STANDARD,
        b: Notation = STANDARD,
        key_columns: Sequence[FieldPath] = (),
    ) -> None:
        if a.timezone or b.timezone:  # Without a zone, a `date_format` reads midnight as a date.
            a, b = (replace(it, timezone=it.timezone or "UTC") if it.format_has_clock else it for it in (a, b))
        self.options = options
        self.notations = (a, b)
        self.keys = Keys(options, a, b, key_columns)
        self.resolve = Resolver(options)
        self._equality = Equality(options.trim, options.ignore_case, bool(a.timezone or b.timezone))
        self.same_text_is_equal = a == b
        """False if the sides have different notations, so that one text can have two meanings."""
        self.leaves_json_alone = not any(it.may_change_json for it in (a, b))
        self._of_fields: dict[tuple[Decimal | None, Decimal | None], Rules] = {}

        self.left_out = list(
            dict.fromkeys([*options.paths(*options.skip), *self.keys.paths["a"], *self.keys.paths["b"]])
        )
        self._left_out_names = frozenset(path.name for path in self.left_out)
        self.left_out_inside = [path for path in self.left_out if path.is_nested]
        self.only = options.paths(*options.only)
        self.tolerances = {name: Tolerance.parse(text) for name, text in options.tolerance.items()}
        self.tolerant_inside = [path for path in options.paths(*options.tolerance) if path.is_nested]
        self.nested_paths = [path for path in (*self.left_out, *self.only, *self.tolerant_inside) if path.is_nested]
        self.nested_fields = frozenset(path.steps[0] for path in self.nested_paths)
        """Top-level fields that an option reaches into. Only `differences` can judge these."""

    def matching_on(self, columns: Sequence[FieldPath]) -> "Rules":
        """These rules with the columns that `key = "*"` stands for. Any other key stays as it is."""
        return Rules(self.options, *self.notations, columns) if self.keys.is_whole_row else self

    def of_field(self, name: str, name_in_b: str | None = None) -> "Rules":
        """The rules for one field's values, in which a side's notation has that field's `scale`."""
        a, b = self.notations
        if not (a.scales or b.scales):
            return self
        factors = dict(a.scales).get(name), dict(b.scales).get(name_in_b or name)
        if factors not in self._of_fields:
            self._of_fields[factors] = Rules(
                self.options, a.of_field(name), b.of_field(name_in_b or name), self.keys.columns
            )
        return self._of_fields[factors]

    def of_key_fields(self) -> list["Rules"]:
        """`of_field` for each field of the key."""
        return [self.of_field(a.name, b.name) for a, b in zip(self.keys.paths["a"], self.keys.paths["b"], strict=True)]

    def is_checked(self, name: str) -> bool:
        """Whether a top-level field, or something inside it, can make a pair differ."""
        named = not self.only or any(name in (path.name, path.steps[0]) for path in self.only)
        return named and name not in self._left_out_names

    def is_checked_at(self, steps: Steps, any_index: str | None = None) -> bool:
        """As `is_checked`, for a value at any depth. A step that equals `any_index` stands for every item of a list."""

        def overlaps(path: FieldPath) -> bool:
            pairs = zip(path.steps, steps, strict=False)
            return all(named == step or (step == any_index and list_index(named) is not None) for named, step in pairs)

        if any(steps[0] == path.name or leads_to(path.steps, steps) for path in self.left_out):
            return False
        return not self.only or any(steps[0] == path.name or overlaps(path) for path in self.only)

    def read(self, x: Any, y: Any) -> tuple[Any, Any]:
        """A value of A and one of B, each as its side's notation means it."""
        return self._equality.read(x, self.notations[0]), self._equality.read(y, self.notations[1])

    def within(self, tolerance: Tolerance, x: Any, y: Any) -> bool:
        """Whether A's value `x` and B's value `y` are within a tolerance."""
        x, y = self.read(x, y)
        return tolerance.allows(x, y) and not self._equality.are_unlike(x, y)

    def field_equal(self, name: str, x: Any, y: Any) -> bool:
        """Whether A's value `x` and B's value `y` of a top-level field are equal, or within its tolerance."""
        return self._equal(name, x, y, self.options.fuzzy)

    def picked_equal(self, name: str, x: Any, y: Any) -> bool:
        """As `field_equal`, for the values that `only` picks out inside a field. Those are never fuzzy."""
        return self._equal(name, x, y, False)

    def differences(self, a: Row, b: Row) -> list[str]:
        """The top-level fields in which a pair differs. With none, the pair is Same."""
        both = a, b = self.fields_of(a), self.fields_of(b)
        if self.left_out_inside or self.tolerant_inside:
            a, b = self._without_inner_fields(a, b)
        if self.only:
            return self._differences_in_only(a, b, both)
        differing = []
        for name in a if a.keys() == b.keys() else a | b:
            x, y = a.get(name, MISSING), b.get(name, MISSING)
            if type(x) is type(y) and type(x) in SCALARS and x == y and self.same_text_is_equal:
                continue
            if name not in self._left_out_names and self._differs(name, x, y, self.options.fuzzy, both):
                differing.append(name)
        return differing

    def fields_of(self, row: Row) -> Row:
        """The fields that are compared: the row itself, or its "json" under `items`."""
        fields: Row = row["json"] if self.options.items else row
        return fields

    def item_fault(self, row: Row) -> str | None:
        """Why a row is not an item. None if it is one, or if `items` is off."""
        if not self.options.items:
            return None
        if not isinstance(row.get("json"), dict):
            return 'not an item: it has no "json" object'
        if not isinstance(row.get("binary"), dict | None):
            return 'not an item: "binary" is not an object'
        return None

    def _differences_in_only(self, a: Row, b: Row, both: tuple[Row, Row]) -> list[str]:
        differing = {}
        for path in self.only:
            top_level = not path.is_nested or path.name in a or path.name in b
            field = path.name if top_level else path.steps[0]
            if field in self._left_out_names:
                continue
            x, y = (a, b) if top_level else self.opened(a, b, field)
            if self._differs(path.name, path.get(x), path.get(y), self.options.fuzzy and top_level, both):
                differing[field] = True
        return list(differing)

    def _differs(self, name: str, x: Any, y: Any, fuzzy: bool, both: tuple[Row, Row]) -> bool:
        # An empty cell equals an absent field, but not between two CSV rows: there, one file lacks the column.
        if (x is MISSING) != (y is MISSING) and not fuzzy and all(map(_has_cells, both)):
            return True
        return not self._equal(name, x, y, fuzzy)

    def _equal(self, name: str, x: Any, y: Any, fuzzy: bool) -> bool:
        rules = self.of_field(name)
        if self._equality.equal(*rules.read(x, y), fuzzy):
            return True
        return name in self.tolerances and rules.within(self.tolerances[name], x, y)

    def _without_inner_fields(self, a: Row, b: Row) -> tuple[Row, Row]:
        """The rows without their nested values that are left out or are within a tolerance."""
        for path in (*self.left_out_inside, *self.tolerant_inside):
            a, b = self.opened(a, b, path.steps[0])
        left_out = self.left_out_inside + [path for path in self.tolerant_inside if self._tolerated(path, a, b)]
        rest_a = without(a, merge_paths(path.steps_in(a) for path in left_out), b)
        rest_b = without(b, merge_paths(path.steps_in(b) for path in left_out), a)
        return ({} if rest_a is MISSING else rest_a), ({} if rest_b is MISSING else rest_b)

    def _tolerated(self, path: FieldPath, a: Row, b: Row) -> bool:
        return self.of_field(path.name).within(self.tolerances[path.name], path.get(a), path.get(b))

    def opened(self, a: Row, b: Row, name: str) -> tuple[Row, Row]:
        """The rows with JSON text in field `name` parsed, if the other has a structure there, so paths reach both."""
        x, y = a.get(name), b.get(name)
        ours, theirs = self._structure_in(x, y), self._structure_in(y, x)
        if not (isinstance(ours, dict | list) and isinstance(theirs, dict | list)):
            return a, b
        a = a | {name: retyped(ours, theirs)} if self.options.fuzzy or ours is not x else a
        b = b | {name: retyped(theirs, ours)} if self.options.fuzzy or theirs is not y else b
        return a, b

    def _structure_in(self, value: Any, partner: Any) -> Any:
        """What a value holds, where it is a document, or text that may equal its partner's structure."""
        if isinstance(value, Document):
            return value.value
        may_spell = (self.options.fuzzy or isinstance(value, Cell)) and isinstance(partner, dict | list)
        if not (isinstance(value, str) and (may_spell or isinstance(partner, Document))):
            return value
        text = self._equality.read(value, STANDARD)
        array = read_array(text) if isinstance(value, Cell) and isinstance(partner, list) else None
        return read_structure(text) if array is None else array


def _has_cells(row: Row) -> bool:
    return any(type(value) is Cell for value in row.values())
