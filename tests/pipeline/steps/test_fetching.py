"""Local runs whose sides live on other systems: a database, and a bucket that has its own credentials."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.examples import upload
from tests.support.pipelines import as_csv, four_counts
from tests.support.sqlite_files import save_prices
from tieout.pipeline.hosts import local

PRICES = dict.fromkeys("abcdefghij", 1)
FEED = """
[source.shop]
type = "sqlite"
path = "shop.db"

[compare]
a = "previous"
b = { source = "shop", table = "prices" }
key = "sku"
fail_over = { in_a_only = 2 }
"""
DROP = """
[source.vendor]
type = "s3"
endpoint = "{endpoint}"
secret = "env:VENDOR"

[[check]]
source = "vendor"
path = "s3://{bucket}/out/"
max_checks = 1

[compare]
a = "previous"
b = {{ source = "vendor", path = "s3://{bucket}/out/" }}
key = "sku"
"""


@pytest.fixture
def run(tieout):
    """Runs p.toml for a day of March, and returns its result."""
    return lambda day, flags="": json.loads(tieout(f"run p.toml --date 2026-03-{day:02} --json {flags}").out)


@pytest.fixture
def vendor(run, s3, bucket, moto_url, monkeypatch):
    """Writes a pipeline that reads another account's folder, and returns a function that delivers a file there."""
    monkeypatch.setenv("VENDOR", '{"access_key_id": "theirs", "secret_access_key": "hunter2"}')
    Path("p.toml").write_text(DROP.format(endpoint=moto_url, bucket=bucket))
    return lambda name, prices: s3.put_object(Bucket=bucket, Key=f"out/{name}", Body=as_csv(prices))


def test_a_table_gives_a_nightly_change_feed(run):
    Path("p.toml").write_text(FEED)
    save_prices("shop.db", PRICES)
    assert four_counts(run(2)) == (0, 0, 0, 10)
    save_prices("shop.db", dict.fromkeys("bcdefghijk", 1) | {"b": 2})
    assert four_counts(run(3)) == (1, 8, 1, 1)
    assert four_counts(run(3)) == (1, 8, 1, 1), "the same rows again are the same result again"
    save_prices("shop.db", {"z": 1})
    past = run(2)
    assert (past["status"], four_counts(past)) == ("held", (0, 0, 0, 10)), "a past date uses its kept copy"


def test_accept_releases_the_snapshot_that_was_rejected_though_the_table_has_moved_on(run):
    Path("p.toml").write_text(FEED)
    save_prices("shop.db", PRICES)
    run(2)
    save_prices("shop.db", dict.fromkeys("abcde", 1))
    assert run(3)["error"] == "OverLimit"
    save_prices("shop.db", dict.fromkeys("abcd", 1))
    accepted = run(3, "--accept")
    assert (accepted["status"], four_counts(accepted)) == ("released", (5, 5, 0, 0))
    assert "without any later changes" in Path(accepted["summary"]).read_text()
    assert four_counts(run(3, "--accept")) == (1, 4, 0, 0), "once released, that snapshot is not used again"


def test_accept_does_not_release_the_rows_of_a_query_that_has_since_been_edited(run):
    feed = FEED.replace('table = "prices"', 'query = "select * from prices where {}"')
    for day, condition in ((2, "true"), (3, "sku < 'c'")):
        save_prices("shop.db", PRICES)
        Path("p.toml").write_text(feed.replace("{}", condition))
        result = run(day)
    assert result["error"] == "OverLimit"
    Path("p.toml").write_text(feed.replace("{}", "sku < 'e'"))
    assert "no longer those that were rejected" in run(3, "--accept")["cause"]


def test_dates_are_filled_in_in_a_query_and_in_a_databases_path(run):
    query = "query = \"select sku, '{date}' as day from prices\""
    Path("p.toml").write_text(FEED.replace("shop.db", "shop_{date:%d}.db").replace('table = "prices"', query))
    save_prices("shop_02.db", {"a": 1})
    save_prices("shop_03.db", {"a": 1, "b": 1})
    assert four_counts(run(3)) == (0, 0, 0, 2)
    summary = json.loads(Path(run(2)["summary"]).read_text())
    assert (summary["rows"]["b"], summary["inputs"]["b"][0]["location"]) == (1, "the query on shop")


def test_an_empty_table_releases_nothing(run):
    Path("p.toml").write_text(FEED)
    save_prices("shop.db", {})
    assert run(2)["cause"].startswith("prices on shop: it has no rows")


def test_a_name_that_is_not_text_is_refused(run):
    Path("p.toml").write_text('[compare]\na = "previous"\nb = "in/"\nkey = "sku"\n')
    Path("in").mkdir()
    Path("in/caf\udce9.csv").write_text("sku\na\n")
    assert "in/caf?.csv: this name is not UTF-8" in run(2)["cause"]


def test_fetched_files_keep_their_names_and_folders(run, vendor, bucket):
    vendor("shop=1/part.csv", {"a": 1})
    vendor("shop=2/part.csv", {"b": 1})
    first = run(2)
    assert Path(first["outputs"]["in_b_only"]).read_text() == "sku,price,shop\na,1,1\nb,1,2\n"
    inputs = json.loads(Path(first["summary"]).read_text())["inputs"]["b"]
    assert [file["location"] for file in inputs] == [f"s3://{bucket}/out/shop={shop}/part.csv" for shop in "12"]
    vendor("shop=1/part.csv", {"a": 1, "b": 1})
    vendor("shop=2/part.csv", {})
    assert four_counts(run(3)) == (0, 1, 1, 0)
    assert not [path for path in Path().rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize("name", ["one.csv", "another.csv"])
def test_a_folder_that_changes_after_its_check_is_not_compared(run, vendor, monkeypatch, name):
    vendor("one.csv", PRICES)
    take_turn = local.take_turn
    monkeypatch.setattr(local, "take_turn", lambda *given: vendor(name, {"z": 1}) and take_turn(*given))
    result = run(2)
    assert result["error"] == "BadInput" and "it changed after its check had passed" in result["cause"]
    assert list(Path().glob("runs/**/*.csv")) == []


@pytest.mark.parametrize(
    ("source", "side", "message"),
    [
        ('type = "sqlite", path = "x.db"', 'table = "t"', "compare.b: a table or query needs a source"),
        ('type = "sqlite", path = "x.db"', 'source = "shp", table = "t"', 'no source "shp". Did you mean "shop"?'),
        ('type = "sqlite", path = "x.db"', 'source = "shop", path = "t"', 'takes "table" and "query", not "path"'),
        ('type = "sqlite", path = "/x.db"', 'source = "shop", table = "t"', "source.shop.path: "),
        ('type = "sqlite", path = "x.db"', 'source = "shop", query = "{1}"', '"{1}" is not a placeholder'),
        ('type = "sqlite", path = "x.db"', 'source = "shop", table = "t", skip_last = 1', '"skip_last" is for files'),
        ('type = "s3"', 'source = "shop", path = "../x.csv"', "in full, as s3://bucket/key"),
        (
            'type = "maxcompute", project = "p", region = "cn-hangzhou", secret = "s"',
            'source = "shop", table = "t"',
            "type maxcompute, which a check can wait for, but tieout cannot read. Export the table to files",
        ),
        (
            'type = "dlf", catalog_id = "c", region = "cn-hangzhou", secret = "s"',
            'source = "shop", table = "d.t"',
            "type dlf, which a check can wait for, but tieout cannot read",
        ),
    ],
)
def test_a_side_that_its_source_cannot_read_is_refused_when_the_file_is_loaded(tieout, source, side, message):
    Path("p.toml").write_text(f'source.shop = {{ {source} }}\n[compare]\na = "previous"\nb = {{ {side} }}\nkey = "k"\n')
    done = tieout("validate p.toml")
    assert done.status == 2
    assert message in done.err


@pytest.mark.parametrize("is_fetched", [False, True])
def test_a_delta_table_named_like_a_file_needs_its_slash_here_as_it_does_deployed(run, vendor, bucket, is_fetched):
    from deltalake import write_deltalake

    write_deltalake("prices.parquet", pa.table({"sku": ["a", "b"]}))
    upload(Path("prices.parquet"), f"s3://{bucket}/prices.parquet")
    source = Path("p.toml").read_text().partition("[[check]]")[0]
    side = f'source = "vendor", path = "s3://{bucket}/' if is_fetched else 'path = "'

    def result(ending):
        compare = f'a = "previous"\nb = {{ {side}prices.parquet{ending}" }}\nkey = "sku"'
        Path("p.toml").write_text(f"{source}[compare]\n{compare}")
        return run(2)

    assert 'named like a file. End the side\'s path with "/"' in result("")["cause"]
    assert four_counts(result("/")) == (0, 0, 0, 2)
