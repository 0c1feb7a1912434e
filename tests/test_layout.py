"""Rules about the source tree that the import contracts cannot state."""

import ast
from collections import Counter

from tests.support.tools import ROOT

SOURCE = [*ROOT.glob("functions/**/*.py"), *ROOT.glob("infra/**/*.py")]


def nodes_of(paths):
    return (node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8"))))


def test_no_folder_has_more_than_fifteen_modules():
    sizes = Counter(path.parent for path in SOURCE if path.stem != "__init__")
    assert {folder: size for folder, size in sizes.items() if size > 15} == {}


def test_no_two_classes_share_a_name():
    names = Counter(node.name.lstrip("_") for node in nodes_of(SOURCE) if isinstance(node, ast.ClassDef))
    assert names["Connector"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_every_thread_pool_is_one_that_ctrl_c_does_not_wait_for():
    users = [path for path in ROOT.glob("functions/**/*.py") if "ThreadPoolExecutor(" in path.read_text("utf-8")]
    assert [path.name for path in users if path.parent.name != "spark"] == []


def test_the_examples_and_the_emulator_import_nothing_from_the_tests():
    nodes = list(nodes_of([*ROOT.glob("examples/**/*.py"), *ROOT.glob("emulator/*.py")]))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert "emulator.cloud" in modules
    assert [module for module in modules if module.partition(".")[0] == "tests"] == []
