"""Names a table safely, and finds what the server's catalog says about it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pymysql.constants import FIELD_TYPE

from tieout.connectors.databases.mysql.protocol import ResultColumn
from tieout.connectors.databases.mysql.session import MySqlSession
from tieout.connectors.databases.names import tables_like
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
    hint: str = ""
    """What to add if the server refuses the query. Only it knows whether the case of a name matters."""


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
        listed = session.ask("select table_name from information_schema.tables where table_schema = %s", database)
        known = sorted(it for (it,) in listed)
        return TableFacts(query, hint=tables_like(name, known) if known and name not in known else "")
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
    long_texts = {it.origin for it in columns if it.type_code == FIELD_TYPE.BLOB and all(it.origin)}
    found: set[tuple[str, str, str]] = set()
    for database, table in {origin[:2] for origin in long_texts if session.is_mariadb}:
        try:
            # Unlike information_schema, this shows constraints to a user who may only select from the table.
            definition = session.ask(f"show create table {_quoted(database)}.{_quoted(table)}")[0][1]
        except SourceMisconfigured:  # A view, or a grant on only some columns. They are then read as text.
            continue
        for origin in long_texts:
            clauses = (f"CHECK (json_valid({_quoted(origin[2], quote)}))" for quote in ("`", '"', ""))
            if origin[:2] == (database, table) and any(clause in definition for clause in clauses):
                found.add(origin)
    return found


def _quoted(name: str, quote: str = "`") -> str:
    return quote + name.replace(quote, quote * 2) + quote


def _unquoted(part: str) -> str:
    return part[1:-1].replace("``", "`") if part.startswith("`") else part
