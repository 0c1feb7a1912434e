"""Delta tables written action by action, for what deltalake cannot write, and deltalake's own reading of a table."""

import base64
import json
import string
import uuid
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.lakes import bitmap, framed

_LETTERS = string.digits + string.ascii_uppercase + string.ascii_lowercase
_TO_Z85 = str.maketrans(_LETTERS + "!#$%&()*+-;<=>?@^_`{|}~", _LETTERS.swapcase() + ".-:+=^!/*?&<>()[]{}@%$#")
_TEXTS, _NAMES = pa.map_(pa.string(), pa.string()), pa.list_(pa.string())
_VECTOR = {"storageType": pa.string(), "pathOrInlineDv": pa.string(), "offset": pa.int32(), "sizeInBytes": pa.int32()}
_FILE = {
    "path": pa.string(),
    "dataChange": pa.bool_(),
    "deletionVector": pa.struct(_VECTOR | {"cardinality": pa.int64()}),
}
_ADD = {"partitionValues": _TEXTS, "size": pa.int64(), "modificationTime": pa.int64(), "stats": pa.string()}
_METADATA = {"id": pa.string(), "format": pa.struct({"provider": pa.string(), "options": _TEXTS})}
_VERSIONS = {"minReaderVersion": pa.int32(), "minWriterVersion": pa.int32()}
_ACTIONS = {
    "add": _FILE | _ADD,
    "remove": _FILE,
    "metaData": _METADATA | {"schemaString": pa.string(), "partitionColumns": _NAMES, "configuration": _TEXTS},
    "protocol": _VERSIONS | {"readerFeatures": _NAMES, "writerFeatures": _NAMES},
    "sidecar": {"path": pa.string(), "sizeInBytes": pa.int64(), "modificationTime": pa.int64()},
    "checkpointMetadata": {"version": pa.int64()},
}


def read_by_deltalake(path, version=None):
    """Through its query engine, since `to_pyarrow_table` knows neither deletion vectors nor column mapping."""
    from deltalake import DeltaTable, QueryBuilder

    return pa.table(QueryBuilder().register("t", DeltaTable(path, version)).execute("select * from t").read_all())


def column(name, kind, mapped=None, **notes):
    """`mapped` is its id, from which it also gets a physical name."""
    mapping = {"delta.columnMapping.id": mapped, "delta.columnMapping.physicalName": f"col-{mapped}"} if mapped else {}
    return {"name": name, "type": kind, "nullable": True, "metadata": mapping | notes}


def protocol(*features, for_writers=()):
    both = {"readerFeatures": list(features), "writerFeatures": [*features, *for_writers]}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **both}}


def metadata(*columns, partitioned=(), settings=None):
    schema = json.dumps({"type": "struct", "fields": columns})
    table = {"id": str(uuid.UUID(int=1)), "format": {"provider": "parquet", "options": {}}, "schemaString": schema}
    return {"metaData": table | {"partitionColumns": list(partitioned), "configuration": settings or {}}}


def remove(action):
    kept = {name: value for name, value in action["add"].items() if name in _FILE}
    return {"remove": kept}


def changed(action, **fields):
    return {"add": action["add"] | fields}


def z85(data):
    return base64.b85encode(data, pad=True).decode().translate(_TO_Z85)


class HandWritten:
    def __init__(self, folder):
        self.folder, self.log, self.version = folder, folder / "_delta_log", -1
        self.log.mkdir(parents=True, exist_ok=True)
        self._numbers = count()

    def add(self, rows, partition=None, name=None, **writing):
        """Writes a data file, and gives the action that adds it."""
        rows, path = pa.table(rows), self.folder / (name := name or f"part-{next(self._numbers):05}.parquet")
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(rows, path, **writing)
        facts = {"size": path.stat().st_size, "modificationTime": 0, "stats": json.dumps({"numRecords": len(rows)})}
        return {"add": {"path": name, "partitionValues": partition or {}, "dataChange": True, **facts}}

    def with_vector(self, action, positions, storage="u", prefix=""):
        data, name = bitmap(positions), uuid.UUID(int=next(self._numbers) << 70)
        vector = {"storageType": storage, "sizeInBytes": len(data), "cardinality": len(positions)}
        if storage == "i":
            return changed(action, deletionVector=vector | {"pathOrInlineDv": z85(data)})
        path, before = self.folder / prefix / f"deletion_vector_{name}.bin", b"\1" + framed(bitmap([0]))
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(before + framed(data))
        place = prefix + z85(name.bytes) if storage == "u" else path.as_uri()
        return changed(action, deletionVector=vector | {"pathOrInlineDv": place, "offset": len(before)})

    def commit(self, *actions):
        self.version += 1
        return self.write("json", *actions)

    def write(self, ending, *actions, version=None):
        """A file of the log, for the last version unless another is given."""
        return self.write_as(f"{self.version if version is None else version:020}.{ending}", *actions)

    def write_as(self, name, *actions):
        (path := self.log / name).parent.mkdir(exist_ok=True)
        if name.endswith(".parquet"):
            schema = pa.schema({kind: pa.struct(fields) for kind, fields in _ACTIONS.items()})
            pq.write_table(pa.Table.from_pylist(actions, schema), path)
        else:
            path.write_text("".join(json.dumps(action) + "\n" for action in actions))
        return path

    def forget(self, *versions):
        for version in versions:
            (self.log / f"{version:020}.json").unlink()

    def upload(self, s3, bucket, prefix="t"):
        for path in filter(lambda it: it.is_file(), self.folder.rglob("*")):
            s3.put_object(Bucket=bucket, Key=f"{prefix}/{path.relative_to(self.folder)}", Body=path.read_bytes())
        return f"s3://{bucket}/{prefix}"
