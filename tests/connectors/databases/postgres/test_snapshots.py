"""Reading while others write, and while the connection fails."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import tieout
from tests.connectors.databases.postgres.reading import read, sessions, side, source_for
from tests.servers.programs import wait_until
from tieout.errors import SourceUnreachable, TooLarge
from tieout.formats.parquet.from_database import save_rows

pytestmark = pytest.mark.servers

ROWS = 40_000
# More than the sockets hold, so that the server is still sending when the first batch has been read.
LARGE = f"create table t as select generate_series(1, {ROWS}) as id, 0 as n, repeat('x', 1000) as padding; analyze t"


def first_rows(batches):
    return next(batch for batch in batches if len(batch))


def test_what_is_written_during_the_read_is_not_seen(server):
    server.run(LARGE)
    with source_for(server).read_rows("t", None, server.secret) as rows:
        first = first_rows(rows.batches)
        assert sessions(server, "state = 'active'")
        server.run(f"update t set n = 1 where id % 100 = 0; delete from t where id = {ROWS}; insert into t values (0)")
        table = pa.Table.from_batches([first, *rows.batches])
    assert (table["id"].to_pylist(), set(table["n"].to_pylist())) == (list(range(1, ROWS + 1)), {0})
    assert rows.expected_rows == pytest.approx(ROWS, rel=0.1)


@pytest.mark.parametrize(
    "reload",
    [
        "truncate t; insert into t values (1), (2)",
        "truncate part; insert into t values (1), (2)",
        "create table u as select generate_series(1, 2) as id; drop table t; alter table u rename to t",
    ],
)
def test_a_table_that_is_reloaded_as_the_read_begins_does_not_look_empty(server, reload):
    server.run("create table t (id int) partition by list (id); create table part partition of t default")
    server.run("insert into t values (9)")
    with server.connect() as loader, ThreadPoolExecutor() as pool:
        with loader.transaction():
            loader.execute(reload)
            reading = pool.submit(read, server, "t")
            wait_until(lambda: sessions(server, "wait_event_type = 'Lock'"), "the read to wait for the lock")
        assert reading.result()["id"].to_pylist() == [1, 2]


def test_a_lock_is_not_waited_for_beyond_the_timeout(server):
    server.run("create table t (id int)")
    with server.connect() as holder, holder.transaction():
        holder.execute("lock table t")
        with pytest.raises(SourceUnreachable, match="held a lock"):
            read(server, "t", timeout="1s")


@pytest.mark.parametrize("ending", ["pg_terminate_backend", "pg_cancel_backend"])
def test_a_read_that_is_ended_leaves_no_copy(server, tmp_path, ending):
    server.run(LARGE)
    with pytest.raises(SourceUnreachable), source_for(server).read_rows("t", None, server.secret) as rows:
        first_rows(rows.batches)
        (backend,) = sessions(server, "state = 'active'")
        server.run(f"select {ending}({backend})")
        save_rows(rows, "t", str(tmp_path / "t.parquet"))
    assert list(tmp_path.iterdir()) == []


def test_a_comparison_reads_again_after_its_connection_drops(server):
    server.run("create table t as select generate_series(1, 5000) as id")
    query = "select id from t where id < 5000 or pg_advisory_xact_lock(1)::text = ''"
    with server.connect() as gate, ThreadPoolExecutor() as pool:
        with gate.transaction():
            gate.execute("select pg_advisory_xact_lock(1)")
            comparing = pool.submit(tieout.compare, side(server, query=query), side(server, table="t"), key="id")
            wait_until(lambda: sessions(server, "wait_event = 'advisory'"), "the last row")
            (backend,) = sessions(server, "wait_event = 'advisory'")
            server.run(f"select pg_terminate_backend({backend}, 5000)")
        assert comparing.result().summary.counts["same"] == 5000


def test_a_server_that_falls_silent_in_a_table_is_given_up_on(server, monkeypatch):
    monkeypatch.setattr("tieout.connectors.databases.postgres.session._TIMEOUTS_OF_SILENCE", 0.05)
    server.run(LARGE)
    with source_for(server).read_rows("t", None, server.secret) as rows:
        first_rows(rows.batches)
        (backend,) = sessions(server, "state = 'active'")
        os.kill(backend, signal.SIGSTOP)
        try:
            with pytest.raises(SourceUnreachable, match="No rows came"):
                list(rows.batches)
        finally:
            os.kill(backend, signal.SIGCONT)


def test_a_query_that_outlasts_the_time_says_so_and_is_cancelled(server, tmp_path):
    seconds = iter([100, 100, 0])
    with (
        pytest.raises(TooLarge, match="time ran out"),
        source_for(server).read_rows(None, "select 1::int8 as n from pg_sleep(600)", server.secret) as rows,
    ):
        save_rows(rows, "slow", str(tmp_path / "t.parquet"), lambda: next(seconds))
    wait_until(lambda: not sessions(server), "the query to end", seconds=20)
