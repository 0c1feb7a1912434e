"""A table's folder keeps the files of deleted rows, so it is never read as plain parts by accident."""

import pyarrow as pa
import pytest

import tieout
from tests.support.files import encoded

ROWS = [{"k": 1}, {"k": 2}]
PART = encoded("parquet", ROWS)
# Each kind of table, a file that shows it, and where its data lies.
TABLES = [
    ("Delta Lake", "_delta_log/00000000000000000000.json", "day=1/part-0.parquet"),
    ("Iceberg", "metadata/00001-5c1e.metadata.json", "data/00000-0.parquet"),
    ("Iceberg", "metadata/v2.metadata.json", "data/00000-0.parquet"),
    ("Hudi", ".hoodie/hoodie.properties", "2026/a1_0-1-1_2026.parquet"),
    ("Paimon", "schema/schema-0", "bucket-0/data-1.parquet"),
    ("Spark stream", "_spark_metadata/0", "day=1/part-0.parquet"),
]


@pytest.mark.parametrize(("kind", "sign", "data"), TABLES)
def test_a_table_is_refused_by_name_however_the_path_reaches_it(write, tmp_path, kind, sign, data):
    write(f"lake/t/{sign}", "{}")
    file = write(f"lake/t/{data}", PART)
    within = f"t/{data.partition('/')[0]}"
    whole = () if kind == "Delta Lake" else ("t", "t/")
    advice = {"Delta Lake": "Name the table's own folder", "Iceberg": "metadata.json"}.get(kind, "Export the table")
    for path in (*whole, "", "t/**.parquet", "t/*/*.parquet", "*/*/", within, f"{within}/*.parquet"):
        with pytest.raises(tieout.BadInput, match=rf"is (an?|the output of a) {kind}.*{advice}.*this side's `format`"):
            tieout.compare(f"{tmp_path}/lake/{path}", ROWS, "k")
    for side in (file, {"path": tmp_path / "lake/t", "format": "parquet", "partitions": False}):
        assert tieout.compare(side, ROWS, "k").same == ROWS


def test_on_s3_the_log_is_found_above_a_partition(s3, bucket):
    s3.put_object(Bucket=bucket, Key="t/day=1/part-0.parquet", Body=PART)
    assert tieout.compare(f"s3://{bucket}/t/day=1/", ROWS, "k").same == ROWS
    s3.put_object(Bucket=bucket, Key="t/_delta_log/00000000000000000000.json", Body=b"{}")
    with pytest.raises(tieout.BadInput, match=f"s3://{bucket}/t/ is a Delta Lake table"):
        tieout.compare(f"s3://{bucket}/t/day=1/", ROWS, "k")


def test_an_iceberg_table_with_a_deleted_row(tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("lake", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{tmp_path}/lake")
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.orders", pa.Table.from_pylist(ROWS).schema)
    table.append(pa.Table.from_pylist(ROWS))
    table.delete("k = 2")
    catalog.close()
    with pytest.raises(tieout.BadInput, match="is an Iceberg table"):
        tieout.compare(table.location().removeprefix("file://") + "/data", ROWS, "k")


def test_a_transactional_hive_table(write, tmp_path):
    write("t/delta_0000001_0000001_0000/000000_0.parquet", PART)
    with pytest.raises(tieout.BadInput, match="is a transactional Hive table"):
        tieout.compare(tmp_path / "t", ROWS, "k")


def test_folders_that_merely_have_such_names_are_read(write, tmp_path):
    write("t/metadata/part-0.parquet", encoded("parquet", ROWS[:1]))
    write("t/schema/part-0.parquet", encoded("parquet", ROWS[1:]))
    write("other/_delta_log/00000000000000000000.json", "{}")
    assert tieout.compare(tmp_path / "t", ROWS, "k").same == ROWS
