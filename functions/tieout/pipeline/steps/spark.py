"""Runs a comparison in a Glue job, and collects its outcome. Glue drops an error's name, so a file carries it."""

import traceback

from tieout import errors
from tieout.pipeline.state.failures import NAMED_ERRORS, KeptFailure
from tieout.pipeline.state.request import load_request, request_of
from tieout.pipeline.state.run import Run


def run_request(location: str) -> None:
    """Run the stored request inside the Glue job. An expected failure is written to a file, for `collect`."""
    from tieout.pipeline.steps.compare import compare_request  # `collect` runs where there is no pyarrow.

    request = load_request(location)
    KeptFailure.forget(request.out)  # An earlier try may have left one.
    try:
        compare_request(request)
    except NAMED_ERRORS as error:
        KeptFailure.of(error).save(request.out)
    except errors.TieoutError:
        raise
    except Exception as error:
        # Glue copies the message into the execution's state, and a library's message may quote a row.
        traceback.print_tb(error.__traceback__)
        name = type(error).__name__
        raise errors.InternalError(f"{name} in the Glue job. Its log has the stack. Please report this.") from None


def collect(run: Run) -> Run:
    """The run with the finished job's counts. If the job wrote a failure, raise that."""
    request = request_of(run)
    if failure := KeptFailure.load(request.out):
        raise failure.kind(failure.cause)
    summary = request.summary()
    if summary is None:
        raise errors.InternalError(f"{request.out}: the Glue job ended without a summary. Read its log.")
    return request.finished(run, summary)
