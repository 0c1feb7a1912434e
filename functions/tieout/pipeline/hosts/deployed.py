"""The commands' client of a deployed pipeline: finds it, starts runs and reports on them."""

import datetime as dt
import json
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass

import boto3
from botocore.exceptions import ClientError
from pydantic import ValidationError

from tieout.connectors.aws import code_of, explained
from tieout.errors import BadInput, did_you_mean
from tieout.pipeline.hosts.alerts import describe_failure
from tieout.pipeline.hosts.history import RunStatus, with_releases
from tieout.pipeline.hosts.step_functions import StepFunctions
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.state import clock
from tieout.pipeline.state.console import execution_link
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.run import Result, RunInput
from tieout.pipeline.steps.start import scheduled_time

_MOST_RUNS = 1000
_POLL_SECONDS = 5


@dataclass(frozen=True)
class DeployedPipeline:
    arn: str
    spec: PipelineSpec
    host: StepFunctions
    home: str
    takes_reasons: bool
    """False for a stack that was deployed before runs could be given a reason, or rolled back."""

    def backfill(self, given: RunInput, last_day: dt.date) -> tuple[list[RunInput], list[str]]:
        """An input for each firing from the given day to the last, oldest first, and why each day off has none."""
        assert given.day
        if given.accept:
            raise BadInput("--accept lets one run through, once you have read its report. Leave out --to.")
        if undated := [it.b for it in self.spec.comparisons if not self.spec.is_dated(it.b)]:
            raise BadInput(
                f"{undated[0].target} has no date in its name, so every day of a range would read the same "
                "file. Put {date} in b, or start single days."
            )
        inputs: list[RunInput] = []
        skipping: dict[str, None] = {}
        for offset in range((last_day - given.day).days + 1):
            firings = self.spec.firings.on(given.day + dt.timedelta(days=offset))
            for firing in firings:
                if day_off := self.spec.why_day_off(firing):
                    skipping[day_off] = None
                else:
                    inputs.append(given.model_copy(update={"day": None, "scheduled_time": firing, "rerun": True}))
            if len(inputs) > _MOST_RUNS:
                raise BadInput(f"That range is more than {_MOST_RUNS:,} runs. Start it in parts.")
        if not inputs and not skipping:
            raise BadInput(f"{self.spec.name} has no firing from {given.day} to {last_day}. Check --date and --to.")
        return inputs, list(skipping)

    def start(self, given: RunInput) -> str:
        if given.reason and not self.takes_reasons:
            raise BadInput(f"{self.spec.name} was deployed by an older tieout, which keeps no reason. Deploy it again.")
        if given.overrides and self.takes_reasons:
            with explained("STS"):
                given = given.model_copy(update={"by": boto3.client("sts").get_caller_identity()["Arn"]})
        local_time = scheduled_time(self.spec, given, clock.now()).astimezone(self.spec.zone)
        title = f"rollback_to_{given.rollback_to}" if given.rollback_to else f"{local_time:%Y-%m-%d_%H%M}"
        with explained(self.arn):
            return self.host.client.start_execution(
                stateMachineArn=self.arn,
                name=f"{title}_{uuid.uuid4().hex[:8]}",
                input=given.model_dump_json(by_alias=True, exclude_defaults=True),
            )["executionArn"]

    def wait_for(self, execution: str) -> RunStatus:
        while self.host.is_running(execution):
            time.sleep(_POLL_SECONDS)
        return self._status(execution)

    def recent(self, count: int) -> list[RunStatus]:
        with explained(self.arn):
            listed = self.host.client.list_executions(stateMachineArn=self.arn, maxResults=count)["executions"]
        return [self._status(execution["executionArn"]) for execution in listed]

    def history(self, count: int) -> list[RunStatus]:
        return with_releases(Context(self.spec, self.home, self.host), self.recent(count), count)

    def _status(self, execution: str) -> RunStatus:
        with explained(execution):
            found = self.host.client.describe_execution(executionArn=execution)
        if found["status"] == "SUCCEEDED":
            known = Result.model_validate_json(found["output"]).model_dump()
            known["cause"] = known.get("skipped_because")
        elif found["status"] == "RUNNING":
            last = self.host.last_state(execution)
            known = (last.run.result.model_dump() if last else {}) | {"status": "running"}
        else:
            known = describe_failure(self.spec.name, found).model_dump() | {"status": "failed"}
        with suppress(ValidationError):
            given = RunInput.model_validate_json(found.get("input") or "{}")
            known |= {"accepted": given.accept, "by": given.by, "reason": given.reason}
        known |= {"started": found["startDate"], "execution_link": execution_link(execution)}
        return RunStatus.model_validate(known)


def find_pipeline(name: str, stack: str | None) -> DeployedPipeline:
    """Find a pipeline's state machine by its name, STACK-PIPELINE, and read the settings from its first state."""
    host = StepFunctions()
    with explained("Step Functions"):
        pages = host.client.get_paginator("list_state_machines").paginate()
        machines = {machine["name"]: machine["stateMachineArn"] for page in pages for machine in page["stateMachines"]}
        found = {
            machine.removesuffix(f"-{name}"): pipeline
            for machine, arn in machines.items()
            if machine.endswith(f"-{name}") and (pipeline := _pipeline_at(host, arn)) and pipeline.spec.name == name
        }
    if stack is not None:
        found = {owner: pipeline for owner, pipeline in found.items() if owner == stack}
    if len(found) > 1:
        raise BadInput(f'Several stacks have a pipeline "{name}". Choose with --stack: {", ".join(sorted(found))}.')
    if not found:
        hint = did_you_mean(name, {machine.partition("-")[2] for machine in machines} - {name})
        where = f"{f'stack {stack} in ' if stack else ''}{host.client.meta.region_name}"
        raise BadInput(
            f'There is no pipeline "{name}" in {where}.{hint or " Check the name, the account and your permissions."}'
        )
    return next(iter(found.values()))


def _pipeline_at(host: StepFunctions, arn: str) -> DeployedPipeline | None:
    """The pipeline that a state machine's definition describes. None if it is not tieout's, or may not be read."""
    try:
        definition = json.loads(host.client.describe_state_machine(stateMachineArn=arn)["definition"])
    except ClientError as error:
        if code_of(error) == "AccessDeniedException":  # Someone else's machine, with a similar name.
            return None
        raise
    match definition["States"][definition["StartAt"]]:
        case {"Parameters": {"pipeline": str(settings), "home": str(home), "step": "start", **others}}:
            spec = PipelineSpec.parse(json.loads(settings), arn)
            return DeployedPipeline(arn, spec, host, home, takes_reasons="takes_reasons" in others)
    return None
