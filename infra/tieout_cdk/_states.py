"""Makes a construct's states and the functions behind them, and has the states that wait for data.

State names are written for the person who reads an execution in the console.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from aws_cdk import Annotations, Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_stepfunctions as sfn
from aws_cdk import aws_stepfunctions_tasks as tasks
from constructs import Construct

from tieout.errors import BadInput
from tieout.pipeline.hosts.event_limit import RETRIES
from tieout.pipeline.spec.deploy_tables import MEBIBYTE
from tieout.pipeline.spec.model import file_of
from tieout.settings import format_size
from tieout_cdk._grants import Grants
from tieout_cdk._hosting import Hosting, warn_of_idle_setting
from tieout_cdk._settings import SynthSettings, without_tokens
from tieout_cdk._sides import libraries_to_check, libraries_to_control, libraries_to_pin, stored_sides

LAMBDA_FAULTS = [
    "Lambda.AWSLambdaException",
    "Lambda.ClientExecutionTimeoutException",
    "Lambda.SdkClientException",
    "Lambda.ServiceException",
    "Lambda.TooManyRequestsException",
]
# Lambda refuses a call with these before the function's code runs, and they can last for minutes.
_NOT_READY_FAULTS = [
    "Lambda.CodeArtifactUserDeletedException",
    "Lambda.CodeArtifactUserPendingException",
    "Lambda.EC2ThrottledException",
    "Lambda.EC2UnexpectedException",
    "Lambda.ENILimitReachedException",
    "Lambda.ENINotReadyException",
    "Lambda.ResourceConflictException",
    "Lambda.ResourceNotReadyException",
    "Lambda.SubnetIPAddressLimitReachedException",
]
GLUE_FAULTS = ["Glue.ConcurrentRunsExceededException", "Glue.InternalServiceException"]
REDRIVE_COUNT = "$$.Execution.RedriveCount"
TIMED_OUT = "Sandbox.Timedout"
_LONGEST_NAME = 76
_MOST_PAYLOAD_BYTES = 950_000
# Lambda shares out processors by memory. This is a little over one, and room for the log of a large lake table.
READING_MEMORY_MIB = 2048


class _InvokeUnqualified(tasks.LambdaInvoke):
    """A LambdaInvoke that grants only the function's own ARN. cdk-nag would flag the CDK's grant of all versions."""

    def __init__(self, *, lambda_function: lambda_.IFunction, **props: Any) -> None:
        self._arn = lambda_function.function_arn
        super().__init__(lambda_function=lambda_function, **props)

    @property
    def _task_policies(self) -> list[iam.PolicyStatement]:
        return [iam.PolicyStatement(actions=["lambda:InvokeFunction"], resources=[self._arn])]


def status_is(status: str, result_path: str = "$.result") -> sfn.Condition:
    return sfn.Condition.string_equals(f"{result_path}.status", status)


def retry(task: sfn.TaskStateBase, errors: list[str]) -> None:
    task.add_retry(errors=errors, interval=Duration.seconds(10), backoff_rate=3, max_attempts=RETRIES)


def retry_while_waking(task: sfn.TaskStateBase, more_errors: Sequence[str] = ()) -> None:
    """Retry for ten minutes while Lambda prepares a function, as after a deployment or two idle weeks in a VPC."""
    errors = [*_NOT_READY_FAULTS, *more_errors]
    task.add_retry(errors=errors, interval=Duration.minutes(1), backoff_rate=1, max_attempts=10)


def _claim_name(scope: Construct, name: str) -> None:
    stack, marker = Stack.of(scope), f"TieoutName-{name}"
    if stack.node.try_find_child(marker):
        raise BadInput(
            f'{scope.node.path}: the stack already has a pipeline or comparison named "{name}", '
            "and their results would replace each other. Give this one another name."
        )
    Construct(stack, marker)


class States:
    """Builds one construct's states, and creates each function or job along with the first state that calls it."""

    def __init__(self, scope: Construct, settings: SynthSettings, hosting: Hosting, *, standalone: bool) -> None:
        self._scope, self._hosting, self._spec = scope, hosting, settings.spec
        self._prefix = f"{settings.spec.name[:24]}: " if standalone else ""
        self._names: Counter[str] = Counter()
        self._states = Construct(scope, "States")
        for warning in settings.spec.idle_settings():
            warn_of_idle_setting(scope, warning)
        if settings.spec.comparisons or not standalone:
            _claim_name(scope, settings.spec.name)
        self.bucket = hosting.home_bucket(scope) if settings.spec.needs_home or not standalone else None
        warn = partial(Annotations.of(scope).add_warning_v2, "tieout:wideGrant")
        self.grants = Grants(settings, self.bucket, hosting.encryption_key, warn)
        self._origin, self._payload_bytes = settings.origin, 0
        self.payload: dict[str, Any] = {
            "pipeline": settings.unmask(settings.spec.to_json()),
            "home": f"s3://{self.bucket.bucket_name if self.bucket else ''}",
            "standalone": standalone,
        }
        for_logs = libraries_to_pin(stored_sides(self._spec))
        self.control_function = self.function(
            "control",
            "starts, publishes and records runs",
            seconds=900 if self._spec.comparisons else 120,
            memory_mib=READING_MEMORY_MIB if for_logs.arrow or for_logs.extras else 512,
            libraries=libraries_to_control(self._spec),
        )
        self.grants.to_control(self.control_function, keeps_ledger=not standalone)

    def named(self, name: str) -> dict[str, Any]:
        """The arguments that make a state with this name, or with a number added if it is taken."""
        name = (self._prefix + without_tokens(name))[:_LONGEST_NAME]
        self._names[name] += 1
        unique = name if self._names[name] == 1 else f"{name} {self._names[name]}"
        return {"scope": self._states, "id": str(self._names.total()), "state_name": unique}

    def start(self, given: str, **more: str) -> sfn.TaskStateBase:
        fields = {"input.$": given, "execution.$": "$$.Execution.Id"} | {f"{key}.$": path for key, path in more.items()}
        # `tieout start` looks for takes_reasons, since an older stack refuses an input that says who asked and why.
        return self._control("Fix the run's date", {"step": "start", "takes_reasons": True, **fields})

    def control(self, name: str, step: str, **more: str | bool) -> sfn.TaskStateBase:
        return self._control(name, {"step": step, "run.$": "$", **more})

    def set_status(self, name: str, status: str) -> sfn.Pass:
        return sfn.Pass(**self.named(name), result=sfn.Result.from_string(status), result_path="$.result.status")

    def finish(self, name: str) -> sfn.Succeed:
        return sfn.Succeed(**self.named(name), output_path="$.result")

    def ask(self, after: sfn.IChainable, question: str, *cases: tuple[sfn.Condition, sfn.IChainable]) -> sfn.Chain:
        """`after`, then a Choice that sends each case to its state. The chain goes on where no case holds."""
        choice = sfn.Choice(**self.named(question))
        for condition, state in cases:
            choice.when(condition, state)
        sfn.Chain.start(after).next(choice)
        return sfn.Chain.custom(after.start_state, choice.afterwards(include_otherwise=True).end_states[-1:], choice)

    def wait_and_repeat(self, name: str, progress: str, task: sfn.State) -> tuple[sfn.Condition, sfn.IChainable]:
        """A case for `ask`: while the object at the path `progress` is waiting, pause and then repeat `task`."""
        wait = sfn.Wait(**self.named(name), time=sfn.WaitTime.seconds_path(f"{progress}.wait_seconds"))
        return sfn.Condition.boolean_equals(f"{progress}.waiting", True), wait.next(task)

    def unless_day_off(self, start: sfn.IChainable, skipped: Callable[[], sfn.IChainable]) -> sfn.Chain:
        """`start`, after which a run goes to the state that `skipped` makes if the calendar has ruled its date out."""
        if not self._spec.skips_days_off:
            return sfn.Chain.start(start)
        return self.ask(start, "Is it a business day?", (status_is("skipped"), skipped()))

    def wait_for_data(self, skipped: sfn.IChainable | None) -> sfn.Chain:
        """The checks, run in parallel. `skipped` is where a run goes when one with on_late = "skip" gives up."""
        sources = [self._spec.source_of(check) for check in self._spec.check]
        function = self.function(
            "check",
            "looks once for the data",
            seconds=120,
            # A SQLite database is downloaded to be queried.
            disk_mib=self._spec.function.disk // MEBIBYTE if any(map(file_of, sources)) else 512,
            libraries=libraries_to_check(self._spec),
        )
        self.grants.to_check(function)
        parallel = sfn.Parallel(**self.named("Wait for the data"), result_path="$.checks")
        for index in range(len(self._spec.check)):
            parallel.branch(self._check_loop(function, index))
        if skipped is None:
            return sfn.Chain.start(parallel)
        gave_up = [
            sfn.Condition.boolean_equals(f"$.checks[{index}].skipped", True)
            for index, check in enumerate(self._spec.check)
            if check.on_late == "skip"
        ]
        skip = self.set_status("No: skip this run", "skipped").next(skipped)
        return self.ask(parallel, "Did it all arrive?", (sfn.Condition.or_(*gave_up), skip))

    def _check_loop(self, function: lambda_.IFunction, index: int) -> sfn.Chain:
        spec = self._spec.check[index]
        target = f"{spec.source} query" if spec.query else spec.target.rstrip("/").rpartition("/")[2]
        what = (spec.name or target or spec.target)[:40]
        payload = self.payload | {"run.$": "$", "index": index}
        look = self.invoke(f"Check {what}", function, payload, [TIMED_OUT], result_path="$.check")
        loop = self.ask(look, f"Is {what} ready?", self.wait_and_repeat(f"Wait for {what}", "$.check", look))
        return loop.next(sfn.Succeed(**self.named(f"Done with {what}"), output_path="$.check"))

    def function(self, handler: str, purpose: str, **props: Any) -> lambda_.Function:
        return self._hosting.function(self._scope, handler, f"tieout {self._spec.name}: {purpose}", **props)

    def _control(self, name: str, fields: Mapping[str, str | bool]) -> sfn.TaskStateBase:
        # Every step of the control function is safe to repeat, so a timeout is retried too.
        return self.invoke(name, self.control_function, {**self.payload, **fields}, [TIMED_OUT, "SourceUnreachable"])

    def invoke(
        self, name: str, function: lambda_.IFunction, payload: dict[str, Any], retry_on: list[str], **props: Any
    ) -> sfn.TaskStateBase:
        self._payload_bytes += len(json.dumps(json.dumps(payload)))  # As the template holds it.
        if self._payload_bytes > _MOST_PAYLOAD_BYTES:
            raise BadInput(
                f"{self._origin}: the settings are {format_size(len(self.payload['pipeline']))}, and most states hold "
                "a copy, which passes the 1 MB of a template. Use fewer checks, put long queries in views, or split "
                "the pipeline."
            )
        task = _InvokeUnqualified(
            **self.named(name),
            lambda_function=function,
            payload=sfn.TaskInput.from_object(payload),
            payload_response_only=True,
            retry_on_service_exceptions=False,
            **props,
        )
        retry_while_waking(task)
        retry(task, [*LAMBDA_FAULTS, "Lambda.Unknown", *retry_on])
        return task
