import pytest

from tests.connectors.contract import HOUR, Run, TableContract, expect
from tests.connectors.service_contracts import (
    ALIBABA,
    AccessKeyContract,
    CatalogHarness,
    IntegerColumnContract,
    PartitionContract,
)
from tests.connectors.standins.openapi import Dlf
from tests.connectors.standins.server import json_reply


class DlfHarness(CatalogHarness):
    settings = {"type": "dlf", "catalog_id": "clg-paimon-1", **ALIBABA}
    prefix = "clg-paimon-1.sales"


@pytest.fixture
def harness():
    with Dlf() as service:
        yield DlfHarness(service)


class TestDlf(TableContract, PartitionContract, IntegerColumnContract, AccessKeyContract):
    pass


def test_a_partition_on_the_last_page_is_found(harness):
    harness.deliver_many()
    harness.deliver("one")
    assert ": 1 partition" in expect("ready", harness.source, harness.target("one"))


@pytest.mark.parametrize("nested", [False, True], ids=["type as Paimon has it", "type as the SDK has it"])
@pytest.mark.parametrize(
    ("kind", "held", "present", "absent"),
    [
        ("DATE", "20514", "2026-03-02", "2026-03-03"),
        ("DATE NOT NULL", "20514", "20260302", "20260301"),
        ("DATE", "2026-03-02", "2026-03-02", "2026-03-03"),
        ("DATE", "20514", "20514", "20515"),
        ("DATE", "__DEFAULT_PARTITION__", "__DEFAULT_PARTITION__", "2026-03-02"),
        ("INT NOT NULL", "6", "06", "60"),
        ("TIMESTAMP(3)", "2026-03-02T06:00", "2026-03-02 06:00:00", "2026-03-02 06:00:01"),
        ("BOOLEAN", "true", "True", "false"),
        ("STRING", "20514", "20514", "2026-03-02"),
    ],
)
def test_values_are_compared_by_their_column_s_type(harness, nested, kind, held, present, absent):
    harness.service.nests_types = nested
    harness.create_typed("typed", part=kind)
    harness.write("typed", (held,))
    expect("ready", harness.source, harness.keys("typed", {"part": present}))
    expect("not yet", harness.source, harness.keys("typed", {"part": absent}))


@pytest.mark.parametrize(("kind", "example"), [("DATE", "2026-03-02"), ("BIGINT", "7")])
def test_a_value_that_no_partition_could_have_is_not_waited_for(harness, kind, example):
    harness.create_typed("typed", part=kind)
    assert f'like "{example}"' in expect("misconfigured", harness.source, harness.keys("typed", {"part": "2026/03"}))


def test_a_denial_names_the_catalog_s_switch(harness):
    assert "enable.openapi" in expect("misconfigured", harness.denied("one"), harness.target("one"))


def test_json_that_is_not_an_object_is_not_read_as_empty(harness):
    harness.service.spoil = lambda request, reply: json_reply([1]) if request.path.endswith("/partitions") else reply
    assert "Check `endpoint`" in expect("misconfigured", harness.source, harness.target("one"))


def test_a_catalog_s_name_does_not_do_for_its_id(harness):
    assert "`catalog_id`" in expect("misconfigured", harness.source_with(catalog_id="lake"), harness.target("one"))


@pytest.mark.parametrize("hours", [8, -8])
def test_a_writer_on_local_time_neither_shortens_the_wait_nor_adds_hours_to_it(harness, hours):
    harness.service.writer_ahead = hours * HOUR
    harness.deliver("one")
    run = Run(harness.source, harness.target("one") | {"unchanged_for": "30m", "every": "1h"})
    assert run.poll().outcome == "wait"
    assert run.poll(after=HOUR).outcome == "ready"
