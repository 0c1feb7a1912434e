"""Everything in examples/ does what its README says."""

import json
import runpy
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from emulator.template import new_stack
from tests.support.pipelines import four_counts

EXAMPLES = Path(__file__).parents[2] / "examples"


def copy_here(name):
    shutil.copytree(EXAMPLES / name, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("runs", "results", "state"))


def test_nightly_snapshot(tieout):
    copy_here("nightly-snapshot")
    first, second, third = (tieout(f"run prices.toml --date 2026-03-0{day} --json") for day in (2, 3, 4))
    assert [four_counts(json.loads(night.out)) for night in (first, second)] == [(0, 0, 0, 10), (1, 7, 2, 1)]
    assert "lambda load-prices" in second.err
    assert (third.status, json.loads(third.out)["error"], third.err.count("OverLimit")) == (1, "OverLimit", 1)
    assert "load-prices" not in third.err


def test_migration_check(tieout):
    copy_here("migration-check")
    assert four_counts(json.loads(tieout("run orders.toml --json").out)) == (0, 6, 0, 0)
    export = Path("legacy/orders.csv")
    export.write_text(export.read_text().replace("19.99", "19.98"))
    assert tieout("run orders.toml").status == 1


@pytest.mark.parametrize(
    ("file", "counts"), [("nightly-snapshot/prices.toml", (0, 0, 0, 10)), ("migration-check/orders.toml", (0, 6, 0, 0))]
)
def test_the_same_files_run_when_deployed(cloud, file, counts):
    from tieout_cdk import Pipeline

    stack, folder = new_stack(), (EXAMPLES / file).parent
    Pipeline.from_file(stack, "Example", EXAMPLES / file)
    cloud.deploy(stack)
    for path in (path for part in ("incoming", "legacy", "lake") for path in folder.glob(f"{part}/**/*")):
        if path.is_file():
            cloud.put(str(path.relative_to(folder)), path.read_bytes())
    assert four_counts(cloud.run().output) == counts


def test_gate(cloud, monkeypatch):
    monkeypatch.setattr("aws_cdk.App", lambda app=new_stack("Unused").node.root: app)  # noqa: B008
    cloud.deploy(runpy.run_path(EXAMPLES / "gate/app.py")["stack"])
    cloud.client("s3").create_bucket(Bucket="my-drop-bucket")
    cloud.at(timedelta(minutes=7), lambda: cloud.put("s3://my-drop-bucket/orders/2026-03-02/1.csv", "x"))
    arrived = cloud.run({"mine": 1})
    assert (arrived.states[-1], arrived.output["mine"]) == ("Load the orders", 1)
    assert arrived.stopped - arrived.started == timedelta(minutes=20)
    missing = cloud.run({"date": "2026-03-01"})
    assert (missing.states[-1], missing.output["check"]["status"]) == ("No orders today", "skipped")
    assert "Load the orders" not in missing.states
