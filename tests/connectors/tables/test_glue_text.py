"""A Glue table of delimited text or JSON as a side."""

import gzip
from datetime import date, datetime
from decimal import Decimal

import pytest

import tieout
from tests.connectors.tables.glue_tables import JSON, LAZY, OPEN_CSV, GlueTable, declared
from tests.engine.spark.conftest import OneProcessCluster

pytestmark = pytest.mark.long

COLUMNS = {"id": "int", "name": "string", "price": "decimal(5,2)", "ok": "boolean"}


def row(*values, **more):
    return dict.fromkeys(COLUMNS) | dict(zip(COLUMNS, values, strict=False)) | more


def test_lazy_text_goes_by_position_and_has_no_quotes(bucket):
    settings, header = {"field.delim": "|"}, {"skip.header.line.count": "1"}
    table = GlueTable(bucket, COLUMNS, {"day": "date"}, LAZY, settings, Parameters=header)
    table.put("1/a.gz", gzip.compress(b'any|thing\r\n1|"a|1.5|TRUE\r\n2|\\N||\\N\r\n3|'))
    table.put("1/only-a-header", b"id|name\n")
    table.register(["2026-03-02"], "1")
    expected = [row(1, '"a', Decimal("1.50"), True), row(2), row(3, "")]
    assert table.rows() == [it | {"day": date(2026, 3, 2)} for it in expected]

    table.put("1/only-a-header", b"id|name\r4|rows that would pass for the header")
    with pytest.raises(tieout.BadInput, match="line 1: it has a carriage return"):
        table.rows()
    table.register(["2026-03-03"], "2", Columns=declared({"name": "string", "id": "int"}))
    with pytest.raises(tieout.BadInput, match="other columns than the table"):
        table.rows()


def test_open_csv_in_both_engines(bucket, tmp_path, monkeypatch):
    table = GlueTable(bucket, COLUMNS, serde=OPEN_CSV)
    table.put("a.csv", '"1","a,""é""",2,false\n2,""\n'.encode())
    assert table.rows() == [row(1, 'a,"é"', Decimal(2), False), row(2, "")]

    monkeypatch.setattr("tieout.engine.spark.driver.Cluster", OneProcessCluster)
    assert tieout.compare(table.side(), table.side(), "id", engine="spark", out=tmp_path).summary.counts["same"] == 2


def test_json_keys_are_matched_in_any_case(bucket):
    table = GlueTable(bucket, COLUMNS | {"at": "timestamp", "in": "struct<xs:array<bigint>>"}, serde=JSON)
    table.put("a", b'{"ID" : 1, "name": "\\"Id\\": 2", "price": 0.1, "in": {"Xs": [1, null]}, "other": [{}]}\n')
    table.put("b", b'{"id": 2, "at": "2026-03-02T06:30:00.5Z"}')
    assert table.rows() == [
        row(1, '"Id": 2', Decimal("0.10"), **{"at": None, "in": {"xs": [1, None]}}),
        row(2, **{"at": datetime(2026, 3, 2, 6, 30, 0, 500_000), "in": None}),  # noqa: DTZ001
    ]


@pytest.mark.parametrize(
    ("serde", "faults"),
    [
        (
            LAZY,
            {
                b"2\x01a\x011\x01true\x01secret": "line 2: it has more cells",
                b"0x2\x01secret": 'line 2: its value in the column "id" is no int',
                b"2\x01secret\x010.001": "does not fit the decimal",
                b"2\x01secret\r3": "line 2: it has a carriage return",
            },
        ),
        (OPEN_CSV, {b'2,"sec\nret"': "line 2: a quote", b"2,sec\\ret": "line 2: it has the escape", b"": "is empty"}),
        (
            JSON,
            {
                b"null": "line 2: it is not one JSON object",
                b'{"id": 2} {"id": 3}': "lines 1 to 2",
                b'{"id": "secret"}': "lines 1 to 2",
                b'{"id": 2, "ID": 3}': "repeats a key",
            },
        ),
    ],
)
def test_a_line_that_readers_would_guess_at_stops_the_run(bucket, serde, faults):
    table = GlueTable(bucket, COLUMNS, serde=serde)
    for line, message in faults.items():
        table.put("a", (b'{"id": 1}\n' if serde == JSON else b"1\n") + line + b"\n")
        with pytest.raises(tieout.BadInput, match=message) as raised:
            table.rows()
        assert "secret" not in str(raised.value)


@pytest.mark.parametrize(("serde", "kind"), [(LAZY, "array<int>"), (OPEN_CSV, "date"), (JSON, "map<string,int>")])
def test_a_column_that_the_serde_reads_in_its_own_way(bucket, serde, kind):
    with pytest.raises(tieout.BadInput, match='column "c" is not supported'):
        GlueTable(bucket, {"id": "int", "c": kind}, serde=serde).rows()
