"""The alert function: turns an execution's status-change event into a message."""

import os

from aws_lambda_powertools.utilities.typing import LambdaContext

from tieout.handlers.entry_point import Json, entry_point, logger
from tieout.pipeline.hosts.alerts import describe_failure, send


@entry_point
def handler(event: Json, _: LambdaContext) -> Json:
    alert = describe_failure(os.environ["TIEOUT_PIPELINE"], event["detail"])
    send(alert, os.environ["TIEOUT_TOPIC"])
    logger.info(alert.subject, execution=alert.execution)
    return alert.model_dump(mode="json")
