"""An Iceberg table's deletes, where a task reads only a slice of a file."""

import os

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.memory import InMemoryCatalog

from tests.engine.spark.real_spark import CHECKOUT, Driver, environment
from tests.support.iceberg import data_files, delete_by_vector, delete_equal, delete_positions, side_of


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """With what pinning needs. Deployed, a function has pinned the table before the job starts."""
    folder = tmp_path_factory.mktemp("spark")
    (folder / "fastavro").symlink_to(fastavro.__path__[0])
    running = Driver(environment(folder, f"{CHECKOUT}{os.pathsep}{folder}", master="local"))
    yield running
    running.close()


@pytest.mark.long
def test_every_kind_of_delete(on_spark, tmp_path):
    def rows(numbers):
        return pa.table({"id": numbers, "name": [f"n{number}" for number in numbers]})

    with InMemoryCatalog("lake", warehouse=tmp_path.as_uri(), uri="sqlite:///:memory:") as catalog:
        catalog.create_namespace("shop")
        table = catalog.create_table("shop.t", rows([0]).schema, properties={"write.parquet.row-group-limit": "13"})
        table.append(rows(range(50)))
        delete_equal(table, [{"name": f"n{number}"} for number in range(0, 100, 7)])
        table.append(rows(range(50, 100)))
        first, second = data_files(table)
        delete_positions(table, [(first, number) for number in range(1, 50, 4)])
        delete_by_vector(table, second, range(0, 50, 5))
    kept = [n for n in range(100) if (n % 7 and n % 4 != 1 if n < 50 else n % 5)]
    pq.write_table(rows(kept), tmp_path / "kept.parquet")

    summary = on_spark(side_of(table), tmp_path / "kept.parquet", key="id", out=tmp_path / "out")

    assert (summary.counts["same"], summary.counts["in_a_only"], summary.counts["in_b_only"]) == (len(kept), 0, 0)
