"""Several comparisons in one state machine: whatever goes wrong, the consumer's tables are all of one night."""

import json
import re
from datetime import timedelta
from itertools import count
from string import ascii_lowercase, digits

import pytest

from emulator.calls import Killed, TaskFailed, aws_error
from emulator.cloud import FUNCTION, MACHINE
from emulator.template import new_stack, synthesize
from tests.deploy.plays import compare_as, hide_missing_keys, refused
from tests.support.accesses import needed_for
from tests.support.pipelines import LOADER, NIGHTLY, Consumer, Fault, as_csv, deploy, events_of, march, snapshots
from tests.support.policies import Policies
from tieout.pipeline.spec.model import MOST_COMPARISONS

pytestmark = pytest.mark.long

NAMES = ("prices", "costs")
SHARED = NIGHTLY["compare"] | {"b": "incoming/{name}_{date:%Y%m%d}.csv"}
FEED = NIGHTLY | {
    "check": [NIGHTLY["check"][0] | {"path": "incoming/*_{date:%Y%m%d}.csv", "min_count": 2}],
    "compare_defaults": SHARED,
    "compare": [{"name": name} for name in NAMES],
}


def deliveries():
    return ({"prices": prices, "costs": {f"c{sku}": it for sku, it in prices.items()}} for prices in snapshots())


def deliver(cloud, day, tables):
    for name, rows in tables.items():
        cloud.put(f"incoming/{name}_{day:%Y%m%d}.csv", rows if isinstance(rows, str) else as_csv(rows))


def night(cloud, day, tables):
    cloud.advance(max(cloud.now, march(day)))
    deliver(cloud, march(day), tables)
    return cloud.fire(march(day)).wait()


def test_two_weeks_of_deliveries(cloud):
    deploy(cloud, **FEED)
    consumer, vendor, released = Consumer(cloud), deliveries(), []

    def expect(run, ending, tables=None):
        assert (run.error or run.output["status"]) == ending
        released.extend([tables] if tables else [])
        assert (consumer.tables, len(consumer.applied)) == (released[-1], len(released))

    def ordinary(day):
        expect(night(cloud, day, tables := next(vendor)), "released", tables)

    ordinary(2)
    ordinary(3)

    late = next(vendor)
    cloud.at(march(4, 4, 10), lambda: deliver(cloud, march(4), late))
    expect(night(cloud, 4, {"prices": late["prices"]}), "released", late)

    expect(night(cloud, 5, {"prices": next(vendor)["prices"]}), "DataLate")
    ordinary(6)
    expect(night(cloud, 7, next(vendor) | {"prices": "<html>secret-value"}), "BadInput")
    ordinary(8)

    big_change = next(vendor)
    big_change["costs"] = dict(list(big_change["costs"].items())[:15])
    expect(night(cloud, 9, big_change), "OverLimit")
    expect(cloud.run({"accept": True}), "released", big_change)

    ordinary(10)
    deliver(cloud, march(10), correction := {"costs": released[-1]["costs"] | {"right": 1}})
    expect(cloud.run(), "released", released[-1] | correction)

    consumer.broken = True
    expect(failed := night(cloud, 11, tables := next(vendor)), "DownstreamFailed")
    consumer.broken = False
    expect(failed.redrive(), "released", tables)

    ordinary(12)
    expect(night(cloud, 12, {}), "duplicate")
    skipped_day = next(vendor)
    ordinary(14)
    deliver(cloud, march(13), skipped_day)
    expect(cloud.run({"date": "2026-03-13"}), "held")
    ordinary(15)

    alerts = events_of(cloud, "RunFailed")
    assert [(alert["date"][-2:], alert["error"]) for alert in alerts] == [
        ("05", "DataLate"),
        ("07", "BadInput"),
        ("09", "OverLimit"),
        ("11", "DownstreamFailed"),
    ]
    assert (len(cloud.messages), len(events_of(cloud, "Released"))) == (4, len(released))
    for alert, name in zip(alerts[1:3], NAMES, strict=True):
        assert f"1 of 2 comparisons did not pass.\n- {name}: " in alert["cause"]
        assert re.search('href="https://console[^"]*/(costs)/report.html"', cloud.get(alert["report"]).decode())


@pytest.mark.parametrize(
    ("hooks", "error", "lasting"),
    [("hooks", aws_error("AccessDenied", 403), True), ("after_hooks", Killed(), False)],
    ids=["the write and all after it are refused", "the function dies just after the write"],
)
def test_a_failure_at_each_write_of_a_run(cloud, hooks, error, lasting):
    lean = {"fail_over": {}, "keep": 2, "write": ["in_a_only", "different", "in_b_only"]}
    deploy(cloud, **FEED | {"check": [], "compare_defaults": SHARED | lean})
    consumer, vendor, fault = Consumer(cloud), deliveries(), Fault(error, lasting)
    getattr(cloud, hooks).append(fault)

    def next_night(nth=None):
        cloud.now += timedelta(days=1)
        deliver(cloud, cloud.now, tables := next(vendor))
        before = consumer.tables
        fault.arm(nth)
        run = cloud.fire().wait()
        assert consumer.tables == (tables if "Record the release" in run.states else before)
        return run

    next_night()
    next_night()
    for nth in count(1):
        next_night(nth)
        if not fault.struck:
            break
    assert nth > 40
    assert next_night().output["status"] == "released"
    assert len([key for key in cloud.keys("state/prices/deliveries/") if key.endswith(".csv")]) == 4


def test_a_deployed_pipeline_grows_from_one_comparison(cloud):
    deploy(cloud, **NIGHTLY)
    vendor = deliveries()
    night(cloud, 2, first := next(vendor))
    deploy(cloud, **FEED)
    consumer = Consumer(cloud)
    consumer.tables = {"prices": first["prices"]}
    result = night(cloud, 3, tables := next(vendor)).output
    assert (result["comparisons"]["prices"]["counts"]["in_a_only"], consumer.tables) == (2, tables)


def fail_costs(cloud, error):
    def hook(call):
        if "Compare" in call.params.get("FunctionName", "") and "/costs/" in str(call.params["Payload"]):
            raise error

    cloud.hooks.append(hook)
    return hook


def test_a_redrive_resumes_the_comparison_that_was_cut_off(cloud):
    deploy(cloud, **FEED)
    consumer, tables = Consumer(cloud), next(deliveries())
    hook = fail_costs(cloud, TaskFailed("SourceMisconfigured", "Access was denied."))
    run = night(cloud, 2, tables)
    assert (run.error, consumer.applied, len(cloud.messages)) == ("SourceMisconfigured", [], 1)
    (alert,) = events_of(cloud, "RunFailed")
    assert (alert["cause"], alert["counts"], alert["report"]) == ("Access was denied.", None, None)
    cloud.hooks.remove(hook)
    assert (run.redrive().output["status"], consumer.tables) == ("released", tables)


def test_a_comparison_that_lambda_stops_is_named_and_the_others_finish(cloud):
    deploy(cloud, **FEED)
    fail_costs(cloud, TaskFailed("Runtime.OutOfMemory", "Killed"))
    run = night(cloud, 2, next(deliveries()))
    assert (run.error, cloud.outside[LOADER].inputs) == ("TooLarge", [])
    assert "1 of 2 comparisons did not pass.\n- costs: Lambda stopped the comparison" in run.message


def test_each_comparison_has_its_own_engine(cloud):
    deploy(cloud, **FEED | {"compare": [{"name": "prices", "engine": "spark"}, {"name": "costs"}]})
    consumer, tables, job = Consumer(cloud), next(deliveries()), cloud.deployment.one("AWS::Glue::Job")
    glue = cloud.downstream(job.name, lambda arguments: compare_as(cloud, job, arguments["--tieout_request"]))
    assert (night(cloud, 2, tables).output["status"], consumer.tables) == ("released", tables)
    assert ["/prices/_" in it["--tieout_request"] for it in glue.inputs] == [True]


def test_the_most_tables_fit_the_limits_of_aws(cloud):
    names = [f"{number:02}_".ljust(40, "n") for number in range(MOST_COMPARISONS)]
    sides = {"a": "legacy/export/{date}/{name}.csv", "b": "lake/silver/{name}/", "key": "sku"}
    deploy(cloud, compare_defaults=sides, compare=[{"name": name} for name in names], then=[{"lambda": LOADER}])
    for name in names:
        cloud.put(f"legacy/export/2026-03-02/{name}.csv", as_csv({"a": 1}))
        cloud.put(f"lake/silver/{name}/part-0.csv", as_csv({"a": 1}))
    cloud.hooks.append(lambda call: hide_missing_keys(cloud, call))
    states = []
    cloud.state_hooks.append(lambda _run, _state, given: states.append(len(json.dumps(given))))
    run = cloud.run()

    assert (run.output["counts"]["same"], list(run.output["comparisons"])) == (len(names), names)
    assert [access for call in cloud.calls for access in refused(cloud.deployment, needed_for(call))] == []
    assert max(states) < 256 * 1024 * 0.75  # A real bucket's name is longer.
    assert max(len(str(call.params.get("Payload"))) for call in cloud.calls) < 256 * 1024 * 0.9
    assert len(run.history) < 25_000
    assert len(cloud.deployment.one(MACHINE).properties["DefinitionString"]) < 500_000
    assert len(cloud.deployment.of_type(FUNCTION)) == 3
    for role in cloud.deployment.of_type("AWS::IAM::Role"):
        assert len(json.dumps(Policies(cloud.deployment).of_role(role.arn), separators=",:")) < 10_240


@pytest.mark.parametrize(
    ("tables", "path", "grants", "warnings"),
    [(14, "{name}/*.csv", 28, 0), (36, "silver/{name}/*.csv", 1, 0), (36, "{name}/*.csv", 1, 1)],
)
def test_grants_widen_only_when_they_must_and_never_to_a_whole_bucket_in_silence(tables, path, grants, warnings):
    from tieout_cdk import Pipeline

    stack, names = new_stack(), [f"{start}_table_of_the_old_warehouse" for start in (ascii_lowercase + digits)[:tables]]
    sides = {"a": f"s3://lake/{path}", "b": "b.csv", "key": "id"}
    pipeline = Pipeline(stack, "many", compare_defaults=sides, compare=[{"name": name} for name in names])
    assert len(set(re.findall(r':s3:::lake/([^"]*)"', json.dumps(synthesize(stack))))) == grants
    assert len({it.data for it in pipeline.node.metadata if "warning" in it.type}) == warnings
