"""Partitions of a Paimon table in Alibaba Cloud Data Lake Formation."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

from tieout.connectors.abilities import Entry, Secret
from tieout.connectors.alibaba import AlibabaConnector, openapi_body, openapi_explained
from tieout.connectors.http_errors import wrong_reply
from tieout.connectors.tables import partitions
from tieout.errors import SourceMisconfigured

_ADVICE = (
    "Check `catalog_id`, the table's name, the AccessKey, that its user may describe the table, "
    "and that the catalog has enable.openapi set to true."
)


class DlfConnector(AlibabaConnector):
    extra = "dlf"

    type: Literal["dlf"]
    catalog_id: str

    def check_target(self, target: str) -> None:
        partitions.database_and_table(target)

    def list_partitions(self, table: str, spec: Mapping[str, str], secret: Secret) -> Sequence[Entry]:
        from alibabacloud_dlfnext20250310.client import Client
        from alibabacloud_dlfnext20250310.models import ListPartitionsRequest

        client, place = Client(self.openapi_config(secret)), (self.catalog_id, *partitions.database_and_table(table))
        what = f"DLF table {table}"
        found: list[Entry] = []
        with openapi_explained(what, _ADVICE):
            schema = openapi_body(what, client.get_table(*place)).get("schema")
            if schema is None:
                raise wrong_reply(what, "a DLF table")
            columns = schema.get("partitionKeys") or []
            wanted = partitions.wanted_values(what, columns, spec)
            typed = _TypedColumns(schema)
            wanted = {column: typed.wanted(what, column, text) for column, text in wanted.items()}
            request = ListPartitionsRequest(max_results=1000)
            while True:
                page = openapi_body(what, client.list_partitions(*place, request))
                for partition in page.get("partitions") or []:
                    values = {column: typed.spell(column, partition["spec"].get(column)) for column in columns}
                    if partitions.agrees(values, wanted):
                        found.append(_entry(partitions.partition_name(values), partition))
                request.page_token = page.get("nextPageToken")
                if not request.page_token:
                    return found


class _TypedColumns:
    """Spells each partition value in one way, since Paimon's spelling depends on the type and the table's options.

    By default (partition.legacy-name) a DATE is a count of days since 1970, and a TIMESTAMP may lack its seconds.
    """

    _EXAMPLES = {"INT": "7", "DATE": "2026-03-02", "TIMESTAMP": "2026-03-02 06:00:00", "BOOLEAN": "true"}

    def __init__(self, schema: Mapping[str, Any]) -> None:
        # Paimon gives a simple type as text, and the SDK's model has it inside an object.
        given = {field["name"]: field["type"] for field in schema.get("fields") or []}
        types = {name: kind["type"] if isinstance(kind, dict) else kind for name, kind in given.items()}
        self._kinds = {name: re.split(r"\W", kind.upper())[0] for name, kind in types.items()}
        self._kinds |= dict.fromkeys(partitions.integer_columns(types), "INT")
        self._null = (schema.get("options") or {}).get("partition.default-name", "__DEFAULT_PARTITION__")

    def spell(self, column: str, value: object) -> str:
        text = self._null if value is None else str(value)
        return self._parse(column, text) or text

    def wanted(self, what: str, column: str, text: str) -> str:
        """The user's value as `spell` would give it. One that no partition could have is refused."""
        if text != self._null and self._parse(column, text) is None:
            example = self._EXAMPLES[self._kinds[column]]
            raise SourceMisconfigured(f'{what}: a value of {column} is written like "{example}", not "{text}".')
        return self.spell(column, text)

    def _parse(self, column: str, text: str) -> str | None:
        try:
            match self._kinds.get(column):
                case "INT":
                    return str(int(text))
                case "DATE" if re.fullmatch(r"-?[0-9]{1,7}", text):
                    return str(date(1970, 1, 1) + timedelta(days=int(text)))
                case "DATE":
                    return str(date.fromisoformat(text))
                case "TIMESTAMP":
                    return str(datetime.fromisoformat(text))
                case "BOOLEAN":
                    return text.lower() if text.lower() in ("true", "false") else None
        except (ValueError, OverflowError):
            return None
        return text


def _entry(name: str, partition: Mapping[str, Any]) -> Entry:
    # A file's time is by the writer's clock, which can be hours out either way. The later time is the safe one.
    milliseconds = max(partition.get("updatedAt") or 0, partition.get("lastFileCreationTime") or 0)
    return Entry(
        name,
        size=partition.get("fileSizeInBytes"),
        modified=datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None,
        etag="-".join(str(partition.get(fact)) for fact in ("recordCount", "fileCount", "updatedAt")),
    )
