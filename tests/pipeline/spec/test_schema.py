"""`tieout schema`: what tieout accepts is valid, and a typo is not."""

import json
import re
import tomllib

import pytest
import typer
from jsonschema import Draft7Validator
from typer.testing import CliRunner

from tests.support.tools import ROOT
from tieout.cli.schema import schema as schema_command
from tieout.connectors.registry import CONNECTORS, connector_class
from tieout.errors import BadInput
from tieout.pipeline.spec.file import load_pipeline

CHECK = '[[check]]\npath = "a.csv"\nmax_checks = 1\n'
COMPARE = '[compare]\na = "a.csv"\nb = "b.csv"\nkey = "id"\n'
SIDE = '[compare]\na = "a.csv"\nkey = "id"\n[compare.b]\npath = "b.csv"\n'
NAMED = '[[compare]]\nname = "x"\n'
DEFAULTS = '[compare_defaults]\na = "a.csv"\nb = "b.csv"\nkey = "id"\n'
HOST_KEY = "SHA256:" + "A" * 43


@pytest.fixture(scope="module")
def schema():
    app = typer.Typer()
    app.command()(schema_command)
    return json.loads(CliRunner().invoke(app, catch_exceptions=False).stdout)


def faults(schema, text):
    as_an_editor_sees_it = json.loads(json.dumps(tomllib.loads(text), default=lambda moment: moment.isoformat()))
    return [fault.message for fault in Draft7Validator(schema).iter_errors(as_an_editor_sees_it)]


@pytest.fixture
def is_accepted(tmp_path):
    (tmp_path / "node.json").write_text('{"mergeByFields": {"values": [{"field1": "id", "field2": "id"}]}}')

    def load(text):
        (tmp_path / "prices.toml").write_text(text, "utf-8")
        try:
            return bool(load_pipeline(tmp_path / "prices.toml"))
        except BadInput:
            return False

    return load


def test_it_is_a_schema_with_descriptions_and_defaults_as_they_are_written(schema):
    Draft7Validator.check_schema(schema)
    tables = schema["definitions"]
    assert tables["CheckSpec"]["properties"]["every"]["default"] == "5m"
    assert tables["SftpConnector"]["properties"]["host_key"]["description"].startswith("Public keys or their")
    assert "cp1252" in tables["SideSpec"]["properties"]["encoding"]["description"]
    assert "{lat = 1e-5, " in tables["CompareSpec"]["properties"]["tolerance"]["description"]


def test_each_type_of_source_has_its_own_keys(schema):
    choices = schema["properties"]["source"]["additionalProperties"]["anyOf"]
    tables = [schema["definitions"][it["$ref"].rpartition("/")[2]]["properties"] for it in choices]
    assert {keys["type"]["const"]: set(keys) for keys in tables} == {
        name: set(connector_class(name).model_fields) for name in CONNECTORS
    }


def test_every_file_of_the_examples_and_the_docs_is_valid(schema, is_accepted):
    files = [
        path.read_text("utf-8") for it in ("examples/*/*.toml", "infra/pipelines/*.toml") for path in ROOT.glob(it)
    ]
    pages = "".join(path.read_text("utf-8") for it in ("*.md", "docs/*.md", "examples/*.md") for path in ROOT.glob(it))
    blocks = re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)
    completed = (
        next(filter(is_accepted, (it, it + COMPARE, COMPARE + it, SIDE + it, CHECK + it)), "") for it in blocks
    )
    documented = list(filter(None, completed))
    assert len(files) > 5 and len(documented) > 30
    assert {text: found for text in (*files, *documented) if (found := faults(schema, text))} == {}


@pytest.mark.parametrize(
    "text",
    [
        'notify = "a@example.com"\nholidays = 2026-12-24\ntimeout = "1d 12h"\n' + CHECK,
        'holidays = [2026-12-24, "2026-12-31"]\nthen = { lambda = "load" }\n' + CHECK,
        '[check]\npath = "a.csv"\nuntil = 06:00:00\nmin_size = 500',
        CHECK + 'min_size = "1.5 GiB"\n[function]\nmemory = "2gb"',
        '[source.g]\ntype = "glue"\n[[check]]\nsource = "g"\ntable = "a.b"\nuntil = "6:00"\n'
        "partition = { day = 2026-03-02, hour = 1 }",
        '[source.d]\ntype = "dataworks"\nregion = "cn-beijing"\nsecret = "s"\n'
        '[[check]]\nsource = "d"\ntask = 7\nmax_checks = 1',
        CHECK + f'[source.s]\ntype = "sftp"\nhost = "h"\nsecret = "s"\nhost_key = "{HOST_KEY}"',
        CHECK + '[source.h]\ntype = "hdfs"\nendpoint = ["http://a:9870", "http://b:9870"]',
        COMPARE + 'skip = "at"\nwrite = "same"\ntolerance = { box.width = 0.1, at = "5s" }',
        COMPARE + 'fail_over = { error = 0, same = "10", different = ".5 %" }',
        '[compare]\na = "previous"\nb = "b.csv"\nkey = ["id", { a = "x", b = "y" }]\ncontinues = false',
        '[compare]\na = "a.csv"\nb = "b.csv"\nparameters = "node.json"',
        SIDE + 'null = "NULL"\nscale = { cents = 0.01, mills = "0.001" }',
        DEFAULTS + NAMED,
        '[compare_defaults]\nb.control.holds = "{rows}"\n'
        + NAMED
        + 'key = "id"\na = "a.csv"\nb = { path = "b.csv", control.path = "b.ctl" }',
    ],
)
def test_shorthands_are_valid(schema, is_accepted, text):
    assert is_accepted(text)
    assert faults(schema, text) == []


@pytest.mark.parametrize(
    "text",
    [
        'shedule = "cron(0 2 * * ? *)"\n' + CHECK,
        'name = "prices"\n' + CHECK,
        'holidays = "24/12/2026"\n' + CHECK,
        *(CHECK + it for it in ('evry = "5m"', "every = 300", 'every = "5 minutes"', 'min_size = "5 megs"')),
        '[[check]]\npath = "a.csv"\nuntil = "25:00"',
        *(CHECK + "[source.s]\n" + it for it in ('type = "sfpt"', 'region = "x"', 'type = "s3"\nhost = "h"')),
        CHECK + '[source.s]\ntype = "sqlite"',
        CHECK + '[[then]]\nlamda = "load"',
        *(COMPARE + it for it in ('resolve = "c"', 'write = ["diferent"]', 'name = "x"', "samples = -1")),
        *(COMPARE + it for it in ("fail_over = { diferent = 1 }", 'fail_over = { different = "few" }')),
        '[compare]\na = "a.csv"\nb = "b.csv"',
        *(SIDE + it for it in ('encodng = "cp1252"', 'format = "cvs"')),
        DEFAULTS + "skp = []\n" + NAMED,
        DEFAULTS + NAMED + "skp = []",
        DEFAULTS + "[[compare]]\ntrim = true",
    ],
)
def test_typos_are_not(schema, is_accepted, text):
    assert not is_accepted(text)
    assert faults(schema, text)
