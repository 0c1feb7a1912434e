"""Turns a SQLite cursor's rows into Arrow batches."""

import sqlite3

import pyarrow as pa

from tieout.connectors.abilities import RowStream


def rows_of(cursor: sqlite3.Cursor) -> RowStream:
    rows = cursor.fetchall()
    table = pa.table({column[0]: [row[place] for row in rows] for place, column in enumerate(cursor.description)})
    return RowStream(table.schema, table.to_batches(), len(rows))
