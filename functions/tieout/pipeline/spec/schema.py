"""The JSON Schema of a pipeline file, for editors. It is generated from the models, so a new key needs nothing here.

pydantic describes a value as it is once read. What a file may hold instead, such as "5m", is added from `_WRITTEN_AS`.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from tieout.comparison.keywords import CompareKeywords
from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import OUTPUTS
from tieout.connectors.registry import CONNECTORS, connector_class
from tieout.engine.read.wanted import PathWithOptions, Wanted
from tieout.pipeline.spec.model import PipelineSpec
from tieout.settings import format_duration

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_SAME_KEYS_AS = {CompareOptions: CompareKeywords, Wanted: PathWithOptions}
"""The library's arguments, which describe the keys of these models."""


def _either(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def _one_or_list(item: Schema) -> Schema:
    return _either(item, {"type": "array", "items": item})


def _list_or_its_item(read: Schema) -> Schema:
    return _either(read["items"], read)


def _text_like(pattern: str, *examples: str) -> Schema:
    return _TEXT | {"pattern": f"^(?:{pattern})$", "examples": list(examples)}


_WRITTEN_AS: dict[str, Callable[[Schema], Schema]] = {
    "parse_duration": lambda _: _text_like(r"(\d{1,7}[dhms] ?)+", "30s", "5m", "1h30m", "2d"),
    "parse_size": lambda _: _either(
        {"type": "number", "minimum": 0}, _text_like(r"\d+(\.\d+)? ?(([KMGTkmgt][Ii]?)?[Bb])?", "20KB", "512MiB")
    ),
    "_parse_clock_time": lambda _: _text_like(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?", "06:00"),
    "_whole_date": lambda _: _text_like(r"\d{4}-\d\d-\d\d", "2026-12-24"),  # Editors take a TOML date as its text.
    "_parse_limit": lambda _: _either({"type": "integer", "minimum": 0}, _text_like(r" *(\d+|\d*\.?\d+ ?%) *", "2%")),
    "_tolerance_text": lambda _: {"type": ["number", "string", "object"]},  # TOML reads `box.width = 1` as a table.
    "_factor": lambda _: {"type": ["number", "string"]},
    "parse_partition": lambda read: _either(_TEXT, read | {"additionalProperties": {"type": ["string", "integer"]}}),
    "_as_list": _list_or_its_item,
    "CheckSpec.<lambda>": lambda read: _either(read, {"type": "integer"}),
    "CompareOptions._read_key": lambda read: _one_or_list(_either(_TEXT, read["items"])),
    "CompareOptions._read_outputs": lambda _: _one_or_list({"enum": list(OUTPUTS)}),
    "CompareOptions._read_limits": lambda read: {
        "type": "object",
        "properties": dict.fromkeys((*OUTPUTS, "error"), read["additionalProperties"]),
        "additionalProperties": False,
    },
    "CompareSpec._read_bare_path": lambda read: _either(_TEXT, read),
    "NotationOptions._list_texts": _list_or_its_item,
    "SftpConnector._find_keys": _list_or_its_item,
    "HdfsConnector._are_web_addresses": _one_or_list,
}
"""By the name of a validator that runs before a type's own: what it takes, given the schema of what it returns."""


def pipeline_schema() -> Schema:
    """In draft 7, which every TOML editor knows."""
    schema = PipelineSpec.model_json_schema(schema_generator=_AsWritten, ref_template="#/definitions/{model}")
    definitions = schema.pop("$defs")
    keys = schema["properties"]
    del keys["name"], schema["required"]  # The name is the file's.

    one, named = definitions["CompareSpec"], definitions["NamedCompareSpec"]
    for table in (one, named):
        table["properties"]["parameters"] = {
            "type": ["string", "object"],
            "description": "The path of a Compare Datasets node's JSON, whose options are those not given here.",
        }
    one["required"].remove("key")
    one["anyOf"] = [{"required": ["key"]}, {"required": ["parameters"]}]
    named["required"] = ["name"]  # [compare_defaults] may hold the rest,
    del definitions["ControlFile"]["required"]  # or one of these two keys.
    keys["compare"] = _either({"$ref": keys["compare"]["$ref"]}, keys.pop("[[compare]]")) | {
        "description": "One [compare] table, or several [[compare]] tables that each have a name."
    }
    keys["compare_defaults"] = {
        "description": "The keys that every [[compare]] table has, unless it gives its own.",
        "type": "object",
        "properties": {key: it for key, it in one["properties"].items() if key != "continues"},
        "additionalProperties": False,
    }
    heading = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A tieout pipeline file"}
    return heading | schema | {"definitions": definitions}


class _AsWritten(GenerateJsonSchema):
    """Describes the models as TOML spells them: with shorthands, and with no null."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Schema:
        name = schema["function"]["function"].__qualname__
        if name == "_parse_by_type":
            return _either(*map(self._source, CONNECTORS))
        read = super().function_before_schema(schema)
        return _WRITTEN_AS[name](read) if name in _WRITTEN_AS else read

    def _source(self, type_name: str) -> Schema:
        connector = connector_class(type_name)
        connector.model_rebuild()
        reference = self.generate_inner(connector.__pydantic_core_schema__)
        self.resolve_ref_schema(reference)["properties"]["type"] = {"const": type_name}
        return reference

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Schema:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Schema:
        default, described = schema.get("default"), self.generate_inner(schema["schema"])
        if isinstance(default, timedelta):
            default = format_duration(default)
        return described | {"default": default} if isinstance(default, str | int | float) else described

    def model_schema(self, schema: core_schema.ModelSchema) -> Schema:
        model: type[BaseModel] = schema["cls"]
        described = super().model_schema(schema)
        described.pop("title", None)
        holders = [*(it for base, it in _SAME_KEYS_AS.items() if issubclass(model, base)), *reversed(model.__mro__)]
        texts = {name: text for holder in holders for name, text in _docstrings_in(holder).items()}
        for name, field in model.model_fields.items():
            if name in texts:
                described["properties"][field.alias or name].setdefault("description", texts[name])
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value


@cache
def _docstrings_in(holder: type) -> dict[str, str]:
    """The text under each field of one of our classes. pydantic could collect these, but at every command's start."""
    if not holder.__module__.startswith("tieout."):
        return {}
    return dict(_documented_fields(ast.parse(textwrap.dedent(inspect.getsource(holder)))))


def _documented_fields(source: ast.Module) -> Iterator[tuple[str, str]]:
    (definition,) = source.body
    assert isinstance(definition, ast.ClassDef)
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                yield name, _in_toml(" ".join(text.split()))


def _in_toml(text: str) -> str:
    """The text with Python's truths and dicts spelled as TOML's."""
    return re.sub(r'"(\w+)": ', r"\1 = ", re.sub(r"\b(True|False)\b", lambda truth: truth[0].lower(), text))
