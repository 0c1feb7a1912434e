"""Finding a connector, by a source's `type` or by a location's scheme. A module is imported only when it is named."""

import os
import pkgutil
from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from tieout.connectors.abilities import ReadsFiles, ReadsRows
from tieout.connectors.base import Address, Connector
from tieout.connectors.files.local.connector import LocalConnector
from tieout.connectors.files.remote.connector import RemoteFiles
from tieout.connectors.files.s3.connector import DEFAULT_SOURCE as DEFAULT_SOURCE
from tieout.errors import did_you_mean

CONNECTORS = {
    "s3": "tieout.connectors.files.s3.connector:S3Connector",
    "oss": "tieout.connectors.files.oss:OssConnector",
    "oss-hdfs": "tieout.connectors.files.oss_hdfs:OssHdfsConnector",
    "ftp": "tieout.connectors.files.ftp.connector:FtpConnector",
    "ftps": "tieout.connectors.files.ftp.connector:FtpsConnector",
    "sftp": "tieout.connectors.files.sftp.connector:SftpConnector",
    "hdfs": "tieout.connectors.files.hdfs:HdfsConnector",
    "postgres": "tieout.connectors.databases.postgres.connector:PostgresConnector",
    "mysql": "tieout.connectors.databases.mysql.connector:MySqlConnector",
    "sqlite": "tieout.connectors.databases.sqlite.connector:SqliteConnector",
    "maxcompute": "tieout.connectors.tables.maxcompute:MaxComputeConnector",
    "dlf": "tieout.connectors.tables.dlf:DlfConnector",
    "glue": "tieout.connectors.tables.glue:GlueConnector",
    "iceberg": "tieout.connectors.tables.iceberg.connector:IcebergConnector",
    "dataworks": "tieout.connectors.streams.dataworks:DataWorksConnector",
    "kafka": "tieout.connectors.streams.kafka.connector:KafkaConnector",
}
_OTHER_SCHEMES = {"postgresql": "postgres", "mariadb": "mysql"}
_SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")


def connector_class(type_name: str) -> type[Connector]:
    found: type[Connector] = pkgutil.resolve_name(CONNECTORS[type_name])
    return found


def reader_at(location: str) -> ReadsFiles | None:
    """The connector that reads a local path, or a URL whose scheme is its type, with no settings. Otherwise None."""
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        return LocalConnector()
    connector = connector_class(scheme) if scheme in CONNECTORS else None
    if connector and issubclass(connector, ReadsFiles) and not needs_a_source(scheme):
        return connector(type=scheme)
    return None


def needs_a_source(scheme: str) -> bool:
    """True if files of that type can be read, but only with settings that a location does not hold."""
    return scheme in CONNECTORS and issubclass(connector_class(scheme), RemoteFiles)


def address_in(location: str) -> Address | None:
    """What the URL of a server or a database says. None for any other location."""
    type_name = _type_in(location)
    return connector_class(type_name).address_in(location) if type_name in CONNECTORS else None


def is_database(location: str) -> bool:
    """Whether a location is a database's URL, or is named like a SQLite file and is no local folder."""
    type_name = _type_in(location)
    is_server = type_name in CONNECTORS and issubclass(connector_class(type_name), ReadsRows)
    is_named_so = type_name in (None, "s3") and location.lower().endswith(_SQLITE_ENDINGS)
    return is_server or (is_named_so and not os.path.isdir(location))


def _type_in(location: str) -> str | None:
    scheme, is_url, _ = location.partition("://")
    return _OTHER_SCHEMES.get(scheme, scheme) if is_url else None


def connector_for(source: Connector, target: str) -> Connector:
    """The connector that looks at a check's target. For the default source, the path itself says which one."""
    if source != DEFAULT_SOURCE:
        return source
    found = reader_at(target) if "://" in target else LocalConnector(is_waiting=True)
    return found if isinstance(found, Connector) else source


def _parse_by_type(table: object) -> Connector:
    if isinstance(table, Connector):
        return table
    choices = f" The types are: {', '.join(CONNECTORS)}."
    if not isinstance(table, dict) or "type" not in table:
        raise ValueError(f'a source is a table with a "type".{choices}')
    type_name = str(table["type"])
    if type_name not in CONNECTORS:
        raise ValueError(f'unknown type "{type_name}".{did_you_mean(type_name, CONNECTORS) or choices}')
    return connector_class(type_name).model_validate(table)


AnyConnector = Annotated[SerializeAsAny[Connector], BeforeValidator(_parse_by_type)]
