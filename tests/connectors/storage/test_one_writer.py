"""Two comparisons into one folder, and what a comparison that is stopped leaves behind."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import tieout
from tieout.connectors.locations import store_for
from tieout.connectors.storage import claims
from tieout.engine.write.folder import OutputFolder

FILES = ["different", "in_a_only", "in_b_only", "report", "same", "summary"]

# The command, made to wait at its first write of rows until it is stopped.
STALLING = """
import sys, time
from tieout.cli import main
from tieout.connectors.files.local.store import _LocalUpload

def stall(self, data):
    _LocalUpload.write = write
    print("writing", flush=True)
    time.sleep(60)
    return write(self, data)

write, _LocalUpload.write = _LocalUpload.write, stall
sys.argv[1:] = ["compare", "a.csv", "a.csv", "--key", "k", *sys.argv[1:]]
main()
"""


@pytest.fixture(params=["local", "s3"])
def out(request, tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "RENEW_SECONDS", 0.1)
    return str(tmp_path / "out") if request.param == "local" else f"s3://{request.getfixturevalue('bucket')}/out"


def run(out, rows):
    return tieout.compare([{"k": n} for n in range(rows)], [], "k", out=out).summary


def names_in(out):
    return sorted(file.location.removeprefix(f"{out}/").rpartition(".")[0] for file in store_for(out).list(f"{out}/"))


def assert_whole(out, rows):
    summary = json.loads(store_for(out).read(f"{out}/summary.json")[0])
    written = store_for(out).read(summary["outputs"]["in_a_only"])[0]
    assert (summary["counts"]["in_a_only"], written.count(b"\n"), names_in(out)) == (rows, rows, FILES)


def test_a_run_is_refused_while_another_is_putting_its_files_in_place(out, monkeypatch):
    finish = OutputFolder.finish

    def finish_after_a_rival(self, summary):
        monkeypatch.setattr(OutputFolder, "finish", finish)
        with pytest.raises(tieout.BadInput, match="another comparison is writing its outputs here"):
            run(out, 2)
        finish(self, summary)

    monkeypatch.setattr(OutputFolder, "finish", finish_after_a_rival)
    run(out, 1)
    assert OutputFolder.finish is finish
    assert_whole(out, 1)


def test_of_runs_that_race_one_stands_whole(out):
    def attempt(rows):
        try:
            return run(out, rows).rows["a"]
        except tieout.BadInput as refusal:
            assert "another comparison" in str(refusal)
            return None

    for _ in range(3):
        with ThreadPoolExecutor(3) as pool:
            finished = list(pool.map(attempt, (1, 2, 3)))
        standing = json.loads(store_for(out).read(f"{out}/summary.json")[0])["rows"]["a"]
        assert standing in finished
        assert_whole(out, standing)


def test_the_lease_of_a_dead_run_does_not_stop_the_next(s3, bucket, monkeypatch):
    monkeypatch.setattr(claims, "RENEW_SECONDS", 0.1)
    monkeypatch.setattr(claims, "STALE_SECONDS", 0.2)
    s3.put_object(Bucket=bucket, Key="out/_tieout.lock", Body=b"dead 1\n")
    run(f"s3://{bucket}/out", 1)
    assert_whole(f"s3://{bucket}/out", 1)


@pytest.fixture
def writing(tmp_path, monkeypatch):
    """Starts the command, and gives its process once it is in the middle of writing."""
    (tmp_path / "a.csv").write_text("k\n1\n")
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    started = []

    def start(*arguments):
        started.append(subprocess.Popen([sys.executable, "-c", STALLING, *arguments], cwd=tmp_path, stdout=-1))
        assert started[-1].stdout.readline() == b"writing\n"
        assert list(tmp_path.glob("**/.*.partial"))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("arguments", [("--out", "out"), ()])
def test_sigterm_cleans_up(writing, tmp_path, arguments):
    process = writing(*arguments)
    process.terminate()
    assert process.wait() == -signal.SIGTERM
    assert [*tmp_path.glob("out/*"), *tmp_path.glob("tmp/*")] == []


def test_the_next_run_removes_what_a_killed_one_left_but_not_what_a_living_one_is_writing(writing, tmp_path):
    process = writing("--out", "out")
    partial = set(tmp_path.glob("out/.*.partial"))
    run(tmp_path / "out", 1)
    assert set(tmp_path.glob("out/.*.partial")) == partial
    process.kill()
    process.wait()
    run(tmp_path / "out", 2)
    assert_whole(str(tmp_path / "out"), 2)


def test_an_output_past_the_limit_on_a_files_size(tmp_path):
    (tmp_path / "a.csv").write_text("k\n" + "".join(f"{n}\n" for n in range(20_000)))
    line = f"ulimit -f 16; exec {sys.executable} -c 'from tieout.cli import main; main()' \"$@\""
    arguments = ["compare", "a.csv", "a.csv", "--key", "k", "--out", "out"]
    done = subprocess.run(["sh", "-c", line, "sh", *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.partition(":")[0]) == (2, "TooLarge")
    assert "Raise `ulimit -f`" in done.stderr
    assert list(tmp_path.glob("out/*")) == []
