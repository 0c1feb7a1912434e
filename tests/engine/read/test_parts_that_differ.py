"""A side whose parts differ goes by whole columns, and gives what its rows give one by one."""

import pytest

import tieout
from tests.support.drift import drifting_case, outcome_of
from tieout.errors import BadInput
from tieout.formats.columnar.varied import joining


def outcome(a, b, out, options):
    try:
        return outcome_of(tieout.compare(a, b, out=out, **options))
    except BadInput as refusal:
        return str(refusal)


@pytest.mark.parametrize(
    "seed", [*range(12), 233, *(pytest.param(it, marks=pytest.mark.long) for it in range(12, 130))]
)
def test_columns_give_what_pickled_rows_give(tmp_path, monkeypatch, seed):
    a, b, options = drifting_case(seed, tmp_path)
    by_columns = outcome(a, b, tmp_path / "columns", options)
    monkeypatch.setattr(joining, "_MOST_PADDING", 0)
    assert by_columns == outcome(a, b, tmp_path / "rows", options)
