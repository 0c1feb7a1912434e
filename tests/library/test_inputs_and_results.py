"""What `tieout.compare()` takes, and what it gives back."""

import copy
import io
import json
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pyarrow as pa
import pytest

import tieout
from tests.support.files import write as write

A = [{"id": 1, "boat": "Heron"}, {"id": 2, "boat": "Tern"}, {"id": 3, "boat": "Skua"}]
B = [{"id": 2, "boat": "Tern"}, {"id": 3, "boat": "Petrel"}, {"id": 4, "boat": "Auk"}]


class OtherLibrarysFrame:
    """Has nothing but the Arrow stream interface, and can be read once. Its text is a view, as Polars gives it."""

    def __init__(self, rows):
        self._reader = pa.Table.from_pylist(rows, pa.schema({"id": pa.int64(), "boat": pa.string_view()})).to_reader(
            max_chunksize=1
        )

    def __arrow_c_stream__(self, requested_schema=None):
        return self._reader.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("out", [None, "out"])
@pytest.mark.parametrize(
    "form",
    [list, tuple, iter, lambda rows: map(MappingProxyType, rows), pa.Table.from_pylist, OtherLibrarysFrame],
    ids=["list", "tuple", "iterator", "mappings", "table", "stream"],
)
def test_every_form_of_side_gives_the_same_rows(form, out, tmp_path):
    result = tieout.compare(form(A), form(B), key="id", out=out and tmp_path / out)
    assert (result.in_a_only, result.same, result.different, result.in_b_only) == ([A[0]], [A[1]], [B[1]], [B[2]])
    assert repr(result) == "Comparison(in_a_only=1, same=1, different=1, in_b_only=1, error=0)"


def test_the_unnamed_index_of_a_pandas_frame_is_no_field():
    filtered = pa.Table.from_pylist(A).append_column("__index_level_0__", [[7, 3, 5]])
    assert tieout.compare(filtered, A, "id").same == A


def test_without_out_nothing_is_written_and_the_sides_stay_as_they_were(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b = [{"id": 1, "box": {"h": 1, "at": 1}}], [{"id": 1, "box": {"h": 2, "at": 2}}]
    before = copy.deepcopy((a, b))
    result = tieout.compare(a, b, "id", skip="box.at", resolve="mix", mix_except="box.h")
    assert result.different == [{"id": 1, "box": {"h": 1, "at": 2}}]
    assert ((a, b), result.summary.outputs, list(tmp_path.iterdir())) == (before, {}, [])


def test_a_path_can_come_with_its_read_options(tmp_path):
    (tmp_path / "a.dat").write_bytes("id|boat\n1|Héron\nEND\n".encode("cp1252"))
    a = {"path": tmp_path / "a.dat", "format": "csv", "encoding": "cp1252", "skip_last": 1}
    assert tieout.compare(a, [{"id": 1, "boat": "Héron"}], "id").same == [{"id": "1", "boat": "Héron"}]
    with pytest.raises(tieout.BadInput, match=r'a\.dat: unknown key "encodng". Did you mean "encoding"'):
        tieout.compare(a | {"encodng": "cp1252"}, [], "id")


def test_rows_hold_ordinary_values(write):
    path = write("a.jsonl", '{"id":1,"eur":[1.50],"exact":0.1000000000000000000001}\n')
    (from_json,) = tieout.compare(path, [], "id").in_a_only
    assert json.dumps(from_json["eur"]) == "[1.5]"
    assert (type(from_json["exact"]), from_json["exact"]) == (Decimal, Decimal("0.1000000000000000000001"))
    assert type(tieout.compare(write("a.csv", "id\n007\n"), [], "id").in_a_only[0]["id"]) is str
    table = pa.table({"id": [1], "at": pa.array([1], pa.timestamp("ns"))})
    assert tieout.compare(table, [], "id").in_a_only[0]["at"] == np.datetime64(1, "ns")


def test_python_values_come_back_as_they_were_given():
    row = {"id": (1, "x"), "on": date(2026, 3, 2), "eur": Decimal("1.50"), "scan": b"\xff", "tags": {"a"}}
    assert repr(tieout.compare([row], [dict(row)], "id").same) == repr([row])


@pytest.mark.parametrize("number", [10**5000, Decimal("sNaN")], ids=["huge", "signalling NaN"])
def test_numbers_that_python_itself_stumbles_on(number):
    result = tieout.compare([{"id": n, "v": number} for n in (1, 2)], [{"id": 1, "v": number}, {"id": 2, "v": 0}], "id")
    assert (len(result.same), result.different) == (1, [{"id": 2, "v": 0}])


def test_a_boolean_against_a_decimal_is_equal_only_to_one_or_zero():
    a = [{"id": n, "v": Decimal(text)} for n, text in enumerate(["sNaN", "1.0", "2"])]
    result = tieout.compare(a, [{"id": n, "v": True} for n in range(3)], "id", fuzzy=True)
    assert (result.same, len(result.different)) == ([a[1]], 2)


def test_a_dictionary_whose_index_points_past_its_values_is_refused():
    member = pa.DictionaryArray.from_arrays([0], pa.array([], pa.string()), safe=False)
    table = pa.table({"id": [1], "berth": pa.StructArray.from_arrays([member], ["pier"])})
    with pytest.raises(tieout.TieoutError, match="an index points past its values"):
        tieout.compare(table, A, "id")


def test_numpy_numbers_are_numbers():
    a = [{"id": np.int64(1), "kg": np.float32(0.1), "ok": np.True_, "laps": np.arange(2)}]
    assert tieout.compare(a, [{"id": 1, "kg": 0.1, "ok": True, "laps": [0, 1]}], "id").summary.counts["same"] == 1


@pytest.mark.parametrize("output_format", ["csv", "tsv", "jsonl", "json", "parquet"])
def test_written_outputs_are_read_back_on_demand(output_format, tmp_path):
    rows = [{"id": "007", "a;b": 'two\n"lines"'}, {"id": "", "a;b": ""}, {"id": "NA", "a;b": "x" * 200_000}]
    result = tieout.compare(rows, rows[:1], "id", out=tmp_path, output_format=output_format)
    assert (result.same, result.in_a_only, result.different) == (rows[:1], rows[1:], [])


def test_a_later_runs_files_are_not_taken_for_this_ones(tmp_path):
    first = tieout.compare(A, B, "id", out=tmp_path)
    tieout.compare(A, A, "id", out=tmp_path)
    with pytest.raises(tieout.BadInput, match="replaced"):
        first.same  # noqa: B018


@pytest.mark.parametrize("given", [None, 5, b"a.csv", {"id": [1, 2]}, io.StringIO("id\n1\n"), pa.chunked_array([[1]])])
def test_what_is_no_side_is_refused(given):
    with pytest.raises(tieout.BadInput, match=rf"B: this {type(given).__name__} is not a dataset"):
        tieout.compare(A, given, "id")


def test_a_name_that_is_not_text_is_refused():
    with pytest.raises(tieout.BadInput, match="B, row 2: a field's name is not text"):
        tieout.compare(A, [{"id": 1}, {"id": 2, None: ["surplus cell"]}], "id")


def test_an_empty_side_is_warned_of():
    assert tieout.compare([], B, "id").summary.warnings == ["A has no rows."]


def test_the_documented_example_holds():
    page = (Path(__file__).parents[2] / "docs/rules.md").read_text("utf-8")
    exec(page.partition("```python")[2].partition("```")[0], example := {})
    assert example["result"].same == [{"sku": "A1", "price": 4.5}]


def test_importing_the_package_loads_no_compare_library():
    code = "import sys, tieout; print({'pyarrow', 'numpy', 'boto3'} & set(sys.modules), tieout.compare.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set() compare\n"
