"""A control file is fetched with its side."""

import hashlib
import json
from pathlib import Path

import pytest

import tieout
from tests.connectors.files.ftp_server import PASSWORD

ROWS = b"id\n1\n2\n"


@pytest.fixture
def vendor(serve):
    harness = serve()
    (harness.folder / "out").mkdir()
    (harness.folder / "out/f.csv").write_bytes(ROWS)
    (harness.folder / "out/SHA256SUMS").write_text(f"{hashlib.sha256(ROWS).hexdigest()}  f.csv\n")
    return harness


def compare(vendor, path="/out", control="/out/SHA256SUMS"):
    source = vendor.source.model_dump(exclude_unset=True)
    return tieout.compare(
        [], {"source": source, "path": path, "control": {"path": control, "holds": "{sha256} *"}}, "id"
    )


@pytest.mark.parametrize("path", ["/out", "/out/f.csv"])
def test_it_is_read_from_the_same_server(vendor, path):
    assert len(compare(vendor, path).in_b_only) == 2
    (vendor.folder / "out/f.csv").write_bytes(b"id\n1\n3\n")
    with pytest.raises(tieout.BadInput, match=r"/out/f\.csv: the control file promises the sha256"):
        compare(vendor, path)


def test_a_missing_one_is_named(vendor):
    with pytest.raises(tieout.BadInput, match=r"/out/f\.md5: this control file is missing"):
        compare(vendor, "/out/f.csv", "/out/f.md5")


def test_in_a_pipeline_it_is_not_kept_with_the_delivery(vendor, tieout):
    settings = "\n".join(
        f"{key} = {json.dumps(it)}" for key, it in vendor.source.model_dump(exclude_unset=True).items()
    )
    side = '{ source = "v", path = "/out/", control = { path = "/out/SHA256SUMS", holds = "{sha256} *" } }'
    Path("p.toml").write_text(f'[source.v]\n{settings}\n[compare]\na = "previous"\nb = {side}\nkey = "id"\n')
    for day in (2, 3):
        assert "sha256" in tieout(f"run p.toml --date 2026-03-0{day}").out
    assert {path.name for path in Path("state").rglob("files/*")} == {"f.csv"}


def test_the_command_takes_its_url(vendor, home, tieout):
    Path("a.csv").write_bytes(ROWS)
    (home / ".netrc").write_text(f'machine 127.0.0.1 login vendor password "{PASSWORD}"\n')
    (home / ".netrc").chmod(0o600)
    server = f"ftp://127.0.0.1:{vendor.source.port}"
    line = f"compare a.csv {server}/out/f.csv --key id --control-holds b={{sha256}}* --control b="
    for control in ("/out/SHA256SUMS", f"{server}/out/SHA256SUMS"):
        assert tieout(line + control).status == 0
