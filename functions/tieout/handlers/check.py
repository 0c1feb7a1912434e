"""The check function: tries one check once, and says whether to wait."""

from aws_lambda_powertools.metrics import MetricUnit
from aws_lambda_powertools.utilities.typing import LambdaContext

from tieout.handlers.entry_point import Json, entry_point, log_run
from tieout.handlers.event import PipelineEvent
from tieout.pipeline.hosts.metrics import WAIT_METRIC, put_metrics
from tieout.pipeline.state import clock
from tieout.pipeline.state.run import Run
from tieout.pipeline.steps.check import check_once


class CheckEvent(PipelineEvent):
    run: Run
    index: int


@entry_point
def handler(event: Json, _: LambdaContext) -> Json:
    request, now, waiting = CheckEvent.model_validate(event), clock.now(), False
    try:
        progress = check_once(request.context, request.run, request.index, now)
        waiting = progress.waiting
    finally:
        if not waiting:  # A wait that ends in failure counts too.
            waited = now - (request.run.check.state.first_try or now)
            put_metrics(request.run, MetricUnit.Seconds, {WAIT_METRIC: waited.total_seconds()})
    log_run(request.run, progress.note)
    return progress.model_dump(mode="json")
