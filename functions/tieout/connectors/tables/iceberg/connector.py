"""An Apache Iceberg table, in the Glue Data Catalog or a REST catalog."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from tieout.connectors.abilities import Entry, Secret
from tieout.connectors.aws import source_client, source_explained, source_keys
from tieout.connectors.base import Permission
from tieout.connectors.lakes.faults import readable
from tieout.connectors.lakes.iceberg.by_path import on_system_of
from tieout.connectors.lakes.iceberg.metadata import Document, parse_document, plain_location
from tieout.connectors.lakes.s3_access import special_access
from tieout.connectors.lakes.snapshot import PinnedTable
from tieout.connectors.locations import access_to, join
from tieout.connectors.tables.glue_catalog import CatalogConnector, is_on_s3, refuse_unreadable_entry
from tieout.errors import BadInput, SourceMisconfigured

_GLUE_ADVICE = "Reading it needs glue:GetTable, and any Lake Formation grant on the table."
_S3_ADVICE = (
    "Reading it needs s3:GetObject there: see that the source's `location` covers it, and its KMS key's policy. "
    "For a server other than AWS, give `s3_endpoint`."
)
_METADATA = (".metadata.json*", ".avro")
_VENDED = {
    "s3.access-key-id": "aws_access_key_id",
    "s3.secret-access-key": "aws_secret_access_key",
    "s3.session-token": "aws_session_token",
    "client.region": "region_name",
    "s3.region": "region_name",
}


class _CatalogTable(NamedTuple):
    """A table's metadata, with what it takes to read its files."""

    document: Document
    keys: Mapping[str, Any]
    endpoint: str | None
    read: Callable[[str], bytes]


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
        # Table metadata and manifests. Parquet and ORC data stay unreadable.
        return [*grants, self.may_get_files(*_METADATA)] if self.location else grants

    def read_permissions(self, target: str) -> Sequence[Permission]:
        if not self.location or (self.catalog == "glue" and self.secret):
            return ()
        # A REST catalog says only at run time whether the files are on another server, and so must be fetched.
        files = self.may_get_files() if self.catalog == "rest" or self.s3_endpoint else self.may_get_files(*_METADATA)
        catalog = [self.glue_permission(target, "glue:GetTable")] if self.catalog == "glue" else []
        return [*catalog, self.may_list_files(), files]

    def in_place_permissions(self, target: str) -> Sequence[Permission]:
        if self.s3_endpoint or (self.secret if self.catalog == "glue" else not self.location):
            return ()
        return self.may_list_files(), self.may_get_files()

    def list_partitions(self, table: str, spec: Mapping[str, str], secret: Secret) -> Sequence[Entry]:
        from tieout.connectors.tables.iceberg.partitions import NamedPartitions

        what = f"Iceberg table {table}"
        try:
            found = self._find(what, table, secret, is_side=False)
            return NamedPartitions(what, found.document, spec).entries(found.read)
        except BadInput as error:
            raise SourceMisconfigured(str(error)) from None

    def pin_table(self, table: str, partition: Mapping[str, str], version: int | None, secret: Secret) -> PinnedTable:
        from tieout.connectors.lakes.iceberg.pinning import TableStorage, pin_snapshot

        what = f"Iceberg table {table}"
        found = self._find(what, table, secret, is_side=True)
        with readable(what):
            folder = join(plain_location(found.document["location"]), "")
        if not folder.startswith(("s3://", "/")):
            raise _stored_elsewhere(what, folder)

        def locate(logged: str) -> str:
            if self.location and not self.covers(logged):
                raise SourceMisconfigured(f"{what} has a file, {logged}, outside the source's `location`.")
            return on_system_of(folder, logged)

        choice = None
        if partition:  # Only this loads pyiceberg.
            from tieout.connectors.tables.iceberg.partitions import NamedPartitions

            choice = NamedPartitions(what, found.document, partition)
        access = special_access(self, found.keys, self.region, found.endpoint) if is_on_s3(folder) else None
        storage = TableStorage(access or access_to(folder), folder, locate)
        return replace(pin_snapshot(what, found.document, version, storage, choice), access=access)

    def _find(self, what: str, table: str, secret: Secret, is_side: bool) -> _CatalogTable:
        if self.catalog == "rest":
            from tieout.connectors.tables.iceberg import rest

            own_keys = source_keys(self, secret) if "access_key_id" in secret else {}
            document, config = rest.load_table(self, table, secret, borrow_keys=not (own_keys or self.location))
            if is_side and (config.get("scan-planning-mode") == "server" or rest.RESTRICTED in config):
                raise BadInput(
                    f"{what}: its catalog requires server-side scan planning or read restrictions, which are not "
                    "supported. Export the table with an engine that applies them."
                )
            keys = {name: config[key] for key, name in _VENDED.items() if key in config} | own_keys
            endpoint = self.s3_endpoint or config.get("s3.endpoint")
            return _CatalogTable(document, keys, endpoint, self._reader(what, keys, endpoint))
        keys = source_keys(self, secret)
        with source_explained(what, _GLUE_ADVICE):
            definition = self.glue_table(source_client(self, "glue", keys, self.region, self.endpoint), table)
        if is_side:
            refuse_unreadable_entry(what, definition)
        location = definition.get("Parameters", {}).get("metadata_location")
        if not location:
            raise SourceMisconfigured(f'{table} is not an Iceberg table. Use a source with type = "glue".')
        read = self._reader(what, keys, self.s3_endpoint)
        return _CatalogTable(parse_document(what, read(location)), keys, self.s3_endpoint, read)

    def _reader(self, what: str, keys: Mapping[str, Any], endpoint: str | None) -> Callable[[str], bytes]:
        """A function that reads a metadata file, with no need to list its folder."""
        with source_explained(what, _S3_ADVICE):
            s3 = source_client(self, "s3", keys, self.region, endpoint)

        def read(location: str) -> bytes:
            if is_on_s3(location):
                bucket, _, key = location.partition("://")[2].partition("/")
                with source_explained(location, _S3_ADVICE):
                    return bytes(s3.get_object(Bucket=bucket, Key=key)["Body"].read())
            if not location.startswith(("file:", "/")):
                raise _stored_elsewhere(what, location)
            try:
                return Path(plain_location(location)).read_bytes()
            except OSError as error:
                raise SourceMisconfigured(f"{location}: {error.strerror}.") from None

        return read


def _stored_elsewhere(what: str, location: str) -> SourceMisconfigured:
    return SourceMisconfigured(f"{what} is stored at {location}. Only S3 and local files can be read.")
