"""Settings that could never work are refused when the pipeline file is read."""

import pytest

from tests.connectors.contract import Run
from tests.connectors.service_contracts import ALIBABA, source_of

OSS = {"type": "oss", "bucket": "drop", **ALIBABA}
KAFKA = {"type": "kafka", "endpoint": "127.0.0.1:9092", "topics": ["orders"]}
REST = {"type": "iceberg", "catalog": "rest", "endpoint": "http://127.0.0.1:8181"}
MSK = "arn:aws:kafka:eu-west-1:123456789012:cluster/events/5f7c-1"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (OSS | {"secret": None}, "secret"),
        (OSS | {"bucket": "oss://drop"}, "bucket"),
        (OSS | {"region": "cn-hangzhou/x"}, "region"),
        (OSS | {"endpoint": "ftp://127.0.0.1"}, "write the endpoint as"),
        (OSS | {"endpoint": "me@127.0.0.1"}, "no user or password"),
        (OSS | {"use_cname": True}, "own domain"),
        (REST | {"s3_endpoint": "127.0.0.1:9000"}, "s3_endpoint"),
        ({"type": "iceberg", "location": "s3://lake", "prefix": "main"}, 'are for catalog = "rest"'),
        ({"type": "glue", "location": "s3://lake/*/"}, "location"),
        ({"type": "iceberg"}, "say where the tables' files are"),
        ({"type": "iceberg", "catalog": "rest"}, "needs its URL"),
        ({"type": "iceberg", "location": "s3://lake", "warehouse": "lake"}, 'are for catalog = "rest"'),
        (KAFKA | {"endpoint": "127.0.0.1"}, "with their ports"),
        (KAFKA | {"topics": ["orders*"]}, "List each topic in full"),
        (KAFKA | {"auth": "plain"}, "needs a `secret`"),
        (KAFKA | {"auth": "msk-iam"}, "go together"),
        (KAFKA | {"auth": "msk-iam", "cluster_arn": MSK, "tls": False}, "needs TLS"),
    ],
)
def test_sources(settings, reason):
    with pytest.raises(ValueError, match=reason):
        source_of(**settings)


@pytest.mark.parametrize(
    ("settings", "keys", "reason"),
    [
        (OSS, {"path": "oss://drop/a.csv"}, "from the root of the bucket"),
        (OSS | {"type": "oss-hdfs"}, {"path": "a.csv"}, "root"),
        ({"type": "glue"}, {"table": "prices", "partition": "ds=1"}, "database.table"),
        ({"type": "dlf", "catalog_id": "clg-1", **ALIBABA}, {"table": "prices", "partition": "ds=1"}, "database.table"),
        ({"type": "maxcompute", "project": "a", **ALIBABA}, {"table": "a..b", "partition": "ds=1"}, "project.table"),
        ({"type": "dataworks", **ALIBABA}, {"task": "orders_sync"}, "named by its id"),
    ],
)
def test_targets(settings, keys, reason):
    with pytest.raises(ValueError, match=reason):
        Run(source_of(**settings), keys)


def test_an_alibaba_endpoint_with_no_scheme_uses_tls():
    assert source_of(**OSS, endpoint="localhost/").endpoint == "https://localhost"
