"""The fetch function: copies the sides that live on other systems into the run's folder."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from tieout.handlers.entry_point import Json, entry_point, log_run
from tieout.handlers.event import PipelineEvent
from tieout.pipeline.state.run import Run
from tieout.pipeline.steps.fetch import fetch


class FetchEvent(PipelineEvent):
    run: Run


@entry_point
def handler(event: Json, function: LambdaContext) -> Json:
    request = FetchEvent.model_validate(event)
    context = request.context.narrowed_to(request.run.comparison)
    run = fetch(context, request.run, lambda: function.get_remaining_time_in_millis() / 1000)
    log_run(run, "Fetched")
    return run.model_dump(mode="json")
