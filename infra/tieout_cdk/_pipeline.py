"""`Pipeline`: a whole state machine, with its schedule and alerts."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self, Unpack

from aws_cdk import Aws, Duration, Stack, TimeZone, Token
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_scheduler as scheduler
from aws_cdk import aws_scheduler_targets as scheduler_targets
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct

from tieout.errors import BadInput, did_you_mean
from tieout.pipeline.hosts.event_limit import history_overflow
from tieout.pipeline.hosts.metrics import COUNT_METRICS, WAIT_METRIC
from tieout.pipeline.hosts.step_functions import EVENT_SOURCE
from tieout.pipeline.spec.file import load_pipeline
from tieout.pipeline.steps.start import SCHEDULE_RETRIES
from tieout_cdk._comparing import ComparingStates
from tieout_cdk._hosting import Hosting
from tieout_cdk._monitoring import Alerts, add_to_dashboard, allow_reporting, metric
from tieout_cdk._nag import acknowledge, acknowledge_wildcards
from tieout_cdk._props import HostingProps, PipelineProps
from tieout_cdk._release import as_table, grant_what_tasks_omit, release_task
from tieout_cdk._settings import SynthSettings, default_name
from tieout_cdk._states import REDRIVE_COUNT, States, status_is

_LONGEST_MACHINE_NAME = 80


class Pipeline(Construct):
    """A deployed pipeline, from a file's keys. `then` may also hold functions, state machines, topics and queues."""

    bucket: s3.IBucket
    state_machine: sfn.StateMachine
    alert_topic: sns.ITopic

    def __init__(self, scope: Construct, id: str, **props: Unpack[PipelineProps]) -> None:
        super().__init__(scope, id)
        values: dict[str, Any] = dict(props)
        origin = values.pop("_origin", self.node.path)
        hosting = Hosting.taken_from(values, self)
        given_steps = values.get("then", [])
        given_steps = list(given_steps) if isinstance(given_steps, Sequence) else [given_steps]
        values["then"] = [as_table(step) for step in given_steps]
        settings = self._settings = SynthSettings({"name": default_name(id)} | values, origin)
        spec = settings.spec
        if advice := history_overflow([spec], takes_turns=True):
            raise BadInput(f"{origin}: {advice}")
        if spec.vpc:
            hosting.use_vpc(self, spec.vpc)

        self._states = States(self, settings, hosting, standalone=False)
        assert self._states.bucket
        self.bucket = self._states.bucket
        # The name is fixed here: the control function's role needs it, and a reference would be a dependency cycle.
        name = self._machine_name()
        executions = f"arn:{Aws.PARTITION}:states:{Aws.REGION}:{Aws.ACCOUNT_ID}:execution:{name}:*"
        reading = ["states:DescribeExecution", "states:GetExecutionHistory"]
        allow_reporting(self._states.control_function, reading, executions)
        self.state_machine = self._machine(name, self._flow(given_steps, hosting), given_steps)
        alerts = Alerts(self, settings, hosting, self.state_machine, executions)
        self._states.grants.to_alert(alerts.function)
        self.alert_topic = alerts.topic
        if spec.schedule:
            self._schedule(spec.schedule, alerts.dead_letters)
        add_to_dashboard(self, spec, self.state_machine)

    @classmethod
    def from_file(cls, scope: Construct, id: str, path: str | PathLike[str], **props: Unpack[HostingProps]) -> Self:
        """A pipeline from a TOML file, named after the file. A `vpc` that is given here replaces the file's."""
        settings: Any = load_pipeline(Path(path)).model_dump(mode="json", exclude_unset=True, by_alias=True)
        return cls(scope, id, **(settings | props | {"_origin": str(path)}))

    def grant_read_outputs(self, grantee: iam.IGrantable) -> None:
        """Lets a downstream step read the files that a run's result names, and those under results/."""
        self._states.grants.to_read_outputs(grantee)

    def on_released(self, id: str, target: events.IRuleTarget) -> events.Rule:
        """Send an event to `target` for every release. The event's detail is the run's result."""
        return self._on("Released", id, target)

    def on_failed(self, id: str, target: events.IRuleTarget) -> events.Rule:
        """Send an event to `target` for every run that failed, timed out or was aborted. Its detail is the alert."""
        return self._on("RunFailed", id, target)

    def metric_wait_time(self) -> cloudwatch.Metric:
        return metric(self, self._settings.spec.name, WAIT_METRIC)

    def metric_rows(self, output: str) -> cloudwatch.Metric:
        """The metric of a run's row count in "in_a_only", "same", "different", "in_b_only" or "error"."""
        if output not in COUNT_METRICS:
            raise BadInput(f'{self.node.path}: there is no output "{output}".{did_you_mean(output, COUNT_METRICS)}')
        return metric(self, self._settings.spec.name, COUNT_METRICS[output])

    def _on(self, kind: str, id: str, target: events.IRuleTarget) -> events.Rule:
        machine = self.state_machine.state_machine_arn
        pattern = events.EventPattern(source=[EVENT_SOURCE], detail_type=[kind], resources=[machine])
        return events.Rule(self, id, event_pattern=pattern, targets=[target])

    def _machine_name(self) -> str:
        stack, name = Stack.of(self), self._settings.spec.name
        # A nested stack's name is not known yet, and may be far too long.
        prefix = stack.node.addr[-12:] if Token.is_unresolved(stack.stack_name) else stack.stack_name
        return f"{prefix[: _LONGEST_MACHINE_NAME - len(name) - 1]}-{name}"

    def _machine(self, name: str, flow: sfn.Chain, given_steps: list[Any]) -> sfn.StateMachine:
        machine = sfn.StateMachine(
            self,
            "StateMachine",
            state_machine_name=name,
            comment=f"tieout pipeline {self._settings.spec.name}",
            definition_body=sfn.DefinitionBody.from_chainable(flow),
            timeout=Duration.seconds(self._settings.spec.timeout.total_seconds()),
        )
        grant_what_tasks_omit(machine, self._settings, given_steps)
        acknowledge(machine, "SF1", "A standard workflow keeps each execution's whole history, and failures alert.")
        acknowledge(machine, "SF2", "The history already times every state, and most of a run is spent waiting.")
        acknowledge_wildcards(machine.role, "They cover the versions and executions of the steps that it starts.")
        return machine

    def _flow(self, given_steps: list[Any], hosting: Hosting) -> sfn.Chain:
        states, spec = self._states, self._settings.spec
        if_duplicate = status_is("duplicate"), states.finish("Duplicate: nothing to do")
        flow = states.unless_day_off(states.start("$"), lambda: states.finish("Day off: nothing to do"))
        flow = states.ask(flow, "Already started for this time?", if_duplicate)
        if spec.check:
            may_skip = any(check.on_late == "skip" for check in spec.check)
            flow = flow.next(states.wait_for_data(states.finish("Skipped: nothing released") if may_skip else None))
        take_turn = states.control("Take the turn", "take_turn")
        if_taken = states.wait_and_repeat("Wait for the other run", "$.turn", take_turn)
        flow = states.ask(flow.next(take_turn), "Is it this run's turn?", if_taken, if_duplicate)
        if spec.comparisons:
            flow = flow.next(ComparingStates(self, states, spec, hosting).chain())
        if spec.uses_previous:
            if_held = status_is("held"), states.finish("Held: nothing released")
            flow = states.ask(flow, "Older than the last release?", if_held)
        for number, given in enumerate(given_steps, 1):
            task = release_task(self, states, self._settings, number, given)
            if spec.uses_previous:
                self._guard_redrive(task, spec.then[number - 1].label)
            flow = flow.next(task)
        return flow.next(states.control("Record the release", "record")).next(states.finish("Released"))

    def _guard_redrive(self, task: sfn.TaskStateBase, label: str) -> None:
        """Send a step's failures to `fail_or_resume`. A redrive then resumes there, and confirms the turn first."""
        fields = {"failed_step": task.state_id, "error.$": "$.error.Error", "redrives.$": REDRIVE_COUNT}
        guard = self._states.control(f"Failed, until redriven: {label}", "fail_or_resume", **fields)
        guard.next(task)
        for error in ("States.DataLimitExceeded", "States.ALL"):  # The second does not cover the first.
            task.add_catch(guard, errors=[error], result_path="$.error")

    def _schedule(self, expression: str, dead_letters: sqs.IQueue) -> None:
        spec = self._settings.spec
        given = {"scheduled_time": scheduler.ContextAttribute.scheduled_time}
        scheduler.Schedule(
            self,
            "Schedule",
            description=f"Starts tieout pipeline {spec.name}",
            schedule=scheduler.ScheduleExpression.expression(expression, TimeZone.of(spec.timezone)),
            target=scheduler_targets.StepFunctionsStartExecution(
                self.state_machine,
                input=scheduler.ScheduleTargetInput.from_object(given),
                dead_letter_queue=dead_letters,
                max_event_age=Duration.seconds(SCHEDULE_RETRIES.total_seconds()),
            ),
        )
