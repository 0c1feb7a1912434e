"""Dates and times in paths: `{date}`, `{date-1d:%Y/%m/%d}`, `{date-1bd}`, `{time-1h:%H}`."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from tieout.pipeline.spec.business_days import WEEKDAYS, BusinessDays

_BRACES = re.compile(r"\{\{|\}\}|\{[^{}]*\}|[{}]")
_PLACEHOLDER = re.compile(r"\{(?P<kind>date|time)(?:(?P<count>[+-]\d{1,4})(?P<unit>bd|[dhm]))?(?::(?P<format>.+))?\}")
_DEFAULT_FORMATS = {"date": "%Y-%m-%d", "time": "%H:%M"}
_DATE_CODES = "YymdjbBaAuwUWGV%"
_CODES = {"date": _DATE_CODES, "time": _DATE_CODES + "HIMSpz"}


def render(template: str, local_time: datetime, days: BusinessDays = WEEKDAYS) -> str:
    return _substitute(template, lambda placeholder: _fill(placeholder, local_time, days))


def render_dates_only(template: str, local_time: datetime, days: BusinessDays = WEEKDAYS) -> str:
    """As `render`, for a trailer and the like. Other placeholders and doubled braces stay, for the comparison."""

    def filled(braces: re.Match[str]) -> str:
        return _fill(_parse(braces[0]), local_time, days) if braces[0].startswith(("{date", "{time")) else braces[0]

    return _BRACES.sub(filled, template)


def as_glob(template: str) -> str:
    """The template with `*` for each placeholder. Raises ValueError if it is malformed."""
    return _substitute(template, lambda _: "*")


def is_dated(template: str) -> bool:
    return as_glob(template) != _substitute(template, lambda _: "")


def _substitute(template: str, fill: Callable[[re.Match[str]], str]) -> str:
    return _BRACES.sub(lambda braces: braces[0][0] if braces[0] in ("{{", "}}") else fill(_parse(braces[0])), template)


def _parse(text: str) -> re.Match[str]:
    placeholder = _PLACEHOLDER.fullmatch(text)
    if not placeholder:
        raise ValueError(
            f'"{text}" is not a placeholder. Write it like {{date}}, {{date-1d:%Y%m%d}} or {{time-1h:%H}}, '
            "and double a brace that is part of the name."
        )
    if placeholder["kind"] == "date" and placeholder["unit"] not in (None, "d", "bd"):
        raise ValueError(f'"{text}": a date moves by days or business days. For hours and minutes, use {{time…}}.')
    if placeholder["format"] and "%" not in placeholder["format"]:
        raise ValueError(f'"{text}": write the format with strftime codes, like %Y%m%d.')
    for code in re.findall(r"%-?(.?)", placeholder["format"] or ""):
        if not code or code not in _CODES[placeholder["kind"]]:
            hint = "Use {time…} for it; months are %m." if code and code in _CODES["time"] else "Try %Y, %m or %d."
            raise ValueError(f'"{text}": %{code} is not part of a {placeholder["kind"]}. {hint}')
    return placeholder


def _fill(placeholder: re.Match[str], local_time: datetime, days: BusinessDays) -> str:
    count = int(placeholder["count"] or 0)
    if placeholder["unit"] == "d":
        moved = local_time + timedelta(days=count)
    elif placeholder["unit"] == "bd":
        moved = datetime.combine(days.moved(local_time.date(), count), local_time.timetz())
    else:
        # Hours are elapsed time, also across a change of the clocks; days are calendar days.
        minutes = count * 60 if placeholder["unit"] == "h" else count
        moved = (local_time.astimezone(UTC) + timedelta(minutes=minutes)).astimezone(local_time.tzinfo)
    return moved.strftime(placeholder["format"] or _DEFAULT_FORMATS[placeholder["kind"]])
