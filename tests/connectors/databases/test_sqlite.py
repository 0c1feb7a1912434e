"""SQLite files as sides and as checks."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import tieout
from tests.connectors.contract import expect
from tests.servers.programs import installed
from tieout.connectors.databases.sqlite.connector import SqliteConnector
from tieout.connectors.databases.sqlite.file import on_disk
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable, TooLarge
from tieout.formats.parquet.from_database import save_rows

_COUNT_TO = "with recursive n(i) as (select 1 union all select i + 1 from n limit {})"
_ONE_ROW = "create table t (id integer primary key, v); insert into t values (1, 'a')"


def run(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.fixture
def make(tmp_path):
    def side(script=_ONE_ROW, name="shop.db"):
        run(tmp_path / name, script)
        return {"path": str(tmp_path / name), "table": "t"}

    return side


def column(declared, *literals):
    rows = "".join(f"insert into t values ({number}, {it});" for number, it in enumerate(literals))
    return f"create table t (id integer, v {declared}); {rows}"


def rows_of(side, **options):
    return tieout.compare(side, [], "id", **options).in_a_only


def source(side, **settings):
    return SqliteConnector(type="sqlite", path=side["path"], **settings)


_MIXED = {
    "1": 1,
    "1.0": 1.0,
    "'1'": "1",
    "x'31'": b"1",
    "null": None,
    "''": "",
    "x''": b"",
    "'x''31'''": "x'31'",
    "9223372036854775807": 2**63 - 1,
    "-9223372036854775808": -(2**63),
    "-9e999": float("-inf"),
    "0.1 + 0.2": 0.1 + 0.2,
    "'é' || char(0, 10)": "é\0\n",
    "cast(x'e9' as text)": "\udce9",
    "cast(x'e8' as text)": "\udce8",
    "x'e9'": b"\xe9",
}


@pytest.mark.parametrize("written", [False, True])
def test_a_mixed_column_arrives_exact(make, tmp_path, written):
    result = tieout.compare(make(column("", *_MIXED)), [], "id", out=tmp_path / "out" if written else None)
    assert [(type(row["v"]), row["v"]) for row in result.in_a_only] == [(type(it), it) for it in _MIXED.values()]
    assert any('"v" holds text that is not UTF-8' in warning for warning in result.summary.warnings)


def test_only_the_integer_and_the_real_of_a_mixed_column_are_equal(make):
    side = make(column("", *_MIXED))
    pairs = tieout.compare(side, side, "v", matches="all", resolve="both").different
    assert [(pair["input1"]["id"], pair["input2"]["id"]) for pair in pairs] == [(0, 1), (1, 0)]


@pytest.mark.parametrize(("stray", "value"), [("'7'", "7"), ("0.5", Decimal("0.5")), ("cast(x'ff' as text)", "\udcff")])
def test_a_stray_value_in_the_last_row_changes_no_other(make, stray, value):
    script = f"create table t (id, v); {_COUNT_TO.format(60_000)} insert into t select i, i + (1 << 60) from n;"
    before, after = make(script), make(f"{script} update t set v = {stray} where id = 60000", "after.db")
    result = tieout.compare(before, after, "id", on_schema_change="fail")
    assert (result.different, result.summary.status) == ([{"id": 60_000, "v": value}], "accepted")


@pytest.mark.parametrize("declared", ["integer", "real", "text", "numeric", "decimal(9, 2)", "boolean"])
def test_a_column_keeps_its_type_when_empty_or_whole(make, tmp_path, declared):
    def schema(number, *literals):
        with source(make(column(declared, *literals), f"{number}.db")).read_rows("t", None, {}) as rows:
            return list(rows.batches)[-1].schema

    full = schema(0, "1", "0" if declared in ("integer", "boolean") else "1.5")
    for number, literals in enumerate([(), ("null",), ("1",)], 1):
        assert schema(number, *literals).equals(full, check_metadata=True)


@pytest.mark.parametrize(
    ("declared", "literals", "values"),
    [
        ("date", ["'2026-03-02'", "null"], [date(2026, 3, 2), None]),
        ("text", ["'2026-03-02'", "null"], [date(2026, 3, 2), None]),
        ("text", ["'2026-03-02T09:30:00+01:00'"], [datetime(2026, 3, 2, 8, 30, tzinfo=UTC)]),
        ("datetime", ["'2026-03-02 08:30:00.000000'"], [datetime(2026, 3, 2, 8, 30, tzinfo=UTC)]),
        ("", ["'08:30:00'"], [time(8, 30)]),
        ("boolean", ["1", "0", "'t'", "'false'", "null"], [True, False, True, False, None]),
        ("boolean", ["1", "0"], [1, 0]),
        ("json", ["'{\"a\": 1}'"], [{"a": 1}]),
        ("decimal(9, 2)", ["10", "10.50"], [Decimal("10.00"), Decimal("10.50")]),
    ],
)
def test_a_column_equals_its_typed_copy(make, declared, literals, values):
    side, copy = make(column(declared, *literals)), pa.table({"id": range(len(values)), "v": values})
    for one in (side, {"path": side["path"], "query": "select v, id from t;"}):
        summary = tieout.compare(one, copy, "id", on_schema_change="fail").summary
        assert (summary.differences, summary.status) == (0, "accepted")


@pytest.mark.parametrize(
    ("declared", "was", "now"),
    [
        ("text", "'1'", "'1.0'"),
        ("text", "''", "null"),
        ("date", "''", "null"),
        ("", "1", "'1'"),
        ("", "'a'", "x'61'"),
        ("text", "'2026-03-02 08:30:00'", "'2026-03-02T08:30:00'"),
    ],
)
def test_a_small_change_is_a_difference(make, declared, was, now):
    a, b = make(column(declared, was)), make(column(declared, now), "b.db")
    assert tieout.compare(a, b, "id").summary.fields == {"v": 1}


@pytest.mark.parametrize("name", ['a "b"; drop table t', "order", "a.b", "é"])
def test_any_table_name_is_quoted(make, name):
    quoted = '"{}"'.format(name.replace('"', '""'))
    side = make(f"{_ONE_ROW}; create view {quoted} as select * from t")
    for written in (name, quoted, f"main.{name}"):
        assert rows_of(side | {"table": written}) == [{"id": 1, "v": "a"}]


def test_the_path_may_hold_any_characters(make):
    assert rows_of(make(name="a b?mode=rwc#%41[1]é.db")) == [{"id": 1, "v": "a"}]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"table": "order"}, 'no table or view "order". Did you mean "orders"'),
        ({"table": "zzz"}, "The tables are: orders, t"),
        ({"query": "select * from order_s"}, 'Did you mean "orders"'),
        ({"query": 'select id, "nmae" from t'}, "no such column: nmae"),
        ({"query": "select id, id from t"}, '2 columns named "id"'),
        ({"query": "select from"}, "syntax error"),
        ({"query": "select ?"}, "one SELECT"),
    ],
)
def test_a_wrong_name_or_query_is_explained(make, wanted, message):
    path = make(f"{_ONE_ROW}; create table orders (id)")["path"]
    with pytest.raises(SourceMisconfigured, match=message):
        rows_of({"path": path} | wanted)


def test_quotes_in_text_comments_and_names_are_not_taken_for_names(make):
    query = """select "id", '"x' as "a""`b" /* " */, [v] from t, json_each('[1]') as "j" -- "y\"""".replace(
        '"id"', 't."id"'
    )
    assert rows_of({"path": make()["path"], "query": query}) == [{"id": 1, 'a"`b': '"x', "v": "a"}]


def test_the_error_of_a_running_query_quotes_no_row(make):
    path = make(column("", "'secret'"))["path"]
    with pytest.raises(BadInput, match="failed on a row") as failure:
        rows_of({"path": path, "query": "select id, json_extract('{}', v) from t"})
    assert "secret" not in str(failure.value)


@pytest.mark.parametrize(
    "query",
    [
        "delete from t returning id",
        "with x as (select 1) delete from t returning id",
        "select 1 as id; delete from t",
        "attach 'other.db' as other",
        "vacuum into 'other.db'",
        "pragma journal_mode = wal",
    ],
)
def test_a_query_cannot_write(make, tmp_path, monkeypatch, query):
    monkeypatch.chdir(tmp_path)
    side = make()
    before = Path(side["path"]).read_bytes()
    with pytest.raises(SourceMisconfigured, match="one SELECT"):
        rows_of({"path": side["path"], "query": query})
    with pytest.raises(SourceMisconfigured, match="one SELECT"):
        source(side).first_cell(query, {})
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("shop.db", before)]


def test_a_side_is_one_snapshot_while_another_process_writes(make):
    side = make(
        "pragma journal_mode = wal; create table t (id, v); "
        f"{_COUNT_TO.format(80_000)} insert into t select i, 0 from n"
    )
    write = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"
    with source(side).read_rows("t", None, {}) as rows:
        batches = iter(rows.batches)
        assert not len(next(batches))  # Some rows have been read, and not all.
        changes = "update t set v = 1; pragma wal_checkpoint"
        subprocess.run([sys.executable, "-S", "-c", write, side["path"], changes], check=True)
        values = [value for batch in batches if len(batch) for value in batch["v"].to_pylist()]
    assert values == [0] * 80_000
    assert source(side).first_cell("select min(v) from t", {}) == 1


@pytest.mark.long
def test_a_locked_database_may_be_tried_again(make):
    side = make()
    with closing(sqlite3.connect(side["path"])) as writer:
        writer.execute("begin exclusive")
        with pytest.raises(SourceUnreachable, match="locked for 1s"):
            source(side, timeout="1s").first_cell("select 1", {})


@pytest.mark.long
def test_a_check_gives_up_on_a_slow_query(make):
    with pytest.raises(SourceUnreachable, match="took over 1s"):
        source(make(), timeout="1s").first_cell(f"{_COUNT_TO.format(-1)} select count(*) from n", {})


def test_a_side_without_end_stops_when_time_runs_out(make, tmp_path):
    seconds = iter([100, 100, 0])
    endless = f"{_COUNT_TO.format(-1)} select i from n"
    with pytest.raises(TooLarge, match="time ran out"), source(make()).read_rows(None, endless, {}) as rows:
        save_rows(rows, "n", str(tmp_path / "rows.parquet"), seconds.__next__)


def test_a_missing_or_empty_file_is_not_yet_for_a_check_and_an_error_for_a_side(make, tmp_path):
    side = make() | {"path": str(tmp_path / "shp.db")}
    assert ".db is missing or empty" in expect("not yet", source(side), {"query": "select 1"})
    with pytest.raises(BadInput, match=r'no such file\. Did you mean "shop.db"') as failure:
        rows_of(side)
    assert failure.type is BadInput  # Its name is what Step Functions catches.
    assert not (tmp_path / "shp.db").exists()
    (tmp_path / "shp.db").touch()
    assert ".db is missing or empty" in expect("not yet", source(side), {"query": "select 1"})


@pytest.mark.parametrize(("kept", "message"), [(slice(1, None), "not a SQLite"), (slice(-5000), "cut short")])
def test_a_broken_file_is_explained(make, kept, message):
    side = make(f"create table t (id); {_COUNT_TO.format(5000)} insert into t select i from n")
    Path(side["path"]).write_bytes(Path(side["path"]).read_bytes()[kept])
    with pytest.raises(BadInput, match=message):
        rows_of(side)


_READ_AS_NOBODY = """
import os, sys
from tieout.connectors.databases.sqlite.connector import SqliteConnector
source = SqliteConnector(type="sqlite", path=sys.argv[1])
if not os.geteuid():
    os.seteuid(65534)
print(source.first_cell("select v from t", {}))
assert "pyarrow" not in sys.modules
"""


def test_a_check_reads_a_wal_database_in_a_read_only_folder_without_pyarrow():
    with tempfile.TemporaryDirectory() as folder:
        run(path := Path(folder, "shop.db"), f"pragma journal_mode = wal; {_ONE_ROW}")
        path.chmod(0o444)
        path.parent.chmod(0o555)
        done = subprocess.run([sys.executable, "-c", _READ_AS_NOBODY, path], capture_output=True, text=True)
        assert (done.stdout, done.stderr, list(path.parent.iterdir())) == ("a\n", "", [path])


def test_a_database_on_s3_is_copied_unless_it_was_in_use(make, s3, bucket):
    side = {"path": f"s3://{bucket}/in/shop.db", "table": "t"}
    assert ".db is missing or empty" in expect("not yet", source(side), {"query": "select 1"})
    s3.upload_file(make(f"pragma journal_mode = wal; {_ONE_ROW}")["path"], bucket, "in/shop.db")
    s3.put_object(Bucket=bucket, Key="in/shop.db-wal", Body=b"")
    assert rows_of(side) == [{"id": 1, "v": "a"}]
    s3.put_object(Bucket=bucket, Key="in/shop.db-wal", Body=b"changes")
    with pytest.raises(BadInput, match=r"shop\.db-wal lies beside it"):
        rows_of(side)


def test_the_grants_cover_the_file_and_the_listing_of_its_logs():
    listing, reading = source({"path": "s3://drop/in/shop.db"}).permissions("select 1")
    assert (listing.s3_prefixes, reading.resources[0]) == (("in/shop.db*",), "arn:{partition}:s3:::drop/in/shop.db")


@pytest.mark.servers
def test_a_table_equals_the_export_of_the_sqlite3_command(make, tmp_path):
    side = make("""
        create table t (id integer primary key, n integer, r real, d decimal(9, 2), s text, day date, at datetime,
            ok boolean, doc json, anything, data blob);
        insert into t values
            (1, 9223372036854775807, 1e100, 10, 'a,"b"' || char(10), '2026-03-02', '2026-03-02 08:30:00', 1,
                '{"a": 1}', 1, x'00ff'),
            (2, -1, 9e999, 10.5, '', '', '2026-03-02T08:30:00.5Z', 0, '[]', 1.0, x''),
            (3, 'n/a', -9e999, 1e-7, ' é ', null, 1772440200, null, null, '1', x'41'),
            (4, null, 0.1, null, null, null, null, 'true', null, null, x'0a');
    """)
    tools = installed("sqlite")
    libraries = {"LD_LIBRARY_PATH": ":".join(map(str, tools.glob("**/*-linux-gnu")))}
    query = "select id, n, r, d, s, day, at, ok, doc, anything, quote(data) as data from t"
    command = [tools / "usr/bin/sqlite3", side["path"], ".headers on", ".mode csv", query]
    (export := tmp_path / "t.csv").write_bytes(subprocess.check_output(command, env=os.environ | libraries))
    assert tieout.compare(side, export, "id").summary.counts["same"] == 4
    run(side["path"], "update t set r = 0.10000000001, data = x'0b' where id = 4")
    assert tieout.compare(side, export, "id").summary.fields == {"r": 1, "data": 1}


def test_the_copy_that_a_killed_function_left_makes_way_for_the_next(make, s3, bucket, tmp_path, monkeypatch):
    s3.upload_file(make(_ONE_ROW)["path"], bucket, "shop.db")
    disk = tmp_path / "disk"
    disk.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(disk))
    with on_disk(f"s3://{bucket}/shop.db") as copy:
        content = copy.read_bytes()
    copy.parent.mkdir()
    copy.write_bytes(content)

    with on_disk(f"s3://{bucket}/shop.db") as second:
        assert list(disk.rglob("*.db")) == [second]
