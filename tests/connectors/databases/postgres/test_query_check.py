import subprocess
import sys

import pytest

from tests.connectors.contract import Run, expect
from tests.connectors.databases.postgres.reading import sessions, source_for
from tests.servers.programs import wait_until

pytestmark = pytest.mark.servers


def test_it_waits_until_the_load_is_recorded(server):
    run = Run(source_for(server), {"query": "select count(*) from loads where day <= current_date;"})
    assert "does not exist" in run.answer().note and run.answer().kind == "misconfigured"
    server.run("create table loads (day date)")
    assert run.poll().outcome == "wait"
    server.run("insert into loads values ('2020-01-01')")
    assert run.poll().outcome == "ready"


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("ready", ["true", "0.001", "1e-300::float8", "now()", "'done'", "1, 0", "generate_series(1, 1e6::int)"]),
        ("not yet", ["false", "0.00", "null", "1 where false", "0::money", "0, 1", "interval '0'", r"'\x00'::bytea"]),
        ("misconfigured", ["1 / 0", "from from", "'NaN'::numeric", "array[false]", "(0, 0)"]),
    ],
)
def test_the_first_cell_decides(server, kind, cells):
    for cell in cells:
        expect(kind, source_for(server), {"query": f"select {cell}"})


def test_a_slow_query_ends_at_the_timeout(server):
    assert "within 1s" in expect("unreachable", source_for(server, timeout="1s"), {"query": "select pg_sleep(600)"})
    wait_until(lambda: not sessions(server), "the query to end", seconds=20)


def test_a_conflict_or_a_dropped_connection_is_unreachable(server):
    server.run("create function f() returns int language plpgsql as 'begin raise serialization_failure; end'")
    assert "conflict" in expect("unreachable", source_for(server), {"query": "select f()"})
    expect("unreachable", source_for(server), {"query": "select pg_terminate_backend(pg_backend_pid()), pg_sleep(5)"})


def test_it_needs_neither_pyarrow_nor_numpy(server):
    script = f"""
import sys
sys.modules["pyarrow"] = sys.modules["numpy"] = None
from tieout.connectors.registry import connector_class
print(connector_class("postgres")(**{server.source!r}).first_cell("select 6 * 7", {server.secret!r}))"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "42\n"
