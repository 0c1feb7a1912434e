"""`a = "previous"`, duplicate firings and overlapping runs."""

import json
from datetime import timedelta

import pytest

from emulator.calls import aws_error
from tests.support.pipelines import (
    LOADER,
    NIGHTLY,
    Consumer,
    as_csv,
    deliver,
    deploy,
    events_of,
    four_counts,
    march,
    night,
)

pytestmark = pytest.mark.long

FIRST = dict.fromkeys("abcdefghij", 1)
FIXED_NAME = NIGHTLY | {"check": [], "compare": {"a": "previous", "b": "latest.csv", "key": "sku", "on_error": "port"}}


def version(number):
    return FIRST | {"a": number}


@pytest.fixture
def consumer(cloud):
    deploy(cloud, **NIGHTLY)
    return Consumer(cloud)


def test_the_first_run_is_all_new_and_later_ones_outlive_the_vendors_copy(cloud, consumer):
    assert four_counts(night(cloud, 2, FIRST).output) == (0, 0, 0, 10)
    cloud.put("incoming/prices_20260302.csv", "overwritten")
    assert four_counts(night(cloud, 3, version(3)).output) == (0, 9, 1, 0)
    assert consumer.prices == version(3)


def test_a_rerun_repeats_its_result_and_a_resent_file_corrects_it(cloud, consumer):
    night(cloud, 2, FIRST)
    released = night(cloud, 3, version(3) | {"wrong": 1}).output
    deliver(cloud, 3, version(3) | {"wrong": 1})
    assert cloud.run().output["counts"] == released["counts"]
    deliver(cloud, 3, version(3))
    assert four_counts(cloud.run().output) == (1, 10, 0, 0)
    assert four_counts(cloud.run().output) == (1, 10, 0, 0)
    assert consumer.prices == version(3)


def test_an_older_run_is_held_unless_told_to_release(cloud, consumer):
    night(cloud, 2, FIRST)
    night(cloud, 4, version(4))
    deliver(cloud, 3, version(3) | {"b": 3})
    held = cloud.run({"date": "2026-03-03"}).output
    assert (held["status"], four_counts(held), len(consumer.applied)) == ("held", (0, 8, 2, 0), 2)
    assert cloud.keys("results/prices/different/run_date=2026-03-03/")
    assert cloud.run({"date": "2026-03-03", "release": True}).output["status"] == "released"
    cloud.run({"date": "2026-03-04"})
    assert consumer.prices == version(4)


def test_only_the_newest_copies_are_kept_and_a_pruned_one_is_never_a_first_run(cloud, consumer):
    for day in range(2, 7):
        night(cloud, day, version(day))
    copies = [key.rpartition("_")[2] for key in cloud.keys("state/prices/deliveries/") if key.endswith(".csv")]
    assert copies == ["20260304.csv", "20260305.csv", "20260306.csv"]
    run = cloud.run({"date": "2026-03-03"})
    assert run.error == "BadInput"
    assert "pruned" in run.message


def test_under_a_fixed_name_todays_file_is_never_filed_under_an_older_date(cloud):
    deploy(cloud, **FIXED_NAME)
    for day in (2, 3, 5):
        cloud.put("latest.csv", as_csv(FIRST | {f"new{day}": day}))
        night(cloud, day)
    held = cloud.run({"date": "2026-03-03"}).output
    assert (held["status"], cloud.get(held["outputs"]["in_b_only"])) == ("held", b"sku,price\nnew3,3\n")
    assert cloud.run({"date": "2026-03-04"}).error == "BadInput"


def test_an_unreadable_row_is_not_released_as_a_deletion(cloud):
    loader = deploy(cloud, **FIXED_NAME)
    cloud.put("latest.csv", as_csv(FIRST))
    night(cloud, 2)
    cloud.put("latest.csv", as_csv(FIRST).replace("c,1", "c,1,1"))
    assert (night(cloud, 3).error, len(loader.inputs)) == ("OverLimit", 1)
    assert cloud.run({"accept": True}).output["counts"]["error"] == 1
    cloud.put("latest.csv", as_csv(FIRST))
    assert four_counts(night(cloud, 4).output) == (0, 9, 0, 1)


def test_under_a_fixed_name_nor_is_it_filed_under_tomorrow(cloud):
    loader = deploy(cloud, **FIXED_NAME)
    cloud.put("latest.csv", as_csv(FIRST))
    cloud.now = march(2, 12)
    assert (cloud.run({"date": "2026-03-03"}).error, loader.inputs) == ("BadInput", [])


def test_a_replay_can_reach_further_back_than_the_kept_copies(cloud, consumer):
    for day in range(2, 7):
        night(cloud, day, FIRST | {f"new{day}": day})
    consumer.prices = {}
    for day in range(2, 7):
        assert cloud.run({"date": f"2026-03-0{day}", "release": True}).output["status"] == "released"
        assert consumer.prices == FIRST | {f"new{day}": day}


def test_a_second_firing_does_not_repeat_a_step_that_failed_but_a_person_can(cloud, consumer):
    consumer.broken = True
    failed = night(cloud, 2, FIRST)
    consumer.broken = False
    assert night(cloud, 2).output["status"] == "duplicate"
    cloud.now = march(2, 6)
    assert cloud.run(failed.input).output["status"] == "released"


def test_a_step_that_returns_too_much_is_guarded_too(cloud, consumer):
    cloud.downstream(LOADER, lambda _: "x" * 300_000)
    assert night(cloud, 2, FIRST).error == "DownstreamFailed"
    # moto lets States.ALL catch this, and AWS does not.
    step = cloud.deployment.one("AWS::StepFunctions::StateMachine").definition["States"]["Release to load"]
    assert step["Catch"][0]["ErrorEquals"] == ["States.DataLimitExceeded"]


def test_a_date_in_the_future_is_refused(cloud, consumer):
    run = cloud.run({"date": "2062-03-02"})
    assert run.error == "BadInput"
    assert "in the future" in run.message


def test_a_schedule_that_fires_twice_releases_once(cloud, consumer):
    cloud.at(timedelta(minutes=40), lambda: deliver(cloud, 2, FIRST))
    together = [cloud.fire(march(2)), cloud.fire(march(2))]
    assert sorted(run.wait().output["status"] for run in together) == ["duplicate", "released"]
    assert night(cloud, 2).output["status"] == "duplicate"
    assert len(consumer.applied) == len(events_of(cloud, "Released")) == 1


def test_a_firing_that_a_manual_run_overtook_is_a_duplicate(cloud, consumer):
    scheduled = cloud.fire(march(2))
    cloud.advance(timedelta(minutes=10))
    deliver(cloud, 2, FIRST)
    assert cloud.run().output["status"] == "released"
    assert (scheduled.wait().output["status"], len(consumer.applied)) == ("duplicate", 1)


def slow_loader(cloud, seconds):
    waits = [seconds]
    cloud.hooks.append(
        lambda call: "load" in str(call.params.get("FunctionName")) and waits and cloud.sleep(waits.pop())
    )


def two_overlapping_runs(cloud):
    cloud.now = march(3)
    deliver(cloud, 2, FIRST)
    deliver(cloud, 3, version(3))
    slow_loader(cloud, 600)
    first = cloud.start({"date": "2026-03-02"})
    cloud.advance(timedelta(seconds=60))
    return first, cloud.start({"date": "2026-03-03"})


def test_overlapping_runs_take_turns(cloud, consumer):
    first, second = two_overlapping_runs(cloud)
    assert four_counts(second.wait().output) == (0, 9, 1, 0)
    assert "Wait for the other run" in second.states
    assert (first.status, consumer.applied) == ("SUCCEEDED", ["2026-03-02", "2026-03-03"])


def test_a_dead_run_does_not_block_the_next(cloud, consumer):
    first, second = two_overlapping_runs(cloud)
    first.abort()
    assert four_counts(second.wait().output) == (0, 0, 0, 10)
    assert second.stopped - second.started < timedelta(minutes=1)


def test_nor_does_one_from_a_stack_that_has_been_replaced(cloud, consumer):
    turn = {"execution": "arn:aws:states:us-east-1:123456789012:execution:old-prices:1"}
    cloud.put("state/prices/ledger.json", json.dumps({"turn": turn}))
    assert night(cloud, 2, FIRST).output["status"] == "released"
    assert "old-prices" not in str([call.params.get("executionArn") for call in cloud.calls])


def test_a_failed_step_can_be_redriven_until_a_later_run_is_released(cloud, consumer):
    night(cloud, 2, FIRST)
    consumer.broken = True
    third = night(cloud, 3, version(3))
    assert third.error == third.redrive().error == "DownstreamFailed"
    consumer.broken = False
    assert third.redrive().output["status"] == "released"

    consumer.broken = True
    fourth = night(cloud, 4, version(4) | {"b": 4})
    consumer.broken = False
    assert four_counts(night(cloud, 5, version(5) | {"b": 4}).output) == (0, 8, 2, 0)
    assert fourth.redrive().error == "OutOfTurn"
    assert consumer.prices == version(5) | {"b": 4}


def test_a_release_that_could_not_be_recorded_is_recorded_by_the_next_run(cloud, consumer):
    night(cloud, 2, FIRST)

    def outage(call):
        if len(consumer.applied) == 2 and call.service == "s3" and call.writes:
            raise aws_error("InternalError")

    cloud.hooks.append(outage)
    assert night(cloud, 3, FIRST | {"brief": 1}).error == "SourceUnreachable"
    cloud.hooks.clear()
    assert four_counts(night(cloud, 4, FIRST).output) == (1, 10, 0, 0)
    assert consumer.prices == FIRST
