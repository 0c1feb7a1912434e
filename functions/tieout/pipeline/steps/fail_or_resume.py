"""Handles a failed downstream step in a pipeline that uses `previous`."""

from tieout.errors import DownstreamFailed
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.run import Run
from tieout.pipeline.state.turns import confirm_turn


def fail_or_resume(context: Context, run: Run, step: str, error: str, *, redriven: bool) -> Run:
    """Raise DownstreamFailed or, after a redrive, confirm the turn so that the step may be tried again.

    A redrive resumes here and not in the step, which would apply old changes on top of a later run's release.
    """
    if not redriven:
        raise DownstreamFailed(
            f'"{step}" failed with {error}; its cause is on that state. The delivery was not recorded as released.'
        )
    confirm_turn(context, run)
    return run
