"""TLS, passwords and URLs."""

import json
import socket
from urllib.parse import quote

import pytest
import trustme

from tests.connectors.contract import expect
from tests.connectors.databases.postgres.reading import source_for
from tests.servers.postgres import DATABASE, PASSWORD, USER, Postgres
from tests.servers.programs import free_ports
from tieout.connectors.databases.postgres.login import PostgresLogin
from tieout.connectors.registry import address_in
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable

servers = pytest.mark.servers
ONE = {"query": "select 1"}
IS_ENCRYPTED = "select ssl from pg_stat_ssl where pid = pg_backend_pid()"


def ask(url, query="select true"):
    address = address_in(url)
    return address.source.first_cell(query, address.secret)


@servers
def test_each_tls_mode_does_what_it_says_whatever_the_environment(server, monkeypatch, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    for name, value in {"PGSSLMODE": "disable", "PGSSLROOTCERT": tmp_path / "other.pem", "PGHOSTADDR": "none"}.items():
        monkeypatch.setenv(name, str(value))
    modes = {
        tls: source_for(server, tls=tls).first_cell(IS_ENCRYPTED, server.secret) for tls in ("verify", "require", "off")
    }
    assert modes == {"verify": True, "require": True, "off": False}


@servers
def test_a_certificate_needs_a_trusted_signer_and_the_right_name(server, monkeypatch, tmp_path):
    assert "ca_certificate" in expect("misconfigured", source_for(server, ca_certificate=None), ONE)
    assert "does not match host name" in expect("misconfigured", source_for(server, host="localhost"), ONE)
    (tmp_path / "system.pem").write_text(server.ca_certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))
    expect("ready", source_for(server, ca_certificate=None), ONE)
    assert ask(f"{server.url}?sslrootcert=system")


@servers
def test_a_server_without_tls_is_sent_no_login(server):
    with Postgres(ssl="off") as plain:
        for tls in ("verify", "require"):
            assert "does not offer TLS" in expect("misconfigured", source_for(plain, tls=tls), ONE)


@servers
def test_a_refused_login_is_misconfigured(server, set_secret):
    assert "does not exist" in expect("misconfigured", source_for(server, database="nowhere"), ONE)
    set_secret(username=USER, password=PASSWORD)
    expect("ready", source_for(server), ONE)
    set_secret(user=USER, password="not 'this' one")
    note = expect("misconfigured", source_for(server), ONE)
    assert "authentication failed" in note and "env:LOGIN" in note and "'this'" not in note


@servers
def test_a_full_closed_or_silent_server_is_unreachable(server):
    server.run(f"alter role {USER} connection limit 0")
    assert "too many connections" in expect("unreachable", source_for(server), ONE)
    assert "refused" in expect("unreachable", source_for(server, port=free_ports(1)[0]), ONE)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "timeout" in expect("unreachable", source_for(server, port=silent.getsockname()[1], timeout="1s"), ONE)


@pytest.mark.parametrize("state", ["is starting up", "is shutting down", "is in recovery mode"])
def test_a_server_that_is_not_yet_up_is_unreachable(state):
    message = f'connection failed: connection to server at "db", port 5432 failed: FATAL:  the database system {state}'
    assert isinstance(PostgresLogin({}, "", "", "").refusal(message), SourceUnreachable)


@servers
def test_a_url_means_what_it_does_to_libpq(server, monkeypatch, tmp_path):
    place = f"127.0.0.1:{server.port}"
    assert ask(f"postgres://{USER}@127.0.0.1:{free_ports(1)[0]},{place}/{DATABASE}")
    assert not ask(f"{server.url}?sslmode=disable", IS_ENCRYPTED)
    assert not ask(f"postgresql://{USER}@{quote(str(server.folder), safe='')}:{server.port}/{DATABASE}", IS_ENCRYPTED)
    assert ask(f"{server.url}?options=-csearch_path%3Dmine", "select current_setting('search_path')") == "mine"
    monkeypatch.delenv("PGPASSWORD")
    with pytest.raises(SourceMisconfigured, match="PGPASSWORD"):
        ask(server.url)
    assert ask(f"{server.url}?password={PASSWORD}")
    (tmp_path / ".pgpass").write_text(f"{place}:*:{USER}:{PASSWORD}")
    (tmp_path / ".pgpass").chmod(0o600)
    for name, value in {"PGHOST": "127.0.0.1", "PGPORT": server.port, "PGUSER": USER, "PGDATABASE": DATABASE}.items():
        monkeypatch.setenv(name, str(value))
    assert ask("postgresql://", "select current_database()") == DATABASE
    (tmp_path / ".pg_service.conf").write_text(f"[erp]\nhost={server.folder}\nport={server.port}\ndbname=postgres\n")
    assert ask("postgresql://?service=erp", "select current_database() = 'postgres' and inet_server_port() is null")


@servers
def test_the_command_writes_no_password_anywhere(server, tieout, tmp_path):
    server.run("create table a as select 1 as id, 2 as n; create table b as select 1 as id, 3 as n")
    with_login = server.url.replace("@", f":{PASSWORD}@")
    done = tieout(
        f"compare {with_login} {server.url}?password={PASSWORD} --table a=a --table b=b --key id --out o --json"
    )
    assert json.loads(done.out)["counts"]["different"] == 1
    failed = tieout(f"compare {with_login}x {with_login}x --table a --key id")
    assert failed.status == 2 and server.url in failed.err
    written = b"".join(path.read_bytes() for path in (tmp_path / "o").iterdir())
    assert PASSWORD not in done.out + done.err + failed.err + written.decode("latin-1")


@pytest.mark.parametrize(
    ("url", "label"),
    [
        ("postgresql://me:hunter2@db:5433/shop?sslmode=require", "postgresql://me@db:5433/shop"),
        ("postgres://me:hun?te#r%402@[::1]:1,two:2/shop", "postgresql://me@[::1]:1,two:2/shop"),
        ("postgresql://db/shop?password=hun@ter2&user=me@corp", "postgresql://me@corp@db/shop"),
        ("postgresql:///shop?host=/run/pg&sslpassword=hunter2", "postgresql://%2Frun%2Fpg/shop"),
    ],
)
def test_a_label_holds_no_password(url, label):
    address = address_in(url)
    assert address.label == label and "hun" not in repr(address)


@pytest.mark.parametrize(
    "rest",
    [
        *("me:hun/ter2@db/shop", "me:12/hunter2@db", "me:x@hunter2@db/shop", "me:x@hun/ter2@db", "me:hunter2"),
        *("me:hun%zz@db/shop", "me:hunter2@[::1/shop", "me@corp:hunter2@db", "db?password=hun@ter2", "me:hun%ff@db"),
        *("db/shop?password=x&hunter2", "db/shop&password=hunter2", "db/shop?user=me;password=hunter2"),
        *("db/shop?pasword=hunter2", "me:hun\0ter2@db"),
    ],
)
def test_a_url_whose_password_could_be_misread_is_refused_without_it(rest):
    with pytest.raises(BadInput, match="URL cannot be read") as failure:
        address_in(f"postgresql://{rest}")
    assert "hun" not in str(failure.value)
