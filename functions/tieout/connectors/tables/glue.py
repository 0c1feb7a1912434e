"""A table in the AWS Glue Data Catalog."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC
from typing import Any, Literal

from tieout.connectors.abilities import Entry, Secret, fingerprint
from tieout.connectors.aws import source_client, source_explained, source_keys
from tieout.connectors.base import Permission
from tieout.connectors.lakes.s3_access import special_access
from tieout.connectors.lakes.snapshot import PinnedTable
from tieout.connectors.locations import access_to
from tieout.connectors.tables import partitions
from tieout.connectors.tables.glue_catalog import CatalogConnector, bucket_and_folder, part_of
from tieout.connectors.tables.glue_formats import refuse_other_kinds
from tieout.connectors.tables.glue_pinning import pin_folders
from tieout.errors import BadInput, SourceMisconfigured

_ADVICE = "This needs glue:GetTable, GetPartition and GetPartitions, and any Lake Formation grant on the table."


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
        return [*grants, self.may_list_files()] if self.location else grants

    def read_permissions(self, target: str) -> Sequence[Permission]:
        return self.permissions(target)

    def in_place_permissions(self, target: str) -> Sequence[Permission]:
        return () if self.secret else (self.may_list_files(), self.may_get_files())

    def list_partitions(self, table: str, spec: Mapping[str, str], secret: Secret) -> Sequence[Entry]:
        what, keys = f"Glue table {table}", source_keys(self, secret)
        with source_explained(what, _ADVICE):
            glue = source_client(self, "glue", keys, self.region, self.endpoint)
            definition = self.glue_table(glue, table)
            _refuse_unregistered_partitions(what, definition.get("Parameters", {}))
            found = self._partitions(glue, table, definition, spec)
            s3 = source_client(self, "s3", keys, self.region, None) if self.location and found else None
        return [self._with_files(s3, name, partition) if s3 else Entry(name) for name, partition in found]

    def pin_table(self, table: str, partition: Mapping[str, str], version: int | None, secret: Secret) -> PinnedTable:
        what, keys = f"Glue table {table}", source_keys(self, secret)
        with source_explained(what, _ADVICE):
            glue = source_client(self, "glue", keys, self.region, self.endpoint)
            definition = self.glue_table(glue, table)
            refuse_other_kinds(what, definition)
            if version is not None:
                raise BadInput(f"{what} keeps no earlier versions of its rows. Leave out `table_version`.")
            has_partitions = partition or definition.get("PartitionKeys")
            found = self._partitions(glue, table, definition, partition, is_side=True) if has_partitions else []
        if partition and not found:
            raise partitions.no_such_partition(what, partition)
        access = special_access(self, keys, self.region)
        pinned = pin_folders(what, definition, [it for _, it in found], access or access_to("s3://"), self.covers)
        return replace(pinned, access=access)

    def _partitions(
        self, glue: Any, table: str, definition: Any, spec: Mapping[str, str], is_side: bool = False
    ) -> list[tuple[str, Any]]:
        """The partitions that agree with `spec`, each with its name."""
        types = {key["Name"]: key.get("Type", "") for key in definition.get("PartitionKeys", [])}
        wanted = partitions.wanted_values(f"Glue table {table}", list(types), spec)
        place = {**self.glue_place(table), "TableName": partitions.database_and_table(table)[1]}
        integers = partitions.integer_columns(types)
        # A side needs all the rows, and 06 and 6 may both be registered.
        is_whole = len(wanted) == len(types) and not (is_side and integers)
        found = _exact_partition(glue, place, wanted) if is_whole else []
        if not found and (integers or not is_whole):
            found = _search(glue, {**place, "ExcludeColumnSchema": not is_side}, wanted, integers)
        named = ((dict(zip(types, partition["Values"], strict=False)), partition) for partition in found)
        return [(partitions.partition_name(of), it) for of, it in named if partitions.agrees(of, wanted, integers)]

    def _with_files(self, s3: Any, name: str, partition: Any) -> Entry:
        """The partition's entry, with the size, time and digest of its files on S3."""
        location = partition.get("StorageDescriptor", {}).get("Location", "")
        bucket, folder = bucket_and_folder(location)
        if not self.covers(location):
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


def _search(glue: Any, place: Mapping[str, Any], wanted: Mapping[str, str], integers: Collection[str]) -> list[Any]:
    """The wanted partitions, and perhaps more. Values that Glue's filter cannot safely take are left out of it."""

    def listing(**filters: str) -> list[Any]:
        pages = glue.get_paginator("get_partitions").paginate(**place, **filters)
        return [partition for page in pages for partition in part_of(page, "Partitions")]

    expression = " AND ".join(
        f"{column} = '{partitions.plain_integer(value) if column in integers else value}'"
        for column, value in wanted.items()
        if re.fullmatch(r"[a-z_]\w*", column, re.ASCII) and re.fullmatch(r"[\w .:/+-]+", value)
    )
    try:
        return listing(Expression=expression) if expression else listing()
    except (glue.exceptions.InvalidInputException, glue.exceptions.InvalidStateException):
        # Glue cannot filter on a column named like an SQL word, such as "key", nor on every type, nor past a null.
        return listing()
