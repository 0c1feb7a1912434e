"""What the Glue and Iceberg connectors share: finding a table in the Glue Data Catalog."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from tieout.connectors.base import Connector, Permission
from tieout.connectors.http_errors import wrong_reply
from tieout.connectors.tables.partitions import database_and_table
from tieout.errors import BadInput, SourceMisconfigured


class CatalogConnector(Connector):
    region: str | None = Field(None, pattern=r"^[a-z0-9-]+$")
    catalog_id: str | None = Field(None, pattern=r"^\d{12}$")
    """The account that owns the catalog, if it is another one."""
    location: str | None = Field(None, pattern=r"^s3://[^/*?]+(/[^*?]*)?$")
    """The S3 folder that holds the tables' files. IAM grants need it, since Glue cannot be asked at synth."""

    def check_target(self, target: str) -> None:
        database_and_table(target)

    def glue_place(self, table: str) -> dict[str, str]:
        catalog = {"CatalogId": self.catalog_id} if self.catalog_id else {}
        return {**catalog, "DatabaseName": database_and_table(table)[0]}

    def glue_table(self, glue: Any, table: str) -> Any:
        try:
            return part_of(glue.get_table(**self.glue_place(table), Name=database_and_table(table)[1]), "Table")
        except glue.exceptions.EntityNotFoundException:
            raise SourceMisconfigured(
                f"There is no table {table} in the Glue Data Catalog of {glue.meta.region_name}. "
                "Check its name, `region` and `catalog_id`."
            ) from None

    def glue_permission(self, table: str, *actions: str) -> Permission:
        # Glue keeps names in lower case, and IAM compares them as written.
        database, name = database_and_table(table.lower())
        glue = f"arn:{{partition}}:glue:{self.region or '{region}'}:{self.catalog_id or '{account}'}"
        resources = f"{glue}:catalog", f"{glue}:database/{database}", f"{glue}:table/{database}/{name}"
        return Permission(actions, resources)

    def may_list_files(self) -> Permission:
        bucket, folder = bucket_and_folder(self._known_location())
        return Permission(("s3:ListBucket",), (f"arn:{{partition}}:s3:::{bucket}",), (f"{folder}*",))

    def may_get_files(self, *endings: str) -> Permission:
        """The grant to read the files under `location` whose names end so, or else all of them."""
        files = f"arn:{{partition}}:s3:::{'/'.join(bucket_and_folder(self._known_location()))}*"
        return Permission(("s3:GetObject",), tuple(files + ending for ending in endings or [""]))

    def covers(self, place: str) -> bool:
        """Whether a file or folder on S3 is under `location`, if the source has one."""
        granted = "/".join(bucket_and_folder(self.location)) if self.location else ""
        return is_on_s3(place) and "/".join(bucket_and_folder(place)).startswith(granted)

    def _known_location(self) -> str:
        if not self.location:
            raise ValueError(
                "a deployed pipeline needs to be granted the table's files. Say where they are in the source: "
                'location = "s3://bucket/folder/".'
            )
        return self.location


def refuse_unreadable_entry(what: str, definition: Mapping[str, Any]) -> None:
    """Raises BadInput for an entry whose rows are not simply those in its files."""
    if "VIEW" in (definition.get("TableType") or "").upper() or definition.get("ViewOriginalText"):
        raise BadInput(f"{what} is a view, which is a query and has no files. Name a table, or unload the view.")
    if link := definition.get("TargetTable"):
        raise BadInput(
            f"{what} is a resource link. Name its target, {link.get('DatabaseName')}.{link.get('Name')}, "
            f'in a source with catalog_id = "{link.get("CatalogId")}".'
        )
    if definition.get("IsRegisteredWithLakeFormation"):
        raise BadInput(
            f"{what} is governed by Lake Formation, whose row, column and cell filters are not supported: reading the "
            "files would pass them by. If you may read those files, name them by their path. Else unload the table."
        )


def part_of(reply: Mapping[str, Any], name: str) -> Any:
    """A field of an AWS reply. It must be there: boto3 reads any success, even a web page, as an empty reply."""
    if name not in reply:
        raise wrong_reply(f'No "{name}" came back', "AWS's")
    return reply[name]


def bucket_and_folder(location: str) -> tuple[str, str]:
    """A location's bucket and folder. The folder is "" or ends in "/", so that day=1 does not take in day=10."""
    bucket, _, key = location.partition("://")[2].partition("/")
    return bucket, f"{key.removesuffix('/')}/" if key else ""


def is_on_s3(location: str) -> bool:
    return location.startswith(("s3://", "s3a://", "s3n://"))
