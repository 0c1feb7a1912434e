"""Sources that say what a test tells them to, and the check loop on a clock that only pretends to wait."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from tieout.checks.policy import deadline_for
from tieout.checks.poll import CheckState, poll
from tieout.checks.spec import CheckSpec
from tieout.connectors.base import Connector


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


class ScriptedFiles(Connector):
    type: str = "scripted"
    show: Callable

    def list_files(self, pattern, secret):
        return self.show()


class ScriptedTask(Connector):
    type: str = "scripted"
    show: Callable

    def report_progress(self, task, now, secret):
        return self.show()


class Loop:
    """`show(now)` gives the items that are there at that time. Each probe takes `lag`."""

    def __init__(self, show=lambda now: [], *, scheduled, start=None, zone=UTC, lag=timedelta(0), **keys):
        self.spec = CheckSpec.parse({"path": "/in/prices.csv"} | keys)
        self.source = ScriptedFiles(show=lambda: show(self.now))
        self.scheduled, self.zone, self.lag = scheduled, zone, lag
        self.now = start or scheduled
        self.state, self.checks = CheckState(), []

    def run(self):
        """After a failure, running again is a redrive: the state is what the failed check was given."""
        while (decision := self.step()).outcome == "wait":
            assert decision.wait_seconds >= 1
        return decision

    def step(self):
        self.checks.append(self.now)
        decision = poll(
            self.spec,
            self.source,
            self.state,
            scheduled_time=self.scheduled,
            deadline=deadline_for(self.spec, self.scheduled, self.zone),
            zone=self.zone,
            now=self.now,
            last_released=None,
        )
        self.state = CheckState.model_validate_json(decision.state.model_dump_json())
        self.now += self.lag + timedelta(seconds=decision.wait_seconds)
        return decision
