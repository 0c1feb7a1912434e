"""Names and sends a pipeline's CloudWatch metrics. Their dimensions are `pipeline` and `stack`."""

import os

from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from tieout.pipeline.spec.compare_table import UNNAMED
from tieout.pipeline.state.run import Run

NAMESPACE = "tieout"
WAIT_METRIC = "WaitTime"
COUNT_METRICS = {
    "in_a_only": "InAOnly",
    "same": "Same",
    "different": "Different",
    "in_b_only": "InBOnly",
    "error": "Error",
}


def put_metrics(run: Run, unit: MetricUnit, values: dict[str, float]) -> None:
    metrics = EphemeralMetrics(namespace=NAMESPACE)
    metrics.add_dimension("pipeline", run.result.pipeline)
    metrics.add_dimension("stack", os.environ["TIEOUT_STACK"])
    for name, value in values.items():
        metrics.add_metric(name, unit, value)
    metrics.flush_metrics()


def put_counts(run: Run) -> None:
    """Send the run's counts. Those of one of several comparisons are not sent, since their totals will be."""
    if run.result.counts and run.comparison == UNNAMED:
        put_metrics(run, MetricUnit.Count, {COUNT_METRICS[name]: rows for name, rows in run.result.counts.items()})
