"""Runs in Spark's own Python, and writes two tables into the folder that it is given.

Spark writes every Parquet file. Iceberg's Java library commits those of the Iceberg table, and plans a scan of each
snapshot. The rows that each plan leaves are printed as JSON.
"""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.functions import col
from pyspark.sql.types import IntegerType, LongType, StringType, StructField, StructType

folder = Path(sys.argv[1])
spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
iceberg = spark._jvm.org.apache.iceberg

spark.sql("""
    SELECT * FROM VALUES
        (1, timestamp'9999-12-31 23:59:59.999999', array(named_struct('X', 1.5)), 'a/b: c', date'2026-03-02'),
        (2, null, null, null, date'2026-03-03')
    AS rows(ID, At, Items, shop, day)
""").write.partitionBy("shop", "day").parquet(f"{folder}/hive")


def struct(*fields):
    return StructType([StructField(name, kind, metadata={"parquet.field.id": id}) for name, kind, id in fields])


DATA = struct(("id", LongType(), 1), ("shop", StringType(), 2), ("qty", IntegerType(), 3))
POSITIONS = struct(("file_path", StringType(), 2147483546), ("pos", LongType(), 2147483545))
columns = [
    {"id": n + 1, "name": it.name, "required": False, "type": ["long", "string", "int"][n]} for n, it in enumerate(DATA)
]
schema = iceberg.SchemaParser.fromJson(json.dumps({"type": "struct", "fields": columns}))
table = iceberg.hadoop.HadoopTables(spark._jsc.hadoopConfiguration()).create(
    schema,
    iceberg.PartitionSpec.builderFor(schema).identity("shop").build(),
    {"format-version": "2", "write.metadata.compression-codec": "gzip"},
    f"file:{folder}/iceberg",
)
written = {}


def write(builder, kinds, rows, shop):
    target = folder / f"iceberg/data/{len(written)}"
    values = ", ".join(f"({', '.join(map(json.dumps, row))})" for row in rows)
    typed = [col(it.name).cast(it.dataType).alias(it.name, metadata=it.metadata) for it in kinds]
    spark.sql(f"SELECT * FROM VALUES {values}").toDF(*kinds.names).select(*typed).coalesce(1).write.parquet(str(target))
    (path,) = target.glob("*.parquet")
    written[f"file:{path}"] = rows
    builder = builder.withPath(f"file:{path}").withFileSizeInBytes(path.stat().st_size).withRecordCount(len(rows))
    return (builder.withPartitionPath(f"shop={shop}") if shop else builder).build()


def data(shop, *rows):
    return write(iceberg.DataFiles.builder(table.spec()), DATA, [(id, shop, qty) for id, qty in rows], shop)


def positions(shop, *places):
    builder = iceberg.FileMetadata.deleteFileBuilder(table.spec()).ofPositionDeletes()
    return write(builder, POSITIONS, sorted((file.path(), number) for file, number in places), shop)


def equal(shop, column, *values):
    ids = spark.sparkContext._gateway.new_array(spark._jvm.int, 1)
    ids[0] = DATA[column].metadata["parquet.field.id"]
    builder = iceberg.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(ids)
    return write(builder, StructType([DATA[column]]), [(value,) for value in values], shop)


def is_deleted(task, number, row):
    for deletes in task.deletes():
        ids = deletes.equalityFieldIds()
        if (tuple(row[id - 1] for id in ids) if ids else (task.file().path(), number)) in written[deletes.path()]:
            return True
    return False


def rows_of(snapshot_id):
    tasks = table.newScan().useSnapshot(snapshot_id).planFiles().iterator()
    while tasks.hasNext():
        task = tasks.next()
        yield from (row for number, row in enumerate(written[task.file().path()]) if not is_deleted(task, number, row))


a, b = data("a", (1, 10), (2, 20), (3, None), (4, 40)), data("b", (5, 10), (6, None), (7, 70))
table.newAppend().appendFile(a).appendFile(b).commit()
# An upsert as Flink commits one. Its key spares the new rows, and its position does not.
fresh = data("a", (1, 11), (1, 12), (8, 80))
upsert = table.newRowDelta().addRows(fresh).addDeletes(equal("a", "id", 1, 5))
upsert.addDeletes(positions("a", (fresh, 0), (a, 1))).commit()
# A compaction that began before the upsert: its file is the newer, and its rows are the older.
table.newRowDelta().addDeletes(equal("b", "qty", 70)).commit()
compacted = data("b", (7, 70), (6, None), (5, 10))
rewrite = table.newRewrite().validateFromSnapshot(table.currentSnapshot().snapshotId())
rewrite.deleteFile(b).addFile(compacted).dataSequenceNumber(1).commit()
table.updateSpec().removeField("shop").commit()
table.newRowDelta().addDeletes(equal(None, "qty", None)).commit()
table.updateProperties().set("commit.manifest.min-count-to-merge", "1").commit()
table.newAppend().appendFile(data(None, (9, None))).commit()

snapshots = [entry.snapshotId() for entry in table.history()]
print(
    json.dumps([table.operations().current().metadataFileLocation(), [[it, sorted(rows_of(it))] for it in snapshots]])
)
