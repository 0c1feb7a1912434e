"""`previous` with a lake table as b: the kept copy has the table's deletions, and outlives the table's own files."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from tests.support import iceberg
from tests.support.delta import HandWritten, column, metadata, protocol, remove
from tests.support.pipelines import four_counts

START = protocol("deletionVectors"), metadata(column("id", "long"), column("shop", "string"), partitioned=["shop"])
FEED = '[compare]\na = "previous"\nb = "{}"\nkey = "id"\non_unchanged = "fail"\nfail_over = {{ in_a_only = 2 }}\n'


@pytest.fixture
def run(tieout):
    Path("p.toml").write_text(FEED.format("lake/orders"))
    return lambda day, flags="": json.loads(tieout(f"run p.toml --date 2026-03-{day:02} --json {flags}").out)


@pytest.fixture
def table(run):
    return HandWritten(Path("lake/orders").absolute())


@pytest.mark.parametrize("storage", ["u", "i"])
def test_a_night_that_only_deletes_rows_of_the_same_files_is_a_change(run, table, storage):
    file = table.add({"id": [0, 1, 2, 3]}, {"shop": "x"})
    table.commit(*START, first := table.with_vector(file, [0], storage))
    assert four_counts(run(2)) == (0, 0, 0, 3)
    table.commit(remove(first), table.with_vector(file, [1], storage))
    assert four_counts(run(2)) == (1, 2, 0, 1), "a correction, and no repeat"
    assert four_counts(run(2)) == (1, 2, 0, 1), "a repeat"
    assert run(3)["error"] == "OverLimit", "nothing has changed"

    shutil.rmtree(table.folder)
    anew = HandWritten(table.folder)
    anew.commit(*START, anew.add({"id": [0, 2]}, {"shop": "x"}), anew.add({"id": [3]}, {"shop": "y"}))
    assert four_counts(run(3)) == (0, 2, 1, 0)


def test_a_table_that_starts_empty_or_is_emptied(run, table):
    Path("p.toml").write_text(FEED.format("lake/orders") + "allow_empty = true\n")
    table.commit(*START)
    assert four_counts(run(2)) == (0, 0, 0, 0)
    table.commit(file := table.add({"id": [1]}, {"shop": "x"}))
    assert four_counts(run(3)) == (0, 0, 0, 1)
    table.commit(remove(file))
    assert four_counts(run(4)) == (1, 0, 0, 0)


def test_accept_releases_the_version_that_was_rejected(run, table):
    files = [table.add({"id": [number]}, {"shop": "x"}) for number in range(5)]
    table.commit(*START, *files)
    run(2)
    table.commit(*map(remove, files[:3]))
    assert run(3)["error"] == "OverLimit"
    table.commit(remove(files[3]))
    assert four_counts(run(3, "--accept")) == (3, 2, 0, 0)
    assert four_counts(run(4)) == (1, 1, 0, 0)


@pytest.mark.long
def test_an_iceberg_tables_delete_files_are_kept_with_it(run, tmp_path):
    Path("p.toml").write_text(FEED.format("lake/db/t/metadata/{date:%d}.metadata.json"))
    catalog = SqlCatalog("lake", uri="sqlite:///:memory:", warehouse=(tmp_path / "lake").as_uri())
    catalog.create_namespace("db")
    table = catalog.create_table("db.t", pa.schema({"id": pa.int64()}))

    def night(day):
        current = iceberg.local(table.metadata_location)
        shutil.copy(current, current.with_name(f"{day:02}.metadata.json"))
        return four_counts(run(day))

    iceberg.append(table, *({"id": number} for number in range(5)))
    deletes = [iceberg.delete_positions(table, [(iceberg.data_files(table)[0], 0)])]
    deletes.append(iceberg.delete_equal(table, [{"id": 1}]))
    assert night(2) == (0, 0, 0, 3)
    table.manage_snapshots().rollback_to_snapshot(table.snapshots()[0].snapshot_id).commit()
    for location in deletes:
        iceberg.local(location).unlink()
    assert night(3) == (0, 3, 0, 2)
