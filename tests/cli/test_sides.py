"""Databases and URLs as sides of `tieout compare`, and how its flags are shared out between the two."""

import json
from pathlib import Path

import pytest

from tests.support.sqlite_files import save_prices


@pytest.fixture(autouse=True)
def files(tieout):
    save_prices("shop.db", {"a": 1, "b": 2})
    save_prices("shop.db", {"a": 1, "b": 3, "c": 4}, table="later")
    save_prices("copy.sqlite3", {"a": 1})
    Path("export.txt").write_text("sku;price\na;1\nb;2\nEND\n")
    Path("rows.db").write_text("sku,price\na,1\n")


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        ("shop.db copy.sqlite3 --table prices", [1, 1, 0, 0]),
        ("shop.db shop.db --table prices --table b=later", [0, 1, 1, 1]),
        ("shop.db shop.db --table prices --query a=select*from[later]", [1, 1, 1, 0]),
        ("shop.db export.txt --table prices --format csv --delimiter ; --skip-last 1", [0, 2, 0, 0]),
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
