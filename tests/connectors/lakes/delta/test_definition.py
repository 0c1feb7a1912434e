"""A Delta table's columns, partition values and features."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import tieout
from tests.support.delta import column, metadata, protocol

KEY = column("k", "long")


def struct(*members):
    return {"type": "struct", "fields": members}


def array(item):
    return {"type": "array", "elementType": item, "containsNull": True}


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping(table, rows, mode):
    def stored(number, kind):
        name = f"col-{number}" if mode == "name" else f"unrelated-{number}"
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number if mode == "id" else 50 - number)})

    def schema(*columns, day):
        settings = {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "9"}
        return metadata(column("k", "long", 1), *columns, column(day, "date", 5), partitioned=[day], settings=settings)

    def points(name, member):
        return column(name, array(struct(column(member, "long", 4))), 3)

    fields = [stored(1, pa.int64()), stored(2, pa.string()), stored(3, pa.list_(pa.struct([stored(4, pa.int64())])))]
    file = table.add(pa.table([[1], ["old"], [[(7,)]]], pa.schema(fields)), {"col-5": "2026-03-02"})
    table.commit(protocol("columnMapping"), schema(column("v", "string", 2), points("l", "x"), day="day"), file)
    table.commit(schema(points("points", "y"), column("v", "string", 6), day="on"))
    assert rows(0) == [{"k": 1, "v": "old", "l": [{"x": 7}], "day": date(2026, 3, 2)}]
    assert rows() == [{"k": 1, "points": [{"y": 7}], "v": None, "on": date(2026, 3, 2)}]


def test_type_widening(table, rows):
    def widened(name, old, new):
        return column(name, new, **{"delta.typeChanges": [{"fromType": old, "toType": new}]})

    file = table.add({"k": pa.array([1], pa.int16()), "d": [date(2026, 3, 2)], "n": [Decimal("1.5")]})
    columns = widened("k", "short", "long"), widened("d", "date", "timestamp_ntz")
    columns += (widened("n", "decimal(2,1)", "decimal(9,3)"),)
    table.commit(protocol("typeWidening", "timestampNtz"), metadata(*columns), file)
    assert rows(alone=True) == [{"k": 1, "d": datetime.fromisoformat("2026-03-02"), "n": Decimal("1.500")}]


def test_partition_values(table, rows):
    cases = [
        ("string", "a/b=%20 é", "a/b=%20 é"),
        ("string", "", None),
        ("integer", None, None),
        ("double", "1.0E10", 1e10),
        ("decimal(5,2)", "-1.50", Decimal("-1.50")),
        ("binary", "\u0001é", b"\1\xc3\xa9"),
        ("timestamp", "2026-03-02T10:00:00.000005Z", datetime(2026, 3, 2, 10, 0, 0, 5, UTC)),
        ("timestamp_ntz", "2026-03-02 10:00:00", datetime.fromisoformat("2026-03-02 10:00")),
    ]
    columns = [column(f"p{n}", kind) for n, (kind, _, _) in enumerate(cases)]
    file = table.add({"k": [1]}, {f"p{n}": text for n, (_, text, _) in enumerate(cases)}, "p0=other/x.parquet")
    table.commit(protocol("timestampNtz"), metadata(KEY, *columns, partitioned=[it["name"] for it in columns]), file)
    assert list(rows(alone=True)[0].values()) == [1, *(value for _, _, value in cases)]
    assert not any("UTC" in it for it in tieout.compare(table.folder, table.folder, "k").summary.warnings)


def test_a_partition_time_with_no_zone_is_warned_of(table):
    file = table.add({"k": [1]}, {"at": "2026-03-02 10:00:00"})
    table.commit(protocol(), metadata(KEY, column("at", "timestamp"), partitioned=["at"]), file)
    result = tieout.compare(table.folder, [{"k": 1, "at": datetime(2026, 3, 2, 10, tzinfo=UTC)}], "k")
    assert result.summary.counts["same"] == 1
    assert any('"at" times with no zone, which are read as UTC' in it for it in result.summary.warnings)


def test_partition_values_for_other_columns_are_refused(table, rows):
    table.commit(protocol(), metadata(KEY, column("p", "long"), partitioned=["p"]), table.add({"k": [1]}, {"q": "1"}))
    with pytest.raises(tieout.BadInput, match="partition values in the log are for other columns"):
        rows()


@pytest.mark.parametrize(
    ("actions", "name"),
    [
        ([protocol("catalogManaged")], "the feature catalogManaged"),
        ([protocol("deletionVectors", "somethingNew")], "the feature somethingNew"),
        ([{"protocol": {"minReaderVersion": 4, "minWriterVersion": 7}}], "reader version 4 of the protocol"),
        (
            [metadata(KEY, settings={"delta.coordinatedCommits.commitCoordinator-preview": "dynamodb"})],
            "the feature coordinatedCommits",
        ),
        ([metadata(KEY, settings={"delta.redirectWriterOnly-preview": "{}"})], "the feature redirectWriterOnly"),
        ([metadata(KEY, column("s", struct(column("v", array("variant")))))], 'the type variant, for the column "s.v"'),
        (
            [metadata(column("k", "string", **{"delta.typeChanges": [{"fromType": "long", "toType": "string"}]}))],
            'a change of "k" from long to string',
        ),
        (
            [protocol("columnMapping"), metadata(KEY, settings={"delta.columnMapping.mode": "hash"})],
            'the column mapping mode "hash"',
        ),
    ],
)
def test_what_is_not_supported_is_refused_by_name(table, rows, actions, name):
    table.commit(protocol("variantType", for_writers=["rowTracking"]), metadata(KEY), table.add({"k": [1]}))
    table.commit(*actions)
    assert rows(0, alone=True) == [{"k": 1}]
    with pytest.raises(tieout.BadInput, match=f"this Delta table uses {name}, which is not supported"):
        rows()
