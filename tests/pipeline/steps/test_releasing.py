"""Comparing two paths, publishing the outputs and starting the steps."""

import json

import pytest

from emulator.calls import Killed
from emulator.template import ACCOUNT, REGION
from tests.engine.spark.conftest import OneProcessCluster
from tests.support.pipelines import LOADER, as_csv, deploy, events_of, four_counts, march, prices_in
from tieout.pipeline.steps.spark import run_request

pytestmark = pytest.mark.long

OLD, NEW = {"gone": 1, "same": 2, "moved": 3}, {"same": 2, "moved": 4, "new": 5}
PLAIN = {
    "check": [{"path": "b.csv", "max_checks": 1}],
    "compare": {"a": "a.csv", "b": "b.csv", "key": "sku", "fail_over": {"in_a_only": 1}},
    "then": [{"lambda": LOADER}],
}
HERE = f"{REGION}:{ACCOUNT}"
STEPS = {
    LOADER: {"lambda": "load"},
    f"arn:aws:states:{HERE}:stateMachine:next": {"state_machine": "next"},
    "job": {"glue_job": "job"},
    f"arn:aws:sns:{HERE}:news.fifo": {"sns": "news.fifo"},
    f"arn:aws:sqs:{HERE}:work": {"sqs": f"arn:aws:sqs:{HERE}:work"},
}


def ready(cloud, b=None, **props):
    loader = deploy(cloud, **(PLAIN | props))
    cloud.put("a.csv", as_csv(OLD))
    cloud.put("b.csv", as_csv(NEW) if b is None else b)
    return loader


def published(cloud):
    return [key.removeprefix("results/prices/") for key in cloud.keys("results/")]


def test_the_four_files_are_written_and_published(cloud):
    loader = ready(cloud)
    result = cloud.run().output
    expected = {"in_a_only": {"gone": 1}, "same": {"same": 2}, "different": {"moved": 4}, "in_b_only": {"new": 5}}
    assert {name: prices_in(cloud, location) for name, location in result["outputs"].items()} == expected
    for name, rows in expected.items():
        assert prices_in(cloud, f"results/prices/{name}/run_date=2026-03-02/{name}.csv") == rows
    assert result["summary"] == f"s3://{cloud.deployment.bucket}/runs/prices/{result['run_id']}/summary.json"
    assert json.loads(cloud.get(result["summary"]))["counts"] == result["counts"]
    assert cloud.get(result["report"]) == cloud.get("results/prices/report/run_date=2026-03-02/report.html")
    assert loader.inputs == [result]
    assert '"Different":[1.0]' in cloud.logs


def test_no_row_value_reaches_a_log_a_state_or_an_alert(cloud):
    ready(cloud, b="sku,price\nprivate-key,private-price\nprivate-key,2\n")
    rejected = cloud.run()
    cloud.put("b.csv", "sku,price\nprivate-key,private-price,private-extra\n")
    unreadable = cloud.run()
    assert (rejected.error, unreadable.error, len(cloud.messages)) == ("OverLimit", "BadInput", 2)
    assert "private" not in str([cloud.logs, cloud.messages, cloud.events, rejected.history, unreadable.history])


def test_every_kind_of_step_gets_the_result_in_order(cloud):
    ready(cloud, then=list(STEPS.values()))
    order = []
    for target in STEPS:
        cloud.downstream(target, lambda given, target=target: order.append((target, given)))
    result = cloud.run().output
    glue = order[2][1]
    assert [target for target, _ in order] == list(STEPS)
    assert [json.loads(glue["--tieout_result"]) if given is glue else given for _, given in order] == [result] * 5
    (fifo,) = (call.params for call in cloud.calls if call.service == "sns")
    assert (fifo["MessageGroupId"], fifo["MessageDeduplicationId"]) == ("prices", result["run_id"])
    assert [call.service for call in cloud.calls if call.waits] == ["states", "glue"]


def test_a_failed_step_stops_the_rest_and_a_redrive_resumes_at_it(cloud):
    loader = ready(cloud, then=list(STEPS.values()))
    job, queue = cloud.downstream("job", lambda _: 1 / 0), cloud.downstream(list(STEPS)[-1])
    run = cloud.run()
    assert (run.status, queue.inputs, events_of(cloud, "Released")) == ("FAILED", [], [])
    job.action = None
    assert run.redrive().output["status"] == "released"
    assert [len(step.inputs) for step in (loader, job, queue)] == [1, 2, 1]


@pytest.mark.parametrize(
    ("b", "message"),
    [
        (b"sku,price\n\xff\xfe,1\n", "b.csv"),
        (b"skus,price\n1,1\n", 'Did you mean "skus"?'),
        (b"sku,price\n", "allow_empty"),
    ],
)
def test_an_unusable_input_leaves_no_output_and_releases_nothing(cloud, b, message):
    loader = ready(cloud, b=b)
    run = cloud.run()
    assert (run.error, loader.inputs, published(cloud)) == ("BadInput", [], [])
    assert message in run.message
    assert [key.rpartition("/")[2] for key in cloud.keys("runs/")] == ["_request.json"]


def test_an_input_that_changes_after_its_check_needs_a_new_run(cloud):
    loader = ready(cloud)
    cloud.state_hooks.append(lambda run, name, given: name == "Take the turn" and cloud.put("b.csv", as_csv(OLD)))
    run = cloud.run()
    assert (run.error, loader.inputs) == ("BadInput", [])
    assert "changed after its check had passed" in run.message


def test_a_rejected_run_keeps_its_outputs_and_publishes_only_its_verdict(cloud):
    loader = ready(cloud, b=as_csv({"same": 2}))
    run = cloud.run()
    assert (run.error, loader.inputs) == ("OverLimit", [])
    assert published(cloud) == ["report/run_date=2026-03-02/report.html", "summary/run_date=2026-03-02/summary.json"]
    (kept,) = (key for key in cloud.keys("runs/") if key.endswith("in_a_only.csv"))
    assert prices_in(cloud, kept) == {"gone": 1, "moved": 3}
    assert run.redrive().error == "OverLimit"


def test_a_rejected_run_is_never_published_over_an_accepted_one(cloud):
    ready(cloud)
    cloud.run()
    before = {key: cloud.get(key) for key in cloud.keys("results/")}
    cloud.put("b.csv", as_csv({"same": 2}))
    assert cloud.run().error == "OverLimit"
    assert {key: cloud.get(key) for key in cloud.keys("results/")} == before


def test_accept_lets_through_only_what_was_rejected(cloud):
    loader = ready(cloud, b=as_csv({"same": 2}))
    assert cloud.run().error == "OverLimit"
    cloud.put("b.csv", as_csv({"other": 2}))
    assert cloud.run({"accept": True}).error == "BadInput"
    cloud.put("b.csv", as_csv({"same": 2}))
    assert four_counts(cloud.run({"accept": True}).output) == (2, 1, 0, 0)
    assert len(loader.inputs) == 1
    assert cloud.run().error == "OverLimit"


def test_a_rerun_replaces_all_that_was_published_for_its_time(cloud):
    ready(cloud, schedule="cron(0 2,14 * * ? *)")
    cloud.put("results/prices/same/run_date=2026-03-02/run_time=0200Z/same.parquet", "from an earlier setting")
    cloud.fire(march(2, 2)).wait()
    cloud.fire(march(2, 14)).wait()
    assert [key for key in published(cloud) if key.startswith("same/")] == [
        "same/run_date=2026-03-02/run_time=0200Z/same.csv",
        "same/run_date=2026-03-02/run_time=1400Z/same.csv",
    ]


def test_a_function_that_lambda_stops_ends_as_too_large(cloud):
    loader = ready(cloud)

    def kill(call):
        if "CompareFunction" in call.caller.logical_id:
            raise Killed

    cloud.hooks.append(kill)
    run = cloud.run()
    assert (run.error, loader.inputs) == ("TooLarge", [])
    assert 'engine = "spark"' in run.cause


class TestRouting:
    """Where runs go. The job's own code runs here in one process; tests/spark runs it on Spark."""

    @pytest.fixture
    def job(self, cloud, monkeypatch):
        monkeypatch.setattr("tieout.engine.spark.driver.Cluster", OneProcessCluster)
        ready(cloud, compare=PLAIN["compare"] | {"engine": "auto"}, spark={"over": "1KB"})
        name = cloud.deployment.one("AWS::Glue::Job").name
        return cloud.downstream(name, lambda arguments: run_request(arguments["--tieout_request"]))

    def test_small_inputs_stay_in_the_function(self, cloud, job):
        run = cloud.run()
        assert (four_counts(run.output), job.inputs) == ((1, 1, 1, 1), [])
        assert "Compare" in run.states

    def test_large_inputs_go_to_the_job(self, cloud, job):
        cloud.put("b.csv", as_csv(NEW | dict.fromkeys(range(300), 1)))
        run = cloud.run()
        assert (four_counts(run.output), len(job.inputs)) == ((1, 1, 1, 301), 1)
        assert "Compare on Spark" in run.states
        assert "Compare" not in run.states

    def test_a_failure_in_the_job_keeps_its_name(self, cloud, job):
        cloud.put("b.csv", as_csv(dict.fromkeys(range(300), 1)).replace("sku", "id"))
        run = cloud.run()
        assert (run.error, len(job.inputs), cloud.downstream(LOADER).inputs) == ("BadInput", 1, [])
        assert '"sku"' in run.message
