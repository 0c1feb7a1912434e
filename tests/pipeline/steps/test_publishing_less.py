"""Pipelines that set `write` or `compression`: what is published, and what the steps are given."""

import gzip
import json
from pathlib import Path

import pytest

from tests.support.pipelines import NIGHTLY, deploy, four_counts, night

RESULTS = Path("results/p")


@pytest.fixture
def run(tieout):
    def command(options, b="k,v\n1,a\n2,c\n"):
        Path("a.csv").write_text("k,v\n1,a\n2,b\n")
        Path("b.csv").write_text(b)
        Path("p.toml").write_text(f'[compare]\na = "a.csv"\nb = "b.csv"\nkey = "k"\n{options}')
        return json.loads(tieout("run p.toml --date 2026-03-02 --json").out)

    return command


def published():
    return {path.name: path.read_bytes() for path in RESULTS.rglob("*.*")}


def test_a_rerun_leaves_only_what_it_wrote(run):
    assert len(run("")["outputs"]) == 4
    result = run('write = ["different"]\ncompression = "gzip"')
    assert (list(result["outputs"]), four_counts(result)) == (["different"], (0, 1, 1, 0))
    assert published().keys() == {"different.csv.gz", "report.html", "summary.json"}
    assert gzip.decompress(published()["different.csv.gz"]) == b"k,v\n2,c\n"


def test_a_rejected_run_keeps_the_summary_of_an_accepted_one_with_no_outputs(run):
    options = "write = []\nfail_over = { different = 1 }"
    assert run(options)["outputs"] == {}
    accepted = published()
    assert run(options, b="k,v\n1,x\n2,y\n")["error"] == "OverLimit"
    assert published() == accepted


@pytest.mark.parametrize(
    ("sides", "shown"),
    [
        ('a = "previous"\nb = "in/{date}.csv"', "Writes     different, in_b_only, with zstd"),
        ('a = "previous"\nb = "in/{date}.parquet"', "Set output_format"),
        ('a = { path = "in/", format = "parquet" }\nb = "b.csv"', "Set output_format"),
        ('a = "a.parquet"\nb = "b.csv"\noutput_format = "jsonl"', "is valid"),
    ],
)
def test_validate_shows_what_is_written_or_why_it_cannot_be(tieout, sides, shown):
    Path("p.toml").write_text(
        f'[compare]\nkey = "k"\nwrite = ["in_b_only", "different"]\ncompression = "zstd"\n{sides}'
    )
    done = tieout("validate p.toml")
    assert shown in done.out + done.err


@pytest.mark.long
def test_a_deployed_step_gets_the_outputs_that_were_written(cloud):
    deploy(cloud, **NIGHTLY | {"compare": NIGHTLY["compare"] | {"write": ["in_b_only"], "compression": "gzip"}})
    result = night(cloud, 2, {"a": 1}).output
    assert (result["status"], list(result["outputs"])) == ("released", ["in_b_only"])
    assert gzip.decompress(cloud.get(result["outputs"]["in_b_only"])) == b"sku,price\na,1\n"
