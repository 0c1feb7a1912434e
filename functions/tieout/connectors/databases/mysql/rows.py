"""A table's or a query's rows as Arrow batches."""

from typing import Any

import pyarrow as pa

from tieout.connectors.abilities import RowStream
from tieout.connectors.databases.mysql.cells import CellReader
from tieout.connectors.databases.mysql.column_types import reading_of
from tieout.connectors.databases.mysql.failures import not_mysql
from tieout.connectors.databases.mysql.protocol import RowBlock
from tieout.connectors.databases.mysql.session import MySqlSession
from tieout.connectors.databases.mysql.tables import TableFacts, describe_table, json_origins
from tieout.connectors.databases.names import refuse_repeated_columns
from tieout.errors import SourceMisconfigured


def rows_of(session: MySqlSession, table: str | None, query: str | None) -> RowStream:
    facts = TableFacts(query or "") if table is None else describe_table(session, table)
    try:
        statement = session.prepare(facts.query)
    except SourceMisconfigured as refusal:
        raise SourceMisconfigured(f"{refusal}{facts.hint}") from None
    refuse_repeated_columns(column.name for column in statement.columns)
    documents = json_origins(session, statement.columns)
    columns, blocks = session.stream(statement, may_be_silent=not facts.is_stored)
    readings = [reading_of(column, is_json=column.origin in documents) for column in columns]
    schema = pa.schema([reading.field for reading in readings])

    def decode(block: RowBlock) -> Any:
        cells = CellReader(block, len(readings))
        arrays = [reading.read(cells) for reading in readings]
        if not cells.is_at_end:
            raise not_mysql(session.server)
        return pa.RecordBatch.from_arrays(arrays, schema=schema)

    return RowStream(schema, map(decode, blocks), facts.expected_rows, facts.warnings)
