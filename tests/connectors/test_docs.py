"""The examples in the pages on checks, sources and sides, and the table of what each system can do."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tieout.connectors import abilities
from tieout.connectors.registry import CONNECTORS, connector_class
from tieout.pipeline.spec.file import load_pipeline

ROOT = Path(__file__).parents[2]
PAGES = ("checks.md", "sources.md", "sides.md", "databases.md", "lake-tables.md")


@pytest.fixture
def examples(tmp_path):
    pages = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in PAGES)
    for number, block in enumerate(re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)):
        (tmp_path / f"example-{number}.toml").write_text(block, encoding="utf-8")
    return sorted(tmp_path.iterdir())


def test_every_example_loads_and_every_type_has_one(examples):
    pipelines = [load_pipeline(example) for example in examples]
    assert {pipeline.source_of(check).type for pipeline in pipelines for check in pipeline.check} == set(CONNECTORS)
    for pipeline in pipelines:
        assert type(pipeline).model_validate_json(pipeline.to_json()) == pipeline


def test_the_table_of_systems_says_what_each_connector_can_do():
    checks = {"ListsFiles": "`path`", "ListsPartitions": "`table`", "ReportsProgress": "`task`", "ReadsRows": "`query`"}
    sides = {"ReadsFiles": "`path`", "PinsTables": "`table`", "ReadsRows": "`table`, `query`"}

    def row_of(connector):
        keys = (
            "".join(it[name] for name in it if issubclass(connector, getattr(abilities, name)))
            for it in (checks, sides)
        )
        return [*keys, f"`{connector.extra}`" if connector.extra else ""]

    page = (ROOT / "docs" / "sources.md").read_text(encoding="utf-8")
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in re.findall(r"^\| \[`.*", page, re.MULTILINE)]
    documented = {name: [row[1], row[2], row[4]] for row in rows for name in re.findall("`(.+?)`", row[0])}
    assert documented == {name: row_of(connector_class(name)) for name in CONNECTORS}


def test_a_missing_client_names_the_command_that_installs_it(examples):
    script = Path(__file__).with_name("without_clients.py")
    done = subprocess.run([sys.executable, "-P", script, *examples], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    for extra, kind, note in answers:
        assert (kind, note.rpartition("run: ")[2]) == ("misconfigured", f'pip install ".[{extra}]"'), note

    extras = {connector_class(name).extra for name in CONNECTORS} - {None}
    assert {extra for extra, _, _ in answers} == extras
    assert extras <= tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"].keys()
