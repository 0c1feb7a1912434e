"""What the Glue and Iceberg connectors share: finding a table in the Glue Data Catalog."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from tieout.connectors.base import Connector, Permission
from tieout.connectors.http_errors import wrong_reply
from tieout.connectors.tables.partitions import database_and_table
from tieout.errors import SourceMisconfigured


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
