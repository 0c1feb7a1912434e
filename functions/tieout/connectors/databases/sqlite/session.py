"""One read-only transaction on a SQLite file, in which only a SELECT can run."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from time import monotonic

from tieout.connectors.databases.names import no_such_table
from tieout.connectors.databases.sqlite.file import LOG_ENDINGS
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable, TieoutError, TooLarge
from tieout.settings import format_duration

_QUOTED = re.compile(r"""'[^']*'|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?\*/|"((?:[^"]|"")*)\"""", re.DOTALL)
_STEPS_BETWEEN_LOOKS = 10_000
_WITHOUT_VALUES = ("integer overflow", "malformed JSON", "string or blob too big", "JSON cannot hold BLOB values")
"""Errors of a running query that are known to quote no row."""


class SqliteSession:
    def __init__(self, connection: sqlite3.Connection, path: str, file: Path, is_unlocked: bool) -> None:
        self._connection, self._path, self._file = connection, path, file
        self._version = _version_of(file) if is_unlocked else None

    def query_for(self, table: str) -> str:
        """The query for a whole table or view. Its name may be written as in SQL, with quotes or after `main.`."""
        unquoted = re.sub(r'^"(.*)"$', lambda it: it[1].replace('""', '"'), table.removeprefix("main."))
        for name in (table, unquoted):
            if self._connection.execute("select 1 from pragma_table_info(?)", [name]).fetchone():
                return 'select * from main."{}"'.format(name.replace('"', '""'))
        raise self._no_such_table(table)

    def declared_types(self, query: str) -> list[str]:
        """The type that each of a query's columns was declared with, or "". Raises unless it is one valid SELECT."""
        try:
            # Only a SELECT can make a view, and this one is in the connection's own temporary database.
            self._connection.execute(f"create temp view tieout_query as {query}")
            self._connection.execute(f"explain {_with_backticks(query)}").close()
            columns = self._connection.execute("select type from pragma_table_info('tieout_query', 'temp')").fetchall()
        except (sqlite3.Error, ValueError) as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) != sqlite3.SQLITE_ERROR:
                raise
            raise self._refusal(str(error).rstrip(".")) from None
        return [declared for (declared,) in columns]

    def run(self, query: str, *, any_text: bool) -> sqlite3.Cursor:
        """Start a query. With `any_text`, which is slower, a byte that is not UTF-8 becomes a lone surrogate."""
        self._connection.text_factory = _any_text if any_text else str
        return self._connection.execute(query)

    def first_cell(self, query: str, timeout: timedelta) -> object:
        self.declared_types(query)
        deadline = monotonic() + timeout.total_seconds()
        self._connection.set_progress_handler(lambda: monotonic() > deadline, _STEPS_BETWEEN_LOOKS)
        row = self.run(query, any_text=True).fetchone()
        self.finish()
        return row[0] if row else None

    def finish(self) -> None:
        """Let writers go on. Raises if the file could not be locked, and has changed since it was opened."""
        self._connection.rollback()
        if self._version and self._version != _version_of(self._file):
            raise SourceUnreachable(
                f"{self._path}: it changed while it was read, and SQLite cannot lock it in a read-only folder. "
                "Try again, or let this user write to the folder."
            )

    def _refusal(self, reason: str) -> SourceMisconfigured:
        if reason.startswith("no such table: "):
            return self._no_such_table(reason.removeprefix("no such table: "))
        if reason.startswith("no such column: "):
            return SourceMisconfigured(f"{reason}. Check its name. Text goes in 'single quotes'.")
        return SourceMisconfigured(
            f"{reason}. The query must be one SELECT that SQLite {sqlite3.sqlite_version} can run."
        )

    def _no_such_table(self, table: str) -> SourceMisconfigured:
        listing = "select name from main.sqlite_master where type in ('table', 'view') and name not glob 'sqlite_*'"
        return no_such_table(table, sorted(name for (name,) in self.run(listing, any_text=True)))


@contextmanager
def opened(file: Path, path: str, timeout: timedelta) -> Iterator[SqliteSession]:
    """A session on one snapshot of the file, which messages call `path`. It waits up to `timeout` for a lock."""
    try:
        try:
            connection, is_unlocked = _begin(file, "mode=ro", timeout), False
        except sqlite3.OperationalError as error:
            # To read in WAL mode, SQLite makes files beside the database. If it cannot, and none holds changes, then
            # nobody has the database open, and the file is all of it.
            cannot_write = error.sqlite_errorcode in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY_DIRECTORY)
            if not cannot_write or any(_version_of(file)[-len(LOG_ENDINGS) :]):
                raise
            connection, is_unlocked = _begin(file, "mode=ro&immutable=1", timeout), True
        with closing(connection):
            yield SqliteSession(connection, path, file, is_unlocked)
    except sqlite3.Error as error:
        raise _explained(error, path, timeout) from None


def _begin(file: Path, flags: str, timeout: timedelta) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{file.as_uri()}?{flags}", timeout.total_seconds(), isolation_level=None, uri=True)
    try:
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.execute("begin")
        connection.execute("select count(*) from sqlite_master").fetchall()  # The first read fixes the snapshot.
    except BaseException:
        connection.close()
        raise
    return connection


def _version_of(file: Path) -> tuple[int, ...]:
    """Numbers that change when the database does. The last are the sizes of its logs."""
    try:
        facts = file.stat()
        logs = [Path(f"{file}{ending}") for ending in LOG_ENDINGS]
        return facts.st_ino, facts.st_size, facts.st_mtime_ns, *(it.stat().st_size if it.exists() else 0 for it in logs)
    except OSError:
        return (-1,)


def _any_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _with_backticks(query: str) -> str:
    """The query with each "name" as `name`. SQLite reads a misspelled "name" as text, which would pass any check."""
    return _QUOTED.sub(
        lambda it: it[0] if it[1] is None else "`{}`".format(it[1].replace('""', '"').replace("`", "``")), query
    )


def _explained(error: sqlite3.Error, path: str, timeout: timedelta) -> TieoutError:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL):
        return SourceUnreachable(
            f"{path}: a writer kept it locked for {format_duration(timeout)}. Try again, or raise `timeout`."
        )
    if code == sqlite3.SQLITE_INTERRUPT:
        return SourceUnreachable(f"The query took over {format_duration(timeout)}. Speed it up, or raise `timeout`.")
    if code == sqlite3.SQLITE_NOTADB:
        return BadInput(f"{path}: this is not a SQLite database, or it is encrypted. Check the path.")
    if code == sqlite3.SQLITE_CORRUPT:
        return BadInput(f"{path}: the database is cut short or corrupt. Get a whole copy.")
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
        return SourceMisconfigured(
            f"{path}: SQLite cannot open it read-only. Check that this user may read it. "
            "If a -wal or -journal file lies beside it, open it once with write access, which takes that file in."
        )
    if code == sqlite3.SQLITE_FULL:
        return TooLarge(f"{path}: the query filled the temporary disk. Raise `disk` under [function], or set TMPDIR.")
    if code == sqlite3.SQLITE_IOERR:
        return SourceUnreachable(f"{path}: the disk failed while it was read ({error.sqlite_errorname}). Try again.")
    reason = f" ({error})" if str(error) in _WITHOUT_VALUES else ""
    return BadInput(f"The query failed on a row{reason}. Run it in sqlite3 to see why.")
