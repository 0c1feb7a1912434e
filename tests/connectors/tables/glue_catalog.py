"""A database and a bucket on moto, which a source reaches with no more than the permissions that it declares."""

from contextlib import contextmanager

import boto3

from tests.connectors.service_contracts import TableHarness
from tests.connectors.standins.aws import GuardedAws


class GlueCatalogHarness(TableHarness):
    many = GuardedAws.PAGE + 1
    is_denied = False

    def __init__(self, service, bucket):
        self.bucket, self.database = bucket, bucket.replace("-", "_")
        self.settings = self.settings | {"location": f"s3://{bucket}/lake/"}
        self.glue, self.s3 = boto3.client("glue"), boto3.client("s3")
        self.glue.create_database(DatabaseInput={"Name": self.database})
        super().__init__(service)

    def keys(self, table, partition):
        keys = super().keys(table, partition)
        self.grant(self.source, keys["table"])
        return keys

    def grant(self, source, table):
        self.service.grants = () if self.is_denied else source.permissions(table)

    def denied(self, name):
        self.is_denied, self.service.grants = True, ()
        return self.source


@contextmanager
def guarded(harness_class, moto_url, bucket, monkeypatch):
    with GuardedAws(moto_url) as service:
        harness = harness_class(service, bucket)
        monkeypatch.setenv("AWS_ENDPOINT_URL", service.url)
        yield harness
