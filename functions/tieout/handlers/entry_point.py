"""The wrapper around every handler, and the log that they share."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import ValidationError

from tieout.errors import InternalError, TieoutError
from tieout.pipeline.hosts.step_functions import with_next_command
from tieout.pipeline.state.run import Run

Json = dict[str, Any]
Handler = Callable[[Json, LambdaContext], Json]

logger = Logger(service="tieout")


def entry_point(function: Handler) -> Handler:
    """Log a handler's failures, and replace an unexpected exception with an InternalError that omits its text."""

    @wraps(function)
    def handler(event: Json, context: LambdaContext) -> Json:
        logger.clear_state()
        logger.append_keys(request_id=context.aws_request_id)
        try:
            return function(event, context)
        except TieoutError as error:
            logger.error(str(error), error=type(error).__name__)
            raise _as_shown(error, event) from None
        except Exception as error:
            # A library's message may quote a row or a secret. Where it was raised is enough to find the fault.
            stack = traceback.format_tb(error.__traceback__)
            logger.error("Unexpected failure", error=type(error).__name__, stack=stack)
            cause = f"{type(error).__name__} in {context.function_name}. Its log has the stack. Please report this."
            raise _as_shown(InternalError(cause), event) from None

    return handler


def _as_shown(error: TieoutError, event: Json) -> TieoutError:
    """The error as the execution shows it. No command can start the user's own state machine."""
    if not event.get("standalone"):
        with suppress(ValidationError):
            return with_next_command(error, Run.model_validate(event.get("run")))
    return error


def log_run(run: Run, message: str) -> None:
    result = run.result
    logger.info(message, pipeline=result.pipeline, run_id=result.run_id, status=result.status, counts=result.counts)
