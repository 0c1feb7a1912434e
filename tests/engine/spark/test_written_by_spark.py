"""Glue and Iceberg tables whose files Spark wrote."""

import json
import subprocess
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from tests.connectors.tables.glue_tables import GlueTable
from tests.engine.spark.real_spark import BIN, environment
from tests.servers.programs import installed
from tests.support.iceberg import rows_of

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    settings = environment(folder, master="local")
    with (folder / "spark-defaults.conf").open("a") as defaults:
        print(f"spark.driver.extraClassPath {installed('iceberg')}/*", file=defaults)
    command = [BIN / "python", Path(__file__).with_name("lake_writer.py"), folder]
    done = subprocess.run(command, env=settings, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return folder, *json.loads(done.stdout.splitlines()[-1])


def test_each_snapshot_has_the_rows_that_iceberg_s_java_library_plans(written):
    _, metadata, snapshots = written
    assert [[row[0] for row in rows] for _, rows in snapshots[-2:]] == [[1, 4, 5, 8], [1, 4, 5, 8, 9]]
    for version, rows in snapshots:
        found = rows_of({"path": metadata.removeprefix("file:"), "table_version": version})
        assert [list(row.values()) for row in found] == rows


def test_glue_partitions(written, bucket):
    columns = {"id": "bigint", "at": "timestamp", "items": "array<struct<x:decimal(2,1)>>"}
    table, hive = GlueTable(bucket, columns, {"shop": "string", "day": "date"}), written[0] / "hive"
    for path in filter(Path.is_file, hive.rglob("*")):
        table.put(path.relative_to(hive), path.read_bytes())
    table.register(["a/b: c", "2026-03-02"], "shop=a%2Fb%3A c/day=2026-03-02")
    table.register(["__HIVE_DEFAULT_PARTITION__", "2026-03-03"], "shop=__HIVE_DEFAULT_PARTITION__/day=2026-03-03")
    assert [list(row.values()) for row in table.rows()] == [
        [1, datetime.max, [{"x": Decimal("1.5")}], "a/b: c", date(2026, 3, 2)],  # noqa: DTZ901
        [2, None, None, None, date(2026, 3, 3)],
    ]
