from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.engine.spark.conftest import OneProcessCluster
from tieout.comparison.options import CompareOptions
from tieout.connectors.lakes.snapshot import DataFile, PinnedTable, Snapshot
from tieout.connectors.locations import files_at
from tieout.engine.job import run_comparison
from tieout.engine.read.pinning import table_side
from tieout.engine.task import Side
from tieout.formats.options import ReadOptions


@pytest.fixture
def table(tmp_path):
    """The side of a table with these fields. Each file is an Arrow table, or a pair of one and its log entry."""
    numbers = count()

    def make(fields, *files, delete_files=(), kind="iceberg", read=None, **writing):
        stored, logged = [], []
        (tmp_path / "t").mkdir(exist_ok=True)
        for rows, entry in (it if isinstance(it, tuple) else (it, {}) for it in files):
            pq.write_table(rows, path := tmp_path / f"t/{next(numbers)}.parquet", **writing)
            stored += files_at(str(path))
            logged.append(DataFile(**entry))
        snapshot = Snapshot(kind=kind, version=7, fields=fields, data_files=logged, delete_files=delete_files)
        return table_side(
            "shop.t", PinnedTable(tuple(stored), snapshot, folder=f"{tmp_path}/t/"), read or ReadOptions()
        )

    return make


@pytest.fixture(params=["arrow", "spark"])
def read(request, tmp_path, monkeypatch):
    """All the rows of a side, as each engine reads them, in the order of their key."""
    monkeypatch.setattr("tieout.engine.spark.driver.Cluster", OneProcessCluster)

    def rows(side):
        options = CompareOptions.parse({"key": "k", "engine": request.param})
        summary = run_comparison(side, Side("none"), options, str(tmp_path / "out"), with_report=False)
        files = files_at(summary.outputs["in_a_only"])
        found = pa.concat_tables(pq.read_table(file.location) for file in files)
        return found.take(pa.compute.sort_indices(found["k"]))

    return rows
