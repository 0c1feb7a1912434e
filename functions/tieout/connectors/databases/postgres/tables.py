"""Finds the table or view that a name means. The name itself never becomes SQL: only the catalog's own, quoted."""

import json
import re
import string

from tieout.connectors.databases.names import no_such_table
from tieout.connectors.databases.postgres.session import PostgresSession
from tieout.errors import SourceMisconfigured

_Name = tuple[str | None, str]
"""A schema, or None for the search path, and a table."""

_IDENTIFIER = r'"(?:[^"]|"")+"|[^".]+'
_AS_IN_SQL = re.compile(rf"(?:({_IDENTIFIER})\.)?({_IDENTIFIER})")
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_RELATIONS = """
    select nspname, relname, pg_catalog.pg_table_is_visible(c.oid)
    from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'p', 'v', 'm', 'f') and """
_NAMED = "relname::text in (select pg_catalog.json_array_elements_text($1::json))"
_OF_USERS = "nspname not in ('pg_catalog', 'information_schema') order by 1, 2 limit 10000"


def find_table(session: PostgresSession, name: str) -> str:
    """The table's full name in SQL. `name` is taken letter for letter, and if there is no such table, as SQL would."""
    literal: list[_Name] = [(None, name), *((name[:at], name[at + 1 :]) for at, it in enumerate(name) if it == ".")]
    parts = _AS_IN_SQL.fullmatch(name)
    as_in_sql: list[_Name] = [(parts[1] and _identifier(parts[1]), _identifier(parts[2]))] if parts else []
    candidates = session.rows(
        _RELATIONS + _NAMED, json.dumps([table for _, table in literal + as_in_sql], ensure_ascii=False)
    )
    for names in (literal, as_in_sql):
        found = [
            f"{_quoted(schema)}.{_quoted(table)}"
            for schema, table, is_visible in candidates
            if (schema, table) in names or (is_visible == "t" and (None, table) in names)
        ]
        if len(found) > 1:
            raise SourceMisconfigured(
                f"That name could mean {' or '.join(sorted(found))}. Write it in one of those ways."
            )
        if found:
            return found[0]
    known = [
        str(table) if is_visible == "t" and "." not in name else f"{schema}.{table}"
        for schema, table, is_visible in session.rows(_RELATIONS + _OF_USERS)
    ]
    raise no_such_table(name, known)


def _identifier(text: str) -> str:
    return text[1:-1].replace('""', '"') if text.startswith('"') else text.translate(_LOWER)


def _quoted(name: str | None) -> str:
    return '"{}"'.format(str(name).replace('"', '""'))
