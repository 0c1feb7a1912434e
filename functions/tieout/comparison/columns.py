"""Each side's columns, and how they differ. `on_schema_change` and the checks of options' field names use these."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, Self

from pydantic import BaseModel

from tieout.comparison.paths import FieldPath, Steps, list_index
from tieout.comparison.values.kinds import Kind

ITEMS = "[]"
"""The step in a column's path that enters a list's items."""
ENTRIES = "{}"
"""The step that enters a map's entries. Their names are in the rows, and not in the schema."""

_TEXT_IN_JSON = {Kind.BYTES, Kind.TIMESTAMP, Kind.DATE, Kind.TIME, Kind.OTHER}
_TIMES = {Kind.TIMESTAMP, Kind.DATE, Kind.TIME}


@dataclass
class Columns:
    """One side's columns. A side with no header, schema or rows has none."""

    kinds: dict[Steps, set[Kind]] = field(default_factory=dict)
    """By path, the kinds of value in each column and each declared member of one. Cells and nulls have no kind."""
    declared: bool = True
    """True if headers and schemas name all the columns, and False if they were gathered from rows."""
    partial: set[Steps] = field(default_factory=set)
    """The columns that some of the side's parts declare and others do not."""
    dated: set[Steps] = field(default_factory=set)
    """The columns of text from a database that has no types for dates and times."""
    in_headers: set[str] = field(default_factory=set)
    """The names that come from headers. An option may spell these in another case."""

    @classmethod
    def union(cls, several: Iterable["Columns"]) -> Self:
        whole = cls()
        for some in several:
            whole.add(some)
        return whole

    def add(self, other: "Columns") -> None:
        for path, kinds in other.kinds.items():
            self.kinds.setdefault(path, set()).update(kinds)
        self.declared &= other.declared
        self.partial |= other.partial
        self.dated |= other.dated
        self.in_headers |= other.in_headers

    def has(self, path: FieldPath) -> bool | None:
        """Whether a name or path leads to a column, or None if only the rows can tell."""
        if (path.name,) in self.kinds:
            return True
        if not self.declared:
            return None
        here: Steps = ()
        for step in path.steps:
            if (*here, ENTRIES) in self.kinds:
                return None
            is_index = (*here, ITEMS) in self.kinds and list_index(step) is not None
            here = (*here, ITEMS if is_index else step)
            if here not in self.kinds:
                return False
        return True


class SchemaChange(BaseModel, frozen=True, defer_build=True):
    """One entry of summary.json's `schema_changes`."""

    column: str
    change: Literal["in_a_only", "in_b_only", "not_in_every_part", "kind"]
    a: str | None = None
    b: str | None = None
    """For a change of kind, the kind on each side. For `not_in_every_part`, "every part" or "some parts"."""

    def __str__(self) -> str:
        if self.change == "kind":
            return f'"{self.column}" is {self.a} in A and {self.b} in B'
        if self.change == "not_in_every_part":
            return f'"{self.column}" is in {self.a} of A and {self.b} of B'
        return f'only {"A" if self.change == "in_a_only" else "B"} has "{self.column}"'


def name_of(path: Steps) -> str:
    """A column's path as messages write it, like `lines[].price`."""
    return path[0] + "".join(step if step in (ITEMS, ENTRIES) else f".{step}" for step in path[1:])


def changes_between(a: Columns, b: Columns) -> Iterator[tuple[Steps, SchemaChange]]:
    """Yield each column that differs, whether or not it is checked. Nothing, if either side has no columns."""
    if not a.kinds or not b.kinds:
        return
    # A column's members are compared only if both sides declare some, and enter them in the same way.
    opened = set(map(_way_in, a.kinds)) & set(map(_way_in, b.kinds))
    for path in a.kinds | b.kinds:
        if _way_in(path) not in opened:
            continue
        if path not in a.kinds or path not in b.kinds:
            yield path, SchemaChange(column=name_of(path), change="in_a_only" if path in a.kinds else "in_b_only")
        elif change := change_of_kind(a, b, path, path):
            yield path, change
        elif (path in a.partial) != (path in b.partial):
            ours, theirs = ("some parts" if path in side.partial else "every part" for side in (a, b))
            yield path, SchemaChange(column=name_of(path), change="not_in_every_part", a=ours, b=theirs)


def change_of_kind(a: Columns, b: Columns, in_a: Steps, in_b: Steps) -> SchemaChange | None:
    """The change of kind from column `in_a` to column `in_b`, or None.

    Rows may mix kinds freely, so a column that was gathered from rows has changed only if the sides share no kind.
    """
    ours, theirs = a.kinds.get(in_a, set()), b.kinds.get(in_b, set())
    changed = ours != theirs if a.declared and b.declared else _as_in_json(ours).isdisjoint(_as_in_json(theirs))
    may_be_times = (in_a in a.dated and theirs <= _TIMES) or (in_b in b.dated and ours <= _TIMES)
    if may_be_times or not (ours and theirs and changed):
        return None
    was, now = (" or ".join(sorted(kind.name.lower() for kind in kinds)) for kinds in (ours, theirs))
    return SchemaChange(column=name_of(in_b), change="kind", a=was, b=now)


def _as_in_json(kinds: set[Kind]) -> set[Kind]:
    return {Kind.TEXT if kind in _TEXT_IN_JSON else kind for kind in kinds}


def _way_in(path: Steps) -> tuple[Steps, str]:
    """The path's parent, and how the last step enters it: as a list's items, a map's entries, or a named member."""
    return path[:-1], path[-1] if len(path) > 1 and path[-1] in (ITEMS, ENTRIES) else "."
