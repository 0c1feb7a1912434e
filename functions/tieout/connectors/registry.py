"""The kinds of source. A module here imports its client only when it probes, so settings load without it."""

from importlib import import_module
from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from tieout.connectors.base import Connector
from tieout.connectors.files.s3.connector import S3Connector
from tieout.errors import did_you_mean

CONNECTORS = {
    "s3": "tieout.connectors.files.s3.connector:S3Connector",
    "oss": "tieout.connectors.files.oss:OssConnector",
    "oss-hdfs": "tieout.connectors.files.oss_hdfs:OssHdfsConnector",
    "ftp": "tieout.connectors.files.ftp.connector:FtpConnector",
    "ftps": "tieout.connectors.files.ftp.connector:FtpsConnector",
    "sftp": "tieout.connectors.files.sftp.connector:SftpConnector",
    "hdfs": "tieout.connectors.files.hdfs:HdfsConnector",
    "maxcompute": "tieout.connectors.tables.maxcompute:MaxComputeConnector",
    "dlf": "tieout.connectors.tables.dlf:DlfConnector",
    "glue": "tieout.connectors.tables.glue:GlueConnector",
    "iceberg": "tieout.connectors.tables.iceberg.connector:IcebergConnector",
    "dataworks": "tieout.connectors.streams.dataworks:DataWorksConnector",
    "kafka": "tieout.connectors.streams.kafka.connector:KafkaConnector",
}


def connector_class(type_name: str) -> type[Connector]:
    module, name = CONNECTORS[type_name].split(":")
    found: type[Connector] = getattr(import_module(module), name)
    return found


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

DEFAULT_SOURCE = S3Connector(type="s3")
