"""Up to each stated limit a file is read. Past it, and where a file is broken, the run is refused."""

import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tieout import BadInput, TooLarge
from tieout.formats.limits import MAX_COLUMNS, MAX_DEPTH, MAX_ROW_BYTES

pytestmark = pytest.mark.slow

SMALL = "sku,v\n1,x\n"
ROW_AROUND = {
    "b.csv": ('sku,v\n1,"', '"\n'),
    "b.jsonl": ('{"sku":1,"v":"', '"}\n'),
    "b.json": ('[{"sku":1,"v":"', '"}]'),
}


def parquet(table):
    sink = io.BytesIO()
    pq.write_table(table, sink, compression="none", write_page_checksum=True)
    return sink.getvalue()


@pytest.mark.parametrize("name", ROW_AROUND)
def test_a_row_over_the_limit_is_refused_in_every_error_mode(compare, name):
    before, after = ROW_AROUND[name]
    with pytest.raises((BadInput, TooLarge), match=rf"{name}, (line|item) [12]: .*limit"):
        compare(SMALL, (name, before + "x" * (MAX_ROW_BYTES + 1) + after), on_error="continue")


def test_a_row_near_the_limit_is_read(compare):
    before, after = ROW_AROUND["b.csv"]
    assert compare(SMALL, before + "x" * (MAX_ROW_BYTES - 100) + after).summary.fields == {"v": 1}


def nested(depth):
    return "b.jsonl", '{"sku":1,"v":' + "[" * (depth - 1) + "]" * (depth - 1) + "}\n"


@pytest.mark.parametrize("output_format", ["jsonl", "csv", "parquet"])
def test_nesting_is_read_up_to_the_limit(compare, output_format):
    a = "a.jsonl", nested(MAX_DEPTH - 1)[1]
    assert compare(a, nested(MAX_DEPTH), output_format=output_format).summary.fields == {"v": 1}


@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 100_000])
def test_deeper_nesting_is_a_failed_row(compare, depth):
    with pytest.raises(BadInput, match=r"b\.jsonl, line 1: .*nested"):
        compare(SMALL, nested(depth))


def wide(columns):
    return ",".join(["sku", *map(str, range(1, columns))]) + "\n" + ",".join(["1"] * columns) + "\n"


def test_columns_are_read_up_to_the_limit(compare):
    assert compare(wide(MAX_COLUMNS), wide(MAX_COLUMNS)).summary.counts["same"] == 1
    with pytest.raises(BadInput, match=f"the limit is {MAX_COLUMNS:,}"):
        compare(SMALL, wide(MAX_COLUMNS + 1))


def test_json_with_more_names_than_a_table_holds_is_refused_as_csv(compare):
    rows = "".join(json.dumps({"sku": n, f"field{n}": 1}) + "\n" for n in range(MAX_COLUMNS))
    with pytest.raises((BadInput, TooLarge), match=f"{MAX_COLUMNS:,}"):
        compare(SMALL, ("b.jsonl", rows))


def test_too_many_pairs_are_refused_before_any_is_written(compare, tmp_path):
    one_key = "sku\n" + "1\n" * 100_000
    with pytest.raises((BadInput, TooLarge), match="10,000,000,000"):
        compare(one_key, one_key, matches="all")
    assert not list(tmp_path.glob("out/*"))


WHOLE = parquet(pa.table({"sku": range(1000), "v": ["some text"] * 1000}))
BROKEN = {
    "b.csv": 'sku,v\n1,x\n2,"cut in the mid',
    "b.csv.gz": gzip.compress(SMALL.encode() * 50)[:-6],
    "b.jsonl.zst": pa.compress(b'{"sku":1}\n' * 50, "zstd", asbytes=True)[:-3],
    "b.json": '[{"sku":1},{"sku":2}',
    "cut.parquet": WHOLE[:-20],
    "hollow.parquet": WHOLE[:4] + bytes(200) + WHOLE[204:],
    "flipped.parquet": WHOLE[:2000] + b"\xff" + WHOLE[2001:],
    "text.parquet": SMALL,
    "b.xlsx": SMALL,
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_fails_the_run_in_every_error_mode(compare, tmp_path, name):
    with pytest.raises(BadInput, match=name):
        compare(SMALL, (name, BROKEN[name]), on_error="port")
    assert not list(tmp_path.glob("out/*"))
