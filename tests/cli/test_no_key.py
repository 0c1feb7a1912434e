"""`tieout compare` with no key, and the command's other small parts."""

import json
import os
import tomllib
from pathlib import Path

import pytest

from tests.support.files import write as write
from tests.support.pasting import pasted
from tests.support.tools import ROOT


@pytest.mark.parametrize("name", ["sku", "it's $HOME id", "a.b id", "two\nlines id", "-id", "\x1b[31m id"])
def test_the_last_line_works_when_pasted(tieout, write, name):
    write("a *.csv", f'"{name}",n\nsecret1,5\nsecret2,5\n')
    write("b'.csv", f'"{name}",n\nsecret1,5\nsecret3,5\n')
    refused = tieout("compare", "--json", "--", "a *.csv", "b'.csv")
    assert (refused.status, refused.out) == (2, "")
    assert "pairs 1 row" in refused.err
    assert not any(text in refused.err for text in ("secret", "\x1b"))
    counts = json.loads(tieout(*pasted(refused.err)).out)["counts"]
    assert (counts["same"], counts["in_b_only"]) == (1, 1)


@pytest.mark.parametrize("top", ["id,n\n", "Title\nid,n\n"])
def test_whole_rows_are_suggested_when_nothing_is_unique(tieout, write, top):
    write("a.csv", f"{top}1,5\n1,5\n")
    refused = tieout("compare", "a.csv", "a.csv")
    assert '"id" is no key, since it repeats in A.' in refused.err
    assert "*" in pasted(refused.err)
    assert tieout(*pasted(refused.err)).status == 0


@pytest.mark.parametrize(
    ("b", "said"),
    [
        ("1,secret\n2,other\n", "looks like a row: cell 1 is a number"),
        ("id,n\n1,5\n2,5\nsecret\n", "b.csv, line 4: 1 cell"),
        ("x,y\n1,5\n", "share no name"),
        ("id,n\n", "--key id  pairs 0 rows"),
    ],
)
def test_sides_that_show_no_key(tieout, write, b, said):
    write("a.csv", "id,n\n1,5\n2,5\n")
    write("b.csv", b)
    refused = tieout("compare", "a.csv", "b.csv")
    assert refused.status == 2
    assert said in refused.err
    assert "secret" not in refused.err


def test_pipes_and_servers_are_not_read(tieout, write):
    write("a.csv", "id,n\n1,5\n")
    os.mkfifo("pipe.csv")  # With no writer, opening it would never return.
    assert "B is a pipe" in tieout("compare", "a.csv", "pipe.csv").err
    refused = tieout("compare", "postgresql://me:hunter2@127.0.0.1:9/shop", "a.csv", "--table", "t")
    assert refused.status == 2
    assert "A would have to be fetched" in refused.err
    assert "hunter2" not in refused.err


def test_files_for_ci_follow_the_command_s_ending(tieout, write):
    write("a.csv", "id,n\n1,5\n")
    write("b.csv", "id,n\n1,6\n")
    command = "compare", "a.csv", "b.csv", "--junit", "j.xml", "--markdown", "m.md"
    assert tieout(*command, "--key", "id").status == 1
    assert "<failure" in Path("j.xml").read_text()
    assert tieout(*command).status == 2
    assert "Say which field" in Path("m.md").read_text()
    assert tieout(*command, "--no-such-flag").status == 2
    assert sorted(os.listdir()) == ["a.csv", "b.csv"]


def test_version_and_schema(tieout):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert tieout("--version").out == f"tieout {version}\n"
    assert "compare" in json.loads(tieout("schema").out)["properties"]
