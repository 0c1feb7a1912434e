"""Parquet's types come out as they went in, also by way of the disk."""

from datetime import datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tieout import BadInput
from tieout.engine.split import read_rows, split

WORDS = pa.dictionary(pa.int32(), pa.string())
COLUMNS = {
    "half": (pa.float16(), [1.5, 2.5]),
    "big": (pa.uint64(), [2**64 - 1, 2**64 - 2]),
    "wide": (pa.decimal256(50, 2), [Decimal("1.10"), Decimal("1.11")]),
    "narrow": (pa.decimal64(10, 2), [Decimal("1.10"), Decimal("1.11")]),
    "nanos": (pa.timestamp("ns", "Asia/Tokyo"), [1, 2]),
    "clock": (pa.time64("us"), [time(1), time(2)]),
    "span": (pa.duration("ms"), [timedelta(1), timedelta(2)]),
    "fixed": (pa.binary(2), [b"ab", b"\xff\x00"]),
    "uuid": (pa.uuid(), [UUID(int=1).bytes, UUID(int=2).bytes]),
    "word": (WORDS, ["ox", "elk"]),
    "view": (pa.string_view(), ["ox", "elk"]),
    "pair": (pa.list_(pa.int8(), 2), [[1, 2], [2, 1]]),
    "words": (pa.list_(WORDS), [["ox"], ["ox", None]]),
    "table": (pa.map_(pa.string(), pa.list_(pa.int8())), [[("a", [1])], [("a", [2])]]),
    "deep": (pa.struct([("at", pa.timestamp("ns")), ("by", WORDS)]), [{"at": 1, "by": "ox"}, {"at": 2, "by": "ox"}]),
}
ROWS = 30


def table(changed):
    columns = {
        name: pa.array([it[changed and k % 3 == 0] for k in range(ROWS)], kind) for name, (kind, it) in COLUMNS.items()
    }
    return pa.table({"k": range(ROWS), "nothing": pa.nulls(ROWS), **columns}, metadata={"owner": "sales"})


@pytest.fixture
def paths(tmp_path):
    for name in "ab":
        pq.write_table(table(name == "b"), tmp_path / f"{name}.parquet", row_group_size=8)
    return tmp_path / "a.parquet", tmp_path / "b.parquet"


@pytest.mark.parametrize("memory", [None, 1])
@pytest.mark.parametrize("resolve", ["b", "mix"])
def test_types_and_values_survive(make_task, paths, tmp_path, memory, resolve):
    task = make_task(*paths, memory=memory, resolve=resolve, output_format="parquet")
    assert split(task).fields == dict.fromkeys(COLUMNS, ROWS // 3)
    rows = list(read_rows(task.b))
    for output, expected in (
        ("same", [row for row in rows if row["k"] % 3]),
        ("different", rows[::3]),
        ("in_a_only", []),
    ):
        path = tmp_path / "out" / f"{output}.parquet"
        assert pq.read_schema(path) == pq.read_schema(paths[0])
        assert list(read_rows(make_task(path, path).a)) == expected
    assert pq.read_schema(tmp_path / "out/same.parquet").metadata[b"owner"] == b"sales"


@pytest.mark.parametrize("name", COLUMNS)
def test_any_type_can_be_a_key(make_task, paths, name):
    tally = split(make_task(*paths, key=["k", name], output_format="csv"))
    assert (tally.counts["same"], tally.counts["in_a_only"]) == (ROWS - ROWS // 3, ROWS // 3)


@pytest.mark.parametrize(
    "column",
    [
        pa.DictionaryArray.from_arrays(pa.array([0, 0], pa.uint32()), pa.array(["ox"], pa.string_view())),
        pa.array([7, 7]).dictionary_encode(),
        pa.RunEndEncodedArray.from_arrays([2], ["ox"]),
    ],
    ids=lambda column: str(column.type),
)
def test_a_table_may_be_encoded_in_any_way(make_task, tmp_path, column):
    encoded, plain = (pa.table({"k": [1, 2], "v": values}) for values in (column, column.to_pylist()))
    split(make_task(encoded, plain, output_format="parquet"))
    assert pq.read_table(tmp_path / "out/same.parquet").to_pylist() == plain.to_pylist()


@pytest.mark.parametrize(
    "column", [pa.array([(1, 2, 3)], pa.month_day_nano_interval()), pa.array([2**62], pa.timestamp("s"))]
)
def test_what_parquet_cannot_hold_is_refused_by_name(make_task, tmp_path, column):
    rows = pa.table({"k": [1], "v": column})
    with pytest.raises(BadInput, match=r'Parquet cannot hold .*"v"'):
        split(make_task(rows, rows, output_format="parquet"))
    assert not list(tmp_path.glob("out/*"))


def parts(folder, *tables, **settings):
    folder.mkdir()
    for number, rows in enumerate(tables):
        pq.write_table(rows, folder / f"{number}.parquet", **settings)
    return folder


def test_a_part_with_one_more_column_leaves_the_others_types(make_task, paths, tmp_path):
    folder = parts(tmp_path / "parts", table(False)[:10], table(False)[10:].append_column("new", pa.array([1] * 20)))
    assert split(make_task(folder, paths[0], output_format="parquet")).counts["same"] == 10
    same = tmp_path / "out/same.parquet"
    assert pq.read_schema(same).types[:-1] == pq.read_schema(paths[0]).types
    rows = list(read_rows(make_task(same, paths[0]).a))
    assert rows == [row | {"new": None} for row in read_rows(make_task(same, paths[0]).b)][:10]


@pytest.mark.parametrize("nullable", [True, False])
def test_a_member_that_a_later_part_adds_is_absent_from_the_earlier(make_task, tmp_path, nullable):
    grown = pa.struct([("x", pa.int64()), pa.field("y", pa.int64(), nullable)])
    first, second = (
        pa.table({"k": [1], "s": [{"x": 1}]}),
        pa.table({"k": [2], "s": pa.array([{"x": 1, "y": 2}], grown)}),
    )
    tally = split(make_task(parts(tmp_path / "parts", first, second), first, output_format="parquet"))
    assert (tally.counts["same"], tally.counts["in_a_only"]) == (1, 1)


@pytest.mark.parametrize(
    "moments", [pa.array([1_000_001, None], pa.timestamp("ns")), pa.array([datetime.fromisoformat("9999-12-31"), None])]
)
def test_int96_keeps_its_nanoseconds_and_its_far_years(make_task, tmp_path, moments):
    rows = pa.table({"k": [1, 2], "at": moments})
    assert split(make_task(parts(tmp_path / "old", rows, use_deprecated_int96_timestamps=True), rows)).fields == {}


@pytest.mark.parametrize("nested", [False, True])
def test_text_that_is_not_utf8_names_its_column(make_task, tmp_path, nested):
    texts = pa.array([b"caf\xe9"]).view(pa.string())
    folder = parts(
        tmp_path / "bad", pa.table({"k": [1], "v": pa.ListArray.from_arrays([0, 1], texts) if nested else texts})
    )
    with pytest.raises(BadInput, match=r'0\.parquet: the text in "v" is not UTF-8'):
        split(make_task(folder, folder))


def test_a_mix_of_two_types_warns_that_it_is_text(make_task):
    task = make_task(pa.table({"k": [1], "v": [2]}), [{"k": 1, "v": 2.5}], resolve="mix", output_format="parquet")
    assert split(task).warnings == ['A and B have different types in "v". The Different output holds them as text.']
