"""Shares out the command's [SIDE=] flags between its two sides."""

from collections.abc import Mapping, Sequence
from typing import Any

from tieout.connectors.registry import is_database
from tieout.engine.read.wanted import FOR_FILES_ONLY
from tieout.errors import BadInput

_FOR_DATABASES = {"table", "query"}
_PAIRS = {"widths": "id:6,name:20", "rename": "amt:amount", "scale": "cents:0.01"}

_Flags = dict[str, list[str]]


def sides_from(a: str, b: str, flags: Mapping[str, Sequence[str] | None]) -> list[dict[str, Any]]:
    """The keys of each side. A flag that names no side goes to each side that can take it, unless that has its own."""
    shared: _Flags = {}
    own: dict[str, _Flags] = {"a=": {"path": [a]}, "b=": {"path": [b]}}
    for name, texts in flags.items():
        for text in texts or ():
            if (prefix := text[:2].lower()) in own:
                own[prefix].setdefault(name, []).append(text[2:])
            else:
                shared.setdefault(name, []).append(text)
    taken = [_taken_by(keys, shared) for keys in own.values()]
    for name in shared:
        if not any(name in keys for keys in (*taken, *own.values())):
            kind = (
                "a database, and neither side needs it" if name in _FOR_DATABASES else "files, and neither side is one"
            )
            raise BadInput(f"--{name.replace('_', '-')} is for {kind}. Check the sides, or leave it out.")
    return [_as_keys(from_shared | keys) for from_shared, keys in zip(taken, own.values(), strict=True)]


def _taken_by(own: _Flags, shared: _Flags) -> _Flags:
    """Those of the shared flags that suit a side."""
    unsuited = _FOR_DATABASES
    if is_database(own["path"][0]) and "format" not in own and _FOR_DATABASES & {*own, *shared}:
        unsuited = {
            *FOR_FILES_ONLY,
            "control_holds",
            "table_version",
            *(_FOR_DATABASES if _FOR_DATABASES & own.keys() else ()),
        }
    return {name: text for name, text in shared.items() if name not in unsuited}


def _as_keys(flags: _Flags) -> dict[str, Any]:
    """A side's flags as the keys that the library takes."""
    keys = {name: _value(name, texts) for name, texts in flags.items()}
    if ("control" in keys) != ("control_holds" in keys):
        raise BadInput(
            "Give --control and --control-holds together, like --control b=f.md5 --control-holds 'b={md5} *'."
        )
    if "control" in keys:
        keys["control"] = {"path": keys["control"], "holds": keys.pop("control_holds")}
    return keys


def _value(name: str, texts: list[str]) -> Any:
    """The value of a flag that was given these times. A list or table takes them all, and anything else the last."""
    items = [item.strip() for text in texts for item in text.split(",")]
    if name not in _PAIRS:
        return {"null": texts, "columns": items}.get(name, texts[-1])
    pairs = {field.strip(): value.strip() for field, _, value in (item.rpartition(":") for item in items)}
    if "" in pairs or len(pairs) < len(items):
        raise BadInput(f"--{name} takes each name once, with a colon and its value, like --{name} b={_PAIRS[name]}.")
    return pairs
