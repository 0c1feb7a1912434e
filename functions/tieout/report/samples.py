"""Lays out sample rows as the report's tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tieout.comparison.rules import Rules
from tieout.comparison.values.display import show, show_pair
from tieout.comparison.values.kinds import MISSING, Row

_MOST_COLUMNS = 30
_CELL_WIDTH = 80


@dataclass(frozen=True)
class SampleCell:
    text: str
    was: str | None = None
    """A's value, where B's differs from it."""
    has_no_value: bool = False


@dataclass(frozen=True)
class SampleTable:
    columns: list[str]
    rows: list[list[SampleCell]]
    columns_left_out: int


def table_of_rows(rows: Sequence[Row], rules: Rules) -> SampleTable:
    records = [rules.fields_of(row) for row in rows]
    columns, left_out = _columns(records, rules, changed=())
    return SampleTable(columns, [[_cell(record, name) for name in columns] for record in records], left_out)


def table_of_changes(pairs: Sequence[tuple[Row, Row]], rules: Rules) -> SampleTable:
    changes = [(rules.fields_of(a), rules.fields_of(b), rules.differences(a, b)) for a, b in pairs]
    changed = [name for _, _, names in changes for name in names]
    columns, left_out = _columns([a | b for a, b, _ in changes], rules, changed)
    rows = [
        [_changed_cell(a, b, name) if name in names else _cell(b if name in b else a, name) for name in columns]
        for a, b, names in changes
    ]
    return SampleTable(columns, rows, left_out)


def _columns(records: Sequence[Row], rules: Rules, changed: Iterable[str]) -> tuple[list[str], int]:
    """The columns to show, and how many are left out. Keys and changed fields come first, to stay in view."""
    present = dict.fromkeys(name for record in records for name in record)
    paths = (*rules.keys.paths["a"], *rules.keys.paths["b"])
    keys = [path.name if path.name in present else path.steps[0] for path in paths]
    ordered = dict.fromkeys(name for name in (*keys, *changed, *present) if name in present)
    return list(ordered)[:_MOST_COLUMNS], max(len(ordered) - _MOST_COLUMNS, 0)


def _cell(record: Row, name: str) -> SampleCell:
    value = record.get(name, MISSING)
    text = "" if isinstance(value, str) and not value else show(value, _CELL_WIDTH)
    return SampleCell(text, has_no_value=value is None or value is MISSING)


def _changed_cell(a: Row, b: Row, name: str) -> SampleCell:
    was, now = show_pair(a.get(name, MISSING), b.get(name, MISSING), _CELL_WIDTH)
    return SampleCell(now, was)
