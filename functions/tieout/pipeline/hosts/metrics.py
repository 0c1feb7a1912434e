"""The CloudWatch metrics of a pipeline. Their dimensions are `pipeline` and `stack`."""

NAMESPACE = "tieout"
WAIT_METRIC = "WaitTime"
COUNT_METRICS = {
    "in_a_only": "InAOnly",
    "same": "Same",
    "different": "Different",
    "in_b_only": "InBOnly",
    "error": "Error",
}
