"""The alert function: turns an execution's status-change event into a message."""

import json
import os

from aws_lambda_powertools.utilities.typing import LambdaContext

from tieout.handlers.entry_point import Json, entry_point, logger
from tieout.pipeline.hosts.alerts import describe_failure, publish_to, send
from tieout.pipeline.hosts.slack import post_to_slack


@entry_point
def handler(event: Json, _: LambdaContext) -> Json:
    alert = describe_failure(os.environ["TIEOUT_PIPELINE"], event["detail"])
    topic = os.environ["TIEOUT_TOPIC"]
    try:
        send(alert, topic)
    finally:
        faults = post_to_slack(alert, json.loads(os.environ.get("TIEOUT_SLACK", "[]")))
    if faults:  # Failing would have Lambda call this again, and repeat the alert to everyone who got it.
        logger.error(" ".join(faults))
        publish_to(topic, f"tieout {alert.pipeline}: Slack did not get an alert", "\n".join(faults))
    logger.info(alert.subject, execution=alert.execution)
    return alert.model_dump(mode="json")
