"""Debian's FTP and SFTP servers, run without privileges so that file permissions bind them."""

import os
import shutil
from contextlib import contextmanager

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import PrivateFormat

from tests.connectors.contract import HOUR, PermissionBitsContract, Run, expect
from tests.connectors.files.folders import (
    NOBODY,
    FolderHarness,
    LinksContract,
    OddNamesContract,
    changed,
    login,
    public_folder,
)
from tests.connectors.files.ssh_keys import KINDS, KeyPair
from tests.servers.programs import free_ports, installed, running
from tieout.connectors.registry import connector_class

pytestmark = pytest.mark.servers

UID = os.getuid() or NOBODY
GID = NOBODY if UID == NOBODY else os.getgid()
PASSWORD = "correct horse"
PASSWORD_HASH = "$5$tieout$.a6ae4PCu.MZl9PKawoKPTXFIBSec1UfQ8ltvnmPrU7"
VENDOR = {"user": "vendor", "password": PASSWORD}

# nss_wrapper gives a server an account of its own, so that the machine needs none.
ACCOUNT_FILES = {
    "passwd": f"vendor:x:{UID}:{GID}::/:/bin/sh\n",
    "shadow": f"vendor:{PASSWORD_HASH}:20000:0:99999:7:::\n",
    "group": f"vendor:x:{GID}:\n",
}
WITH_ACCOUNT = {f"NSS_WRAPPER_{name.upper()}": f"HERE/{name}" for name in ACCOUNT_FILES}
WITH_ACCOUNT["LD_PRELOAD"] = "libnss_wrapper.so"


@contextmanager
def unprivileged(package, arguments, port, files, **environment):
    """Runs a copy of an unpacked package, since the account may not be able to reach the checkout.

    `files` are written beside it. They and the other texts may name that folder as HERE.
    """
    with public_folder() as here:
        shutil.copytree(installed(package), here, symlinks=True, dirs_exist_ok=True)
        for name, text in files.items():
            (here / name).write_text(text.replace("HERE", str(here)))
            (here / name).chmod(0o600)
            os.chown(here / name, UID, -1)
        os.chown(here, UID, -1)
        environment = {name: text.replace("HERE", str(here)) for name, text in environment.items()}
        environment["LD_LIBRARY_PATH"] = ":".join(str(folder) for folder in here.glob("**/lib/*-linux-gnu"))
        account = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
        command = [argument.replace("HERE", str(here)) for argument in arguments]
        with running(command, port, here / "log", env=environment, cwd=here, **account):
            yield


def certified():
    """A server's key and certificate, and the settings of a source that trusts them."""
    authority = trustme.CA()
    pem = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes().decode()
    return pem, {"type": "ftps", "ca_certificate": authority.cert_pem.bytes().decode()}


@pytest.fixture
def harness(server, monkeypatch):
    settings, secret = server
    source = connector_class(settings["type"]).parse(
        settings | {"host": "127.0.0.1", "secret": login(monkeypatch, **secret)}
    )
    with public_folder() as folder:
        yield FolderHarness(source, folder)


class UnixServerContract(PermissionBitsContract, LinksContract, OddNamesContract):
    def test_a_file_whose_name_starts_with_a_dot_is_seen(self, harness):
        harness.deliver("in/prices.csv")
        run = Run(harness.source, harness.target("in/") | {"unchanged_for": "30m", "every": "1h"})
        assert run.poll().outcome == "wait"
        harness.deliver("in/.more.csv.part")
        assert run.poll(after=HOUR).outcome == "wait"
        expect("ready", harness.source, harness.target("in/.more*"))


class TestVsftpd(UnixServerContract):
    """It has no MLST, gives one reply for missing and denied, and requires TLS sessions to be resumed."""

    dangling_link = "misconfigured"

    @pytest.fixture(scope="class", params=["plain", "explicit TLS", "implicit TLS"])
    @classmethod
    def server(cls, request):
        (port,) = free_ports(1)
        options = (
            f"listen=YES listen_address=127.0.0.1 listen_port={port} run_as_launching_user=YES seccomp_sandbox=NO "
            "isolate=NO isolate_network=NO anonymous_enable=YES secure_email_list_enable=YES "
            "email_password_file=HERE/passwords delay_failed_login=0 ftp_username=nobody"
        )
        settings, files = {"type": "ftp", "port": port}, {"passwords": f"{PASSWORD}\n"}
        if request.param != "plain":
            (files["pem"], tls), implicit = certified(), request.param == "implicit TLS"
            options += (
                " ssl_enable=YES rsa_cert_file=HERE/pem allow_anon_ssl=YES force_anon_logins_ssl=YES"
                f" force_anon_data_ssl=YES require_ssl_reuse=YES implicit_ssl={'YES' if implicit else 'NO'}"
            )
            settings |= tls | {"implicit": implicit}
        files["conf"] = options.replace(" ", "\n") + "\n"
        with unprivileged("vsftpd", ["HERE/usr/sbin/vsftpd", "HERE/conf"], port, files):
            yield settings, {"user": "anonymous", "password": PASSWORD}

    def test_a_wrong_password(self, harness, monkeypatch):
        login(monkeypatch, user="anonymous", password="wrong")
        assert "refused the login" in expect("misconfigured", harness.source, harness.target("one"))


class TestPureFtpd(UnixServerContract):
    """It cuts a long listing short, and reports that as a success."""

    MOST_LISTED = 300

    @pytest.fixture(scope="class", params=["plain", "explicit TLS"])
    @classmethod
    def server(cls, request):
        (port,) = free_ports(1)
        options = f"--bind 127.0.0.1,{port} --login unix --noanonymous --dontresolve --syslogfacility none"
        options += f" --pidfile HERE/pid --limitrecursion {cls.MOST_LISTED}:5"
        settings, files = {"type": "ftp", "port": port}, dict(ACCOUNT_FILES)
        if request.param != "plain":
            files["pem"], tls = certified()
            options += " --tls 3 --certfile HERE/pem"
            settings |= tls
        # A login sets the session's groups, which only root may do. uid_wrapper pretends that it worked.
        wrappers = {"LD_PRELOAD": "libuid_wrapper.so libnss_wrapper.so", "UID_WRAPPER": "1"}
        command = ["HERE/usr/sbin/pure-ftpd", *options.split()]
        with unprivileged("pure-ftpd", command, port, files, **WITH_ACCOUNT | wrappers):
            yield settings, VENDOR

    def test_a_listing_that_is_cut_short_is_never_judged(self, harness):
        for number in range(self.MOST_LISTED + 1):
            harness.deliver(f"in/part-{number}")
        for name in ("in/part-*", "in/other-*", "in/", "**/part-1"):
            assert "only part of" in expect("misconfigured", harness.source, harness.target(name), min_count=1)
        expect("ready", harness.source, harness.target("in/part-300"))
        expect("not yet", harness.source, harness.target("in/part-301"))


class TestProFtpd(UnixServerContract):
    """It lists a link as a file, with the link's own size and time. Its `maxfiles` must not limit a check."""

    # It will not follow one link twice in a path, so a loop looks like any other link to a folder.
    test_a_looping_link_does_not_multiply_a_file = None

    @pytest.fixture(scope="class", params=["plain", "links disguised", "explicit TLS", "implicit TLS", "SFTP"])
    @classmethod
    def server(cls, request):
        (port,) = free_ports(1)
        options = f"""
            DefaultAddress 127.0.0.1
            SocketBindTight on
            Port {port}
            User vendor
            Group vendor
            UseIPv6 off
            UseReverseDNS off
            PidFile HERE/pid
            ScoreboardFile off
            DelayTable none
            ControlsEngine off
            WtmpLog off
            ListOptions "" maxfiles 5
            AuthOrder mod_auth_unix.c
            ModulePath HERE/usr/lib/proftpd
        """
        settings, files = {"type": "ftp", "port": port}, dict(ACCOUNT_FILES)
        if request.param == "SFTP":
            host_key = KeyPair("ecdsa")
            files["key"] = host_key.private(form=PrivateFormat.TraditionalOpenSSL)
            options += "LoadModule mod_sftp.c\nSFTPEngine on\nSFTPHostKey HERE/key\n"
            settings |= {"type": "sftp", "host_key": host_key.public}
        elif request.param == "links disguised":
            options += "ShowSymlinks off\nDirFakeMode 0640"
        elif request.param != "plain":
            (files["pem"], tls), implicit = certified(), request.param == "implicit TLS"
            options += "LoadModule mod_tls.c\nTLSEngine on\nTLSRequired on\nTLSECCertificateFile HERE/pem\n"
            options += "TLSOptions UseImplicitSSL\nShowSymlinks off" if implicit else "FactsOptions UseSlink"
            settings |= tls | {"implicit": implicit}
        command = ["HERE/usr/sbin/proftpd", "--nodaemon", "--config", "HERE/conf"]
        with unprivileged("proftpd", command, port, files | {"conf": options + "\n"}, **WITH_ACCOUNT):
            yield settings, VENDOR


class TestOpenSsh(UnixServerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def host_keys(cls):
        return {kind: KeyPair(kind) for kind in KINDS}

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, host_keys):
        (port,), user_key = free_ports(1), KeyPair("rsa")
        options = [
            f"ListenAddress 127.0.0.1:{port}",
            "AuthorizedKeysFile HERE/authorized",
            "StrictModes no",
            "PidFile none",
            "Subsystem sftp internal-sftp",
            *(f"HostKey HERE/{kind}" for kind in host_keys),
        ]
        files = {kind: key.private() for kind, key in host_keys.items()}
        files |= {"authorized": user_key.public, "conf": "\n".join(options)} | ACCOUNT_FILES
        command = ["HERE/usr/sbin/sshd", "-D", "-e", "-f", "HERE/conf"]
        with unprivileged("openssh", command, port, files, **WITH_ACCOUNT):
            settings = {"type": "sftp", "port": port, "host_key": host_keys["ed25519"].public}
            yield settings, {"user": "vendor", "private_key": user_key.private()}

    @pytest.mark.parametrize("kind", KINDS)
    def test_any_one_of_the_host_s_keys_is_enough(self, harness, host_keys, kind):
        expect("not yet", changed(harness.source, host_key=host_keys[kind].public), harness.target("one"))
        expect("misconfigured", changed(harness.source, host_key=KeyPair(kind).public), harness.target("one"))

    def test_passwords(self, harness, monkeypatch):
        login(monkeypatch, user="vendor", password=PASSWORD)
        expect("not yet", harness.source, harness.target("one"))
        login(monkeypatch, user="vendor", password="wrong")
        assert "refused the login" in expect("misconfigured", harness.source, harness.target("one"))

    def test_a_key_that_the_server_does_not_know(self, harness, monkeypatch):
        login(monkeypatch, user="vendor", private_key=KeyPair().private())
        assert "refused the login" in expect("misconfigured", harness.source, harness.target("one"))
