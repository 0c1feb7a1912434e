"""The types that editors and type checkers see in `tieout.compare()`."""

import pydoc
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import tieout
from tieout.comparison.keywords import CompareKeywords
from tieout.comparison.options import CompareOptions
from tieout.engine.read.wanted import PathWithOptions, Wanted
from tieout.formats.registry import FORMATS

SCRIPT = """
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import tieout


class Frame:
    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...


rows = [{"id": 1}]
side = {"path": "a.csv"}
loose: dict[str, Any] = {"path": "a.csv"}
gaps, limits = {"price": 0.01}, {"different": "2%"}

tieout.compare("a.csv", Path("b.csv"), "id", out=Path("out"), resolve="mix", prefer="a", memory="1GB")
tieout.compare({"path": Path("a.csv"), "format": "csv", "sheet": None}, loose, ["id", {"a": "x", "b": "y"}])
tieout.compare(rows, iter(rows), ("id",), skip="at", only=["x"], mix_except=("x",), fuzzy=None, resolve=None)
tieout.compare(Frame(), side, "id", skip={"at"}, tolerance=gaps, fail_over=limits, memory=10**9, **loose)
tieout.compare([], [], "id", tolerance={"w": 1, "x": Decimal(1), "y": "1%", "z": timedelta(1), "box": {"h": 0.5}})
summary: tieout.Summary = tieout.compare([], [], parameters="node.json").summary
count: int = summary.counts["different"]

tieout.compare([], [], "id", tolerence=gaps)  # wrong
tieout.compare([], [], "id", resolve="mixed")  # wrong
tieout.compare([], [], "id", tolerance=0.01)  # wrong
summary.cuonts  # wrong
"""


def choices(hint):
    """The values of every Literal in a type."""
    inner = typing.get_args(hint)
    return set(inner) if typing.get_origin(hint) is typing.Literal else set().union(*map(choices, inner))


@pytest.mark.parametrize(
    ("typed", "model", "apart"), [(CompareKeywords, CompareOptions, "key"), (PathWithOptions, Wanted, "source")]
)
def test_the_typed_dicts_have_the_models_names_and_choices(typed, model, apart):
    offered = {name: choices(hint) for name, hint in typing.get_type_hints(typed).items() if name != apart}
    taken = {name: choices(it.annotation) for name, it in model.model_fields.items() if name != apart}
    assert offered == taken | ({"format": set(FORMATS)} if "format" in taken else {})


def test_mypy_refuses_just_the_wrong_lines_of_a_users_script(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"{SCRIPT}# {script}\n")  # For the same text, mypy would replay an earlier run's paths.
    # Run from the repository, mypy finds what `make test` has already cached.
    command = [sys.executable, "-m", "mypy", "--no-error-summary", script]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    refused = {line.partition(": error:")[0] for line in done.stdout.splitlines() if ": error:" in line}
    wrong = {f"{script}:{number}" for number, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# wrong")}
    assert refused == wrong, done.stdout + done.stderr


def test_the_signature_can_be_read_at_run_time():
    assert typing.get_type_hints(tieout.compare)["options"] == typing.Unpack[CompareKeywords]
    assert "CompareKeywords" in pydoc.render_doc(tieout.compare)


def test_the_summary_has_the_exported_type():
    assert type(tieout.compare([], [], "id").summary) is tieout.Summary


def test_an_unknown_option_is_still_refused_at_run_time():
    with pytest.raises(tieout.BadInput, match=r'unknown key "tolerence"\. Did you mean "tolerance"'):
        tieout.compare([], [], "id", tolerence={"price": 0.01})
