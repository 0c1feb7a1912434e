"""Ctrl-C, as a real signal to a real process. Each is stuck for good, so that it ends at all shows it did not wait."""

import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from tests.support.faults import faulty_s3
from tieout import stopping
from tieout.stopping import Threads, stop_if_abandoned

PRELUDE = """
import os, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
from tieout.connectors.files.s3 import streams
streams.PART_SIZE = streams.RANGE_SIZE = 4096

def stuck(*_):
    os.write(1, b"stuck\\n")
    threading.Event().wait()
"""
ENTRIES = {
    "command": """
from tieout.cli import main
sys.argv[1:] = ["compare", *sys.argv[1:3], "--key", "k", "--out", sys.argv[3]]
main()
""",
    "library": """
import tieout
try:
    tieout.compare(*sys.argv[1:3], "k", out=sys.argv[3])
except KeyboardInterrupt:
    sys.exit(130)
""",
    "run": """
from tieout.cli import main
sys.argv[1:] = ["run", "p.toml"]
main()
""",
}
PATIENT = """
from tieout import stopping
from tieout.cli.terminal import termination
stopping._SECONDS_IN_ALL, termination._SECONDS[signal.SIGINT] = 20, (20, 1)
"""
PLACES = {
    "opening": "from tieout.engine.read import side_reader; side_reader.open_part = stuck",
    "reading B": """
from tieout.engine.read.side_reader import SideReader
blocks = SideReader.blocks
SideReader.blocks = lambda self, *more: stuck() if self.side.name.endswith("b.csv") else blocks(self, *more)
""",
    "comparing": "from tieout.engine.diff.pair_check import PairCheck; PairCheck.__call__ = stuck",
}


@pytest.fixture(autouse=True)
def sides(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("k,v\n" + "".join(f"{k},{'text' * 10}\n" for k in range(500)))


@contextmanager
def interrupted(entry, *arguments, setup=""):
    """Starts a process, and sends it Ctrl-C at the end of the block."""
    command = [sys.executable, "-c", PRELUDE + setup + ENTRIES[entry], *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read().strip()) == (130, b"")
        finally:
            process.kill()


@pytest.mark.long
@pytest.mark.parametrize(
    ("entry", "place"),
    [("library", "opening"), ("library", "reading B"), ("library", "comparing"), ("command", "comparing")],
)
def test_a_thread_that_never_ends_is_not_waited_for(tmp_path, entry, place):
    with interrupted(entry, "a.csv", "b.csv", "out", setup=PLACES[place]) as process:
        assert process.stdout.readline() == b"stuck\n"
    assert [*tmp_path.glob("out/*"), *tmp_path.glob("tmp/*")] == []


@pytest.mark.long
def test_a_run_gives_up_its_turn(tmp_path):
    (tmp_path / "p.toml").write_text('[compare]\na = "a.csv"\nb = "b.csv"\nkey = "k"\n')
    with interrupted("run", setup=PLACES["comparing"]) as process:
        assert process.stdout.readline() == b"stuck\n"
        (ledger,) = (it for it in tmp_path.glob("state/*/ledger.json") if f" {process.pid} " in it.read_text())
    assert f" {process.pid} " not in ledger.read_text()
    assert list(tmp_path.rglob("*.partial")) == []


@pytest.mark.long
@pytest.mark.parametrize(
    ("entry", "stalls_at", "stays_silent"),
    [
        ("library", "b.csv", True),
        ("library", "partNumber", False),
        ("library", "partNumber", True),
        ("command", "partNumber", False),
    ],
)
def test_a_silent_server_is_not_waited_for(s3, bucket, moto_url, monkeypatch, entry, stalls_at, stays_silent):
    s3.upload_file("b.csv", bucket, "b.csv")
    stalled, over = threading.Event(), threading.Event()

    def stall(request):
        is_chosen = request.method != "HEAD" and stalls_at in request.path and "prefix=" not in request.path
        if is_chosen or (stays_silent and stalled.is_set()):
            stalled.set()
            over.wait()

    # A busy machine may take over a second to answer the abort.
    setup = "" if stays_silent else PATIENT
    with faulty_s3(moto_url, monkeypatch) as proxy:
        proxy.fault, proxy.handle_error = stall, lambda *_: None
        try:
            with interrupted(entry, "a.csv", f"s3://{bucket}/b.csv", f"s3://{bucket}/out", setup=setup):
                assert stalled.wait(60)
            assert stays_silent or "Uploads" not in s3.list_multipart_uploads(Bucket=bucket)
            assert [it["Key"] for it in s3.list_objects_v2(Bucket=bucket)["Contents"]] == ["b.csv"]
        finally:
            over.set()


def test_an_abandoned_job_stops_and_a_waiting_one_never_starts(monkeypatch):
    monkeypatch.setattr(stopping, "_SECONDS_FOR_THREADS", 30)
    began = threading.Event()

    def endless():
        began.set()
        while True:
            stop_if_abandoned()

    with pytest.raises(KeyboardInterrupt), Threads(1) as pool:
        running, waiting = pool.submit(endless), pool.submit(pytest.fail)
        began.wait()
        raise KeyboardInterrupt
    assert isinstance(running.exception(0), KeyboardInterrupt)
    assert waiting.cancelled()


def test_any_other_failure_waits_for_the_jobs():
    with pytest.raises(ValueError, match="failed"), Threads(2) as pool:
        jobs = [pool.submit(stop_if_abandoned) for _ in range(5)]
        raise ValueError("failed")
    assert [job.result(0) for job in jobs] == [None] * 5
