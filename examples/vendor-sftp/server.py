"""Plays the vendor: a read-only SFTP server on this machine, which serves the current folder's out/.

    python server.py [PORT]

Its host key and password are public, so it is fit only for the examples.
"""

import io
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

import paramiko
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

OUT = Path("out").resolve()
LOGIN = "shop", "open-sesame"


def host_key():
    """The same key at every start, so that a pipeline file can name it."""
    key = Ed25519PrivateKey.from_private_bytes(b"tieout's example is not a secret")
    text = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.OpenSSH, pem.NoEncryption()).decode()
    return paramiko.Ed25519Key(file_obj=io.StringIO(text))


class Door(paramiko.ServerInterface):
    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if (username, password) == LOGIN else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED


class OpenFile(paramiko.SFTPHandle):
    def __init__(self, path):
        super().__init__()
        self.path, self.readfile = path, path.open("rb")

    def stat(self):
        return describe(self.path)


class Files(paramiko.SFTPServerInterface):
    def stat(self, path):
        return answer(path, describe)

    lstat = stat

    def list_folder(self, path):
        return answer(path, lambda folder: [describe(entry) for entry in folder.iterdir()])

    def open(self, path, flags, attr):
        return answer(path, OpenFile)


def describe(path):
    return paramiko.SFTPAttributes.from_stat(path.stat(), path.name)


def answer(path, look):
    """What `look` makes of a path under /out, or else SFTP's code for why it cannot."""
    local = (OUT.parent / path.lstrip("/")).resolve()
    if not local.is_relative_to(OUT):
        return paramiko.SFTP_PERMISSION_DENIED
    try:
        return look(local)
    except OSError as error:
        return paramiko.SFTPServer.convert_errno(error.errno)


def serve(port):
    with socket.create_server(("127.0.0.1", port)) as listener:
        print(f"Serving {OUT} on port {listener.getsockname()[1]}", flush=True)
        while True:
            ssh = paramiko.Transport(listener.accept()[0])
            ssh.add_server_key(host_key())
            ssh.set_subsystem_handler("sftp", paramiko.SFTPServer, Files)
            ssh.start_server(threading.Event(), Door())


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        serve(int(sys.argv[1]) if sys.argv[1:] else 2222)
