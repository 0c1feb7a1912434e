"""Every file of a table is read with the table's columns."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from tests.support.lakes import field
from tieout.comparison.options import CompareOptions
from tieout.engine.job import compare_in_memory, run_comparison
from tieout.engine.read.pinning import pin
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions

KEY = field("k", "long", 1)
BY_KEY = CompareOptions.parse({"key": "k"})


def stored(name, kind, number):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})


def rows_with(fields, *rows):
    schema = pa.schema([stored("k", pa.int64(), 1), *fields])
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


def test_columns_go_by_id_when_renamed_swapped_dropped_and_added_again(table, read):
    text = pa.string()
    old = rows_with([stored("a", text, 2), stored("b", text, 3), stored("c", text, 4)], (1, "a", "b", "dropped"))
    new = rows_with([stored("c", text, 5), stored("a", text, 3)], (2, "c", "b"))
    fields = [field("c", "string", 5), field("a", "string", 3), field("b", "string", 2), KEY]
    found = read(table(fields, old, new))
    assert found.schema.names == ["c", "a", "b", "k"]
    assert found.to_pylist() == [{"c": None, "a": "b", "b": "a", "k": 1}, {"c": "c", "a": "b", "b": None, "k": 2}]


@pytest.mark.parametrize("store_schema", [True, False])
def test_members_evolve_inside_structs_lists_and_maps(table, read, store_schema):
    def point(first):
        return pa.struct([stored("x", pa.int32(), first), stored("gone", pa.string(), first + 1)])

    def now(name, number, first):
        members = field("gone", "string", first + 2, default="new"), field("y", "long", first)
        return field(name, "struct", number, *members)

    items = pa.large_list(stored("element", point(20), 5))
    entries = pa.map_(stored("key", pa.string(), 6).with_nullable(False), stored("value", point(30), 7))
    was, is_now = {"x": 1, "gone": "old"}, {"gone": "new", "y": 1}
    old = rows_with(
        [stored("s", point(10), 2), stored("l", items, 3), stored("m", entries, 4)],
        (1, was, [was, None], [("a", was), ("b", None)]),
        (2, None, None, None),
        (3, was, [], []),
    )
    fields = [
        KEY,
        now("s2", 2, 10),
        field("l2", "list", 3, now("element", 5, 20)),
        field("m2", "map", 4, field("key", "string", 6), now("value", 7, 30)),
    ]
    assert read(table(fields, old, store_schema=store_schema)).to_pylist() == [
        {"k": 1, "s2": is_now, "l2": [is_now, None], "m2": [("a", is_now), ("b", None)]},
        {"k": 2, "s2": None, "l2": None, "m2": None},
        {"k": 3, "s2": is_now, "l2": [], "m2": []},
    ]


def test_files_without_ids_go_by_stored_names(table, read):
    fields = [KEY, field("v", "string", 2, stored_names=("was", "col-2"))]
    files = pa.table({"k": [1], "was": ["x"], "v": ["other"]}), pa.table({"k": [2], "col-2": ["y"]})
    assert read(table(fields, *files))["v"].to_pylist() == ["x", "y"]
    with pytest.raises(BadInput, match="2 of the file's columns could be the table's column \"v\""):
        read(table(fields, pa.table({"k": [1], "was": ["x"], "col-2": ["y"]})))


@pytest.mark.parametrize(("kind", "found"), [("glue", "x"), ("delta", "x"), ("iceberg", None)])
def test_case_counts_only_in_iceberg(table, read, kind, found):
    side = table([KEY, field("name", "string")], pa.table({"k": [1], "Name": ["x"]}), kind=kind)
    assert read(side)["name"].to_pylist() == [found]


def test_types_are_widened(table, read):
    cases = [
        ("long", pa.array([5], pa.int8()), 5),
        ("double", pa.array([5], pa.int32()), 5.0),
        ("double", pa.array([0.1], pa.float32()), 0.10000000149011612),
        ("decimal(12,2)", pa.array([5], pa.int32()), Decimal("5.00")),
        ("decimal(12,4)", pa.array([Decimal("1.25")]), Decimal("1.2500")),
        ("timestamp", pa.array([date(2026, 3, 2)]), datetime.fromisoformat("2026-03-02")),
        ("timestamptz", pa.array([1], pa.timestamp("ms")), datetime(1970, 1, 1, 0, 0, 0, 1000, UTC)),
        ("string", pa.array([b"text"]), "text"),
        ("string", pa.array(["text"], pa.large_string()).dictionary_encode(), "text"),
        ("uuid", pa.array([bytes(16)], pa.binary(16)), UUID(int=0)),
        ("date", pa.nulls(1), None),
    ]
    fields = [KEY, *(field(f"c{n}", kind) for n, (kind, _, _) in enumerate(cases))]
    file = pa.table({"k": [1], **{f"c{n}": array for n, (_, array, _) in enumerate(cases)}})
    assert list(read(table(fields, file)).to_pylist()[0].values()) == [1, *(value for _, _, value in cases)]


def test_int96_timestamps_are_instants(table, read):
    moments = [datetime(9999, 12, 31, tzinfo=UTC), datetime(2026, 3, 2, 1, 2, 3, 4, UTC)]
    file, fields = pa.table({"k": [1, 2], "at": moments}), [KEY, field("at", "timestamptz")]
    side = table(fields, file, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(side)["at"].to_pylist() == moments


def test_partition_values_and_defaults_have_their_types(table, read):
    moment = datetime(2026, 3, 2, 10, 0, 0, 5, UTC)
    cases = [
        ("boolean", "true", True),
        ("int", "-5", -5),
        ("double", "-Infinity", float("-inf")),
        ("decimal(9,2)", "1.5E+2", Decimal("150.00")),
        ("date", "2026-03-02", date(2026, 3, 2)),
        ("time", "10:00:00.000005", time(10, 0, 0, 5)),
        ("timestamp", "2026-03-02 10:00:00.000005", moment.replace(tzinfo=None)),
        ("timestamptz", "2026-03-02T12:00:00.000005+02:00", moment),
        ("timestamptz", "2026-03-02 10:00:00.000005", moment),
        ("string", "", ""),
        ("string", None, None),
        ("binary", "00ff", b"\0\xff"),
        ("fixed[2]", "00ff", b"\0\xff"),
        ("uuid", str(UUID(int=5)), UUID(int=5)),
    ]
    file, expected = pa.table({"k": [1], "c1": [99]}), [1, *(value for _, _, value in cases)]
    fields = [KEY, *(field(f"c{n}", kind) for n, (kind, _, _) in enumerate(cases))]
    constants = {f"c{n}": text for n, (_, text, _) in enumerate(cases)}
    assert list(read(table(fields, (file, {"constants": constants}))).to_pylist()[0].values()) == expected
    fields = [KEY, *(field(f"d{n}", kind, default=text) for n, (kind, text, _) in enumerate(cases))]
    assert list(read(table(fields, file)).to_pylist()[0].values()) == expected


def test_nested_defaults(table, read):
    fields = [
        KEY,
        field(
            "s", "struct", 2, field("x", "int", 3, default="4"), field("y", "date", 4), default='{"4": "2026-03-02"}'
        ),
        field("l", "list", 5, field("element", "decimal(3,1)", 6), default="[1.1, null]"),
        field("m", "map", 7, field("key", "string"), field("value", "int"), default='{"keys": ["a"], "values": [1]}'),
    ]
    assert read(table(fields, pa.table({"k": [1]}))).to_pylist() == [
        {"k": 1, "s": {"x": 4, "y": date(2026, 3, 2)}, "l": [Decimal("1.1"), None], "m": [("a", 1)]}
    ]


@pytest.mark.parametrize(
    ("kind", "column", "entry", "message"),
    [
        ("long", {"v": ["private"]}, {}, "holds string values where long ones should be"),
        ("float", {"v": [0.1]}, {}, "holds double values where float ones should be"),
        ("int", {"v": [77_777_777_777]}, {}, 'a value that is no int is stored in the table\'s column "v"'),
        ("timestamp", {"v": pa.array([7777], pa.timestamp("ns"))}, {}, "a value that is no timestamp"),
        ("int", {}, {"constants": {"v": "private"}}, "a partition value or default that is no int"),
        ("int", {}, {"rows": 2}, "it has 1 rows, and the table's log says 2"),
        ("variant", {}, {}, 'the column "v" has the type variant, which is not supported'),
    ],
)
def test_a_file_that_contradicts_the_table_is_refused(table, read, kind, column, entry, message):
    with pytest.raises(BadInput, match=message) as refusal:
        read(table([KEY, field("v", kind)], (pa.table({"k": [1], **column}), entry)))
    assert "private" not in str(refusal.value) and "7777" not in str(refusal.value)


def test_a_file_with_none_of_the_columns_is_refused(table, read):
    with pytest.raises(BadInput, match='none of the table\'s columns, such as "k"'):
        read(table([KEY], pa.table({"_col0": [1]})))


def test_an_empty_table_has_its_columns(table, read):
    found = read(table([KEY, field("v", "date")]))
    assert (found.num_rows, found.schema.types) == (0, [pa.int64(), pa.date32()])


def test_an_empty_table_is_not_a_missing_side(table, write, tmp_path):
    write("b/day=1/rows.csv", "k\n1\n")
    summary, _ = compare_in_memory(table([KEY]), pin(f"{tmp_path}/b", ReadOptions()), BY_KEY)
    assert any("day=…" in it and "not compared" in it for it in summary.warnings)
    assert any("shop.t" in it for it in summary.warnings)
    assert summary.tables["a"].model_dump() == {"kind": "iceberg", "version": 7, "delete_files": []}


def test_options_for_plain_files_drop_no_rows(table):
    side = table([KEY], pa.table({"k": [1, 2]}), read=ReadOptions(skip_last=1, delimiter=";"))
    summary, _ = compare_in_memory(side, side, BY_KEY)
    assert summary.counts["same"] == 2
    assert any("`skip_last` does nothing for a table" in it for it in summary.warnings)
    assert any("`delimiter` does nothing" in it for it in summary.warnings)


@pytest.mark.parametrize("out", ["t", "t/out", "t/_delta_log"])
def test_outputs_stay_out_of_the_tables_folder(table, tmp_path, out):
    with pytest.raises(BadInput, match=r"is within the folder of the table shop\.t"):
        run_comparison(table([KEY]), table([KEY]), BY_KEY, str(tmp_path / out))


@pytest.mark.parametrize("kind", ["delta", "glue"])
def test_field_ids_do_not_excuse_a_file_with_other_columns_where_the_table_goes_by_name(table, read, kind):
    rows = pa.table([[1]], schema=pa.schema([stored("col-1", pa.int64(), 1)]))
    side = table([field("k", "long"), field("v", "long")], (rows, {"constants": {"k": "1"}}), kind=kind)
    with pytest.raises(BadInput, match="it has none of the table's columns"):
        read(side)
