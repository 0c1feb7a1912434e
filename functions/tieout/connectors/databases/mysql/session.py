"""One connection, set up so that it cannot write, and so that no setting of the server changes what it reads."""

import math
import re
import socket
import ssl
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import pymysql
from pymysql.converters import decoders

from tieout.connectors.abilities import Secret
from tieout.connectors.databases.mysql.failures import not_mysql, sorted_failures, warned
from tieout.connectors.databases.mysql.protocol import PreparedStatement, ResultColumn, RowBlock
from tieout.connectors.databases.server import KEEPALIVES, DatabaseServer, user_in
from tieout.errors import SourceMisconfigured, SourceUnreachable

# Comments that start /*! or /*M! are run as SQL, so they are not skipped.
_READS = re.compile(
    r"(?:[\s(]|(?:--\s|#)[^\n]*+|/\*(?!M?!)(?>.*?\*/))*+(?:select|with|table|values|show)\b", re.I | re.S
)
# These pad text, or turn a stored zero date into null. TRADITIONAL would bring them back.
_MODES_THAT_CHANGE_VALUES = {"PAD_CHAR_TO_FULL_LENGTH", "NO_ZERO_DATE", "NO_ZERO_IN_DATE", "TRADITIONAL"}
_DEPRECATIONS = {1287, 1681}
_NO_ROW_LIMIT = 2**64 - 1
_NUMBERS: dict[Any, Any] = {code: decode for code, decode in decoders.items() if isinstance(decode, type)}


@contextmanager
def logged_in(source: DatabaseServer, secret: Secret) -> Iterator["MySqlSession"]:
    """Leaving it drops the connection, without reading whatever the server has yet to send."""
    host, port = source.address
    seconds = source.timeout.total_seconds()
    connection = pymysql.Connection(
        host=host,
        port=port,
        user=user_in(secret),
        password=secret["password"].encode(errors="surrogateescape"),
        database=source.database,
        charset="utf8mb4",
        conv=_NUMBERS,  # Its dates and times cannot hold all of MySQL's.
        ssl=_tls_context(source),
        ssl_disabled=source.tls == "off",
        read_timeout=seconds,
        write_timeout=seconds,
        autocommit=None,
        program_name="tieout",
        defer_connect=True,
    )
    with closing(connection):
        with sorted_failures(source.server):
            _connect(connection, source)
        yield MySqlSession(connection, source)


class MySqlSession:
    def __init__(self, connection: "pymysql.Connection[Any]", source: DatabaseServer) -> None:
        self._connection, self._seconds = connection, source.timeout.total_seconds()
        self.server, self.database = source.server, source.database
        ((version, modes),) = self.ask("select version(), @@sql_mode")
        self.is_mariadb = "mariadb" in version.lower()
        # The other modes stay, since they decide what the user's SQL means.
        kept = ",".join(mode for mode in modes.split(",") if mode not in _MODES_THAT_CHANGE_VALUES)
        self.ask(
            "set session sql_mode = %s, time_zone = '+00:00', sql_notes = 0, group_concat_max_len = 67108864, "
            f"net_write_timeout = 3600, lock_wait_timeout = {math.ceil(self._seconds)}",
            kept,
        )
        # For the session, and not just one transaction, which a statement could end by committing.
        self.ask("set session transaction isolation level repeatable read, read only")
        self._limit(rows=_NO_ROW_LIMIT, seconds=0)

    def ask(self, statement: str, *values: str) -> Sequence[tuple[Any, ...]]:
        """The rows of one of tieout's own statements."""
        with sorted_failures(self.server), self._connection.cursor() as cursor:
            cursor.execute(statement, values or None)
            return list(cursor.fetchall())

    def first_cell(self, query: str) -> object:
        # The server's limit is the later one, since it can end a query without an error: SLEEP then gives 1.
        self._limit(rows=1, seconds=self._seconds + 1)
        statement = self.prepare(query)
        started = time.monotonic()
        try:
            with sorted_failures(self.server, may_quote_rows=True):
                first, warnings = statement.first_row()
        finally:
            if time.monotonic() - started >= self._seconds:
                raise SourceUnreachable(
                    f'{self.server} did not finish the query within the "timeout" of {self._seconds:g}s.'
                ) from None
        self._refuse_warnings(warnings)
        return first[0] if first else None

    def prepare(self, query: str) -> PreparedStatement:
        """Begin the transaction, and have the server parse the query. Only one that just gives rows is accepted."""
        refusal = SourceMisconfigured("The query must be one SELECT that gives rows, with no INTO. Nothing was run.")
        if not _READS.match(query):
            raise refusal
        # The snapshot is taken when the query starts, after it has waited for any swap or rebuild of its tables.
        self.ask("start transaction read only")
        with sorted_failures(self.server):
            statement = PreparedStatement(self._connection, query)
        if not statement.columns:
            raise refusal
        if statement.has_parameters:
            raise SourceMisconfigured('The query has a "?" outside quotes, and nothing fills in parameters.')
        self._refuse_warnings(statement.warnings)
        return statement

    def stream(
        self, statement: PreparedStatement, *, may_be_silent: bool
    ) -> tuple[list[ResultColumn], Iterator[RowBlock]]:
        """Run the query. The blocks end without an error only if the server said that it had sent every row."""
        with sorted_failures(self.server, may_quote_rows=True):
            columns = statement.execute(None if may_be_silent else self._seconds)

        def blocks() -> Iterator[RowBlock]:
            with sorted_failures(self.server, may_quote_rows=True):
                yield from statement.blocks()
            self._refuse_warnings(statement.warnings)

        return columns, blocks()

    def _limit(self, rows: int, seconds: float) -> None:
        limit = f"max_statement_time = {seconds}" if self.is_mariadb else f"max_execution_time = {seconds * 1000:.0f}"
        self.ask(f"set session sql_select_limit = {rows}, {limit}")

    def _refuse_warnings(self, count: int) -> None:
        if not count:
            return
        listed = self.ask(f"show warnings limit {count}")
        for level, number, _ in listed:
            if level != "Note" and number not in _DEPRECATIONS:
                raise warned(self.server, number)
        if len(listed) < count:
            raise warned(self.server, None)


def _connect(connection: "pymysql.Connection[Any]", source: DatabaseServer) -> None:
    try:
        link = socket.create_connection(source.address, source.timeout.total_seconds())
    except OSError as error:
        raise SourceUnreachable(f"Cannot connect to {source.server}: {error.strerror or error}.") from None
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, setting in (("TCP_KEEPIDLE", "idle"), ("TCP_KEEPINTVL", "interval"), ("TCP_KEEPCNT", "count")):
        if hasattr(socket, name):
            link.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), KEEPALIVES[setting])
    try:
        connection.connect(link)
    except (struct.error, ValueError, IndexError, AssertionError):
        raise not_mysql(source.server) from None
    except RuntimeError as error:  # A login method that needs another package, which the text names.
        raise SourceMisconfigured(f"Cannot log in to {source.server}: {error}.") from None


def _tls_context(source: DatabaseServer) -> ssl.SSLContext | None:
    if source.tls == "off":
        return None
    context = ssl.create_default_context(cadata=source.ca_certificate)
    # From Python 3.13 it is set, and refuses certificates that the mysql client takes.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if source.tls == "require":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
