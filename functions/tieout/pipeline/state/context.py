"""A pipeline in the place where it runs, and where its files go there."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from tieout.checks.spec import CheckSpec
from tieout.connectors.abilities import Store
from tieout.connectors.locations import join, store_for
from tieout.connectors.paths import globs
from tieout.connectors.storage.transfer import Resume
from tieout.pipeline.spec import templates
from tieout.pipeline.spec.model import PipelineSpec, rewrite_targets
from tieout.pipeline.spec.paths import absolute
from tieout.pipeline.state.run import Result, Run


class Host(Protocol):
    """What runs the pipeline: Step Functions, or this process."""

    deployed: bool

    def is_running(self, execution: str) -> bool: ...

    def keeps_turn(self, execution: str, renewed: datetime | None) -> bool:
        """Whether the execution that has the turn may still be using it."""

    def unrecorded_release(self, execution: str) -> Run | None:
        """The run of an ended execution, if all its downstream steps succeeded and it stopped while recording."""

    def began_releasing(self, execution: str) -> bool: ...

    def announce(self, run: Run) -> None: ...


@dataclass(frozen=True)
class Context:
    spec: PipelineSpec
    home: str
    host: Host
    standalone: bool = False
    """A Check or Compare inside someone else's state machine: it keeps no ledger and takes no turns."""
    out_of_time: Callable[[], bool] = lambda: False
    """Whether to stop copying, because the function's time is short and the state machine will call it again."""

    @property
    def store(self) -> Store:
        return store_for(self.home)

    @property
    def ledger(self) -> str:
        return join(self.home, "state", self.spec.name, "ledger.json")

    @property
    def deliveries(self) -> str:
        return join(self.home, "state", self.spec.name, "deliveries")

    def run_folder(self, run_id: str) -> str:
        return join(self.home, "runs", self.spec.name, run_id)

    def results_folder(self, table: str, result: Result) -> str:
        return join(self.home, "results", self.spec.name, table, *self._partition(result))

    def results_claim(self, result: Result) -> str:
        """While a time's results are being replaced, this file holds the id of the run that is doing it."""
        return join(self.home, "results", self.spec.name, "_".join(["_publishing", *self._partition(result)]))

    def resume(self, run_id: str, *folders: str) -> Resume:
        """For a run's copies into folders that hold nothing else."""
        notes = join(self.run_folder(run_id), "_copying") if self.host.deployed else None
        return Resume(folders, notes, self.out_of_time)

    def locate(self, path: str, time: datetime) -> str:
        return self._in_home(self._render(path, time))

    def check_at(self, index: int, time: datetime) -> CheckSpec:
        check = rewrite_targets(self.spec.check[index], lambda text: self._render(text, time))
        if check.path and self.spec.source_of(check).type == "s3":
            return check.model_copy(update={"path": self._in_home(check.path)})
        return check

    def _in_home(self, path: str) -> str:
        """A bracket in the home's own name is no part of a pattern."""
        return absolute(path, globs.escape(self.home) if globs.has_wildcards(path) else self.home)

    def _partition(self, result: Result) -> list[str]:
        time = [f"run_time={result.scheduled_time:%H%M}Z"] if self.spec.firings.several_a_day else []
        return [f"run_date={result.date}", *time]

    def _render(self, template: str, time: datetime) -> str:
        return templates.render(template, time.astimezone(self.spec.zone))
