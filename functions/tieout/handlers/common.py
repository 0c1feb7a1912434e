"""What the handlers share: the event's shape, logs, metrics, and a guard on what leaves in an error."""

import json
import os
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import BaseModel, BeforeValidator

from tieout.errors import InternalError, TieoutError
from tieout.pipeline.hosts.metrics import COUNT_METRICS, NAMESPACE
from tieout.pipeline.hosts.step_functions import StepFunctions
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.run import Run

Json = dict[str, Any]
Handler = Callable[[Json, LambdaContext], Json]

logger = Logger(service="tieout")


def _parse_pipeline(settings: object) -> PipelineSpec:
    # The state machine sends it as text, so that none of the user's names can be taken for a JSONPath.
    return PipelineSpec.parse(json.loads(settings) if isinstance(settings, str) else settings, "pipeline")


class PipelineEvent(BaseModel):
    pipeline: Annotated[PipelineSpec, BeforeValidator(_parse_pipeline)]
    home: str
    standalone: bool = False

    @property
    def context(self) -> Context:
        return Context(self.pipeline, self.home, StepFunctions(), self.standalone)


def entry_point(function: Handler) -> Handler:
    @wraps(function)
    def handler(event: Json, context: LambdaContext) -> Json:
        logger.clear_state()
        logger.append_keys(request_id=context.aws_request_id)
        try:
            return function(event, context)
        except TieoutError as error:
            logger.error(str(error), error=type(error).__name__)
            raise error from None
        except Exception as error:
            # A library's message may quote a row or a secret. Where it was raised is enough to find the fault.
            logger.error(
                "Unexpected failure", error=type(error).__name__, stack=traceback.format_tb(error.__traceback__)
            )
            raise InternalError(
                f"{type(error).__name__} in {context.function_name}. Its log has the stack. Please report this."
            ) from None

    return handler


def log_run(run: Run, message: str) -> None:
    result = run.result
    logger.info(message, pipeline=result.pipeline, run_id=result.run_id, status=result.status, counts=result.counts)


def put_metrics(run: Run, unit: MetricUnit, values: dict[str, float]) -> None:
    metrics = EphemeralMetrics(namespace=NAMESPACE)
    metrics.add_dimension("pipeline", run.result.pipeline)
    metrics.add_dimension("stack", os.environ["TIEOUT_STACK"])
    for name, value in values.items():
        metrics.add_metric(name, unit, value)
    metrics.flush_metrics()


def put_counts(run: Run) -> None:
    put_metrics(run, MetricUnit.Count, {COUNT_METRICS[name]: rows for name, rows in (run.result.counts or {}).items()})
