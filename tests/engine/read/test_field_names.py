import pytest

from tieout import BadInput
from tieout.engine.split import split


def test_a_header_takes_its_spelling_from_json_rows_after_the_first(make_task, tmp_path):
    (tmp_path / "a.csv").write_text("k,Name\n2,ox\n")
    (tmp_path / "b.jsonl").write_text('{"k":1}\nbroken\n{"k":2,"name":"ox"}\n')
    assert split(make_task(tmp_path / "a.csv", tmp_path / "b.jsonl", on_error="continue")).counts["same"] == 1


def test_half_a_surrogate_pair_cannot_name_a_column(make_task, tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(r'{"k":1,"\ud83d":2}')
    assert split(make_task(path, path)).counts["same"] == 1
    with pytest.raises(BadInput, match="half a surrogate pair"):
        split(make_task(path, path, output_format="csv"))
