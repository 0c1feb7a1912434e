"""`skip_last` in a pipeline that compares with the previous delivery."""

import json
from pathlib import Path

import pytest

ROWS = "k,v,w\n1,a,x\n2,b,x\n3,c,x\n"
PIPELINE = '[compare]\na = "previous"\nb = { path = "{date}.csv", skip_last = 1 }\nkey = "k"\n'


@pytest.fixture
def night(tieout):
    Path("p.toml").write_text(PIPELINE)

    def run(day, text):
        Path(f"2026-03-0{day}.csv").write_text(text)
        return tieout(f"run p.toml --date 2026-03-0{day} --home . --json")

    return run


def test_a_cut_delivery_is_refused_and_the_baseline_stays(night):
    assert night(2, ROWS + "END,3\n").status == 0
    refused = night(3, ROWS + "4,d,x\n")
    assert refused.status == 2
    assert "2026-03-03.csv, line 5: the file looks cut short" in refused.err
    counts = json.loads(night(4, ROWS + "4,d,x\nEND,4\n").out)["counts"]
    assert (counts["same"], counts["in_b_only"]) == (3, 1)


def test_a_cut_first_delivery_is_warned_of_and_the_next_one_restores_its_row(night):
    first = json.loads(night(2, ROWS).out)
    assert "looks like a row" in Path(first["summary"]).read_text()
    counts = json.loads(night(3, ROWS + "END,3\n").out)["counts"]
    assert (counts["same"], counts["in_b_only"]) == (2, 1)


def test_a_delivery_that_is_cut_within_a_row_before_its_key_is_refused(night):
    assert night(2, "v,w,k\na,x,1\nb,x,2\nc,x,3\nEND,3\n").status == 0
    refused = night(3, "v,w,k\na,x,1\nb,x")
    assert (refused.status, "This line has no line end, and is not the trailer" in refused.err) == (2, True)
    assert night(3, "v,w,k\na,x,1\nEND,1").status == 0
