import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.connectors.contract import SyncContract, expect
from tests.connectors.service_contracts import ALIBABA, AccessKeyContract, ServiceHarness
from tests.connectors.standins.openapi import DataWorks, Job
from tieout.checks.poll import probe_once
from tieout.checks.spec import CheckSpec

TASK = "11588"
SCHEDULED = datetime(2026, 3, 2, 2, tzinfo=UTC)


class DataWorksHarness(ServiceHarness):
    settings = {"type": "dataworks", **ALIBABA}

    def target(self, name):
        return {"task": TASK}

    def deliver(self, name, delay=10, **job):
        self.service.jobs[TASK] = Job({int(time.time()): delay}, **job)

    def hold_back(self, name):
        self.deliver(name, delay=7200)

    def deliver_for_several_requests(self):
        self.deliver("one")
        return self.target("one")


@pytest.fixture
def harness():
    with DataWorks() as service:
        yield DataWorksHarness(service)


class TestDataWorks(SyncContract, AccessKeyContract):
    pass


@pytest.mark.parametrize(
    ("delays", "condition", "kind"),
    [
        pytest.param({540: 540}, {}, "ready", id="written exactly up to the scheduled time"),
        pytest.param({540: 541}, {}, "not yet", id="the delay counts back from its sample, not from now"),
        pytest.param({540: 900, 480: 0}, {}, "not yet", id="the newest sample counts, in any order"),
        pytest.param({480: 900, 540: 0}, {}, "ready", id="an earlier backlog is forgotten"),
        pytest.param({540: 59}, {"max_delay": "1m"}, "ready", id="under max_delay"),
        pytest.param({540: 60}, {"max_delay": "1m"}, "not yet", id="at max_delay"),
        pytest.param({299: 0}, {}, "not yet", id="a stale sample"),
        pytest.param({299: 0}, {"max_delay": "1h"}, "not yet", id="a stale sample under max_delay"),
        pytest.param({540: -1}, {}, "not yet", id="a negative delay is no reading"),
        pytest.param({540: None}, {}, "not yet", id="a sample with no value"),
        pytest.param({540: 1.8e15}, {}, "not yet", id="a delay longer than the calendar"),
    ],
)
def test_ten_minutes_after_the_scheduled_time(harness, delays, condition, kind):
    """`delays` is in seconds, by the second after the scheduled time at which each was sampled."""
    harness.service.jobs[TASK] = Job({int(SCHEDULED.timestamp()) + after: delay for after, delay in delays.items()})
    spec = CheckSpec.parse({"task": TASK, "max_checks": 1} | condition)
    now = SCHEDULED + timedelta(minutes=10)
    answer = probe_once(spec, harness.source, scheduled_time=SCHEDULED, now=now, last_released=None)
    assert answer.kind == kind, answer.note


@pytest.mark.parametrize("status", ["Stop", "Stopping", "Failed", "Finished", "Initialized"])
def test_a_task_that_is_not_running_is_not_ready_however_small_its_last_delay(harness, status):
    harness.deliver("one", delay=0, status=status)
    assert f"its status is {status}" in expect("not yet", harness.source, harness.target("one"), max_delay="1h")


@pytest.mark.parametrize(("series", "kind"), [("JobDelay", "ready"), ("delayTime", "ready"), ("speed", "not yet")])
def test_the_series_has_either_documented_name(harness, series, kind):
    harness.deliver("one", series=series)
    expect(kind, harness.source, harness.target("one"))


def test_the_delay_s_unit_is_a_setting(harness):
    harness.deliver("one", delay=90_000)
    assert "1d1h behind" in expect("not yet", harness.source, harness.target("one"))
    assert "1m30s behind" in expect("ready", harness.source_with(delay_unit="ms"), harness.target("one"))


def test_a_batch_task_or_an_unknown_one_is_not_waited_for(harness):
    harness.deliver("one", migration="FullAndOfflineIncremental")
    assert "is a batch task" in expect("misconfigured", harness.source, harness.target("one"))
    expect("misconfigured", harness.source, {"task": 404})


def test_a_denial_that_dataworks_sends_as_a_server_error_fails_at_once(harness):
    denial = harness.service.error(500, "Forbidden.Wkbench.ProjectNoPermission")
    harness.service.spoil = lambda request, reply: denial
    assert "member of the workspace" in expect("misconfigured", harness.source, harness.target("one"))


def test_the_workspace_is_named_to_the_service(harness):
    harness.deliver("one")
    expect("ready", harness.source_with(workspace_id=10000), harness.target("one"))
    assert harness.service.requests[0].args["ProjectId"] == "10000"
