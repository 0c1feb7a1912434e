"""Reads a postgresql:// URL with libpq's own parser, and names it without its password."""

import re

from psycopg import Error
from psycopg.conninfo import conninfo_to_dict

from tieout.errors import BadInput

_NAMING = ("user", "host", "hostaddr", "port", "dbname", "service")
_PARTS = re.compile(r"\w+://(?:(?P<login>[^@/]*)@)?(?P<place>[^?]*)(?:\?(?P<options>.*))?", re.DOTALL)
_PORTS = re.compile(r"[\d,]*")
_STRAY_PASSWORD = re.compile(r"(password|pwd)\s*=", re.IGNORECASE)


def read_url(url: str) -> tuple[str, dict[str, str]]:
    """A label for messages, and libpq's keywords. libpq's own complaints quote the URL, so none is passed on."""
    try:
        parameters = {keyword: str(value) for keyword, value in conninfo_to_dict(url).items()}
    except (Error, UnicodeError):
        parameters = None
    if parameters is None or _may_misplace_password(url, parameters):
        raise BadInput(
            "A PostgreSQL URL cannot be read. Write it like postgresql://user@host:5432/database?sslmode=require, with "
            "the password in PGPASSWORD or ~/.pgpass. In a password, write @ / ? & % as %40 %2F %3F %26 %25."
        )
    return _label(parameters), parameters


def _may_misplace_password(url: str, parameters: dict[str, str]) -> bool:
    """Whether libpq may have taken part of a password for something else, which messages would then quote."""
    parts = _PARTS.fullmatch(url)
    if not parts or "\0" in url:
        return True
    login, place = parts["login"] or "", parts["place"]
    return (
        ("@" in place and ":" in login + place.rpartition("@")[0])
        or not _PORTS.fullmatch(parameters.get("port", ""))
        or any(_STRAY_PASSWORD.search(value) for keyword, value in parameters.items() if "password" not in keyword)
    )


def _label(parameters: dict[str, str]) -> str:
    user, host, address, port, database, service = (parameters.get(keyword, "") for keyword in _NAMING)
    hosts, ports = (host or address).split(","), port.split(",")
    ports = ports if len(ports) == len(hosts) else ports[:1] * len(hosts)
    names = (f"[{name}]" if ":" in name else name.replace("/", "%2F") for name in hosts)
    servers = ",".join(f"{name}:{number}" if number else name for name, number in zip(names, ports, strict=True))
    return f"postgresql://{user}{'@' * bool(user)}{servers}/{database}" + f"?service={service}" * bool(service)
