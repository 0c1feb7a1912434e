"""How a function's code is put together. test_bundles_run.py runs the results."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.bundles import bundle, processors, unzipped_size
from tests.support.tools import output_of
from tieout.errors import BadInput, TooLarge
from tieout_cdk._code import functions as _bundling
from tieout_cdk._code import wheels as _bundling_wheels
from tieout_cdk._code.wheels import PINS, Target, dependencies_zip

ARM = Target("3.13", "aarch64", interpreter=None)


@pytest.fixture
def pin(tmp_path, monkeypatch):
    """Sets the only package of the part "small", and gives bundles an empty cache."""
    monkeypatch.setenv("UV_CACHE_DIR", output_of(find_uv_bin(), "cache", "dir").strip())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(_bundling_wheels, "PINS", tmp_path)

    def write(name):
        lines = (PINS / "base.txt").read_text().splitlines()
        (tmp_path / "small.txt").write_text(next((line for line in lines if line.startswith(f"{name}==")), name))

    return write


def test_the_check_bundle_holds_tieout_and_the_pinned_versions_and_nothing_else():
    names = bundle().namelist()

    folders = {name.partition("/")[0] for name in names}
    installed = {folder.removesuffix(".dist-info") for folder in folders if folder.endswith(".dist-info")}
    assert installed == {line.replace("-", "_").replace("==", "-") for line in (PINS / "base.txt").read_text().split()}
    assert "tieout/handlers/check.py" in names
    assert not {"pyarrow", "numpy", "tieout_cdk", "aws_cdk"} & folders


def test_libraries_are_for_the_functions_platform_and_not_this_machines():
    archive = bundle(architecture="arm64", runtime="python3.13")

    assert processors(archive) == {"arm64"}
    assert "pydantic_core/_pydantic_core.cpython-313-aarch64-linux-gnu.so" in archive.namelist()
    assert all(entry.external_attr >> 16 & 0o004 for entry in archive.infolist()), "Lambda's user must read them"


def test_bundling_runs_only_uv_and_python(pin, monkeypatch):
    pin("six")
    programs, start = set(), subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command, **rest: programs.add(command[0]) or start(command, **rest))

    dependencies_zip(("small",), Target("3.13", "aarch64", sys.executable))

    assert programs == {find_uv_bin(), sys.executable}


def test_the_same_pins_give_the_same_bytes(pin):
    pin("jmespath")
    with_bytecode = Target("3.13", "aarch64", sys.executable)
    first = dependencies_zip(("small",), with_bytecode)
    content = first.read_bytes()
    shutil.rmtree(first.parent)

    assert dependencies_zip(("small",), with_bytecode).read_bytes() == content
    assert b"__pycache__" in content


def test_a_second_synth_installs_nothing_until_a_pin_or_the_platform_changes(pin, capsys):
    def installs(target):
        dependencies_zip(("small",), target)
        return "bundling small" in capsys.readouterr().err

    pin("six")
    assert [installs(ARM), installs(ARM), installs(Target("3.13", "x86_64", None))] == [True, False, True]
    pin("jmespath")
    assert installs(ARM)


def test_a_damaged_cache_entry_is_rebuilt_and_an_old_one_is_removed(pin):
    pin("jmespath")
    old = dependencies_zip(("small",), ARM)
    pin("six")
    cached = dependencies_zip(("small",), ARM)
    content = cached.read_bytes()
    cached.write_bytes(content[:100])
    os.utime(old, (0, 0))

    assert dependencies_zip(("small",), ARM).read_bytes() == content
    assert list(cached.parent.iterdir()) == [cached]


def test_a_failed_install_says_what_to_do_and_leaves_nothing(pin, monkeypatch):
    pin("six==0.0.1")
    monkeypatch.setenv("UV_OFFLINE", "1")

    with pytest.raises(BadInput, match=r"(?s)Python 3\.13 on aarch64\. Check that uv can reach a package index.*six"):
        dependencies_zip(("small",), ARM)
    assert list(Path(os.environ["XDG_CACHE_HOME"], "tieout", "bundles").iterdir()) == []


def test_a_bundle_past_lambdas_limit_fails_the_synth(monkeypatch):
    size = unzipped_size(bundle())
    monkeypatch.setattr(_bundling, "LAMBDA_LIMIT", size + 1)
    bundle()

    monkeypatch.setattr(_bundling, "LAMBDA_LIMIT", 10_000_000)
    with pytest.raises(TooLarge, match=r"would be [\d.]+ ?MB unzipped, and Lambda allows 10(\.0)? ?MB\. Split"):
        bundle()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"runtime": "python3.11"}, "Set runtime to python3.12 or later"),
        ({"runtime": "nodejs22.x"}, "cannot run on nodejs22.x"),
        ({"extras": ["kafak"]}, 'Did you mean "kafka"'),
    ],
)
def test_what_cannot_be_bundled_is_refused(settings, message):
    with pytest.raises(BadInput, match=message):
        bundle(**settings)
