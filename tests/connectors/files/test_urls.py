"""ftp:// and sftp:// as sides, with the logins that other tools keep in the home folder."""

import os
import random
import subprocess
from urllib.parse import quote

import paramiko
import pytest

from tests.connectors.files.ftp_server import PASSWORD
from tests.connectors.files.sftp_server import HOST_KEY
from tests.connectors.files.ssh_keys import KeyPair
from tests.servers.programs import wait_until
from tests.servers.unix import openssh
from tieout.connectors.files.remote.urls import parse_url
from tieout.connectors.locations import FileAccess
from tieout.connectors.registry import address_in
from tieout.errors import BadInput, SourceMisconfigured

pytestmark = pytest.mark.usefixtures("home")


def size_at(url):
    address = address_in(url)
    return FileAccess(address.source, address.secret).stat(address.path).size


def write_netrc(home, text, mode=0o600):
    (home / ".netrc").write_text(text)
    (home / ".netrc").chmod(mode)


@pytest.mark.parametrize(
    ("url", "label", "password", "path"),
    [
        ("ftp://host/in/a?[0-9]*.csv#1", "ftp://host", None, "/in/a?[0-9]*.csv#1"),
        ("ftp://host/in/a%20b%3F%5b1].csv", "ftp://host", None, "/in/a b[?][[]1].csv"),
        ("ftp://me@corp.com@host/to/a@b/", "ftp://me@corp.com@host", None, "/to/a@b/"),
        ("ftps://me:@[::1]:990/f", "ftps://me@[::1]:990", "", "/f"),
        ("sftp://me:p@s:s#w?r%d@host:2222/f%40", "sftp://me@host:2222", "p@s:s#w?r%d", "/f@"),
        ("ftp://me:pass/word@host/f", "ftp://me@host", "pass/word", "/f"),
    ],
)
def test_the_parts_of_a_url(url, label, password, path):
    parts = parse_url(url)
    assert (parts.label, parts.password, parts.path) == (label, password, path)


def test_no_piece_of_a_password_is_shown_or_taken_for_something_else():
    chance = random.Random(4)
    for _ in range(3000):
        password = "".join(chance.choices(["Zq", "77", "@", ":", "/", "#", "?", "%", "[", " "], k=chance.randint(1, 6)))
        ending = chance.choice(["host/f", "host:21/f", "host", "host:x/f", "/f", "", "host//f", "host/a@b/f"])
        assert parse_url(f"ftp://me:{quote(password, safe='')}@host/f").password == password
        try:
            parts = parse_url(f"ftp://me:{password}@{ending}")
            shown = f"{parts.label} {parts!r}"
            assert (parts.host, "%" in password or parts.password == password) == ("host", True), (password, ending)
        except BadInput as error:
            shown = str(error)
        assert "Zq" not in shown and "77" not in shown, (password, ending)


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("hdfs://me:hunter2@namenode/f.csv", "password"),
        ("hdfs://namenode/f.csv", 'type = "hdfs"'),
        ("oss://bucket/f.csv", 'type = "oss"'),
        ("oss-hdfs://bucket/f.csv", 'type = "oss-hdfs"'),
        ("ftp://me:hunter2/f.csv", "write the URL like"),
        ("ftp://me@127.0.0.1/f.csv", "machine 127.0.0.1 login me password"),
        ("sftp://me:hunter2@127.0.0.1/~/f.csv", 'with no "~"'),
        ("sftp://me:hunter2@127.0.0.1:2222/f.csv", "no key for [127.0.0.1]:2222, so no login was sent"),
    ],
)
def test_the_command_explains_a_url_that_it_cannot_use(tieout, url, advice):
    refused = tieout(f"compare {url} {url} --key id")
    assert (refused.status, advice in " ".join(refused.err.split()), "hunter2" in refused.err) == (2, True, False)


def test_the_command_compares_ftp_with_sftp(tieout, serve, sftp, home, tmp_path):
    ftp = serve()
    ftp.put("in/a1.csv", b"id,v\n1,x\n2,x\n")
    sftp.put("b.csv", b"id,v\n1,x\n2,y\n")
    (home / ".ssh/known_hosts").write_text(f"[127.0.0.1]:{sftp.source.port} {HOST_KEY.public}")
    server = f"vendor:{quote(PASSWORD)}@127.0.0.1"
    a, b = f"ftp://{server}:{ftp.source.port}/in/a?.csv", f"sftp://{server}:{sftp.source.port}{sftp.folder}/b.csv"
    done = tieout(f"compare {a} {b} --key id --out diff")
    assert (done.status, (tmp_path / "diff/different.csv").read_text()) == (1, "id,v\n2,y\n")
    written = done.out + done.err + "".join(path.read_text() for path in tmp_path.glob("diff/*"))
    assert (f"ftp://vendor@127.0.0.1:{ftp.source.port}/in/a1.csv" in written, "horse" in written) == (True, False)


def test_ftp_logins(serve, home):
    harness = serve()
    harness.deliver("f")
    server = f"127.0.0.1:{harness.source.port}"
    with pytest.raises(SourceMisconfigured, match="It was anonymous"):
        size_at(f"ftp://{server}/f")
    write_netrc(home, f'machine other login x password y\nmachine 127.0.0.1 login vendor password "{PASSWORD}"\n')
    assert size_at(f"ftp://{server}/f") == size_at(f"ftp://vendor@{server}/f") == 3
    with pytest.raises(BadInput, match="no password for other"):
        size_at(f"ftp://other@{server}/f")
    with pytest.raises(SourceMisconfigured, match=r"Check the URL or ~/\.netrc"):
        size_at(f"ftp://vendor:wrong@{server}/f")
    (home / ".netrc").unlink()
    harness.server.handler.authorizer.add_anonymous(str(harness.folder))
    assert size_at(f"ftp://{server}/f") == 3


@pytest.mark.parametrize(("text", "mode"), [("password my hunter2", 0o600), ("password hunter2", 0o644)])
def test_a_netrc_that_is_broken_or_public_is_not_quoted(home, text, mode):
    write_netrc(home, f"machine host login me {text}\n", mode)
    with pytest.raises(BadInput, match="chmod 600") as refusal:
        address_in("ftp://host/f")
    assert "hunter2" not in str(refusal.value)


def test_ftps_is_implicit_on_port_990():
    assert [address_in(f"ftps://host{port}/f").source.implicit for port in ("", ":990")] == [False, True]


@pytest.mark.parametrize(
    ("lines", "is_known"),
    [
        ("other,{name} {key} a comment", True),
        ("@cert-authority * {other}\n\nbroken\n{hashed} {key}", True),
        ("[127.0.0.?]:* {key}", True),
        ("*,!{name} {key}", False),
        ("127.0.0.1 {key}", False),
        ("#,{name} {key}", False),
        ("{name} {other}", False),
        ("{name} {key}\n@revoked * {key}", False),
    ],
)
def test_known_hosts(sftp, home, lines, is_known):
    name = f"[127.0.0.1]:{sftp.source.port}"
    known = {"name": name, "hashed": paramiko.HostKeys.hash_host(name), "other": KeyPair().public}
    (home / ".ssh/known_hosts").write_text(lines.format(key=HOST_KEY.public, **known))
    write_netrc(home, f'machine 127.0.0.1 login vendor password "{PASSWORD}"\n')
    url = f"sftp://127.0.0.1:{sftp.source.port}{sftp.folder}/ready"
    if is_known:
        assert size_at(url) == 3
    else:
        with pytest.raises(SourceMisconfigured, match=r"known_hosts.*o login was sent"):
            size_at(url)
        assert sftp.passwords_seen == []


def test_an_alias_and_its_key_from_an_included_file(sftp, home):
    key = KeyPair()
    sftp.user_key = key.public
    files = {
        "config": "Include more/*\nHost *\n  User nobody\nHost far\n  ProxyJump gate\n",
        "more/bank": f"Host bank\nHostName 127.0.0.1\nPort {sftp.source.port}\nUser vendor\nIdentityFile ~/.ssh/bank\n",
        "known_hosts": f"[127.0.0.1]:{sftp.source.port} {HOST_KEY.public}",
        "bank": key.private(),
    }
    (home / ".ssh/more").mkdir()
    for name, text in files.items():
        (home / ".ssh" / name).write_text(text)
    assert size_at(f"sftp://bank{sftp.folder}/ready") == 3
    sftp.key_is_enough = False
    with pytest.raises(SourceMisconfigured, match="with 1 key and no password"):
        size_at(f"sftp://bank{sftp.folder}/ready")
    with pytest.raises(BadInput, match="ProxyJump, which is not supported"):
        address_in("sftp://far/f")


@pytest.mark.servers
def test_default_keys_and_the_agent_on_openssh(home, monkeypatch):
    host_key, key, ssh = KeyPair(), KeyPair("rsa"), home / ".ssh"
    with openssh({"ed25519": host_key}, key) as port:
        (ssh / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key.public}\n")
        subprocess.run(["ssh-keygen", "-H", "-f", ssh / "known_hosts"], check=True, capture_output=True)
        url, size = f"sftp://vendor@127.0.0.1:{port}/bin/sh", os.stat("/bin/sh").st_size
        (ssh / "id_ed25519").write_text(KeyPair().private())
        (ssh / "id_rsa").write_text(key.private())
        assert size_at(url) == size

        (ssh / "id_rsa").write_text(key.private("open sesame"))
        with pytest.raises(SourceMisconfigured, match="ssh-add"):
            size_at(url)
        with subprocess.Popen(["ssh-agent", "-D", "-a", home / "agent"], stdout=subprocess.DEVNULL) as agent:
            try:
                wait_until((home / "agent").exists, "the agent")
                monkeypatch.setenv("SSH_AUTH_SOCK", str(home / "agent"))
                subprocess.run(["ssh-add", "-q", "-"], input=key.private(), text=True, check=True)
                assert size_at(url) == size
                (ssh / "config").write_text("IdentitiesOnly yes\n")
                (ssh / "id_rsa.pub").write_text(key.public)
                assert size_at(url) == size
            finally:
                agent.terminate()
