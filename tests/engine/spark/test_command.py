"""`tieout compare --engine spark`."""

import json
import subprocess
import sys

import pytest

from tests.engine.spark.real_spark import BIN, environment

ARGUMENTS = [
    "-c",
    "from tieout.cli import main; main()",
    "compare",
    "a.csv",
    "b.csv",
    "--key",
    "k",
    "--engine",
    "spark",
]


def run(folder, b, python=BIN / "python", **variables):
    (folder / "a.csv").write_text("k,v\n1,x\n2,y\n")
    (folder / "b.csv").write_text(b)
    settings = environment(folder, master="local[2]") | variables
    command = [python, *ARGUMENTS, "--out", "out", "--json"]
    return subprocess.run(command, cwd=folder, env=settings, text=True, capture_output=True)


@pytest.mark.servers
def test_it_runs_on_the_cluster_that_the_environment_names(tmp_path):
    events = tmp_path / "events"
    events.mkdir()
    cluster = "--master local-cluster[1,1,1024]"
    logged = f"--conf spark.eventLog.enabled=true --conf spark.eventLog.dir={events}"
    done = run(tmp_path, "k,v\n1,x\n2,z\n", PYSPARK_SUBMIT_ARGS=f"{cluster} {logged} pyspark-shell")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["engine"], summary["outputs"]["different"]) == (1, "spark", "out/different/")
    assert "k,v\n2,z\n" in [part.read_text() for part in (tmp_path / "out" / "different").iterdir()]
    assert len(list(events.glob("*app-*[0-9]"))) == 1  # A local run names its log "local-…".


@pytest.mark.servers
def test_a_mistake_in_a_file_shows_no_stack_trace_on_local_spark(tmp_path):
    done = run(tmp_path, "k,v\n1,x\n2\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.splitlines()[-1].startswith("BadInput: b.csv, line 3")
    assert "Traceback" not in done.stderr and "\tat " not in done.stderr


def test_without_pyspark_it_names_the_extra(tmp_path):
    (tmp_path / "pyspark.py").write_text("raise ModuleNotFoundError(name='pyspark')")
    done = run(tmp_path, "k,v\n", sys.executable, PYTHONPATH=str(tmp_path))
    assert done.returncode == 2
    assert 'pip install ".[spark]"' in done.stderr
