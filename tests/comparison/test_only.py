"""An `only` that checks nothing is refused, since it would make every pair Same."""

import pytest

import tieout
from tests.support.files import encoded


@pytest.fixture
def sides(write):
    def make(format, a=({"k": 1, "amt": 5},), b=({"k": 1, "amt": 6},)):
        return write(f"a.{format}", encoded(format, list(a))), write(f"b.{format}", encoded(format, list(b)))

    return make


@pytest.mark.parametrize("format", ["csv", "jsonl", "json", "parquet", "xlsx"])
def test_a_mistyped_name_is_an_error_and_nothing_is_written(sides, tmp_path, format):
    with pytest.raises(tieout.BadInput, match=r'only names "amnt".*Did you mean "amt"\?'):
        tieout.compare(*sides(format), "k", only="amnt", out=tmp_path / "out")
    assert list(tmp_path.glob("out/*")) == []


@pytest.mark.parametrize("format", ["csv", "parquet", "xlsx"])
def test_each_name_must_be_in_a_header_or_schema(sides, format):
    with pytest.raises(tieout.BadInput, match='only names "tax", and neither side has that column'):
        tieout.compare(*sides(format), "k", only=["amt", "tax"])


def test_one_optional_json_field_among_others_is_a_warning(sides):
    summary = tieout.compare(*sides("jsonl"), "k", only=["amt", "tax"]).summary
    assert (summary.fields, summary.warnings) == ({"amt": 1}, ['only names "tax", which no row has.'])


@pytest.mark.parametrize("options", [{"only": "k"}, {"only": "amt", "skip": "amt"}])
def test_nothing_but_keys_and_skipped_fields(sides, options):
    with pytest.raises(tieout.BadInput, match="no value would be checked"):
        tieout.compare(*sides("csv"), "k", **options)


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_mistyped_step_of_a_path(sides, format):
    a, b = sides(format, [{"k": 1, "s": {"x": 1}}], [{"k": 1, "s": {"x": 2}}])
    assert tieout.compare(a, b, "k", only="s.x").summary.fields == {"s": 1}
    with pytest.raises(tieout.BadInput, match=r'only names "s\.y"'):
        tieout.compare(a, b, "k", only="s.y")


def test_a_field_that_only_the_last_of_many_rows_has_is_found(sides, tmp_path):
    rows = [{"k": n, "v": "x" * 100} for n in range(60_000)] + [{"k": -1, "rare": 1}]
    summary = tieout.compare(*sides("jsonl", rows, rows), "k", only="rare", out=tmp_path / "out").summary
    assert (summary.counts["same"], summary.warnings) == (60_001, [])


def test_a_name_in_another_case_than_the_headers_is_that_column(sides):
    assert tieout.compare(*sides("csv"), "k", only="AMT").summary.counts["different"] == 1


@pytest.mark.parametrize("format", ["csv", "xlsx"])
@pytest.mark.parametrize("title", ["Amt", " amt"])
@pytest.mark.parametrize(
    "options", [{"skip": "amt"}, {"only": "amt"}, {"tolerance": {"amt": 1}}, {"resolve": "mix", "mix_except": "amt"}]
)
def test_a_file_equals_itself_however_an_option_spells_its_column(sides, format, title, options):
    rows = [{"K": 1, title: 5, "x": 1}]
    summary = tieout.compare(*sides(format, rows, rows), "k", **options).summary
    assert (summary.counts["same"], summary.schema_changes, summary.warnings) == (1, [], [])
