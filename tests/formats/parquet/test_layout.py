"""Parquet files with footers or timestamps that Arrow's own writer would not give by default."""

import io
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tests.support.files import encoded

ROWS = [{"k": n} for n in range(7)]


def with_footer_edited(data, old, new):
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    assert data.count(old, start) == 1
    return data[:start] + data[start:].replace(old, new)


def claiming(count):
    """In Thrift's compact form, the file's row count stands just before its list of two row groups."""
    data = encoded("parquet", ROWS, row_group_size=4)
    data = with_footer_edited(data, bytes([0x16, 2 * 7, 0x19, 0x2C]), bytes([0x16, 2 * count, 0x19, 0x2C]))
    assert pq.read_metadata(io.BytesIO(data)).num_rows == count
    return data


def test_a_footer_that_says_no_rows_over_row_groups_that_have_some(write):
    assert tieout.compare(write("a.parquet", claiming(0)), ROWS, "k").same == ROWS


def test_a_footer_that_promises_more_rows_than_the_row_groups_hold(write):
    with pytest.raises(tieout.BadInput, match=r"a\.parquet: .* cut short or corrupt"):
        tieout.compare(write("a.parquet", claiming(9)), ROWS, "k")


def test_a_map_with_an_optional_key_is_unsupported_and_not_corrupt(write):
    table = pa.table({"k": [1], "m": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int32()))})
    required, optional = (bytes([0x25, 2 * repetition, 0x18, 3]) + b"key" for repetition in (0, 1))
    data = with_footer_edited(encoded("parquet", table, store_schema=False), required, optional)
    with pytest.raises(tieout.BadInput, match="not supported: it has a map whose keys are declared optional"):
        tieout.compare(write("a.parquet", data), ROWS, "k")


@pytest.mark.parametrize("nested", [False, True])
def test_int96_nanoseconds_count_though_only_the_last_row_has_any(write, nested):
    def file(name, last):
        at = pa.array(np.append(np.zeros(99_999, "int64"), last), pa.timestamp("ns"))
        table = pa.table({"k": range(len(at)), "at": pa.StructArray.from_arrays([at], ["t"]) if nested else at})
        return write(name, encoded("parquet", table, use_deprecated_int96_timestamps=True, row_group_size=50_000))

    a, b = file("a.parquet", 1), file("b.parquet", 2)
    assert tieout.compare(a, b, "k", out=a.parent / "out").summary.fields == {"at": 1}


def test_int96_with_both_nanoseconds_and_far_years_is_warned_of(write):
    table = pa.table({"k": [1], "fine": pa.array([1], pa.timestamp("ns")), "far": [datetime(9999, 12, 31)]})  # noqa: DTZ001
    a = write("a.parquet", encoded("parquet", table, use_deprecated_int96_timestamps=True))
    result = tieout.compare(a, a, "k")
    assert result.same[0]["far"].year == 9999
    assert "compared and written to the microsecond" in result.summary.warnings[0]


def test_a_struct_that_repeats_a_members_name_is_refused(write):
    table = pa.table({"k": [1], "s": pa.StructArray.from_arrays([pa.array([1]), pa.array([2])], ["x", "x"])})
    for side in (table, write("a.parquet", encoded("parquet", table))):
        with pytest.raises(tieout.BadInput, match='the struct "s" has two members of one name'):
            tieout.compare(side, ROWS, "k")
