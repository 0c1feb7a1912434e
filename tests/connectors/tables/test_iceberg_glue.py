"""Iceberg tables on S3, in the Glue Data Catalog or behind a REST catalog."""

import gzip
import os

import boto3
import pytest
from pyiceberg.catalog.glue import GlueCatalog

from tests.connectors.contract import TableContract, expect
from tests.connectors.service_contracts import ServiceContract, source_of
from tests.connectors.standins.aws import allows, signer_of
from tests.connectors.standins.iceberg_rest import TOKEN, RestCatalog
from tests.connectors.tables.glue_catalog import GlueCatalogHarness, guarded
from tests.connectors.tables.iceberg_tables import IcebergHarness

pytestmark = pytest.mark.long


class GlueIcebergHarness(IcebergHarness, GlueCatalogHarness):
    settings = {"type": "iceberg"}
    many = 2

    def __init__(self, service, bucket):
        files = {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": "us-east-1", "s3.resolve-region": "false"}
        self.catalog = GlueCatalog("glue", boto3.client("glue"), warehouse=f"s3://{bucket}/lake", **files)
        super().__init__(service, bucket)


@pytest.fixture
def harness(moto_url, bucket, monkeypatch):
    with guarded(GlueIcebergHarness, moto_url, bucket, monkeypatch) as harness:
        yield harness


class TestIcebergOnGlue(TableContract, ServiceContract):
    throttled = (503, "SlowDown")


def test_the_grants_are_all_used_and_do_not_open_the_rows(harness):
    harness.deliver("one")
    expect("ready", harness.source, harness.target("one"))
    grants = harness.service.grants
    assert harness.service.actions == {action for grant in grants for action in grant.actions}
    (task,) = harness.table("prices").scan().plan_files()
    assert not allows(grants, "s3:GetObject", task.file.file_path.replace("s3://", "arn:aws:s3:::"))


def test_a_table_outside_the_location_says_so(harness):
    harness.deliver("one")
    keys, source = harness.target("one"), harness.source_with(location=f"s3://{harness.bucket}/other/")
    harness.grant(source, keys["table"])
    assert "`location` covers it" in expect("misconfigured", source, keys)


def test_a_missing_table_or_a_hive_table_is_not_waited_for(harness):
    assert "There is no table" in expect("misconfigured", harness.source, harness.keys("hive", "ds=1"))
    harness.glue.create_table(DatabaseName=harness.database, TableInput={"Name": "hive"})
    assert 'type = "glue"' in expect("misconfigured", harness.source, harness.keys("hive", "ds=1"))


@pytest.mark.parametrize("ending", ["gz.metadata.json", "metadata.json.gz"])
def test_compressed_metadata(harness, ending):
    harness.deliver("one")
    document = harness.table("prices").metadata.model_dump_json().encode()
    harness.s3.put_object(Bucket=harness.bucket, Key=f"lake/2.{ending}", Body=gzip.compress(document))
    parameters = {"metadata_location": f"s3://{harness.bucket}/lake/2.{ending}"}
    harness.glue.create_table(DatabaseName=harness.database, TableInput={"Name": "zipped", "Parameters": parameters})
    expect("ready", harness.source, harness.keys("zipped", "ds=one"))


@pytest.mark.parametrize("how", ["config", "storage-credentials", "role"])
def test_a_rest_catalog_s_files_are_read_with_the_keys_that_it_lends_or_else_with_the_role(harness, set_secret, how):
    harness.deliver("one")
    set_secret(token=TOKEN)
    keys = {"s3.access-key-id": "ASIALENT", "s3.secret-access-key": "hush", "s3.session-token": "hush"}
    lent = [{"prefix": f"s3://{harness.bucket}", "config": keys}, {"prefix": "s3://other-longer-name", "config": {}}]
    with RestCatalog(harness.catalog) as rest:
        rest.vended = {"config": keys} if how == "config" else {"storage-credentials": lent}
        location = harness.source.location if how == "role" else None
        source = source_of(
            type="iceberg", catalog="rest", endpoint=rest.url, warehouse="lake", secret="env:LOGIN", location=location
        )
        target = harness.target("one")
        harness.grant(source, target["table"])
        expect("ready", source, target)
    signers = {signer_of(request)[0] for request in harness.service.requests}
    assert signers == {"testing" if how == "role" else "ASIALENT"}


@pytest.mark.parametrize("given_by", ["catalog", "source"])
def test_files_on_another_s3_server_are_read_with_the_secret_s_keys(harness, set_secret, monkeypatch, given_by):
    harness.deliver("one")
    set_secret(token=TOKEN, access_key_id="AKIAOWN", secret_access_key="hush")
    with RestCatalog(harness.catalog) as rest:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", rest.url)  # It serves no files.
        announced, own = (harness.service.url, None) if given_by == "catalog" else (rest.url, harness.service.url)
        rest.config = {"defaults": {"s3.endpoint": announced}, "overrides": {"prefix": "lake"}}
        source = source_of(type="iceberg", catalog="rest", endpoint=rest.url, secret="env:LOGIN", s3_endpoint=own)
        expect("ready", source, harness.target("one"))
    assert {signer_of(request)[0] for request in harness.service.requests} == {"AKIAOWN"}
