"""Tables that deltalake, Spark and Databricks wrote, held to what deltalake reads from them."""

import random
import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tests.engine.spark.conftest import OneProcessCluster
from tests.support.delta import read_by_deltalake
from tests.support.tools import ROOT

SAMPLES = ROOT / ".tools" / "delta-tables" / "tables"
MOMENT = datetime(2026, 3, 2, 10, 0, 0, 5, UTC)
VALUES = {
    "text": (pa.string(), ["a", "a b/c=d%20é:+", "__HIVE_DEFAULT_PARTITION__x", None]),
    "day": (pa.date32(), [date(2026, 3, 2), date(1, 1, 1), None]),
    "flag": (pa.bool_(), [True, False, None]),
    "small": (pa.int8(), [-1, 127, None]),
    "at": (pa.timestamp("us", "UTC"), [MOMENT, MOMENT + timedelta(hours=1), None]),
    "local": (pa.timestamp("us"), [MOMENT.replace(tzinfo=None), None]),
    "price": (pa.decimal128(9, 2), [Decimal("1.50"), Decimal(0), None]),
    "ratio": (pa.float32(), [0.1, 1e20, None]),
    "bytes": (pa.binary(), [b"\0\xff", b"", None]),
    "tags": (pa.list_(pa.string()), [["a", None], [], None]),
    "point": (
        pa.struct({"x": pa.int32(), "tags": pa.map_(pa.string(), pa.int64())}),
        [{"x": 1, "tags": {"a": 1}}, None],
    ),
}
PARTITIONABLE = list(VALUES)[:8]


def agrees(path, version, tmp_path, engine):
    """Asserts that tieout reads what deltalake does, and gives the number of rows."""
    expected = read_by_deltalake(path, version)
    key, side = expected.schema.names[0], {"path": path, "table_version": version}
    options = {"out": tmp_path / "out", "engine": engine, "output_format": "parquet"}
    (tmp_path / "none.csv").write_text(f"{key}\n")
    outputs = tieout.compare(side, tmp_path / "none.csv", key, **options).summary.outputs
    found = pq.read_table(outputs["in_a_only"])
    assert found.schema.names == expected.schema.names
    assert sorted(map(repr, found.to_pylist())) == sorted(map(repr, expected.cast(found.schema).to_pylist()))
    return len(found)


@pytest.fixture(params=["arrow", "spark"])
def engine(request, monkeypatch):
    monkeypatch.setattr("tieout.engine.spark.driver.Cluster", OneProcessCluster)
    return request.param


@pytest.mark.long
@pytest.mark.parametrize("seed", range(6))
def test_every_version_after_random_operations(tmp_path, monkeypatch, seed):
    from deltalake import DeltaTable, write_deltalake

    monkeypatch.setattr("tieout.engine.spark.driver.Cluster", OneProcessCluster)
    chance, path, numbers = random.Random(seed), str(tmp_path / "t"), iter(range(10**6))
    partitioning = chance.sample(PARTITIONABLE, seed % 3)
    unused = [name for name in chance.sample(list(VALUES), len(VALUES)) if name not in partitioning]
    names = [*partitioning, unused.pop(), unused.pop()]

    def some_rows():
        keys = [next(numbers) for _ in range(chance.randint(1, 6))]
        columns = {it: pa.array(chance.choices(VALUES[it][1], k=len(keys)), VALUES[it][0]) for it in names}
        return pa.table({"k": keys, **columns})

    def add_columns(_):
        names.extend(unused.pop() for _ in range(min(3, len(unused))))
        write_deltalake(path, some_rows(), mode="append", schema_mode="merge")

    operations = [
        add_columns,
        add_columns,
        lambda _: write_deltalake(path, some_rows(), mode="append", schema_mode="merge"),
        lambda _: write_deltalake(path, some_rows(), mode="overwrite", schema_mode="merge"),
        lambda table: table.delete(f"k % 3 = {chance.randrange(3)}"),
        lambda table: table.update({"k": "k + 1000"}, predicate="k % 2 = 0"),
        lambda table: table.optimize.compact(),
        lambda table: table.create_checkpoint(),
        lambda table: table.version() > 1 and table.compact_logs(1, table.version()),
        lambda table: table.version() > 1 and table.restore(table.version() - 1),
    ]
    write_deltalake(path, some_rows(), partition_by=partitioning)
    for operation in chance.sample(operations, len(operations)):
        operation(DeltaTable(path))
    versions = [None, *range(DeltaTable(path).version())]
    assert sum(agrees(path, it, tmp_path, chance.choice(["arrow", "spark"])) for it in versions) > 10


@pytest.mark.long
def test_a_table_is_one_snapshot_while_another_writes(tmp_path):
    from deltalake import write_deltalake

    def write(version):
        rows = pa.table({"k": range(4), "part": [0, 1, 2, 3], "version": [version] * 4})
        write_deltalake(tmp_path, rows, mode="overwrite", partition_by="part", configuration=settings)

    settings = {"delta.checkpointInterval": "3"}
    write(0)
    writer = threading.Thread(target=lambda: [write(version) for version in range(1, 16)])
    writer.start()
    for _ in range(500):
        result = tieout.compare(tmp_path, [], "k")
        version = result.summary.tables["a"].version
        assert [row["version"] for row in result.in_a_only] == [version] * 4
        if not writer.is_alive():
            break
    writer.join()


def test_a_table_by_deltalake_against_its_own_earlier_version(tmp_path, engine):
    from deltalake import DeltaTable, write_deltalake

    path, rows = tmp_path / "t", {"k": [1, 2, 3], "day": [None, None, date(2026, 3, 2)], "raw": [b"\0\xff"] * 3}
    write_deltalake(path, pa.table(rows), partition_by=["day", "raw"])
    assert tieout.compare(path, pa.table(rows), "k").summary.counts["same"] == 3
    DeltaTable(path).delete("k = 3")
    DeltaTable(path).create_checkpoint()
    summary = tieout.compare({"path": path, "table_version": 0}, path, "k", out=tmp_path / "out", engine=engine).summary
    assert (summary.counts["same"], summary.counts["in_a_only"], summary.differences) == (2, 1, 1)
    assert [it.version for it in summary.tables.values()] == [0, 1]


@pytest.mark.servers
@pytest.mark.parametrize(
    "name",
    """
    all_primitive_types nested_types golden/data-reader-array-primitives table_with_edge_timestamps delta-0.2.0
    column_mapping table_with_column_mapping table_with_partitioning_mapping table_with_liquid_clustering
    deletion_vectors table-with-dv-small table_with_deletion_logs cdf-table-dv-multi-row-group
    cdf-table-with-cdc-and-dvs
    checkpoint-v2-table v2-classic-checkpoint-json simple_table_with_checkpoint spark-checkpoint-protection
    delta-1.2.1-only-struct-stats table_with_ict multi_partitioned
    multi_partitioned_2 delta-0.8.0-null-partition delta-0.8.0-special-partition delta-2.2.0-partitioned-types
    """.split(),  # noqa: SIM905
)
def test_tables_that_spark_and_databricks_wrote(name, tmp_path, engine):
    assert agrees(SAMPLES / name, None, tmp_path, engine) > 0


@pytest.mark.servers
def test_every_version_of_a_table_in_which_databricks_deleted_rows(tmp_path):
    assert len({agrees(SAMPLES / "cdf-table-with-cdc-and-dvs", it, tmp_path, "arrow") for it in range(26)}) > 3


@pytest.mark.servers
@pytest.mark.parametrize("name", ["spark-variant-checkpoint", "spark-shredded-variant-preview-delta"])
def test_sparks_variants_are_refused(name):
    with pytest.raises(tieout.BadInput, match='the type variant, for the column "v"'):
        tieout.compare(SAMPLES / name, [], "id")
