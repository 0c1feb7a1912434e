"""MaxCompute's REST API for one table and its partitions, with the fields that Alibaba's SDK reads."""

import json
import re
from xml.sax.saxutils import quoteattr

from tests.connectors.standins.catalog import Catalog
from tests.connectors.standins.server import elements, is_signed, page_of, xml


class MaxCompute(Catalog):
    """Tables are named "project.table" or "project.schema.table"."""

    def answer(self, request):
        route = re.fullmatch(r"/api/projects/([^/]+)/tables/([^/]+)", request.path)
        if not route or request.method != "GET":
            return self.error(405, "MethodNotAllowed")
        if not is_signed(request):
            return self.error(401, "Unauthorized", "ODPS-0410051:Invalid credentials - accessKeyId not found")
        if self.denied:
            return self.error(403, "NoPermission", "ODPS-0130013:Authorization exception - Authorization Failed")
        table = self.tables.get(".".join(filter(None, (route[1], request.args.get("curr_schema"), route[2]))))
        if table is None:
            return self.error(404, "NoSuchObject", "ODPS-0130131:Table not found")
        return self._partitions(table, request.args) if "partitions" in request.args else _table(route[2], table)

    def _partitions(self, table, query):
        prefix = dict(re.findall(r"(\w+)='([^']*)'", query.get("partition", "")))
        if tuple(prefix) != table.columns[: len(prefix)]:
            return self.error(400, "InvalidArgument", "The partition spec must start at the first column")
        listed = [(values, found) for values, found in table.listing() if prefix.items() <= values.items()]
        page, marker = page_of(listed, query.get("marker"), self.PAGE)
        entries = "".join(_partition(*entry) for entry in page)
        return xml(f"<Partitions>{elements(Marker=marker, MaxItems=self.PAGE)}{entries}</Partitions>")


def _table(name, table):
    schema = {
        "columns": [{"name": "sku", "type": "string", "comment": "", "label": ""}],
        "partitionKeys": [
            {"name": column, "type": table.types.get(column, "string"), "comment": ""} for column in table.columns
        ],
        "createTime": 1577836800,
        "lastDDLTime": 1577836800,
        "lastModifiedTime": 1577836800,
    }
    return xml(f"<Table>{elements(Name=name, Schema=json.dumps(schema), Type='MANAGED_TABLE')}</Table>")


def _partition(values, found):
    columns = "".join(f"<Column Name={quoteattr(name)} Value={quoteattr(value)}/>" for name, value in values.items())
    fields = elements(
        CreationTime=1577836800,
        LastDDLTime=1577836800,
        LastModifiedTime=int(found.modified.timestamp()),
        PartitionSize=found.size,
        PartitionRecordCount=1,
    )
    return f"<Partition>{columns}{fields}</Partition>"
