import pytest

from tests.connectors.contract import Run, TableContract, expect
from tests.connectors.service_contracts import (
    ALIBABA,
    REPEATED_HOUR,
    AccessKeyContract,
    CatalogHarness,
    IntegerColumnContract,
    PartitionContract,
    answer_without_arrow,
)
from tests.connectors.standins.maxcompute import MaxCompute


class MaxComputeHarness(CatalogHarness):
    settings = {"type": "maxcompute", "project": "sales", **ALIBABA}
    api_path = "/api"


@pytest.fixture
def harness():
    with MaxCompute() as service:
        yield MaxComputeHarness(service)


class TestMaxCompute(TableContract, PartitionContract, IntegerColumnContract, AccessKeyContract):
    throttled = (403, "QPSExceeded")


@pytest.mark.parametrize(
    ("name", "place"), [("stock", "sales"), ("other.stock", "other"), ("other.raw.stock", "other.raw")]
)
def test_a_table_is_in_the_source_s_project_unless_it_names_one(harness, name, place):
    harness.prefix = place
    harness.create("stock", "ds")
    harness.write("stock", ("1",))
    expect("ready", harness.source, {"table": name, "partition": "ds=1"})


@pytest.mark.parametrize("instant", REPEATED_HOUR)
def test_the_client_s_local_times_become_instants(harness, instant):
    harness.write("prices", ("one", "00"), modified=instant)
    assert Run(harness.source, harness.target("one")).answer().newest_modified == instant


def test_the_service_narrows_the_listing(harness):
    harness.deliver_many()
    expect("not yet", harness.source, harness.keys("prices", "ds=1"))
    assert [request.args.get("partition") for request in harness.service.requests] == [None, "ds='1'"]


@pytest.mark.parametrize("code", ["NoSuchPartition", "NoSuchObject"])
def test_a_listing_that_reports_no_such_partition_is_not_yet_even_on_its_second_page(harness, code):
    keys, _ = harness.deliver_many()
    absent = harness.service.error(404, code)
    harness.service.spoil = lambda request, reply: absent if "marker" in request.args else reply
    expect("not yet", harness.source, keys)


def test_a_table_dropped_during_the_probe_is_not_a_missing_partition(harness):
    harness.service.spoil = lambda request, reply: harness.service.tables.clear() or reply
    expect("misconfigured", harness.source, harness.target("one"))


def test_a_denial_is_known_by_its_number_whatever_the_status(harness):
    denial = harness.service.error(500, "ODPS-0130013: Authorization exception - ")
    harness.service.spoil = lambda request, reply: denial
    assert "NoPermission" in expect("misconfigured", harness.source, harness.target("one"))


def test_the_client_s_own_retries_are_off(harness):
    harness.service.spoil = lambda request, reply: harness.service.error(503, "ServiceUnavailable")
    expect("unreachable", harness.source, harness.target("one"))
    assert len(harness.service.requests) == 1


def test_it_needs_no_pyarrow(harness):
    harness.deliver("one")
    assert answer_without_arrow(harness.source, harness.target("one")) == "ready"
