"""Translates the JSON of a BusyBot or n8n Compare Datasets node into options."""

from collections.abc import Mapping
from typing import Any

from tieout.errors import BadInput, did_you_mean

_RESOLVE = {"preferInput1": "a", "preferInput2": "b", "mix": "mix", "includeBoth": "both"}
_PREFER = {"input1": "a", "input2": "b"}
_MATCHES = {"first": "first", "all": "all"}
_ON_ERROR = {
    "stop": "stop",
    "continue": "continue",
    "errorPort": "port",
    # n8n's names for the same three modes.
    "stopWorkflow": "stop",
    "continueRegularOutput": "continue",
    "continueErrorOutput": "port",
}
_ERROR_MODE_NAMES = ("onError", "errorMode", "errorHandling")
_SHARED = ("fuzzyCompare", "skipFields")  # n8n has these beside `options`, and BusyBot inside it.
_OPTIONS = (*_SHARED, "disableDotNotation", "multipleMatches")
_PARAMETERS = (
    *("mergeByFields", "resolve", "preferWhenMix", "exceptWhenMix", "options", "maxConcurrency"),
    *_SHARED,
    *_ERROR_MODE_NAMES,
)


def options_from_node(document: object, origin: str) -> dict[str, Any]:
    """Values for CompareOptions from a whole node, or just its `parameters`. What it does not set is left out."""
    try:
        return _options(document)
    except ValueError as error:
        raise BadInput(f"{origin}: {error}") from None


def _options(document: object) -> dict[str, Any]:
    node = _object(document, "a node")
    if "parameters" in node:
        if str(node.get("type", "compare_datasets")).rpartition(".")[2] not in ("compare_datasets", "compareDatasets"):
            raise ValueError(f'this is a node of type "{node["type"]}", not "compare_datasets".')
        parameters = _object(node["parameters"], "parameters", _PARAMETERS)
    else:
        parameters = _object(node, "parameters", (*_PARAMETERS, "type"))
    given = _n8n_defaults(node) | {name: node[name] for name in _ERROR_MODE_NAMES if name in node}
    given |= parameters | _object(parameters.get("options", {}), "options", _OPTIONS)

    options: dict[str, Any] = {}
    if "mergeByFields" in given:
        options["key"] = _key(given["mergeByFields"])
    if "resolve" in given:
        options["resolve"] = _choice(given, "resolve", _RESOLVE)
    # The node's editor hides these two unless `resolve` is "mix", but keeps what they were last set to.
    if options.get("resolve") == "mix" and "preferWhenMix" in given:
        options["prefer"] = _choice(given, "preferWhenMix", _PREFER)
    if options.get("resolve") == "mix" and "exceptWhenMix" in given:
        options["mix_except"] = _names(given, "exceptWhenMix")
    if "fuzzyCompare" in given:
        options["fuzzy"] = _flag(given, "fuzzyCompare")
    if "disableDotNotation" in given:
        options["dot_notation"] = not _flag(given, "disableDotNotation")
    if "skipFields" in given:
        options["skip"] = _names(given, "skipFields")
    if "multipleMatches" in given:
        options["matches"] = _choice(given, "multipleMatches", _MATCHES)
    if "maxConcurrency" in given:
        if type(given["maxConcurrency"]) is not int or given["maxConcurrency"] < 1:
            raise ValueError("maxConcurrency must be a whole number, 1 or more.")
        options["concurrency"] = given["maxConcurrency"]
    for name in _ERROR_MODE_NAMES:
        if name in given:
            options["on_error"] = _choice(given, name, _ON_ERROR)
    return options


def _n8n_defaults(node: Mapping[str, Any]) -> dict[str, Any]:
    """The two defaults in which an n8n node differs from BusyBot's. n8n exports no parameter at its default."""
    if not str(node.get("type")).endswith("compareDatasets"):
        return {}
    early = node.get("typeVersion", 1) in (1, 2)
    return {"resolve": "preferInput2" if early else "includeBoth", "preferWhenMix": "input1"}


def _object(value: object, what: str, known: tuple[str, ...] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be a JSON object.")
    for name in value:
        if known and name not in known:
            hint = did_you_mean(str(name), known) or f" The names here are: {', '.join(known)}."
            raise ValueError(f'unknown name "{name}" in {what}.{hint}')
    return value


def _key(merge_by_fields: object) -> list[dict[str, str]]:
    pairs = _object(merge_by_fields, "mergeByFields", ("values",)).get("values")
    if not isinstance(pairs, list) or not pairs:
        raise ValueError('mergeByFields needs at least one pair, like {"values": [{"field1": "id", "field2": "id"}]}.')
    for number, pair in enumerate(pairs, 1):
        for side in ("field1", "field2"):
            name = _object(pair, f"mergeByFields pair {number}", ("field1", "field2")).get(side)
            if not isinstance(name, str) or not name.strip():
                raise ValueError(f"mergeByFields pair {number} needs a field's name in {side}.")
    return [{"a": pair["field1"], "b": pair["field2"]} for pair in pairs]


def _choice(given: Mapping[str, Any], name: str, choices: Mapping[str, str]) -> str:
    value = given[name]
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f'{name} cannot be "{value}". It is one of: {", ".join(choices)}.')
    return choices[value]


def _flag(given: Mapping[str, Any], name: str) -> bool:
    if not isinstance(given[name], bool):
        raise ValueError(f"{name} must be true or false.")
    return bool(given[name])


def _names(given: Mapping[str, Any], name: str) -> list[str]:
    if not isinstance(given[name], str):
        raise ValueError(f'{name} must be text with commas between the fields, like "updatedAt,version".')
    return [field.strip() for field in given[name].split(",") if field.strip()]
