"""Fetching a side, whatever its system: retries, stopping, and what is left behind."""

import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

import tieout
from tests.support.sqlite_files import save_prices
from tieout.connectors.databases.sqlite.connector import SqliteConnector
from tieout.engine.read.fetching import at_once
from tieout.engine.read.given import pinned_sides
from tieout.errors import BadInput, SourceUnreachable


@pytest.fixture
def shop(tmp_path):
    save_prices(tmp_path / "shop.db", {"a": 1, "b": 2})
    return {"source": {"type": "sqlite", "path": str(tmp_path / "shop.db")}, "table": "prices"}


def drop_connections(monkeypatch, count):
    """Makes the first `count` reads fail after they have given all their batches."""
    read_rows, drops = SqliteConnector.read_rows, iter(range(count))

    def failing(batches):
        yield from batches
        if next(drops, None) is not None:
            raise SourceUnreachable("the connection was lost.")

    @contextmanager
    def reading(*given):
        with read_rows(*given) as rows:
            yield replace(rows, batches=failing(rows.batches))

    monkeypatch.setattr(SqliteConnector, "read_rows", reading)


def test_a_folder_on_s3_may_be_named_like_a_database(s3, bucket):
    s3.put_object(Bucket=bucket, Key="sales.db/part.csv", Body=b"sku\na\n")
    assert tieout.compare([], f"s3://{bucket}/sales.db", "sku").in_b_only == [{"sku": "a"}]


def test_a_source_of_files_asks_for_a_path():
    with pytest.raises(BadInput, match="say what to read from it, with `path`"):
        tieout.compare([], {"source": {"type": "ftp", "host": "127.0.0.1", "port": 1}, "path": None}, "sku")


def test_a_read_that_breaks_off_starts_again(shop, monkeypatch):
    drop_connections(monkeypatch, 2)
    assert tieout.compare([], shop, "sku").in_b_only == [{"sku": "a", "price": 1}, {"sku": "b", "price": 2}]


def test_a_read_that_keeps_breaking_off_gives_no_result(shop, monkeypatch):
    drop_connections(monkeypatch, 3)
    with pytest.raises(SourceUnreachable, match=r"^prices on sqlite: the connection was lost"):
        tieout.compare([], shop, "sku")


def test_copies_for_spark_lie_in_the_output_folder_and_are_removed(shop, tmp_path):
    with pinned_sides([shop, shop], str(tmp_path / "out")) as sides:
        assert all(side.files[0].at_hand.location.startswith(f"{tmp_path}/out/_fetched-") for side in sides)
    assert list((tmp_path / "out").rglob("*")) == []


def test_one_failure_stops_the_other_job():
    started, ended = threading.Event(), threading.Event()

    def endless(seconds_left):
        try:
            while seconds_left():
                started.set()
        finally:
            ended.set()

    def failing(_):
        started.wait()
        raise tieout.BadInput("no")

    with pytest.raises(tieout.BadInput):
        at_once([endless, failing])
    assert ended.wait(10)


def test_a_function_waits_for_the_other_job_to_hang_up_before_lambda_freezes_it(monkeypatch):
    monkeypatch.setattr("tieout.engine.read.fetching._SECONDS_TO_STOP", 0)
    hung_up = threading.Event()

    def slow(_):
        time.sleep(0.1)
        hung_up.set()

    def failing(_):
        raise SourceUnreachable("no")

    with pytest.raises(SourceUnreachable):
        at_once([slow, failing], seconds_left=lambda: 800)
    assert hung_up.is_set()
