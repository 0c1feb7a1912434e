"""The URL of a file on a server, and ~/.netrc. No message here quotes either, since both may hold a password.

urllib is no use for this: it ends the host at a password's first "/", "?" or "#", and takes a wildcard for a query.
"""

import netrc
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from tieout.connectors.paths import globs
from tieout.connectors.paths.tree import require_absolute
from tieout.errors import BadInput

_SERVER = re.compile(r"(?:(?P<host>[\w.-]+)|\[(?P<address>[\da-fA-F:.]+)\])(?::(?P<port>[0-9]{1,5}))?(?P<path>/.*)")
_ENCODED_WILDCARD = re.compile(r"%(?:2A|3F|5B)", re.IGNORECASE)


@dataclass(frozen=True)
class ServerUrl:
    scheme: str
    user: str | None
    password: str | None = field(repr=False)
    host: str
    port: int | None
    path: str

    @property
    def label(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        user = f"{self.user}@" if self.user else ""
        return f"{self.scheme}://{user}{host}{f':{self.port}' if self.port else ''}"


def parse_url(url: str) -> ServerUrl:
    """The parts of scheme://[user[:password]@]host[:port]/path. BadInput if it could be read in two ways, or none."""
    scheme, _, rest = url.partition("://")
    before_path = rest.partition("/")[0]
    login, _, _ = before_path.rpartition("@")
    if ":" in rest.rpartition("@")[0] and "@" in rest[len(before_path) :]:
        # Either a password holds a "/", or the path holds an "@". A wrong guess would show, or send, the password.
        *earlier_starts, _ = [0, *(at.end() for at in re.finditer("@", rest))]
        if any(_SERVER.fullmatch(rest, start) for start in earlier_starts):
            raise BadInput(
                f'{scheme}://…: it is not clear where the login ends. Write a "/" in the login as %2F, '
                'and an "@" in the path as %40.'
            )
        login = rest.rpartition("@")[0]
    server = _SERVER.fullmatch(rest[len(login) :].removeprefix("@"))
    if not server or not 0 < int(server["port"] or 1) < 65536:
        raise BadInput(f"{scheme}://…: write the URL like {scheme}://user@files.example.com:2121/out/prices.csv.")
    user, colon, password = login.partition(":")
    found = ServerUrl(
        scheme,
        unquote(user) or None,
        unquote(password) if colon else None,
        server["host"] or server["address"],
        int(server["port"]) if server["port"] else None,
        unquote(_ENCODED_WILDCARD.sub(lambda it: globs.escape(unquote(it[0])), server["path"])),
    )
    try:
        if found.path.startswith("/~/"):
            raise ValueError('write the path from the server\'s root, like "/home/me/prices.csv", with no "~".')
        require_absolute(found.path)
    except ValueError as error:
        raise BadInput(f"{found.label}: {error}") from None
    return found


def login_for(host: str, user: str | None, password: str | None, *, or_default: bool) -> dict[str, str]:
    """The user and password that are given, with what ~/.netrc adds. `or_default` admits its `default` entry."""
    if password is None and (Path.home() / ".netrc").exists():
        try:
            machines = {name.lower(): entry for name, entry in netrc.netrc().hosts.items()}
        except (netrc.NetrcParseError, OSError, UnicodeError) as error:
            line = f" at line {error.lineno}" if isinstance(error, netrc.NetrcParseError) and error.lineno else ""
            raise BadInput(
                f"~/.netrc cannot be read{line}. It must be yours alone (chmod 600 ~/.netrc), "
                "and hold lines like: machine HOST login USER password PASSWORD"
            ) from None
        entry = machines.get(host.lower()) or (machines.get("default") if or_default else None)
        if entry and (not user or entry[0] in (user, "")):
            user, password = user or entry[0], entry[2] or None
    return {key: value for key, value in (("user", user), ("password", password)) if value is not None}
