"""The aim of a pipeline: whatever goes wrong, a consumer that applies each released run ends with the vendor's data."""

import json
from datetime import timedelta
from itertools import count

import pytest

from emulator.calls import Killed, aws_error
from tests.support.pipelines import (
    NIGHTLY,
    Consumer,
    Fault,
    as_csv,
    deliver,
    deploy,
    events_of,
    march,
    night,
    snapshots,
)

pytestmark = pytest.mark.long


def test_two_weeks_of_deliveries(cloud):
    deploy(cloud, **NIGHTLY)
    consumer, vendor, seen = Consumer(cloud), snapshots(), []

    def expect(run, ending, prices=None):
        before = len(seen)
        assert (run.error or run.output["status"]) == ending
        if ending == "released":
            seen.append(run.output["date"])
            assert consumer.prices == prices
        assert consumer.applied[before:] == seen[before:]

    def ordinary(day):
        expect(night(cloud, day, prices := next(vendor)), "released", prices)

    ordinary(2)
    ordinary(3)

    late = next(vendor)
    cloud.at(march(4, 4, 10), lambda: deliver(cloud, 4, late))
    expect(night(cloud, 4), "released", late)
    assert cloud.now == march(4, 4, 30)

    missing = next(vendor)
    expect(night(cloud, 5), "DataLate")
    ordinary(6)

    cut_off = as_csv(next(vendor))
    cloud.put("incoming/prices_20260307.csv", cut_off[: cut_off.index("\n", len(cut_off) // 2)])
    expect(night(cloud, 7), "OverLimit")
    ordinary(8)

    big_change = dict(list(next(vendor).items())[:15])
    expect(night(cloud, 9, big_change), "OverLimit")
    expect(cloud.run({"accept": True}), "released", big_change)

    expect(night(cloud, 10, big_change | {"typo": 1}), "released", big_change | {"typo": 1})
    deliver(cloud, 10, resent := big_change | {"right": 1})
    expect(cloud.run(), "released", resent)

    consumer.broken = True
    expect(night(cloud, 11, big_change), "DownstreamFailed")
    consumer.broken = False
    ordinary(12)

    ordinary(13)
    expect(night(cloud, 13), "duplicate")

    expect(night(cloud, 14), "DataLate")
    skipped_day = next(vendor)
    ordinary(15)
    deliver(cloud, 14, skipped_day)
    expect(cloud.run({"date": "2026-03-14"}), "held")
    deliver(cloud, 5, missing)
    expect(cloud.run({"date": "2026-03-05"}), "BadInput")  # Its baseline is long pruned.
    expect(night(cloud, 16, good := next(vendor)), "released", good)

    expect(night(cloud, 17, bad := {"typo": 1}), "OverLimit")
    expect(cloud.run({"accept": True}), "released", bad)
    expect(night(cloud, 18, bad | {"worse": 1}), "released", bad | {"worse": 1})
    undo = {"rollback_to": "2026-03-16", "reason": "the file was bad after all"}
    consumer.broken = True
    expect(failed := cloud.run(undo), "DownstreamFailed")
    consumer.broken = False
    expect(failed.redrive(), "released", good)
    expect(cloud.run(undo), "duplicate")
    expect(night(cloud, 18), "duplicate")
    expect(cloud.run(undo | {"rollback_to": "2026-03-02"}), "BadInput")
    ordinary(19)

    assert [event["date"] for event in events_of(cloud, "Released")] == seen
    alerted = [(alert["date"] and alert["date"][-2:], alert["error"]) for alert in events_of(cloud, "RunFailed")]
    assert alerted == [
        ("05", "DataLate"),
        ("07", "OverLimit"),
        ("09", "OverLimit"),
        ("11", "DownstreamFailed"),
        ("14", "DataLate"),
        ("05", "BadInput"),
        ("17", "OverLimit"),
        ("18", "DownstreamFailed"),
        (None, "BadInput"),
    ]
    assert len(cloud.messages) == len(alerted)


@pytest.mark.parametrize(
    ("hooks", "error", "lasting"),
    [("hooks", aws_error("AccessDenied", 403), True), ("after_hooks", Killed(), False)],
    ids=["the write and all after it are refused", "the function dies just after the write"],
)
@pytest.mark.parametrize("kind", ["night", "rollback"])
def test_a_failure_at_each_write_of_a_run(cloud, hooks, error, lasting, kind):
    deploy(cloud, **NIGHTLY | {"compare": NIGHTLY["compare"] | {"fail_over": {}, "keep": 2}})
    consumer, vendor, fault = Consumer(cloud), snapshots(), Fault(error, lasting)
    getattr(cloud, hooks).append(fault)

    def next_night(nth=None):
        cloud.now += timedelta(days=1)
        cloud.put(f"incoming/prices_{cloud.now:%Y%m%d}.csv", as_csv(prices := next(vendor)))
        return play(cloud.fire, prices, nth)

    def next_rollback(nth):
        """Goes back and forth between the first two nights."""
        day = next(day for day, prices in first_two.items() if prices != consumer.prices)
        play(lambda: cloud.start({"rollback_to": day, "reason": "a test"}), first_two[day], nth)

    def play(start, prices, nth):
        before, applied = dict(consumer.prices), len(consumer.applied)
        fault.arm(nth)
        run = start().wait()
        released = "Record the release" in run.states
        assert (consumer.prices, len(consumer.applied)) == ((prices, applied + 1) if released else (before, applied))
        for key in cloud.keys(f"results/prices/summary/run_date={cloud.now:%F}/"):
            assert all(map(cloud.get, json.loads(cloud.get(key))["outputs"].values()))
        return run

    first_two = {next_night().output["date"]: dict(consumer.prices) for _ in range(2)}
    for nth in count(1):
        (next_night if kind == "night" else next_rollback)(nth)
        if not fault.struck:
            break
    assert nth > 20
    assert next_night().output["status"] == "released"
    assert len([key for key in cloud.keys("state/prices/deliveries/") if key.endswith(".csv")]) == 2
