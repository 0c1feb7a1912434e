"""What every step is given: the pipeline's settings, its home and its host, and the paths that follow from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Protocol

from tieout.checks.spec import CheckSpec
from tieout.connectors.abilities import Store
from tieout.connectors.base import Connector
from tieout.connectors.locations import join, store_for
from tieout.connectors.paths import globs
from tieout.connectors.storage.transfer import Resume
from tieout.pipeline.spec import templates
from tieout.pipeline.spec.compare_table import UNNAMED, CompareSpec, SideSpec
from tieout.pipeline.spec.model import CheckOrSide, PipelineSpec, file_of, rewrite_targets
from tieout.pipeline.spec.paths import absolute
from tieout.pipeline.state.next_command import Commands
from tieout.pipeline.state.run import Result, Run

FETCHED = "_fetched"


class Host(Protocol):
    """Where a run executes: Step Functions, or this process. Steps ask it about other executions."""

    deployed: bool

    def commands(self, run: Run) -> Commands: ...

    def is_running(self, execution: str) -> bool: ...

    def keeps_turn(self, execution: str, renewed: datetime | None) -> bool:
        """Whether the execution that has the turn may still be using it. If not, another run may take it."""

    def unrecorded_release(self, execution: str) -> Run | None:
        """The run of an ended execution whose downstream steps all succeeded. The ledger may not have it yet."""

    def began_releasing(self, execution: str) -> bool:
        """Whether the execution got as far as its downstream steps."""

    def announce(self, run: Run) -> None:
        """Send the run's `Released` event."""


@dataclass(frozen=True)
class Context:
    spec: PipelineSpec
    home: str
    host: Host
    standalone: bool = False
    """True for a Check or Compare in the user's own state machine, which keeps no ledger and takes no turns."""
    out_of_time: Callable[[], bool] = lambda: False
    """True once the function is near its time limit. Copying then stops, and the state machine calls it again."""
    label: str = UNNAMED
    """Which of the pipeline's comparisons is meant. A named one has a folder of its own in runs/ and results/."""

    def narrowed_to(self, label: str) -> "Context":
        return replace(self, label=label)

    @property
    def comparison(self) -> CompareSpec:
        return next(compare for compare in self.spec.comparisons if compare.label == self.label)

    @property
    def fetched_sides(self) -> dict[str, SideSpec]:
        """Under "a" and "b", the comparison's sides that the fetch step reads."""
        return {name: it for name, it in self.comparison.sides.items() if not self.spec.source_of(it).is_own_storage}

    @property
    def store(self) -> Store:
        return store_for(self.home)

    @property
    def ledger(self) -> str:
        return join(self.home, "state", self.spec.name, "ledger.json")

    @property
    def deliveries(self) -> str:
        return join(self.home, "state", self.spec.name, "deliveries")

    @property
    def history(self) -> str:
        return join(self.home, "state", self.spec.name, "history")

    def command_after(self, error: str, run: Run) -> str | None:
        """What to type if the run fails with this error. None in the user's own state machine."""
        return None if self.standalone else self.host.commands(run).after(error, run)

    def run_folder(self, run_id: str) -> str:
        return join(self.home, "runs", self.spec.name, run_id, *self._own_folder)

    def delivery_id(self, run_id: str) -> str:
        """The id under which a run stores the comparison's b."""
        return "-".join([run_id, *self._own_folder])

    def fetched(self, run_id: str, *names: str) -> str:
        """The folder in which a run has its copies of the sides that live on other systems."""
        return join(self.run_folder(run_id), FETCHED, *names)

    def results_folder(self, table: str, result: Result) -> str:
        return join(self.home, "results", self.spec.name, *self._own_folder, table, *self._partition(result))

    def results_claim(self, result: Result) -> str:
        """The file that holds the id of the run that is replacing this scheduled time's published results."""
        return join(
            self.home, "results", self.spec.name, *self._own_folder, "_".join(["_publishing", *self._partition(result)])
        )

    def resume(self, run_id: str, *folders: str) -> Resume:
        """How a run's copying carries on in a later call. `folders` must hold nothing but its earlier copies."""
        notes = join(self.run_folder(run_id), "_copying") if self.host.deployed else None
        return Resume(folders, notes, self.out_of_time)

    def check_at(self, index: int, time: datetime) -> CheckSpec:
        return self.filled_in(self.spec.check[index], time)

    def filled_in(self, user: CheckOrSide, time: datetime) -> CheckOrSide:
        """A check or side with its placeholders filled in for a scheduled time, and its path made absolute."""
        user = rewrite_targets(user, lambda text: self._render(text, time))
        if user.path and self.spec.source_of(user).is_own_storage:
            return user.model_copy(update={"path": self._in_home(user.path)})
        return user

    def side_at(self, name: str, time: datetime) -> SideSpec:
        """The comparison's side "a" or "b", filled in for a scheduled time, with what its sender promises too."""
        side = self.filled_in(self.comparison.sides[name], time)

        def in_path(template: str) -> str:
            path = self._render(template, time)
            return self._in_home(path) if self.spec.source_of(side).is_own_storage else path

        local_time, days = time.astimezone(self.spec.zone), self.spec.business_days
        return side.with_promises(in_path, lambda line: templates.render_dates_only(line, local_time, days))

    def source_at(self, user: CheckSpec | SideSpec, time: datetime) -> Connector:
        """The source of a check or side. If it is a file, its path is filled in and made absolute."""
        source = self.spec.source_of(user)
        path = file_of(source)
        return source.model_copy(update={"path": absolute(self._render(path, time), self.home)}) if path else source

    def place_of(self, side: SideSpec, time: datetime) -> tuple[SideSpec, Connector]:
        """All that says what a side reads. Where two times give the same, the later one's data replaces the other's."""
        return self.filled_in(side, time), self.source_at(side, time)

    def name_of(self, side: SideSpec, time: datetime) -> str:
        """What messages call a side."""
        wanted = self.filled_in(side, time)
        return wanted.target if self.spec.source_of(side).is_own_storage else wanted.name_on(side.source or "")

    @property
    def _own_folder(self) -> list[str]:
        return [] if self.label == UNNAMED else [self.label]

    def _in_home(self, path: str) -> str:
        """The path made absolute. For a glob the home is escaped, so that a bracket in its name stays literal."""
        return absolute(path, globs.escape(self.home) if globs.has_wildcards(path) else self.home)

    def _partition(self, result: Result) -> list[str]:
        time = [f"run_time={result.scheduled_time:%H%M}Z"] if self.spec.firings.several_a_day else []
        return [f"run_date={result.date}", *time]

    def _render(self, template: str, time: datetime) -> str:
        return templates.render(template, time.astimezone(self.spec.zone), self.spec.business_days)
