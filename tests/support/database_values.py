"""Columns of a database's values and of their copies, full of near misses, for tests that cross every pair."""

import csv
import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.definition import Dated, Json, Marked, Untyped

_ID = UUID("0ad9e1c0-0000-4000-8000-00000000beef")
_NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
_LONG = "123456789012345678901234567890123456789012345678901234567890123456789012345678901"
_TEXTS = [
    *("", " ", "ox", "OX ", '"ox"', "1", "1.5", "1.50", "10", "100", "0", "t", "f", "T", "true", "null", "NaN"),
    *("2026-03-02", "2026-03-02 12:00:00", "2026-03-02 12:00:00.000", "2026-03-02 13:00:00+01", "2026-03-02 00:00:00"),
    *("2026-03-02 12:00:00.001", "0000-00-00 00:00:00", "0000-00-00 00:00:00.000", "3 days", "-1 days +02:00:00"),
    *('{"a":1,"b":[1.0]}', '{"b": [1], "a": 1}', "[1 2]", "[12]", "[1, 2]", "{}", "[]", "{1,2}", "{1.50,NULL}"),
    *('{"a b","c\\"d",""}', '{"NULL"}', "{NULL}", "{{1,2},{3,4}}", "\\x00ff", "0x00FF", "AP8=", "\\x", str(_ID)),
    *(f"{_LONG}.10", "12345.5000000000000", "-0.050", "-5e-2", "-0.0", "{t,f}", "{1,NULL}", "{null}"),
]


def marked(mark, name="item"):
    return pa.field(name, pa.string(), metadata={"tieout.text": mark})


def _stored(value, field):
    """A value as its Arrow field holds it."""
    if value is None:
        return None
    if pa.types.is_list(field.type):
        return [_stored(item, field.type.value_field) for item in value]
    if field.metadata == marked("mixed").metadata:
        return f"x'{value.hex()}'" if isinstance(value, bytes) else json.dumps(value)
    if field.metadata:
        return value.text if isinstance(value, Json) else str(value)
    return value.bytes if isinstance(value, UUID) else value


@dataclass(frozen=True)
class Values:
    form: object
    """An Arrow field or type, "csv" or "jsonl"."""
    values: list
    """As the definition sees them."""

    def write(self, stem, values):
        """A file whose rows have their number in `n`, and these values in `v`."""
        if self.form == "jsonl":
            path = stem.with_suffix(".jsonl")
            path.write_text("".join(json.dumps({"n": n, "v": it}) + "\n" for n, it in enumerate(values)))
        elif self.form == "csv":
            with (path := stem.with_suffix(".csv")).open("w", newline="") as file:
                csv.writer(file).writerows([("n", "v"), *enumerate(values)])
        else:
            field = self.form.with_name("v") if isinstance(self.form, pa.Field) else pa.field("v", self.form)
            columns = [range(len(values)), [_stored(value, field) for value in values]]
            table = pa.table(columns, schema=pa.schema([("n", pa.int64()), field]))
            pq.write_table(table, path := stem.with_suffix(".parquet"))
        return str(path)


def _numbers(*texts):
    return [*map(Decimal, texts), None]


_DOCUMENTS = ["null", "1", " 1.0 ", '"1"', '"ox"', '""', "true", "[]", "{}", "[1, 2]", "[12]", '{"a": 1,\n"b": [1]}']
MARKED = {
    "number": Values(
        marked("number"),
        _numbers(
            "1.50",
            "1.5",
            "1",
            "10",
            "10.0",
            "0.000",
            "-0.05",
            "12345.5",
            "NaN",
            "-Infinity",
            f"{_LONG}.1",
            f"{_LONG}.2",
        ),
    ),
    "json": Values(marked("json"), [*map(Json, [*_DOCUMENTS, '{"b":[1.0],"a":1}', '["a b"]', '["ab"]']), None]),
    "cell": Values(marked("cell"), [*map(Marked, _TEXTS), None]),
    "dated": Values(marked("dated"), [*map(Dated, _TEXTS), None]),
    "mixed": Values(
        marked("mixed"), [1, 1.0, 1.5, True, b"\0\xff", b"", None, *map(Dated, ["1", "", "xo", "2026-03-02 12:00:00"])]
    ),
    "numbers": Values(pa.list_(marked("number")), [_numbers("1.5"), [Decimal(1), Decimal("2.0")], [], None]),
    "documents": Values(pa.list_(marked("json")), [[Json("1"), Json("2")], [Json("null")], [None], [Json("[12]")]]),
    "cells": Values(pa.list_(marked("cell")), [[Marked("1"), Marked("2")], [Marked("")], [None], [Marked("NULL")]]),
    "uuid": Values(pa.uuid(), [_ID, UUID(int=1), None]),
}
CELLS = Values("csv", list(map(Untyped, _TEXTS)))
PLAIN = {
    "csv": CELLS,
    "jsonl": Values("jsonl", [1, 1.5, True, "1", "ox", "", None, [], {}, [1, 2], {"a": 1, "b": [1]}, str(_ID)]),
    "text": Values(pa.string(), [*_TEXTS, None]),
    "integer": Values(pa.int64(), [1, 10, 100, 0, None]),
    "double": Values(pa.float64(), [1.5, 1.0, 12345.5, float("nan"), float("-inf"), float(_LONG), None]),
    "decimal": Values(pa.decimal128(38, 18), _numbers("1.5", "0", "10", "100", "12345.5", "1.500000000000000001")),
    "boolean": Values(pa.bool_(), [True, False, None]),
    "date": Values(pa.date32(), [_NOON.date(), date(2026, 3, 3), None]),
    "moment": Values(pa.timestamp("ms", "UTC"), [_NOON, _NOON.replace(microsecond=1000), _NOON.replace(hour=0), None]),
    "binary": Values(pa.binary(), [b"\0\xff", b"", b"ox", None]),
    "duration": Values(pa.duration("us"), [timedelta(3), timedelta(hours=-22), timedelta(0), None]),
    "integers": Values(pa.list_(pa.int64()), [[1, 2], [2, 1], [12], [], [None], None]),
    "doubles": Values(pa.list_(pa.float64()), [[1.5, None], [1.0, None], [10.0, None], [1.5]]),
    "booleans": Values(pa.list_(pa.bool_()), [[True, False], [True, None], [True, True]]),
    "texts": Values(pa.list_(pa.string()), [["a b", 'c"d', ""], ["NULL"], [None], [""], ["1", "2"]]),
    "grid": Values(pa.list_(pa.list_(pa.int64())), [[[1, 2], [3, 4]], [[1, 2]], [[12]]]),
    "struct": Values(pa.struct([("a", pa.int64()), ("b", pa.list_(pa.int64()))]), [{"a": 1, "b": [1]}, None]),
}
