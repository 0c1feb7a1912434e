"""Field names that may point inside a row: `a.b`, `a.0` and `a[0]`. A top-level field of exactly that name wins."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from tieout.comparison.values.kinds import MISSING, Row, content_of

Steps = tuple[str, ...]
Tree = dict[str, "Tree | None"]
"""Several paths merged into nested dicts of their steps. None marks where a path ends."""

_BRACKETED_INDEX = re.compile(r"\[([0-9]+)\]")
_INDEX = re.compile(r"0|[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class FieldPath:
    name: str
    steps: Steps

    @classmethod
    def parse(cls, name: str, dot_notation: bool = True) -> Self:
        steps = tuple(_BRACKETED_INDEX.sub(r".\1", name).split("."))
        return cls(name, steps if dot_notation and all(steps) else (name,))

    @property
    def is_nested(self) -> bool:
        return len(self.steps) > 1

    def steps_in(self, row: Row) -> Steps:
        return (self.name,) if self.name in row else self.steps

    def get(self, row: Row) -> Any:
        value = row.get(self.name, MISSING)
        if value is MISSING and self.is_nested:
            value = row
            for step in self.steps:
                value = child(value, step)
        return value


def leads_to(start: Steps, path: Steps) -> bool:
    """Whether `path` is `start` or lies inside it."""
    return path[: len(start)] == start


def list_index(step: str) -> int | None:
    return int(step) if _INDEX.fullmatch(step) else None


def child(value: Any, step: str) -> Any:
    """The member or list item that `step` names, or MISSING."""
    value = content_of(value)
    if isinstance(value, dict):
        return value.get(step, MISSING)
    if isinstance(value, list | tuple) and (index := list_index(step)) is not None and index < len(value):
        return value[index]
    return MISSING


def merge_paths(paths: Iterable[Steps]) -> Tree:
    root: Tree = {}
    for *parents, last in paths:
        tree: Tree | None = root
        for step in parents:
            tree = None if tree is None else tree.setdefault(step, {})
        if tree is not None:
            tree[last] = None
    return root


def without(value: Any, tree: Tree | None, partner: Any) -> Any:
    """A copy of `value` with the tree's paths left out, or MISSING when that leaves nothing.

    List items keep their places. `partner` is what the value will be compared with.
    """
    if tree is None:
        return MISSING
    rest: Any
    if isinstance(value, dict):
        rest = dict(value)
        for step in tree.keys() & value.keys():
            rest[step] = without(value[step], tree[step], child(partner, step))
            if rest[step] is MISSING:
                del rest[step]
    elif isinstance(value, list | tuple):
        rest = list(value)
        for step, subtree in tree.items():
            if (index := list_index(step)) is not None and index < len(rest):
                rest[index] = without(rest[index], subtree, child(partner, step))
        while rest and rest[-1] is MISSING:
            rest.pop()
    else:
        return value
    # What was empty all along counts as absent too if its partner has members, as those may all be left out.
    emptied = not rest and (value or (isinstance(partner, type(rest)) and partner))
    return MISSING if emptied else rest
