"""Replies that the real test cluster cannot be made to give: those of Hadoop 3, of Kerberos and of gateways."""

import socket
import ssl
import threading

import pytest
import trustme
from werkzeug import Response
from werkzeug.utils import redirect

from tests.connectors.canned import canned
from tests.connectors.contract import expect
from tests.connectors.files.folders import login
from tests.connectors.standins.server import StandIn, json_reply, server_tls
from tieout.connectors.files.hdfs import HdfsConnector
from tieout.connectors.locations import FileAccess
from tieout.errors import SourceMisconfigured, SourceUnreachable

FILE = {"FileStatus": {"type": "FILE", "length": 3, "modificationTime": 1772416800000, "pathSuffix": ""}}
ONE = {"path": "/one"}


def hdfs(*servers, **settings):
    return HdfsConnector(type="hdfs", endpoint=[server.url for server in servers], **settings)


def remote(exception, message=""):
    return {"RemoteException": {"exception": exception, "message": message}}


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (200, FILE, "ready"),
        (404, remote("FileNotFoundException"), "not yet"),
        (403, remote("AccessControlException", "/a (is not a directory)"), "not yet"),
        (403, remote("AccessControlException", 'access=EXECUTE, inode="/a":hdfs:hdfs:-rw-r--r--'), "not yet"),
        (403, remote("AccessControlException", 'access=EXECUTE, inode="/a":hdfs:hdfs:drwx------'), "misconfigured"),
        (403, remote("InvalidToken", "token is expired"), "misconfigured"),
        (400, remote("IllegalArgumentException", "Invalid value"), "misconfigured"),
        (404, b"<html>Not Found</html>", "misconfigured"),
        (200, b"<html>Welcome</html>", "misconfigured"),
        (200, {"status": "ok"}, "misconfigured"),
        (404, {"RemoteException": "?"}, "misconfigured"),
        (401, b"", "misconfigured"),
        (403, remote("StandbyException"), "unreachable"),
        (403, remote("SecurityException", "Failed to obtain user group information: StandbyException"), "unreachable"),
        (403, remote("RetriableException", "Namenode is in startup mode"), "unreachable"),
        (500, remote("NullPointerException"), "unreachable"),
        (503, b"<html>Busy</html>", "unreachable"),
        (200, b'{"FileStatus": {"ty', "unreachable"),
    ],
)
def test_replies(status, body, kind):
    with canned(status, body) as server:
        expect(kind, hdfs(server), ONE)


def test_a_standby_is_asked_once_a_probe():
    with canned(403, remote("StandbyException")) as standby, canned(404, remote("FileNotFoundException")) as active:
        expect("not yet", hdfs(standby, active), ONE)
    assert (len(standby.requests), len(active.requests)) == (1, 2)


def test_kerberos_is_named():
    with canned(401, b"", {"WWW-Authenticate": "Negotiate"}) as server:
        assert "Kerberos" in expect("misconfigured", hdfs(server), ONE)


def test_a_token_is_sent_but_never_shown_or_redirected(monkeypatch):
    secret = login(monkeypatch, delegation_token="KAAK-token")
    with canned(403, remote("InvalidToken", "bad KAAK-token")) as server:
        assert "KAAK" not in expect("misconfigured", hdfs(server, secret=secret), ONE)
        with canned(307, b"", {"Location": server.url}) as redirecting:
            expect("misconfigured", hdfs(redirecting, secret=secret), ONE)
    assert [request.path for request in server.requests] == ["/webhdfs/v1/one?op=GETFILESTATUS&delegation=KAAK-token"]


def test_a_gateway_with_tls_and_a_password(monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    secret = login(monkeypatch, user="me", password="pw")
    with canned(200, FILE, tls=tls) as server:
        assert '"ca_certificate"' in expect("misconfigured", hdfs(server, secret=secret), ONE)
        expect("ready", hdfs(server, secret=secret, ca_certificate=authority.cert_pem.bytes().decode()), ONE)
    assert [request.headers["Authorization"] for request in server.requests] == ["Basic bWU6cHc="]


def test_https_to_a_port_without_tls():
    with socket.create_server(("127.0.0.1", 0)) as plain:

        def complain():
            with plain.accept()[0] as line:
                line.recv(65536)
                line.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        threading.Thread(target=complain, daemon=True).start()
        source = HdfsConnector(type="hdfs", endpoint=f"https://127.0.0.1:{plain.getsockname()[1]}")
        assert "without TLS" in expect("misconfigured", source, ONE)


class Gateway(StandIn):
    """Describes one file, and sends a request for its bytes on to `datanode`."""

    datanode = None

    def answer(self, request):
        if request.args["op"] != "OPEN":
            return json_reply(FILE)
        return Response(b"abc") if request.path == "/data" else redirect(f"{self.datanode}/data?op=OPEN", 307)


def read_through(gateway, scheme="http", **settings):
    source = HdfsConnector(type="hdfs", endpoint=f"{scheme}://127.0.0.1:{gateway.port}", **settings)
    access = FileAccess(source, {"user": "me", "password": "pw"})
    with access.open(access.stat("/one")) as reader:
        return reader.readall()


def test_a_gateway_s_password_follows_a_redirect_only_to_that_gateway():
    with Gateway() as gateway, Gateway() as elsewhere:
        for server in (gateway, elsewhere):
            gateway.datanode = server.url
            assert read_through(gateway) == b"abc"
        asked = [request for server in (gateway, elsewhere) for request in server.requests if request.path == "/data"]
    assert [request.headers.get("Authorization") for request in asked] == ["Basic bWU6cHc=", None]


def test_a_transfer_never_falls_back_to_plain_text():
    authority = trustme.CA()
    with Gateway(server_tls(authority)) as gateway, Gateway() as plain:
        gateway.datanode = plain.url
        with pytest.raises(SourceMisconfigured, match="without TLS"):
            read_through(gateway, "https", ca_certificate=authority.cert_pem.bytes().decode())
    assert plain.requests == []


def test_a_datanode_that_cannot_be_reached_is_named():
    with Gateway() as gateway, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gateway.datanode = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(SourceUnreachable, match=f"named the DataNode {gateway.datanode}, which did not answer"):
            read_through(gateway)
