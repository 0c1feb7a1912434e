"""Builds and sends the one alert for a run that failed, timed out or was aborted. It holds no row values."""

import shlex
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import boto3
from pydantic import BaseModel

from tieout import errors
from tieout.connectors.aws import explained, retrying
from tieout.pipeline.hosts.step_functions import StepFunctions, own_message, put_event
from tieout.pipeline.state.console import execution_link, file_link

_OWN_ERRORS = {error.__name__ for error in errors.TieoutError.__subclasses__()}
_LONGEST_SUBJECT = 99
_ADVICE = {
    "DataLate": "When the data is there, redrive the execution. It checks once more and carries on.",
    "SourceUnreachable": "When the system answers again, redrive the execution.",
    "SourceMisconfigured": "Fix the access and redrive. If the pipeline file is wrong, deploy a fix and run: {start}",
    "OverLimit": "Read the report. If the changes are real, let them through with: {start} --accept",
    "BadInput": "When the input is fixed, start a new run with: {start}",
    "TooLarge": "Do what the cause says, deploy any change to the pipeline file, and run: {start}",
    "DownstreamFailed": "Fix that step and redrive the execution, before the next run if you can.",
    "OutOfTurn": "The cause says whether to redrive or to run: {start}",
}
_OTHER_ADVICE = "Open the execution to see where it stopped. To start a new run: {start}"


class Alert(BaseModel):
    """What went wrong in a run. It is the detail of the `RunFailed` event, and the source of the SNS message."""

    schema_version: int = 1
    pipeline: str
    status: str
    error: str
    cause: str
    execution: str
    execution_link: str
    run_id: str | None = None
    date: str | None = None
    scheduled_time: datetime | None = None
    counts: dict[str, int] | None = None
    report: str | None = None
    report_link: str | None = None

    @property
    def subject(self) -> str:
        # SNS takes only printable ASCII here.
        text = f"tieout {self.pipeline} {self.date or ''}".strip() + f": {self.error}"
        return "".join(c if " " <= c <= "~" else "?" for c in text)[:_LONGEST_SUBJECT]

    @property
    def message(self) -> str:
        at = ["--at", f"{self.scheduled_time:%Y-%m-%dT%H:%M:%SZ}"] if self.scheduled_time else []
        start = shlex.join(["tieout", "start", self.pipeline, *at])
        counts = ", ".join(f"{name} {count:,}" for name, count in (self.counts or {}).items())
        facts = {"Counts": counts, "Report": self.report_link, "Execution": self.execution_link}
        return "\n\n".join(
            [
                f"{self.error}: {self.cause}",
                _ADVICE.get(self.error, _OTHER_ADVICE).format(start=start),
                "\n".join(f"{label}: {fact}" for label, fact in facts.items() if fact),
            ]
        )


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
    alert = Alert(
        pipeline=pipeline,
        status=status,
        error=error or "Failed",
        cause=cause,
        execution=execution,
        execution_link=execution_link(execution),
    )
    if last is None:
        return alert
    result = last.run.result
    known = result.model_dump(include={"run_id", "scheduled_time", "counts", "report"})
    report_link = file_link(result.report, execution) if result.report else None
    return alert.model_copy(update=known | {"date": result.date.isoformat(), "report_link": report_link})


def send(alert: Alert, topic: str) -> None:
    try:
        with explained(topic):
            boto3.client("sns", config=retrying()).publish(TopicArn=topic, Subject=alert.subject, Message=alert.message)
    finally:
        put_event("RunFailed", alert.model_dump_json(), alert.execution)
