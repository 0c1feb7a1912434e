"""Databases and URLs as sides of `tieout compare`, and how its flags are shared out between the two."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sqlite_files import save_prices
from tieout.cli.compare import HEADINGS


@pytest.fixture(autouse=True)
def files(tieout):
    save_prices("shop.db", {"a": 1, "b": 2})
    save_prices("shop.db", {"a": 1, "b": 3, "c": 4}, table="later")
    save_prices("copy.sqlite3", {"a": 1})
    Path("export.txt").write_text("sku;price\na;1\nb;2\nEND\n")
    Path("rows.db").write_text("sku,price\na,1\n")
    Path("hive.db").mkdir()
    Path("hive.db/part.csv").write_text("sku,price\na,1\n")


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        ("shop.db copy.sqlite3 --table prices", [1, 1, 0, 0]),
        ("shop.db shop.db --table prices --table b=later", [0, 1, 1, 1]),
        ("shop.db shop.db --table prices --query a=select*from[later]", [1, 1, 1, 0]),
        ("shop.db export.txt --table prices --format csv --delimiter ; --skip-last 1", [0, 2, 0, 0]),
        ("hive.db rows.db --format b=csv", [0, 1, 0, 0]),
        ("hive.db shop.db --table prices", [0, 1, 0, 1]),
        ("rows.db rows.db --format csv", [0, 1, 0, 0]),
        ("rows.db shop.db --format a=csv --table prices", [0, 1, 0, 1]),
        ("rows.db shop.db --format csv --table b=prices", [0, 1, 0, 1]),
    ],
)
def test_a_flag_goes_to_each_side_that_can_take_it(tieout, line, counts):
    done = tieout(f"compare {line} --key sku --json")
    assert list(json.loads(done.out)["counts"].values()) == [*counts, 0], done.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("shop.db export.txt", "shop.db: say what to read from it, with `table` (--table) or `query` (--query)."),
        ("hive.db hive.db --table-version 1", "Leave it out, or set it for just the other side"),
        ("export.txt export.txt --table prices", "--table is for a database"),
        ("shop.db export.txt --table a=prices --table b=prices", "export.txt: this is not a database"),
        ("shop.db shop.db --table prices --query select*from[later]", 'exactly one of "path", "table" and "query"'),
        ("shop.db shop.db --table prices --skip-last 1", "--skip-last is for files"),
        ("shop.db shop.db --table prices --skip-last a=1", '"skip_last" is for files'),
        ("shop.db shop.db --table prices --table-version a=1", 'takes "table" and "query", not "table_version"'),
        ("shop.db shop.db --table prices --table b=gone", "gone on shop.db: "),
    ],
)
def test_a_flag_that_no_side_can_take_is_refused(tieout, line, message):
    done = tieout(f"compare {line} --key sku")
    assert done.status == 2
    assert message in done.err


@pytest.mark.parametrize(
    "location",
    [
        "postgresql+psycopg://me:hunter2@127.0.0.1:1/shop",
        "jdbc:postgresql://127.0.0.1:1/shop?user=me&password=hunter2",
        "mssql://me:hun/ter2@hunter2@127.0.0.1:1/shop",
        "s3://AKIA:hunter2/x@bucket/key.csv",
        "hdfs://me:hunter2@127.0.0.1:1/a.csv",
        "ftp://127.0.0.1:1/a.csv?password=hunter2",
        "Server=127.0.0.1;Pwd=hunter2",
    ],
)
@pytest.mark.parametrize(
    "line",
    ["compare {} export.txt --key sku", "compare shop.db {} --key sku --table prices", "check {}", "validate p.toml"],
)
def test_a_password_is_not_quoted_even_where_it_is_of_no_use(tieout, line, location):
    Path("p.toml").write_text(f'[compare]\na = "previous"\nb = "{location}"\nkey = "sku"\n')
    done = tieout(line.format(location))
    assert done.status == 2
    assert "password" in done.err and "hunter2" not in done.out + done.err


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("compare hive.db hive.db ftp://me:hunter2@127.0.0.1:1/a.csv --key sku", "ftp://me:…@127.0.0.1:1/a.csv"),
        ("compare hive.db hive.db --key=mysql://me:hunter2/x@127.0.0.1:1/d", "mysql://me:…@127.0.0.1:1/d"),
        ("compare hive.db hive.db --key sku --out mysql://127.0.0.1:1/d?password=hunter2", "mysql://…: only"),
        ("compare hive.db me:hunter2@127.0.0.1:1/a.csv --key sku", "me:…@127.0.0.1:1/a.csv: no such file"),
        ("postgresql://me:hunter2\\x@127.0.0.1:1/d", "postgresql://me:…@127.0.0.1:1/d"),
        ("run ftp://me:hunter2//x@127.0.0.1:1/p.toml --json", "me:…@127.0.0.1:1/p.toml"),
        ("run p.toml --date mysql://127.0.0.1:1/d?password=hunter2", "password"),
        ("validate p.toml", "compare.b: this holds a password"),
        ("compare hive.db hive.db s3://b/10:30@site.csv --key sku", "s3://b/10:30@site.csv"),
    ],
)
def test_a_password_in_the_wrong_place_is_not_quoted(tieout, line, shown):
    side = '{ source = "mysql://me:hunter2@127.0.0.1:1/d", table = "t" }'
    Path("p.toml").write_text(f'[compare]\na = "previous"\nb = {side}\nkey = "sku"\n')
    done = tieout(line)
    assert done.status == 2
    assert shown in done.err and "hunter2" not in done.out + done.err


STALLED_FETCH = """
import signal, threading
from tieout.cli import main
from tieout.cli.terminal import progress
from tieout.connectors.locations import join, store_for
from tieout.engine.read import fetching

def stall(origin, source, folder, seconds_left):
    upload = store_for(folder).create(join(folder, "rows.parquet"))
    upload.write(b"half")
    print(flush=True)
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
progress._QUIET_SECONDS, fetching._SECONDS_TO_STOP, fetching._rows = 0, 0, stall
main()
"""


def test_a_long_fetch_shows_on_a_terminal_and_ctrl_c_leaves_no_half_copy():
    source = 'source.shop = { type = "sqlite", path = "shop.db" }'
    Path("p.toml").write_text(f'{source}\n[compare]\na = "previous"\nb = {{ source = "shop", table = "t" }}\nkey = "k"')
    screen, terminal = pty.openpty()
    command, environment = [sys.executable, "-c", STALLED_FETCH, "run", "p.toml"], {"TERM": "xterm", "PYTHONUTF8": "1"}
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as run,
        open(screen, "rb") as shown,
    ):
        os.close(terminal)
        try:
            run.stdout.readline()
            assert list(Path("runs").rglob("*.partial"))
            assert select.select([shown], [], [], 20)[0]
            while b"Fetching" not in shown.read1():
                pass
        finally:
            run.send_signal(signal.SIGINT)
            run.wait()  # Before the terminal is closed, which would fail its last writes.
    assert run.returncode == 130
    assert list(Path("runs").rglob("*.partial")) == []


def test_lists_and_tables_are_written_with_commas_and_may_be_repeated(tieout):
    Path("fixed.txt").write_text("a 100\nb 200\n")
    flags = "--widths b=code:2 --widths b=cents:3 --rename b=code:sku,cents:price --scale b=price:0.01 --format b=csv"
    assert tieout(f"compare shop.db fixed.txt --table prices --key sku {flags}").status == 0


@pytest.mark.parametrize("flags", ["--rename amount", "--widths a:1,a:2", "--scale :5", "--control f.md5"])
def test_a_malformed_flag_is_refused_with_an_example(tieout, flags):
    done = tieout(f"compare export.txt export.txt --key sku {flags}")
    assert (done.status, f"like {flags.split()[0]} b=" in done.err) == (2, True)


def test_the_help_starts_with_the_common_flags_and_has_every_heading(tieout):
    lines = tieout("compare --help").out.splitlines()
    assert [line[:-1] for line in lines if line[:1].isalpha() and line.endswith(":")] == [
        "Arguments",
        *HEADINGS.values(),
    ]
    assert lines[lines.index("Common options:") + 1].split()[0] == "--key"
