"""Partitions of a table in the AWS Glue Data Catalog."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC
from typing import Any, Literal

from tieout.connectors.abilities import Entry, Secret, fingerprint
from tieout.connectors.aws import source_client, source_explained, source_keys
from tieout.connectors.base import Permission
from tieout.connectors.tables import partitions
from tieout.connectors.tables.glue_catalog import CatalogConnector, bucket_and_folder, is_on_s3, part_of
from tieout.errors import SourceMisconfigured

_ADVICE = "The check needs glue:GetTable, GetPartition and GetPartitions, and any Lake Formation grant on the table."


class GlueConnector(CatalogConnector):
    type: Literal["glue"]

    def check_unchanged_for(self) -> None:
        if not self.location:
            raise ValueError(
                "Glue does not record when a partition's data changes, so unchanged_for looks at its files. "
                'Say where they are in the source: location = "s3://bucket/folder/".'
            )

    def permissions(self, target: str) -> Sequence[Permission]:
        if self.secret:
            return ()
        grants = [self.glue_permission(target, "glue:GetTable", "glue:GetPartition", "glue:GetPartitions")]
        if self.location:
            bucket, folder = bucket_and_folder(self.location)
            grants.append(Permission(("s3:ListBucket",), (f"arn:{{partition}}:s3:::{bucket}",), (f"{folder}*",)))
        return grants

    def list_partitions(self, table: str, spec: Mapping[str, str], secret: Secret) -> Sequence[Entry]:
        what, keys = f"Glue table {table}", source_keys(self, secret)
        with source_explained(what, _ADVICE):
            glue = source_client(self, "glue", keys, self.region, self.endpoint)
            definition = self.glue_table(glue, table)
            _refuse_unregistered_partitions(what, definition.get("Parameters", {}))
            types = {key["Name"]: key.get("Type", "") for key in definition.get("PartitionKeys", [])}
            wanted = partitions.wanted_values(what, list(types), spec)
            place = {**self.glue_place(table), "TableName": partitions.database_and_table(table)[1]}
            integers = partitions.integer_columns(types)
            is_whole = len(wanted) == len(types)
            found = _exact_partition(glue, place, wanted) if is_whole else []
            if not found and (integers or not is_whole):
                found = _search(glue, place, wanted, integers)
            s3 = source_client(self, "s3", keys, self.region, None) if self.location and found else None
        entries = []
        for partition in found:
            values = dict(zip(types, partition["Values"], strict=False))
            if partitions.agrees(values, wanted, integers):
                name = partitions.partition_name(values)
                entries.append(self._with_files(s3, name, partition) if s3 else Entry(name))
        return entries

    def _with_files(self, s3: Any, name: str, partition: Any) -> Entry:
        """The partition's entry, with the size, time and digest of its files on S3."""
        location = partition.get("StorageDescriptor", {}).get("Location", "")
        bucket, folder = bucket_and_folder(location)
        granted = "/".join(bucket_and_folder(self.location or ""))
        if not is_on_s3(location) or not f"{bucket}/{folder}".startswith(granted):
            raise SourceMisconfigured(
                f'The partition {name} is at "{location}", outside the source\'s `location`, {self.location}.'
            )
        with source_explained(location, "The check needs s3:ListBucket there."):
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=folder)
            files = [file for page in pages if part_of(page, "KeyCount") for file in page["Contents"]]
        times = filter(None, [partition.get("CreationTime"), *(file["LastModified"] for file in files)])
        return Entry(
            name,
            size=sum(file["Size"] for file in files),
            modified=max((time.astimezone(UTC) for time in times), default=None),
            etag=fingerprint((file["Key"], file["ETag"]) for file in files),
        )


def _refuse_unregistered_partitions(what: str, parameters: Mapping[str, str]) -> None:
    if parameters.get("table_type", "").lower() == "iceberg":
        raise SourceMisconfigured(f'{what} is an Iceberg table. Use a source with type = "iceberg".')
    if "delta" in (parameters.get(key, "").lower() for key in ("table_type", "spark.sql.sources.provider")):
        raise SourceMisconfigured(f"{what} is a Delta table, whose partitions the catalog does not learn of.")
    if parameters.get("projection.enabled", "").lower() == "true":
        raise SourceMisconfigured(
            f"{what} uses partition projection, so the catalog does not learn of new partitions. Check its S3 path."
        )


def _exact_partition(glue: Any, place: Mapping[str, str], wanted: Mapping[str, str]) -> list[Any]:
    try:
        return [part_of(glue.get_partition(**place, PartitionValues=list(wanted.values())), "Partition")]
    except glue.exceptions.EntityNotFoundException:
        return []


def _search(glue: Any, place: Mapping[str, str], wanted: Mapping[str, str], integers: Collection[str]) -> list[Any]:
    """The wanted partitions, and perhaps more. Values that Glue's filter cannot safely take are left out of it."""

    def listing(**filters: str) -> list[Any]:
        pages = glue.get_paginator("get_partitions").paginate(**place, ExcludeColumnSchema=True, **filters)
        return [partition for page in pages for partition in part_of(page, "Partitions")]

    expression = " AND ".join(
        f"{column} = '{partitions.plain_integer(value) if column in integers else value}'"
        for column, value in wanted.items()
        if re.fullmatch(r"[a-z_]\w*", column, re.ASCII) and re.fullmatch(r"[\w .:/+-]+", value)
    )
    try:
        return listing(Expression=expression) if expression else listing()
    except glue.exceptions.InvalidInputException:
        # Glue cannot filter on a column named like an SQL word, such as "key", nor on every type.
        return listing()
