"""Turns the failure of a statement into one of tieout's errors, by its SQLSTATE.

Once a statement runs, the server's text can quote a row, as it does for a failed cast. A function can raise any text
under any code. So the text is passed on only for a statement that was merely parsed.
"""

from psycopg import errors, pq

from tieout.errors import SourceMisconfigured, SourceUnreachable, TieoutError

DENIED = "42501"

_PASSING = {
    "08": "The connection was lost",
    "40": "The server ended the read over a conflict. On a standby, hot_standby_feedback prevents most of these",
    "53": "The server is short of memory, disk or connections",
    "55P03": 'Another session held a lock for longer than "timeout"',
    "57014": "The server cancelled the statement. If it was slow, raise the role's statement_timeout",
    "57": "The server ended the connection",
    "58": "The server could not read its files",
    "72": "The snapshot has become too old",
}
_LASTING = {
    "22021": "Some text is not valid in UTF-8. Convert that column in a query, as with convert_from()",
    "22P05": "Some text has no equivalent in UTF-8. Convert that column in a query, as with convert_to()",
    "25006": "The query would change something, and the transaction is read-only",
    DENIED: "The role may not read all that this needs. Grant it SELECT, and check for row-level security",
}
_WITHHELD = "The query failed as it ran. The server's own words may quote a row, so see its log, or run it in psql"


def state_of(result: pq.abc.PGresult) -> str:
    """The SQLSTATE of a failure. libpq's own failures, which have none, are those of the connection."""
    return (result.error_field(pq.DiagnosticField.SQLSTATE) or b"08006").decode()


def failure_of(result: pq.abc.PGresult, *, has_run: bool) -> TieoutError:
    state = state_of(result)
    code = f"SQLSTATE {state}{_name_of(state)}"
    if reason := _PASSING.get(state) or _PASSING.get(state[:2]):
        return SourceUnreachable(f"{reason} ({code}).")
    if has_run:
        return SourceMisconfigured(f"{_LASTING.get(state, _WITHHELD)} ({code}).")
    message, hint = (
        (result.error_field(part) or b"").decode(errors="replace")
        for part in (pq.DiagnosticField.MESSAGE_PRIMARY, pq.DiagnosticField.MESSAGE_HINT)
    )
    return SourceMisconfigured(f"PostgreSQL says: {message} ({code}). {hint}".rstrip())


def _name_of(state: str) -> str:
    try:
        return f", {errors.lookup(state).__name__}"
    except KeyError:
        return ""
