"""Surveys, encoders and mixes that work on whole columns give just what the rows give, one by one."""

import json
from random import Random

import pyarrow as pa
import pytest

import tieout
from tests.support.awkward import TEXTS, array_maker, object_maker
from tests.support.datasets import read_rows
from tieout.comparison import resolve
from tieout.comparison.options import CompareOptions
from tieout.comparison.rules import Rules
from tieout.engine.read.loading import LoadedSide
from tieout.engine.split import split
from tieout.engine.write.layouts import Resolution, side_layouts
from tieout.formats.columnar import arrow_values
from tieout.formats.columnar.shapes import CsvShape, JsonShape, TableShape, batch_of
from tieout.formats.columnar.surveying.survey import Survey
from tieout.formats.columnar.vectors import text_array
from tieout.formats.csv.cells import csv_lines
from tieout.formats.encoders import Writer
from tieout.formats.json import column as json_column
from tieout.formats.parquet import encoder as parquet

ROWS = 40
PATHS = ["a", "b", "a.a", "a.b", "b.a", "a.0", "b.1", "a.0.a", "a.a.a", "b.b.0", "c.a"]


def seeds(quick, long):
    return [pytest.param(range(quick), id="few"), pytest.param(range(quick, long), id="many", marks=pytest.mark.long)]


def side_maker(rng):
    """A function that gives a shape and a batch, always of one format and with much the same fields."""
    form, objects, arrays = rng.choice("jjjppc"), object_maker(rng), {name: array_maker(rng) for name in "abc"}

    def make():
        if form == "j":
            return JsonShape(), batch_of(text_array('{"k":1,"x":' + objects() + "," + _members() for _ in range(ROWS)))
        if form == "c":
            lines = csv_lines([text_array(rng.choices(TEXTS, k=ROWS)) for _ in range(3)], ",")
            return CsvShape(",", ("b", "c", "a.b"), ("b", "C", "a.b")), batch_of(lines)
        batch = pa.record_batch({name: array(ROWS + 3) for name, array in arrays.items()}).slice(3)
        return TableShape(batch.schema), batch

    def _members():
        return ('"y":0}' if (text := objects()) == "{}" else text[1:]) + "\n"

    return make


def shown(encoded):
    return repr(arrow_values.rows_of(encoded)) if isinstance(encoded, pa.RecordBatch) else encoded.to_pylist()


@pytest.mark.parametrize("cases", seeds(50, 500))
def test_a_survey_by_columns_sees_what_one_of_the_rows_does(cases):
    for seed in cases:
        shape, batch = side_maker(Random(seed))()
        by_columns, by_rows = Survey().add_batch(shape, batch, with_types=True), Survey().add(shape.rows(batch))
        assert by_columns == by_rows, seed
        assert by_columns.schema() == by_rows.schema(), seed


@pytest.mark.parametrize("cases", seeds(60, 500))
def test_sides_and_their_mix_are_encoded_as_their_rows_are(cases):
    for seed in cases:
        rng = Random(seed)
        first = side_maker(rng)
        sides, form = [first(), rng.choice([first, side_maker(rng)])()], rng.choice(["csv", "jsonl", "parquet"])
        mix = {"resolve": "mix", "prefer": rng.choice("ab"), "mix_except": rng.sample(PATHS, rng.randrange(4))}
        options = CompareOptions.parse({"key": "k", "escape_formulas": form == "csv" and rng.random() < 0.5} | mix)
        a, b = (LoadedSide(shape, rows=ROWS) for shape, _ in sides)
        for loaded, (shape, batch) in zip((a, b), sides, strict=True):
            if shape == JsonShape() and form != "jsonl":
                loaded.survey.add(shape.rows(batch))
        resolution = Resolution(Rules(options), a, b, side_layouts(a, b, options), form)
        for encoder, (shape, batch) in zip(resolution.side_encoders, sides, strict=True):
            if (shape, form) != (JsonShape(), "jsonl"):  # Those rows keep their own bytes.
                assert shown(encoder.of_batch(shape, batch)) == shown(encoder.by_rows(shape.rows, batch)), seed
        batches = [batch for _, batch in sides]
        assert shown(resolution.encode(*batches)) == shown(resolution.encoder.by_rows(resolution.rows, *batches)), seed


@pytest.mark.parametrize("form", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize("resolved", ["both", "mix"])
def test_ordinary_json_is_written_without_parsing_each_row(tmp_path, monkeypatch, form, resolved):
    def row(number, visits):
        who = {"name": f'Zoë "{number}" 😀', "geo": None if number % 3 else {"lat": number / 7}}
        optional = {"note": "a\nb"} if number % 2 else {}
        return {"k": number, "visits": visits, "big": 2**70 + number, "who": who, "lines": [{"n": 1.5}]} | optional

    for side in (0, 1):
        (tmp_path / f"{side}.jsonl").write_text("".join(json.dumps(row(n, side)) + "\n" for n in range(2000)))
    calls = []
    for owner, name in ((json_column, "parse_checked"), (resolve.Resolver, "_row")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real: calls.append(1) or real(*given))
    monkeypatch.setattr(JsonShape, "rows", lambda _, batch, real=JsonShape.rows: real(_, _few(batch)))
    options = {"mix_except": ["visits", "who.geo.lat"]} if resolved == "mix" else {}
    paths = [str(tmp_path / f"{side}.jsonl") for side in (0, 1)]
    tieout.compare(*paths, key="k", out=str(tmp_path / "out"), output_format=form, resolve=resolved, **options)
    assert len(read_rows(tmp_path / "out" / f"different.{form}")) == 2000
    assert len(calls) < 300


def _few(batch):
    assert len(batch) <= 1000, "More rows were parsed than the samples need."
    return batch


def test_typed_values_are_spelled_without_visiting_each(monkeypatch):
    moments = {str(kind): pa.array([1, None], kind) for kind in (pa.timestamp("ns"), pa.time64("us"), pa.duration("s"))}
    batch = pa.record_batch(
        {
            "who": [{"tags": ['a "b"'], "size": 1e-9, "photo": b"ox"}, None],
            "map": pa.array([[("a", 1e12)], None], pa.map_(pa.string(), pa.float64())),
            "id": pa.array([bytes(16), None], pa.binary(16)).cast(pa.uuid()),
        }
        | moments
    )
    side, options = LoadedSide(TableShape(batch.schema)), CompareOptions.parse({"key": "k"})
    encoders = [side_layouts(side, side, options)[0].encoder(form, False) for form in ("jsonl", "csv")]
    expected = [encoder.by_rows(side.shape.rows, batch) for encoder in encoders]
    monkeypatch.setattr(arrow_values, "values_of", lambda array: pytest.fail("by rows") if len(array) else [])
    assert [encoder.of_batch(side.shape, batch) for encoder in encoders] == expected


def own_fields(count):
    return "".join(f'{{"k":{number},"f{number}":{number}}}\n' for number in range(count))


GROWING = {
    "a field for each row, as CSV": ("jsonl", own_fields(2000), "csv"),
    "a field for each row, as Parquet": ("jsonl", own_fields(800), "parquet"),
    "long names": ("csv", f"k,{'n' * 2000}\n" + "".join(f"{number},\n" for number in range(2000)), "jsonl"),
    "wide items": (
        "jsonl",
        "".join(f'{{"k":{number},"v":[{{"f{number}":1}}{",{}" * 20}]}}\n' for number in range(200)),
        "parquet",
    ),
}


@pytest.mark.parametrize("case", GROWING)
def test_rows_that_grow_when_encoded_are_written_in_small_pieces(make_task, tmp_path, monkeypatch, case):
    extension, text, form = GROWING[case]
    (path := tmp_path / f"a.{extension}").write_text(text)
    writer, sizes = parquet._GroupWriter if form == "parquet" else Writer, []
    monkeypatch.setattr(
        writer, "write", lambda self, it, real=writer.write: sizes.append(it.get_total_buffer_size()) or real(self, it)
    )
    split(make_task(path, path, memory=40_000_000, output_format=form))
    assert len(sizes) > 2
    assert max(sizes) < 1_300_000
    assert len(read_rows(tmp_path / "out" / f"same.{form}")) == text.count("\n") - (extension == "csv")


def test_uuids_inside_a_struct_are_written_to_parquet(tmp_path):
    ids = pa.array([bytes(16), None], pa.binary(16)).cast(pa.uuid())
    a = pa.table({"k": [1, 2], "who": pa.StructArray.from_arrays([ids], ["id"])})
    tieout.compare(a, [{"k": 1}], key="k", resolve="mix", out=str(tmp_path))
    assert read_rows(tmp_path / "different.parquet") == a.slice(0, 1).to_pylist()
