"""Builds and sends the one alert for a run that failed, timed out or was aborted. It holds no row values."""

import datetime as dt
from collections.abc import Mapping
from typing import Any, Self

import boto3
from pydantic import BaseModel

from tieout import errors
from tieout.connectors.aws import explained, retrying
from tieout.pipeline.hosts.step_functions import StepFunctions, own_message, put_event
from tieout.pipeline.state.console import execution_link, file_link
from tieout.pipeline.state.next_command import Commands, advice_after
from tieout.pipeline.state.run import Result

_OWN_ERRORS = {error.__name__ for error in errors.TieoutError.__subclasses__()}
_LONGEST_SUBJECT = 99
_REDRIVE_HELPS = {"DataLate", "SourceUnreachable", "DownstreamFailed"}


class Alert(BaseModel):
    """What went wrong in a run. It is the detail of the `RunFailed` event, and the source of the SNS message."""

    schema_version: int = 1
    pipeline: str
    status: str
    error: str
    cause: str
    execution: str
    execution_link: str | None = None
    """None for a local run."""
    next_command: str
    run_id: str | None = None
    date: str | None = None
    scheduled_time: dt.datetime | None = None
    counts: dict[str, int] | None = None
    rolled_back_to: dt.date | None = None
    report: str | None = None
    report_link: str | None = None

    @property
    def subject(self) -> str:
        # SNS takes only printable ASCII here.
        run = f"rollback to {self.rolled_back_to}" if self.rolled_back_to else self.date or ""
        text = f"tieout {self.pipeline} {run}".strip() + f": {self.error}"
        return "".join(c if " " <= c <= "~" else "?" for c in text)[:_LONGEST_SUBJECT]

    @property
    def counts_in_words(self) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in (self.counts or {}).items())

    @property
    def advice(self) -> str:
        """The sentence that leads up to `next_command`."""
        redrive = ", or redrive the execution" if self.execution_link and self.error in _REDRIVE_HELPS else ""
        return f"{advice_after(self.error, has_run=self.run_id is not None)}{redrive}:"

    @property
    def message(self) -> str:
        facts = {"Counts": self.counts_in_words, "Report": self.report_link, "Execution": self.execution_link}
        lines = "\n".join(f"{label}: {fact}" for label, fact in facts.items() if fact)
        return f"{self.error}: {self.cause}\n\n{lines}\n\n{self.advice}\n{self.next_command}"

    def about(self, result: Result) -> Self:
        """The alert with what is known of its run."""
        known = result.model_dump(include={"run_id", "scheduled_time", "counts", "report", "rolled_back_to"})
        return self.model_copy(update=known | {"date": result.date.isoformat()})


def describe_failure(pipeline: str, ended: Mapping[str, Any]) -> Alert:
    """The alert for an execution, as DescribeExecution or its status-change event gives it."""
    execution, status, error = ended["executionArn"], ended["status"], ended.get("error")
    last = StepFunctions().last_state(execution)
    where = f' in "{last.name}"' if last else ""
    in_users_step = last is not None and last.own_call is None and last.run.result.status == "released"
    if status == "FAILED" and error in _OWN_ERRORS and not in_users_step:
        cause = own_message(ended.get("cause") or "")
    elif error == "States.Runtime" and last and last.run.turn.redrives is not None and not last.run.steps.done:
        # A downstream step fails like this, on purpose, when it is redriven without the turn being confirmed.
        error = errors.OutOfTurn.__name__
        cause = (
            f"The run was redriven{where}, where it cannot tell whether a later run has been released, so the step "
            "was not started. Start a new run, unless a later one has been released."
        )
    else:
        # The cause is left out: it is not tieout's, so it may quote rows.
        verb = {"TIMED_OUT": "timed out", "ABORTED": "was stopped"}.get(status, "failed")
        cause = f"The run {verb}{where}."
        error = {"TIMED_OUT": "TimedOut", "ABORTED": "Aborted"}.get(status, error)
    error = error or "Failed"
    alert = Alert(
        pipeline=pipeline,
        status=status,
        error=error,
        cause=cause,
        execution=execution,
        execution_link=execution_link(execution),
        # A step's own error may have any name, and must not be answered with --accept.
        next_command=Commands.of_execution(pipeline, execution).after(
            "" if in_users_step else error, last.run if last else None
        ),
    )
    if last is None:
        return alert
    report = last.run.result.report
    return alert.about(last.run.result).model_copy(update={"report_link": report and file_link(report, execution)})


def send(alert: Alert, topic: str) -> None:
    try:
        publish_to(topic, alert.subject, alert.message)
    finally:
        put_event("RunFailed", alert.model_dump_json(), alert.execution)


def publish_to(topic: str, subject: str, message: str) -> None:
    with explained(topic):
        boto3.client("sns", config=retrying()).publish(TopicArn=topic, Subject=subject, Message=message)
