"""Iceberg tables that pyiceberg writes, with the delete files that it cannot: those are built to the specification."""

import json
import struct
import uuid
from pathlib import Path
from unittest.mock import patch

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.typedef import Record

import tieout
from tests.support.lakes import bitmap, framed

FILE_PATH_ID, POSITION_ID = 2147483546, 2147483545


def local(location):
    return Path(location.removeprefix("file://"))


def side_of(table, **more):
    return {"path": str(local(table.metadata_location)), **more}


def rows_of(side, key="id"):
    """A side's rows as tieout reads them, in the order of their keys."""
    return sorted(tieout.compare(side, [], key).in_a_only, key=lambda row: row[key])


def ids_of(side):
    return [row["id"] for row in rows_of(side)]


def append(table, *rows):
    table.append(pa.Table.from_pylist(list(rows), table.schema().as_arrow()))


def data_files(table):
    """The current data files, oldest first. pyiceberg's own scan refuses a table that has equality deletes."""
    manifests = [it for it in table.current_snapshot().manifests(table.io) if it.content == ManifestContent.DATA]
    entries = [entry for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io)]
    return [it.data_file for it in sorted(entries, key=lambda it: (it.sequence_number, repr(it.data_file.partition)))]


def with_id(name, kind, field_id):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(field_id)})


def delete_positions(table, positions, partition=(), bounded=False):
    """Commits one file that deletes these (data file, row number) pairs."""
    positions = sorted((file.file_path, number) for file, number in positions)
    schema = pa.schema([with_id("file_path", pa.string(), FILE_PATH_ID), with_id("pos", pa.int64(), POSITION_ID)])
    rows = pa.table(list(map(list, zip(*positions, strict=True))), schema=schema)
    bounds = {"lower_bounds": {FILE_PATH_ID: positions[0][0].encode()}}
    bounds["upper_bounds"] = {FILE_PATH_ID: positions[-1][0].encode()}
    return _commit_deletes(table, rows, DataFileContent.POSITION_DELETES, partition, **bounds if bounded else {})


def delete_equal(table, rows, partition=(), by=None):
    """Commits one file that deletes the rows with these values, in the columns `by` or else in all that they have."""
    schema = table.schema().select(*rows[0]).as_arrow()
    ids = [table.schema().find_field(name).field_id for name in by or rows[0]]
    content = DataFileContent.EQUALITY_DELETES
    return _commit_deletes(table, pa.Table.from_pylist(rows, schema), content, partition, equality_ids=ids)


def _commit_deletes(table, rows, content, partition, **details):
    location = f"{table.location()}/data/{uuid.uuid4()}-deletes.parquet"
    with table.io.new_output(location).create() as stream:
        pq.write_table(rows, stream)
    size = len(table.io.new_input(location))
    with patch.object(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES):
        list_file(
            table, partition, content, file_path=location, record_count=len(rows), file_size_in_bytes=size, **details
        )
    return location


def list_file(table, partition, content=DataFileContent.DATA, **details):
    """Commits an entry for a file, which need not exist."""
    usual = {"file_path": f"{table.location()}/data/{uuid.uuid4()}.parquet", "file_format": FileFormat.PARQUET}
    usual |= {"record_count": 1, "file_size_in_bytes": 3}
    file = DataFile.from_args(content=content, partition=Record(*partition), **usual | details)
    with table.transaction() as change, change.update_snapshot().fast_append() as adding:
        adding.append_data_file(file)


def edit_metadata(table, change):
    path = local(table.metadata_location)
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def rewrite_avro(path, change, change_schema=lambda _: None, codec="deflate"):
    with path.open("rb") as stream:
        reader = fastavro.reader(stream)
        records, metadata = list(reader), reader.metadata
    schema = json.loads(metadata.pop("avro.schema"))
    change_schema(schema)
    for record in records:
        change(record)
    with path.open("wb") as stream:
        fastavro.writer(stream, schema, records, codec, metadata=metadata)


def delete_by_vector(table, file, positions):
    """Commits a deletion vector in a Puffin file, and makes the table one of format version 3."""
    blob = framed(bitmap(positions))
    described = {"type": "deletion-vector-v1", "fields": [POSITION_ID], "snapshot-id": -1, "sequence-number": -1}
    described |= {"offset": 4, "length": len(blob)}
    described["properties"] = {"referenced-data-file": file.file_path, "cardinality": str(len(positions))}
    footer = json.dumps({"blobs": [described]}).encode()
    puffin = local(table.location()) / "data" / f"{uuid.uuid4()}.puffin"
    puffin.write_bytes(b"PFA1" + blob + b"PFA1" + footer + struct.pack("<ii", len(footer), 0) + b"PFA1")
    details = {"file_path": puffin.as_uri(), "file_format": FileFormat.PUFFIN, "record_count": len(positions)}
    with patch.object(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES):
        list_file(
            table, file.partition, DataFileContent.POSITION_DELETES, file_size_in_bytes=puffin.stat().st_size, **details
        )

    added = {
        "referenced_data_file": ("string", 143),
        "content_offset": ("long", 144),
        "content_size_in_bytes": ("long", 145),
    }

    def widen(schema):
        fields = [{"name": name, "type": ["null", kind], "field-id": number} for name, (kind, number) in added.items()]
        schema["fields"][-1]["type"]["fields"] += fields

    values = dict(zip(added, (file.file_path, 4, len(blob)), strict=True))
    manifest = table.current_snapshot().manifests(table.io)[0].manifest_path
    rewrite_avro(local(manifest), lambda entry: entry["data_file"].update(values), widen)
    note_new_lengths(table)
    edit_metadata(table, lambda document: document.update({"format-version": 3, "next-row-id": 0}))


def note_new_lengths(table):
    def measure(entry):
        entry["manifest_length"] = local(entry["manifest_path"]).stat().st_size

    rewrite_avro(local(table.current_snapshot().manifest_list), measure)
