"""Memory, disk and time: the budget, the spill files, and TooLarge."""

import errno
import gc
import io
import itertools
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import replace

import pytest

from tieout import BadInput, TooLarge
from tieout.engine.runtime import clock, spill
from tieout.engine.runtime.budget import Budget
from tieout.engine.split import split

ROWS = 5000
TIGHT = 1_000_000


@pytest.fixture
def data(tmp_path):
    """A CSV file with CRLF line ends. Reading changes those, so its rows are kept and not read again."""
    path = tmp_path / "a.csv"
    path.write_text("k,v\n" + "".join(f"{k},{'text ' * 20}\n" for k in range(ROWS)), newline="\r\n")
    return path


@pytest.fixture
def spill_files(monkeypatch):
    """Each spill file that was opened. `room` is how many bytes the disk takes."""
    opened = []

    class Limited(io.FileIO):
        room = 10**9

        def write(self, data):
            Limited.room -= len(data)
            if Limited.room < 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    def make(real=tempfile.TemporaryFile, **settings):
        with real(**settings) as file:
            opened.append(Limited(os.dup(file.fileno()), "r+"))
        return opened[-1]

    monkeypatch.setattr(spill.tempfile, "TemporaryFile", make)
    Limited.opened = opened
    return Limited


def on_lambda(monkeypatch, mebibytes):
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", str(mebibytes))


def test_the_budget_follows_the_function_unless_it_is_set(make_task, data, monkeypatch):
    elsewhere = Budget.of(make_task(data, data))
    assert elsewhere == Budget.of(make_task(data, data, memory=2 * 10**9))
    on_lambda(monkeypatch, 512)
    assert Budget.of(make_task(data, data)).held < 256 << 20
    on_lambda(monkeypatch, 10_240)
    assert Budget.of(make_task(data, data)).held > 3 * 10**9
    assert Budget.of(make_task(data, data, memory=2 * 10**9)) == elsewhere


def test_every_core_is_used_up_to_the_concurrency(make_task, data, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    assert Budget.of(make_task(data, data)).workers == 6
    assert Budget.of(make_task(data, data, concurrency=3)).workers == 3


def test_only_a_tight_budget_spills_and_its_files_are_closed(make_task, data, spill_files):
    split(make_task(data, data))
    assert not spill_files.opened
    gc.disable()
    try:
        assert split(make_task(data, data, memory=TIGHT)).counts["same"] == ROWS
    finally:
        gc.enable()
    assert spill_files.opened
    assert all(file.closed for file in spill_files.opened)


def test_a_killed_process_leaves_no_spill_files(data, tmp_path):
    script = f"""
import os, signal
from tieout.engine.runtime import spill
import tieout
spill.Spill.count_written = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
tieout.compare({str(data)!r}, {str(data)!r}, "k", memory={TIGHT})
"""
    (tmp_path / "tmp").mkdir()
    killed = subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path / "tmp")})
    assert killed.returncode == -signal.SIGKILL
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize(
    ("in_function", "setting"), [(True, r"`disk` under \[function\]"), (False, "TMPDIR.*--memory")]
)
def test_a_full_disk_names_the_setting(make_task, data, tmp_path, spill_files, monkeypatch, in_function, setting):
    if in_function:
        on_lambda(monkeypatch, 1024)
    spill_files.room = 10_000
    with pytest.raises(TooLarge, match=f'ran out of temporary space.*{setting}.*engine = "spark"'):
        split(make_task(data, data, memory=TIGHT))
    assert all(file.closed for file in spill_files.opened)
    assert not list(tmp_path.glob("out/*"))


def test_a_short_disk_is_stretched_by_compressing(make_task, data, spill_files, monkeypatch):
    spill_files.room = int(data.stat().st_size * 1.5)
    monkeypatch.setattr(spill, "_free_bytes", lambda: data.stat().st_size)
    assert split(make_task(data, data, memory=TIGHT)).counts["same"] == ROWS


def test_sizes_that_cannot_fit_are_refused_before_reading(make_task, data, monkeypatch):
    monkeypatch.setattr(spill, "_free_bytes", lambda: 10**10)
    task = make_task(data, data, progress=lambda _: pytest.fail("it started"))
    huge = replace(task.a, files=(replace(task.a.files[0], size=10**12),))
    with pytest.raises(TooLarge, match=r"The inputs take 1\.0 TB.*had 10\.0 GB free"):
        split(replace(task, a=huge))


def test_a_disk_that_will_not_last_is_refused_early(make_task, data, monkeypatch):
    monkeypatch.setattr(spill, "_free_bytes", lambda: 50_000)
    monkeypatch.setattr(spill, "_BYTES_TO_JUDGE_BY", 10_000)
    shares = []
    with pytest.raises(TooLarge, match="needs at least"):
        split(make_task(data, data, memory=TIGHT, progress=shares.append, concurrency=1))
    assert shares[-1] < 0.4


@pytest.mark.parametrize("share", [0.1, 0.45, 0.55, 0.9])
def test_time_that_runs_out_in_any_phase_leaves_nothing(make_task, data, tmp_path, monkeypatch, share):
    on_lambda(monkeypatch, 1024)
    shares = [0.0]
    task = make_task(
        data, data, memory=TIGHT, progress=shares.append, seconds_left=lambda: 900 - 890 * (shares[-1] > share)
    )
    with pytest.raises(TooLarge, match=r'Time ran out.*`memory` under \[function\].*engine = "spark"'):
        split(task)
    assert shares[-1] < share + 0.1
    assert not list(tmp_path.glob("out/*"))


def test_a_pace_that_cannot_finish_is_refused_early(make_task, data, monkeypatch):
    seconds = itertools.count(step=30)
    monkeypatch.setattr(clock, "monotonic", lambda: next(seconds))
    with pytest.raises(TooLarge, match="The reading alone would take about"):
        split(make_task(data, data, memory=TIGHT, seconds_left=lambda: 800))


def test_progress_only_rises_and_ends_at_one(make_task, data):
    shares = []
    split(make_task(data, data, memory=TIGHT, progress=shares.append))
    assert shares == sorted(shares)
    assert (shares[0] < 0.1, shares[-1]) == (True, 1)


@pytest.mark.parametrize(
    ("name", "header", "line"), [("a.csv", "Title\nk,v\n", "{},{}"), ("a.jsonl", "", '{{"k":{},"v":"{}"}}')]
)
def test_plain_local_text_is_read_again_instead_of_kept(
    make_task, tmp_path, spill_files, monkeypatch, name, header, line
):
    # How much stays in memory follows the size of the process, which other tests change.
    monkeypatch.setattr(spill.Spill, "reserve", lambda *_: False)
    path, body = tmp_path / name, "\n".join(line.format(k, "x" * 1000) for k in range(1000))
    path.write_text(header + body, "utf-8-sig")
    spill_files.room = room = len(body) * 5 // 4  # Only B's rows, on their way to A.
    task = make_task(path, path, memory=TIGHT, output_format=path.suffix[1:])
    split(task)
    assert (tmp_path / "out" / f"same{path.suffix}").read_text() == header.removeprefix("Title\n") + body + "\n"

    def rewrite(share):
        if share > 0.6:
            path.write_text(header)

    spill_files.room = room
    with pytest.raises(BadInput, match="it was replaced"):
        split(replace(task, progress=rewrite))
