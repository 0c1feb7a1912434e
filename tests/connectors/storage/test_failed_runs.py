"""A comparison on S3 that fails part-way never leaves a summary over partial or mixed files."""

import hashlib
import io
import itertools
import json

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import tieout
from tests.support.faults import CUT, LOST
from tieout import BadInput, SourceUnreachable

pytestmark = pytest.mark.long

FORMATS = ["csv", "jsonl", "parquet"]
COUNTS = {"in_a_only": 20, "same": 120, "different": 10, "in_b_only": 5, "error": 0}


def dataset(format, keys, changed=()):
    """Several ranges long, and its Same rows fill several upload parts."""
    rows = [{"k": k, "v": hashlib.sha256(f"{k}{k in changed}".encode()).hexdigest()} for k in keys]
    if format == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows).encode()
    sink = io.BytesIO()
    (pq.write_table if format == "parquet" else pyarrow.csv.write_csv)(pa.Table.from_pylist(rows), sink)
    return sink.getvalue()


class Runs:
    """An earlier run stands in out/, and B has been delivered anew since."""

    def __init__(self, s3, bucket, format):
        self.s3, self.bucket, self.format = s3, bucket, format
        self.deliver("a", range(150))
        self.deliver("b", range(20, 155), changed=range(50, 60))
        assert self.compare().summary.counts == COUNTS
        self.right = self.outputs()
        self.start_over()

    def start_over(self):
        self.deliver("b", range(2))
        self.compare()
        self.earlier = self.outputs()
        self.deliver("b", range(20, 155), changed=range(50, 60))

    def deliver(self, side, keys, changed=()):
        self.s3.put_object(Bucket=self.bucket, Key=f"{side}.{self.format}", Body=dataset(self.format, keys, changed))

    def compare(self):
        home = f"s3://{self.bucket}"
        return tieout.compare(f"{home}/a.{self.format}", f"{home}/b.{self.format}", "k", out=f"{home}/out")

    def outputs(self):
        """The four files' ETags and the summary's counts, or None without a summary."""
        listed = self.s3.list_objects_v2(Bucket=self.bucket, Prefix="out/").get("Contents", [])
        etags = {entry["Key"]: entry["ETag"] for entry in listed if entry["Key"] != "out/report.html"}
        if etags.pop("out/summary.json", None) is None:
            return None
        return etags, json.load(self.s3.get_object(Bucket=self.bucket, Key="out/summary.json")["Body"])["counts"]

    def assert_nothing_is_mixed_or_open(self):
        assert self.outputs() in (None, self.earlier)
        assert "Uploads" not in self.s3.list_multipart_uploads(Bucket=self.bucket)

    def assert_a_retry_is_right(self):
        self.compare()
        assert self.outputs() == self.right


def reads_past_the_start_of(side, request):
    return f"/{side}." in request.path and not request.headers.get("range", "bytes=0-").startswith("bytes=0-")


@pytest.mark.parametrize("format", FORMATS)
def test_a_stream_cut_mid_file(s3, bucket, proxy, format):
    runs = Runs(s3, bucket, format)
    for side in "ab":
        proxy.fault = lambda request, side=side: CUT if reads_past_the_start_of(side, request) else None
        with pytest.raises(SourceUnreachable, match=f"{side}.{format}"):
            runs.compare()
        assert runs.outputs() == runs.earlier
        runs.assert_nothing_is_mixed_or_open()
    proxy.heal()
    runs.assert_a_retry_is_right()


@pytest.mark.parametrize("format", FORMATS)
def test_an_input_replaced_mid_read(s3, bucket, proxy, format):
    runs = Runs(s3, bucket, format)
    proxy.fault = lambda request: runs.deliver("b", range(500, 635)) if reads_past_the_start_of("b", request) else None
    with pytest.raises(BadInput, match=f"b.{format}: it was replaced"):
        runs.compare()
    runs.assert_nothing_is_mixed_or_open()
    proxy.heal()
    runs.deliver("b", range(20, 155), changed=range(50, 60))
    runs.assert_a_retry_is_right()


@pytest.mark.parametrize(("format", "fault"), [("csv", (500, "InternalError")), ("parquet", LOST)])
def test_a_failure_at_each_write(s3, bucket, proxy, format, fault):
    runs = Runs(s3, bucket, format)
    spoiled = []

    def spoil_write(number):
        writes = itertools.count()

        def spoil(request):
            # An upload whose start is lost has an id that nobody knows. Only a lifecycle rule can end it.
            starts_upload = request.path.endswith("?uploads")
            if request.method in ("PUT", "POST") and next(writes) == number:
                spoiled.append(request.path)
                return (500, "InternalError") if starts_upload else fault
            return None

        return spoil

    while not spoiled or not spoiled[-1].endswith("summary.json"):
        proxy.fault = spoil_write(len(spoiled))
        with pytest.raises(SourceUnreachable):
            runs.compare()
        runs.assert_nothing_is_mixed_or_open()
        proxy.heal()
        if runs.outputs() is None:
            runs.start_over()
    assert any("partNumber" in path for path in spoiled)
    runs.assert_a_retry_is_right()
