"""Runs a synthesized stack: its state machines on moto and its real handlers in this process, on a virtual clock."""

import json
import tempfile
import uuid
from collections import defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import cache
from unittest import mock

import boto3

from emulator.calls import Downstream
from emulator.functions import Functions
from emulator.runs import Run
from emulator.tasks import run_task
from emulator.template import ACCOUNT, REGION, Deployment, synthesize
from emulator.timeline import Timeline

MACHINE = "AWS::StepFunctions::StateMachine"
FUNCTION = "AWS::Lambda::Function"


@cache
def _client(service, url):
    return boto3.client(service, endpoint_url=url)


class Cloud:
    """An emulated AWS account with one stack, for the demo and the tests.

    Executions make progress only while the caller is inside `run`, `wait` or `advance`, so the caller can look at
    or change anything between those calls without a race.
    """

    def __init__(self, moto_url, now=datetime(2026, 3, 2, 2, tzinfo=UTC)):
        self.timeline = Timeline(now)
        self.deployment = None
        self.runs = {}
        """Every execution by ARN, however it was started."""
        self.events = []
        """Every EventBridge event: executions' status changes, and those that the stack sent."""
        self.messages = []
        """The parameters of each SNS Publish."""
        self.state_hooks = []
        """Each is called with the run, the name of the state that it enters, and that state's input."""
        self.outside = defaultdict(Downstream)
        self._url = moto_url
        self._suffix = uuid.uuid4().hex[:8]
        self._exit = ExitStack()

    def __enter__(self):
        from emulator import moto_patches

        self._moto = moto_patches
        scratch = self._exit.enter_context(tempfile.TemporaryDirectory(prefix="functions-"))
        self.functions = Functions(scratch, self._deliver)
        self.calls, self.hooks, self.after_hooks = (
            self.functions.calls,
            self.functions.hooks,
            self.functions.after_hooks,
        )
        self.interpreter = self._exit.enter_context(moto_patches.Interpreter(self.timeline, self))
        self._exit.enter_context(self.functions.watching())
        self._exit.enter_context(mock.patch("tieout.pipeline.state.clock.now", lambda: self.now))
        return self

    def __exit__(self, *_):
        self._exit.close()

    def client(self, service):
        return _client(service, self._url)

    def deploy(self, stack):
        """Create the buckets, topics, queues and state machines of a stack or template on moto, or update them."""
        deployment = self.deployment = Deployment(stack if isinstance(stack, dict) else synthesize(stack), self._suffix)
        for bucket in deployment.of_type("AWS::S3::Bucket"):
            self.client("s3").create_bucket(Bucket=bucket.name)
            if versioning := bucket.properties.get("VersioningConfiguration"):
                self.client("s3").put_bucket_versioning(Bucket=bucket.name, VersioningConfiguration=versioning)
        for topic in deployment.of_type("AWS::SNS::Topic"):
            self.client("sns").create_topic(Name=topic.name)
        for queue in deployment.of_type("AWS::SQS::Queue"):
            self.client("sqs").create_queue(QueueName=queue.name)
        for machine in deployment.of_type(MACHINE):
            self._create_machine(machine)
        return deployment

    def _create_machine(self, machine):
        states, properties = self.client("stepfunctions"), machine.properties
        settings = {"definition": properties["DefinitionString"], "roleArn": properties["RoleArn"]}
        tags = [{"key": tag["Key"], "value": tag["Value"]} for tag in properties.get("Tags", [])]
        states.create_state_machine(name=machine.name, tags=tags, **settings)
        states.update_state_machine(stateMachineArn=machine.arn, **settings)
        self._exit.callback(states.delete_state_machine, stateMachineArn=machine.arn)

    # Time

    @property
    def now(self):
        return self.timeline.now

    @now.setter
    def now(self, moment):
        self.timeline.now = moment.astimezone(UTC)

    def at(self, when, action):
        """Call `action` at a time, or after a timedelta."""
        self.timeline.at(self._moment(when), action)

    def advance(self, when):
        self.sleep((self._moment(when) - self.now).total_seconds())

    def sleep(self, seconds):
        """Let virtual time pass. Called from a hook, it delays that handler while other executions go on."""
        with self.functions.set_aside():
            self.timeline.sleep(seconds)

    def _moment(self, when):
        return self.now + when if isinstance(when, timedelta) else when.astimezone(UTC)

    # Files

    def put(self, key, body, bucket=None):
        bucket, key = self._place(key, bucket)
        self.client("s3").put_object(Bucket=bucket, Key=key, Body=body)

    def get(self, key, bucket=None):
        bucket, key = self._place(key, bucket)
        return self.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()

    def keys(self, prefix="", bucket=None):
        bucket, prefix = self._place(prefix, bucket)
        pages = self.client("s3").get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

    def _place(self, key, bucket):
        if key.startswith("s3://"):
            bucket, _, key = key.removeprefix("s3://").partition("/")
        return bucket or self.deployment.bucket, key

    # Running

    def start(self, given=None, name=None, machine=None):
        started = self.client("stepfunctions").start_execution(
            stateMachineArn=self.deployment.one(MACHINE, machine).arn,
            name=name or str(uuid.uuid4()),
            input=json.dumps({} if given is None else given),
        )
        return self.runs[started["executionArn"]]

    def run(self, given=None, name=None, machine=None):
        return self.start(given, name, machine).wait()

    def fire(self, scheduled_time=None, machine=None):
        """Start an execution with the input that the machine's schedule would send."""
        arn = self.deployment.one(MACHINE, machine).arn
        targets = (schedule.properties["Target"] for schedule in self.deployment.of_type("AWS::Scheduler::Schedule"))
        (text,) = (target["Input"] for target in targets if target["Arn"] == arn)
        text = text.replace("<aws.scheduler.scheduled-time>", f"{self._moment(scheduled_time or self.now):%FT%TZ}")
        return self.start(json.loads(text.replace("<aws.scheduler.execution-id>", uuid.uuid4().hex[:16])), None, arn)

    def invoke(self, function, event):
        """Call one function. A failure is raised as TaskFailed."""
        return self.functions.invoke(self.deployment.one(FUNCTION, function), event)

    def downstream(self, target, action=None):
        """Return the stand-in for a step's target, an ARN or a Glue job's name, and have it call `action`."""
        self.outside[target].action = action
        return self.outside[target]

    @property
    def logs(self):
        return self.functions.logs

    # Callbacks from moto_patches.Interpreter

    def on_start(self, execution):
        run = self.runs[execution.exec_arn] = Run(
            self, self.deployment.one(MACHINE, execution.state_machine_arn), execution
        )
        return run

    def on_state(self, run, name, given):
        for hook in self.state_hooks:
            hook(run, name, given)

    def on_task(self, run, service, operation, parameters, waits):
        return run_task(self, run, service, operation, parameters, waits)

    def on_finish(self, run):
        self.emit("aws.states", "Step Functions Execution Status Change", run.status_change(), [run.arn])

    def emit(self, source, detail_type, detail, resources=()):
        """Put an event on the default bus, and invoke the functions of the rules that match it."""
        event = {"version": "0", "id": str(uuid.uuid4()), "detail-type": detail_type, "source": source}
        event |= {"account": ACCOUNT, "time": f"{self.now:%FT%TZ}", "region": REGION}
        event |= {"resources": list(resources), "detail": detail}
        self.events.append(event)
        for rule in self.deployment.of_type("AWS::Events::Rule"):
            pattern = rule.properties.get("EventPattern")
            if pattern and self._moto.event_matches(pattern, event):
                for target in rule.properties.get("Targets", []):
                    self._trigger(target, event)

    def _trigger(self, target, event):
        if any(function.arn == target["Arn"] for function in self.deployment.of_type(FUNCTION)):
            given = json.loads(target["Input"]) if "Input" in target else event
            assert not {"InputPath", "InputTransformer"} & target.keys(), "This harness does not transform events."
            # If the function fails, the error reaches our caller. On AWS it would go unseen.
            self.timeline.spawn(lambda: self.invoke(target["Arn"], given))
        else:
            self.outside[target["Arn"]](event)

    def _deliver(self, call):
        if (call.service, call.operation) == ("sns", "Publish"):
            self.messages.append(call.params)
        if (call.service, call.operation) == ("events", "PutEvents"):
            for entry in call.params["Entries"]:
                detail = json.loads(entry["Detail"]) if isinstance(entry["Detail"], str) else entry["Detail"]
                self.emit(entry["Source"], entry["DetailType"], detail, entry.get("Resources", []))
