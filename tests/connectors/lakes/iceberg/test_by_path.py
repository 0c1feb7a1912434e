"""An Iceberg table, named by its metadata file."""

import gzip
import json
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types
from pyiceberg.manifest import FileFormat

import tieout
from tests.support import iceberg
from tests.support.iceberg import append, data_files, edit_metadata, ids_of, local, rows_of, side_of
from tieout.engine.read.pinning import pin
from tieout.formats.options import ReadOptions


def test_the_current_snapshot_has_today_s_columns_and_an_earlier_one_its_own(table):
    first, before = table.current_snapshot().snapshot_id, rows_of(side_of(table))
    table.delete("id = 1")
    with table.update_schema() as change:
        change.rename_column("shop", "store").delete_column("qty")
    table.update_schema().add_column("qty", types.StringType()).add_column("shop", types.StringType()).commit()

    assert rows_of(side_of(table)) == [{"id": n, "store": "ab"[n % 2], "qty": None, "shop": None} for n in (0, 2, 3)]
    assert (
        rows_of(side_of(table, table_version=first)) == before == table.scan(snapshot_id=first).to_arrow().to_pylist()
    )
    with pytest.raises(tieout.BadInput, match=f"no snapshot with the id 7.*{first}"):
        rows_of(side_of(table, table_version=7))


def test_a_table_that_was_never_written_to_has_columns_and_no_rows(empty):
    assert rows_of(side_of(empty)) == []
    assert [field.name for field in pin(side_of(empty)["path"], ReadOptions()).snapshot.fields] == ["id", "shop", "qty"]


def test_a_metadata_file_that_is_not_the_newest_is_warned_of(table):
    old, snapshot = side_of(table), table.current_snapshot().snapshot_id
    append(table, {"id": 9})
    assert "a later metadata file lies beside it, 00002-" in tieout.compare(old, old, "id").summary.warnings[0]
    confirmed = old | {"table_version": snapshot}
    assert tieout.compare(confirmed, side_of(table), "id").summary.warnings == []


def test_a_pattern_must_match_one_and_a_folder_is_refused_with_the_way(table):
    folder = local(table.location())
    assert ids_of(f"{folder}/metadata/00001-*.metadata.json") == [0, 1, 2, 3]
    with pytest.raises(tieout.BadInput, match="matches 2 Iceberg metadata files"):
        rows_of(f"{folder}/metadata/*.metadata.json")
    with pytest.raises(tieout.BadInput, match=r"Name its current metadata/\*.metadata.json"):
        rows_of(folder)


@pytest.mark.parametrize("name", ["v7.gz.metadata.json", "latest.metadata.json.gz"])
def test_gzipped_metadata(table, name):
    path = local(table.metadata_location)
    path.with_name(name).write_bytes(gzip.compress(path.read_bytes()))
    assert ids_of(path.with_name(name)) == [0, 1, 2, 3]


def test_other_json_with_such_a_name_is_still_read_as_rows(tmp_path):
    (tmp_path / "photos.metadata.json").write_text('[{"id": 1, "format-version": 2}]')
    assert ids_of(tmp_path / "photos.metadata.json") == [1]


def test_a_copy_is_read_from_its_own_files_and_never_from_the_original_s(table, tmp_path, monkeypatch):
    (file,) = data_files(table)
    iceberg.delete_positions(table, [(file, 0)])
    copy, name = tmp_path / "copy", local(table.metadata_location).name
    shutil.copytree(local(table.location()), copy)
    assert ids_of(copy / "metadata" / name) == [1, 2, 3]
    for folder, path in ((copy, f"metadata/{name}"), (copy / "metadata", name)):
        monkeypatch.chdir(folder)
        assert ids_of(path) == [1, 2, 3]

    (copy / "data" / local(file.file_path).name).unlink()
    with pytest.raises(tieout.BadInput, match=r"copy/data/.* is missing. This is a copy of the table at"):
        rows_of(copy / "metadata" / name)
    with pytest.raises(tieout.BadInput, match='not in a table\'s "metadata" folder'):
        rows_of(shutil.copy(copy / "metadata" / name, tmp_path))


def test_a_copy_on_s3(table, s3, bucket):
    for path in local(table.location()).rglob("*.*"):
        s3.upload_file(path, bucket, f"t/{path.relative_to(local(table.location()))}")
    assert ids_of(f"s3://{bucket}/t/metadata/{local(table.metadata_location).name}") == [0, 1, 2, 3]


def test_adopted_files_are_read_by_the_name_mapping_and_the_partition_s_value(empty, tmp_path):
    empty.update_spec().add_identity("shop").commit()
    path = tmp_path / "hive.parquet"
    pq.write_table(pa.table({"id": [1], "qty": pa.array([5], pa.int32())}), path)
    empty.transaction().set_properties(
        {"schema.name-mapping.default": empty.schema().name_mapping.model_dump_json()}
    ).commit_transaction()
    iceberg.list_file(empty, ["a"], file_path=f"file:{path}", file_size_in_bytes=path.stat().st_size)
    empty.update_schema().rename_column("qty", "count").commit()
    assert rows_of(side_of(empty)) == [{"id": 1, "shop": "a", "count": 5}]

    shutil.copytree(local(empty.location()), tmp_path / "copy")
    with pytest.raises(tieout.BadInput, match="outside the table's folder"):
        rows_of(tmp_path / "copy/metadata" / local(empty.metadata_location).name)
    edit_metadata(empty, lambda document: document["properties"].clear())
    with pytest.raises(tieout.BadInput, match="none of the table's columns"):
        rows_of(side_of(empty))


def test_identity_partitions_of_every_type(catalog):
    moment = datetime(1969, 7, 20, 20, 17, 40, 1, UTC)
    values = {"bool": True, "date": date(1969, 1, 2), "instant": moment, "clock": moment.replace(tzinfo=None)}
    values |= {"time": time(6, 0, 0, 7), "decimal": Decimal("-0.0000001"), "bytes": b"\0\xff", "text": "a/b é"}
    rows = pa.Table.from_pylist([{"id": -1, **values}, {"id": 2}])
    table = catalog.create_table("shop.typed", rows.schema)
    with table.update_spec() as spec:
        for name in rows.schema.names:
            spec.add_identity(name)
    table.append(rows)
    assert rows_of(side_of(table)) == rows_of(rows)


def test_nested_columns_that_have_changed_in_format_version_1(catalog):
    kinds = {"at": pa.struct({"x": pa.int32(), "y": pa.string()}), "tags": pa.map_(pa.string(), pa.list_(pa.int32()))}
    table = catalog.create_table("shop.old", pa.schema({"id": pa.int64(), **kinds}), properties={"format-version": "1"})
    append(table, {"id": 1, "at": {"x": 1, "y": "b"}, "tags": [("k", [1, None])]}, {"id": 2})
    with table.update_schema() as change:
        change.rename_column("at.x", "east").delete_column("at.y").add_column(("at", "y"), types.LongType())
    assert rows_of(side_of(table)) == rows_of(table.scan().to_arrow())
    assert rows_of(side_of(table))[0]["at"] == {"east": 1, "y": None}


def test_initial_defaults_fill_only_the_older_files(table):
    table.update_schema().add_column("due", types.DateType()).add_column("ref", types.UUIDType()).commit()
    append(table, {"id": 9})
    ref = UUID(int=7)

    def give_defaults(document):
        document["format-version"] = 3
        for field, default in zip(document["schemas"][-1]["fields"][-2:], ("2026-03-02", str(ref)), strict=True):
            field["initial-default"] = default

    edit_metadata(table, give_defaults)
    old, *_, new = rows_of(side_of(table))
    assert (old["due"], str(old["ref"]), new["due"], new["ref"]) == (date(2026, 3, 2), str(ref), None, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it.update({"format-version": 4}), "format version 4 is not supported"),
        (lambda it: it.update({"view-uuid": "1"}), "an Iceberg view"),
        (lambda it: it["properties"].update({"encryption.key-id": "k"}), "table encryption"),
        (lambda it: it["schemas"][0]["fields"][1].update(type="variant"), '"shop" has the type variant'),
        (lambda it: it["snapshots"][0].pop("manifest-list"), "without a manifest list"),
        (lambda it: it.pop("schemas"), "metadata cannot be read"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(table, change, message):
    edit_metadata(table, change)
    with pytest.raises(tieout.BadInput, match=message):
        rows_of(side_of(table))


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"file_format": FileFormat.ORC}, "it has ORC files"),
        ({"file_format": FileFormat.AVRO}, "it has AVRO files"),
        ({"key_metadata": b"key"}, "table encryption"),
        ({"file_path": "gs://elsewhere/1.parquet"}, "on another system"),
        ({}, "is missing"),
    ],
)
def test_a_data_file_that_cannot_be_read(table, details, message):
    iceberg.list_file(table, (), **details)
    with pytest.raises(tieout.BadInput, match=message):
        rows_of(side_of(table))


def test_a_file_that_is_cut_short_or_replaced_never_passes_for_fewer_rows(table):
    snapshot = table.current_snapshot()
    manifest = snapshot.manifests(table.io)[0].manifest_path
    for path in map(local, (table.metadata_location, snapshot.manifest_list, manifest, data_files(table)[0].file_path)):
        whole = path.read_bytes()
        after_header = whole.find(whole[-16:]) + 16 if path.suffix == ".avro" else 0
        for length in (after_header, after_header + 1, len(whole) - 20):
            path.write_bytes(whole[:length])
            with pytest.raises(tieout.BadInput):
                rows_of(side_of(table))
        path.write_bytes(whole)


def test_manifests_in_zstd(table):
    iceberg.rewrite_avro(local(table.current_snapshot().manifest_list), lambda _: None, codec="zstandard")
    assert ids_of(side_of(table)) == [0, 1, 2, 3]


def test_pinning_loads_neither_pyarrow_nor_pyiceberg_and_names_a_missing_extra(table):
    program = """
import json, sys
from tieout.engine.read.pinning import pin
from tieout.formats.options import ReadOptions
sys.modules.update(dict.fromkeys(["pyarrow", "numpy", "pyiceberg", "fastavro"]))
try:
    pin(sys.argv[1], ReadOptions())
except Exception as error:
    del sys.modules["fastavro"]
    print(json.dumps([str(error), len(pin(sys.argv[1], ReadOptions()).files), bool(sys.modules["pyarrow"])]))
"""
    message, *rest = json.loads(subprocess.check_output([sys.executable, "-c", program, side_of(table)["path"]]))
    assert ('pip install ".[iceberg]"' in message, *rest) == (True, 1, False)
