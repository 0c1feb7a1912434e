"""Shares out the command's [SIDE=] flags between its two sides."""

from collections.abc import Mapping, Sequence

from tieout.connectors.registry import is_database
from tieout.engine.read.wanted import FOR_FILES_ONLY
from tieout.errors import BadInput

_FOR_DATABASES = {"table", "query"}


def sides_from(a: str, b: str, flags: Mapping[str, Sequence[str] | None]) -> list[dict[str, str]]:
    """The keys of each side. A flag that names no side goes to each side that can take it, unless that has its own."""
    shared: dict[str, str] = {}
    own: dict[str, dict[str, str]] = {"a=": {"path": a}, "b=": {"path": b}}
    for name, texts in flags.items():
        for text in texts or ():
            if (prefix := text[:2].lower()) in own:
                own[prefix][name] = text[2:]
            else:
                shared[name] = text
    taken = [_taken_by(keys, shared) for keys in own.values()]
    for name in shared:
        if not any(name in keys for keys in (*taken, *own.values())):
            kind = (
                "a database, and neither side needs it" if name in _FOR_DATABASES else "files, and neither side is one"
            )
            raise BadInput(f"--{name.replace('_', '-')} is for {kind}. Check the sides, or leave it out.")
    return [from_shared | keys for from_shared, keys in zip(taken, own.values(), strict=True)]


def _taken_by(own: Mapping[str, str], shared: Mapping[str, str]) -> dict[str, str]:
    """Those of the shared flags that suit a side."""
    unsuited = _FOR_DATABASES
    if is_database(own["path"]) and "format" not in own and _FOR_DATABASES & {*own, *shared}:
        unsuited = {*FOR_FILES_ONLY, "table_version", *(_FOR_DATABASES if _FOR_DATABASES & own.keys() else ())}
    return {name: text for name, text in shared.items() if name not in unsuited}
