"""The limits on what a package unpacks to, and on disk and time."""

import errno
import gzip
import random
import shutil
import struct
from collections import namedtuple

import pyarrow as pa
import pytest

from tests.support.packages import packed, zipped
from tests.support.tools import ROOT
from tieout.comparison.options import CompareOptions
from tieout.engine.read.packages import allowance
from tieout.engine.read.packages.unpacking import unpacked
from tieout.engine.read.pinning import pin
from tieout.errors import TooLarge
from tieout.formats.options import ReadOptions

TOO_MUCH = "r.zip: it unpacks to more than 100.0 MB plus 500 times its size"


@pytest.fixture
def free_disk(monkeypatch):
    return lambda size: monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(size))


def declaring(size):
    archive = bytearray(zipped({"a.csv": "id\n1\n"}))
    struct.pack_into("<I", archive, archive.index(b"PK\x01\x02") + 24, size)
    return bytes(archive)


def test_an_archive_that_declares_too_much_is_refused_unread(refusal):
    assert refusal("r.zip", declaring(4_000_000_000)).startswith(TOO_MUCH)


def test_a_hundred_gigabytes_in_layers_are_refused_at_their_start(refusal):
    frames = pa.compress(bytes(100_000_000), "zstd", asbytes=True) * 1000
    assert refusal("r.zip", zipped({"a.csv.zst": frames})).startswith(TOO_MUCH)


def test_many_members_share_one_allowance(refusal, monkeypatch):
    monkeypatch.setattr(allowance, "FREE_BYTES", 1_000_000)
    member = pa.compress(bytes(900_000), "zstd", asbytes=True)
    assert "which is the limit" in refusal("r.zip", zipped({f"{n}.csv.zst": member for n in range(20)}))


def test_depth_is_limited(read, refusal):
    name = "r.zip" + ".gz" * 5
    assert read(name, packed(name, "id\n1\n")).in_b_only == [{"id": "1"}]
    assert "more than 6 layers" in refusal(f"{name}.gz", packed(f"{name}.gz", "id\n1\n"))


def test_members_are_limited(refusal):
    assert "more than 10,000 members" in refusal("r.zip", zipped({f"{n}.csv": "" for n in range(10_001)}, method=0))
    assert "more than 10,000 members" in refusal("r.zip", zipped({f"{n:060000}.csv": "" for n in range(140)}))


def test_an_archive_that_cannot_fit_the_disk_is_refused_unread(refusal, free_disk, monkeypatch):
    free_disk(50_000_000)
    assert "90.0 MB more disk, and 50.0 MB is free. Point" in refusal("r.zip", declaring(90_000_000), TooLarge)
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "1024")
    assert "Raise `disk` under [function]" in refusal("r.zip", kind=TooLarge)


def test_a_stream_is_refused_once_it_is_seen_not_to_fit(refusal, free_disk, monkeypatch):
    monkeypatch.setattr(allowance, "_BYTES_BETWEEN_FORECASTS", 1_000_000)
    free_disk(1_000_000)
    content = gzip.compress(zipped({"a.csv": random.Random(1).randbytes(8_000_000)}, method=0), 1)
    assert "r.zip.gz: unpacking it needs about" in refusal("r.zip.gz", content, TooLarge)


def test_a_disk_that_fills_up_is_explained(refusal, monkeypatch):
    def filling(*_):
        yield b"id\n"
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(allowance.Allowance, "metered", filling)
    assert "r.zip/rows.csv: the disk filled up" in refusal("r.zip", packed("r.zip", "id\n1\n"), TooLarge)


def test_time_that_runs_out_is_explained(write):
    write("r.zip", packed("r.zip", "id\n1\n"))
    unpacking = unpacked([pin("r.zip", ReadOptions())], CompareOptions(key="id"), None, lambda: 1)
    with pytest.raises(TooLarge, match=r"r\.zip: time ran out while it was unpacked"), unpacking:
        pass


def test_the_manual_states_the_limits():
    page = (ROOT / "docs" / "packages.md").read_text("utf-8")
    growth = f"{allowance.FREE_BYTES // 1_000_000} MB plus {allowance.MAX_GROWTH} times"
    assert all(it in page for it in (growth, f"| {allowance.MAX_MEMBERS:,} |", f"| {allowance.MAX_LAYERS} |"))
