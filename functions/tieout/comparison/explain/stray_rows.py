"""Spots the rows of a spreadsheet that are no records: its totals, and a row of units under the header."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from tieout.comparison.explain.remedies import NULL_WORDS
from tieout.comparison.keys import SIDES, SideName
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.comparison.values.json_text import to_text
from tieout.comparison.values.kinds import Row, is_blank
from tieout.comparison.values.spelling import Notation, number_in

_TOTAL = re.compile(
    r"\s*((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|合计|合計|总计|итого)\s*:?\s*", re.I
)
_UNIT = re.compile(r"[^0-9\s]\S{0,11}")
_ORDINARY_ROWS = 20
_ORDINARY_EXPONENTS = range(-300, 300)


def stray_rows(tally: Tally, rules: Rules) -> Iterator[str]:
    """A warning for each side with such a row among those that have no partner."""
    paired = [*tally.samples.get("same", [])[:_ORDINARY_ROWS], *(a for a, _ in tally.changed_pairs[:_ORDINARY_ROWS])]
    ordinary = _numbers_by_column([rules.fields_of(row) for row in paired], rules.notations[0])
    for side, notation in zip(SIDES, rules.notations, strict=True):
        rows = tally.samples.get(f"in_{side}_only", [])
        if not (rows and paired):
            continue
        if any(_is_totals(rules.fields_of(row), _key_of(row, side, rules), ordinary, notation) for row in rows):
            yield (
                f"{side.upper()} has a row that looks like a totals row, and it is compared as data. If it is the "
                f"last, drop it with skip_last = 1 (--skip-last {side}=1), or check it with `trailer`."
            )
        if _is_units(rules.fields_of(rows[0]), _key_of(rows[0], side, rules), ordinary, notation):
            yield (
                f"{side.upper()} has a row that looks like a row of units under the header, and it is compared as "
                "data. Remove it from the export."
            )


def _key_of(row: Row, side: SideName, rules: Rules) -> list[Any]:
    """The row's key. Where whole rows are matched, its first cell stands in."""
    return list(rules.fields_of(row).values())[:1] if rules.keys.is_whole_row else rules.keys.values(row, side)


def _numbers_by_column(rows: Sequence[Row], notation: Notation) -> dict[str, list[Decimal]]:
    """The numbers of each column that holds nothing else."""
    columns = {}
    for name in rows[0] if rows else ():
        filled = [it for row in rows if not is_blank(it := notation.read(row.get(name)))]
        if filled and all(number_in(it) is not None for it in filled):
            columns[name] = [number for it in filled if (number := _ordinary_number(it)) is not None]
    return columns


def _ordinary_number(value: Any) -> Decimal | None:
    number = number_in(value)
    return number if number is not None and number.is_finite() and number.adjusted() in _ORDINARY_EXPONENTS else None


def _is_totals(row: Row, key: list[Any], ordinary: dict[str, list[Decimal]], notation: Notation) -> bool:
    """Whether the key is a word like Total. Or it is empty, beside such a word or nothing but sums."""
    has_key = not all(map(is_blank, key))
    if any(isinstance(it, str) and _TOTAL.fullmatch(it) for it in (key if has_key else row.values())):
        return True
    if has_key:
        return False
    cells = {name: _ordinary_number(notation.read(value)) for name, value in row.items() if not is_blank(value)}
    return bool(cells) and all(
        number is not None and len(ordinary.get(name, ())) > 1 and number >= sum(ordinary[name]) > 0
        for name, number in cells.items()
    )


def _is_units(row: Row, key: list[Any], ordinary: dict[str, list[Decimal]], notation: Notation) -> bool:
    """Whether the key has no digit, and the columns of numbers hold short words and no number."""
    cells = [it for name in ordinary if not is_blank(it := notation.read(row.get(name)))]
    words = [it for it in cells if isinstance(it, str) and _UNIT.fullmatch(it) and number_in(it) is None]
    units = [word for word in words if word not in (*key, *NULL_WORDS)]
    has_digits = any(map(str.isdigit, "".join(map(to_text, key))))
    return bool(units) and len(words) == len(cells) and not has_digits
