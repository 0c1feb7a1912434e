"""Every type arrives exact, whatever the role's settings, and equals its export and its copy in a lake."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import tieout
from tests.connectors.databases.postgres.reading import read, side, source_for
from tests.servers.postgres import USER
from tieout.connectors.databases.postgres import rows as decoding
from tieout.errors import BadInput, SourceMisconfigured
from tieout.formats.parquet.from_database import save_rows

pytestmark = pytest.mark.servers

TYPES = """
    create extension hstore; create extension citext; create extension ltree;
    create type mood as enum ('sad', 'so so');
    create domain price as numeric(8, 2); create domain instant as timestamptz; create domain tags as text[];
    create type pair as (n int, t text); create type stamped as (at instant, n int);"""
# No two values of a type are equal.
VALUES = {
    "bool": ["t", "f"],
    "int2": ["-32768", "32767"],
    "int4": ["-2147483648", "0"],
    "int8": ["-9223372036854775808", "9223372036854775807", "9223372036854775806"],
    "oid": ["4294967295", "0"],
    "float4": ["0.1", "NaN", "-Infinity", "3.4028235e38", "1e-45"],
    "float8": ["0.30000000000000004", "0.3", "NaN", "Infinity", "5e-324"],
    "numeric": ["1" * 90 + ".5", "1" * 90 + ".6", "1e-60", "NaN", "Infinity", "-Infinity"],
    "numeric(12,2)": ["-0.10", "NaN", "9999999999.99"],
    "price": ["1.50", "1.51"],
    "money": ["1234.56", "-0.01"],
    "text": ["", " ", 'a,"b"\r\nc\\', "日本😀", "007", "7", "\\N"],
    "varchar(5)": ["a ", "a"],
    "char(4)": ["ab", "abcd"],
    '"char"': ["x", "y"],
    "name": ["n", "N"],
    "bytea": ["\\x00ff", "\\x", "\\x5c22"],
    "uuid": ["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "00000000-0000-0000-0000-000000000000"],
    "date": ["2026-03-02", "infinity", "-infinity", "0044-03-15 BC", "0044-03-15", "5874897-12-31"],
    "time": ["24:00:00", "00:00:00", "12:00:00.000001"],
    "timetz": ["12:00:00+05:30", "12:00:00-08"],
    "timestamp": ["2026-03-02 01:02:03.000004", "infinity", "-infinity", "4713-01-01 BC", "294246-12-31 23:59:59"],
    "timestamptz": ["2026-03-29 01:30:00+00", "1800-01-01 00:00+00", "infinity", "0001-01-01 00:00+00 BC"],
    "instant": ["2026-03-02 00:00+09", "2026-03-02 00:00+08"],
    "interval": ["1 year 2 mons -3 days 04:05:06.7", "1 mon", "30 days", "-00:00:01", "178000000 years"],
    "json": ['{"b": 1,  "a": [1e400]}', "null", '"text"', '{"n": 12345678901234567890123}'],
    "jsonb": ['{"a": 0.10000000000000000001}', '{"a": 0.1}', "null", "[]", '""'],
    "xml": ["<a>1</a>", "<a>2</a>"],
    "int4[]": ["{1,2}", "[0:1]={1,2}", "{{1},{2}}", "{}", "{NULL}"],
    "text[]": ['{"NULL"}', "{NULL}", '{"a,b","q\\""}', '{""}'],
    "float8[]": ["{0.30000000000000004}", "{0.3}"],
    "bytea[]": ['{"\\\\x00ff"}', "{}"],
    "date[]": ["{2026-03-02}", "{infinity}"],
    "interval[]": ['{"1 day 2 hours"}', '{"1 mon"}'],
    "timestamptz[]": ['{"2026-03-02 00:00+00"}', '{"2026-03-02 00:00+01"}'],
    "tags": ["{a}", "{a,b}"],
    "mood": ["sad", "so so"],
    "int4range": ["[1,5)", "empty", "(,)"],
    "tstzrange": ["[2026-03-02 00:00+00,infinity)", "(2026-03-02 00:00+00,infinity)"],
    "tstzmultirange": ["{[2026-03-02 00:00+00,)}", "{}"],
    "pair": ["(1,a)", "(,)", '(,"")'],
    "stamped": ['("2026-03-02 00:00+00",1)', "(,1)"],
    "inet": ["10.0.0.1", "10.0.0.1/8", "::1"],
    "macaddr": ["08:00:2b:01:02:03", "08:00:2b:01:02:04"],
    "varbit": ["0101", "101"],
    "point": ["(0.30000000000000004,1)", "(0.3,1)"],
    "tsvector": ["a:1 b:2", "a"],
    "hstore": ["a=>1", "a=>NULL"],
    "citext": ["Ab", "aB"],
    "ltree": ["a.b", "a"],
}
NESTED_INSTANTS = ["timestamptz[]", "tstzrange", "tstzmultirange", "stamped"]
HABITS = {
    "datestyle": "'German, DMY'",
    "timezone": "'Asia/Kathmandu'",
    "intervalstyle": "sql_standard",
    "extra_float_digits": "-3",
    "bytea_output": "escape",
    "client_encoding": "latin1",
    "standard_conforming_strings": "off",
}


@pytest.fixture
def everything(server):
    """Table `t`, with one value in each row and all else null. Returns each row's type."""
    names = {kind: '"{}"'.format(kind.replace('"', '""')) for kind in VALUES}
    cells = [(kind, value) for kind, values in VALUES.items() for value in (*values, None)]
    with server.connect() as connection:
        connection.execute(TYPES)
        connection.execute(f"create table t (id int, {', '.join(f'{names[kind]} {kind}' for kind in VALUES)})")
        for number, (kind, value) in enumerate(cells):
            connection.execute(f"insert into t (id, {names[kind]}) values (%s, %s)", (number, value))
    return [kind for kind, _ in cells]


def saved(server, path):
    with source_for(server).read_rows("t", None, server.secret) as rows:
        save_rows(rows, "t", str(path))
    return path.read_bytes()


def test_a_table_equals_its_own_export(server, everything, tmp_path):
    server.psql(rf"\copy t to '{tmp_path}/t.csv' csv header")
    for sides in [(side(server, table="t"), tmp_path / "t.csv"), (tmp_path / "t.csv", side(server, table="t"))]:
        summary = tieout.compare(*sides, key="id").summary
        assert (summary.fields, summary.counts["same"]) == ({}, len(everything))


def test_it_equals_an_export_from_a_server_in_another_zone(server, everything, tmp_path):
    server.run(f"alter role {USER} set timezone = 'Asia/Kathmandu'")
    server.psql(rf"\copy t to '{tmp_path}/t.csv' csv header")
    assert (
        tieout.compare(side(server, table="t"), tmp_path / "t.csv", key="id", skip=NESTED_INSTANTS).summary.fields == {}
    )


def test_no_two_values_are_taken_for_each_other(server, everything):
    pairs = [(x, y) for x, kind in enumerate(everything) for y in range(x) if everything[y] == kind]
    listed = ", ".join(map(str, pairs))
    a, b = (f"select x * 1000 + y as k, t.* from (values {listed}) p(x, y) join t on id = {it}" for it in "xy")
    result = tieout.compare(side(server, query=a), side(server, query=b), key="k", skip=["id"])
    assert [(everything[row["id"]], row["k"]) for row in result.same] == []
    assert len(result.different) == len(pairs)


def test_the_roles_settings_change_no_byte_and_the_rows_no_type(server, everything, tmp_path):
    before = saved(server, tmp_path / "before.parquet")
    server.run(";".join(f"alter role {USER} set {name} = {value}" for name, value in HABITS.items()))
    assert saved(server, tmp_path / "after.parquet") == before
    assert read(server, query="select * from t limit 0").schema.equals(read(server, "t").schema, check_metadata=True)


def test_a_query_keeps_the_meaning_that_it_has_in_psql(server):
    server.run(";".join(f"alter role {USER} set {name} = {value}" for name, value in HABITS.items()))
    server.run("create table t as select timestamptz '2026-03-02 23:00+00' as at from generate_series(1, 2)")
    found = read(
        server, query="select array[at] as ats, at::date as day, array[at::date] as days, date '01.02.2026' from t"
    )
    row = {
        "ats": '{"2026-03-02 23:00:00+00"}',
        "day": date(2026, 3, 3),
        "days": "{2026-03-03}",
        "date": date(2026, 2, 1),
    }
    assert found.to_pylist() == [row, row]


@pytest.mark.parametrize("lake", ["parquet", "delta"])
def test_a_table_equals_its_copy_in_a_lake(server, tmp_path, lake):
    at, uuid = datetime(2026, 3, 2, 1, 2, 3, 4), "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"  # noqa: DTZ001
    columns = {
        "id": ("7::numeric(10)", 7),
        "amount": ("1.5::numeric(12, 2)", Decimal("1.500")),
        "ratio": ("'NaN'::float8", math.nan),
        "naive": (f"timestamp '{at}'", at),
        "zoned": (f"timestamptz '{at}+00'", at.replace(tzinfo=UTC)),
        "day": ("date '2026-03-02'", at.date()),
        "flags": ("array[true, null]", [True, None]),
        "grid": ("array[[1, 2], [3, 4]]", [[1, 2], [3, 4]]),
        "words": ("array['a b', 'NULL', '', null]", ["a b", "NULL", "", None]),
        "prices": ("array[1.10]", [Decimal("1.1")]),
        "times": (f"array[timestamptz '{at}+00']", [at.replace(tzinfo=UTC)]),
        "data": (r"'\x00ff'::bytea", b"\0\xff"),
        "uuid": (f"'{uuid}'::uuid", uuid),
        "doc": ("""'{"b": [1.0], "a": null}'::jsonb""", '{"b":[1.0],"a":null}'),
    }
    server.run(f"create table t as select {', '.join(f'{sql} as {name}' for name, (sql, _) in columns.items())}")
    copy = pa.table({name: [value] for name, (_, value) in columns.items()})
    path = tmp_path / ("t.parquet" if lake == "parquet" else "t")
    pq.write_table(copy, path) if lake == "parquet" else write_deltalake(path, copy)
    summary = tieout.compare(side(server, table="t"), path, key="id", on_schema_change="fail").summary
    assert (summary.fields, summary.counts["same"], summary.status) == ({}, 1, "accepted"), summary.over_limit


def test_a_timestamp_beyond_parquets_range_is_refused_by_name(server):
    with pytest.raises(BadInput, match=r'Column "at" holds a timestamp after .* casts it to text'):
        read(server, query="select timestamp '294276-12-31' as at")


@pytest.mark.parametrize(("encoding", "is_text"), [("LATIN1", True), ("SQL_ASCII", False)])
def test_text_in_another_encoding_is_converted_or_refused(server, encoding, is_text):
    database = encoding.lower()
    server.run(f"create database {database} encoding '{encoding}' template template0")
    query = r"select convert_from('\x636166e9', current_setting('server_encoding')) as word"
    if is_text:
        assert read(server, query=query, database=database).to_pylist() == [{"word": "café"}]
    else:
        with pytest.raises(SourceMisconfigured, match="not valid in UTF-8"):
            read(server, query=query, database=database)


@pytest.mark.parametrize("batch_bytes", [1, 300, 1 << 20])
def test_rows_survive_wherever_a_batch_ends(server, monkeypatch, batch_bytes):
    monkeypatch.setattr(decoding, "_BATCH_BYTES", batch_bytes)
    query = """select nullif(i % 3, 0)::int2 as n, repeat('é', nullif(i % 7, 1)) as t, nullif(i % 4, 0) = 1 as b,
        nullif(i % 2, 0)::int8 as last from generate_series(1, 200) as i"""
    assert [tuple(row.values()) for row in read(server, query=query).to_pylist()] == server.run(query)


def test_wide_rows_come_in_small_batches(server):
    query = "select repeat('x', 1000000) as wide from generate_series(1, 20)"
    with source_for(server).read_rows(None, query, server.secret) as rows:
        sizes = [batch.nbytes for batch in rows.batches]
    assert sum(sizes) > 20_000_000 and max(sizes) < 6_000_000
