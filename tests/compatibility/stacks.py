"""Stacks as users have written them. Recordings refer to these by name, so add new ones and leave these as they are."""

import copy
import tempfile
from functools import cache
from pathlib import Path

from aws_cdk import App
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn

from emulator.template import new_stack, synthesize
from tests.compatibility.home import BUCKET
from tests.support.pipelines import LOADER
from tieout_cdk import Check, Compare, Pipeline
from tieout_cdk.__main__ import build

EVERY_PART = """
schedule = "cron(0 2 * * ? *)"
notify = ["oncall@example.com"]
check = [{ path = "in/{date}.csv", until = "06:00", on_late = "skip" }]
compare = { a = "previous", b = "in/{date}.csv", key = "sku", engine = "auto" }
then = [{ lambda = "load" }, { state_machine = "next" }, { glue_job = "job" }, { sns = "news" }, { sqs = "work" }]
vpc = { id = "vpc-1", subnets = ["subnet-1"], security_groups = ["sg-1"], availability_zone = "us-east-1a" }
"""


def _app():
    """What `cdk deploy` makes of a folder of pipeline files."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "prices.toml").write_text(EVERY_PART)
        return build(App(context={"pipelines": folder, "aws:cdk:bundling-stacks": []}))


def _pipeline():
    stack, folder = new_stack(), "incoming/{date}/"
    pipeline = Pipeline(
        stack,
        "prices",
        bucket=s3.Bucket.from_bucket_name(stack, "Home", BUCKET),
        schedule="cron(0 2 * * ? *)",
        check=[
            {"name": "marker", "path": f"{folder}_SUCCESS", "every": "10m", "until": "06:00"},
            {"name": "parts", "path": folder, "min_count": 2, "unchanged_for": "10m", "every": "10m", "until": "06:00"},
        ],
        compare={"a": "previous", "b": folder, "key": "sku", "fail_over": {"in_a_only": "50%"}},
        then=[{"lambda": LOADER}],
    )
    listener = targets.SqsQueue(sqs.Queue(stack, "Listener"))
    pipeline.on_released("Released", listener)
    pipeline.on_failed("Failed", listener)
    return stack


def _own_machine():
    stack = new_stack()
    bucket = s3.Bucket.from_bucket_name(stack, "Home", BUCKET)
    check = Check(stack, "Arrival", bucket=bucket, path="incoming/{date}/", unchanged_for="10m", max_checks=12)
    compare = Compare(stack, "Changes", bucket=bucket, a="incoming/{date-1d}/", b="incoming/{date}/", key="sku")
    sfn.StateMachine(stack, "Machine", definition_body=sfn.DefinitionBody.from_chainable(check.next(compare)))
    return stack


STACKS = {"app": _app, "pipeline": _pipeline, "own machine": _own_machine}


def template(name):
    """A copy of the stack's template under the code that is imported now."""
    return copy.deepcopy(_synthesized(name))


def machine_properties(template):
    (machine,) = (it for it in template["Resources"].values() if it["Type"] == "AWS::StepFunctions::StateMachine")
    return machine["Properties"]


@cache
def _synthesized(name):
    return synthesize(STACKS[name]())
