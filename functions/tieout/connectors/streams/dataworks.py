"""The delay of a DataWorks real-time synchronization task, such as Kafka to MaxCompute."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from tieout.connectors.abilities import Secret, SyncProgress
from tieout.connectors.alibaba import AlibabaConnector, openapi_body, openapi_explained
from tieout.errors import SourceMisconfigured
from tieout.settings import Duration, format_duration, parse_duration

_ADVICE = "Check the task's id, `workspace_id`, the AccessKey, and that its user is a member of the workspace."
_METRIC = "delayTime"
# The API reference asks for one name and shows the other in its sample reply.
_SERIES = (_METRIC, "JobDelay")


class DataWorksConnector(AlibabaConnector):
    extra = "dataworks"

    type: Literal["dataworks"]
    workspace_id: int | None = None
    delay_unit: Literal["s", "ms"] = "s"
    """The unit of the reported delay, which the API does not state. If "s" is wrong, the check errs towards late."""
    stale_after: Duration = parse_duration("5m")

    def check_target(self, target: str) -> None:
        if not re.fullmatch(r"[0-9]+", target):
            raise ValueError(f'a DataWorks task is named by its id, such as "11588", not "{target}".')

    def report_progress(self, task: str, now: datetime, secret: Secret) -> SyncProgress:
        from alibabacloud_dataworks_public20240518.client import Client
        from alibabacloud_dataworks_public20240518.models import GetDIJobRequest, ListDIJobMetricsRequest

        client, what = Client(self.openapi_config(secret)), f"DataWorks task {task}"
        start, end = int((now - self.stale_after).timestamp()), int(now.timestamp())
        with openapi_explained(what, _ADVICE):
            job_request = GetDIJobRequest(id=int(task), project_id=self.workspace_id, with_details=False)
            job = openapi_body(what, client.get_dijob(job_request)).get("PagingInfo") or {}
            status, migration = job.get("JobStatus"), job.get("MigrationType")
            if status is None:
                raise SourceMisconfigured(f"{what}: DataWorks knows no such task. {_ADVICE}")
            if migration and "Realtime" not in migration:
                raise SourceMisconfigured(f"{what} is a batch task ({migration}), which has no delay.")
            if status != "Running":
                return SyncProgress(None, f"not running (its status is {status})")
            request = ListDIJobMetricsRequest(dijob_id=int(task), metric_name=[_METRIC], start_time=start, end_time=end)
            reply = openapi_body(what, client.list_dijob_metrics(request)).get("PagingInfo") or {}

        samples = [
            (sample["Time"], sample["Value"])
            for metric in reply.get("JobMetrics", [])
            if metric.get("Name") in _SERIES
            for sample in metric.get("SeriesList", [])
            if start <= sample.get("Time", 0) <= end and sample.get("Value", -1) >= 0
        ]
        if not samples:
            return SyncProgress(None, f"running, but no delay reported in the last {format_duration(self.stale_after)}")
        sampled, value = max(samples)
        # A task that has read nothing yet can report a delay that reaches back to 1970 in milliseconds.
        delay = timedelta(seconds=min(value / 1000 if self.delay_unit == "ms" else value, sampled))
        return SyncProgress(datetime.fromtimestamp(sampled, UTC) - delay, f"{format_duration(delay)} behind", delay)
