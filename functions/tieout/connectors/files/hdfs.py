"""HDFS, through the WebHDFS interface of whichever NameNode is active."""

import json
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import quote, unquote, unquote_plus, urlencode, urljoin, urlsplit

import urllib3
from pydantic import field_validator

from tieout.connectors.abilities import Entry, Secret, StoredFile, changed_while_read
from tieout.connectors.files.remote.connector import RemoteFiles
from tieout.connectors.files.remote.session import CHUNK_SIZE, Chunks, TreeSession
from tieout.connectors.network import Certificate, refuse_lasting_tls_fault
from tieout.connectors.paths.tree import require_absolute
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable

# These come with status 403, as a denial does.
_TRY_ELSEWHERE = ("StandbyException", "RetriableException", "SafeModeException", "ObserverRetryOnActiveException")
_ABSENT = ("FileNotFoundException", "ParentNotDirectoryException")
_REFUSED = ("AccessControlException", "SecurityException", "AuthorizationException", "InvalidToken")
_THROUGH_A_FILE = re.compile(r"is not a directory|access=EXECUTE, .*:-[rwxtT-]{9}$")


class HdfsConnector(RemoteFiles):
    endpoint: str
    """The web address of each NameNode, with commas between them."""
    user: str | None = None
    ca_certificate: Certificate | None = None

    @field_validator("endpoint", mode="before")
    @classmethod
    def _are_web_addresses(cls, value: object) -> str:
        urls = [str(url).strip() for url in (value if isinstance(value, list) else str(value).split(","))]
        parts = [urlsplit(url) for url in urls]
        if not urls or not all(part.scheme in ("http", "https") and part.hostname and part.port != 0 for part in parts):
            raise ValueError('give each NameNode\'s web address, like ["http://nn1:9870", "http://nn2:9870"].')
        if any(part.username or part.query for part in parts):
            raise ValueError('an address holds no login or query. Use "user" or "secret".')
        return ",".join(url.rstrip("/").removesuffix("/webhdfs/v1") for url in urls)

    def idle_settings(self) -> Iterator[str]:
        if self.ca_certificate and "https://" not in self.endpoint:
            yield '"ca_certificate" verifies nothing unless "endpoint" starts with https://.'

    def check_target(self, target: str) -> None:
        require_absolute(target)

    def log_in(self, secret: Secret) -> "_NameNodes":
        return _NameNodes(self, secret)


class _NameNodes(TreeSession):
    """Asks the NameNodes in turn. One that fails goes to the back, so later requests try the active one first."""

    def __init__(self, source: HdfsConnector, secret: Secret) -> None:
        context = ssl.create_default_context(cadata=source.ca_certificate) if "https://" in source.endpoint else None
        self._http = urllib3.PoolManager(timeout=source.timeout.total_seconds(), retries=False, ssl_context=context)
        self._namenodes = source.endpoint.split(",")
        self._login: dict[str, str] = {}
        self._headers: dict[str, str] = {}
        if "delegation_token" in secret:
            self._login = {"delegation": secret["delegation_token"]}
        elif "password" in secret:
            login = f"{secret['user']}:{secret['password']}"
            self._headers = urllib3.make_headers(basic_auth=login, basic_auth_encoding="utf-8")
        elif source.user or source.secret:
            self._login = {"user.name": source.user or secret["user"]}

    def stat(self, path: str) -> Entry | None:
        status = self._get(path, "GETFILESTATUS", "FileStatus")
        return _entry(path, status) if status else None

    def children(self, pattern: str, folder: str) -> list[Entry]:
        listing = self._get(folder, "LISTSTATUS", "FileStatuses") or {"FileStatus": []}
        # Listing a file gives that file, with no name.
        return [_entry(folder + it["pathSuffix"], it) for it in listing["FileStatus"] if it["pathSuffix"]]

    def read_from(self, file: StoredFile, offset: int) -> Chunks:
        self._refuse_ambiguous_name(file.location)
        reply = self._on_the_active(self._open, file.location, op="OPEN", offset=str(offset))
        if reply is None:
            raise changed_while_read(file)
        try:
            yield from reply.stream(CHUNK_SIZE)
        except urllib3.exceptions.HTTPError as error:
            raise SourceUnreachable(f"The transfer broke off ({type(error).__name__}).") from None
        finally:
            reply.close()

    def close(self) -> None:
        self._http.clear()

    def _refuse_ambiguous_name(self, path: str) -> None:
        """Some releases decode a name twice when they send a file, and so would send "aA" for "a%41"."""
        for twin in sorted({unquote(path), unquote_plus(path)} - {path}):
            is_there = False
            with suppress(SourceMisconfigured):  # It is no valid name, or is closed to the DataNode too.
                is_there = self.stat(twin) is not None
            if is_there:
                raise BadInput(f"{path}: some releases of Hadoop send {twin} when asked for it. Rename one of them.")

    def _get(self, path: str, operation: str, key: str) -> Any:
        return self._on_the_active(partial(self._ask, key), path, op=operation)

    def _on_the_active(self, ask: Callable[[str, str], Any], path: str, **query: str) -> Any:
        """The active NameNode's answer, or None if there is no such path."""
        request = f"/webhdfs/v1{quote(path.rstrip('/') or '/', safe='/=')}?{urlencode(query | self._login)}"
        outages = []
        for namenode in list(self._namenodes):
            try:
                return ask(namenode, request)
            except SourceUnreachable as error:
                outages.append(f"{namenode} {error}")
                self._namenodes.remove(namenode)
                self._namenodes.append(namenode)
        failure = "No NameNode could have it sent" if query["op"] == "OPEN" else "No NameNode is active"
        raise SourceUnreachable(f"{failure}: {'; '.join(outages)}.")

    def _ask(self, key: str, namenode: str, request: str) -> Any:
        reply = self._send(namenode, namenode + request, self._headers)
        body = _body_of(reply)
        if reply.status != 200 or key not in body:
            _raise_unless_absent(namenode, reply)
        return body.get(key)

    def _open(self, namenode: str, request: str) -> urllib3.BaseHTTPResponse | None:
        """The reply that holds a file's bytes. A NameNode sends the client on to a DataNode, and HttpFS does not."""
        server, reply = namenode, self._send(namenode, namenode + request, self._headers, is_long=True)
        if location := reply.get_redirect_location():
            url = urljoin(namenode, location)
            server, origin = _origin(url), _origin(namenode)
            if origin.startswith("https:") and not server.startswith("https:"):
                raise SourceMisconfigured(
                    f"{namenode} sent the request on to {server}, without TLS. Set dfs.http.policy to HTTPS_ONLY."
                )
            headers = self._headers if server == origin else {}  # A gateway's password is for the gateway alone.
            parts = urlsplit(url)
            try:
                reply = self._send(server, url, headers, is_long=True)
                name = unquote(parts.path)
                if reply.status in (400, 404) and {"%", "+"} & set(name):  # This DataNode decodes such a name twice.
                    reply = self._send(server, parts._replace(path=quote(quote(name))).geturl(), headers, is_long=True)
            except SourceUnreachable as error:
                raise SourceUnreachable(f"named the DataNode {server}, which {error}") from None
        if reply.status != 200:
            _raise_unless_absent(server, reply)
        return reply if reply.status == 200 else None

    def _send(self, server: str, url: str, headers: dict[str, str], is_long: bool = False) -> urllib3.BaseHTTPResponse:
        try:
            reply = self._http.request("GET", url, headers=headers, redirect=False, preload_content=False)
            if reply.status != 200 or not is_long:
                reply.read(cache_content=True)
        except urllib3.exceptions.HTTPError as error:
            refuse_lasting_tls_fault(server, next(iter(error.args), None), '"endpoint"')
            # The error's own text may hold the address, and so the token.
            raise SourceUnreachable(f"did not answer ({type(error).__name__})") from None
        return reply


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _body_of(reply: urllib3.BaseHTTPResponse) -> dict[str, Any]:
    try:
        return dict(json.loads(reply.data))
    except (ValueError, TypeError):
        return {}


def _raise_unless_absent(namenode: str, reply: urllib3.BaseHTTPResponse) -> None:
    """Raise our error for a reply that is not the one asked for, unless it means "no such file"."""
    body = _body_of(reply)
    failure = body["RemoteException"] if isinstance(body.get("RemoteException"), dict) else {}
    name, message = failure.get("exception", ""), str(failure.get("message") or "").partition("\n")[0]
    # Hadoop 2 reports a path that runs through a file as a denial, and a standby's token check as a bad token.
    if name in _ABSENT or (name == "AccessControlException" and _THROUGH_A_FILE.search(message)):
        return
    if name in _TRY_ELSEWHERE or (name in _REFUSED and "StandbyException" in message):
        raise SourceUnreachable("is on standby" if "Standby" in name + message else f"is not ready ({name})")
    if name in _REFUSED or (name and reply.status == 400):
        raise SourceMisconfigured(f"{namenode} refused: {message or name}")
    if reply.status == 200 and reply.data.startswith(b"{") and not body:
        raise SourceUnreachable("broke off its answer")
    if name or reply.status >= 500 or reply.status in (408, 429):
        raise SourceUnreachable(f"answered {name or reply.status}")
    if "negotiate" in reply.headers.get("WWW-Authenticate", "").lower():
        raise SourceMisconfigured(
            f"{namenode} asks for Kerberos, which tieout does not speak. "
            'Put a "delegation_token" in the source\'s secret, or go through a Knox gateway.'
        )
    if reply.status in (401, 403):
        raise SourceMisconfigured(f'{namenode} refused the login ({reply.status}). Check "user" and "secret".')
    raise SourceMisconfigured(
        f"{namenode} answered {reply.status}, and not as WebHDFS does. "
        "Give the NameNode's web address: its port is usually 9870, or 50070 on Hadoop 2."
    )


def _entry(path: str, status: dict[str, Any]) -> Entry:
    if status["type"] == "DIRECTORY":
        return Entry(f"{path}/")
    return Entry.without_etag(path, status["length"], datetime.fromtimestamp(status["modificationTime"] / 1000, UTC))
