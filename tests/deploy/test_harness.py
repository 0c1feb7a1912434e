"""The harness itself: every other state machine test trusts it."""

import json
import os
from datetime import timedelta

import boto3
import pytest

from emulator.calls import Killed, aws_error
from tieout.pipeline.state import clock

OUTSIDE = "arn:aws:lambda:us-east-1:123456789012:function:outside"


class Missing(Exception):
    pass


def handler(event, context):
    s3, bucket = boto3.client("s3"), os.environ["BUCKET"]
    try:
        found = s3.list_objects_v2(Bucket=bucket, Prefix=event["key"]).get("Contents")
    finally:
        s3.put_object(Bucket=bucket, Key=f"tidied/{os.environ['WHO']}")
    if not found and event["tries"] <= 1:
        raise Missing(f"No {event['key']}")
    return event | {"ready": bool(found), "tries": event["tries"] - 1, "at": f"{clock.now():%H:%M}"}


def poll(name, seconds):
    check = {
        "Type": "Task",
        "Resource": "arn:aws:states:::lambda:invoke",
        "Parameters": {"FunctionName": name, "Payload.$": "$"},
        "OutputPath": "$.Payload",
        "Retry": [{"ErrorEquals": ["Lambda.ServiceException"], "IntervalSeconds": 120}],
        "Next": f"{name}?",
    }
    ready = {"Variable": "$.ready", "BooleanEquals": True, "Next": f"{name} done"}
    states = {
        f"{name} start": {"Type": "Pass", "Parameters": {"key": name, "tries.$": "$.tries"}, "Next": name},
        name: check,
        f"{name}?": {"Type": "Choice", "Choices": [ready], "Default": f"{name} wait"},
        f"{name} wait": {"Type": "Wait", "Seconds": seconds, "Next": name},
        f"{name} done": {"Type": "Succeed"},
    }
    return {"StartAt": f"{name} start", "States": states}


def function(name):
    variables = {"BUCKET": {"Ref": "Bucket"}, "WHO": name}
    properties = {"FunctionName": name, "Handler": f"{__name__}.handler", "Environment": {"Variables": variables}}
    return {"Type": "AWS::Lambda::Function", "Properties": properties}


DEFINITION = {
    "StartAt": "Both",
    "States": {
        "Both": {"Type": "Parallel", "Branches": [poll("a", 300), poll("b", 420)], "Next": "Outside"},
        "Outside": {
            "Type": "Task",
            "Resource": OUTSIDE,
            "Parameters": {"a.$": "$[0].at", "b.$": "$[1].at", "start.$": "$$.Execution.StartTime"},
            "Next": "Job",
        },
        "Job": {
            "Type": "Task",
            "Resource": "arn:aws:states:::glue:startJobRun.sync",
            "Parameters": {"JobName": "job", "Arguments": {"--x": "1"}},
            "End": True,
        },
    },
}
MACHINE = {"DefinitionString": json.dumps(DEFINITION), "RoleArn": "arn:aws:iam::123456789012:role/machine"}
TEMPLATE = {
    "Resources": {
        "Bucket": {"Type": "AWS::S3::Bucket"},
        "A": function("a"),
        "B": function("b"),
        "Machine": {"Type": "AWS::StepFunctions::StateMachine", "Properties": MACHINE},
    }
}


@pytest.fixture(autouse=True)
def deployed(cloud):
    cloud.deploy(TEMPLATE)


def test_parallel_waits_share_one_clock(cloud):
    outside = cloud.downstream(OUTSIDE)
    cloud.at(timedelta(minutes=8), lambda: cloud.put("a", b""))
    cloud.at(timedelta(minutes=9), lambda: cloud.put("b", b""))

    run = cloud.run({"tries": 5})

    assert run.status == "SUCCEEDED", run
    assert outside.inputs == [{"a": "02:10", "b": "02:14", "start": "2026-03-02T02:00:00.000Z"}]
    assert cloud.keys("tidied/") == ["tidied/a", "tidied/b"]
    modified = cloud.client("s3").head_object(Bucket=cloud.deployment.bucket, Key="a")["LastModified"]
    assert modified == run.started + timedelta(minutes=8)


def test_a_redrive_keeps_finished_branches_and_re_enters_the_failed_state(cloud):
    cloud.put("a", b"")
    run = cloud.run({"tries": 2})
    assert (run.status, run.error, run.message) == ("FAILED", "Missing", "No b")
    assert cloud.events[-1]["detail"]["status"] == "FAILED"
    before = len(run.states)

    cloud.put("b", b"")
    job = cloud.downstream("job", lambda arguments: 1 / 0)
    assert run.redrive().error == "States.TaskFailed"
    assert run.states[before:] == ["Both", "b", "b?", "b done", "Outside", "Job"]

    job.action = None
    assert run.redrive().status == "SUCCEEDED"
    assert (len(cloud.outside[OUTSIDE].inputs), job.inputs) == (1, [{"--x": "1"}] * 2)


def test_a_killed_function_cannot_tidy_up(cloud):
    def kill(call):
        if call.operation == "ListObjectsV2":
            raise Killed

    cloud.hooks.append(kill)
    assert cloud.run({"tries": 1}).error == "Sandbox.Timedout"
    assert cloud.keys() == []


def test_retries_take_virtual_time(cloud):
    cloud.put("a", b"")
    cloud.put("b", b"")

    def fail_once(call):
        cloud.hooks.clear()
        raise aws_error("ServiceException")

    cloud.hooks.append(fail_once)
    run = cloud.run({"tries": 1})
    assert (run.status, run.stopped - run.started) == ("SUCCEEDED", timedelta(minutes=2))


def test_one_run_overtakes_another_that_is_held_inside_a_handler(cloud):
    cloud.put("a", b"")
    cloud.put("b", b"")

    def hold(call):
        if call.service == "s3":
            cloud.hooks.clear()
            cloud.sleep(60)

    cloud.hooks.append(hold)
    first, second = cloud.start({"tries": 1}), cloud.start({"tries": 1})
    assert (second.wait().status, first.status) == ("SUCCEEDED", "RUNNING")
    assert first.wait().status == "SUCCEEDED"
    assert [call.params["Key"] for call in cloud.calls if call.operation == "PutObject"][-1] == "tidied/a"
    assert "WHO" not in os.environ


def test_an_aborted_run_stops_checking(cloud):
    run = cloud.start({"tries": 100})
    cloud.advance(timedelta(minutes=6))
    run.abort()
    calls = len(cloud.calls)
    cloud.advance(timedelta(hours=1))
    described = cloud.client("stepfunctions").describe_execution(executionArn=run.arn)
    assert (described["status"], len(cloud.calls)) == ("ABORTED", calls)


def test_history_comes_in_pages_and_in_either_order(cloud):
    run = cloud.run({"tries": 20})
    pages = cloud.client("stepfunctions").get_paginator("get_execution_history")
    newest_first = [page["events"] for page in pages.paginate(executionArn=run.arn, reverseOrder=True)]
    assert len(newest_first[0]) == 100
    assert [event["id"] for page in newest_first for event in page] == list(range(len(run.history), 0, -1))
