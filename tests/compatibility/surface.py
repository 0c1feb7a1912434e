"""Lists what users' scripts, files and stacks can depend on, in the code that is imported now.

Each function maps a thing (a command, a class, a table, a stack) to short facts about it. A later version must keep
every fact, except one that starts with "requires": it may drop those, and may add none.
"""

import inspect
import json
import typing

import typer.main

import tieout
import tieout_cdk
from tests.compatibility.stacks import STACKS, template
from tieout.cli import app
from tieout.connectors.registry import CONNECTORS, connector_class
from tieout.pipeline.spec.model import PipelineSpec

REQUIRES = "requires "


def commands():
    found = typer.main.get_command(app).commands
    return {f"tieout {name}": list(_command_facts(command)) for name, command in found.items()}


def _command_facts(command):
    arguments = [it for it in command.params if it.param_type_name == "argument"]
    hints = typing.get_type_hints(command.callback)
    for parameter in command.params:
        is_argument = parameter in arguments
        names = [f"argument {arguments.index(parameter) + 1}"] if is_argument else parameter.opts
        if not is_argument and parameter.is_flag:
            yield from (f"{name} switches on" for name in names)
            yield from (f"{name} switches off" for name in parameter.secondary_opts)
            continue
        for name in names:
            yield f"{name} takes {'a whole number' if hints[parameter.name] in (int, int | None) else 'text'}"
            if parameter.multiple or parameter.nargs == -1:
                yield f"{name} can be repeated"
            if parameter.required:
                yield REQUIRES + name
            elif parameter.default is not None:
                yield f"{name} defaults to {parameter.default!r}"


def exports():
    things = {}
    for package in (tieout, tieout_cdk):
        things[package.__name__] = [f"exports {name}" for name in package.__all__]
        for name in package.__all__:
            exported, title = getattr(package, name), f"{package.__name__}.{name}"
            if not inspect.isclass(exported):
                things[f"{title}()"] = list(_signature_facts(exported))
                continue
            members = _own_members(exported)
            bases = [base.__name__ for base in exported.__mro__[1:] if _is_public_base(base)]
            things[title] = [f"is a {base}" for base in bases] + [f"has {member}" for member in members]
            if package is tieout_cdk:  # Users make constructs. They only receive comparisons and errors.
                things[f"{title}()"] = list(_signature_facts(exported.__init__))
            for member in members:
                if inspect.isroutine(method := getattr(exported, member, None)):
                    things[f"{title}.{member}()"] = list(_signature_facts(method))
    summary = tieout.compare([{"id": 1}], [{"id": 1}], "id").summary
    names = [*type(summary).model_fields, *_own_members(type(summary))]
    things["tieout.Comparison.summary"] = [f"has {name}" for name in dict.fromkeys(names)]
    return things


def _is_public_base(base):
    return base.__name__ in ("TieoutError", "Exception", "Construct", "StateMachineFragment")


def _own_members(cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("tieout")]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    return sorted(name for name in names if not name.startswith(("_", "model_")))  # The latter are pydantic's.


def _signature_facts(function):
    parameters = [it for it in inspect.signature(function).parameters.values() if it.name != "self"]
    for position, parameter in enumerate(parameters, 1):
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from _keyword_facts(parameter.annotation)
            continue
        yield f"takes {parameter.name}"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"takes {parameter.name} as argument {position}"
        if parameter.default is parameter.empty:
            yield REQUIRES + parameter.name
        else:
            yield f"{parameter.name} defaults to {parameter.default!r}"


def _keyword_facts(annotation):
    """For a `**` parameter. Python passes it any keyword, and a TypedDict names those that a type checker allows."""
    yield "takes any keyword"
    if typing.get_origin(annotation) is not typing.Unpack:
        return
    (keywords,) = typing.get_args(annotation)
    for name, hint in typing.get_type_hints(keywords).items():
        yield f"takes {name}"
        if name in keywords.__required_keys__:
            yield REQUIRES + name
        for form in (hint, *typing.get_args(hint)):
            if typing.get_origin(form) is typing.Literal:
                yield from (f"{name} can be {value!r}" for value in typing.get_args(form))


def pipeline_keys():
    tables = {}
    models = {"file": PipelineSpec} | {f"source of type {kind}": connector_class(kind) for kind in CONNECTORS}
    for title, model in models.items():
        schema = model.model_json_schema()
        _add_table(tables, title, schema, schema.get("$defs", {}))
    return tables


def _add_table(tables, title, table, definitions):
    facts = tables.setdefault(title, [])
    facts += [REQUIRES + key for key in table.get("required", [])]
    for key, schema in table["properties"].items():
        facts.append(f"takes {key}")
        forms = list(_forms(schema, definitions))
        inner_tables = [form for form in forms if "properties" in form]
        for inner in inner_tables:
            _add_table(tables, f"{title}.{key}", inner, definitions)
        if schema.get("default") is not None and (not inner_tables or schema["default"] == []):
            facts.append(f"{key} defaults to {json.dumps(schema['default'])}")
        elif "default" in schema and schema["default"] is None:
            facts.append(f"{key} is unset by default")
        for form in forms:
            values = [form["const"]] if "const" in form else form.get("enum", [])
            facts += [f"{key} can be {json.dumps(value)}" for value in values]


def _forms(schema, definitions):
    """Each JSON Schema that a key's value, or an item of its list, may follow."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    yield schema
    for inner in (*schema.get("anyOf", []), *schema.get("oneOf", []), *filter(None, [schema.get("items")])):
        yield from _forms(inner, definitions)


def resources():
    return {name: list(_stack_facts(template(name))) for name in STACKS}


def _stack_facts(stack):
    for logical_id, resource in stack["Resources"].items():
        yield f"{logical_id} is an {resource['Type']}"
        if resource.get("DeletionPolicy") == "Retain":
            yield f"{logical_id} is retained"
        # A new name replaces the state machine, as a new id would.
        if name := resource.get("Properties", {}).get("StateMachineName"):
            yield f"{logical_id} is named {name}"
    yield from (f"outputs {name}" for name in stack.get("Outputs", {}))


SURFACES = {"commands": commands, "exports": exports, "pipeline-keys": pipeline_keys, "resources": resources}
