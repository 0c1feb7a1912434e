"""Glue tables on moto, with their files."""

import boto3

from tests.support.iceberg import rows_of

HIVE = "org.apache.hadoop.hive"
PARQUET = f"{HIVE}.ql.io.parquet.serde.ParquetHiveSerDe"
LAZY, OPEN_CSV = f"{HIVE}.serde2.lazy.LazySimpleSerDe", f"{HIVE}.serde2.OpenCSVSerde"
JSON = "org.openx.data.jsonserde.JsonSerDe"


class GlueTable:
    def __init__(self, bucket, columns, keys=(), serde=PARQUET, settings=(), storage=(), **entry):
        self.glue, self.s3 = boto3.client("glue"), boto3.client("s3")
        self.bucket, self.database, self.folder = bucket, bucket.replace("-", "_"), f"s3://{bucket}/lake/t"
        reader = f"{HIVE}.ql.io.parquet.MapredParquetInputFormat"
        self.storage = {
            "Columns": declared(columns),
            "Location": self.folder,
            "InputFormat": reader if serde == PARQUET else "org.apache.hadoop.mapred.TextInputFormat",
            "SerdeInfo": {"SerializationLibrary": serde, "Parameters": dict(settings)},
            **dict(storage),
        }
        self.glue.create_database(DatabaseInput={"Name": self.database})
        table = {"Name": "t", "StorageDescriptor": self.storage, "PartitionKeys": declared(dict(keys)), **entry}
        self.glue.create_table(DatabaseName=self.database, TableInput=table)

    def put(self, path, content):
        self.s3.put_object(Bucket=self.bucket, Key=f"lake/t/{path}", Body=content)

    def register(self, values, path, **storage):
        storage = self.storage | {"Location": f"{self.folder}/{path}"} | storage
        partition = {"Values": values, "StorageDescriptor": storage}
        self.glue.create_partition(DatabaseName=self.database, TableName="t", PartitionInput=partition)

    def side(self, source=(), **more):
        return {"source": {"type": "glue", **dict(source)}, "table": f"{self.database}.t", **more}

    def rows(self, **more):
        return rows_of(self.side(**more))


def declared(columns):
    return [{"Name": name, "Type": kind} for name, kind in columns.items()]
