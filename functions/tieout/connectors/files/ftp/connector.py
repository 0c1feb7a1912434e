"""FTP, and FTP over TLS."""

import ftplib
import re
import ssl
from collections.abc import Iterator
from contextlib import closing
from zoneinfo import ZoneInfo

from pydantic import field_validator

from tieout.connectors.abilities import Entry, Secret
from tieout.connectors.files.ftp.clients import Client, ExplicitTlsClient, ImplicitTlsClient
from tieout.connectors.files.ftp.folders import FtpFolders
from tieout.connectors.network import Certificate, HostConnector, refuse_lasting_tls_fault
from tieout.connectors.paths.tree import walk
from tieout.errors import SourceMisconfigured, SourceUnreachable

# Some servers turn a login away with 530, as for a wrong password, when they are merely full.
_FULL = re.compile(r"too many|maximum number|try again", re.IGNORECASE)


class FtpConnector(HostConnector):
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

    def list_files(self, pattern: str, secret: Secret) -> Iterator[Entry]:
        try:
            with closing(self._client()) as ftp:
                ftp.connect(*self.address)
                self._log_in(ftp, secret)
                folders = FtpFolders(ftp, pattern, self.timezone)
                yield from walk(pattern, folders.stat, folders.children)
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

    def _log_in(self, ftp: ftplib.FTP, secret: Secret) -> None:
        user, password = (secret["user"], secret["password"]) if self.secret else ("anonymous", "")
        if re.search(r"[\r\n]", user + password):
            raise SourceMisconfigured(f"The user or password in secret {self.secret} holds a line break.")
        try:
            ftp.login(user, password)
        except ftplib.error_perm as error:
            reply = str(error)
            if _FULL.search(reply) and not re.search(r"fail|incorrect|invalid", reply, re.IGNORECASE):
                raise SourceUnreachable(f"{self.server} is full: {reply}") from None
            fix = f"Check secret {self.secret}" if self.secret else 'It was anonymous: give the source a "secret"'
            raise SourceMisconfigured(f"{self.server} refused the login ({reply}). {fix}.") from None


class FtpsConnector(FtpConnector):
    ca_certificate: Certificate | None = None
    implicit: bool = False
    """True if the server speaks TLS from the first byte, rather than after AUTH TLS."""

    @property
    def default_port(self) -> int:  # type: ignore[override]
        return 990 if self.implicit else 21

    def _client(self) -> Client:
        client = ImplicitTlsClient if self.implicit else ExplicitTlsClient
        context = ssl.create_default_context(cadata=self.ca_certificate)
        return client(self.encoding, context=context, timeout=self.timeout.total_seconds())

    def _log_in(self, ftp: ftplib.FTP, secret: Secret) -> None:
        assert isinstance(ftp, ftplib.FTP_TLS)
        if not self.implicit:
            try:
                ftp.auth()
            except ftplib.error_perm as error:
                raise SourceMisconfigured(f"{self.server} does not offer TLS ({error}). No login was sent.") from None
        super()._log_in(ftp, secret)
        ftp.prot_p()
