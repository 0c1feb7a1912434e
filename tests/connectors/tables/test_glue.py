import uuid

import pytest

from tests.connectors.contract import HOUR, Run, TableContract, expect
from tests.connectors.service_contracts import IntegerColumnContract, PartitionContract, ServiceContract
from tests.connectors.standins.aws import signer_of
from tests.connectors.tables.glue_catalog import GlueCatalogHarness, guarded


class GlueHarness(GlueCatalogHarness):
    settings = {"type": "glue"}

    def create(self, table, *columns, **parameters):
        keys = [{"Name": column, "Type": "string"} for column in columns]
        self.glue.create_table(
            DatabaseName=self.database, TableInput={"Name": table, "PartitionKeys": keys, "Parameters": parameters}
        )

    def create_typed(self, table, **types):
        keys = [{"Name": column, "Type": kind} for column, kind in types.items()]
        self.glue.create_table(DatabaseName=self.database, TableInput={"Name": table, "PartitionKeys": keys})

    def register(self, table, values, location):
        partition = {"Values": values, "StorageDescriptor": {"Location": location}}
        self.glue.batch_create_partition(DatabaseName=self.database, TableName=table, PartitionInputList=[partition])

    def write(self, table, *partitions):
        for values in partitions:
            folder = "/".join(["lake", table, *values])
            self.s3.put_object(Bucket=self.bucket, Key=f"{folder}/{uuid.uuid4()}.parquet", Body=b"abc")
            self.register(table, values, f"s3://{self.bucket}/{folder}")


@pytest.fixture
def harness(moto_url, bucket, monkeypatch):
    with guarded(GlueHarness, moto_url, bucket, monkeypatch) as harness:
        yield harness


class TestGlue(TableContract, PartitionContract, IntegerColumnContract, ServiceContract):
    throttled = (400, "ThrottlingException")


def test_every_declared_action_is_used_and_no_other_table_is_open(harness):
    harness.deliver("one")
    harness.create("secrets", "ds")
    for partition in ("ds=one", "ds=one/hh=00"):
        expect("ready", harness.source, harness.keys("prices", partition))
    assert harness.service.actions == {action for grant in harness.service.grants for action in grant.actions}
    note = expect("misconfigured", harness.source, {"table": f"{harness.database}.secrets", "partition": "ds=1"})
    assert "AccessDenied" in note


@pytest.mark.parametrize("place", [{"region": "eu-west-1"}, {"catalog_id": "210987654321"}])
def test_grants_follow_the_catalog_and_ignore_the_name_s_case(harness, place):
    source, table = harness.source_with(**place), "Nowhere.Prices"
    harness.grant(source, table)
    assert "There is no table" in expect("misconfigured", source, {"table": table, "partition": "ds=1"})


def test_a_source_with_its_own_keys_uses_them_and_is_granted_nothing(harness, set_secret):
    harness.deliver("one")
    set_secret(access_key_id="AKIAVENDOR", secret_access_key="hush-hush")
    source = harness.source_with(secret="env:LOGIN")
    expect("ready", source, harness.target("one"))
    assert {signer_of(request)[0] for request in harness.service.requests} == {"AKIAVENDOR"}
    assert not source.permissions("sales.prices")


def test_without_a_location_s3_is_left_alone_and_unchanged_for_is_refused(harness):
    harness.deliver("one")
    source = harness.source_with(location=None)
    expect("ready", source, harness.target("one"))
    assert harness.service.actions == {"glue:GetTable", "glue:GetPartition"}
    with pytest.raises(ValueError, match="location = "):
        Run(source, harness.target("one") | {"unchanged_for": "30m"})


def test_only_a_partition_s_own_files_restart_its_wait_on_whichever_page(harness):
    harness.write("prices", *[("1", "1")] * (harness.service.PAGE + 1))
    run = Run(harness.source, harness.keys("prices", "ds=1/hh=1") | {"unchanged_for": "30m", "every": "1h"})
    assert run.poll().outcome == "wait"
    harness.s3.put_object(Bucket=harness.bucket, Key="lake/prices/1/1/z-last", Body=b"")
    assert run.poll(after=HOUR).outcome == "wait"
    harness.write("prices", ("1", "10"))
    assert run.poll(after=2 * HOUR).outcome == "ready"


def test_a_partition_with_no_files_exists(harness):
    harness.register("prices", ("one", "00"), f"s3a://{harness.bucket}/lake/empty/")
    expect("ready", harness.source, harness.target("one"))


@pytest.mark.parametrize("location", ["s3://{}/lake2/one", "s3://other/lake/one", "hdfs://{}/lake/one", ""])
def test_files_that_the_check_was_not_granted_are_named(harness, location):
    harness.register("prices", ("one", "00"), location.format(harness.bucket))
    assert "outside the source's `location`" in expect("misconfigured", harness.source, harness.target("one"))


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"table_type": "ICEBERG"}, 'type = "iceberg"'),
        ({"table_type": "DELTA"}, "Delta table"),
        ({"spark.sql.sources.provider": "delta"}, "Delta table"),
        ({"projection.enabled": "true"}, "partition projection"),
    ],
)
def test_a_table_whose_partitions_are_never_registered_is_not_waited_for(harness, parameters, reason):
    harness.create("special", "ds", **parameters)
    assert reason in expect("misconfigured", harness.source, harness.keys("special", "ds=1"))


def test_a_filter_that_glue_refuses_is_done_here(harness):
    keys, count = harness.deliver_many()
    harness.deliver("other")
    harness.service.spoil = lambda request, reply: (
        harness.service.error(400, "InvalidInputException") if b'"Expression"' in request.data else reply
    )
    assert f": {count} partitions" in expect("ready", harness.source, keys)
