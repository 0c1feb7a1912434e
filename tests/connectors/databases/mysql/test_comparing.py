"""A table against the same data elsewhere, through the library and the command."""

import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import tieout
from tests.connectors.databases.mysql.shop import READER
from tests.servers.postgres import Postgres
from tests.support.layouts import AWKWARD
from tieout.cli import app
from tieout.connectors.databases.mysql.protocol import PreparedStatement

pytestmark = pytest.mark.servers

WIDE = "12345678901234567890123456789012345.000000000000000000000000000001"
NAMES = "id, paid, flag, amount, wide, ratio, day, made, seen, opens, name, doc, data"
ROW = (
    f"1, true, true, 4.5, {WIDE}, 0.1, '2026-03-02', '2026-03-02 10:00:00.12', '2026-03-02 23:30:00', '09:30:00', "
    """'Zoë 😀', '{"b": [1, 2.5], "a": null}'"""
)
BATCH = {"escape": "\\", "quote": "none", "null": "NULL"}
BINARY = ["flag", "data"]  # The client writes a null there as 0x.
NULLS = "2" + ", null" * 12


@pytest.fixture
def orders(shop):
    shop.run(
        "create table orders (id int(4) zerofill primary key, paid boolean, flag bit(1), amount decimal(10,2), "
        "wide decimal(65,30), ratio float, day date, made datetime(6), seen timestamp null, opens time(3), "
        "name varchar(20), doc json, data varbinary(4))",
        f"insert into orders values ({ROW}, x'00ff'), ({NULLS})",
    )
    return shop


@pytest.fixture(scope="package")
def postgres():
    with Postgres() as postgres:
        postgres.run(
            "create table orders (id bigint, paid boolean, flag boolean, amount numeric, wide numeric, ratio real, "
            "day date, made timestamp, seen timestamptz, opens time, name text, doc jsonb, data bytea);"
            f"insert into orders values ({ROW}, '\\x00ff'), ({NULLS})"
        )
        yield postgres


def differences(shop, other, table="orders", **options):
    """The fields that differ. Every row must have been paired."""
    summary = tieout.compare(shop.side(table=table), other, key="id", **options).summary
    assert summary.counts["same"] + summary.counts["different"] == summary.rows["a"] == summary.rows["b"] > 0
    return summary.fields


def export(shop, path, *options):
    with path.open("wb") as file:
        command = [*shop.server.client, "--batch", *options, shop.name]
        start = "set time_zone = '+00:00', sql_select_limit = 1000, sql_mode = '';"
        subprocess.run(command, input=f"{start} select * from orders".encode(), stdout=file, check=True)
    return path


def test_it_equals_its_copy_in_a_lake_until_a_value_changes(orders, tmp_path):
    values = (
        *(1, True, True, Decimal("4.500"), Decimal(WIDE), 0.1, date(2026, 3, 2)),
        *(datetime.fromisoformat("2026-03-02T10:00:00.120"), datetime(2026, 3, 2, 23, 30, tzinfo=UTC), time(9, 30)),
        *("Zoë 😀", '{"a":null,"b":[1,2.5]}', b"\0\xff"),
    )
    rows = [dict(zip(NAMES.split(", "), values, strict=True)), {"id": 2}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "lake.parquet")
    assert differences(orders, tmp_path / "lake.parquet") == {}
    orders.run("update orders set paid = 2, wide = wide + 0.000000000000000000000000000001 where id = 1")
    orders.run("update orders set day = 0, made = 0, seen = 0, doc = 'null', name = '' where id = 2")
    changed = ("paid", "wide", "day", "made", "seen", "doc", "name")
    assert differences(orders, tmp_path / "lake.parquet") == dict.fromkeys(changed, 1)


def test_it_equals_the_same_rows_in_postgresql(orders, postgres, monkeypatch):
    monkeypatch.setenv("OTHER", json.dumps(postgres.secret))
    assert differences(orders, {"source": postgres.source | {"secret": "env:OTHER"}, "table": "orders"}) == {}


def test_it_equals_the_same_rows_in_sqlite(orders, tmp_path):
    row = ROW.replace(WIDE, "null")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(f"create table orders ({NAMES}); insert into orders values ({row}, x'00ff'), ({NULLS})")
    assert differences(orders, {"path": tmp_path / "shop.db", "table": "orders"}) == {"wide": 1}


def test_it_equals_the_client_s_export(orders, tmp_path):
    orders.run("insert into orders values (3, -5, 0, 0, 0, 1e30, '2026-00-00', 0, 0, '-838:59:59', '', '[]', '')")
    exported = {"path": export(orders, tmp_path / "orders.tsv", "--binary-as-hex"), **BATCH}
    assert differences(orders, exported, skip=BINARY) == {}


def test_what_an_export_spells_in_its_own_way_differs(orders, tmp_path):
    orders.run("update orders set ratio = 1.2345678 where id = 1", "delete from orders where id = 2")
    exported = {"path": export(orders, tmp_path / "orders.tsv", "--binary-as-hex"), **BATCH}
    assert differences(orders, exported) == {"flag": 1, "ratio": 1}


def with_awkward_texts(orders):
    """Puts each text in the middle of a row and at its end. Returns the columns of a query that an outfile can hold."""
    orders.run("alter table orders add last varchar(20)")
    with orders.connection.cursor() as cursor:
        rows = [(number, text, text) for number, text in enumerate([*AWKWARD, "a\0b"], 3)]
        cursor.executemany("insert into orders (id, name, last) values (%s, %s, %s)", rows)
    spelled = {"flag": "flag + 0", "data": "concat('0x', hex(data))"}
    return {name: spelled.get(name, name) for name in [*NAMES.split(", "), "last"]}


def test_awkward_texts_equal_the_client_s_export(orders, tmp_path):
    with_awkward_texts(orders)
    exported = {"path": export(orders, tmp_path / "orders.tsv", "--binary-as-hex"), **BATCH}
    assert differences(orders, exported, skip=BINARY) == {}


@pytest.mark.parametrize(
    ("fields", "read"),
    [
        ("", {"quote": "none"}),
        ("""fields terminated by ',' optionally enclosed by '"'""", {}),
        (r"""fields terminated by ',' enclosed by '"' lines terminated by '\r\n'""", {}),
        ("fields terminated by '~|~'", {"quote": "none", "delimiter": "~|~"}),
    ],
)
def test_it_equals_the_server_s_export(orders, fields, read):
    file, cells = orders.server.folder / f"{orders.name}.txt", with_awkward_texts(orders)
    orders.run(f"select {', '.join(cells.values())} from orders into outfile '{file}' character set utf8mb4 {fields}")
    exported = {"path": file, "columns": list(cells), "escape": "\\", "null": "\\N", **read}
    summary = tieout.compare(orders.side(table="orders"), exported, key="id").summary
    assert (summary.counts["same"], summary.differences, summary.warnings) == (len(AWKWARD) + 3, 0, [])


def test_a_bare_line_break_in_an_export_with_crlf_fails_its_row(orders):
    file = orders.server.folder / f"{orders.name}.tsv"
    orders.run(rf"select id, 'a\nb', 1 from orders into outfile '{file}' lines terminated by '\r\n'")
    with pytest.raises(tieout.BadInput, match="line 1: 2 cells where `columns` names 3"):
        differences(orders, {"path": file, "columns": ["id", "name", "n"], "escape": "\\", "quote": "none"})


def test_an_export_with_cloud_sql_s_escape_is_refused_by_name(orders):
    file = orders.server.folder / f"{orders.name}.csv"
    orders.run(
        f"select id, name, doc from orders into outfile '{file}' character set utf8mb4 "
        """fields terminated by ',' optionally enclosed by '"' escaped by '"'"""
    )
    with pytest.raises(tieout.BadInput, match=r"line 2: .*Cloud SQL"):
        differences(orders, {"path": file, "columns": ["id", "name", "doc"]})


def test_a_pipeline_finds_what_changed_since_last_night(orders, tmp_path):
    source = "".join(f"{key} = {json.dumps(value)}\n" for key, value in orders.settings().items())
    (tmp_path / "nightly.toml").write_text(
        f'[source.erp]\n{source}[compare]\na = "previous"\nb = {{ source = "erp", table = "orders" }}\n'
        'key = ["id", "day"]\non_schema_change = "fail"'
    )
    for day in ("2026-03-01", "2026-03-02"):
        done = CliRunner().invoke(app, ["run", str(tmp_path / "nightly.toml"), "--date", day, "--home", str(tmp_path)])
        assert done.exit_code == 0, done.output
        orders.run("update orders set made = 0 where id = 2")
    summaries = [json.loads(path.read_text()) for path in tmp_path.glob("runs/**/summary.json")]
    (second,) = (summary for summary in summaries if summary["date"] == "2026-03-02")
    assert (second["counts"]["same"], second["fields"]) == (1, {"made": 1})


def test_a_dropped_connection_starts_again_from_a_new_snapshot(shop, monkeypatch):
    count = shop.fill_large()
    blocks, killed = PreparedStatement.blocks, []

    def killed_once(statement):
        if not killed:
            killed.append(shop.run(f"kill {shop.readers()[0]}"))
        return blocks(statement)

    monkeypatch.setattr(PreparedStatement, "blocks", killed_once)
    assert differences(shop, [{"id": id, "version": 0} for id in range(count)], "big", skip="filler") == {}
    assert killed


def test_the_command_takes_urls(orders, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MYSQL_PWD", READER["password"])
    (tmp_path / "ca.pem").write_text(orders.server.authority)
    place = f"localhost:{orders.server.port}/{orders.name}"
    a, b = f"mysql://reader@{place}?ssl-ca={tmp_path}/ca.pem", f"mariadb://reader:{{}}@{place}?ssl-mode=DISABLED"
    options = ["--table", "a=orders", "--query", "b=select * from orders where id = 1", "--key", "id", "--json"]

    done = CliRunner().invoke(app, ["compare", a, b.format("hunter2%20ü€%2F%40%23"), *options, "--out", str(tmp_path)])
    counts = json.loads(done.stdout)["counts"]
    assert (counts["same"], counts["in_a_only"], counts["different"]) == (1, 1, 0)
    assert "hunter2" not in done.output + (tmp_path / "report.html").read_text()
