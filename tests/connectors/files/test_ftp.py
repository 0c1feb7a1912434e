"""FTP and FTPS on pyftpdlib."""

from datetime import UTC, datetime
from os import utime

import pytest
from pyftpdlib.handlers import FTPHandler

from tests.connectors.contract import FileContract, Run, expect
from tests.connectors.files.folders import changed, login
from tests.connectors.files.ftp_server import PASSWORD, WITHOUT_FACTS, replying
from tests.connectors.read_contract import RemoteReadContract
from tieout.connectors.registry import connector_class


class TestFtp(FileContract, RemoteReadContract):
    @pytest.fixture
    def harness(self, serve):
        return serve()


class TestFtpWithoutMlst(FileContract):
    @pytest.fixture
    def harness(self, serve):
        return serve(proto_cmds=WITHOUT_FACTS)


class TestFtps(FileContract):
    @pytest.fixture
    def harness(self, serve):
        return serve("ftps")


@pytest.mark.long
class TestReadingWithTlsOrWithoutMlst(RemoteReadContract):
    @pytest.fixture(params=[{"kind": "ftps"}, {"proto_cmds": WITHOUT_FACTS}], ids=["TLS", "without MLST"])
    def harness(self, serve, request):
        return serve(**request.param)


def test_a_wrong_password(serve, monkeypatch):
    source = serve().source
    login(monkeypatch, user="vendor", password="wrong")
    assert "Check secret env:SOURCE_LOGIN" in expect("misconfigured", source, {"path": "/one"})


def test_no_secret_means_anonymous(serve):
    harness = serve()
    source = changed(harness.source, secret=None)
    assert "anonymous" in expect("misconfigured", source, {"path": "/one"})
    harness.server.handler.authorizer.add_anonymous(str(harness.folder))
    expect("not yet", source, {"path": "/one"})


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (f"530 {PASSWORD} is incorrect, try again.", "misconfigured"),
        (f"421 Cannot verify {PASSWORD} now.", "unreachable"),
        ("530 Sorry, the maximum number of clients (5) for this user are already connected.", "unreachable"),
    ],
)
def test_refused_logins_are_told_apart_and_never_quote_the_password(serve, reply, kind):
    assert PASSWORD not in expect(kind, serve(ftp_PASS=replying(reply)).source, {"path": "/one"})


def test_a_line_break_in_the_password_is_not_sent(serve, monkeypatch):
    source = serve().source
    login(monkeypatch, user="vendor", password=f"{PASSWORD}\n")
    assert "line break" in expect("misconfigured", source, {"path": "/one"})


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("450 No files found", "not yet"),
        ("550 No such file or directory", "not yet"),
        ("550 Failed.", "misconfigured"),
        ("550 Not found, or permission denied", "misconfigured"),
        ("450 Permission denied", "misconfigured"),
        ("425 Cannot open data connection", "unreachable"),
    ],
)
def test_refused_listings(serve, reply, kind):
    expect(kind, serve(proto_cmds=WITHOUT_FACTS, ftp_NLST=replying(reply)).source, {"path": "/*.csv"})


@pytest.mark.parametrize("commands", [FTPHandler.proto_cmds, WITHOUT_FACTS], ids=["MLSD", "NLST"])
@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ("226-Options: -a\r\n226 Output truncated to 1 matches", "misconfigured"),
        ("226-Sorry, we were unable to read [.]\r\n226 1 matches total", "misconfigured"),
        ("550 No such file or directory", "misconfigured"),
        ("426 Connection closed; transfer aborted.", "unreachable"),
        ('226 Successfully transferred "/truncated"', "ready"),
    ],
)
def test_a_listing_is_judged_only_if_it_ends_well(serve, commands, ending, kind):
    def respond(handler, reply, **options):
        FTPHandler.respond(handler, ending if reply.startswith("226") else reply, **options)

    harness = serve(proto_cmds=commands, respond=respond)
    harness.deliver("truncated/one")
    expect(kind, harness.source, {"path": "/truncated/*"})


def test_a_bare_550_for_a_listed_file_is_a_denial(serve):
    harness = serve(proto_cmds=WITHOUT_FACTS, ftp_SIZE=replying("550 Failed."))
    harness.deliver("one")
    expect("misconfigured", harness.source, {"path": "/one"})
    expect("misconfigured", harness.source, {"path": "/on*"})
    expect("not yet", harness.source, {"path": "/two"})


def test_a_server_that_gives_no_times(serve):
    harness = serve(proto_cmds=WITHOUT_FACTS, ftp_MDTM=replying("502 Not implemented."))
    harness.deliver("one")
    expect("ready", harness.source, {"path": "/one"})
    assert "gives no time" in expect("misconfigured", harness.source, {"path": "/one"}, max_age="1h")


def test_times_are_read_in_the_server_s_zone(serve):
    harness = serve()
    harness.deliver("one")
    utime(harness.folder / "one", (0, datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp()))
    answer = Run(changed(harness.source, timezone="Asia/Shanghai"), {"path": "/one"}).answer()
    assert answer.newest_modified == datetime(2026, 3, 2, 1, tzinfo=UTC)


def test_a_time_in_the_hour_that_clocks_repeat_is_the_later_one(serve):
    harness = serve()
    harness.deliver("one")
    utime(harness.folder / "one", (0, datetime(2025, 11, 2, 1, 30, tzinfo=UTC).timestamp()))
    answer = Run(changed(harness.source, timezone="America/New_York"), {"path": "/one"}).answer()
    assert answer.newest_modified == datetime(2025, 11, 2, 6, 30, tzinfo=UTC)


@pytest.mark.parametrize("commands", [FTPHandler.proto_cmds, WITHOUT_FACTS], ids=["MLSD", "NLST"])
def test_a_name_that_is_not_utf_8_does_not_disturb_the_wanted_one(serve, commands):
    harness = serve(proto_cmds=commands, encoding="latin-1", banner="Bienvenue à vous")
    harness.deliver("café.csv")
    expect("not yet", harness.source, {"path": "/prices.csv"})
    harness.deliver("prices.csv")
    expect("ready", harness.source, {"path": "/prices*.csv"})


def test_names_in_another_encoding(serve):
    harness = serve(encoding="gbk")
    harness.deliver("价格.csv")
    expect("ready", harness.source, {"path": "/*.csv"})
    expect("not yet", harness.source, {"path": "/价*.csv"})
    assert '"encoding"' in expect("misconfigured", changed(harness.source, encoding="cp1252"), {"path": "/价格.csv"})
    expect("ready", changed(harness.source, encoding="gbk"), {"path": "/价*.csv"})


def test_a_server_that_speaks_utf_8_only_when_asked(serve):
    def switch(handler, option):
        handler.encoding = "utf8" if option == "UTF8 ON" else handler.encoding
        handler.respond("200 OK")

    features = replying("211-Features:\r\n UTF8\r\n211 End")
    harness = serve(encoding="cp1252", ftp_FEAT=features, ftp_OPTS=switch)
    harness.deliver("é.csv")
    expect("ready", harness.source, {"path": "/é.csv"})


def test_an_unknown_authority_is_not_trusted(serve):
    source = changed(serve("ftps").source, ca_certificate=None)
    assert '"ca_certificate"' in expect("misconfigured", source, {"path": "/one"})


def test_another_host_s_certificate_is_not_trusted(serve):
    source = serve("ftps", certificate_for="other.example").source
    assert "mismatch" in expect("misconfigured", source, {"path": "/one"})


@pytest.mark.parametrize(("implicit", "advice"), [(False, "does not offer TLS"), (True, '"implicit"')])
def test_ftps_never_falls_back_to_plain_text(serve, implicit, advice):
    logins = []
    plain = serve(ftp_USER=lambda _, user: logins.append(user)).source
    source = connector_class("ftps").parse(plain.model_dump(mode="json") | {"type": "ftps", "implicit": implicit})
    assert advice in expect("misconfigured", source, {"path": "/one"})
    assert logins == []
