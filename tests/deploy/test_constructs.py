"""The constructs as someone else's CDK app uses them."""

import re

import pytest
from aws_cdk import Duration
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn

from emulator.template import Deployment, new_stack, synthesize
from tests.support.pipelines import NIGHTLY, as_csv, deploy, four_counts, march
from tieout.checks.spec import CheckSpec
from tieout.errors import BadInput
from tieout.pipeline.spec.compare_table import CompareSpec
from tieout.pipeline.spec.model import PipelineSpec
from tieout_cdk import Check, Compare, Pipeline
from tieout_cdk._props import CheckProps, CompareProps, PipelineProps


def machine(stack, chain):
    sfn.StateMachine(stack, "Machine", definition_body=sfn.DefinitionBody.from_chainable(chain))
    return stack


def test_checks_and_comparisons_chain_any_number_of_times(cloud):
    stack = new_stack()
    bucket = s3.Bucket(stack, "Data")
    path = f"s3://{bucket.bucket_name}/{{date}}"
    first = Check(stack, "First", path=f"{path}/a.csv", every=Duration.minutes(1), max_checks=2)
    second = Check(stack, "Second", bucket=bucket, path="{date}/b.csv", until="06:00", result_path="$.second")
    sides = {"a": f"{path}/a.csv", "b": "{date}/b.csv", "key": "sku", "bucket": bucket}
    loose = Compare(stack, "Loose", **sides)
    strict = Compare(stack, "Strict", **sides, fail_over={"different": 0}, result_path="$.strict")
    strict.add_catch(sfn.Pass(stack, "Caught"), errors=["OverLimit"])
    cloud.deploy(machine(stack, first.next(second).next(loose).next(strict).next(sfn.Pass(stack, "Load"))))
    cloud.put("2026-03-01/a.csv", as_csv({"x": 1, "y": 1}))
    cloud.put("2026-03-01/b.csv", as_csv({"x": 1, "y": 2}))

    run = cloud.run({"date": "2026-03-01", "mine": [1]})
    assert (run.states[-1], run.output["mine"], run.output["second"]["status"]) == ("Caught", [1], "released")
    assert four_counts(run.output["compare"]) == (0, 1, 1, 0)
    assert cloud.run({"date": "2026-03-01", "accept": True}).states[-1] == "Load"
    late = cloud.run()
    assert (late.error, "Second: Check" in late.states, cloud.keys("state/")) == ("DataLate", False, [])


def test_a_construct_can_be_a_step(cloud):
    stack = new_stack()
    Pipeline(stack, "gate", check={"path": "a.csv", "max_checks": 1}, then=[sqs.Queue(stack, "Work", fifo=True)])
    queue = cloud.downstream(cloud.deploy(stack).one("AWS::SQS::Queue", "Work").arn)
    cloud.put("a.csv", "x")
    run = cloud.run()
    assert queue.inputs == [run.output]
    assert "Release to Work" in run.states


def test_a_pipelines_rules_hear_only_its_own_runs(cloud):
    stack = new_stack()
    for name in ("mine", "other"):
        pipeline = Pipeline(stack, name, check={"path": "a.csv", "max_checks": 1})
    pipeline.on_released("Good", targets.SqsQueue(sqs.Queue(stack, "Good")))
    pipeline.on_failed("Bad", targets.SqsQueue(sqs.Queue(stack, "Bad")))
    deployment = cloud.deploy(stack)
    good, bad = (cloud.downstream(deployment.one("AWS::SQS::Queue", name).arn) for name in ("Good", "Bad"))
    for _ in range(2):
        cloud.run(machine="Test-mine")
        last = cloud.run(machine="Test-other")
        cloud.put("a.csv", "x")
    assert [event["detail"] for event in good.inputs] == [last.output]
    assert [(event["detail"]["pipeline"], event["detail"]["error"]) for event in bad.inputs] == [("other", "DataLate")]


def test_the_machine_may_use_a_topics_key_and_follow_an_aliased_machine():
    stack, here = new_stack(), "us-east-1:123456789012"
    topic = sns.Topic(stack, "News", master_key=kms.Key(stack, "NewsKey"))
    steps = [
        topic,
        {"sns": "t", "kms_key": f"arn:aws:kms:{here}:key/1"},
        {"state_machine": f"arn:aws:states:{here}:stateMachine:m:PROD"},
    ]
    Pipeline(stack, "p", check={"path": "a.csv", "max_checks": 1}, then=steps)
    one = Deployment(synthesize(stack)).one
    statements = one("AWS::IAM::Policy", "StateMachineRole").properties["PolicyDocument"]["Statement"]
    keys = [it["Resource"] for it in statements if "kms:GenerateDataKey" in it["Action"]]
    assert keys == [one("AWS::KMS::Key", "NewsKey").arn, f"arn:aws:kms:{here}:key/1"]
    assert f"arn:aws:states:{here}:execution:m:*" in [it["Resource"] for it in statements]


def test_names_that_look_like_paths_or_templates_stay_text(cloud):
    name = "$.x.$ States.Format('{}') ${a} \"é\\"
    deploy(
        cloud,
        check=[{"name": name, "path": "$.a.csv", "max_checks": 1}] * 2,
        compare={"a": "$.a.csv", "b": "$.a.csv", "key": name},
    )
    cloud.put("$.a.csv", '"' + name.replace('"', '""') + '",v\n1,2\n')
    assert four_counts(cloud.run().output) == (0, 1, 0, 0)


def test_the_schedule_has_its_zone_and_a_watched_dead_letter_queue(cloud):
    deploy(cloud, **NIGHTLY | {"timezone": "Asia/Tokyo", "notify": "oncall@example.com"})
    one = cloud.deployment.one
    schedule, queue, alarm = (
        one(f"AWS::{kind}") for kind in ("Scheduler::Schedule", "SQS::Queue", "CloudWatch::Alarm")
    )
    assert schedule.properties["ScheduleExpression"] == "cron(0 2 * * ? *)"
    assert schedule.properties["ScheduleExpressionTimezone"] == "Asia/Tokyo"
    assert schedule.properties["Target"]["DeadLetterConfig"] == {"Arn": queue.arn}
    assert alarm.properties["Dimensions"] == [{"Name": "QueueName", "Value": queue.name}]
    assert alarm.properties["AlarmActions"] == [one("AWS::SNS::Subscription").properties["TopicArn"]]
    assert all(
        name in one("AWS::CloudWatch::Dashboard").properties["DashboardBody"] for name in ("WaitTime", "InAOnly")
    )
    cloud.put("incoming/prices_20260303.csv", as_csv({"a": 1}))
    assert cloud.fire(march(2, 17)).wait().output["date"] == "2026-03-03"


def test_logical_ids_of_what_holds_state_never_change():
    """A new id would replace the bucket, the executions' history or the subscriptions on a user's next deployment."""
    stack = new_stack()
    Pipeline(stack, "prices", **NIGHTLY)
    template = synthesize(stack)
    kinds = ("AWS::S3::Bucket", "AWS::KMS::Key", "AWS::StepFunctions::StateMachine", "AWS::SNS::Topic")
    ids = [Deployment(template).one(kind).logical_id for kind in kinds]
    assert ids == [
        "TieoutBucket5A683590",
        "TieoutAlertKeyB58413DA",
        "pricesStateMachine2823E781",
        "pricesAlertsTopic78E078CB",
    ]
    assert template["Resources"][ids[0]]["DeletionPolicy"] == "Retain"
    assert {"Prefix": "runs/prices/", "ExpirationInDays": 30}.items() <= next(
        rule
        for rule in template["Resources"][ids[0]]["Properties"]["LifecycleConfiguration"]["Rules"]
        if "ExpirationInDays" in rule
    ).items()


@pytest.mark.parametrize("stop", [{"until": "06:00"}, {"max_checks": 7200}])
def test_a_policy_that_could_overflow_the_history_is_refused_with_the_smallest_interval(stop):
    def build(every, **changes):
        check = {"path": "a.csv", "every": every} | stop | changes
        Pipeline(new_stack(), "p", schedule="cron(0 2 * * ? *)", check=[check, check])

    with pytest.raises(BadInput, match='every = "25s"') as refusal:
        build("2s")
    fewer = re.search(r"max_checks = (\d+)", str(refusal.value))
    build("25s", **({"max_checks": int(fewer[1])} if fewer else {}))
    with pytest.raises(BadInput, match="history"):
        build("24s", **({"max_checks": 600} if fewer else {}))


def test_checks_in_one_state_machine_share_its_history():
    stack = new_stack()
    first, second = (Check(stack, name, path="s3://b/a", every="1m", max_checks=1000) for name in ("One", "Two"))
    with pytest.raises(RuntimeError, match="One, Two are in one state machine"):
        synthesize(machine(stack, first.next(second)))


@pytest.mark.parametrize(
    ("construct", "props", "message"),
    [
        (Check, {"path": "a", "max_check": 1}, 'Did you mean "max_checks"?'),
        (
            Check,
            {"path": "/a", "max_checks": 1, "source": {"type": "ftp", "host": "h", "secret": "env:X"}},
            "local runs",
        ),
        (Compare, {"a": "previous", "b": "b.csv", "key": "id"}, "only Pipeline keeps"),
        (Pipeline, {"check": {"path": "a"}}, "Test/Thing: check #1: say when to stop"),
    ],
)
def test_mistakes_are_refused_at_synth(construct, props, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        construct(new_stack(), "Thing", **props)


def test_two_comparisons_cannot_share_a_name():
    stack, sides = new_stack(), {"a": "a.csv", "b": "b.csv", "key": "id"}
    Pipeline(stack, "prices", compare=sides)
    with pytest.raises(BadInput, match="another name"):
        Compare(stack, "Other", name="prices", **sides)


def test_every_key_of_a_pipeline_file_is_a_typed_argument():
    assert set(PipelineSpec.model_fields) - {"named_comparisons"} <= set(PipelineProps.__annotations__)
    assert set(CheckSpec.model_fields) - set(CheckProps.__annotations__) == {"fresh"}
    assert set(CompareSpec.model_fields) - set(CompareProps.__annotations__) == {"keep", "continues"}


def test_a_query_check_s_states_are_not_named_after_its_sql():
    stack = new_stack()
    source = {"type": "mysql", "host": "erp.example.com", "secret": "erp/reader"}
    check = Check(stack, "Loaded", source=source, query="select 4/2 from loads where day = '{date}'", max_checks=1)
    names = [it.state_id for it in check.node.find_all() if isinstance(it, sfn.State)]
    assert "Loaded: Check source query" in names
    assert not any("loads" in name for name in names)
