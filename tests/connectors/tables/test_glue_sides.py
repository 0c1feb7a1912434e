"""A Glue table of Parquet files as a side."""

from datetime import date
from decimal import Decimal
from functools import partial

import pytest

import tieout
from tests.connectors.service_contracts import source_of
from tests.connectors.standins.aws import GuardedAws, signer_of
from tests.connectors.tables.glue_tables import LAZY, PARQUET, GlueTable
from tests.support.files import encoded
from tieout.connectors.tables.glue_catalog import refuse_unreadable_entry
from tieout.connectors.tables.glue_formats import layout_of, refuse_other_kinds
from tieout.connectors.tables.glue_types import hive_column

parquet = partial(encoded, "parquet")


@pytest.fixture
def table(bucket):
    table = GlueTable(bucket, {"id": "bigint", "name": "varchar(9)"}, {"day": "date", "hour": "int"})
    table.put("day=2026-03-02/hour=06/000000_0", parquet([{"ID": 1, "Name": "a"}]))
    table.put("moved/deep/er.parquet", parquet([{"id": 2, "hour": 99, "note": "x"}]))
    table.put("day=2026-03-03/hour=1/unregistered.parquet", parquet([{"id": 3}]))
    table.register(["2026-03-02", "06"], "day=2026-03-02/hour=06")
    table.register(["__HIVE_DEFAULT_PARTITION__", "7"], "moved/", Location=f"s3a://{bucket}/lake/t/moved/")
    return table


ROWS = [{"id": 1, "name": "a", "day": date(2026, 3, 2), "hour": 6}, {"id": 2, "name": None, "day": None, "hour": 7}]


def test_the_catalog_gives_the_columns_the_partitions_and_their_places(table):
    for hidden in ("_SUCCESS", ".000000_0.crc", "_temporary/0/part.parquet", "deep_$folder$", "deep/"):
        table.put(f"moved/{hidden}", b"" if hidden.startswith("deep") else b"junk")
    result = tieout.compare(table.side(), ROWS, "id")
    assert result.same == ROWS
    (warning,) = result.summary.warnings
    assert 'a column "note" that the catalog lacks' in warning


@pytest.mark.long
def test_a_partition(table):
    assert table.rows(partition="day=2026-03-02") == table.rows(partition={"HOUR": "6"}) == ROWS[:1]
    with pytest.raises(tieout.BadInput, match="has no partition day=2026-03-03"):
        table.rows(partition="day=2026-03-03")
    with pytest.raises(tieout.BadInput, match="no earlier versions"):
        table.rows(table_version=1)

    table.register(["2026-03-02", "6"], "day=2026-03-03/hour=1")
    assert [row["id"] for row in table.rows(partition="day=2026-03-02/hour=6")] == [1, 3]


@pytest.mark.long
def test_a_partition_without_rows_is_warned_of(table):
    table.register(["2026-03-04", "1"], "lost")
    table.put("moved/000001_0", b"")
    warnings = "\n".join(tieout.compare(table.side(), ROWS, "id").summary.warnings)
    assert f"no data files in {table.folder}/lost/" in warnings
    assert f"zero bytes are not read: {table.folder}/moved/000001_0" in warnings


@pytest.mark.long
@pytest.mark.parametrize(
    ("path", "storage", "message"),
    [
        ("moved", {}, "two partitions"),
        ("moved/deep", {}, "two partitions"),
        ("x", {"Location": "s3://other/lake/t/x"}, "outside the source's `location`"),
        ("x", {"Location": "hdfs://cluster/x"}, "Only tables on S3"),
        (
            "x",
            {"SerdeInfo": {"SerializationLibrary": "OrcSerde"}},
            "partition day=2026-03-04/hour=1, has the SerDe Orc",
        ),
    ],
)
def test_a_partition_that_cannot_be_read(table, path, storage, message):
    table.register(["2026-03-04", "1"], path, **storage)
    with pytest.raises(tieout.TieoutError, match=message):
        table.rows(source={"location": f"s3://{table.bucket}/lake"})


@pytest.mark.long
def test_a_lake_table_that_a_crawler_took_for_plain_files(table):
    table.put("_delta_log/00000000000000000000.json", b"{}")
    with pytest.raises(tieout.BadInput, match="is a Delta Lake table, though the catalog"):
        table.rows(partition="hour=7")


@pytest.mark.long
def test_a_table_that_is_not_partitioned_with_nested_columns(bucket):
    table = GlueTable(bucket, {"id": "int", "at": "array<struct<x:decimal(3, 1),`y,z`:string>>"})
    table.put("1.parquet", parquet([{"id": 1, "at": [{"X": Decimal("1.5")}]}]))
    assert table.rows() == [{"id": 1, "at": [{"x": Decimal("1.5"), "y,z": None}]}]
    with pytest.raises(tieout.SourceMisconfigured, match="is not partitioned"):
        table.rows(partition="day=1")


@pytest.mark.long
def test_the_grants_are_enough_and_a_secret_s_keys_fetch_the_files(table, moto_url, monkeypatch, set_secret):
    set_secret(access_key_id="AKIAOWN", secret_access_key="hush")
    settings = {"location": f"s3://{table.bucket}/lake/t/"}
    source, name = source_of(type="glue", **settings), table.side()["table"]
    with GuardedAws(moto_url) as service:
        monkeypatch.setenv("AWS_ENDPOINT_URL", service.url)
        service.grants = source.read_permissions(name)
        assert source.pin_table(name, {}, None, {}).access is None
        with pytest.raises(tieout.SourceMisconfigured, match="GetObject"):
            table.rows(source=settings)
        service.grants = [*service.grants, *source.in_place_permissions(name)]
        assert table.rows(source=settings) == ROWS

        service.grants, service.requests[:] = [], []
        assert table.rows(source={"secret": "env:LOGIN"}) == ROWS
        assert {signer_of(request)[0] for request in service.requests} == {"AKIAOWN"}
    assert source_of(type="glue", secret="login").in_place_permissions(name) == ()
    with pytest.raises(ValueError, match='location = "s3://bucket/folder/"'):
        source_of(type="glue").in_place_permissions(name)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"TableType": "VIRTUAL_VIEW"}, "is a view"),
        ({"TargetTable": {"CatalogId": "1", "DatabaseName": "d", "Name": "t"}}, "its target, d.t"),
        ({"Parameters": {"table_type": "ICEBERG"}}, 'type = "iceberg"'),
        ({"Parameters": {"table_type": "delta"}, "StorageDescriptor": {"Location": "s3://b/t"}}, 'folder.*"s3://b/t"'),
        ({"Parameters": {"projection.enabled": "TRUE"}}, "partition projection"),
        ({"Parameters": {"transactional": "true"}}, "ACID"),
        ({"StorageDescriptor": {"InputFormat": "org.apache.hudi.hadoop.HoodieParquetInputFormat"}}, "Hudi"),
        ({"StorageDescriptor": {"InputFormat": "hive.ql.io.SymlinkTextInputFormat"}}, "symlink manifests"),
        ({"StorageDescriptor": {"SerdeInfo": {"Parameters": {"path": "s3://b/t"}}}}, "`path` other than"),
    ],
)
def test_other_kinds_of_entry_are_refused_by_name(entry, message):
    with pytest.raises(tieout.BadInput, match=message):
        refuse_other_kinds("t", entry)


def test_lake_formation_is_refused():
    with pytest.raises(tieout.BadInput, match="Lake Formation"):
        refuse_unreadable_entry("t", {"IsRegisteredWithLakeFormation": True})


@pytest.mark.parametrize(
    "setting", ["skip.footer.line.count=1", "serialization.encoding=GBK", "field.delim=||", "timestamp.formats=millis"]
)
def test_a_setting_is_refused_by_name_on_the_serde_or_on_the_table(setting):
    name, value = setting.split("=")
    for own, of_table in (({name: value}, {}), ({}, {name: value, "comment": "harmless"})):
        serde = {"SerializationLibrary": LAZY, "Parameters": own}
        with pytest.raises(tieout.BadInput, match=f"SerDe property {name}"):
            layout_of("t", {"SerdeInfo": serde, "InputFormat": "org.apache.hadoop.mapred.TextInputFormat"}, of_table)


def test_settings_of_delimited_text_do_nothing_for_parquet_and_one_that_readers_may_miss_is_refused():
    serde = {"SerializationLibrary": PARQUET, "Parameters": {"field.delim": ",", "serialization.format": ","}}
    storage = {"SerdeInfo": serde, "InputFormat": "MapredParquetInputFormat"}
    assert layout_of("t", storage, {}) is None
    with pytest.raises(tieout.BadInput, match="only in its storage descriptor"):
        layout_of("t", storage | {"Parameters": {"parquet.column.index.access": "true"}}, {})


@pytest.mark.parametrize("kind", ["uniontype<int,string>", "map<int>", "struct<a>", "array<int", "interval", ""])
def test_a_type_that_is_unknown_or_ill_formed(kind):
    with pytest.raises(tieout.BadInput, match='"c" has the type'):
        hive_column("t", "c", kind)
