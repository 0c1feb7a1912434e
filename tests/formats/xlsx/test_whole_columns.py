"""A sheet's lettered cells against the same values as plain rows, and sheets that are mostly empty."""

import random
from datetime import date, datetime, time, timedelta

import pytest

import tieout
from tests.support.workbooks import workbook
from tieout.comparison.rules import Rules
from tieout.comparison.values.json_text import dump_json, to_text
from tieout.formats.columnar.sheets import SheetColumn
from tieout.formats.xlsx import sheet
from tieout.formats.xlsx import workbook as loading
from tieout.formats.xlsx.cells import lettered, value_of

TEXTS = ["a", "A ", "1", "1.0", "true", 'q"x', "a,b", "x\ny", "é", "-", "2026-03-02"]
VALUES = [None, 0, 1, -3, 2.5, 1e-7, 1e22, True, False, date(2026, 3, 2), time(9, 30), *TEXTS]


def test_lettered_cells_hold_what_the_definition_gives():
    moments = map(datetime.fromisoformat, ["2026-03-02T09:30", "0999-03-02T09:30:01.250"])
    numbers = [-0.0, 1 / 3, 2.0**53, 2.0**54, 123456789012.5, float("inf"), 7, 2**60]
    cells = ["" if it is None else it for it in (*VALUES, *moments, *numbers, timedelta(hours=-30))]
    column, expected = SheetColumn(lettered([cells])), list(map(value_of, cells))
    assert repr(column.values()) == repr(expected)
    assert column.texts().to_pylist() == list(map(to_text, expected))
    assert column.json_texts().to_pylist() == list(map(dump_json, expected))


@pytest.mark.parametrize("seed", range(8))
def test_workbooks_compare_as_their_rows_do(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(sheet, "_CELLS_IN_A_BAND", 20)
    rng, sides = random.Random(seed), {"a": [], "b": []}
    values = rng.sample(VALUES, 5)
    for side, rows in sides.items():
        (tmp_path / side).mkdir()
        for part, names in enumerate([("id", "v", "w"), rng.choice([("id", "v", "w"), ("w", "id", "v"), ("id", "v")])]):
            own = [dict(zip(names, rng.choices(values, k=3), strict=False)) | {"id": 20 * part + n} for n in range(20)]
            trailer = ["Total", *[None] * (len(names) - 1)]
            (tmp_path / side / f"{part}.xlsx").write_bytes(workbook([names, *([*it.values()] for it in own), trailer]))
            rows += own
    options = [{}, {"fuzzy": True}, {"trim": True, "ignore_case": True}, {"resolve": "mix"}][seed % 4]
    found = tieout.compare(*({"path": tmp_path / side, "skip_last": 1} for side in sides), "id", **options)
    expected = tieout.compare(*sides.values(), "id", **options)
    assert (found.same, found.different) == (expected.same, expected.different)
    assert found.summary.fields == expected.summary.fields


def test_a_workbook_s_rows_do_not_reach_the_rules_one_at_a_time(tmp_path, monkeypatch):
    for side in (0, 1):
        rows = [[n, f"name {n}", n / 4 + side, date(2026, 1, 1), None] for n in range(300)]
        (tmp_path / f"{side}.xlsx").write_bytes(workbook([["id", *"abcd"], *rows]))
    monkeypatch.setattr("tieout.engine.job.findings", lambda *_: ([], []))
    for name in ("differences", "field_equal"):
        monkeypatch.setattr(Rules, name, lambda *_: pytest.fail("by rows"))
    assert tieout.compare(tmp_path / "0.xlsx", tmp_path / "1.xlsx", "id").summary.fields == {"b": 300}


def test_a_sparse_sheet_is_loaded_without_its_gaps_and_keeps_its_row_numbers(tmp_path, monkeypatch):
    sizes, load = [], loading._load

    def measured(*arguments):
        loaded = load(*arguments)
        sizes.append(loaded.cells.height * loaded.cells.width)
        return loaded

    monkeypatch.setattr(loading, "_load", measured)
    cells = {"C3": "id", "D3": "v", "C7": 1, "D7": "#N/A", "XFD7": 2, "C1500": "id", "D1500": "v"}
    (tmp_path / "a.xlsx").write_bytes(workbook(cells=cells))
    found = tieout.compare({"path": tmp_path / "a.xlsx", "header_row": 3}, [], "id")
    assert found.in_a_only == [{"id": 1, "v": "#N/A", "column_3": 2}, {"id": "id", "v": "v", "column_3": None}]
    assert any("row 1500: the header stands here again" in warning for warning in found.summary.warnings)
    assert sizes == [12]


def test_lambda_refuses_a_sheet_that_cannot_fit(tmp_path, monkeypatch):
    diagonal = [{number: 1} for number in range(1, 1501)]
    (tmp_path / "a.xlsx").write_bytes(workbook(Big=[["id"], *diagonal], Small=[["id"], [1]]))
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128")
    with pytest.raises(tieout.TooLarge, match=r'the sheet "Big" takes at least 172.*`memory` under \[function\]'):
        tieout.compare(tmp_path / "a.xlsx", [], "id")
    assert tieout.compare({"path": tmp_path / "a.xlsx", "sheet": "Small"}, [], "id").in_a_only == [{"id": 1}]
