"""Remedies for one field whose sides hold the same values in another unit, zone or precision."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any

from tieout.comparison.explain.remedies import Remedy
from tieout.comparison.explain.rounding import tolerance_for
from tieout.comparison.rules import Rules
from tieout.comparison.values.spelling import Notation, moment_in, number_in, span_in
from tieout.comparison.values.temporal import SECOND

_FRACTIONS = ("0.1", "0.01", "0.001", "0.0001", "0.000001")
_FACTORS = [Decimal(it) for it in ("-1", *_FRACTIONS, *(f"-{it}" for it in _FRACTIONS))]
_ORDINARY_EXPONENTS = range(-30, 30)
_QUARTER_HOUR = 900 * SECOND
_TICKS = {"1us": 10**3, "1ms": 10**6, "1s": SECOND}
_ZONES = (
    *(f"Europe/{it}" for it in ("Paris", "London", "Athens", "Moscow")),
    *(f"America/{it}" for it in ("New_York", "Chicago", "Denver", "Los_Angeles", "Phoenix", "Anchorage", "Halifax")),
    *(f"America/{it}" for it in ("Sao_Paulo", "Mexico_City", "Bogota", "Santiago", "La_Paz", "St_Johns")),
    *(f"Asia/{it}" for it in ("Shanghai", "Tokyo", "Kolkata", "Dubai", "Karachi", "Dhaka", "Bangkok", "Tehran")),
    *(f"Australia/{it}" for it in ("Sydney", "Brisbane", "Adelaide", "Darwin")),
    *("Africa/Lagos", "Africa/Johannesburg", "Asia/Kathmandu", "Pacific/Auckland", "Pacific/Honolulu"),
)
"""One zone for each common way to keep time."""
_VALUES_TO_TRY = 40


@dataclass(frozen=True)
class Field:
    """Some values of one field on one side."""

    side: str
    name: str
    values: list[Any]
    notation: Notation

    def read(self) -> list[Any]:
        return list(map(self.notation.of_field(self.name).read, self.values))


def conversions(a: Field, b: Field, agreeing: list[Any]) -> Iterator[Remedy]:
    """A scale or a zone that turns most of one side's values into the other's.

    Either would part the `agreeing` values, which are equal already. If there are such, the differences are real.
    """
    read = replace(a, values=agreeing).read()
    for ours, theirs in ((b, a), (a, b)):
        if not any(map(number_in, read)):
            yield from _scales(ours, theirs)
    # Moving either side may close the gap, and the first to do so is named. A side that has its zone comes last.
    for ours, theirs in sorted(((b, a), (a, b)), key=lambda it: it[0].notation.timezone not in (None, "UTC")):
        if not any(map(moment_in, read)):
            yield from _zones(ours, theirs)


def _scales(ours: Field, theirs: Field) -> Iterator[Remedy]:
    numbers, wanted = _numbers(ours)[:_VALUES_TO_TRY], set(_numbers(theirs))
    for factor in () if ours.name in dict(ours.notation.scales) else _FACTORS:
        if 2 * sum(number * factor in wanted for number in numbers) > len(numbers):
            setting, flag = _setting(ours.name, f'"{factor}"'), _flag(ours.name, f"{ours.side}={ours.name}:{factor}")
            yield Remedy(
                "its sign" if factor == -1 else "its scale",
                f"scale = {setting} on {ours.side.upper()} (--scale {flag})",
                notations={ours.side: {"scales": ours.notation.scales | {(ours.name, factor)}}},
            )


def _numbers(field: Field) -> list[Decimal]:
    return [it for it in map(number_in, field.read()) if it and it.is_finite() and it.adjusted() in _ORDINARY_EXPONENTS]


def _zones(ours: Field, theirs: Field) -> Iterator[Remedy]:
    if not (wanted := {it for it in map(moment_in, theirs.read()) if it is not None}):
        return
    some = replace(ours, values=ours.values[:_VALUES_TO_TRY])
    minutes = {it % _QUARTER_HOUR for it in wanted}
    moments = [it for it in map(moment_in, some.read()) if it is not None]
    if 2 * sum(it % _QUARTER_HOUR in minutes for it in moments) <= len(moments):
        return

    def fits(zone: str) -> int:
        moved = replace(some, notation=replace(some.notation, timezone=zone)).read()
        return sum(it in wanted for it in map(moment_in, moved))

    zone = max(_ZONES, key=fits)
    if 2 * fits(zone) > len(moments):
        advice = f'timezone on {ours.side.upper()} to its own zone, like "{zone}" (--timezone {ours.side}={zone})'
        yield Remedy("its time zone", advice, notations={ours.side: {"timezone": zone}})


def tolerances(a: Field, b: Field, rules: Rules) -> Iterator[Remedy]:
    """A tolerance that covers rounding, of numbers or of times. The values stand in pairs."""
    if a.name in rules.options.tolerance:
        return
    pairs = zip(map(number_in, a.read()), map(number_in, b.read()), strict=True)
    amount = tolerance_for([(x, y) for x, y in pairs if x is not None and y is not None], len(a.values))
    for cause, gap in (("rounding", amount), ("the precision of its times", _coarser_tick(a, b))):
        if gap:
            setting = _setting(a.name, gap if gap[-1].isdigit() else f'"{gap}"')
            advice = f"tolerance = {setting} (--tolerance {_flag(a.name, f'{a.name}={gap}')})"
            yield Remedy(cause, advice, {"tolerance": {a.name: gap}})


def precisions(a: Field, b: Field) -> Iterator[Remedy]:
    """For a key, which takes no tolerance: times that one side has cut short, or rounded."""
    if tick := _TICKS.get(_coarser_tick(a, b) or ""):
        for ahead in (0, tick // 2):
            mends = {it.side: partial(_in_ticks, it.notation, tick, ahead) for it in (a, b)}
            yield Remedy("the precision of its times, for which a key takes no `tolerance`", mends={**mends})


def _in_ticks(notation: Notation, tick: int, ahead: int, value: Any) -> Any:
    nanos = _nanos(notation.read(value))
    return value if nanos is None else (nanos + ahead) // tick


def _nanos(value: Any) -> int | None:
    return span_in(value) if (moment := moment_in(value)) is None else moment


def _coarser_tick(a: Field, b: Field) -> str | None:
    """The unit in which all of one side's times are whole, if the other's are finer."""
    times = [[nanos for nanos in map(_nanos, it.read()) if nanos is not None] for it in (a, b)]
    for name, tick in reversed(_TICKS.items()) if all(times) else ():
        if len({any(nanos % tick for nanos in side) for side in times}) == 2:
            return name
    return None


def _setting(name: str, value: str) -> str:
    return f"{{{name} = {value}}}" if _is_bare(name) else f'{{"{name}" = {value}}}'


def _flag(name: str, text: str) -> str:
    return text if _is_bare(name) else f'"{text}"'


def _is_bare(name: str) -> bool:
    return bool(re.fullmatch(r"[\w-]+", name, re.ASCII))
