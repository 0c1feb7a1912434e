"""Names a table safely, and finds what the server's catalog says about it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tieout.connectors.databases.mysql.protocol import ResultColumn
from tieout.connectors.databases.mysql.session import MySqlSession
from tieout.errors import SourceMisconfigured

_PART = r"(`(?:[^`]|``)+`|[^.`][^.]*)"
_TABLE_NAME = re.compile(rf"(?:{_PART}\.)?{_PART}")


@dataclass(frozen=True)
class TableFacts:
    query: str
    is_stored: bool = False
    """True for a table, whose rows start to come at once. A view or a query may first work for long."""
    expected_rows: int | None = None
    warnings: Sequence[str] = ()


def describe_table(session: MySqlSession, table: str) -> TableFacts:
    """`table` is NAME or DATABASE.NAME. Each part is taken literally, and needs backticks only if it holds a dot."""
    parts = _TABLE_NAME.fullmatch(table)
    if not parts:
        raise SourceMisconfigured("Write the table like orders or shop.orders, or with a dot in its name, `v1.orders`.")
    database, name = _unquoted(parts[1]) if parts[1] else session.database or "", _unquoted(parts[2])
    query = "select * from " + ".".join(_quoted(part) for part in (database, name) if part)
    found = session.ask(
        "select t.engine, e.transactions, t.table_rows from information_schema.tables t "
        "join information_schema.engines e on e.engine = t.engine where t.table_schema = %s and t.table_name = %s",
        *(database, name),
    )
    if len(found) != 1:
        return TableFacts(query)
    ((engine, has_transactions, rows),) = found
    invisible = session.ask(
        "select column_name from information_schema.columns "
        "where table_schema = %s and table_name = %s and instr(extra, 'INVISIBLE') order by ordinal_position",
        *(database, name),
    )
    warnings = [f'Column "{it}" of {table} is invisible, and was not read. A query can name it.' for (it,) in invisible]
    if has_transactions != "YES":
        warnings.append(f"{table} is a {engine} table, which has no transactions: a load in progress shows in part.")
    return TableFacts(query, True, rows, warnings)


def json_origins(session: MySqlSession, columns: Sequence[ResultColumn]) -> set[tuple[str, str, str]]:
    """The origins of those that are MariaDB's JSON, which it stores and describes as text with a constraint."""
    found = set()
    for database, table in {it.origin[:2] for it in columns if all(it.origin) and session.is_mariadb}:
        rows = session.ask(
            "select check_clause from information_schema.check_constraints "
            "where constraint_schema = %s and table_name = %s",
            *(database, table),
        )
        clauses = {clause for (clause,) in rows}
        for column in columns:
            spellings = {f"json_valid({_quoted(column.origin[2], quote)})" for quote in ("`", '"', "")}
            if column.origin[:2] == (database, table) and clauses & spellings:
                found.add(column.origin)
    return found


def _quoted(name: str, quote: str = "`") -> str:
    return quote + name.replace(quote, quote * 2) + quote


def _unquoted(part: str) -> str:
    return part[1:-1].replace("``", "`") if part.startswith("`") else part
