"""The command that follows a run's failure. It holds all that it needs, so that it works wherever it is pasted."""

import shlex
from dataclasses import dataclass
from typing import Self

from tieout.pipeline.state.run import Run

_ADVICE = {
    "DataLate": "When the data is there, run it again",
    "SourceUnreachable": "When the system answers, run it again",
    "SourceMisconfigured": "Fix the access or the pipeline file, then run it again",
    "OverLimit": "Read the report. If the changes are real, let them through (--reason TEXT records why)",
    "BadInput": "When the input is fixed, run it again",
    "TooLarge": "Do what the cause says, then run it again",
    "DownstreamFailed": "Fix that step, then run it again, before the next run if you can",
    "OutOfTurn": "If this run is still needed, run it again",
}


@dataclass(frozen=True)
class Commands:
    """Spells the commands for one pipeline."""

    verb: str
    """What starts a run: "run" for a file, and "start" for a deployed pipeline."""
    pipeline: str
    place: tuple[str, ...]
    """The options that say where it is, such as its --home or its --region."""

    @classmethod
    def of_execution(cls, pipeline: str, execution: str) -> Self:
        _, _, _, region, _, _, machine, *_ = execution.split(":")
        return cls("start", pipeline, ("--stack", machine.removesuffix(f"-{pipeline}"), "--region", region))

    def after(self, error: str, run: Run | None) -> str:
        """The command that repeats a run which failed with this error. With no run, the one that lists the runs."""
        if run is None:
            return self._spelled("history")
        reason = [f"--reason={run.reason}"] if run.reason else []
        if run.rollback_of:
            return self._spelled("rollback", "--to", run.rollback_of, *reason)
        # After these two errors there will be another file, which nobody has seen yet.
        accept = error == "OverLimit" or (run.accept and error not in ("BadInput", "DataLate"))
        flags = ["--accept"] * accept + ["--release"] * run.release
        return self._spelled(self.verb, "--at", f"{run.time:%Y-%m-%dT%H:%M:%SZ}", *flags, *(reason if flags else ()))

    def _spelled(self, verb: str, *options: str) -> str:
        return shlex.join(["tieout", verb, self.pipeline, *options, *self.place])


def advice_after(error: str, *, has_run: bool) -> str:
    """The words that lead up to the command of `Commands.after`."""
    return _ADVICE.get(error, "To run it again") if has_run else "To see what has run"
