"""The rows that read and write on S3: on MinIO beside local files, and through a slow link beside a bare transfer."""

import os
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import boto3

from benchmarks import link, minio
from benchmarks.cases import MAIN, Case
from benchmarks.measure import Bench, Command

_MOST_OF_LOCAL, _MOST_OF_BARE = 1.4, 1.3
_OUT = f"s3://{minio.BUCKET}/out"
_PIECE_BYTES, _CONNECTIONS = 8 << 20, 4
_NO_MINIO = "not run: MinIO is installed with micromamba, which is not on the PATH", None


def on_s3(case: Case, bench: Bench) -> tuple[str, bool | None]:
    if not minio.PROGRAM.exists():
        return _NO_MINIO
    inputs = bench.inputs(case)
    with minio.serving(inputs, bench.data) as locations:
        remote = bench.tieout(case, locations, out=_OUT)
        ours, local = _in_turns(bench, remote, inputs, lambda _: _seconds(bench, bench.tieout(case, inputs), inputs))
    text = f"{ours:.2f} s | {ours / local:.2f} of local files' time ({local:.2f} s) | target {_MOST_OF_LOCAL}"
    return text, ours / local <= _MOST_OF_LOCAL


def through_link(case: Case, flags: Sequence[str], bench: Bench) -> tuple[str, bool | None]:
    if not minio.PROGRAM.exists():
        return _NO_MINIO
    inputs = bench.inputs(case)
    with (
        minio.serving(inputs, bench.data) as locations,
        link.leading_to(os.environ["AWS_ENDPOINT_URL"]) as url,
        patch.dict(os.environ, AWS_ENDPOINT_URL=url),
    ):
        remote = bench.tieout(case, locations, *flags, out=_OUT)
        ours, bare = _in_turns(bench, remote, inputs, partial(_bare_transfer, inputs))
    text = f"{ours:.2f} s | {ours / bare:.2f} of the bare transfer ({bare:.2f} s) | target {_MOST_OF_BARE}"
    return text, ours / bare <= _MOST_OF_BARE


def _in_turns(
    bench: Bench, command: Command, inputs: Sequence[Path], yardstick: Callable[[int], float]
) -> tuple[float, float]:
    """The median seconds of a comparison into an empty folder on S3, and of `yardstick`, given the bytes written."""
    ours, theirs = [], []
    for _ in range(bench.runs):
        ours.append(_seconds(bench, command, inputs))
        theirs.append(yardstick(_clear_outputs()))
    return statistics.median(ours), statistics.median(theirs)


def _seconds(bench: Bench, command: Command, inputs: Sequence[Path]) -> float:
    return replace(bench, runs=1).measure({"tieout": command}, inputs)["tieout"].seconds


def _clear_outputs() -> int:
    """Deletes what the comparison wrote, and returns its size."""
    client = boto3.Session().client("s3")
    written = client.list_objects_v2(Bucket=minio.BUCKET, Prefix="out/")["Contents"]
    for file in written:
        client.delete_object(Bucket=minio.BUCKET, Key=file["Key"])
    return sum(file["Size"] for file in written)


def _bare_transfer(inputs: Sequence[Path], written: int) -> float:
    """The seconds to download both sides and then upload as many bytes as were written, with no start-up."""
    client, piece = boto3.Session().client("s3"), os.urandom(_PIECE_BYTES)

    def download(file: tuple[str, int]) -> None:
        name, start = file
        client.get_object(Bucket=minio.BUCKET, Key=name, Range=f"bytes={start}-{start + _PIECE_BYTES - 1}")[
            "Body"
        ].read()

    def upload(start: int) -> None:
        client.put_object(Bucket=minio.BUCKET, Key=f"out/{start}", Body=piece[: written - start])

    ranges = [(path.name, start) for path in inputs for start in range(0, path.stat().st_size, _PIECE_BYTES)]
    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        started = time.perf_counter()
        list(pool.map(download, ranges))
        list(pool.map(upload, range(0, written, _PIECE_BYTES)))
        seconds = time.perf_counter() - started
    _clear_outputs()
    return seconds


_WRITING_LESS = {
    "no-same": ("--write", "in_a_only,different,in_b_only"),
    "gzip": ("--compression", "gzip"),
    "zstd": ("--compression", "zstd"),
}
ROWS = {
    **{f"s3-{name}": partial(on_s3, case) for name, case in MAIN.items()},
    **{f"link-{name}": partial(through_link, case, ()) for name, case in MAIN.items()},
    **{f"link-csv-{name}": partial(through_link, MAIN["csv"], flags) for name, flags in _WRITING_LESS.items()},
}
