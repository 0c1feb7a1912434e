"""Iceberg tables in local files, behind a REST catalog."""

from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg import transforms
from pyiceberg.catalog import rest
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.manifest import DataFileContent, ManifestContent, ManifestWriterV2

from tests.connectors.contract import HOUR, Run, TableContract, expect
from tests.connectors.service_contracts import PartitionContract, ServiceContract, answer_without_arrow
from tests.connectors.standins.iceberg_rest import CLIENT, TOKEN, RestCatalog
from tests.connectors.tables.iceberg_tables import IcebergHarness
from tests.support.iceberg import list_file

MOMENT = datetime(2026, 3, 2, 6, 30)  # noqa: DTZ001
MICROSECONDS = int(MOMENT.replace(tzinfo=UTC).timestamp()) * 1_000_000


class RestHarness(IcebergHarness):
    settings = {"type": "iceberg", "catalog": "rest", "warehouse": "lake", "secret": "env:LOGIN"}

    def __init__(self, service, catalog):
        self.catalog = catalog
        catalog.create_namespace(self.database)
        super().__init__(service)

    def create_by(self, kind, transform, value):
        """A table partitioned by `transform` of a column, as `part`, whose manifest lists a file that holds `value`."""
        table = self.catalog.create_table("sales.typed", pa.schema([("column", kind)]))
        table.update_spec().add_field("column", transform, "part").commit()
        list_file(table, [transform.transform(table.schema().find_type("column"))(value)])


@pytest.fixture
def harness(tmp_path, set_secret):
    set_secret(**CLIENT)
    catalog = InMemoryCatalog("lake", warehouse=tmp_path.as_uri(), uri=f"sqlite:///{tmp_path}/catalog.db")
    with catalog, RestCatalog(catalog) as service:
        yield RestHarness(service, catalog)


class TestIcebergOnRest(TableContract, PartitionContract, ServiceContract):
    pass


def test_the_stand_in_satisfies_pyiceberg_s_own_client(harness):
    harness.deliver("one")
    client = rest.RestCatalog("lake", uri=harness.service.url, warehouse="lake", token=TOKEN)
    assert client.load_table("sales.prices").scan().to_arrow().to_pylist() == [{"sku": "a", "ds": "one", "hh": "00"}]


def test_logins(harness, set_secret):
    harness.deliver("one")
    expect("ready", harness.source_with(oauth_endpoint=f"{harness.service.url}/sso/tokens"), harness.target("one"))
    assert harness.service.requests[0].path == "/sso/tokens"
    set_secret(token=f"{TOKEN}\n")
    expect("ready", harness.source, harness.target("one"))
    set_secret(**CLIENT | {"client_secret": "wrong"})
    assert "401 invalid_client" in expect("misconfigured", harness.source, harness.target("one"))
    assert "401" in expect("misconfigured", harness.source_with(secret=None), harness.target("one"))


def test_nested_namespaces(harness):
    harness.deliver("one")
    harness.catalog.create_namespace("sales.eu")
    harness.catalog.rename_table("sales.prices", "sales.eu.prices")
    expect("ready", harness.source, {"table": "sales.eu.prices", "partition": "ds=one"})


@pytest.mark.parametrize(
    ("kind", "transform", "value", "present", "absent"),
    [
        (pa.timestamp("us"), transforms.YearTransform(), MOMENT, "2026", "2025"),
        (pa.timestamp("us"), transforms.MonthTransform(), MOMENT, "2026-03", "2026-04"),
        (pa.timestamp("us"), transforms.DayTransform(), MOMENT, "2026-03-02", "2026-03-03"),
        (pa.timestamp("us"), transforms.HourTransform(), MOMENT, "2026-03-02-06", "2026-03-02-07"),
        (pa.date32(), transforms.IdentityTransform(), (MOMENT.date() - date(1970, 1, 1)).days, "2026-03-02", "null"),
        (pa.int32(), transforms.IdentityTransform(), 6, "06", "60"),
        (pa.int64(), transforms.TruncateTransform(10), -15, "-20", "-10"),
        (pa.int64(), transforms.BucketTransform(1), 34, "0", "1"),
        (pa.bool_(), transforms.IdentityTransform(), True, "true", "false"),
        (pa.string(), transforms.TruncateTransform(2), "abc", "ab", "abc"),
        (pa.string(), transforms.IdentityTransform(), None, "null", "None"),
        (pa.string(), transforms.IdentityTransform(), "a/b c+é", "a%2Fb+c%2B%C3%A9", "a%2Fb+c+%C3%A9"),
        (pa.string(), transforms.IdentityTransform(), "UTC+8", "UTC+8", "UTC%208"),
        (pa.timestamp("us"), transforms.IdentityTransform(), MICROSECONDS, "2026-03-02T06%3A30", "2026-03-02T06:31"),
        (pa.timestamp("us", "UTC"), transforms.IdentityTransform(), MICROSECONDS, "2026-03-02T07:30+01:00", "null"),
    ],
    ids=str,
)
def test_values_are_written_as_in_the_table_s_folder_names(harness, kind, transform, value, present, absent):
    harness.create_by(kind, transform, value)
    expect("ready", harness.source, harness.keys("typed", {"part": present}))
    expect("not yet", harness.source, harness.keys("typed", {"part": absent}))


@pytest.mark.parametrize(
    ("kind", "transform", "value", "text", "example"),
    [
        (pa.timestamp("us"), transforms.DayTransform(), MOMENT, "20260302", "2026-03-02"),
        (pa.int32(), transforms.IdentityTransform(), 6, "six", "7"),
        (pa.bool_(), transforms.IdentityTransform(), True, "True", "true"),
        (pa.timestamp("us"), transforms.IdentityTransform(), MICROSECONDS, "06:30", "2026-03-02T06:00"),
    ],
    ids=str,
)
def test_a_value_that_no_partition_could_have_is_not_waited_for(harness, kind, transform, value, text, example):
    harness.create_by(kind, transform, value)
    assert f'like "{example}"' in expect("misconfigured", harness.source, harness.keys("typed", {"part": text}))


def test_a_value_that_could_mean_either_of_two_partitions_is_refused(harness):
    harness.write("prices", ("a+b", "00"), ("a b", "00"))
    assert "could mean" in expect("misconfigured", harness.source, harness.target("a+b"))
    for value in ("a%2Bb", "a%20b"):
        assert ": 1 partition" in expect("ready", harness.source, harness.target(value))


def test_a_prefix_that_the_catalog_does_not_announce(harness):
    harness.deliver("one")
    assert "overrides `prefix`" in expect("misconfigured", harness.source_with(prefix="main"), harness.target("one"))
    harness.service.config = {"defaults": {"prefix": "other"}, "overrides": {}}
    assert "`prefix`" in expect("misconfigured", harness.source, harness.target("one"))
    expect("ready", harness.source_with(prefix="lake"), harness.target("one"))


def test_a_deleted_or_rolled_back_partition_is_gone(harness):
    harness.deliver("one")
    harness.table("prices").delete("ds = 'one'")
    expect("not yet", harness.source, harness.target("one"))
    before = harness.table("prices").current_snapshot().snapshot_id
    harness.deliver("one")
    harness.table("prices").manage_snapshots().rollback_to_snapshot(before).commit()
    expect("not yet", harness.source, harness.target("one"))


def test_data_staged_on_a_branch_has_not_arrived(harness):
    harness.deliver("other")
    table = harness.table("prices")
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "audit").commit()
    table.append(pa.Table.from_pylist([{"sku": "a", "ds": "one", "hh": "00"}]), branch="audit")
    expect("not yet", harness.source, harness.target("one"))


def test_a_partition_s_time_is_that_of_the_last_commit_to_touch_it(harness):
    harness.deliver("one")
    written = harness.table("prices").current_snapshot()
    harness.deliver("other")
    later = harness.table("prices").current_snapshot()
    run = Run(harness.source, harness.target("one"))
    assert run.answer().newest_modified == datetime.fromtimestamp(written.timestamp_ms / 1000, UTC)

    harness.table("prices").maintenance.expire_snapshots().by_id(written.snapshot_id).commit()
    assert run.answer().newest_modified == datetime.fromtimestamp(later.timestamp_ms / 1000, UTC)


def test_expiring_snapshots_does_not_restart_the_wait(harness):
    harness.deliver("one")
    run = Run(harness.source, harness.target("one") | {"unchanged_for": "150m", "every": "1h"})
    outcomes = [run.poll().outcome]
    for hours in (1, 2, 3):
        old = harness.table("prices").current_snapshot()
        harness.deliver("other")
        harness.table("prices").maintenance.expire_snapshots().by_id(old.snapshot_id).commit()
        outcomes.append(run.poll(after=hours * HOUR).outcome)
    assert outcomes == ["wait", "wait", "wait", "ready"]


def test_an_overwrite_of_the_same_size_restarts_the_wait(harness):
    harness.deliver("one")
    run = Run(harness.source, harness.target("one") | {"unchanged_for": "30m", "every": "1h"})
    assert run.poll().outcome == "wait"
    harness.table("prices").overwrite(pa.Table.from_pylist([{"sku": "b", "ds": "one", "hh": "00"}]))
    assert run.poll(after=HOUR).outcome == "wait"


def test_a_delete_file_restarts_the_wait_but_does_not_make_a_partition(harness, monkeypatch):
    harness.deliver("one")
    run = Run(harness.source, harness.target("one") | {"unchanged_for": "30m", "every": "1h"})
    assert run.poll().outcome == "wait"
    with monkeypatch.context() as writer:
        writer.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        for name in ("one", "two"):
            list_file(harness.table("prices"), [name, "00"], DataFileContent.EQUALITY_DELETES)
    assert run.poll(after=HOUR).outcome == "wait"
    assert run.poll(after=2 * HOUR).outcome == "ready"
    expect("not yet", harness.source, harness.target("two"))


def test_partitions_under_an_earlier_layout_count_even_once_its_column_is_dropped(harness):
    harness.deliver("one")
    harness.table("prices").update_spec().remove_field("hh").commit()
    harness.table("prices").update_schema().delete_column("hh").commit()
    harness.write("prices", ("one",))
    assert ": 2 partitions" in expect("ready", harness.source, harness.keys("prices", "ds=one"))


def test_a_renamed_partition_field_keeps_its_partitions(harness):
    harness.deliver("one")
    harness.table("prices").update_spec().rename_field("ds", "day").commit()
    expect("ready", harness.source, harness.keys("prices", "day=one"))


def test_format_version_1(harness):
    schema = pa.schema([("sku", pa.string()), ("ds", pa.string())])
    table = harness.catalog.create_table("sales.old", schema, properties={"format-version": "1"})
    table.update_spec().add_identity("ds").commit()
    harness.write("old", ("1",))
    expect("ready", harness.source, harness.keys("old", "ds=1"))


def test_only_manifests_that_could_hold_the_partition_are_opened_and_a_damaged_one_is_reported(harness):
    harness.deliver("one")
    table = harness.table("prices")
    (manifest,) = table.current_snapshot().manifests(table.io)
    harness.deliver("two")
    Path(manifest.manifest_path.removeprefix("file://")).write_bytes(b"Obj\x01 cut short")
    expect("ready", harness.source, harness.target("two"))
    assert "metadata cannot be read" in expect("misconfigured", harness.source, harness.target("one"))


def test_it_needs_no_pyarrow(harness):
    harness.deliver("one")
    assert answer_without_arrow(harness.source, harness.target("one")) == "ready"
