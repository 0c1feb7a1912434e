"""What a mysql:// or mariadb:// URL says, completed from where the mysql client keeps its settings.

No message here quotes the URL: in a malformed one, any part may be the password.
"""

import getpass
import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import ValidationError

from tieout.connectors.base import Address
from tieout.connectors.databases.server import DatabaseServer
from tieout.errors import BadInput

_FORM = 'Write it like mysql://user@host:3306/database, and a password\'s "@", "/", "?" and "#" as %40, %2F, %3F, %23.'
_TLS_BY_MODE = {"VERIFY_IDENTITY": "verify", "REQUIRED": "require", "DISABLED": "off"}
_OPTION = re.compile(r"""([\w-]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^#]*))""")
_ESCAPES = {"b": "\b", "t": "\t", "n": "\n", "r": "\r", "s": " ", "\\": "\\", '"': '"', "'": "'"}


def read_url(url: str, connector: type[DatabaseServer]) -> Address:
    """The URL comes first, then the [client] group of ~/.my.cnf, and then MYSQL_PWD."""
    malformed = BadInput(f"The MySQL URL cannot be read. {_FORM}")
    try:
        parts = urlsplit(url)
        port, database = parts.port, unquote(parts.path.removeprefix("/"), errors="strict")
    except ValueError:
        raise malformed from None
    if not parts.hostname or port == 0 or "#" in url or "@" in parts.path + parts.query or "/" in parts.path[1:]:
        raise malformed
    options = _client_options() | _parameters(parts.query)
    user = unquote(parts.username or "") or options.get("user") or getpass.getuser()
    password = options.get("password", os.environ.get("MYSQL_PWD", ""))
    if parts.password is not None:
        password = unquote(parts.password, errors="surrogateescape")
    settings = {"type": "mysql", "host": parts.hostname, "port": port or options.get("port"), **_tls(options)}
    try:
        source = connector.model_validate(settings | {"database": database or None})
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("ca_certificate",):
            raise BadInput("The file that ssl-ca names does not hold a certificate in PEM form.") from None
        raise malformed from None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    label = f"{parts.scheme}://{user}@{host}{f':{source.port}' if source.port else ''}/{database}"
    return Address(source, {"user": user, "password": password}, label.removesuffix("/"))


def _parameters(query: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    given = {name.replace("_", "-"): unquote(value) for name, _, value in pairs}
    if given.keys() - {"ssl-mode", "ssl-ca"} or len(given) < len(pairs):
        raise BadInput("A MySQL URL takes only the parameters ssl-mode and ssl-ca, each once.")
    return given


def _tls(options: dict[str, str]) -> dict[str, str]:
    tls = _TLS_BY_MODE.get(options.get("ssl-mode", "VERIFY_IDENTITY").upper())
    if tls is None:
        raise BadInput(
            "In a MySQL URL or ~/.my.cnf, ssl-mode is VERIFY_IDENTITY (the default), REQUIRED or DISABLED. "
            "PREFERRED, which may fall back to plain text, and VERIFY_CA are not supported."
        )
    if tls != "verify" or "ssl-ca" not in options:
        return {"tls": tls}
    try:
        return {"ca_certificate": Path(options["ssl-ca"]).expanduser().read_text("ascii", errors="ignore")}
    except (OSError, ValueError, RuntimeError):
        raise BadInput("The file that ssl-ca names, in the MySQL URL or ~/.my.cnf, cannot be read.") from None


def _client_options() -> dict[str, str]:
    try:
        text = Path(os.path.expanduser("~/.my.cnf")).read_text("utf-8-sig", errors="surrogateescape")
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise BadInput(f"~/.my.cnf cannot be read: {error.strerror}.") from None
    options, group = {}, ""
    for line in map(str.strip, text.split("\n")):
        if line.startswith("["):
            group = line[1:].partition("]")[0].strip().lower()
        elif group == "client" and (option := _OPTION.match(line)):
            value = option[2] or option[3] or (option[4] or "").strip()
            name = option[1].replace("_", "-").removeprefix("loose-")
            options[name] = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), value)
    return options
