"""`write` leaves outputs out, and `compression` packs the rest. Neither changes what is found."""

import gzip
import zlib
from itertools import combinations
from pathlib import Path

import pyarrow as pa
import pytest

import tieout
from tieout.comparison.summary import OUTPUTS
from tieout.engine.write.layouts import Resolution
from tieout.engine.write.outputs import FileOutputs

A = [{"k": n, "v": f"é{n}"} for n in range(60)]
B = [{"k": n, "v": f"é{n}" if n % 7 else "changed"} for n in range(5, 70)]
FINDINGS = {"status", "rows", "counts", "fields", "examples", "over_limit", "warnings"}
SUFFIXES = {"gzip": ".gz", "zstd": ".zst"}


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def unpacked(location):
    data = Path(location).read_bytes()
    if location.endswith(".zst"):
        assert data.startswith(b"\x28\xb5\x2f\xfd")
        return pa.input_stream(location).read()
    assert zlib.decompress(data, wbits=31) == gzip.decompress(data)  # The first reads only one member.
    return gzip.decompress(data)


@pytest.mark.parametrize("write", [[], ["same"], *combinations(OUTPUTS, 3)], ids=str)
def test_an_output_that_is_not_written_is_counted_limited_and_sampled(write, tmp_path):
    options = {"fail_over": dict.fromkeys(OUTPUTS, 1), "output_format": "csv"}
    whole = tieout.compare(A, B, "k", out=tmp_path / "whole", **options).summary
    less = tieout.compare(A, B, "k", out=tmp_path / "less", write=write, **options).summary
    assert less.model_dump(include=FINDINGS) == whole.model_dump(include=FINDINGS)
    assert list(less.outputs) == list(write)
    assert names_in(tmp_path / "less") == {"report.html", "summary.json", *(f"{name}.csv" for name in write)}
    for name in write:
        assert Path(less.outputs[name]).read_bytes() == Path(whole.outputs[name]).read_bytes()
    report = (tmp_path / "less/report.html").read_text()
    assert all(f'<section id="{name}"' in report for name in OUTPUTS)
    assert report.count("counted, and not written") == 4 - len(write)


def test_an_output_that_is_not_written_is_not_encoded(tmp_path, monkeypatch):
    monkeypatch.setattr(FileOutputs, "_encode", None)
    monkeypatch.setattr(Resolution, "encode", None)
    assert tieout.compare(A, B, "k", out=tmp_path, write=[]).summary.counts["different"] == 8


@pytest.mark.parametrize("with_files", [False, True])
def test_asking_for_rows_that_were_only_counted_is_an_error(with_files, tmp_path):
    result = tieout.compare(A, B, "k", out=tmp_path if with_files else None, write="different")
    assert (len(result.different), result.error) == (8, [])
    with pytest.raises(tieout.BadInput, match='add "same" to `write`'):
        _ = result.same


@pytest.mark.parametrize("compression", SUFFIXES)
@pytest.mark.parametrize("output_format", ["csv", "tsv", "jsonl", "json"])
def test_compressed_outputs_hold_the_same_bytes(output_format, compression, tmp_path, monkeypatch):
    monkeypatch.setattr("tieout.engine.write.compression.PIECE_BYTES", 7)
    sides, options = (A, [*B[:40], "broken"], "k"), {"output_format": output_format, "on_error": "port"}
    plain = tieout.compare(*sides, out=tmp_path / "plain", **options)
    packed = tieout.compare(*sides, out=tmp_path / "packed", compression=compression, **options)
    assert (plain.summary.counts["in_b_only"], plain.summary.counts["error"]) == (0, 1)
    for name, location in plain.summary.outputs.items():
        assert Path(packed.summary.outputs[name]).name == Path(location).name + SUFFIXES[compression]
        assert unpacked(packed.summary.outputs[name]) == Path(location).read_bytes()
        assert getattr(packed, name) == getattr(plain, name)
    again = tieout.compare(packed.summary.outputs["in_b_only"], packed.summary.outputs["same"], "k")
    assert again.summary.rows == {"a": 0, "b": plain.summary.counts["same"]}


def test_a_run_removes_the_files_of_one_that_wrote_otherwise(tmp_path):
    for options, outputs in [
        ({}, {f"{name}.jsonl" for name in OUTPUTS}),
        ({"write": "same", "compression": "gzip", "on_error": "port"}, {"same.jsonl.gz", "error.jsonl.gz"}),
        ({"write": "different", "compression": "zstd"}, {"different.jsonl.zst"}),
        ({"write": []}, set()),
    ]:
        tieout.compare(A, B, "k", out=tmp_path, **options)
        assert names_in(tmp_path) == {"report.html", "summary.json", *outputs}


@pytest.mark.parametrize(
    ("side", "out", "message"), [(pa.table({"k": [1]}), "out", "these are Parquet"), (A, None, "applies to files")]
)
def test_compression_that_cannot_act_is_refused(side, out, message, tmp_path):
    with pytest.raises(tieout.BadInput, match=message):
        tieout.compare(side, side, "k", out=out and tmp_path / out, compression="gzip")
    assert not names_in(tmp_path)
