"""Opens the snapshot, and works out the one COPY statement that reads a table or query from it."""

import json
from dataclasses import dataclass
from typing import Any

from tieout.connectors.databases.names import refuse_repeated_columns
from tieout.connectors.databases.postgres.columns import PostgresColumn, columns_for
from tieout.connectors.databases.postgres.failures import DENIED, failure_of, state_of
from tieout.connectors.databases.postgres.queries import subquery
from tieout.connectors.databases.postgres.session import PostgresSession, has_failed
from tieout.connectors.databases.postgres.tables import find_table
from tieout.errors import SourceMisconfigured, SourceUnreachable

_TRIES = 3
_SETTINGS = (
    # How values inside arrays, ranges and composites are spelled. The order of day and month in a query is left alone.
    "datestyle = iso",
    "intervalstyle = postgres",
    "extra_float_digits = 3",
    "bytea_output = hex",
    # Or the rows of a large table would start wherever another session's scan happens to be.
    "synchronize_seqscans = off",
    # A policy that would hide rows is then an error.
    "row_security = off",
)
# pg_class is read as of the snapshot, and pg_relation_filenode as of now.
_REWRITTEN = """
    select 1 from pg_catalog.pg_locks l left join pg_catalog.pg_class c on c.oid = l.relation
    where l.pid = pg_catalog.pg_backend_pid() and l.locktype = 'relation'
        and (c.oid is null or c.relfilenode not in (0, pg_catalog.pg_relation_filenode(c.oid)))"""
_POLICY_APPLIES = "Row-level security applies to this query, so only the rows that its role may see were read."


@dataclass(frozen=True)
class CopyPlan:
    statement: str
    columns: list[PostgresColumn]
    expected_rows: int | None
    warnings: tuple[str, ...]
    is_steady: bool
    """True if the server only scans a table, so that it has no reason to fall silent."""


def plan_reading(session: PostgresSession, table: str | None, query: str | None) -> CopyPlan:
    """Leaves the session in a transaction that holds a lock on each table that the plan reads.

    A table that is truncated or rewritten between the snapshot and that lock would look empty, so then it starts again.
    """
    for _ in range(_TRIES):
        session.begin(*_SETTINGS)
        plan = _plan(session, table, query)
        if not session.rows(_REWRITTEN):
            return plan
        session.command("rollback")
    raise SourceUnreachable("A table was truncated or replaced each time that the read began. Run again later.")


def _plan(session: PostgresSession, table: str | None, query: str | None) -> CopyPlan:
    statement = f"select * from {find_table(session, table)}" if table else query or ""
    is_filtered = _allow_policies(session, statement)
    if is_filtered and table:
        raise SourceMisconfigured(
            "Row-level security may hide some of its rows from this role. Use a role that has BYPASSRLS. "
            "To compare only the rows that this one sees, give a query in place of the table."
        )
    bracketed, described = subquery(session, statement)
    refuse_repeated_columns(name for name, _ in described)
    columns = columns_for(session, described)
    # OFFSET keeps the query's own expressions out of those that change the time zone for a moment.
    source = f"(select * from {bracketed} as given offset 0)" if any(it.changes_zone for it in columns) else bracketed
    names = ", ".join(f"c{place}" for place in range(len(columns)))
    select = f"select {', '.join(it.expression for it in columns)} from {source} as given({names})"
    ((explained,),) = session.rows(f"explain (format json) {select}")  # It also locks the partitions.
    rows = _expected_rows(json.loads(str(explained))[0]["Plan"])
    copy = f"copy ({select}) to stdout (format binary)"
    return CopyPlan(copy, columns, rows, (_POLICY_APPLIES,) * is_filtered, is_steady=bool(table) and rows is not None)


def _expected_rows(plan: dict[str, Any]) -> int | None:
    """The planner's estimate, if it is of whole tables. One for a filter or a join can be wrong a thousandfold."""
    nodes = [plan]
    for node in nodes:
        if "Filter" in node or node["Node Type"] not in ("Seq Scan", "Append", "Subquery Scan", "Result"):
            return None
        nodes += node.get("Plans", [])
    return int(plan["Plan Rows"])


def _allow_policies(session: PostgresSession, statement: str) -> bool:
    """Turn row-level security on if the statement cannot do without it, and say whether that was so."""
    session.command("savepoint policies")
    parsed = session.parse(statement)
    if not has_failed(parsed):
        return False
    if state_of(parsed) != DENIED:
        raise failure_of(parsed, has_run=False)
    session.command("rollback to policies; set local row_security = on")
    session.describe(statement)
    return True
