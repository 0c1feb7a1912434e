"""Step Functions as a host: reads what an execution's status and history say about its run, and sends events."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import boto3
from pydantic import ValidationError

from tieout.connectors.aws import explained, retrying
from tieout.errors import SourceUnreachable, TieoutError
from tieout.pipeline.spec.compare_table import UNNAMED
from tieout.pipeline.state.next_command import Commands
from tieout.pipeline.state.run import Run

if TYPE_CHECKING:
    from mypy_boto3_stepfunctions import SFNClient
    from mypy_boto3_stepfunctions.type_defs import HistoryEventTypeDef

EVENT_SOURCE = "tieout"
_PAUSES_SECONDS = (0, 1, 3)
_BEFORE_COMMAND = "\nNext: "
_TASK_STARTS = ("LambdaFunctionScheduled", "TaskScheduled")


@dataclass(frozen=True)
class LastState:
    name: str
    """For messages only. Code must not test it, since it holds the user's own names, cut to length."""
    run: Run
    own_call: dict[str, Any] | None
    """The payload of the last task that was started, if that task called one of tieout's functions."""


class StepFunctions:
    deployed = True

    @cached_property
    def client(self) -> "SFNClient":
        return boto3.client("stepfunctions", config=retrying())

    def commands(self, run: Run) -> Commands:
        return Commands.of_execution(run.result.pipeline, run.execution)

    def is_running(self, execution: str) -> bool:
        with explained(execution):
            # The answer is only eventually consistent: one that has just started may not be found at first.
            for pause in _PAUSES_SECONDS:
                time.sleep(pause)
                with suppress(self.client.exceptions.ExecutionDoesNotExist):
                    return self.client.describe_execution(executionArn=execution)["status"] == "RUNNING"
        return False

    def keeps_turn(self, execution: str, renewed: datetime | None) -> bool:
        return self.is_running(execution)

    def began_releasing(self, execution: str) -> bool:
        last = self.last_state(execution)
        return last is not None and last.run.result.status == "released"

    def unrecorded_release(self, execution: str) -> Run | None:
        last = self.last_state(execution)
        # With an older definition or no downstream steps, `done` is never set, so reaching "record" counts too.
        return last.run if last and (last.run.steps.done or (last.own_call or {}).get("step") == "record") else None

    def redriven_since_last_step(self, execution: str) -> bool:
        """Whether a redrive followed the last downstream step. For older definitions, which pass no count."""
        for event in self._newest_first(execution):
            if event["type"] == "ExecutionRedriven":
                return True
            if event["type"] in _TASK_STARTS and _own_call(event) is None:
                break
        return False

    def announce(self, run: Run) -> None:
        put_event("Released", run.result.model_dump_json(), run.execution)

    def last_state(self, execution: str) -> LastState | None:
        """The last state that was entered with the run as its input. None if it did not get past its start."""
        state: tuple[str, Run] | None = None
        task: HistoryEventTypeDef | None = None
        for event in self._newest_first(execution):
            if task is None and event["type"] in _TASK_STARTS:
                task = event
            # Skip the first state (event 2): its input is whatever the caller sent, which could imitate a run.
            if state is None and (entered := event.get("stateEnteredEventDetails")) and event["id"] > 2:
                with suppress(ValidationError):
                    run = Run.model_validate_json(entered.get("input", "{}"))
                    # Several comparisons run at once, so the last to move need not be the one that failed.
                    state = (entered["name"], run) if run.comparison == UNNAMED else None
            if state and task:
                return LastState(*state, _own_call(task))
        return None

    def _newest_first(self, execution: str) -> Iterator["HistoryEventTypeDef"]:
        pages = self.client.get_paginator("get_execution_history").paginate(executionArn=execution, reverseOrder=True)
        with explained(execution), suppress(self.client.exceptions.ExecutionDoesNotExist):
            for page in pages:
                yield from page["events"]


def _own_call(task: "HistoryEventTypeDef") -> dict[str, Any] | None:
    """A task's payload if it called one of tieout's functions, or None for a downstream step."""
    # Only tieout's functions are called by their bare ARN, and such calls have an event type of their own.
    details = task.get("lambdaFunctionScheduledEventDetails")
    return json.loads(details.get("input", "{}")) if details else None


def put_event(kind: str, detail: str, execution: str) -> None:
    machine = execution.rpartition(":")[0].replace(":execution:", ":stateMachine:")
    with explained("EventBridge"):
        reply = boto3.client("events", config=retrying()).put_events(
            Entries=[{"Source": EVENT_SOURCE, "DetailType": kind, "Detail": detail, "Resources": [machine, execution]}]
        )
    if reply["FailedEntryCount"]:
        raise SourceUnreachable(f"EventBridge did not take the {kind} event: {reply['Entries'][0].get('ErrorCode')}.")


def with_next_command(error: TieoutError, run: Run) -> TieoutError:
    """The error with what to type next at its end, for whoever reads the execution in the console."""
    command = StepFunctions().commands(run).after(type(error).__name__, run)
    return type(error)(f"{error}{_BEFORE_COMMAND}{command}")


def own_message(cause: str) -> str:
    """The message in one of tieout's causes, less its command. Lambda wraps it in JSON, and a Fail state does not."""
    try:
        return str(json.loads(cause)["errorMessage"]).rsplit(_BEFORE_COMMAND, 1)[0]
    except (ValueError, KeyError, TypeError):
        return cause
