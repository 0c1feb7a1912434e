"""The options for spellings, and `key = "*"`, on Spark."""

import pytest

from tests.support.spelled import spelled_case
from tieout.errors import BadInput

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("formats", [("csv", "parquet"), ("parquet", "jsonl")], ids="-".join)
def test_spelled_files_follow_the_definition(formats, on_spark, tmp_path):
    cases = [spelled_case(seed, formats, tmp_path) for seed in range(100, 120)]
    on_whole_rows = next(case for case in cases if case.options["key"] == ["*"])
    for number, case in enumerate([on_whole_rows, *[case for case in cases if case.options["key"] != ["*"]][:2]]):
        expected, summary = case.expected(), on_spark(*case.sides, **case.options, out=tmp_path / str(number))
        assert (summary.counts, summary.fields) == (expected.counts | {"error": 0}, expected.fields)


def test_a_scale_with_no_column_is_refused(on_spark, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("k,amount\n1,5\n")
    with pytest.raises(BadInput, match='no column "amout" to scale'):
        on_spark(str(path), {"path": str(path), "scale": {"amout": -1}}, key="k", out=tmp_path / "out")


def test_a_scale_follows_a_respelled_header(on_spark, tmp_path):
    a, b = tmp_path / "a.csv", tmp_path / "b.csv"
    a.write_text("k,amount\n1,5\n")
    b.write_text("k,AMOUNT\n1,-5\n")
    summary = on_spark(str(a), {"path": str(b), "scale": {"AMOUNT": -1}}, key="amount", out=tmp_path / "out")
    assert summary.counts["same"] == 1


def test_whole_rows_with_no_header_are_refused(on_spark, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("1,10\n2,5\n")
    with pytest.raises(BadInput, match="looks like a row"):
        on_spark(str(path), str(path), key="*", out=tmp_path / "out")
