"""pyftpdlib's server, which needs no installing and can be made to misbehave."""

import threading
from contextlib import ExitStack

import pytest
import trustme
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from tests.connectors.files.folders import FolderHarness, login
from tieout.connectors.registry import connector_class

PASSWORD = "correct horse"
WITHOUT_FACTS = {name: entry for name, entry in FTPHandler.proto_cmds.items() if name not in ("MLST", "MLSD")}


class FtpHarness(FolderHarness):
    def __init__(self, source, folder, server):
        super().__init__(source, folder)
        self.server = server

    def target(self, name):
        return {"path": f"/{name}"}

    def denied(self, name):
        closed = name.partition("/")[0] if "/" in name else name
        rules = self.server.handler.authorizer.user_table["vendor"]["operms"]
        rules[str(self.folder / closed)] = ("", True)  # As `override_perm` does, but for a file too.
        return self.source


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def serve(tmp_path, monkeypatch, authority):
    """Starts a server whose handler has the given attributes."""

    def start(kind="ftp", certificate_for="127.0.0.1", **attributes):
        (root := tmp_path / "root").mkdir()
        authorizer = DummyAuthorizer()
        authorizer.add_user("vendor", PASSWORD, str(root), perm="elr")
        attributes |= {"authorizer": authorizer, "auth_failed_timeout": 0}
        settings = {"type": kind, "host": "127.0.0.1", "secret": login(monkeypatch, user="vendor", password=PASSWORD)}
        if kind == "ftps":
            authority.issue_cert(certificate_for).private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
            attributes |= {"certfile": str(tmp_path / "pem"), "tls_control_required": True, "tls_data_required": True}
            settings["ca_certificate"] = authority.cert_pem.bytes().decode()
        handler = type("Handler", (TLS_FTPHandler if kind == "ftps" else FTPHandler,), attributes)
        server = FTPServer(("127.0.0.1", 0), handler, ioloop=IOLoop())
        stopping = threading.Event()

        def run():
            while not stopping.is_set():
                server.ioloop.loop(timeout=0.01, blocking=False)
            server.close_all()

        thread = threading.Thread(target=run)
        thread.start()
        cleanup.callback(thread.join)
        cleanup.callback(stopping.set)
        return FtpHarness(connector_class(kind).parse(settings | {"port": server.address[1]}), root, server)

    with ExitStack() as cleanup:
        yield start


def replying(text):
    return lambda handler, *_: handler.respond(text)
