"""FTP, and FTP over TLS."""

import ftplib
import re
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from zoneinfo import ZoneInfo

from pydantic import field_validator

from tieout.connectors.abilities import Secret
from tieout.connectors.base import Address
from tieout.connectors.files.ftp.clients import Client, ExplicitTlsClient, ImplicitTlsClient
from tieout.connectors.files.ftp.session import FtpSession
from tieout.connectors.files.remote.connector import RemoteFiles
from tieout.connectors.files.remote.urls import login_for, parse_url
from tieout.connectors.network import Certificate, HostConnector, refuse_lasting_tls_fault
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable

# Some servers turn a login away with 530, as for a wrong password, when they are merely full.
_FULL = re.compile(r"too many|maximum number|try again", re.IGNORECASE)
_IMPLICIT_PORT = 990


class FtpConnector(HostConnector, RemoteFiles):
    default_port = 21

    timezone: ZoneInfo = ZoneInfo("UTC")
    """The zone of the times that the server reports. The standard says UTC, but some give their local time."""
    encoding: str = "utf-8"

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str) -> str:
        try:
            "/".encode(encoding)
        except LookupError:
            raise ValueError(f'"{encoding}" is not an encoding. Write it like "utf-8", "cp1252" or "gbk".') from None
        return encoding

    @classmethod
    def address_in(cls, url: str) -> Address:
        parts = parse_url(url)
        login = login_for(parts.host, parts.user, parts.password, or_default=True)
        if "password" not in login and login.get("user", "anonymous") not in ("anonymous", "ftp"):
            raise BadInput(
                f"{parts.label}: there is no password for {login['user']}. "
                f"Add a line to ~/.netrc: machine {parts.host} login {login['user']} password PASSWORD"
            )
        settings: dict[str, object] = {"type": parts.scheme, "host": parts.host, "port": parts.port}
        if parts.scheme == "ftps":
            settings["implicit"] = parts.port == _IMPLICIT_PORT
        return Address(cls.parse(settings, parts.label), login, parts.label, parts.path)

    def log_in(self, secret: Secret) -> FtpSession:
        with self._explained(), ExitStack() as on_failure:
            ftp = on_failure.enter_context(closing(self._client()))
            ftp.connect(*self.address)
            self._authenticate(ftp, secret)
            session = FtpSession(ftp, self.timezone, self._explained)
            on_failure.pop_all()
        return session

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise SourceMisconfigured(
                f'The path or login cannot be written in {self.encoding}. Set "encoding" to what {self.server} uses.'
            ) from None
        except ftplib.error_perm as error:
            raise SourceMisconfigured(f"{self.server} refused a command: {error}") from None
        except ftplib.all_errors as error:
            refuse_lasting_tls_fault(self.server, error, '"port" and "implicit"')
            raise SourceUnreachable(f"{self.server}: {str(error) or 'the server closed the connection'}") from None

    def _client(self) -> Client:
        return Client(self.encoding, timeout=self.timeout.total_seconds())

    def _authenticate(self, ftp: ftplib.FTP, secret: Secret) -> None:
        origin = f"secret {self.secret}" if self.secret else "the URL or ~/.netrc"
        login = secret if self.secret else {"user": "anonymous", "password": "", **secret}
        user, password = login["user"], login["password"]
        if re.search(r"[\r\n]", user + password):
            raise SourceMisconfigured(f"The user or password in {origin} holds a line break.")
        try:
            ftp.login(user, password)
        except ftplib.error_perm as error:
            reply = str(error)
            if _FULL.search(reply) and not re.search(r"fail|incorrect|invalid", reply, re.IGNORECASE):
                raise SourceUnreachable(f"{self.server} is full: {reply}") from None
            anonymous = 'It was anonymous: give the source a "secret", or for a URL, add a login to ~/.netrc'
            fix = f"Check {origin}" if secret else anonymous
            raise SourceMisconfigured(f"{self.server} refused the login ({reply}). {fix}.") from None


class FtpsConnector(FtpConnector):
    ca_certificate: Certificate | None = None
    implicit: bool = False
    """True if the server speaks TLS from the first byte, rather than after AUTH TLS."""

    @property
    def default_port(self) -> int:  # type: ignore[override]
        return _IMPLICIT_PORT if self.implicit else 21

    def _client(self) -> Client:
        client = ImplicitTlsClient if self.implicit else ExplicitTlsClient
        context = ssl.create_default_context(cadata=self.ca_certificate)
        return client(self.encoding, context=context, timeout=self.timeout.total_seconds())

    def _authenticate(self, ftp: ftplib.FTP, secret: Secret) -> None:
        assert isinstance(ftp, ftplib.FTP_TLS)
        if not self.implicit:
            try:
                ftp.auth()
            except ftplib.error_perm as error:
                raise SourceMisconfigured(f"{self.server} does not offer TLS ({error}). No login was sent.") from None
        super()._authenticate(ftp, secret)
        ftp.prot_p()
