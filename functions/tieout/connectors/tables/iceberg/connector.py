"""Partitions of an Apache Iceberg table, in the Glue Data Catalog or a REST catalog."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from tieout.connectors.abilities import Entry, Secret
from tieout.connectors.aws import source_client, source_explained, source_keys
from tieout.connectors.base import Permission
from tieout.connectors.tables.glue_catalog import CatalogConnector, bucket_and_folder, is_on_s3
from tieout.errors import SourceMisconfigured

_GLUE_ADVICE = "The check needs glue:GetTable, and any Lake Formation grant on the table."
_S3_ADVICE = (
    "The check needs s3:GetObject there: see that the source's `location` covers it, and its KMS key's policy. "
    "For a server other than AWS, give `s3_endpoint`."
)
_VENDED = {
    "s3.access-key-id": "aws_access_key_id",
    "s3.secret-access-key": "aws_secret_access_key",
    "s3.session-token": "aws_session_token",
    "client.region": "region_name",
    "s3.region": "region_name",
}


class IcebergConnector(CatalogConnector):
    extra = "iceberg"

    type: Literal["iceberg"]
    catalog: Literal["glue", "rest"] = "glue"
    warehouse: str | None = None
    prefix: str | None = None
    """What follows /v1 in a REST catalog's paths, for a catalog that does not announce it."""
    s3_endpoint: str | None = Field(None, pattern=r"^https?://[^/@]+/?$")
    """Where the files are served, if not by AWS. It replaces any address that a REST catalog gives."""
    oauth_endpoint: str | None = None
    oauth_scope: str = "catalog"

    @model_validator(mode="after")
    def _suits_the_catalog(self) -> Self:
        if self.catalog == "rest" and not (self.endpoint or "").startswith(("http://", "https://")):
            raise ValueError('a REST catalog needs its URL: endpoint = "https://catalog.example.com".')
        if self.catalog == "glue" and (self.warehouse or self.prefix or self.oauth_endpoint):
            raise ValueError('`warehouse`, `prefix` and `oauth_endpoint` are for catalog = "rest".')
        if self.catalog == "glue" and not self.location and not self.secret:
            raise ValueError('say where the tables\' files are, so they can be read: location = "s3://bucket/folder/".')
        return self

    def idle_settings(self) -> Iterator[str]:
        has_oauth = self.oauth_endpoint or self.oauth_scope != "catalog"
        if self.catalog == "glue" and has_oauth:
            yield '`oauth_scope` is for catalog = "rest".'
        if self.catalog == "rest" and self.catalog_id:
            yield '`catalog_id` is for catalog = "glue". A REST catalog takes `warehouse` or `prefix`.'
        if self.catalog == "rest" and has_oauth and not self.secret:
            yield '`oauth_endpoint` and `oauth_scope` need a `secret` with "client_id" and "client_secret".'

    def permissions(self, target: str) -> Sequence[Permission]:
        if self.catalog == "glue" and self.secret:
            return ()
        grants = [self.glue_permission(target, "glue:GetTable")] if self.catalog == "glue" else []
        if self.location:
            files = f"arn:{{partition}}:s3:::{'/'.join(bucket_and_folder(self.location))}*"
            # Table metadata and manifests. Parquet and ORC data stay unreadable.
            grants.append(Permission(("s3:GetObject",), (f"{files}.metadata.json*", f"{files}.avro")))
        return grants

    def list_partitions(self, table: str, spec: Mapping[str, str], secret: Secret) -> Sequence[Entry]:
        from tieout.connectors.tables.iceberg import manifests, rest

        what = f"Iceberg table {table}"
        if self.catalog == "rest":
            own_keys = source_keys(self, secret) if "access_key_id" in secret else {}
            document, config = rest.load_table(self, table, secret, borrow_keys=not (own_keys or self.location))
            keys = {name: config[key] for key, name in _VENDED.items() if key in config} | own_keys
            read = self._reader(what, keys, self.s3_endpoint or config.get("s3.endpoint"))
            metadata = manifests.parse_metadata(what, document)
        else:
            keys = source_keys(self, secret)
            location = self._metadata_location(what, table, keys)
            read = self._reader(what, keys, self.s3_endpoint)
            metadata = manifests.read_metadata(what, location, read)
        return manifests.find_partitions(what, metadata, spec, read)

    def _metadata_location(self, what: str, table: str, keys: Mapping[str, Any]) -> str:
        with source_explained(what, _GLUE_ADVICE):
            glue = source_client(self, "glue", keys, self.region, self.endpoint)
            parameters = self.glue_table(glue, table).get("Parameters", {})
        if "metadata_location" not in parameters:
            raise SourceMisconfigured(f'{table} is not an Iceberg table. Use a source with type = "glue".')
        return str(parameters["metadata_location"])

    def _reader(self, what: str, keys: Mapping[str, Any], endpoint: str | None) -> Callable[[str], bytes]:
        """A function that reads a metadata file. pyiceberg's readers need pyarrow or s3fs, and take no time-out."""
        with source_explained(what, _S3_ADVICE):
            s3 = source_client(self, "s3", keys, self.region, endpoint)

        def read(location: str) -> bytes:
            if is_on_s3(location):
                bucket, _, key = location.partition("://")[2].partition("/")
                with source_explained(location, _S3_ADVICE):
                    return bytes(s3.get_object(Bucket=bucket, Key=key)["Body"].read())
            if not location.startswith(("file:", "/")):
                raise SourceMisconfigured(f"{what} is stored at {location}. Only S3 and local files can be read.")
            try:
                return Path("/", location.removeprefix("file:").lstrip("/")).read_bytes()
            except OSError as error:
                raise SourceMisconfigured(f"{location}: {error.strerror}.") from None

        return read
