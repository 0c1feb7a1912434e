"""paramiko's own SFTP server, which needs no installing and can be made to misbehave."""

import errno
import io
import socket
import threading
from contextlib import closing, suppress
from pathlib import Path

import paramiko
import pytest

from tests.connectors.files.folders import FolderHarness, login
from tests.connectors.files.ssh_keys import KeyPair
from tieout.connectors.files.sftp.connector import SftpConnector

PASSWORD = "correct horse"
HOST_KEY = KeyPair()


class Files(paramiko.SFTPServerInterface):
    def __init__(self, harness):
        self.closed, self.describe = harness.closed, harness.describe
        self.open_handle, self.listed = harness.open_handle, harness.listed

    def stat(self, path):
        return self._answer(path, lambda: paramiko.SFTPAttributes.from_stat(Path(path).stat()))

    def open(self, path, flags, attributes):
        return self._answer(path, lambda: self.open_handle(Path(path)))

    def list_folder(self, path):
        self.listed.append(path)
        return self._answer(path, lambda: [self.describe(entry) for entry in Path(path).iterdir()])

    def _answer(self, path, look):
        if any(Path(path).is_relative_to(folder) for folder in self.closed):
            return paramiko.SFTP_PERMISSION_DENIED
        try:
            return look()
        except OSError as error:
            if error.errno == errno.ENOTDIR:  # As ProFTPD does. OpenSSH says that there is no such file.
                return paramiko.SFTP_FAILURE
            return paramiko.SFTPServer.convert_errno(error.errno)


class SftpHarness(FolderHarness, paramiko.ServerInterface):
    def __init__(self, source, folder):
        super().__init__(source, folder)
        self.closed, self.passwords_seen, self.listed = [], [], []
        self.user_key, self.key_is_enough, self.offers_sftp = None, True, True

    def restrict(self, name, mode):
        self.closed.append(self.folder / name)

    def describe(self, entry):
        return paramiko.SFTPAttributes.from_stat(entry.lstat(), entry.name)

    def open_handle(self, path):
        handle = paramiko.SFTPHandle()
        handle.readfile = path.open("rb")
        return handle

    def serve(self, listener):
        with suppress(OSError):
            while True:
                line = listener.accept()[0]
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.transport = paramiko.Transport(line)
                self.transport.add_server_key(paramiko.Ed25519Key(file_obj=io.StringIO(HOST_KEY.private())))
                if self.offers_sftp:
                    self.transport.set_subsystem_handler("sftp", paramiko.SFTPServer, Files)
                self.transport.start_server(threading.Event(), self)

    def get_allowed_auths(self, username):
        return "publickey,password"

    def check_auth_password(self, username, password):
        self.passwords_seen.append(password)
        return paramiko.AUTH_SUCCESSFUL if (username, password) == ("vendor", PASSWORD) else paramiko.AUTH_FAILED

    def check_auth_publickey(self, username, key):
        if f"{key.get_name()} {key.get_base64()}" != self.user_key:
            return paramiko.AUTH_FAILED
        return paramiko.AUTH_SUCCESSFUL if self.key_is_enough else paramiko.AUTH_PARTIALLY_SUCCESSFUL

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED


@pytest.fixture
def sftp(tmp_path, monkeypatch):
    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        source = SftpConnector(
            type="sftp",
            host="127.0.0.1",
            port=listener.getsockname()[1],
            host_key=HOST_KEY.public,
            secret=login(monkeypatch, user="vendor", password=PASSWORD),
        )
        harness = SftpHarness(source, tmp_path)
        harness.deliver("ready")
        threading.Thread(target=harness.serve, args=(listener,), daemon=True).start()
        yield harness
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
