"""Turns the arguments of the command, the library and a pipeline into options."""

import json
import os
from collections.abc import Mapping
from typing import Any

from tieout.comparison.node import options_from_node
from tieout.comparison.options import CompareOptions
from tieout.connectors.locations import store_for
from tieout.errors import BadInput

Parameters = str | os.PathLike[str] | Mapping[str, Any]


def options_from(given: Mapping[str, Any], parameters: Parameters | None) -> CompareOptions:
    return CompareOptions.parse(merged_with_node(given, parameters))


def merged_with_node(given: Mapping[str, Any], parameters: Parameters | None) -> dict[str, Any]:
    """The options that a node's `parameters` stand for, overridden by those in `given` that are not None."""
    from_node = {} if parameters is None else _node_options(parameters)
    if given.get("resolve") not in (None, "mix"):
        from_node = {name: value for name, value in from_node.items() if name not in ("prefer", "mix_except")}
    return from_node | {name: value for name, value in given.items() if value is not None}


def _node_options(parameters: Parameters) -> dict[str, Any]:
    if not isinstance(parameters, str | os.PathLike):
        return options_from_node(dict(parameters) if isinstance(parameters, Mapping) else parameters, "parameters")
    path = os.fspath(parameters)
    stored = store_for(path).read(path)
    if stored is None:
        raise BadInput(f"{path}: no such file. Give the file that holds the node's JSON.")
    try:
        document = json.loads(stored[0])
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid JSON: {error}.") from None
    return options_from_node(document, path)
