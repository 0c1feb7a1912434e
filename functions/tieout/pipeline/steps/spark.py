"""Runs a comparison in a Glue job, and collects its outcome. Glue drops an error's name, so a file carries it."""

import json
import traceback

from tieout import errors
from tieout.connectors.locations import join, store_for
from tieout.pipeline.state.request import load_request, request_of
from tieout.pipeline.state.run import Run

_FAILURE = "_failure.json"
_NAMED = (errors.BadInput, errors.TooLarge, errors.SourceMisconfigured, errors.SourceUnreachable)


def run_request(location: str) -> None:
    """Run the stored request inside the Glue job. An expected failure is written to a file, for `collect`."""
    from tieout.pipeline.steps.compare import compare_request  # `collect` runs where there is no pyarrow.

    request = load_request(location)
    store = store_for(request.out)
    store.delete([join(request.out, _FAILURE)])  # An earlier try may have left one.
    try:
        compare_request(request)
    except _NAMED as error:
        failure = {"error": type(error).__name__, "cause": str(error)}
        store.write(join(request.out, _FAILURE), json.dumps(failure).encode())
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
    if stored := store_for(request.out).read(join(request.out, _FAILURE)):
        failure = json.loads(stored[0])
        raise {named.__name__: named for named in _NAMED}[failure["error"]](failure["cause"])
    summary = request.summary()
    if summary is None:
        raise errors.InternalError(f"{request.out}: the Glue job ended without a summary. Read its log.")
    return request.finished(run, summary)
