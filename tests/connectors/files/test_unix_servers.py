"""Debian's FTP and SFTP servers, run without privileges so that file permissions bind them."""

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import PrivateFormat

from tests.connectors.contract import HOUR, PermissionBitsContract, Run, expect
from tests.connectors.files.folders import (
    FolderHarness,
    LinksContract,
    OddNamesContract,
    changed,
    login,
    public_folder,
)
from tests.connectors.files.ssh_keys import KINDS, KeyPair
from tests.connectors.read_contract import RemoteReadContract, access_of, files_of
from tests.servers.programs import free_ports
from tests.servers.unix import ACCOUNT_FILES, PASSWORD, VENDOR, WITH_ACCOUNT, openssh, unprivileged
from tieout.connectors.registry import connector_class
from tieout.engine.read.pinning import pin
from tieout.errors import SourceMisconfigured
from tieout.formats.options import ReadOptions

pytestmark = pytest.mark.servers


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


class UnixServerContract(PermissionBitsContract, LinksContract, OddNamesContract, RemoteReadContract):
    def test_a_file_that_may_be_listed_but_not_read(self, harness):
        harness.deliver("one")
        harness.restrict("one", 0)
        (file,) = files_of(harness, "one")
        with pytest.raises(SourceMisconfigured, match="refused to send"), access_of(harness).open(file) as reader:
            reader.readall()

    def test_a_link_in_a_folder_that_cannot_be_listed_from_above_is_read(self, harness):
        harness.put("box/store/p.parquet", b"prices")
        (harness.folder / "box/in").mkdir()
        (harness.folder / "box/in/p.parquet").symlink_to("../store/p.parquet")
        harness.restrict("box", 0o111)
        access = access_of(harness)
        side = pin(f"{harness.folder}/box/in/", ReadOptions(), access)
        with access.open(*side.files) as reader:
            assert (reader.readall(), side.warnings) == (b"prices", ())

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
        user_key = KeyPair("rsa")
        with openssh(host_keys, user_key) as port:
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
