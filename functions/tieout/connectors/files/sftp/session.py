"""Reading folders and files over SFTP. A link stands for what it points to."""

import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime

from paramiko import Message, SFTPAttributes, SFTPClient, SFTPError, SSHException, Transport
from paramiko.sftp import CMD_CLOSE, CMD_HANDLE, CMD_NAME, CMD_OPEN, CMD_OPENDIR, CMD_READDIR, SFTP_FLAG_READ
from paramiko.ssh_exception import IncompatiblePeer

from tieout.connectors.abilities import Entry, StoredFile, changed_while_read
from tieout.connectors.files.remote.session import Chunks, TreeSession
from tieout.connectors.files.sftp.download import Download
from tieout.connectors.paths.tree import could_matter, folder_of
from tieout.errors import SourceMisconfigured, SourceUnreachable


@contextmanager
def explained(server: str) -> Iterator[None]:
    try:
        yield
    except IncompatiblePeer as error:
        raise SourceMisconfigured(
            f"{server} shares no algorithm with this client ({error}). "
            "If it offers only SHA-1, ask its owner to turn on a newer key exchange and host key."
        ) from None
    except (OSError, EOFError, SSHException, SFTPError) as error:
        raise SourceUnreachable(f"{server}: {str(error).rstrip(': ') or 'the server stopped answering'}") from None


class SftpSession(TreeSession):
    def __init__(self, server: str, ssh: Transport, sftp: SFTPClient) -> None:
        self._server, self._ssh, self._sftp = server, ssh, sftp

    def explained(self) -> AbstractContextManager[None]:
        return explained(self._server)

    def close(self) -> None:
        self._ssh.close()
        self._ssh.sock.close()  # paramiko leaves it open once the server has hung up.

    def read_from(self, file: StoredFile, offset: int) -> Chunks:
        try:
            opened = self._request(CMD_OPEN, CMD_HANDLE, _encode(file.location), SFTP_FLAG_READ, SFTPAttributes())
            handle = opened.get_binary()
            yield from Download(self._sftp, handle, file.size).chunks(offset)
        except FileNotFoundError:
            raise changed_while_read(file) from None
        except PermissionError:
            raise SourceMisconfigured(f"The server refused to send {file.location}. Check who may read it.") from None
        self._sftp._request(CMD_CLOSE, handle)  # type: ignore[attr-defined]

    def stat(self, path: str) -> Entry | None:
        try:
            return _entry(path, self._sftp.stat(_encode(path)))
        except FileNotFoundError:
            return None
        except PermissionError:
            raise SourceMisconfigured(f"The server denied access to {path}.") from None
        except OSError as error:
            if self._is_not_a_folder(folder_of(path), error) or str(error) == "Link loop":
                return None
            raise

    def children(self, pattern: str, folder: str) -> Iterator[Entry]:
        try:
            listed = self._list(folder)
        except PermissionError:
            raise SourceMisconfigured(f"The server refused to list {folder}.") from None
        except OSError as error:
            if self._is_not_a_folder(folder, error):
                return
            raise
        if not listed:
            self.stat(f"{folder}.")  # OpenSSH lists nothing, with no error, in a folder that it can read but not enter.
        for name, facts in listed.items():
            path = folder + name
            # A listing describes a link and not its target, and need not say what kind of thing an entry is.
            if stat.S_IFMT(facts.st_mode or 0) not in (stat.S_IFLNK, 0) or not could_matter(pattern, path):
                yield _entry(path, facts)
            elif target := self.stat(path):
                yield target

    def _is_not_a_folder(self, folder: str, error: OSError) -> bool:
        """Whether a request failed because `folder` is a plain file, or is missing.

        This version of the protocol has no status for "not a directory". OpenSSH says "no such file", and other
        servers give a general failure, which paramiko raises as a bare OSError with no number.
        """
        if type(error) is not OSError or error.errno is not None or folder == "/":
            return False
        found = self.stat(folder.rstrip("/"))
        return found is None or not found.name.endswith("/")

    def _list(self, folder: str) -> dict[str, SFTPAttributes]:
        """A folder's names, or none if it is missing. paramiko's own listing fails if one name is not UTF-8."""
        listed: dict[str, SFTPAttributes] = {}
        try:
            handle = self._request(CMD_OPENDIR, CMD_HANDLE, _encode(folder)).get_binary()
            while page := self._next_page(handle):
                for _ in range(page.get_int()):
                    name = page.get_binary().decode(errors="surrogateescape")
                    page.get_binary()  # The entry again, as `ls -l` would print it.
                    listed[name] = SFTPAttributes._from_msg(page)  # type: ignore[attr-defined]
        except FileNotFoundError:
            if listed:
                raise SFTPError(f"the listing of {folder} broke off") from None
            return {}
        self._sftp._request(CMD_CLOSE, handle)  # type: ignore[attr-defined]
        return {name: facts for name, facts in listed.items() if name not in (".", "..")}

    def _next_page(self, handle: bytes) -> Message | None:
        try:
            return self._request(CMD_READDIR, CMD_NAME, handle)
        except EOFError:
            return None

    def _request(self, command: int, expected: int, *arguments: object) -> Message:
        answer: tuple[int, Message] = self._sftp._request(command, *arguments)  # type: ignore[attr-defined]
        kind, reply = answer
        if kind != expected:
            raise SFTPError("the server's reply does not answer the request")
        return reply


def _encode(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def _entry(path: str, facts: SFTPAttributes) -> Entry:
    if stat.S_ISDIR(facts.st_mode or 0):
        return Entry(f"{path}/")
    modified = datetime.fromtimestamp(facts.st_mtime, UTC) if facts.st_mtime else None
    return Entry.without_etag(path, facts.st_size, modified)
