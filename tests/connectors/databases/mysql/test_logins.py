import socket
import threading

import pytest
import trustme

from tests.connectors.contract import expect
from tests.connectors.databases.mysql.shop import READER
from tests.servers.mysql import mysql_server
from tieout.connectors.databases.mysql.connector import MySqlConnector

ONE = {"query": "select 1"}


def at_port(port, **settings):
    return MySqlConnector.parse({"type": "mysql", "host": "127.0.0.1", "port": port, "secret": "env:LOGIN"} | settings)


@pytest.mark.servers
@pytest.mark.parametrize("tls", ["verify", "require", "off"])
def test_a_first_and_a_cached_login_in_each_mode(shop, set_secret, tls):
    """MySQL's caching_sha2_password takes the whole password the first time: over TLS, or else under RSA."""
    shop.run(f"create user {shop.name} identified by 'pässword'", f"grant select on {shop.name}.* to {shop.name}")
    set_secret(username=shop.name, password="pässword")
    for _ in range(2):
        expect("ready", shop.source(tls=tls), ONE)
    status = shop.read(query="show session status like 'Ssl_cipher'", tls=tls)
    assert bool(status["Value"][0].as_py()) == (tls != "off")


@pytest.mark.servers
def test_only_verify_checks_the_authority_and_the_name(shop):
    stranger = trustme.CA().cert_pem.bytes().decode()
    for wrong in ({"ca_certificate": stranger}, {"ca_certificate": None}, {"host": "127.0.0.1"}):
        assert "is not trusted" in expect("misconfigured", shop.source(**wrong), ONE)
        expect("ready", shop.source(tls="require", **wrong), ONE)


@pytest.mark.servers
def test_a_server_without_tls_is_sent_no_login(tmp_path, set_secret):
    set_secret(**READER)
    with mysql_server("mariadb", tmp_path, tls=False) as server:
        for tls in ("verify", "require"):
            assert "does not offer TLS" in expect("misconfigured", at_port(server.port, tls=tls), ONE)
    assert READER["user"] not in (tmp_path / "log").read_text()


@pytest.mark.servers
def test_a_wrong_or_missing_login(shop, set_secret):
    set_secret(user="reader", password="wrong-word")
    note = expect("misconfigured", shop.source(), ONE)
    assert "Check the user and password" in note
    assert "wrong-word" not in note
    set_secret(password="wrong-word")
    assert 'has no "user"' in expect("misconfigured", shop.source(), ONE)


@pytest.mark.servers
def test_a_full_server_is_waited_for(shop, set_secret):
    login = {"user": shop.name, "password": "word"}
    shop.run(f"create user {shop.name} identified by 'word' with max_user_connections 1")
    set_secret(**login)
    source = shop.source(database=None)
    with source.read_rows(None, "select 1", login):
        expect("unreachable", source, ONE)


def test_a_closed_port_and_a_silent_one_are_unreachable(set_secret):
    set_secret(**READER)
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        assert "refused" in expect("unreachable", at_port(closed.getsockname()[1]), ONE)
        assert "timed out" in expect("unreachable", at_port(silent.getsockname()[1], timeout="1s"), ONE)


@pytest.mark.parametrize("greeting", [b"", b"SSH-2.0-OpenSSH_9.2\r\n", b"\3\0\0\0abc", b"\0\0\0\0"])
def test_another_kind_of_server_is_unreachable(set_secret, greeting):
    set_secret(**READER)
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def greet():
            with listener.accept()[0] as client:
                client.sendall(greeting)

        threading.Thread(target=greet, daemon=True).start()
        expect("unreachable", at_port(listener.getsockname()[1]), ONE)
