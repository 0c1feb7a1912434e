"""PGP messages and secrets, made with the library itself. test_real_programs.py has what GnuPG writes."""

import io
import json
import os
import re
import stat
import subprocess
from dataclasses import replace
from datetime import UTC, datetime

import boto3
import pysequoia
import pytest

import tieout
from tests.support.examples import vendor_sftp
from tests.support.files import encoded
from tests.support.packages import KeyPair, encrypted, packed, pgp_secret, zipped
from tests.support.pipelines import four_counts
from tieout.comparison.options import CompareOptions
from tieout.engine.job import compare_in_memory
from tieout.engine.read.packages.pgp.envelope import Envelope
from tieout.engine.read.packages.pgp.keyring import Keyring
from tieout.engine.read.packages.unpacking import unpacked
from tieout.engine.read.pinning import pin
from tieout.errors import BadInput, InternalError, SourceMisconfigured
from tieout.formats.options import ReadOptions

OURS, VENDOR, OTHER = KeyPair("us"), KeyPair("vendor"), KeyPair("other")
TEXT, ROWS = "id,name\n1,hush\n", [{"id": "1", "name": "hush"}]
KEY = {"pgp_secret": "env:KEY"}
BY_ID = CompareOptions(key="id")


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    """Sets the secret, which at first has our key and requires the vendor's signature."""

    def set_to(value):
        monkeypatch.setenv("KEY", value if isinstance(value, str) else json.dumps(value))

    set_to(pgp_secret(OURS, signer=VENDOR))
    return set_to


def sent(content=TEXT, **settings):
    return encrypted(content, OURS, VENDOR, **settings)


@pytest.mark.parametrize(
    "name",
    [
        "r.csv.pgp",
        "R.CSV.GPG",
        "r.csv.asc",
        "r.zip.pgp",
        "r.csv.gz.gpg",
        "r.csv.gpg.gz",
        "r.zip.zst.asc.gz",
        "r.csv.pgp.pgp",
    ],
)
def test_layers_come_off_in_the_order_of_the_name(read, name):
    assert read(name, packed(name, TEXT, OURS, VENDOR), **KEY).in_b_only == ROWS


def test_an_archive_may_hold_messages_and_a_message_any_format(read):
    members = {f"{it}.{it}.gpg": sent(encoded(it, [{"id": it}])) for it in ("csv", "json", "parquet", "xlsx")}
    assert [row["id"] for row in read("r.zip", zipped(members), **KEY).in_b_only] == ["csv", "json", "parquet", "xlsx"]
    assert read("r.pgp", sent(), format="csv", **KEY).in_b_only == ROWS


def test_a_signature_covers_all_that_is_inside_it(read):
    assert read("r.zip.pgp", sent(zipped({"a.csv.pgp": encrypted(TEXT, OURS)})), **KEY).in_b_only == ROWS


def test_keys_of_the_newer_standard_work(read, secret):
    ours, vendor = (KeyPair(profile=pysequoia.Profile.RFC9580) for _ in "ab")
    secret(pgp_secret(ours, signer=vendor))
    assert read("r.csv.pgp", encrypted(TEXT, ours, vendor), **KEY).in_b_only == ROWS


def test_a_folder_of_messages_on_s3_with_a_secret_in_secrets_manager(s3, bucket):
    boto3.client("secretsmanager").create_secret(Name=bucket, SecretString=pgp_secret(OURS, signer=VENDOR))
    for day in range(12):
        s3.put_object(Bucket=bucket, Key=f"in/day={day}/r.zip.pgp", Body=packed("r.zip.pgp", TEXT, OURS, VENDOR))
    rows = [ROWS[0] | {"day": day} for day in range(12)]
    summary = tieout.compare(rows, {"path": f"s3://{bucket}/in/", "pgp_secret": bucket}, ["id", "day"]).summary
    assert (summary.counts["same"], summary.warnings) == (12, [])
    assert summary.inputs["b"][0].location == f"s3://{bucket}/in/day=0/r.zip.pgp"


def test_the_command_takes_both_options(tieout, write, tmp_path):
    write("a.csv", TEXT)
    write("b.zip.pgp", sent(zipped({"b.csv": TEXT, "terms.pdf": "%PDF"})))
    assert tieout("compare a.csv b.zip.pgp --key id --member b=*.csv --pgp-secret b=env:KEY --out out").status == 0
    assert (tmp_path / "out" / "same.csv").read_text() == TEXT


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("r.csv.pgp", encrypted(TEXT, OTHER, VENDOR), r"encrypted to key [0-9A-F]{16}, and secret env:KEY has only"),
        ("r.csv.pgp", encrypted(TEXT, OURS), "it is not signed"),
        ("r.csv.pgp", encrypted(TEXT, OURS, OTHER), r"signed by key [0-9A-F]{16}, which is no `signer_key`"),
        ("r.csv.pgp", pysequoia.sign(VENDOR.key.signer(), b"id\n1\n", armor=False), "it is not encrypted"),
        ("r.csv.asc", pysequoia.sign(VENDOR.key.signer(), b"id\n1\n"), "it is not encrypted"),
        ("r.csv.pgp", pysequoia.encrypt(b"id\n1\n", passwords=["word"]), "encrypted with a password"),
        ("r.csv.asc", VENDOR.public, "a PGP key or signature, not a message"),
        ("r.csv.asc", sent(armour=True) * 2, "more follows the PGP message's end"),
        ("r.csv.asc", sent(armour=True) + b"\n" * 200_000 + b"2,more\n", "more follows the PGP message's end"),
        ("r.csv.pgp", sent() * 2, "more follows the PGP message's end"),
        ("r.csv.pgp", sent()[:-1], "cut short or has been changed"),
        ("r.csv.pgp", sent()[:-30] + bytes(30), "cut short or has been changed"),
        ("r.csv.asc", sent(armour=True)[:-30], "cut short or has been changed"),
        ("r.csv.pgp", TEXT, "the name says PGP, but the content is not"),
        ("r.csv.pgp", "", "zero bytes"),
        ("r.pgp", sent(), "Set `format`"),
        ("r.csv.pgp", sent(zipped({"a.csv": TEXT})), "this holds a ZIP archive"),
        ("r.csv", TEXT, "it is not encrypted and signed"),
        ("r.zip", zipped({"a.csv.pgp": sent(), "b.csv": TEXT}), "b.csv: it is not encrypted and signed"),
    ],
    ids=lambda it: it[:30] if isinstance(it, str) else "",
)
def test_what_cannot_be_trusted_is_refused(refusal, name, content, cause):
    message = refusal(name, content, **KEY)
    assert message.startswith(name) and re.search(cause, message) and "hush" not in message


def test_plain_text_named_asc_does_not_pass_for_signed(refusal):
    assert "the name says PGP, but the content is not" in refusal("r.asc", TEXT, format="csv", **KEY)


@pytest.mark.parametrize("piece_bytes", [1, 2, 3, 7, 512])
def test_a_messages_end_is_found_wherever_its_pieces_end(monkeypatch, piece_bytes):
    monkeypatch.setattr("tieout.engine.read.packages.pgp.envelope._PIECE_BYTES", piece_bytes)
    head = (message := sent())[: 2 + message[1]] + b"\xd2" + (b"\xe9" + bytes(512)) * 2
    for last in (b"\x00", b"\x01x", b"\xc0\x01" + bytes(193), b"\xff\x00\x00\x00\x02xy"):
        assert b"".join(Envelope(io.BytesIO(head + last), "m").pieces()) == head + last
        for other, cause in ((head + last[:-1], "cut short"), (head + last + b"x", "more follows")):
            with pytest.raises(BadInput, match=cause):
                list(Envelope(io.BytesIO(other), "m").pieces())


@pytest.mark.parametrize("armour", [pytest.param(it, marks=pytest.mark.long) for it in (False, True)])
def test_no_cut_and_no_changed_byte_gives_other_content(tmp_path, secret, armour):
    secret(OURS.private)  # With no signature to check, only the message's own integrity stands in the way.
    whole, keyring = encrypted(TEXT, OURS, armour=armour).rstrip(b"\n" * armour), Keyring("env:KEY", False)

    def content_of(message):
        (tmp_path / "m").write_bytes(message)
        with (tmp_path / "m").open("rb", buffering=0) as stored:
            try:
                return b"".join(keyring.decrypt(stored, "m", is_vouched_for=False))
            except BadInput:
                return None

    try:
        assert content_of(whole) == TEXT.encode()
        assert {content_of(whole[:size]) for size in range(len(whole))} == {None}
        changed = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole)))
        assert set(map(content_of, changed)) <= {None, TEXT.encode()}
    finally:
        keyring.close()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("r.csv.pgp", sent(), "it is encrypted with PGP. Set this side's `pgp_secret`"),
        ("r.csv", sent(), "this holds PGP data, but its name does not say so"),
        ("r.txt", sent(armour=True), "this holds PGP data"),
        ("r.parquet", sent(), "this holds PGP data"),
        ("r.xlsx", sent(), "this holds PGP data"),
        ("r.zip", sent(), "the name says ZIP, but the content is PGP"),
    ],
    ids=lambda it: it[:30] if isinstance(it, str) else "",
)
def test_a_message_with_no_secret_is_explained(refusal, name, content, cause):
    assert cause in refusal(name, content)


def test_with_no_signer_key_plain_files_are_warned_of(read, write, secret):
    secret(OURS.private)
    assert any("`pgp_secret` does nothing" in it for it in read("in/a.csv", TEXT, **KEY).summary.warnings)
    write("in/b.csv.pgp", encrypted("id,name\n2,x\n", OURS))
    assert "in/: some files came unencrypted, unlike the others: in/a.csv." in read("in/", **KEY).summary.warnings


@pytest.mark.parametrize(
    "value",
    [
        OURS.private,
        "\n" + OTHER.private + OURS.private.replace("\n", "\r\n"),
        f'{{"private_key": "{OURS.private}"}}',
        {"private_key": OURS.private.replace("\n", " "), "signer_key": VENDOR.public.replace("\n", "\\n")},
        {"private_key": [OTHER.private, OURS.private], "signer_key": [OTHER.public, VENDOR.public]},
        {"private_key": OURS.private, "passphrase": "not needed", "signer_key": OTHER.public + VENDOR.public},
    ],
    ids=["bare", "two bare", "real line breaks", "on one line", "lists", "joined"],
)
def test_a_secret_may_be_written_as_people_paste_it(read, secret, value):
    secret(value)
    assert read("r.csv.pgp", sent(), **KEY).in_b_only == ROWS


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("hush", "must hold an armoured private key"),
        ({"passphrase": "hush"}, "must hold an armoured private key"),
        (OURS.public, '"private_key" must hold whole private keys'),
        (OURS.private + VENDOR.public, 'public key goes under "signer_key"'),
        (OURS.private[:-60], '"private_key" must hold whole private keys'),
        (OURS.private[:400] + OURS.private[-40:], 'the "private_key" in secret env:KEY is damaged'),
        ({"private_key": OURS.private, "signer-key": VENDOR.public}, 'Did you mean "signer_key"?'),
        *(({"private_key": OURS.private, "signer_key": it}, '"signer_key" must hold') for it in ("", None, [], "hush")),
    ],
    ids=range(11),
)
def test_a_faulty_secret_is_explained_and_not_quoted(refusal, secret, value, cause):
    secret(value)
    message = refusal("r.csv.pgp", sent(), **KEY)
    assert message.startswith("r.csv.pgp: ") and cause in message
    assert not re.search(r"hush|BEGIN|[\w+/]{30}", message)


def test_a_key_or_its_file_in_place_of_the_secrets_name_is_explained_and_not_quoted(refusal, write):
    message = refusal("r.csv.pgp", sent(), pgp_secret=OURS.private)
    assert "not the key itself" in message and "BEGIN" not in message
    write("key.asc", OURS.private)
    assert "key.asc is a file" in refusal("r.csv.pgp", pgp_secret="key.asc")
    assert "NO_KEY is not set" in refusal("r.csv.pgp", kind=SourceMisconfigured, pgp_secret="env:NO_KEY")


def test_an_expired_key_that_is_not_needed_does_no_harm(read, secret):
    expired = KeyPair(creation_time=datetime(2020, 1, 1, tzinfo=UTC), validity_seconds=60)
    secret(pgp_secret(expired, OURS))
    assert read("r.csv.pgp", sent(), **KEY).in_b_only == ROWS


def test_a_released_delivery_needs_its_key_but_not_its_signer(write, secret):
    write("old.csv.pgp", encrypted(TEXT, OTHER, OTHER))
    write("new.csv.pgp", sent())
    a, b = (pin(name, ReadOptions(**KEY)) for name in ("old.csv.pgp", "new.csv.pgp"))
    with pytest.raises(BadInput, match="This is a kept delivery, so keep its key"):
        compare_in_memory(replace(a, is_released=True), b, BY_ID)
    secret(pgp_secret(OURS, OTHER, signer=VENDOR))
    assert compare_in_memory(replace(a, is_released=True), b, BY_ID)[0].counts["same"] == 1
    with pytest.raises(BadInput, match="no `signer_key`"):
        compare_in_memory(a, b, BY_ID)


def test_a_missing_library_names_the_extra(refusal, monkeypatch):
    monkeypatch.setattr("tieout.engine.read.packages.pgp.keyring.find_spec", lambda _: None)
    assert refusal("r.csv.pgp", sent(), kind=SourceMisconfigured, **KEY).endswith('pip install ".[pgp]"')


@pytest.fixture
def processes(monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *it, **how: started.append(start(*it, **how)) or started[-1])
    return started


def test_plain_text_is_private_and_only_the_parts_are_kept_while_they_are_compared(write, temporary, processes):
    for name in ("in/a.zip.gz.pgp", "in/b.csv.pgp"):
        write(name, packed(name, TEXT, OURS, VENDOR))
    with pytest.raises(KeyboardInterrupt), unpacked([pin("in/", ReadOptions(**KEY))], BY_ID, None):
        assert [path.read_text() for path in temporary.rglob("*") if path.is_file()] == [TEXT, TEXT]
        assert {stat.S_IMODE(path.stat().st_mode) for path in temporary.rglob("*")} == {0o700, 0o600}
        assert [process.poll() is None for process in processes] == [False]
        raise KeyboardInterrupt


def test_content_from_a_process_that_died_is_not_used(write, processes):
    write("r.csv.pgp", sent(os.urandom(3_000_000)))
    side = pin("r.csv.pgp", ReadOptions(**KEY))

    def kill_it():
        for process in processes:
            process.kill()
        return 900

    with pytest.raises(InternalError, match="ended with status -9"), unpacked([side], BY_ID, None, kill_it):
        pass


def test_a_local_pipeline_fetches_keeps_and_compares_messages_from_sftp(tieout, tmp_path, monkeypatch):
    with vendor_sftp(tmp_path) as stock:
        monkeypatch.setenv(stock.variable, stock.login)
        settings = stock.file.read_text().replace('.csv"', '.zip.pgp"')
        stock.file.write_text(re.sub(r"^(b = .*) }", r'\1, pgp_secret = "env:KEY" }', settings, flags=re.MULTILINE))
        for path in list(tmp_path.glob("out/*.csv")):
            path.with_suffix(".zip.pgp").write_bytes(packed("r.zip.pgp", path.read_bytes(), OURS, VENDOR))
        nights = [json.loads(tieout(f"run stock.toml --date 2026-03-0{day} --json").out) for day in (2, 3)]
    assert list(map(four_counts, nights)) == [(0, 0, 0, 8), (1, 5, 2, 1)]
    kept = sorted(tmp_path.glob("state/*/deliveries/*/files/*"))
    assert [path.read_bytes() for path in kept] == [(tmp_path / "out" / path.name).read_bytes() for path in kept]
    assert [path.name for path in kept] == ["stock_20260302.zip.pgp", "stock_20260303.zip.pgp"]
