"""Files in the layouts of exports are cut into slices only between their rows."""

import json
import random

import pytest

from tests.support.files import encoded
from tests.support.files import write as write
from tests.support.layouts import written
from tieout.engine.spark import slices


@pytest.mark.parametrize("seed", range(6))
def test_any_layout_gives_its_rows_and_their_lines(on_spark, write, tmp_path, seed):
    file = written(random.Random(seed), count=150)
    a, b = write("a.jsonl", encoded("jsonl", file.rows)), write("b.csv", "\ufeff" * (seed % 2) + file.text + "END")
    side = {"path": str(b), "skip_last": 1, **file.read}
    summary = on_spark(str(a), side, key="k", on_error="port", out=tmp_path / "out")
    assert (summary.counts["same"], summary.rows["b"]) == (len(file.rows),) * 2
    errors = [json.loads(line) for part in tmp_path.glob("out/error/part-*") for line in part.read_text().splitlines()]
    assert {it["line"]: it["raw"] for it in errors} == file.bad_lines


def test_a_dump_whose_rows_span_lines_is_still_cut(without_spark, write, tmp_path, monkeypatch):
    counts, at_cuts = [], slices._at_cuts
    monkeypatch.setattr(slices, "_at_cuts", lambda whole, cuts: counts.append(len(cuts)) or at_cuts(whole, cuts))
    path = write("b.tsv", "".join(f"{n:03}\t" + "a\\\n" * 5 + "\n" for n in range(100)))
    side = {"path": str(path), "columns": ["k", "v"], "escape": "\\", "quote": "none"}
    assert without_spark(side, side, key="k", out=tmp_path / "out").counts["same"] == 100
    assert counts == [10, 10]


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_columns_and_folders_are_renamed(on_spark, write, tmp_path, form):
    a = write("a.csv", encoded("csv", [{"k": n, "v": "x", "shop": 7} for n in range(100)]))
    write(f"b/store=7/p.{form}", encoded(form, [{"id": n, "v": "x"} for n in range(100)]))
    side = {"path": str(tmp_path / "b"), "rename": {"id": "k", "store": "shop", "gone": "w"}}
    summary = on_spark(str(a), side, key="k", out=tmp_path / "out")
    assert summary.counts["same"] == 100
    assert [it.partition(",")[0] for it in summary.warnings] == ['B: `rename` does nothing for "gone"']


def test_json_objects_with_no_line_ends_are_read(on_spark, write, tmp_path):
    rows = [{"k": n} for n in range(100)]
    a, b = write("a.jsonl", encoded("jsonl", rows)), write("b.jsonl", "".join(map(json.dumps, rows)))
    assert on_spark(str(a), str(b), key="k", out=tmp_path / "out").counts["same"] == 100
