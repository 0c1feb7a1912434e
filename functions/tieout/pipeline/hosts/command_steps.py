"""Runs the `command` steps of a local run."""

import signal
import subprocess
from datetime import datetime
from pathlib import Path

from tieout.errors import DownstreamFailed
from tieout.pipeline.spec.deploy_tables import Step
from tieout.pipeline.state import clock
from tieout.pipeline.state.run import Result

_STANDARD_ERROR = 2


def run_command(step: Step, number: int, result: Result, folder: Path, deadline: datetime) -> None:
    """Run a step in `folder`, with the result on its standard input. Raise DownstreamFailed unless it exits with 0."""
    assert step.command
    try:
        status = subprocess.run(
            step.command,
            input=f"{result.model_dump_json()}\n".encode(),
            stdout=_STANDARD_ERROR,  # Standard output is for the run's own result.
            cwd=folder,
            timeout=max(0, (deadline - clock.now()).total_seconds()),
            check=False,
        ).returncode
    except OSError as error:
        fault = f"could not be started in {folder}: {error.strerror}"
    except subprocess.TimeoutExpired:
        fault = "was killed, since the run passed its timeout"
    else:
        if status == 0:
            return
        fault = f"exited with {status}" if status > 0 else f"was ended by a signal ({signal.strsignal(-status)})"
    raise DownstreamFailed(f'Step {number}, "{step.label}", {fault}. The run was not recorded as released.')
