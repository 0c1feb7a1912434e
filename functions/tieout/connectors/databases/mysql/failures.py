"""Sorts the errors and warnings of a server into those that another try may cure and those that it cannot.

Once a statement runs, the server's text may quote a row, so from then on only the number is passed on.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import pymysql
from pymysql.constants import ER

from tieout.connectors.network import refuse_lasting_tls_fault
from tieout.errors import SourceMisconfigured, SourceUnreachable

_CLIENT_ERRORS = range(2000, 3000)
_NO_TLS = 2026
_NO_SUCH_LOGIN_METHOD = (2059, 2061)
_TIME_LIMIT = "the query took longer than its time limit"
_PASSING = {
    1040: "it has too many connections",
    1047: "it is not ready for queries",
    1053: "it is shutting down",
    1135: "it cannot start another thread",
    1152: "it closed the connection",
    1158: "it closed the connection",
    1159: "it closed the connection",
    1160: "it closed the connection",
    1161: "it closed the connection",
    1203: "the user has too many connections",
    1205: "another session holds a lock on the table",
    1213: "the query met a deadlock",
    1226: "the user has used up a resource limit",
    1317: "the query was interrupted",
    1412: "the table was rebuilt as the query began",
    1461: "it has too many prepared statements",
    1615: "the table was altered as the query began",
    1927: "the connection was killed",
    1969: _TIME_LIMIT,
    3024: _TIME_LIMIT,
    3032: "it is offline",
    3169: "the connection was killed",
    4031: "it closed the connection",
}
_ADVICE = {
    1045: "Check the user and password.",
    1046: 'Set "database", or write the table like shop.orders.',
    1064: "A query is one SELECT statement.",
    1260: "GROUP_CONCAT was cut short at group_concat_max_len.",
    1292: "A value does not fit the type that it is compared with or converted to.",
    1301: "A value is larger than the server's max_allowed_packet.",
    1365: "It divides by zero: write the divisor like nullif(x, 0).",
    1792: "Transactions are read-only.",
    1931: "The result is incomplete: see LIMIT ROWS EXAMINED and max_recursive_iterations.",
    3159: 'It takes only TLS, so "tls" cannot be "off".',
}
_NAMES = {number: name for name, number in vars(ER).items() if isinstance(number, int)}
_TLS_IN_A_URL = "In a URL, name its file with ?ssl-ca=FILE, or encrypt without verifying with ?ssl-mode=REQUIRED."
_SEE_FOR_YOURSELF = "Run the query in the mysql client to see the server's text, which may quote a row."


@contextmanager
def sorted_failures(server: str, *, may_quote_rows: bool = False) -> Iterator[None]:
    try:
        yield
    except pymysql.MySQLError as error:
        try:
            refuse_lasting_tls_fault(server, getattr(error, "original_exception", None), '"port" and "tls"')
        except SourceMisconfigured as fault:
            raise SourceMisconfigured(f"{fault} {_TLS_IN_A_URL}") from None
        number, text = error.args[:2] if len(error.args) > 1 and isinstance(error.args[0], int) else (0, "")
        if number == _NO_TLS:
            raise SourceMisconfigured(
                f"{server} does not offer TLS. No login was sent. "
                'To do without, set tls = "off", or in a URL, ?ssl-mode=DISABLED.'
            ) from None
        if number in _PASSING:
            raise SourceUnreachable(f"{server}: {_PASSING[number]} (error {number}).") from None
        if not number:
            raise not_mysql(server) from None
        if number in _CLIENT_ERRORS and number not in _NO_SUCH_LOGIN_METHOD:
            raise SourceUnreachable(f"{server}: {'the connection was lost' if may_quote_rows else text}.") from None
        if may_quote_rows:
            raise SourceMisconfigured(f"{server} stopped the query with error {_described(number)}") from None
        advice = _ADVICE.get(number, "")
        raise SourceMisconfigured(f"{server} refused: {text.rstrip('.')} (error {number}). {advice}".strip()) from None
    except UnicodeError:  # Its text quotes the value.
        raise SourceMisconfigured(f"The query, or a value that {server} gave, is not valid Unicode.") from None
    except OSError as error:
        raise SourceUnreachable(f"{server}: the connection was lost ({error}).") from None


def not_mysql(server: str) -> SourceUnreachable:
    return SourceUnreachable(f"{server} did not answer as MySQL does. Check the port.")


def warned(server: str, number: int | None) -> SourceMisconfigured:
    """The error for a warning. That is how the server says that it cut a value short, or put null in its place."""
    what = f"warning {_described(number)}" if number else "more warnings than it lists. Raise its max_error_count."
    return SourceMisconfigured(f"The result cannot be trusted, since {server} gave {what}")


def _described(number: int) -> str:
    name = f" ({_NAMES[number]})" if number in _NAMES else ""
    return f"{number}{name}. {_ADVICE.get(number, _SEE_FOR_YOURSELF)}"
