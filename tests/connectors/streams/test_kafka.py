import ctypes
from datetime import timedelta

import pytest
from confluent_kafka import KafkaError

from tests.connectors.contract import HOUR, Harness, SyncContract, expect
from tests.connectors.service_contracts import source_of
from tests.connectors.standins.kafka_cluster import Cluster
from tests.connectors.standins.kafka_door import (
    FETCH,
    FIND_COORDINATOR,
    LIST_OFFSETS,
    OFFSET_FETCH,
    Door,
    last_transaction,
)

# The contract's runs were scheduled an hour ago.
BEFORE, AFTER = HOUR + timedelta(minutes=1), HOUR - timedelta(minutes=1)
GROUP = {"task": "loader"}


class KafkaHarness(Harness):
    """A task is a consumer group of the topic `orders`."""

    def __init__(self, cluster):
        self.cluster, self.written = cluster, 0
        cluster.steer("topic_create", "orders", 3, 1)
        self.source = self.source_with()

    def source_with(self, **changes):
        settings = {"type": "kafka", "endpoint": self.cluster.endpoint, "topics": ["orders"], "tls": False}
        return source_of(**settings | changes)

    def target(self, name):
        return {"task": name}

    def hold_back(self, name):
        self.cluster.write("orders", 0, 2 * HOUR)
        self.cluster.commit(name, "orders", {0: 0})
        self.written = 1

    def deliver(self, name):
        self.cluster.write("orders", 0, 2 * HOUR)
        self.cluster.commit(name, "orders", {0: self.written + 1})

    def denied(self, name):
        self.cluster.steer("topic_set_error", "orders", KafkaError.TOPIC_AUTHORIZATION_FAILED)
        return self.source

    def at_port(self, port):
        return self.source_with(endpoint=f"127.0.0.1:{port}", timeout="1s")


@pytest.fixture
def cluster():
    with Cluster(brokers=2) as cluster:
        yield cluster


@pytest.fixture
def harness(cluster):
    return KafkaHarness(cluster)


class TestKafka(SyncContract):
    pass


def test_lag_does_not_matter_once_the_unread_records_are_newer_than_the_scheduled_time(harness, cluster):
    cluster.write("orders", 0, BEFORE, AFTER, AFTER)
    cluster.commit("loader", "orders", {0: 0})
    assert "row value" not in expect("not yet", harness.source, GROUP)
    cluster.commit("loader", "orders", {0: 1})
    assert "unread records in 1 of the partitions" in expect("ready", harness.source, GROUP)


def test_the_slowest_partition_of_any_topic_decides_even_if_the_group_has_never_read_it(harness, cluster):
    cluster.steer("topic_create", "refunds", 40, 1)
    cluster.write("orders", 0, BEFORE, AFTER)
    cluster.write("refunds", 39, BEFORE)
    cluster.commit("loader", "orders", {0: 1})
    source = harness.source_with(topics=["orders", "refunds"])
    expect("not yet", source, GROUP)
    cluster.commit("loader", "refunds", {39: 1})
    expect("ready", source, GROUP)


def test_a_quiet_topic_that_has_been_read_to_its_end_has_no_delay(harness):
    harness.deliver("loader")
    assert "caught up" in expect("ready", harness.source, GROUP, max_delay="1s")


def test_a_group_with_no_commit_is_not_ready_even_on_an_empty_topic(harness):
    assert "has committed no offset" in expect("not yet", harness.source, GROUP)


@pytest.mark.parametrize(
    ("state", "ages", "committed", "kind", "seen"),
    [
        ("committed", [BEFORE], 1, "ready", "caught up"),
        ("aborted", [BEFORE], 0, "ready", "caught up"),
        ("open", [BEFORE], 0, "not yet", "unread records"),
        ("open", [AFTER], 0, "ready", "unread records"),
        pytest.param("open", [BEFORE], 1, "ready", "caught up", id="read past the last stable offset"),
        pytest.param("open", [BEFORE, BEFORE], 1, "not yet", "unread records", id="past it, and still behind"),
    ],
    ids=str,
)
def test_markers_and_aborted_records_are_not_lag_but_an_open_transaction_is(state, ages, committed, kind, seen):
    with Cluster() as cluster:
        cluster.steer("topic_create", "orders", 1, 1)
        cluster.steer("set_apiversion", FETCH, 4, 4)
        cluster.steer("set_apiversion", LIST_OFFSETS, 2, 2)
        producer = cluster.producer(**{"transactional.id": "writer"})
        producer.init_transactions(30)
        producer.begin_transaction()
        cluster.write("orders", 0, *ages, producer=producer)
        if state != "open":
            (producer.abort_transaction if state == "aborted" else producer.commit_transaction)(30)
        cluster.commit("loader", "orders", {0: committed})
        with Door(cluster) as door:
            if state != "committed":
                door.rewrites = last_transaction(state)
            note = expect(kind, source_of(type="kafka", endpoint=door.endpoint, topics=["orders"], tls=False), GROUP)
    assert seen in note


@pytest.mark.parametrize("ahead", [6 * HOUR, timedelta(days=20_000_000)], ids=["local time", "microseconds"])
def test_an_unread_record_dated_in_the_future_does_not_show_that_the_group_has_caught_up(harness, cluster, ahead):
    cluster.write("orders", 0, -ahead, BEFORE)
    cluster.commit("loader", "orders", {0: 0})
    assert "dated in the future" in expect("not yet", harness.source, GROUP)


def test_records_that_expired_unread_are_not_taken_as_written(harness, cluster):
    for _ in range(4):
        cluster.write("orders", 0, BEFORE)
    cluster.commit("loader", "orders", {0: 1})
    cluster.steer("partition_delete_records", "orders", 0, ctypes.c_int64(4))
    assert "were deleted before the group read them" in expect("not yet", harness.source, GROUP)


def test_an_offset_past_the_end_of_a_recreated_topic_is_not_caught_up(harness, cluster):
    cluster.write("orders", 0, BEFORE)
    cluster.commit("loader", "orders", {0: 500})
    assert "outside the records" in expect("not yet", harness.source, GROUP)


def test_a_missing_topic_fails_at_once_and_is_not_created(harness):
    for _ in range(2):
        assert 'no topic "order"' in expect("misconfigured", harness.source_with(topics=["order"]), GROUP)


@pytest.mark.parametrize("api_key", [FIND_COORDINATOR, OFFSET_FETCH])
def test_a_denied_group_is_not_a_group_with_no_commit(harness, cluster, api_key):
    harness.deliver("loader")
    cluster.refuse(api_key, KafkaError.GROUP_AUTHORIZATION_FAILED)
    assert "Describe on the group" in expect("misconfigured", harness.source_with(timeout="2s"), GROUP)


def test_describe_without_read_is_denied(harness, cluster):
    harness.hold_back("loader")
    cluster.refuse(FETCH, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    assert "Read on each topic" in expect("misconfigured", harness.source, GROUP)


def test_a_partition_whose_leader_is_down_is_not_skipped(harness, cluster):
    for partition, leader in enumerate((1, 1, 2)):
        cluster.steer("partition_set_leader", "orders", partition, leader)
    cluster.steer("coordinator_set", "group", "loader", 1)
    harness.deliver("loader")
    cluster.steer("broker_set_down", 2)
    expect("unreachable", harness.source_with(timeout="1s"), GROUP)
