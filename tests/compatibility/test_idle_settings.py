"""Settings without effect, which the first release accepted, get a warning and never stop a pipeline."""

import pytest
import trustme

from tieout.pipeline.spec.model import PipelineSpec

PATH, TABLE, TASK = {"path": "/a.csv"}, {"table": "db.orders", "partition": "ds=1"}, {"task": "loader"}
REST = {"type": "iceberg", "catalog": "rest", "endpoint": "http://127.0.0.1:8181"}
KAFKA = {"type": "kafka", "endpoint": "127.0.0.1:9092", "topics": ["orders"], "tls": False}
HDFS = {"type": "hdfs", "endpoint": "http://127.0.0.1:9870"}


def warnings_for(source, target):
    check = {"source": "vendor", "max_checks": 1, **target}
    return list(PipelineSpec.parse({"name": "p", "source": {"vendor": source}, "check": check}, "p").idle_settings())


@pytest.mark.parametrize(
    ("source", "idle", "target"),
    [
        (REST, {"catalog_id": "123456789012"}, TABLE),
        (REST, {"oauth_scope": "all"}, TABLE),
        (REST, {"oauth_endpoint": "http://127.0.0.1:8181/token"}, TABLE),
        ({"type": "iceberg", "location": "s3://lake"}, {"oauth_scope": "all"}, TABLE),
        (KAFKA, {"secret": "kafka/login"}, TASK),
        ({"type": "ftp", "endpoint": "127.0.0.1:21"}, {"port": 2121}, PATH),
        (HDFS, {"ca_certificate": trustme.CA().cert_pem.bytes().decode()}, PATH),
    ],
)
def test_the_warning_names_the_source_and_the_setting(source, idle, target):
    assert warnings_for(source, target) == []
    (warning,) = warnings_for(source | idle, target)
    (setting,) = idle
    assert warning.startswith("source.vendor: ")
    assert setting in warning
