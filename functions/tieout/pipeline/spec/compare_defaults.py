"""Completes each [[compare]] table with what [compare_defaults] holds, and fills in its `{name}`."""

import re
from collections.abc import Mapping
from typing import Any

from tieout.errors import did_you_mean
from tieout.pipeline.spec.compare_table import PREVIOUS, CompareSpec

_SIDES = ("a", "b")
_TARGETS = ("path", "table", "query")


def check_defaults(defaults: Mapping[str, Any]) -> None:
    """Raise ValueError for a key that does not belong, which would otherwise be blamed on every comparison."""
    for key in defaults:
        if key in ("name", "continues"):
            raise ValueError(f"compare_defaults: each comparison has its own {key}. Move it to a [[compare]] table.")
        if key not in CompareSpec.model_fields:
            raise ValueError(f'compare_defaults: unknown key "{key}".{did_you_mean(key, CompareSpec.model_fields)}')


def completed(table: Any, defaults: Mapping[str, Any]) -> Any:
    """The table with the defaults that it lacks. Anything that is no table is left for validation to refuse."""
    if not isinstance(table, Mapping):
        return table
    whole = _merged(defaults, table)
    for side in (side for side in _SIDES if side in whole):
        keys = _side(defaults.get(side, {}), table.get(side, {}))
        whole[side] = _with_name(keys, str(table.get("name")))
    if "keep" not in table and whole.get("a") != {"path": PREVIOUS}:
        whole.pop("keep", None)
    return whole


def _side(shared: Any, own: Any) -> Any:
    """A side's keys. Its own path, table or query takes the place of whichever of those is shared."""
    shared, own = ({"path": side} if isinstance(side, str) else side for side in (shared, own))
    if not isinstance(shared, Mapping) or not isinstance(own, Mapping):
        return own or shared
    if own.get("path") == PREVIOUS:
        return own
    if any(target in own for target in _TARGETS):
        shared = {key: value for key, value in shared.items() if key not in _TARGETS}
    return _merged(shared, own)


def _merged(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key, so that a limit of one comparison does not lift those that all have."""
    both = [key for key in own if isinstance(own[key], Mapping) and isinstance(shared.get(key), Mapping)]
    both = [key for key in both if key != "widths"]  # It is one layout, in order, and not a set of settings.
    return {**shared, **own, **{key: _merged(shared[key], own[key]) for key in both}}


def _with_name(value: Any, name: str) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_name(item, name) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    return re.sub(r"\{\{|\{name\}", lambda found: found[0] if found[0] == "{{" else name, value)
