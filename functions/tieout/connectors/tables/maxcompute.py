"""Partitions of a MaxCompute table."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC
from itertools import takewhile
from typing import Any, Literal
from xml.etree.ElementTree import ParseError

from tieout.connectors.abilities import Entry, Secret
from tieout.connectors.alibaba import AlibabaConnector
from tieout.connectors.http_errors import no_answer, refusal, wrong_reply
from tieout.connectors.tables.partitions import agrees, integer_columns, partition_name, wanted_values

_ADVICE = "Check `project`, the table's name, the AccessKey, and that its user has Describe on the table."
# The client splits a filter at commas, quotes and comparison signs, and has no way to escape them.
_SAFE_IN_FILTER = re.compile(r"[\w.:-]+( [\w.:-]+)*")


class MaxComputeConnector(AlibabaConnector):
    extra = "maxcompute"

    type: Literal["maxcompute"]
    project: str

    def check_target(self, target: str) -> None:
        names = target.split(".")
        if len(names) > 3 or not all(names):
            raise ValueError(f'write the table as "table", "project.table" or "project.schema.table", not "{target}".')

    def list_partitions(self, table: str, spec: Mapping[str, str], secret: Secret) -> Sequence[Entry]:
        from odps.config import option_context
        from odps.errors import ODPSError, ServerDefinedException
        from requests import RequestException

        what, seconds = f"MaxCompute table {table}", round(self.timeout.total_seconds())
        with option_context() as options:
            options.connect_timeout = options.read_timeout = seconds
            # These two spare requests for where job logs are shown, and for whether names have schemas.
            options.use_legacy_logview = True
            options.sql.settings = {"odps.namespace.schema": "false"}
            try:
                return _matching(what, self._table(table, secret), spec)
            except (RequestException, ParseError) as error:
                raise no_answer(what, error) from None
            except RecursionError:
                # Given XML that holds no schema, the client loads the table again from within its loading.
                raise wrong_reply(what, "a MaxCompute table") from None
            except ODPSError as error:
                # The code may be a whole sentence, from which the client has picked the error's class.
                code = type(error).__name__ if isinstance(error, ServerDefinedException) else error.code
                raise refusal(what, error.status_code or 500, code, _ADVICE) from None

    def _table(self, name: str, secret: Secret) -> Any:
        from odps import ODPS

        key = self.access_key(secret)
        endpoint = self.endpoint or f"https://service.{self.region}.maxcompute.aliyun.com/api"
        client = ODPS(
            key.id,
            key.secret,
            sts_token=key.token,
            project=self.project,
            endpoint=endpoint,
            region_name=self.region,
            logview_host=endpoint,
            overwrite_global=False,
            rest_client_kwargs={"retry_enabled": False},
        )
        *parents, table = name.split(".")
        project = client.get_project(parents[0] if parents else None)
        return (project.schemas[parents[1]] if len(parents) == 2 else project).tables[table]


def _matching(what: str, table: Any, spec: Mapping[str, str]) -> list[Entry]:
    from odps.errors import NoSuchObject

    # Loaded first because exist_partition() is also false for a missing table or project.
    table.reload()
    columns = [column.name for column in table.table_schema.partitions or []]
    wanted = wanted_values(what, columns, spec)
    integers = integer_columns({column.name: str(column.type) for column in table.table_schema.partitions})
    # The service may filter a number by its text, so those columns are compared here.
    leading = takewhile(lambda name: name not in integers and _SAFE_IN_FILTER.fullmatch(wanted.get(name, "")), columns)
    try:
        listed = table.iterate_partitions(",".join(f"{name}={wanted[name]}" for name in leading) or None)
        return [_entry(partition) for partition in listed if agrees(partition.partition_spec.kv, wanted, integers)]
    except NoSuchObject as error:
        if error.code not in ("NoSuchObject", "NoSuchPartition"):
            raise
        # The same code would be given for the table, if it had just been dropped.
        table.reload()
        return []


def _entry(partition: Any) -> Entry:
    # The client's times are naive, in this machine's zone.
    modified = partition.last_data_modified_time
    return Entry(partition_name(partition.partition_spec.kv), partition.size, modified and modified.astimezone(UTC))
