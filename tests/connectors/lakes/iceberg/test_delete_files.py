"""Position deletes, equality deletes and deletion vectors."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyiceberg import types
from pyiceberg.table import StaticTable

import tieout
from tests.support.iceberg import (
    append,
    data_files,
    delete_by_vector,
    delete_equal,
    delete_positions,
    ids_of,
    side_of,
)
from tieout.formats.snapshot import delete_cache, deletes, equality_deletes


def scanned(table):
    return sorted(StaticTable.from_metadata(table.metadata_location).scan().to_arrow()["id"].to_pylist())


@pytest.fixture
def opened(monkeypatch):
    """The delete files, each time that one is opened."""
    files, open_seekable = [], delete_cache.open_seekable
    monkeypatch.setattr(delete_cache, "open_seekable", lambda file: files.append(file) or open_seekable(file))
    return files


def hold_at_most(monkeypatch, size):
    monkeypatch.setattr(deletes, "_MOST_HELD", size)


@pytest.mark.parametrize("fits", [True, False])
def test_positions_that_several_files_share_are_read_once_if_they_fit(table, opened, monkeypatch, fits):
    table.append(pa.table({"id": range(100, 1100)}))
    small, large = data_files(table)
    delete_positions(table, [(small, 0), (small, 3), *((large, n) for n in range(1, 999))])
    delete_positions(table, [(small, 0), (small, 1)], bounded=True)
    hold_at_most(monkeypatch, 10**6 if fits else 1000)
    assert ids_of(side_of(table)) == scanned(table) == [2, 100, 1099]
    assert len(opened) == (2 if fits else 4)


@pytest.mark.parametrize(("position", "message"), [(4, "past the end"), (-1, "no row")])
def test_a_position_that_no_row_has(table, position, message):
    delete_positions(table, [(data_files(table)[0], position)])
    with pytest.raises(tieout.BadInput, match=message):
        ids_of(side_of(table))


def test_a_deletion_vector_takes_the_place_of_earlier_positions(table):
    (file,) = data_files(table)
    delete_positions(table, [(file, 1)])
    append(table, {"id": 8}, {"id": 9})
    delete_by_vector(table, file, [1, 2])
    assert ids_of(side_of(table)) == scanned(table) == [0, 3, 8, 9]


def test_equality_deletes_apply_only_to_earlier_commits_and_are_read_once(table, opened):
    delete_equal(table, [{"id": 1}, {"id": 2}, {"id": 8}])
    append(table, {"id": 1}, {"id": 2}, {"id": 8})
    before = table.current_snapshot().snapshot_id
    delete_equal(table, [{"id": 2, "qty": -1}, {"id": 3, "qty": -1}], by=["id"])
    assert ids_of(side_of(table)) == [0, 1, 8]
    assert len(opened) == 2
    assert ids_of(side_of(table, table_version=before)) == [0, 1, 2, 3, 8]


def test_equality_deletes_keep_to_their_partition_unless_they_are_global(table):
    table.update_spec().add_identity("shop").commit()
    append(table, *({"id": n, "shop": "ab"[n % 2], "qty": n // 2 * 10 - 20} for n in range(4, 8)))
    delete_equal(table, [{"qty": 0}], ["a"])
    assert ids_of(side_of(table)) == [0, 1, 2, 3, 5, 6, 7]
    table.update_spec().remove_field("shop").commit()
    delete_equal(table, [{"qty": 10}])
    assert ids_of(side_of(table)) == [0, 2, 3, 5]


def test_a_null_deletes_nulls_also_in_a_column_that_was_added_later(table):
    table.update_schema().add_column("note", types.StringType()).commit()
    append(table, {"id": 7, "shop": "a", "note": ""}, {"id": 8, "shop": "a"}, {"id": 9})
    delete_equal(table, [{"shop": "a", "note": None}])
    assert ids_of(side_of(table)) == [1, 3, 7, 9]


def test_a_column_that_was_widened_or_dropped_still_deletes(table):
    delete_equal(table, [{"qty": 10}])
    delete_equal(table, [{"shop": "a", "qty": 20}])
    table.update_schema().update_column("qty", types.LongType()).delete_column("shop").commit()
    table.update_schema().add_column("shop", types.StringType()).commit()
    assert ids_of(side_of(table)) == [0, 3]


@pytest.mark.parametrize("all_collide", [False, True])
def test_keys_of_every_type(catalog, monkeypatch, all_collide):
    if all_collide:
        monkeypatch.setattr(equality_deletes, "combined", lambda hashes: np.zeros_like(hashes[0]))
    moment = datetime(2026, 3, 2, tzinfo=UTC)
    pairs = {"bool": (True, False), "date": (date(2026, 3, 2), date(1, 1, 1)), "bytes": (b"a", b"a\0")}
    pairs |= {"at": (moment, moment.replace(microsecond=1)), "sum": (Decimal("1.5"), Decimal("-1.5"))}
    pairs |= {"text": ("é" * 200, "é" * 201), "in": ({"x": 1, "y": 1}, {"x": 2, "y": 1})}
    gone = {name: pair[0] for name, pair in pairs.items()}
    rows = [gone, *(gone | {name: pair[1]} for name, pair in pairs.items()), dict.fromkeys(gone)]
    rows = pa.Table.from_pylist([{"id": n, **row} for n, row in enumerate(rows)])
    table = catalog.create_table("shop.typed", rows.schema)
    table.append(rows)
    delete_equal(table, [dict.fromkeys(gone), gone | {"in": {"x": 1, "y": 2}}], by=[*gone.keys() - {"in"}, "in.x"])
    assert ids_of(side_of(table)) == list(range(1, len(pairs) + 1))


def test_too_many_equality_deletes_are_refused(table, monkeypatch):
    delete_equal(table, [{"id": n} for n in range(100)])
    hold_at_most(monkeypatch, 1000)
    with pytest.raises(tieout.TooLarge, match="Compact the table"):
        ids_of(side_of(table))


def test_equality_deletes_that_cannot_be_applied(table):
    delete_equal(table, [{"id": 1}], by=["id", "qty"])
    with pytest.raises(tieout.BadInput, match='lack their column "qty"'):
        ids_of(side_of(table))
    table.update_schema().add_column("price", types.DoubleType()).commit()
    delete_equal(table, [{"price": 0.0}])
    with pytest.raises(tieout.BadInput, match="equality deletes on a double column"):
        ids_of(side_of(table))
