"""Makes a user's query safe to stand inside one of tieout's own, and answers a check's."""

import re
from collections.abc import Callable
from decimal import Decimal

from tieout.connectors.databases.postgres.failures import failure_of, state_of
from tieout.connectors.databases.postgres.session import PostgresSession, has_failed
from tieout.errors import SourceMisconfigured

_WORD = r"[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*"
_WITH_ESCAPES = r"'(?:[^'\\]|\\.|'')*+'"
_TOKEN = rf"""--[^\r\n]*|/\*|[eE]{_WITH_ESCAPES}|%s|"[^"]*"|(\$(?:{_WORD})?\$).*?\1|{_WORD}[\w$]*|\S"""
_COMMENT_MARK = re.compile(r"/\*|\*/")
_NOT_A_SUBQUERY = ("42601", "0A000")
_BOOLEAN, _BYTEA, _MONEY = 16, 17, 790
_NUMBERS = (20, 21, 23, 26, 700, 701, 1700, _MONEY)
_CELL_READERS: dict[int, Callable[[str], object]] = {
    _BOOLEAN: lambda text: text == "t",
    _BYTEA: lambda text: bytes.fromhex(text[2:]),
    **dict.fromkeys(_NUMBERS, Decimal),
}


def subquery(session: PostgresSession, query: str) -> tuple[str, list[tuple[str, int]]]:
    """The query in brackets, and its columns. It is first parsed alone, so it cannot close those brackets itself."""
    statement = without_ending(query, has_standard_strings=session.setting("standard_conforming_strings") != "off")
    columns = session.describe(statement)
    bracketed = f"(\n{statement}\n)"
    nested = session.parse(f"select from {bracketed} as given")
    if not columns or (has_failed(nested) and state_of(nested) in _NOT_A_SUBQUERY):
        raise SourceMisconfigured(
            "A query is one SELECT that gives at least one column. The transaction is read-only, "
            "so it may change nothing, in a WITH clause either."
        )
    if has_failed(nested):
        raise failure_of(nested, has_run=False)
    return bracketed, columns


def without_ending(query: str, has_standard_strings: bool = True) -> str:
    """The query without the semicolons and comments after its last word."""
    token = re.compile(_TOKEN % ("'[^']*'" if has_standard_strings else _WITH_ESCAPES), re.DOTALL)
    place = end = 0
    while found := token.search(query, place):
        place = found.end()
        if found[0] == "/*":
            depth = 1
            for mark in _COMMENT_MARK.finditer(query, place):
                place, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)
                if not depth:
                    break
            else:
                return query  # The comment never ends, which the server will say.
        elif found[0] != ";" and not found[0].startswith("--"):
            end = place
    return query[:end]


def first_cell(session: PostgresSession, query: str) -> object:
    """The first value that the query gives: None, a boolean, a Decimal, bytes, or else its text."""
    session.begin("bytea_output = hex", "intervalstyle = postgres", is_brief=True)
    bracketed, columns = subquery(session, query)
    kind = columns[0][1]
    names = ", ".join(f"c{place}" for place in range(len(columns)))
    cell = "c0::pg_catalog.numeric" if kind == _MONEY else "c0"
    for (text,) in session.rows(f"select {cell} from {bracketed} as given({names}) limit 1"):
        return None if text is None else _CELL_READERS.get(kind, str)(text)
    return None
