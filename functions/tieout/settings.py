"""The base of every model of user-written settings: refusal of unknown keys, durations, sizes, readable errors."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, ValidationError, model_validator

from tieout.errors import BadInput, did_you_mean

_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_BYTES = {"": 1, "b": 1} | {
    f"{prefix}{unit}": base**power
    for power, prefix in enumerate("kmgt", 1)
    for unit, base in (("b", 1000), ("ib", 1024))
}


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if not isinstance(value, str) or not re.fullmatch(r"(\d{1,7}[dhms] ?)+", value):
        raise ValueError(f'{value!r} is not a duration. Write it with a unit, like "30s", "5m", "1h30m" or "2d".')
    return timedelta(seconds=sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)(\w)", value)))


def format_duration(duration: timedelta) -> str:
    remaining, text = round(duration.total_seconds()), ""
    for unit, seconds in _SECONDS.items():
        count, remaining = divmod(remaining, seconds)
        text += f"{count}{unit}" if count else ""
    return text or "0s"


def parse_size(value: object) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", str(value).lower())
    if not match or match[2] not in _BYTES:
        raise ValueError(f'{value!r} is not a size. Write it like 500, "20KB", "1.5GB" or "512MiB".')
    return int(float(match[1]) * _BYTES[match[2]])


def parse_zone(name: str) -> ZoneInfo:
    try:
        if name == "localtime":  # Some systems have it, but Lambda and the schedule do not.
            raise KeyError(name)
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones()) or ' Use an IANA name, like "Europe/London".'
        raise ValueError(f'there is no time zone "{name}".{hint}') from None


def format_size(size: float) -> str:
    for unit in ("TB", "GB", "MB", "KB"):
        if size >= _BYTES[unit.lower()]:
            return f"{size / _BYTES[unit.lower()]:.1f} {unit}"
    return f"{size:.0f} bytes"


Duration = Annotated[timedelta, BeforeValidator(parse_duration), PlainSerializer(format_duration, when_used="json")]
Size = Annotated[int, BeforeValidator(parse_size)]


class Settings(BaseModel):
    """Frozen settings that refuse unknown names. Validators raise ValueError with a whole sentence."""

    # Building schemas on first use keeps the command's start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, values: Any) -> Any:
        if isinstance(values, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for name in values:
                if name not in known:
                    hint = did_you_mean(str(name), known) or f" The keys here are: {', '.join(known)}."
                    raise ValueError(f'unknown key "{name}".{hint}')
        return values

    @classmethod
    def parse(cls, values: object, origin: str = "") -> Self:
        """Validate, or raise BadInput that names `origin` (such as a file) and the place of each fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise BadInput("\n".join(_described(fault, origin) for fault in error.errors())) from None


def _described(fault: Mapping[str, Any], origin: str) -> str:
    """One of pydantic's faults as a line. Its place ("check", 0, "every") is written "check #1.every"."""
    place = "".join(f" #{step + 1}" if isinstance(step, int) else f".{step}" for step in fault["loc"]).lstrip(". ")
    reason = "this is required." if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ")
    return ": ".join(filter(None, (origin, place, reason)))
