"""Keeps how each local run ended, and sends the alert of one that failed. Deployed, Step Functions sees to both."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import ValidationError

from tieout.connectors.locations import join
from tieout.errors import BadInput, TieoutError, as_own_error, suggest
from tieout.pipeline.hosts.history import RunStatus, with_releases
from tieout.pipeline.state import clock
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.ledger import read_ledger
from tieout.pipeline.state.next_command import advice_after
from tieout.pipeline.state.run import Run

_ABORTED = "Aborted"


class _LocalRunStatus(RunStatus):
    execution: str
    command_if_killed: str | None = None


@dataclass
class Ending:
    """Follows one run. `run` is replaced as it goes on, so that a failure is told with all that was known."""

    context: Context
    run: Run
    say: Callable[[str], None]
    started: datetime = field(default_factory=lambda: clock.now())

    def keep(self, **failure: str | None) -> None:
        """Write the run's entry in the history. Failing to is no reason to stop a run, or to hide its own error."""
        context, run = self.context, self.run
        known = run.result.model_dump() | {"cause": run.result.skipped_because, "accepted": run.accept}
        known |= {"started": self.started, "execution": run.execution, "by": run.by, "reason": run.reason}
        known["command_if_killed"] = context.command_after(_ABORTED, run)
        entry = _LocalRunStatus.model_validate(known | failure)
        location = join(context.history, f"{self.started:%Y%m%dT%H%M%S.%f}Z-{run.id}.json")
        try:
            if not read_ledger(context).deployed:  # Such a run is about to be refused.
                context.store.write(location, entry.model_dump_json().encode())
        except TieoutError as error:
            if not failure and run.result.status != "running":
                self.say(f"Warning: this run's end is missing from the history. {error}")

    def fail(self, error: Exception) -> None:
        """Keep the failure, post it to Slack, and note on the error what to type next."""
        shown = as_own_error(error)
        name, cause = type(shown).__name__, str(shown).encode(errors="replace").decode()
        command = self.context.host.commands(self.run).after(name, self.run)
        self.keep(status="failed", error=name, cause=cause, next_command=command)
        self._alert(name, cause, command)
        suggest(error, advice_after(name, has_run=True), command)

    def abort(self) -> None:
        """Say that the run was stopped and what to type next, keep that, and post it to Slack."""
        if read_ledger(self.context).has_recorded(self.run.id):
            return
        cause, command = _stopped(self.context), self.context.host.commands(self.run).after(_ABORTED, self.run)
        self.keep(status="failed", error=_ABORTED, cause=cause, next_command=command)
        try:
            self._alert(_ABORTED, cause, command)
        finally:
            self.say(f"{_ABORTED}: {cause}\n\n{advice_after(_ABORTED, has_run=True)}:\n{command}")

    def _alert(self, error: str, cause: str, command: str) -> None:
        spec = self.context.spec
        # Somebody who tries out a deployed pipeline's file must not wake its channel.
        secrets = [secret for secret in spec.slack_secrets if secret.startswith("env:")]
        if unsent := [*spec.emails, *(secret for secret in spec.slack_secrets if secret not in secrets)]:
            self.say(f"A local run sends no alert to {', '.join(unsent)}.")
        if secrets:
            from tieout.pipeline.hosts.alerts import Alert  # These load boto3, which is slow.
            from tieout.pipeline.hosts.slack import post_to_slack

            known = {"error": error, "cause": cause, "next_command": command, "execution": self.run.execution}
            alert = Alert.model_validate(known | {"pipeline": spec.name, "status": "FAILED"})
            for fault in post_to_slack(alert.about(self.run.result), secrets):
                self.say(f"Warning: {fault}")


def _stopped(context: Context) -> str:
    has_commands = any(step.command for step in context.spec.then)
    half_done = " If a step had begun, it may have applied some changes." if has_commands else ""
    return f"The run was stopped, and not recorded as released.{half_done}"


def local_history(context: Context, count: int) -> list[RunStatus]:
    """The newest runs in a home, newest first."""
    entries = sorted(file.location for file in context.store.list(join(context.history, "")))
    newest = [location for location in reversed(entries) if location.endswith(".json")][:count]
    return with_releases(context, [run for location in newest if (run := _load(context, location))], count)


def _load(context: Context, location: str) -> RunStatus | None:
    if not (stored := context.store.read(location)):
        return None
    try:
        run = _LocalRunStatus.model_validate_json(stored[0])
    except ValidationError:
        raise BadInput(f"{location}: this is not an entry of tieout's history. Delete it.") from None
    known = run.model_dump(include=set(RunStatus.model_fields))
    if run.status == "running" and not context.host.keeps_turn(run.execution, clock.now()):
        was_recorded = read_ledger(context).has_recorded(run.run_id or "")
        aborted = {"status": "failed", "error": _ABORTED, "cause": _stopped(context)}
        known |= {"status": "released"} if was_recorded else aborted | {"next_command": run.command_if_killed}
    return RunStatus.model_validate(known)
