"""SFTP on paramiko's own server."""

import errno
import socket
import threading
from contextlib import suppress

import paramiko
import pytest
from cryptography.hazmat.primitives.serialization import PrivateFormat

from tests.connectors.contract import FileContract, expect
from tests.connectors.files.folders import changed, login
from tests.connectors.files.sftp_server import HOST_KEY, PASSWORD
from tests.connectors.files.ssh_keys import KeyPair
from tests.connectors.read_contract import RemoteReadContract


@pytest.fixture
def harness(sftp):
    return sftp


def answers(kind, harness, **settings):
    return expect(kind, changed(harness.source, **settings), harness.target("ready"))


class TestSftp(FileContract, RemoteReadContract):
    @pytest.fixture(autouse=True)
    def _start_empty(self, harness):
        (harness.folder / "ready").unlink()


def test_an_unknown_host_key_gets_no_login(harness):
    note = answers("misconfigured", harness, host_key=KeyPair().public)
    assert harness.passwords_seen == []
    fingerprint = next(word.rstrip(",") for word in note.split() if word.startswith("SHA256:"))
    answers("ready", harness, host_key=f"256 {fingerprint} root@vendor (ED25519)")


def test_host_keys_as_ssh_keyscan_prints_them(harness):
    answers("ready", harness, host_key=f"# vendor:22 SSH-2.0\nvendor {KeyPair().public}\nvendor {HOST_KEY.public}\n")


def test_a_wrong_password(harness, monkeypatch):
    login(monkeypatch, user="vendor", password="wrong")
    assert "refused the login" in answers("misconfigured", harness)


@pytest.mark.parametrize(
    ("kind", "form", "passphrase"),
    [
        ("ed25519", PrivateFormat.OpenSSH, None),
        ("ed25519", PrivateFormat.OpenSSH, "open sesame"),
        ("ed25519", PrivateFormat.PKCS8, None),
        ("ecdsa", PrivateFormat.OpenSSH, None),
        ("ecdsa", PrivateFormat.TraditionalOpenSSL, None),
        ("rsa", PrivateFormat.OpenSSH, None),
        ("rsa", PrivateFormat.TraditionalOpenSSL, "open sesame"),
        ("rsa", PrivateFormat.PKCS8, None),
    ],
)
def test_private_keys(harness, monkeypatch, kind, form, passphrase):
    key = KeyPair(kind)
    login(monkeypatch, user="vendor", private_key=key.private(passphrase, form), passphrase=passphrase)
    harness.user_key = key.public
    answers("ready", harness)


def test_a_key_that_the_server_does_not_know(harness, monkeypatch):
    login(monkeypatch, user="vendor", private_key=KeyPair().private())
    assert "refused the login" in answers("misconfigured", harness)


@pytest.mark.parametrize("spoil", [lambda text: "", lambda text: text[:200], lambda text: HOST_KEY.public])
def test_a_key_that_cannot_be_read(harness, monkeypatch, spoil):
    login(monkeypatch, user="vendor", private_key=spoil(KeyPair().private()))
    assert "cannot be read" in answers("misconfigured", harness)


@pytest.mark.parametrize("passphrase", [None, "wrong"])
def test_a_locked_key(harness, monkeypatch, passphrase):
    private_key = KeyPair("ecdsa").private("open sesame", PrivateFormat.TraditionalOpenSSL)
    login(monkeypatch, user="vendor", private_key=private_key, passphrase=passphrase)
    assert '"passphrase"' in answers("misconfigured", harness)


def test_a_server_that_wants_a_key_and_a_password(harness, monkeypatch):
    key = KeyPair()
    harness.user_key, harness.key_is_enough = key.public, False
    login(monkeypatch, user="vendor", private_key=key.private())
    assert 'no "password"' in answers("misconfigured", harness)
    login(monkeypatch, user="vendor", private_key=key.private(), password=PASSWORD)
    answers("ready", harness)


def test_a_connection_lost_during_the_login_is_an_outage(harness):
    harness.check_auth_password = lambda *_: harness.transport.sock.shutdown(socket.SHUT_RDWR)
    answers("unreachable", harness)


def test_an_ssh_server_without_sftp(harness):
    harness.offers_sftp = False
    assert "does not offer SFTP" in answers("misconfigured", harness)


def test_a_link_stands_for_its_file(harness):
    (harness.folder / "latest").symlink_to("ready")
    (harness.folder / "lost").symlink_to("nothing")
    assert "1 file, 3 bytes" in expect("ready", harness.source, harness.target("l*"))


def test_an_entry_that_is_listed_by_name_alone_is_asked_about(harness):
    def name_alone(entry):
        attributes = paramiko.SFTPAttributes()
        attributes.filename = entry.name
        return attributes

    harness.describe = name_alone
    (harness.folder / "rest").mkdir()
    assert "1 file, 3 bytes" in expect("ready", harness.source, harness.target("re*"))


def test_a_failure_in_a_real_folder_is_not_read_as_absence(harness):
    def fail(entry):
        raise OSError(errno.EIO, "Input/output error")

    harness.describe = fail
    harness.deliver("in/one")
    expect("unreachable", harness.source, harness.target("in/*"))


def test_a_server_with_only_sha_1_is_refused_by_name(harness):
    with socket.create_server(("127.0.0.1", 0)) as old:
        offers = paramiko.Message()
        offers.add_bytes(bytes([20]) + bytes(16))
        for names in ("diffie-hellman-group14-sha1", "ssh-rsa", *["aes128-ctr"] * 2, *["hmac-sha1"] * 2):
            offers.add_string(names)
        offers.add_string("none").add_string("none").add_bytes(bytes(13))
        padding = 8 + -(len(offers.asbytes()) + 5) % 8
        packet = bytes([padding]) + offers.asbytes() + bytes(padding)

        def greet():
            with old.accept()[0] as line, suppress(OSError):
                line.sendall(b"SSH-2.0-Old\r\n" + len(packet).to_bytes(4) + packet)
                while line.recv(4096):
                    pass

        threading.Thread(target=greet, daemon=True).start()
        assert "SHA-1" in answers("misconfigured", harness, port=old.getsockname()[1])
