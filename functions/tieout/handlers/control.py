"""The control function: runs the step that the event names. It has every step but the checks and the comparison."""

from dataclasses import replace
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import AwareDatetime

from tieout.handlers.entry_point import Json, entry_point, log_run
from tieout.handlers.event import PipelineEvent
from tieout.pipeline.hosts.metrics import put_counts
from tieout.pipeline.hosts.step_functions import StepFunctions, own_message
from tieout.pipeline.state import clock
from tieout.pipeline.state.failures import KeptFailure
from tieout.pipeline.state.run import Run, RunInput
from tieout.pipeline.steps.fail_or_resume import fail_or_resume
from tieout.pipeline.steps.list_inputs import list_inputs
from tieout.pipeline.steps.publish import publish
from tieout.pipeline.steps.record import record
from tieout.pipeline.steps.spark import collect
from tieout.pipeline.steps.start import start
from tieout.pipeline.steps.sum_up import note_failure, sum_up
from tieout.pipeline.steps.take_turn import take_turn

_STEPS = {"take_turn": take_turn, "list_inputs": list_inputs, "record": record}
# No new copy starts with less time left than this, so that those under way can finish.
_SPARE_MILLISECONDS = 300_000


class StartEvent(PipelineEvent):
    input: Any
    execution: str
    started: AwareDatetime | None = None
    entry: str = ""

    @property
    def given(self) -> RunInput:
        """The run's input, validated. A Check or Compare with no date or time in it runs for the execution's start."""
        if not self.standalone:
            return RunInput.parse(self.input, "The execution's input")
        # The input is that of the user's own state machine, so other keys are ignored, not refused.
        own = self.input if isinstance(self.input, dict) else {}
        wanted = {key: own[key] for key in ("scheduled_time", "date", "accept") if key in own}
        if not {"scheduled_time", "date"} & set(wanted):
            wanted["scheduled_time"] = self.started or clock.now()
        return RunInput.parse(wanted, "The execution's input")


@entry_point
def handler(event: Json, function: LambdaContext) -> Json:
    run = _step(event, function)
    log_run(run, f"Finished {event['step']}")
    return run.model_dump(mode="json")


def _step(event: Json, function: LambdaContext) -> Run:
    if event["step"] == "start":
        first = StartEvent.model_validate(event)
        return start(first.context, first.given, execution=first.execution, now=clock.now(), entry=first.entry)
    run = Run.model_validate(event["run"])
    context = PipelineEvent.model_validate(event).context.narrowed_to(run.comparison)
    # Executions from an older definition pass neither `redrives` nor `until_done`.
    redrives = event.get("redrives")
    if event["step"] == "publish":
        if event.get("until_done"):
            context = replace(
                context, out_of_time=lambda: function.get_remaining_time_in_millis() < _SPARE_MILLISECONDS
            )
        return publish(context, run).with_turn(redrives=redrives)
    if event["step"] == "fail_or_resume":
        redriven = (
            StepFunctions().redriven_since_last_step(run.execution)
            if redrives is None
            else redrives != run.turn.redrives
        )
        run = fail_or_resume(context, run, event["failed_step"], event["error"], redriven=redriven)
        return run.with_turn(redrives=redrives)
    if event["step"] == "note_failure":
        return note_failure(context, run, KeptFailure(error=event["error"], cause=own_message(event["cause"])))
    if event["step"] in ("collect", "sum_up"):
        run = collect(run) if event["step"] == "collect" else sum_up(context, run)
        put_counts(run)
        return run
    return _STEPS[event["step"]](context, run)
