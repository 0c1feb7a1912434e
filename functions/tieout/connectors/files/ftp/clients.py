"""ftplib's clients, adapted to names in any encoding and to servers that are strict about TLS."""

import ftplib
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tieout.connectors.files.remote.session import CHUNK_SIZE, Chunks


class Client(ftplib.FTP):
    """An FTP client that keeps undecodable bytes as surrogates, so that one odd name cannot spoil a listing.

    ftplib only decodes strictly. So it is given Latin-1, which passes every byte through, and the text is made here.
    """

    def __init__(self, server_encoding: str, **options: Any) -> None:
        super().__init__(encoding="latin-1", **options)
        self.server_encoding = server_encoding

    def putline(self, line: str) -> None:
        super().putline(line.encode(self.server_encoding, "surrogateescape").decode(self.encoding))

    def getline(self) -> str:
        return self._decode(super().getline())

    def read_listing(self, command: str, add_line: Callable[[str], None]) -> str:
        """Send a listing command, pass each decoded line to `add_line`, and return the server's final reply."""
        return self.retrlines(command, lambda line: add_line(self._decode(line)))

    def download(self, path: str, offset: int) -> Chunks:
        """A file's bytes from `offset` on. If the server cannot start there, those before it are read and dropped."""
        self.voidcmd("TYPE I")
        unwanted = 0
        try:
            connection = self.transfercmd(f"RETR {path}", offset or None)
        except (ftplib.error_perm, ftplib.error_temp, ftplib.error_reply):
            if not offset:
                raise
            with suppress(ftplib.Error):  # Some take REST, and refuse only the transfer that follows it.
                self.sendcmd("REST 0")
            connection, unwanted = self.transfercmd(f"RETR {path}"), offset
        with connection:
            while chunk := connection.recv(CHUNK_SIZE):
                yield memoryview(chunk)[unwanted:]
                unwanted = max(unwanted - len(chunk), 0)
            if isinstance(connection, ssl.SSLSocket):
                with suppress(OSError):
                    connection.unwrap()
        self.voidresp()

    def _decode(self, line: str) -> str:
        return line.encode(self.encoding).decode(self.server_encoding, "surrogateescape")


class ExplicitTlsClient(Client, ftplib.FTP_TLS):
    def ntransfercmd(self, cmd: str, rest: int | str | None = None) -> tuple[socket.socket, int | None]:
        # vsftpd and FileZilla Server refuse a data connection that does not resume the control connection's session.
        connection, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        assert isinstance(self.sock, ssl.SSLSocket)
        return self.context.wrap_socket(connection, server_hostname=self.host, session=self.sock.session), size


class ImplicitTlsClient(ExplicitTlsClient):
    def connect(self, host: str = "", port: int = 0, *_: Any, **__: Any) -> str:
        self.host, self.port = host, port
        plain = socket.create_connection((host, port), self.timeout)
        self.af = plain.family
        self.sock = self.context.wrap_socket(plain, server_hostname=host)
        self.file = self.sock.makefile("r", encoding=self.encoding)
        return self.getresp()
