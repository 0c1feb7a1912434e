"""Refuses a `scale` or `timezone` that has nothing to act on, and warns of timestamps that a zone does not reach."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from tieout.comparison.columns import name_of
from tieout.comparison.explain.column_checks import listed
from tieout.comparison.keys import SIDES
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.comparison.values.kinds import Kind, kind_of
from tieout.comparison.values.spelling import Foreign, Respelled, read_moment
from tieout.errors import BadInput, did_you_mean

_MOST_VALUES_OF_A_SAMPLE = 5_000
_ALL_DIGITS_ALIKE = str.maketrans("123456789", "111111111")
_CLOCK = r"\d{1,2}[:.h]\d\d(?:[:.,]\d+){0,2}(?: ?[AP]M)?"
_LOCAL_TIME = re.compile(
    rf"(?!0000)(?:[^\W\d]{{2,9}},? )?\w{{1,9}}[-/. ]+\w{{1,9}}[-/., ]+\d{{1,4}}[-T_ :,]+{_CLOCK}"  # 02/03/2026 08:30
    rf"|(?:\w{{3}} )?\w{{3}} +\d\d? {_CLOCK} \d{{4}}"  # Mon Mar  2 08:30:00 2026
    rf"|\d\d[A-Z]{{3}}\d{{2,4}}[: ]{_CLOCK}"  # 02MAR2026:08:30:00
    rf"|\d{{4}}年\d\d?月\d\d?日 ?{_CLOCK}"
    rf"|(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d[-T_ ]?(?:{_CLOCK}|[0-2]\d(?:[0-5]\d){{1,2}}(?:\.\d+)?)",  # 202603020830
    re.IGNORECASE,
)
_SET_A_FORMAT = 'Set that side\'s `date_format`, like "%d/%m/%Y %H:%M", or `trim` if they are padded.'


def refuse_idle_scales(tally: Tally, rules: Rules, names: Mapping[str, str]) -> None:
    """Raise BadInput for a scale whose column is absent or holds no number, since it would be compared unscaled.

    Where both sides have the scale and one has numbers, the column has only changed, which the comparison shows.
    """
    scales = dict(zip(SIDES, (notation.scales for notation in rules.notations), strict=True))
    for side in (side for side in SIDES if tally.rows.get(side)):
        columns = [path[0] for path in tally.columns[side].kinds if len(path) == 1]
        for name, factor in sorted(scales[side]):
            found = {it: tally.measures[it].get(name, set()) for it in SIDES if (name, factor) in scales[it]}
            if any("numbers" in measures for measures in found.values()) and _is_top_level(name, tally, rules):
                continue
            if name not in columns and not (found[side] and _is_top_level(name, tally, rules)):
                hint = did_you_mean(name, columns) or " Name a top-level column, as it is called after any `rename`."
                raise BadInput(f'{names[side]}: no column "{name}" to scale.{hint}')
            if found[side]:
                raise BadInput(
                    f'{names[side]}: "{name}" has a `scale`, but holds no numbers. '
                    "Check the name, and that side's `decimal` and `thousands`."
                )


def refuse_idle_timezones(tally: Tally, rules: Rules, names: Mapping[str, str]) -> None:
    """Raise BadInput if the sides' zones differ and one reads no local time, since equal texts would then be Same."""
    if len({it.timezone or "UTC" for it in rules.notations}) == 1 or not all(map(tally.rows.get, SIDES)):
        return
    for side, unread, reads_any in _zoned_sides(tally, rules):
        if unread and not reads_any:
            raise BadInput(
                f"{names[side]}: `timezone` reads no timestamp, so the times in {listed(unread)} would be compared "
                f"as text. {_SET_A_FORMAT}"
            )


def unread_timestamps(tally: Tally, rules: Rules) -> Iterator[str]:
    """A warning for each side whose `timezone` leaves some local times as text, or finds no timestamp at all."""
    for side, unread, reads_any in _zoned_sides(tally, rules):
        if unread:
            yield (
                f"{side.upper()}: `timezone` does not read the times in {listed(unread)}, which are compared as text. "
                f"{_SET_A_FORMAT}"
            )
        elif not reads_any and not any(Kind.TIMESTAMP in kinds for kinds in tally.columns[side].kinds.values()):
            yield (
                f"{side.upper()}: `timezone` finds no timestamp in the first rows. "
                "Any that is not in ISO 8601 needs that side's `date_format`."
            )


def _zoned_sides(tally: Tally, rules: Rules) -> Iterator[tuple[str, list[str], bool]]:
    """Each side with a zone, its compared fields with local times that are not read, and whether any timestamp is."""
    keys = {path.name for paths in rules.keys.paths.values() for path in paths}
    for index, side in enumerate(SIDES):
        if rules.notations[index].timezone in (None, "UTC") or not tally.rows.get(side):
            continue
        unread, reads_any, has_values = set(), False, False
        tried = set()
        for name, value, origin in _sampled_values(tally, rules, index):
            has_values = True
            form = name, origin, value.translate(_ALL_DIGITS_ALIKE) if isinstance(value, str) else type(value)
            if form in tried or not (name in keys or rules.is_checked(name)):
                continue
            tried.add(form)
            is_likely = isinstance(value, str) and _LOCAL_TIME.fullmatch(value.strip())
            if is_likely or not reads_any:
                read = rules.read(value, value)[origin]
                if _is_timestamp(read):
                    reads_any = True
                elif is_likely and read and not isinstance(read, Respelled):
                    unread.add(f'"{name}"')
        if has_values:
            yield side, sorted(unread), reads_any


def _sampled_values(tally: Tally, rules: Rules, index: int) -> Iterator[tuple[str, Any, int]]:
    """Fields of side A (`index` 0) or B, each with the side that spelled it. Same has A's rows, which stand for B's."""
    alone, changed = tally.samples.get(f"in_{SIDES[index]}_only", []), [pair[index] for pair in tally.changed_pairs]
    for rows, origin in ((tally.samples.get("same", []), 0), (changed, index), (alone, index)):
        fields = ((name, value, origin) for row in rows for name, value in rules.fields_of(row).items())
        yield from islice(fields, _MOST_VALUES_OF_A_SAMPLE)


def _is_timestamp(read: Any) -> bool:
    if isinstance(read, Foreign):  # A local time that the clocks skipped or showed twice.
        return read_moment(read.partition(" in ")[0]) is not None
    return kind_of(read_moment(read) if isinstance(read, str) else read) is Kind.TIMESTAMP


def nested_timestamps(tally: Tally, rules: Rules) -> Iterator[str]:
    """A warning for each side that has a `timezone`, and checked timestamps inside structs, lists or maps."""
    for side, notation in zip(SIDES, rules.notations, strict=True):
        columns = tally.columns[side].kinds if notation.timezone not in (None, "UTC") else {}
        nested = [path for path, kinds in columns.items() if path[1:] and Kind.TIMESTAMP in kinds]
        if checked := [f'"{name_of(path)}"' for path in nested if rules.is_checked_at(path)]:
            yield (
                f"{side.upper()}: `timezone` applies to top-level fields, and not to {listed(checked)}. "
                "A timestamp with no zone counts as UTC there."
            )


def _is_top_level(name: str, tally: Tally, rules: Rules) -> bool:
    return len(tally.steps_of(*rules.options.paths(name))) == 1
