"""Follows a failed downstream step of a `previous` pipeline."""

from tieout.errors import DownstreamFailed
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.run import Run
from tieout.pipeline.state.turns import confirm_turn


def fail_or_resume(context: Context, run: Run, step: str, error: str, *, redriven: bool) -> Run:
    """Fails the run when a downstream step has failed. A redrive calls this again, and then it leads back to the step.

    Redriving the step itself would apply old changes on top of those that a later run has released since.
    """
    if not redriven:
        raise DownstreamFailed(
            f'"{step}" failed with {error}; its cause is on that state. The delivery was not recorded as released.'
        )
    confirm_turn(context, run)
    return run
