"""What every phase of one comparison works with."""

from dataclasses import dataclass

from tieout.comparison.rules import Rules
from tieout.engine.runtime.budget import Budget
from tieout.engine.runtime.clock import Clock
from tieout.engine.runtime.spill import Spill
from tieout.engine.runtime.workers import Workers
from tieout.engine.task import Task


@dataclass(frozen=True)
class Workspace:
    task: Task
    rules: Rules
    budget: Budget
    workers: Workers
    spill: Spill
    clock: Clock
