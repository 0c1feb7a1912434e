"""The DLF and DataWorks calls of Alibaba Cloud's OpenAPI, after its API reference and its SDKs' models."""

import json
import re
from dataclasses import dataclass, field
from datetime import timedelta

from tests.connectors.standins.catalog import Catalog
from tests.connectors.standins.server import StandIn, is_signed, json_reply, page_of


class _OpenApi(StandIn):
    denied = False

    def answer(self, request):
        if not is_signed(request):
            return self.error(404, "InvalidAccessKeyId.NotFound")
        if self.denied:
            return self.error(403, "Forbidden.Access")
        return getattr(self, request.headers["x-acs-action"])(request)

    def error(self, status, code, message=""):
        return json_reply({"RequestId": "691CA452", "Code": code, "Message": message or code}, status)


class Dlf(_OpenApi, Catalog):
    """Tables are named "catalog.database.table"."""

    nests_types = True
    writer_ahead = timedelta(0)

    def _table(self, request):
        route = re.match(r"/dlf/v1/([^/]+)/databases/([^/]+)/tables/([^/]+)", request.path)
        return self.tables.get(".".join(route.groups()))

    def GetTable(self, request):
        if (table := self._table(request)) is None:
            return self.error(404, "NotFound")
        types = {name: table.types.get(name, "STRING") for name in ("sku", *table.columns)}
        fields = [{"name": name, "type": {"type": kind} if self.nests_types else kind} for name, kind in types.items()]
        return json_reply({"id": "tbl-1", "schema": {"fields": fields, "partitionKeys": table.columns, "options": {}}})

    def ListPartitions(self, request):
        page, token = page_of(self._table(request).listing(), request.args.get("pageToken"), self.PAGE)
        partitions = [
            {
                "spec": values,
                "recordCount": found.size // 3,
                "fileCount": found.size // 3,
                "fileSizeInBytes": found.size,
                "lastFileCreationTime": round((found.modified + self.writer_ahead).timestamp() * 1000),
                "done": False,
                "createdAt": 1577836800000,
                "updatedAt": round(found.modified.timestamp() * 1000),
            }
            for values, found in page
        ]
        return json_reply({"partitions": partitions, "nextPageToken": token or None})


@dataclass
class Job:
    delays: dict[int, float] = field(default_factory=dict)
    """By the second at which each was sampled."""
    status: str = "Running"
    migration: str = "RealtimeIncremental"
    series: str = "JobDelay"


class DataWorks(_OpenApi):
    def __init__(self):
        super().__init__()
        self.jobs: dict[str, Job] = {}

    def GetDIJob(self, request):
        if (job := self.jobs.get(request.args["Id"])) is None:
            return self.error(400, "InvalidParameter")
        details = {
            "Id": int(request.args["Id"]),
            "JobStatus": job.status,
            "MigrationType": job.migration,
            "SourceDataSourceType": "Kafka",
            "DestinationDataSourceType": "MaxCompute",
        }
        return json_reply({"RequestId": "C99E2BE6", "PagingInfo": details})

    def ListDIJobMetrics(self, request):
        query = request.args
        if json.loads(query["MetricName"]) != ["delayTime"]:
            return self.error(400, "InvalidParameter")
        job, start, end = self.jobs[query["DIJobId"]], int(query["StartTime"]), int(query["EndTime"])
        series = [{"Time": time, "Value": value} for time, value in job.delays.items() if start <= time <= end]
        metrics = [{"Name": job.series, "SeriesList": series}]
        return json_reply({"RequestId": "691CA452", "PagingInfo": {"JobMetrics": metrics}})
