"""Wherever summary.json stands, the files that it lists are whole and come from one run."""

import json

import pytest

import tieout

FILES = ["different.csv", "in_a_only.csv", "in_b_only.csv", "report.html", "same.csv", "summary.json"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def sides(write):
    return write("a.csv", "k,v\n1,x\n2,x\n"), write("b.csv", "k,v\n1,x\n2,y\n")


def test_summary_json_keeps_its_format(sides, tmp_path):
    out = tmp_path / "out"
    tieout.compare(*sides, "k", out=out)
    assert sorted(contents(out)) == FILES
    assert (out / "in_a_only.csv").read_text() == "k,v\n"
    (line,) = (out / "summary.json").read_text().splitlines()
    summary = json.loads(line)
    assert summary.pop("timings")["total_seconds"] >= 0
    assert summary.pop("options")["key"] == [{"a": "k", "b": "k"}]
    (version,) = summary.pop("inputs")["b"]
    assert (version["location"], version["size"], bool(version["etag"])) == (str(sides[1]), 12, True)
    assert summary == {
        "schema_version": 1,
        "status": "accepted",
        "rows": {"a": 2, "b": 2},
        "counts": {"in_a_only": 0, "same": 1, "different": 1, "in_b_only": 0, "error": 0},
        "fields": {"v": 1},
        "duplicate_keys": {"a": 0, "b": 0},
        "outputs": {name: f"{out}/{name}.csv" for name in ("in_a_only", "same", "different", "in_b_only")},
        "warnings": [],
        "over_limit": [],
        "schema_changes": [],
        "dropped_lines": {"a": 0, "b": 0},
        "control_totals": [],
        "examples": [{"key": "2", "field": "v", "a": "x", "b": "y"}],
        "run_id": None,
        "pipeline": None,
        "date": None,
        "engine": "arrow",
        "tables": {},
    }


def test_a_rerun_removes_the_earlier_runs_files_and_no_others(sides, tmp_path):
    out = tmp_path / "out"
    tieout.compare(*sides, "k", out=out, output_format="parquet", on_error="port")
    (out / "same.json").write_text("mine")
    tieout.compare(*sides, "k", out=out)
    assert sorted(contents(out)) == sorted([*FILES, "same.json"])


def test_a_failed_rerun_leaves_the_earlier_run_whole(sides, write, tmp_path):
    out = tmp_path / "out"
    tieout.compare(*sides, "k", out=out)
    before = contents(out)
    with pytest.raises(tieout.BadInput):
        tieout.compare(sides[0], write("b.csv", "k,v\n1,x\n2\n"), "k", out=out)
    assert contents(out) == before


def test_inputs_and_other_peoples_files_are_never_replaced(sides, write, tmp_path):
    same = write("same.csv", "k\n1\n")
    with pytest.raises(tieout.BadInput, match=r"same\.csv is an input, and the outputs would replace it"):
        tieout.compare(sides[0], same, "k", out=tmp_path)
    with pytest.raises(tieout.BadInput, match="the next run would read the outputs as data"):
        tieout.compare(tmp_path, sides[1], "k", out=tmp_path / "out")
    with pytest.raises(tieout.BadInput, match="is a file, and the outputs need a folder"):
        tieout.compare(*sides, "k", out=same)
    write("summary.json", '{"sales": 5}')
    before = contents(tmp_path)
    with pytest.raises(tieout.BadInput, match="not the summary of an earlier run"):
        tieout.compare(*sides, "k", out=tmp_path)
    assert contents(tmp_path) == before
