"""The compare function: runs the stored request, which writes the outputs into the run's folder."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from tieout.handlers.entry_point import Json, entry_point, log_run
from tieout.pipeline.hosts.metrics import put_counts
from tieout.pipeline.state.request import request_of
from tieout.pipeline.state.run import Run
from tieout.pipeline.steps.compare import compare_request


@entry_point
def handler(event: Json, context: LambdaContext) -> Json:
    run = Run.model_validate(event["run"])
    request = request_of(run)
    summary = compare_request(request, seconds_left=lambda: context.get_remaining_time_in_millis() / 1000)
    run = request.finished(run, summary)
    put_counts(run)
    log_run(run, "Compared")
    return run.model_dump(mode="json")
