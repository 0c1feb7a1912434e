import itertools

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tieout.connectors.abilities import RowStream
from tieout.connectors.databases.text_columns import marked
from tieout.connectors.storage import pace
from tieout.errors import SourceUnreachable, TooLarge
from tieout.formats.parquet import from_database
from tieout.formats.parquet.from_database import save_rows

SCHEMA = pa.schema([("id", pa.int64()), pa.field("amount", pa.string(), metadata=marked("number"))])


def batch(count):
    return pa.record_batch([range(count), ["1.50"] * count], schema=SCHEMA)


@pytest.fixture(autouse=True)
def small_groups(monkeypatch):
    monkeypatch.setattr(from_database, "_GROUP_BYTES", 10_000)


@pytest.mark.parametrize("counts", [[], [0], [400, 400, 1, 2000, 3]])
def test_rows_and_marks_are_kept(tmp_path, counts):
    save_rows(RowStream(SCHEMA, map(batch, counts)), "t", str(tmp_path / "t.parquet"))
    assert pq.read_table(tmp_path / "t.parquet").equals(pa.Table.from_batches(map(batch, counts), SCHEMA), True)


def test_pauses_change_no_byte(tmp_path):
    for name, counts in {"steady": [400, 400, 400], "halting": [0, 400, 0, 0, 400, 0, 400, 0]}.items():
        save_rows(RowStream(SCHEMA, map(batch, counts)), "t", str(tmp_path / name))
    assert (tmp_path / "steady").read_bytes() == (tmp_path / "halting").read_bytes()


def test_rows_are_let_go_as_they_are_written(tmp_path):
    held = []

    def batches():
        for _ in range(100):
            held.append(pa.total_allocated_bytes())
            yield batch(1000)

    save_rows(RowStream(SCHEMA, batches()), "t", str(tmp_path / "t.parquet"))
    assert max(held[5:]) - held[5] < 10 * batch(1000).nbytes


def test_a_file_appears_on_s3_only_after_the_last_batch(s3, bucket):
    def batches():
        yield batch(1000)
        assert "Contents" not in s3.list_objects_v2(Bucket=bucket)
        yield batch(1)

    save_rows(RowStream(SCHEMA, batches()), "t", f"s3://{bucket}/t.parquet")
    assert len(pq.read_table(pa.py_buffer(s3.get_object(Bucket=bucket, Key="t.parquet")["Body"].read()))) == 1001


def test_a_stream_that_breaks_leaves_nothing(tmp_path):
    def batches():
        yield batch(1000)
        raise SourceUnreachable("lost")

    with pytest.raises(SourceUnreachable):
        save_rows(RowStream(SCHEMA, batches()), "t", str(tmp_path / "t.parquet"))
    assert list(tmp_path.iterdir()) == []


def test_work_that_cannot_fit_stops_early(tmp_path, monkeypatch):
    monkeypatch.setattr(pace, "monotonic", itertools.count(step=10).__next__)
    batches = iter([batch(10)] * 100)
    with pytest.raises(TooLarge, match="orders: fetching it would take about"):
        save_rows(RowStream(SCHEMA, batches, expected_rows=10**6), "orders", str(tmp_path / "t.parquet"), lambda: 800)
    assert len(list(batches)) > 90 and list(tmp_path.iterdir()) == []
