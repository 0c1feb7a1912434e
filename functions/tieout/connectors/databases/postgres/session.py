"""One connection, driven through libpq's own calls, so that every wait can end and no row passes through an adapter."""

import math
import os
import selectors
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
from psycopg import pq
from psycopg.conninfo import make_conninfo

from tieout.connectors.databases.postgres.failures import failure_of
from tieout.connectors.databases.postgres.login import PostgresLogin
from tieout.connectors.databases.server import KEEPALIVES
from tieout.errors import SourceMisconfigured, SourceUnreachable

_GRACE_SECONDS = 1  # For the server to say that time is up, which tells more than its silence.
_PAUSE_SECONDS = 0.001
_SILENT_SECONDS = 0.25
_TIMEOUTS_OF_SILENCE = 3
_DEFAULTS = {"fallback_application_name": "tieout"} | {f"keepalives_{name}": it for name, it in KEEPALIVES.items()}


@contextmanager
def connected(login: PostgresLogin, timeout: float) -> Iterator["PostgresSession"]:
    """A session that is closed without a commit, and that leaves no query running."""
    began = time.monotonic()
    with closing(_connect(login, timeout)) as connection, selectors.DefaultSelector() as selector:
        selector.register(connection.pgconn.socket, selectors.EVENT_READ)
        try:
            yield PostgresSession(connection.pgconn, selector, timeout, began)
        except psycopg.OperationalError:
            raise SourceUnreachable("The connection to PostgreSQL was lost.") from None
        finally:
            if connection.pgconn.transaction_status == pq.TransactionStatus.ACTIVE:
                with suppress(psycopg.Error):
                    connection.cancel_safe(timeout=_GRACE_SECONDS)


def _connect(login: PostgresLogin, timeout: float) -> psycopg.Connection[Any]:
    patience = {} if "PGCONNECT_TIMEOUT" in os.environ else {"connect_timeout": str(math.ceil(timeout))}
    parameters: dict[str, Any] = {**_DEFAULTS, **patience, **login.parameters, "client_encoding": "UTF8"}
    try:
        conninfo = make_conninfo(**parameters)
        if "service" not in parameters and "PGSERVICE" not in os.environ:
            return psycopg.connect(conninfo)
        # psycopg would look up PGHOST itself, and so overrule the service's host. This way stalls other threads.
        raw = pq.PGconn.connect(conninfo.encode())
        if raw.status != pq.ConnStatus.OK:
            raise login.refusal(raw.error_message.decode(errors="replace"))
        return psycopg.Connection(raw)
    except psycopg.Error as error:
        raise login.refusal(str(error)) from None


class PostgresSession:
    """Runs one statement at a time. Users' SQL goes by the extended protocol, in which a second one is an error."""

    def __init__(self, raw: pq.abc.PGconn, selector: selectors.BaseSelector, timeout: float, began: float) -> None:
        self._raw, self._selector, self._timeout, self._began = raw, selector, timeout, began
        self._deadline: float | None = None
        raw.nonblocking = 0

    def begin(self, *settings: str, is_brief: bool = False) -> None:
        """Start a read-only transaction. If it `is_brief`, all of it must end within the timeout, not each step."""
        seconds = max(self._began + self._timeout - time.monotonic(), 0.1) if is_brief else self._timeout
        self._deadline = time.monotonic() + seconds if is_brief else None
        limit = f"{'statement' if is_brief else 'lock'}_timeout = {math.ceil(seconds * 1000)}"
        commands = (f"set local {setting}" for setting in (limit, *settings))
        self.command("; ".join(["begin isolation level repeatable read, read only", *commands]))

    def setting(self, name: str) -> str:
        """One of the few settings that the server reports unasked."""
        return (self._raw.parameter_status(name.encode()) or b"").decode()

    def command(self, statements: str) -> None:
        """Run statements that are tieout's own."""
        self._raw.send_query(statements.encode())
        self._checked(self._result())

    def parse(self, statement: str) -> pq.abc.PGresult:
        """Have the server check a statement without running it. The result may be a failure."""
        self._raw.send_prepare(b"", _encoded(statement))
        return self._result()

    def describe(self, statement: str) -> list[tuple[str, int]]:
        """The name and type of each column that a statement would give. For a domain, that is its base type."""
        self._checked(self.parse(statement), has_run=False)
        self._raw.send_describe_prepared(b"")
        result = self._checked(self._result(), has_run=False)
        if result.nparams:
            raise SourceMisconfigured("The query has a parameter, like $1. Write its value in its place.")
        return [((result.fname(place) or b"").decode(), result.ftype(place)) for place in range(result.nfields)]

    def rows(self, statement: str, *parameters: str) -> list[list[str | None]]:
        """All of a small result, as text."""
        self._raw.send_query_params(_encoded(statement), [_encoded(it) for it in parameters])
        result = self._checked(self._result())
        cells = ([result.get_value(row, place) for place in range(result.nfields)] for row in range(result.ntuples))
        return [[None if cell is None else cell.decode() for cell in row] for row in cells]

    def copy_out(self, statement: str, batch_bytes: int, *, is_steady: bool) -> Iterator[tuple[bytearray, list[int]]]:
        """The messages of a COPY, joined, with the size of each. Empty ones are given while the server is silent.

        Where a batch ends depends only on the messages, and not on when they came.
        """
        raw, patience = self._raw, self._timeout * _TIMEOUTS_OF_SILENCE if is_steady else math.inf
        raw.send_query_params(_encoded(statement), None)
        while raw.is_busy():
            yield from self._await_rows(patience)
        if (started := raw.get_result()) and started.status != pq.ExecStatus.COPY_OUT:
            self._checked(started)
        receive, data, room = raw.get_copy_data, bytearray(), batch_bytes
        sizes: list[int] = []
        was_idle = False
        while True:
            size, message = receive(1)
            if size > 0:
                data += message
                sizes.append(size)
                room -= size
                if room <= 0:
                    yield data, sizes
                    data, sizes, room = bytearray(), [], batch_bytes
                was_idle = False
            elif size < 0:
                break
            elif was_idle:
                yield from self._await_rows(patience)
            else:
                raw.consume_input()
                was_idle = True
        self._checked(self._result())
        yield data, sizes

    def _await_rows(self, patience: float) -> Iterator[tuple[bytearray, list[int]]]:
        # Waking for every 8 kB that the server sends would cost both ends more than the rows do.
        time.sleep(_PAUSE_SECONDS)
        deadline = time.monotonic() + patience
        while not self._selector.select(_SILENT_SECONDS):
            if time.monotonic() > deadline:
                raise SourceUnreachable(f'No rows came for {patience:g}s. If the server is that slow, raise "timeout".')
            yield bytearray(), []
        self._raw.consume_input()

    def _result(self) -> pq.abc.PGresult:
        """The first failure of what was sent, or else its last result."""
        deadline = (self._deadline or time.monotonic() + self._timeout) + _GRACE_SECONDS
        kept = None
        while True:
            while self._raw.is_busy():
                if not self._selector.select(deadline - time.monotonic()):
                    raise self._too_slow()
                self._raw.consume_input()
            if (result := self._raw.get_result()) is None:
                assert kept is not None
                return kept
            if kept is None or not has_failed(kept):
                kept = result

    def _checked(self, result: pq.abc.PGresult, has_run: bool = True) -> pq.abc.PGresult:
        if not has_failed(result):
            return result
        if self._deadline and time.monotonic() >= self._deadline:
            raise self._too_slow()
        raise failure_of(result, has_run=has_run)

    def _too_slow(self) -> SourceUnreachable:
        return SourceUnreachable(f'PostgreSQL gave no answer within {self._timeout:g}s, which is "timeout".')


def has_failed(result: pq.abc.PGresult) -> bool:
    return result.status in (pq.ExecStatus.FATAL_ERROR, pq.ExecStatus.BAD_RESPONSE)


def _encoded(text: str) -> bytes:
    if "\0" in text:  # libpq would silently drop all that follows.
        raise SourceMisconfigured("The table's name or the query holds a NUL character. Remove it.")
    return text.encode(errors="surrogateescape")
