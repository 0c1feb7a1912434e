"""tieout in someone else's project: installed from a wheel or a git URL, far from this checkout."""

import json
import shutil
import sys
from zipfile import ZipFile

import pytest
from uv import find_uv_bin

from emulator.template import Deployment
from tests.support.tools import ROOT, output_of

pytestmark = pytest.mark.servers

THEIR_APP = """
from aws_cdk import App, Stack, aws_stepfunctions as sfn
from tieout_cdk import Check, Compare, Pipeline

app = App(outdir="cdk.out")
stack = Stack(app, "theirs")
check = Check(stack, "arrival", path="b.csv", max_checks=3)
compare = Compare(stack, "diff", a="a.csv", b="b.csv", key="id")
sfn.StateMachine(stack, "Machine", definition_body=sfn.DefinitionBody.from_chainable(check.next(compare)))
Pipeline.from_file(stack, "Large", "large.toml")
app.synth()
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The files that a build reads, as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("functions", "infra"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def from_wheel(source):
    output_of(find_uv_bin(), "build", "--python", sys.executable, cwd=source)
    (wheel,) = (source / "dist").glob("*.whl")
    return wheel.as_uri()


def from_git(source):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--message=Snapshot"]):
        output_of(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("publish", [from_wheel, from_git])
def test_the_cli_compares_and_the_constructs_synthesize(source, publish, tmp_path, monkeypatch):
    url, programs = publish(source), tmp_path / ".venv" / "bin"
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    output_of(find_uv_bin(), "venv", "--python", sys.executable)
    install = [find_uv_bin(), "pip", "install", "--python=.venv", f"--constraints={ROOT}/requirements/dev.txt"]

    output_of(*install, f"tieout @ {url}")
    (tmp_path / "a.csv").write_text("id,name\n1,a\n2,b\n3,c\n")
    (tmp_path / "b.csv").write_text("id,name\n2,b\n3,x\n4,d\n")
    output_of(programs / "tieout", "compare", "a.csv", "b.csv", "--key", "id", "--out", "out", status=1)
    for output, row in {"in_a_only": "1,a", "same": "2,b", "different": "3,x", "in_b_only": "4,d"}.items():
        assert (tmp_path / "out" / f"{output}.csv").read_text() == f"id,name\n{row}\n"
    assert (tmp_path / "out" / "report.html").exists()

    output_of(*install, f"tieout[cdk] @ {url}")
    (tmp_path / "large.toml").write_text('[compare]\na = "a/"\nb = "b/"\nkey = "id"\nengine = "spark"\n')
    output_of(programs / "python", "-c", THEIR_APP)
    deployment = Deployment(json.loads((tmp_path / "cdk.out" / "theirs.template.json").read_text()))
    assert len(deployment.of_type("AWS::StepFunctions::StateMachine")) == 2

    def bundled(function):
        key = deployment.one("AWS::Lambda::Function", function).properties["Code"]["S3Key"]
        (asset,) = (tmp_path / "cdk.out").glob(f"asset.{key}")
        return set(ZipFile(asset).namelist())

    check, compare = bundled("arrivalCheck"), bundled("diffCompare")
    assert "pyarrow/__init__.py" in compare - check
    package = (path for path in (source / "functions").rglob("*") if path.is_file())
    assert {path.relative_to(source / "functions").as_posix() for path in package} <= check & compare
