"""What the sources that read the Glue Data Catalog share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import Field

from tieout.connectors.aws_client import aws_client
from tieout.connectors.base import Permission, TableSource
from tieout.connectors.http_errors import no_answer, refusal, wrong_reply
from tieout.connectors.tables.partitions import database_and_table
from tieout.errors import SourceMisconfigured


class CatalogConnector(TableSource):
    region: str | None = Field(None, pattern=r"^[a-z0-9-]+$")
    catalog_id: str | None = Field(None, pattern=r"^\d{12}$")
    """The account that owns the catalog, if it is another one."""
    location: str | None = Field(None, pattern=r"^s3://[^/*?]+(/[^*?]*)?$")
    """The S3 folder that the tables' files are under. Grants are made before any table can be asked."""

    def check_target(self, target: str) -> None:
        database_and_table(target)

    def glue_client(self, keys: Mapping[str, Any]) -> Any:
        return aws_client(self, "glue", keys, self.region, self.endpoint)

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
        return Permission(
            actions, (f"{glue}:catalog", f"{glue}:database/{database}", f"{glue}:table/{database}/{name}")
        )


def part_of(reply: Mapping[str, Any], name: str) -> Any:
    """boto3 reads any success, even a web page, as a reply that leaves everything out."""
    if name not in reply:
        raise wrong_reply(f'No "{name}" came back', "AWS's")
    return reply[name]


def bucket_and_folder(location: str) -> tuple[str, str]:
    """The folder ends in "/", so that day=1 does not take in day=10. It is empty for a whole bucket."""
    bucket, _, key = location.partition("://")[2].partition("/")
    return bucket, f"{key.removesuffix('/')}/" if key else ""


def is_on_s3(location: str) -> bool:
    return location.startswith(("s3://", "s3a://", "s3n://"))


@contextmanager
def aws_explained(what: str, advice: str) -> Iterator[None]:
    from botocore import exceptions, parsers

    try:
        yield
    except exceptions.ClientError as error:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        raise refusal(what, status, error.response.get("Error", {}).get("Code"), advice) from None
    except (
        exceptions.ConnectionError,
        exceptions.HTTPClientError,
        exceptions.IncompleteReadError,
        parsers.ResponseParserError,
    ) as error:
        raise no_answer(what, error) from None
    except exceptions.NoCredentialsError:
        raise SourceMisconfigured(f"{what}: no AWS credentials found. Set AWS_PROFILE or sign in.") from None
    except exceptions.BotoCoreError as error:
        raise SourceMisconfigured(f"{what}: {error}") from None
