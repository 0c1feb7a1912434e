"""The rules that the conformance cases, being JSON rows with a node's options, cannot show."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout


def is_same(a, b, **options):
    """Whether A's one row and B's one row come out as Same."""
    counts = tieout.compare(a, b, "k", **options).summary.counts
    assert counts["same"] + counts["different"] == 1
    return counts["same"] == 1


def column(value, kind=None):
    return pa.table({"k": [1], "v": pa.array([value], kind)})


def cell(text):
    return 'k,v\n1,"' + text.replace('"', '""') + '"\n'


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("12345678901234567890123", "12345678901234567890124", False),
        ("9007199254740993", "9007199254740992.0", False),
        ("0.1000000000000000000001", "0.1", False),
        ("1e400", "10e399", True),
        ("1e400", "2e400", False),
        ("1.50", "1.5", True),
        ("100", "1E2", True),
        ('"\\u00e9"', '"é"', True),
        ('"e\\u0301"', '"é"', False),
    ],
)
def test_json_values_are_exact_at_any_size(a, b, same, write):
    assert is_same(write("a.jsonl", f'{{"k":1,"v":{a}}}'), write("b.jsonl", f'{{"k":1,"v":{b}}}')) is same
    keyed = tieout.compare(write("a.jsonl", f'{{"k":{a}}}'), write("b.jsonl", f'{{"k":{b}}}'), "k")
    assert len(keyed.same) == same


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        (column(float("nan")), column(float("nan")), True),
        (column(float("nan")), column(None, pa.float64()), False),
        (column([float("nan")]), column([float("nan")]), True),
        (column(0.1, pa.float32()), column(0.1), True),
        (column(Decimal("2.50")), column(2.5), True),
        (column(2**64 - 1, pa.uint64()), column(-1), False),
        (column(2**53 + 1), column(2.0**53), False),
        (column(1, pa.timestamp("s")), column(10**9, pa.timestamp("ns", "Asia/Tokyo")), True),
        (column(1, pa.timestamp("s")), column(10**9 + 1, pa.timestamp("ns")), False),
        (column(date(1970, 1, 1)), column(0, pa.timestamp("s")), False),
        (column(True), column(1), False),
        (column(b"ox"), column("ox"), False),
        (column(b"\x00\xff"), column(b"\x00\xff", pa.large_binary()), True),
        (column("ox", pa.dictionary(pa.int8(), pa.string())), column("ox", pa.large_string()), True),
        (column({"x": 1, "y": 2}), column({"y": 2.0, "x": 1.0}), True),
        (column([("x", 1), ("y", 2)], pa.map_(pa.string(), pa.int8())), column({"y": 2, "x": 1}), True),
    ],
)
def test_typed_values_compare_by_kind_not_width(a, b, same):
    assert (is_same(a, b), is_same(b, a)) == (same, same)
    assert len(tieout.compare(a.select(["v"]), b.select(["v"]), "v").same) == same


@pytest.mark.parametrize(
    ("text", "value", "same"),
    [
        ("007", 7, True),
        ("007", "7", False),
        ("1,000", 1000, False),
        (" 7", 7, False),
        ("", None, True),
        ("null", None, False),
        ("", 0, False),
        ("TRUE", True, True),
        ("yes", True, False),
        ("4.50", Decimal("4.5"), True),
        ("2026-03-02", date(2026, 3, 2), True),
        ("2026-03-02 13:00:00+01:00", datetime(2026, 3, 2, 12, tzinfo=UTC), True),
        ("2026-03-02T12:00:00.000000001Z", datetime(2026, 3, 2, 12, tzinfo=UTC), False),
        ("02/03/2026", date(2026, 3, 2), False),
        ('{"x": [1]}', {"x": [1]}, True),
    ],
)
def test_a_cell_equals_the_typed_value_that_it_spells(text, value, same, write):
    assert is_same(write("a.csv", cell(text)), column(value)) is same


@pytest.mark.parametrize(
    ("a", "b", "fuzzily"),
    [("007", "7", True), ("4.50", "4.5", True), ("TRUE", "1", True), ("", "0", False), ("[1]", "[ 1 ]", False)],
)
def test_two_cells_are_text_unless_fuzzy(a, b, fuzzily, write):
    files = write("a.csv", cell(a)), write("b.csv", cell(b))
    assert (is_same(*files), is_same(*files, fuzzy=True)) == (False, fuzzily)


def test_an_empty_cell_can_stand_for_an_absent_field_but_not_for_a_dropped_column(write):
    empty_cell, dropped = write("a.csv", "k,v\n1,\n"), write("b.csv", "k\n1\n")
    assert is_same(empty_cell, [{"k": 1}])
    assert (is_same(empty_cell, dropped), is_same(empty_cell, dropped, fuzzy=True)) == (False, True)


@pytest.mark.parametrize(
    ("a", "b", "tolerance", "same"),
    [
        (1.1, 1.0, 0.1, True),  # As doubles, the gap is a little over 0.1.
        (1.1000001, 1.0, 0.1, False),
        (200, 202, "1%", True),
        (-200, -198, "1%", True),
        (198, 200, "1%", False),
        (0, 1e-300, "50%", False),
        ("4.50", "4.505", 0.01, True),
        (None, 0, 5, False),
        (True, False, 5, False),
        (float("inf"), 1e308, "100%", False),
        (2**62, 2**62 + 2, 1, False),
    ],
)
def test_tolerance(a, b, tolerance, same, write):
    texts = ("" if value is None else str(value) for value in (a, b))
    files = [write(name, cell(text)) for name, text in zip(("a.csv", "b.csv"), texts, strict=True)]
    for sides in (files, (column(a), column(b)), ([{"k": 1, "v": a}], [{"k": 1, "v": b}])):
        assert is_same(*sides, tolerance={"v": tolerance}) is same


def test_a_tolerance_covers_its_own_field_only():
    a, b = {"k": 1, "box": {"h": 1, "w": 1}, "h": 1}, {"k": 1, "box": {"h": 2, "w": 1}, "h": 2}
    assert tieout.compare([a], [b], "k", tolerance={"box": {"h": 1}}).summary.fields == {"h": 1}


def test_only_and_skip_work_together():
    a, b = {"k": 1, "m": {"at": 1, "by": "x"}, "v": 1}, {"k": 1, "m": {"at": 2, "by": "x"}, "v": 2}
    assert not is_same([a], [b], only="m")
    assert is_same([a], [b], only="m", skip="m.at")
    assert is_same([a], [b], only="m.by")


def test_a_sides_notation_applies_to_keys_and_values(write):
    a = write("a.csv", 'k,eur,tags\n2026-03-02,4.50,"1,2,3"\n2026-02-03,1.5,\n')
    b = write("b.csv", "k;eur;tags\n02.03.2026;4,5;1,2,3\n03.02.2026;1,6;\n")
    result = tieout.compare(a, {"path": b, "decimal": ",", "date_format": "%d.%m.%Y"}, "k")
    assert result.different == [{"k": "03.02.2026", "eur": "1,6", "tags": ""}]
    assert (len(result.same), result.summary.fields) == (1, {"eur": 1})


def test_one_spelling_can_be_two_dates(write):
    path = write("a.csv", "k,on\n1,02/03/2026\n")
    assert not is_same({"path": path, "date_format": "%d/%m/%Y"}, {"path": path, "date_format": "%m/%d/%Y"})


def test_an_excepted_list_slot_comes_from_the_other_side():
    result = tieout.compare([{"k": 1, "v": [1, 2]}], [{"k": 1, "v": [8, 9]}], "k", resolve="mix", mix_except="v[1]")
    assert result.different == [{"k": 1, "v": [8, 2]}]


def test_json_spellings_survive_even_a_mix(write, tmp_path):
    a = write("a.jsonl", '{"k":1,"x":1.50,"y":1e3}\n{"k":2,"x":-0}\n')
    b = write("b.jsonl", '{"k":1,"y":1E+4,"z":12345678901234567890123}\n{"k":2,"x":0}\n')
    tieout.compare(a, b, "k", resolve="mix", out=tmp_path)
    assert (tmp_path / "same.jsonl").read_text() == '{"k":2,"x":-0}\n'
    assert (tmp_path / "different.jsonl").read_text() == '{"k":1,"x":1.50,"y":1E+4,"z":12345678901234567890123}\n'


def test_parquet_types_survive_and_both_gives_two_structs(tmp_path):
    def table(photo):
        types = {"k": pa.int16(), "eur": pa.decimal128(9, 2), "at": pa.timestamp("ns", "UTC"), "photo": pa.binary()}
        return pa.table({"k": [1, 2], "eur": [1, 2], "at": [1, 2], "photo": [b"\xff", photo]}, pa.schema(types))

    pq.write_table(table(b"old"), tmp_path / "a.parquet")
    pq.write_table(table(b"new"), tmp_path / "b.parquet")
    tieout.compare(tmp_path / "a.parquet", tmp_path / "b.parquet", "k", resolve="both", out=tmp_path)
    assert pq.read_table(tmp_path / "same.parquet").equals(table(b"old")[:1])
    assert pq.read_table(tmp_path / "in_b_only.parquet").equals(table(b"new")[:0])
    both = {"input1": table(b"old")[1:].to_struct_array(), "input2": table(b"new")[1:].to_struct_array()}
    assert pq.read_table(tmp_path / "different.parquet").equals(pa.table(both))


def test_both_in_csv_gives_prefixed_columns(write, tmp_path):
    tieout.compare(write("a.csv", "k,v\n1,007\n"), write("b.csv", "k,w\n1,8\n"), "k", resolve="both", out=tmp_path)
    assert (tmp_path / "different.csv").read_text() == "input1.k,input1.v,input2.k,input2.w\n1,007,1,8\n"


@pytest.mark.parametrize(
    ("resolve", "fields", "attachments"),
    [
        ("b", {"k": 2, "v": "b"}, {"scan": "B", "extra": "E", "scan_input1": "A"}),
        ("a", {"k": 2, "v": "a"}, {"scan": "A", "extra": "E", "scan_input2": "B"}),
        (
            "both",
            {"input1": {"k": 2, "v": "a"}, "input2": {"k": 2, "v": "b"}},
            {"scan": "B", "extra": "E", "scan_input1": "A"},
        ),
    ],
)
def test_attachments_travel_with_their_items(resolve, fields, attachments, write, tmp_path):
    a = [{"json": {"k": 1}, "binary": {"scan": "kept"}}, {"json": {"k": 2, "v": "a"}, "binary": {"scan": "A"}}]
    b = [{"json": {"k": 1}}, {"json": {"k": 2, "v": "b"}, "binary": {"scan": "B", "extra": "E"}}, {"json": {"k": 3}}]
    files = write("a.json", json.dumps(a)), write("b.json", json.dumps(b))
    for result in (
        tieout.compare(a, b, "k", items=True, resolve=resolve),
        tieout.compare(*files, "k", items=True, resolve=resolve, out=tmp_path),
    ):
        assert (result.same, result.in_b_only) == (a[:1], b[2:])
        assert result.different == [{"json": fields, "binary": attachments}]


def test_a_mistyped_key_is_refused_with_the_nearest_name(write):
    for path in (write("a.csv", "sku,v\n1,2\n"), write("a.jsonl", '{"sku":1}\n')):
        with pytest.raises(tieout.BadInput, match=rf'{path.name}.*"sk" to match on. Did you mean "sku"\?'):
            tieout.compare(path, path, "sk")


def test_on_duplicate_fail_names_the_side_and_no_values(write, tmp_path):
    a, b = write("a.csv", "k\nsecret\n"), write("b.csv", "k\nsecret\nsecret\nsecret\n")
    with pytest.raises(tieout.BadInput, match=r"b\.csv: 2 rows repeat the key") as refusal:
        tieout.compare(a, b, "k", on_duplicate="fail", out=tmp_path / "out")
    assert "secret" not in str(refusal.value)
    assert not list(tmp_path.glob("out/*"))
