"""Standard input and pipes as sides."""

import gzip
import os
import subprocess
import sys
import threading

import pytest

import tieout
from tests.support.files import encoded

ROWS = [{"id": number, "name": f"n{number}"} for number in range(20_000)]  # More than a pipe holds.
TEXT = encoded("csv", ROWS)


@pytest.fixture
def piped(monkeypatch, tmp_path):
    """Makes some bytes the standard input, through a real pipe."""
    monkeypatch.chdir(tmp_path)
    reading, writing = os.pipe()

    def send(data):
        with open(writing, "wb") as pipe:
            pipe.write(data)

    with open(reading) as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        yield lambda data: threading.Thread(target=send, args=(data,), daemon=True).start()


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.mark.parametrize(
    ("name", "pack"), [("csv", bytes), ("csv", gzip.compress), ("jsonl", bytes), ("parquet", bytes)]
)
def test_standard_input_is_read_whole(piped, name, pack):
    piped(pack(as_bytes(encoded(name, ROWS[1:]))))
    result = tieout.compare(ROWS, {"path": "-", "format": name}, "id")
    assert (len(result.same), result.in_a_only) == (19_999, ROWS[:1])
    assert [file.location for file in result.summary.inputs["b"]] == ["standard input"]


def test_a_fault_names_standard_input_and_the_line(piped):
    piped(b"id,name\n1,a\n2,b,c\n")
    with pytest.raises(tieout.BadInput, match=r"^standard input, line 3"):
        tieout.compare(ROWS, {"path": "-", "format": "csv"}, "id")


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (ROWS, "-", "standard input: a pipe's name does not show its format"),
        ({"path": "-", "format": "csv"}, {"path": "-", "format": "csv"}, "Both sides are the same pipe"),
        (ROWS, {"path": "-", "format": "csv", "table_version": 1}, "a pipe has no `table_version`"),
    ],
)
def test_what_cannot_work_is_refused_before_the_pipe_is_waited_for(piped, a, b, message):
    with pytest.raises(tieout.BadInput, match=message):
        tieout.compare(a, b, "id")


def test_a_file_named_like_standard_input_is_meant_only_if_nothing_is_piped(piped, tmp_path, monkeypatch):
    side = {"path": "-", "format": "csv"}
    (tmp_path / "-").write_bytes(as_bytes(TEXT))
    with pytest.raises(tieout.BadInput, match="could mean standard input or the file"):
        tieout.compare(ROWS, side, "id")
    with open(os.devnull) as nothing:
        monkeypatch.setattr(sys, "stdin", nothing)
        assert tieout.compare(ROWS, side, "id").summary.counts["same"] == len(ROWS)
        (tmp_path / "-").unlink()
        with pytest.raises(tieout.BadInput, match="nothing is piped in"):
            tieout.compare(ROWS, side, "id")


def test_two_named_pipes_may_be_filled_in_either_order(tmp_path):
    pipes = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for pipe in pipes:
        os.mkfifo(pipe)
    threading.Thread(target=lambda: [pipe.write_bytes(as_bytes(TEXT)) for pipe in pipes[::-1]], daemon=True).start()
    assert tieout.compare(*pipes, "id").summary.counts["same"] == len(ROWS)


@pytest.mark.slow
def test_a_shell_can_pipe_both_sides_and_nothing_is_left_behind(tmp_path):
    line = r"printf 'id,v\n1,a\n2,b\n' | tieout compare <(printf 'id,v\n1,a\n') - --key id --format csv"
    done = subprocess.run(
        ["bash", "-c", line], env=os.environ | {"TMPDIR": str(tmp_path)}, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.partition("\n")[0]) == (1, "A has 1 row and B has 2."), done.stderr
    assert list(tmp_path.iterdir()) == []
