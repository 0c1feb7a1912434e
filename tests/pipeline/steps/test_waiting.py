"""The check loop, in executions of the synthesized state machine."""

from datetime import timedelta

import pytest

from emulator.calls import aws_error
from tests.support.pipelines import LOADER, deploy, events_of, march

pytestmark = pytest.mark.long

THEN = [{"lambda": LOADER}]
COUNTED = {"check": [{"path": "in/{date}.csv", "every": "10m", "max_checks": 4}], "then": THEN}
UNTIL = {
    "schedule": "cron(0 2 * * ? *)",
    "timezone": "Europe/London",
    "check": [{"path": "in/{date}.csv", "every": "45m", "until": "04:00"}],
    "then": THEN,
}
TWO = {
    "check": [
        {"name": "orders", "path": "in/orders.csv", "every": "10m", "max_checks": 4},
        {"name": "notes", "path": "in/notes.csv", "every": "1m", "max_checks": 2, "on_late": "skip"},
    ],
    "then": THEN,
}
FILE = "in/2026-03-02.csv"


def check_times(cloud):
    times = []
    cloud.state_hooks.append(lambda run, name, given: name.startswith("Check ") and times.append(f"{cloud.now:%H:%M}"))
    return times


def test_ready_at_once(cloud):
    loader, times = deploy(cloud, **COUNTED), check_times(cloud)
    cloud.put(FILE, "x")
    run = cloud.run()
    assert times == ["02:00"]
    assert run.output == {
        "schema_version": 1,
        "pipeline": "prices",
        "run_id": run.output["run_id"],
        "date": "2026-03-02",
        "scheduled_time": "2026-03-02T00:00:00Z",
        "status": "released",
        "counts": None,
        "outputs": None,
        "summary": None,
        "report": None,
    }
    assert loader.inputs == events_of(cloud, "Released") == [run.output]


def test_ready_on_a_later_check(cloud):
    loader, times = deploy(cloud, **COUNTED), check_times(cloud)
    cloud.at(timedelta(minutes=15), lambda: cloud.put(FILE, "x"))
    assert cloud.run().output["status"] == "released"
    assert times == ["02:00", "02:10", "02:20"]
    assert len(loader.inputs) == 1
    assert '"WaitTime":[1200.0]' in cloud.logs


def test_exactly_n_checks_then_data_late_and_a_redrive_checks_once_more(cloud):
    loader, times = deploy(cloud, **COUNTED), check_times(cloud)
    run = cloud.run()
    assert (run.status, run.error) == ("FAILED", "DataLate")
    assert f"{FILE} had not arrived after 4 checks, 10m apart" in run.message
    assert times == ["02:00", "02:10", "02:20", "02:30"]
    assert run.redrive().error == "DataLate"
    assert (len(times), loader.inputs, events_of(cloud, "Released")) == (5, [], [])
    cloud.put(FILE, "x")
    assert run.redrive().output["status"] == "released"
    assert (len(times), len(loader.inputs)) == (6, 1)


def test_the_last_check_falls_on_the_deadline(cloud):
    loader, times = deploy(cloud, **UNTIL), check_times(cloud)
    run = cloud.fire().wait()
    assert times == ["02:00", "02:45", "03:30", "04:00"]
    assert run.error == "DataLate"
    assert "by 04:00 Europe/London (4 checks)" in run.message
    assert loader.inputs == []


@pytest.mark.parametrize("arrived", [True, False])
def test_a_late_start_checks_once(cloud, arrived):
    loader, times = deploy(cloud, **UNTIL), check_times(cloud)
    cloud.now = march(5, 3)
    cloud.put(FILE if arrived else "in/2026-03-05.csv", "x")
    run = cloud.run({"date": "2026-03-02"})
    assert times == ["03:00"]
    assert (run.error, len(loader.inputs)) == ((None, 1) if arrived else ("DataLate", 0))


def test_the_date_stays_put_when_waiting_crosses_midnight(cloud):
    deploy(cloud, **COUNTED)
    cloud.now = march(2, 23, 50)
    cloud.at(march(3, 0, 5), lambda: cloud.put(FILE, "x"))
    assert cloud.run().output["date"] == "2026-03-02"


@pytest.mark.parametrize(
    ("there", "ending"),
    [("orders notes", "released"), ("orders", "skipped"), ("notes", "DataLate"), ("", "DataLate")],
)
def test_two_checks_release_only_together_and_a_skip_hides_no_failure(cloud, there, ending):
    loader = deploy(cloud, **TWO)
    for name in there.split():
        cloud.put(f"in/{name}.csv", "x")
    run = cloud.run()
    assert (run.error or run.output["status"]) == ending
    assert len(loader.inputs) == len(events_of(cloud, "Released")) == (ending == "released")
    assert run.states.count("Check orders") == (1 if "orders" in there else 4)


def test_a_missing_bucket_fails_at_once_even_where_lateness_is_skipped(cloud):
    check = {"path": "s3://no-such-bucket/a.csv", "max_checks": 9, "on_late": "skip"}
    loader, times = deploy(cloud, check=[check], then=THEN), check_times(cloud)
    run = cloud.run()
    assert (run.error, len(times), loader.inputs) == ("SourceMisconfigured", 1, [])
    assert 'there is no bucket "no-such-bucket"' in run.message


@pytest.mark.parametrize(("outage", "error"), [(15, None), (45, "SourceUnreachable")])
def test_an_outage_fails_the_run_only_if_it_outlasts_the_checks(cloud, outage, error):
    deploy(cloud, **COUNTED)
    cloud.put(FILE, "x")

    def down(call):
        if "Check" in call.caller.logical_id and cloud.now < march(2, 2, outage):
            raise aws_error("ServiceUnavailable", 503)

    cloud.hooks.append(down)
    assert cloud.run().error == error


def test_lambdas_own_faults_are_retried_in_every_state(cloud):
    loader, throttled = deploy(cloud, **COUNTED), []
    cloud.put(FILE, "x")

    def throttle_every_other(call):
        if call.operation == "Invoke":
            throttled.append(call)
            if len(throttled) % 2:
                raise aws_error("TooManyRequestsException", 429)

    cloud.hooks.append(throttle_every_other)
    assert cloud.run().output["status"] == "released"
    assert (len(throttled), len(loader.inputs)) == (10, 1)


def test_fresh_keeps_yesterdays_file_from_passing(cloud):
    deploy(cloud, check=[{"path": "in/latest.csv", "fresh": True, "every": "1h", "max_checks": 2}])
    cloud.put("in/latest.csv", "monday")
    assert cloud.run().output["status"] == "released"
    assert cloud.run().output["status"] == "released"
    cloud.now = march(3)
    assert cloud.run().error == "DataLate"
    cloud.put("in/latest.csv", "tuesday")
    assert cloud.run().output["status"] == "released"


def test_runs_that_wait_side_by_side_release_a_fresh_file_once(cloud):
    check = {"path": "in/latest.csv", "fresh": True, "every": "1h", "max_checks": 5}
    loader, runs = deploy(cloud, schedule="cron(0 * * * ? *)", check=[check], then=THEN), []
    for hour in (2, 3, 4):
        cloud.advance(march(2, hour))
        runs.append(cloud.fire())
    cloud.at(march(2, 4, 30), lambda: cloud.put("in/latest.csv", "x"))
    assert sorted(run.wait().output["status"] for run in runs) == ["duplicate", "duplicate", "released"]
    assert len(loader.inputs) == 1


@pytest.mark.parametrize(
    ("function", "error"),
    [
        ("Control", "ResourceNotReadyException"),
        ("Check", "ENINotReadyException"),
        ("Control", "CodeArtifactUserPendingException"),
        ("load", "CodeArtifactUserPendingException"),
        ("load", "SnapStartNotReadyException"),
    ],
)
def test_a_function_is_given_minutes_to_get_ready(cloud, function, error):
    deploy(cloud, **COUNTED)
    cloud.put(FILE, "x")

    def asleep(call):
        if call.operation == "Invoke" and function in call.params["FunctionName"] and cloud.now < march(2, 2, 6):
            raise aws_error(error, 502)

    cloud.hooks.append(asleep)
    assert (cloud.run().output["status"], cloud.now) == ("released", march(2, 2, 6))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"home": "s3://elsewhere"}, 'unknown key "home"'),
        ({"pipeline": {"check": {"path": "other"}}}, 'unknown key "pipeline"'),
        ({"date": "../../other"}, "date"),
        ({"dat": "2026-03-02"}, 'Did you mean "date"?'),
        ({"accept": "false"}, "accept"),
        ({"scheduled_time": "2026-03-02T02:00:00"}, "scheduled_time"),
        ([], "input"),
    ],
)
def test_an_executions_input_can_name_only_a_time(cloud, given, message):
    loader = deploy(cloud, **COUNTED)
    run = cloud.run(given)
    assert (run.error, loader.inputs) == ("BadInput", [])
    assert message in run.message
