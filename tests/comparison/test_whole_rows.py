"""`key = "*"`, for tables that have no key."""

from collections import Counter
from itertools import product
from random import Random

import numpy as np
import pyarrow as pa
import pytest

import tieout
from tests.support.files import encoded

OX, ELK, ANT = ({"name": name, "legs": legs} for name, legs in (("ox", 4), ("elk", 4), ("ant", 6)))
FORMATS = ("csv", "jsonl", "parquet", "xlsx")


def headed(path):
    return {"path": path, "header_row": 1} if str(path).endswith(("csv", "xlsx")) else path


def counts(a, b, **options):
    found = tieout.compare(a, b, "*", **options).summary.counts
    return tuple(found[name] for name in ("in_a_only", "same", "different", "in_b_only"))


@pytest.mark.parametrize("formats", [*product(FORMATS, repeat=2)], ids="-".join)
def test_copies_pair_off_in_any_order_of_rows_and_columns(formats, write, tmp_path):
    a = write(f"a.{formats[0]}", encoded(formats[0], [OX, OX, OX, ELK]))
    b = write(f"b.{formats[1]}", encoded(formats[1], [dict(reversed(it.items())) for it in (ELK, ANT, OX, ELK, OX)]))
    result = tieout.compare(a, headed(b), "*", out=tmp_path / "out")
    names = [[row["name"] for row in rows] for rows in (result.in_a_only, result.same, result.in_b_only)]
    assert names == [["ox"], ["ox", "ox", "elk"], ["ant", "elk"]]
    assert (result.different, result.summary.warnings) == ([], [])


def test_headers_are_matched_in_any_case(write):
    assert counts(write("a.csv", "Name,Legs\nox,4\n"), headed(write("b.csv", "legs,name\n4,ox\n"))) == (0, 1, 0, 0)


@pytest.mark.parametrize("options", [{"skip": "name"}, {"only": "legs"}])
def test_skip_and_only_choose_the_columns(options):
    assert counts([OX, ANT], pa.Table.from_pylist([ELK, ELK]), **options) == (1, 1, 0, 1)


def test_an_absent_field_is_a_value_and_is_not_null():
    rows = [{"a": 1}, {"a": 1, "b": None}, {"a": 1, "b": 2}, {}]
    assert counts(rows, rows[::-1]) == (0, 4, 0, 0)
    assert counts(rows, [rows[1], rows[1]]) == (3, 1, 0, 1)


def test_a_field_that_first_shows_late_in_a_file_counts(write):
    rows = [OX] * 3000 + [OX | {"late": 1}, OX | {"late": 2}]
    a, b = write("a.jsonl", encoded("jsonl", rows)), write("b.jsonl", encoded("jsonl", rows[::-1]))
    assert counts(a, b, memory="1MB") == (0, 3002, 0, 0)


def test_a_column_on_one_side_makes_the_pairs_different(write):
    summary = tieout.compare(write("a.csv", "v\n1\n2\n"), headed(write("b.csv", "v,new\n2,\n1,x\n")), "*").summary
    assert (summary.counts["different"], summary.fields) == (2, {"new": 2})
    assert summary.warnings[0].startswith('Only B has the column "new".')


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_a_column_that_some_parts_lack_is_still_compared(format, write, tmp_path):
    for side, extra in (("a", "x"), ("b", "y")):
        write(f"{side}/0.csv", encoded("csv", [OX]))
        write(f"{side}/1.{format}", encoded(format, [ELK | {"extra": extra}]))
    assert counts(tmp_path / "a", {"path": tmp_path / "b", "header_row": 1}) == (0, 1, 1, 0)


def test_folders_are_columns_too(write, tmp_path):
    for path in ("a/shop=1/p.csv", "a/shop=2/p.csv", "b/shop=2/p.jsonl", "b/shop=3/p.jsonl"):
        write(path, encoded(path.rpartition(".")[2], [OX]))
    assert counts(tmp_path / "a", tmp_path / "b") == (1, 1, 0, 1)


def test_a_field_with_a_tolerance_is_compared_after_pairing():
    a, b = ([OX | {"kg": ox}, ELK | {"kg": elk}] for ox, elk in ((900.0, 300.0), (900.01, 301.0)))
    assert counts(a, b[::-1], tolerance={"kg": 0.1}) == (0, 1, 1, 0)


def test_a_field_that_a_path_reaches_into_is_compared_after_pairing():
    a, b = ([OX | {"tag": {"at": at, "id": 1}}, ELK | {"tag": {"at": at, "id": at}}] for at in (1, 2))
    assert counts(a, b[::-1], skip="tag.at") == (0, 1, 1, 0)


def test_a_dotted_name_is_a_whole_name(write):
    assert counts(write("a.csv", "a.b,c.d\n1,2\n"), [{"a.b": 1, "c.d": 3}], skip="c.d") == (0, 1, 0, 0)


@pytest.mark.parametrize("table", [list, pa.Table.from_pylist])
def test_items_are_matched_by_their_json(table):
    assert counts(table([{"json": OX}, {"json": ANT}]), [{"json": ELK}, {"json": OX}], items=True) == (1, 1, 0, 1)


@pytest.mark.parametrize(("b", "options"), [([{"other": 1}], {}), ([OX], {"skip": "name", "tolerance": {"legs": 1}})])
def test_no_column_to_match_on_is_refused(b, options):
    with pytest.raises(tieout.BadInput, match="has no column to match on"):
        counts([OX], b, **options)


def test_too_many_fields_are_refused():
    rows = [{f"f{n}": n} for n in range(1001)]
    with pytest.raises(tieout.BadInput, match="1,001 fields, and the limit"):
        counts(rows, rows)


def test_an_empty_side_is_valid(write):
    assert counts([], write("b.csv", "v\n1\n1\n")) == (0, 0, 0, 2)
    assert counts([], []) == (0, 0, 0, 0)


def test_a_column_named_with_a_star_is_still_a_key(write):
    a = write("a.csv", "*,v\n1,x\n")
    assert counts(a, [{"*": 1, "v": "y"}, {"v": "x"}]) == (0, 0, 1, 1)
    assert tieout.compare(a, write("b.csv", "v\nx\n"), "*").summary.fields == {"*": 1}


def test_copies_can_be_refused():
    with pytest.raises(tieout.BadInput, match="1 row repeats"):
        counts([OX, OX], [OX], on_duplicate="fail")


@pytest.mark.parametrize(
    ("name", "text", "read"),
    [
        ("b.csv", "ox,4\nant,6\n", {"columns": ["name", "legs"]}),
        ("b.txt", "ox 4\nant6\n", {"widths": {"name": 3, "legs": 1}}),
        ("b.csv", "Animals\nname,n\nox,4\nant,6\n", {"header_row": 2, "rename": {"n": "legs"}}),
        ("b.csv", "name,legs\nox,4\nant,6\nEND\n", {"skip_last": 1}),
        ("b.csv", "HDR\nname,legs\nox,4\nant,6\nTRL,2\n", {"first_line": "HDR", "trailer": "TRL,{rows}"}),
        ("b.jsonl", '{"name":"ox","n":4}\n{"name":"ant","n":6}\nEND\n', {"trailer": "END", "rename": {"n": "legs"}}),
    ],
)
def test_other_read_options_come_first(name, text, read, write):
    assert counts([ANT, OX], {"path": write(name, text), **read}) == (0, 2, 0, 0)


@pytest.mark.parametrize("seed", range(12))
def test_csv_rows_match_by_their_cells_however_those_are_quoted(seed, write, monkeypatch):
    if seed % 3 == 0:  # Rows with one hash are paired by the rules.
        monkeypatch.setattr("tieout.engine.read.loading.long_text_hashes", lambda it: np.zeros(len(it), np.uint64))
    random, cells = Random(seed), ["", "x", "X", " x", "1", "1.0", "x,", ",x", 'x"', '"x"', "x\ny", "x\ry", "é" * 40]

    def written(cell):
        may_be_bare = cell and not cell.startswith('"') and not set(cell) & set(",\n")
        return cell if may_be_bare and random.random() < 0.5 else '"' + cell.replace('"', '""') + '"'

    a, b = ([tuple(random.choices(cells, k=2)) for _ in range(300 * (1 + seed % 2))] for _ in "ab")
    paths = (
        write(f"{name}.csv", end.join(["w,v", *(",".join(map(written, row)) for row in rows), ""]).encode())
        for name, rows, end in (("a", a, "\n"), ("b", b, "\r\n"))
    )
    result = tieout.compare(*map(headed, paths), "*", memory="1MB")
    found = [Counter((row["w"], row["v"]) for row in it) for it in (result.in_a_only, result.same, result.in_b_only)]
    assert found == [Counter(a) - Counter(b), Counter(a) & Counter(b), Counter(b) - Counter(a)]
    assert result.summary.duplicate_keys == {"a": len(a) - len(set(a)), "b": len(b) - len(set(b))}


def test_copies_in_csv_files_are_shown_by_their_cells(write):
    path = write("a.csv", 'w,v\n"x,y",1\n"x,y","1"\n')
    assert "(such as 1, x,y)" in tieout.compare(path, path, "*", matches="all").summary.warnings[0]
