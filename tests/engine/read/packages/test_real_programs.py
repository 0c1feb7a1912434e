"""What GnuPG 2.2, GnuPG 2.4 and Info-ZIP really write."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from glob import glob

import pytest

from tests.servers.programs import installed
from tests.support.tools import ROOT

pytestmark = pytest.mark.servers

TEXT = "id,name\n" + "".join(f"{n},name {n}\n" for n in range(3000))
KEY = {"pgp_secret": "env:KEY"}
MANUAL = (ROOT / "docs" / "packages.md").read_text("utf-8")
PREFERENCES = re.search(r'--default-preference-list "(.+?)"', MANUAL)[1]
LONG_AGO = "--faked-system-time 20200101T000000!"


class Gnupg:
    def __init__(self, version, home):
        tools = installed("gnupg")
        self.version, self._bin = version, tools / {"2.2": "usr/bin", "2.4": "2.4/bin"}[version]
        libraries = ":".join(glob(f"{tools}/**/*-linux-gnu", recursive=True)) if version == "2.2" else ""
        self._environment = os.environ | {"GNUPGHOME": home, "LD_LIBRARY_PATH": libraries}
        with open(f"{home}/gpg-agent.conf", "w") as settings:
            settings.write("s2k-count 65536\n")

    def __call__(self, arguments, given=TEXT, passphrase="word"):
        command = [self._bin / "gpg", "--batch", "--yes", f"--agent-program={self._bin}/gpg-agent"]
        command += ["--trust-model=always", "--pinentry-mode=loopback", f"--passphrase={passphrase}"]
        given = given.encode() if isinstance(given, str) else given
        done = subprocess.run(
            [*command, *shlex.split(arguments)], input=given, capture_output=True, env=self._environment
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def make_key(self, name, primary, *subkeys, options="", expires="never", passphrase="word", usage="sign"):
        making = (
            f"{options} --default-preference-list '{PREFERENCES}' --quick-gen-key {name} {primary} {usage} {expires}"
        )
        self(making, passphrase=passphrase)
        for subkey in subkeys:
            self(f"{options} --quick-add-key {self.fingerprints(name)[0]} {subkey} {expires}", passphrase=passphrase)

    def fingerprints(self, name):
        return re.findall(r"^fpr:+(\w+)", self(f"--with-colons --list-keys ={name}").decode(), re.MULTILINE)

    def private(self, *names, passphrase="word"):
        return self(f"--armor --export-secret-keys ={' ='.join(names)}", passphrase=passphrase).decode()

    def public(self, *names):
        return self(f"--armor --export ={' ='.join(names)}").decode()

    def end_agent(self):
        subprocess.run([self._bin / "gpg-connect-agent", "--no-autostart", "killagent", "/bye"], env=self._environment)


@pytest.fixture(scope="module", params=["2.2", "2.4"])
def gpg(request):
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # Its agent's socket needs a short path.
        gpg = Gnupg(request.param, home)
        try:
            assert f"(GnuPG) {gpg.version}." in gpg("--version").decode()
            gpg.make_key("rsa", "rsa3072", "rsa3072 encr")
            gpg.make_key("vendor", "ed25519", "ed25519 sign")
            for name in ("curve", "other"):
                gpg.make_key(name, "ed25519", "cv25519 encr")
            gpg.keys = {"private_key": gpg.private("rsa", "curve"), "signer_key": gpg.public("vendor", "rsa")}
            yield gpg
        finally:
            gpg.end_agent()


@pytest.fixture
def secret(gpg, monkeypatch):
    def change(**changes):
        values = gpg.keys | {"passphrase": "word"} | changes
        monkeypatch.setenv("KEY", json.dumps({name: it for name, it in values.items() if it}))

    change()
    return change


def is_whole(result):
    return "".join(f"{row['id']},{row['name']}\n" for row in result.in_b_only) == TEXT.partition("\n")[2]


@pytest.mark.parametrize(
    "how",
    [
        "-r =rsa",
        "-r =curve",
        "-r =curve --armor",
        "-r =rsa --armor --comment 'From the bank' --emit-version",
        "-r =other -r =curve -r =rsa",
        "-R =other -R =curve",
        "-r =curve -u =other",
        "-r =curve --textmode",
        "-r =curve --symmetric",
        *(f"-r =curve --compress-algo {it}" for it in ("none", "zip", "zlib")),
        *(f"-r =rsa --allow-old-cipher-algos --cipher-algo {it}" for it in ("AES", "TWOFISH", "CAST5", "3DES", "IDEA")),
    ],
)
def test_a_signed_message_is_read(gpg, secret, read, how):
    how = how.replace("--allow-old-cipher-algos", "") if gpg.version == "2.2" else how
    assert is_whole(read("r.csv.gpg", gpg(f"-u =vendor {how} --sign --encrypt"), **KEY))


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("-r =other -u =vendor -se", "it is encrypted to key"),
        ("-R =other -u =vendor -se", "it is encrypted to a hidden key"),
        ("-r =curve -e", "it is not signed"),
        ("-r =curve -u =other -se", "which is no `signer_key`"),
        ("-r =curve -u =rsa --digest-algo SHA1 -se", "uses SHA-1"),
        ("-r =curve -u =vendor --compress-algo bzip2 -se", "compressed with bzip2"),
        ("-r =rsa --rfc2440 --cipher-algo AES -e", "no integrity check"),
        ("-u =vendor --sign", "it is not encrypted"),
        ("-u =vendor --sign -z 0", "it is not encrypted"),
        ("-u =vendor --clearsign", "it is not encrypted"),
        ("--store", "it is not encrypted"),
        ("-u =vendor --armor --detach-sign", "a PGP key or signature, not a message"),
        ("--symmetric", "encrypted with a password"),
    ],
)
def test_any_other_message_is_explained(gpg, secret, refusal, how, cause):
    assert cause in refusal("r.csv.gpg", gpg(how), **KEY)


@pytest.mark.parametrize("how", ["-r =rsa -e", "-r =curve -e", "-r =curve -ea", "-s", "-s -z0", "--clearsign", "-c"])
def test_a_message_under_a_plain_name_is_explained(gpg, refusal, how):
    assert "this holds PGP data" in refusal("r.csv", gpg(how), encoding="latin-1")


def test_passphrases(gpg, secret, read, refusal):
    message = gpg("-r =curve -u =vendor -se")
    secret(passphrase="wrong")
    assert "the `passphrase` in secret env:KEY does not unlock key" in refusal("r.csv.gpg", message, **KEY)
    secret(passphrase=None)
    assert "is locked" in refusal("r.csv.gpg", **KEY)
    gpg.make_key("next", "ed25519", "cv25519 encr", passphrase="né w")
    secret(private_key=[gpg.private("curve"), gpg.private("next", passphrase="né w")], passphrase=["word", "né w"])
    assert is_whole(read("r.csv.gpg", **KEY))
    assert is_whole(read("r.csv.gpg", gpg("-r =next -u =rsa -se"), **KEY))


def test_every_subkey_decrypts_and_so_does_a_primary_key(gpg, secret, read):
    gpg.make_key("many", "rsa2048", "cv25519 encr", "nistp256 encr", "nistp384 encr", usage="sign,encr")
    secret(private_key=gpg.private("many").replace("\n", " "))
    for fingerprint in gpg.fingerprints("many"):
        assert is_whole(read("r.csv.gpg", gpg(f"-r {fingerprint}! -u =vendor -se"), **KEY))


def test_subkeys_that_were_exported_without_their_primary_key_decrypt(gpg, secret, read):
    secret(private_key=gpg("--armor --export-secret-subkeys =curve").decode())
    assert is_whole(read("r.csv.gpg", gpg("-r =curve -u =vendor -se"), **KEY))


def test_an_elgamal_key_is_explained(gpg, secret, refusal):
    gpg.make_key("elgamal", "dsa2048", "elg2048 encr")
    secret(private_key=gpg.private("elgamal"))
    assert "ElGamal" in refusal("r.csv.gpg", gpg("-r =elgamal -u =vendor -se"), **KEY)


def test_an_expired_key_works_again_once_it_is_renewed(gpg, secret, read, refusal):
    gpg.make_key("old", "ed25519", "cv25519 encr", options=LONG_AGO, expires="1y")
    secret(private_key=gpg.private("old"), signer_key=None)
    assert "has expired" in refusal("r.csv.gpg", gpg(f"{LONG_AGO} -r =old -e"), **KEY)
    primary, subkey = gpg.fingerprints("old")
    gpg(f"--quick-set-expire {primary} 1y")
    gpg(f"--quick-set-expire {primary} 1y {subkey}")
    secret(private_key=gpg.private("old"), signer_key=None)
    assert is_whole(read("r.csv.gpg", **KEY))


@pytest.mark.parametrize("gpg", ["2.4"], indirect=True)
def test_ocb_is_explained_and_its_fix_works(gpg, secret, read, refusal):
    gpg("--quick-gen-key usual default default never")
    secret(private_key=gpg.private("usual"))
    message = refusal("r.csv.gpg", gpg("-r =usual -u =vendor -se"), **KEY)
    assert "GnuPG's own OCB mode" in message
    ours = re.search("`(setpref .+?)`", message)[1]
    gpg("--command-fd 0 --edit-key =usual", given=f"{ours}\ny\nsave\n")
    assert is_whole(read("r.csv.gpg", gpg("-r =usual -u =vendor -se"), **KEY))


def test_damage_past_what_the_library_holds_back_is_refused(gpg, secret, refusal):
    """It checks the first 25 MB before it gives out any, and later bytes only at the end."""
    secret(signer_key=None)
    whole = gpg("-r =curve -z 0 -e", TEXT * 1500)
    changed = whole[:-99_999] + bytes([whole[-99_999] ^ 1]) + whole[-99_998:]
    for message in (changed, whole[:-1], whole[:-22], whole[: len(whole) * 9 // 10]):
        assert "cut short or has been changed" in refusal("r.csv.gpg", message, **KEY)
    assert "more follows" in refusal("r.csv.gpg", whole + gpg("-r =curve -e"), **KEY)
    secret()
    assert "it is not signed" in refusal("r.csv.gpg", whole, **KEY)


@pytest.mark.parametrize("gpg", ["2.4"], indirect=True)
def test_a_bomb_in_pgps_own_compression_is_refused(gpg, secret, refusal):
    assert "which is the limit" in refusal("r.csv.gpg", gpg("-r =curve -z 9 -e", bytes(700_000_000)), **KEY)


@pytest.fixture
def zip_up(write):
    write("in/a.csv", TEXT)

    def run(arguments):
        command = [installed("gnupg") / "usr/bin/zip", "--quiet", *arguments.split()]
        return subprocess.run(command, input=TEXT.encode(), stdout=subprocess.PIPE, check=True).stdout

    return run


@pytest.mark.parametrize("how", ["-r", "-r -0", "-r -9", "-r -fz", "-r -fd", "-r --DOS-names", "-r -s 1m"])
def test_an_archive_is_read(zip_up, read, how):
    zip_up(f"{how} r.zip in")
    assert is_whole(read("r.zip"))


def test_an_archive_that_was_written_to_a_pipe_is_read(zip_up, read):
    assert is_whole(read("r.zip", zip_up("-r - in")))
    assert is_whole(read("r.zip", zip_up("- -"), format="csv"))


@pytest.mark.parametrize(
    ("how", "cause"), [("-P word", "a ZIP password"), ("-Z bzip2", "compressed with bzip2"), ("-y", "a symbolic link")]
)
def test_any_other_archive_is_explained(zip_up, refusal, tmp_path, how, cause):
    (tmp_path / "in" / "link.csv").symlink_to("a.csv")
    zip_up(f"{how} -r r.zip in")
    assert cause in refusal("r.zip")


def test_the_last_piece_of_a_split_archive_is_refused(zip_up, write, refusal):
    write("in/b.csv", TEXT * 3)
    zip_up("-0 -s 64k -r r.zip in")
    assert refusal("r.zip").startswith("r.zip: ")


def test_a_banks_delivery(gpg, secret, zip_up, write, read):
    write("in/terms.pdf", "%PDF")
    assert is_whole(read("r.zip.pgp", gpg("-r =rsa -u =vendor -se", zip_up("-j -r - in")), member="*.csv", **KEY))
