"""Row groups that were encoded apart make the file that Arrow would have written in one go."""

import io
import math
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tieout.formats.parquet.joining import JoinedFile


def group(rows, width):
    columns = {
        "text": [f"é{n % 7}" * (n % 50) for n in range(rows)],
        "float": [None if n % 5 == 0 else n if n % 3 else math.nan for n in range(rows)],
        "flag": [n % 2 == 0 for n in range(rows)],
        "amount": pa.array([Decimal(n) for n in range(rows)], pa.decimal128(12, 2)),
        "deep": [{"items": [n, None], "at": {"name": str(n)}} for n in range(rows)],
    }
    return pa.table(columns | {f"c{n}": range(rows) for n in range(width)})


@pytest.mark.parametrize("width", [0, 20])
@pytest.mark.parametrize("sizes", [[5], [2, 3], [2, 9000, 2, 40], [3] * 17])
def test_the_bytes_are_those_of_one_writer(sizes, width):
    groups = [group(rows, width) for rows in sizes]
    schema = group(9, width).schema.with_metadata({"owner": "sales"})
    expected, found = io.BytesIO(), io.BytesIO()
    joined = JoinedFile(found)
    with pq.ParquetWriter(expected, schema) as writer:
        for table in (it.cast(schema) for it in groups):
            writer.write_table(table)
            pq.write_table(table, alone := pa.BufferOutputStream())
            joined.append(alone.getvalue())
    joined.finish()
    assert found.getvalue() == expected.getvalue()
