"""Writes a draft as a commented TOML file. Whatever comes from the user stays text, in values and in comments."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tieout.comparison.values.display import printable
from tieout.pipeline.draft.delivery import SamplePlace

FIRES_AT_HOUR = 2
_COMMENTS_AT = 36


@dataclass(frozen=True)
class Draft:
    place: SamplePlace
    read: Mapping[str, Any]
    """The side's read options, as JSON values."""
    key: Sequence[str]
    skip: Sequence[str] = ()
    other_keys: Sequence[Sequence[str]] = ()
    stamps: Sequence[str] = ()
    """Fields that may be worth skipping."""
    notes: Sequence[str] = ()
    has_repeats: bool = False
    """Whether the sample repeats a key, which only whole rows may."""


def toml_of(draft: Draft) -> str:
    notes = [f"# Note: {printable(note)}" for note in draft.notes]
    sections = notes, _top(draft.place), *_checks(draft.place), _compare(draft), _steps()
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _top(place: SamplePlace) -> Iterator[str]:
    day, when = ("1", "on the first of each month") if place.path.is_monthly else ("*", "every day")
    about = f"{FIRES_AT_HOUR:02}:00 {when}. `tieout run` takes the latest such time"
    yield _setting("schedule", f"cron(0 {FIRES_AT_HOUR} {day} * ? *)", about)
    yield _setting("timezone", "UTC", "of the schedule, the deadline and the date")
    yield _setting("# notify", ["you@example.com"], "who is told of a failure, once deployed")


def _checks(place: SamplePlace) -> Iterator[list[str]]:
    for path in place.waits_for:
        lines = ["[[check]]", _setting("path", path), _setting("until", "06:00", "look every five minutes, then fail")]
        if "{date" not in path.replace("{{", ""):
            lines.append(_setting("fresh", True, "the path has no date, so wait for a newer file"))
        if path == place.path.template:
            lines.append(_setting("# unchanged_for", "2m", "if a delivery can be seen before all of it is there"))
        yield lines


def _compare(draft: Draft) -> Iterator[str]:
    path, is_whole_row = draft.place.path.template, list(draft.key) == ["*"]
    yield "[compare]"
    yield _setting("a", "previous", "the last delivery that was released")
    yield _setting("b", {"path": path, **draft.read} if draft.read else path)
    about = "a changed row counts as one removed and one added"
    yield _setting("key", _one_or_all(draft.key), about if is_whole_row else "unique and never empty in the sample")
    for key in draft.other_keys:
        yield _setting("# key", _one_or_all(key), "would work too")
    if draft.skip:
        yield _setting("skip", draft.skip, "not compared")
    if draft.stamps:
        yield _setting("# skip", [*draft.skip, *draft.stamps], "the time of an export would make every row differ")
    yield ""
    yield "# Nothing is released if a delivery breaks one of these. Fit the limits to a usual day's changes."
    yield _setting("fail_over.in_a_only", "2%", "rows went, as when a file is cut short. A smaller cut passes")
    if not is_whole_row:
        yield _setting("fail_over.different", "50%", "most rows changed at once")
    yield _setting("on_schema_change", "fail", "a column came, went or changed kind")
    yield _setting("on_unchanged", "fail", "an old delivery came again")
    if draft.has_repeats:
        yield _setting("on_duplicate", "warn", "the sample itself repeats a row")
    else:
        yield _setting("on_duplicate", "fail", "a key is repeated")


def _steps() -> Iterator[str]:
    yield "# What a release starts, with the rows that were removed, changed and added. Choose one kind:"
    yield "# [[then]]"
    yield _setting("# command", ["python3", "load.py"], "with `tieout run`, as under cron")
    yield _setting("# lambda", "load-changes", "once deployed")


def _one_or_all(names: Sequence[str]) -> object:
    return names[0] if len(names) == 1 else names


def _setting(name: str, value: object, comment: str = "") -> str:
    line = f"{name} = {_value(value)}"
    return f"{line:<{_COMMENTS_AT - 2}}  # {comment}" if comment else line


def _value(value: object) -> str:
    if isinstance(value, str):
        return '"' + "".join(map(_escaped, value)) + '"'
    if isinstance(value, Mapping):
        names = (name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _value(name) for name in value)
        return "{ " + ", ".join(f"{name} = {_value(it)}" for name, it in zip(names, value.values(), strict=True)) + " }"
    if isinstance(value, Sequence):
        return f"[{', '.join(map(_value, value))}]"
    return str(value).lower()


def _escaped(char: str) -> str:
    if short := {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}.get(char):
        return short
    return char if char.isprintable() else f"\\U{ord(char):08X}"
