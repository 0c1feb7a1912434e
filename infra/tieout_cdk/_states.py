"""The states that wait for data, fetch it and compare it, and the functions behind them.

State names are written for the person who reads an execution in the console.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from aws_cdk import Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_stepfunctions as sfn
from aws_cdk import aws_stepfunctions_tasks as tasks
from constructs import Construct

from tieout.errors import BadInput
from tieout.pipeline.hosts.event_limit import RETRIES
from tieout.pipeline.spec.deploy_tables import MEBIBYTE
from tieout.pipeline.spec.model import file_of
from tieout_cdk._glue import SparkJob
from tieout_cdk._grants import Grants
from tieout_cdk._hosting import Hosting, expire_runs, warn_of_idle_setting
from tieout_cdk._settings import SynthSettings, without_tokens
from tieout_cdk._sides import Libraries, libraries_to_fetch, libraries_to_pin, stored_sides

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
_TIMED_OUT = "Sandbox.Timedout"
_LONGEST_NAME = 76
# Lambda shares out processors by memory. This is a little over one, and room for the log of a large lake table.
_READING_MEMORY_MIB = 2048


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
        if settings.spec.compare or not standalone:
            _claim_name(scope, settings.spec.name)
        self.bucket = hosting.home_bucket(scope) if settings.spec.needs_home or not standalone else None
        self.grants = Grants(settings, self.bucket, hosting.encryption_key)
        self._payload = {
            "pipeline": settings.unmask(settings.spec.to_json()),
            "home": f"s3://{self.bucket.bucket_name if self.bucket else ''}",
            "standalone": standalone,
        }
        for_logs = libraries_to_pin(stored_sides(self._spec))
        self.control_function = self._function(
            "control",
            "starts, publishes and records runs",
            seconds=900 if self._spec.compare else 120,
            memory_mib=_READING_MEMORY_MIB if for_logs.arrow or for_logs.extras else 512,
            libraries=for_logs,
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
        return self._control("Fix the run's date", {"step": "start", **fields})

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

    def wait_for_data(self, skipped: sfn.IChainable | None) -> sfn.Chain:
        """The checks, run in parallel. `skipped` is where a run goes when one with on_late = "skip" gives up."""
        sources = [self._spec.source_of(check) for check in self._spec.check]
        function = self._function(
            "check",
            "looks once for the data",
            seconds=120,
            # A SQLite database is downloaded to be queried.
            disk_mib=self._spec.function.disk // MEBIBYTE if any(map(file_of, sources)) else 512,
            libraries=Libraries(extras=frozenset(source.extra for source in sources if source.extra)),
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

    def compare(self) -> sfn.Chain:
        """The states that fetch and pin the sides, compare them on the chosen engine, and publish the outputs."""
        assert self._spec.compare and self.bucket
        expire_runs(self._scope, self.bucket, self._spec)
        listing = self.control("List the inputs", "list_inputs")
        for_steps = {"redrives.$": REDRIVE_COUNT} if self._spec.uses_previous else {}
        publish = self.control("Check the limits and publish", "publish", until_done=True, **for_steps)
        if self._spec.compare.engine == "arrow":
            listing.next(self._in_function().next(publish))
        elif self._spec.compare.engine == "spark":
            listing.next(self._on_spark().next(publish))
        else:
            if_large = sfn.Condition.boolean_equals("$.plan.spark", True), self._on_spark().next(publish)
            self.ask(listing, "Too large for one function?", if_large).next(self._in_function()).next(publish)
        published = self.ask(publish, "More to copy?", (status_is("running"), publish))
        first = self._fetch().next(listing) if self._spec.fetched_sides else listing
        return sfn.Chain.custom(first.start_state, published.end_states, published)

    def _check_loop(self, function: lambda_.IFunction, index: int) -> sfn.Chain:
        spec = self._spec.check[index]
        target = f"{spec.source} query" if spec.query else spec.target.rstrip("/").rpartition("/")[2]
        what = (spec.name or target or spec.target)[:40]
        payload = self._payload | {"run.$": "$", "index": index}
        look = self._invoke(f"Check {what}", function, payload, [_TIMED_OUT], result_path="$.check")
        loop = self.ask(look, f"Is {what} ready?", self.wait_and_repeat(f"Wait for {what}", "$.check", look))
        return loop.next(sfn.Succeed(**self.named(f"Done with {what}"), output_path="$.check"))

    def _fetch(self) -> sfn.TaskStateBase:
        function = self._function(
            "fetch",
            "copies inputs from other systems",
            seconds=900,
            memory_mib=max(self._spec.function.memory // MEBIBYTE, _READING_MEMORY_MIB),
            disk_mib=self._spec.function.disk // MEBIBYTE,
            libraries=libraries_to_fetch(self._spec),
        )
        self.grants.to_fetch(function)
        task = self._invoke("Fetch", function, self._payload | {"run.$": "$"}, ["SourceUnreachable"])
        return self._fail_if_stopped(
            task,
            "Too large to fetch",
            "Lambda stopped the fetch, for lack of memory or time. Raise memory under [function], which also adds "
            "processors; fetch less, with a narrower path, query or partition; or have the data delivered to S3.",
        )

    def _in_function(self) -> sfn.TaskStateBase:
        function = self._function(
            "compare",
            "compares two datasets",
            seconds=900,
            memory_mib=self._spec.function.memory // MEBIBYTE,
            disk_mib=self._spec.function.disk // MEBIBYTE,
            libraries=Libraries(arrow=True),
        )
        self.grants.to_compare(function)
        task = self._invoke("Compare", function, {"run.$": "$"}, ["SourceUnreachable"])
        return self._fail_if_stopped(
            task,
            "Too large",
            "Lambda stopped the comparison, for lack of memory or time. Raise memory under [function], "
            'which also adds processors, or set engine = "spark" under [compare].',
        )

    def _fail_if_stopped(self, task: sfn.TaskStateBase, name: str, cause: str) -> sfn.TaskStateBase:
        """Have the run fail as TooLarge if Lambda ends the task's function, which then cannot say why."""
        too_large = sfn.Fail(**self.named(name), error="TooLarge", cause=cause)
        task.add_catch(
            too_large, errors=[_TIMED_OUT, "Runtime.OutOfMemory", "Runtime.ExitError"], result_path="$.error"
        )
        return task

    def _on_spark(self) -> sfn.Chain:
        job = SparkJob(self._scope, "SparkJob", self._spec.spark, self._hosting)
        self.grants.to_compare(job.role)
        task = tasks.GlueStartJobRun(
            **self.named("Compare on Spark"),
            glue_job_name=job.job_name,
            arguments=sfn.TaskInput.from_object({"--tieout_request.$": "$.plan.request"}),
            integration_pattern=sfn.IntegrationPattern.RUN_JOB,
            result_path=sfn.JsonPath.DISCARD,
        )
        retry(task, GLUE_FAULTS)
        return task.next(self.control("Read Spark's outcome", "collect"))

    def _function(self, handler: str, purpose: str, **props: Any) -> lambda_.Function:
        return self._hosting.function(self._scope, handler, f"tieout {self._spec.name}: {purpose}", **props)

    def _control(self, name: str, fields: Mapping[str, str | bool]) -> sfn.TaskStateBase:
        # Every step of the control function is safe to repeat, so a timeout is retried too.
        return self._invoke(name, self.control_function, {**self._payload, **fields}, [_TIMED_OUT, "SourceUnreachable"])

    def _invoke(
        self, name: str, function: lambda_.IFunction, payload: dict[str, Any], retry_on: list[str], **props: Any
    ) -> sfn.TaskStateBase:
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
