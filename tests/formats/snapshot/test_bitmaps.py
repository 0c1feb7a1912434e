"""Deletion vectors take away just their rows, wherever a block or a slice starts."""

import base64

import numpy as np
import pyarrow as pa
import pytest

from tests.support.lakes import bitmap, field, framed
from tieout.errors import BadInput

FIELDS = [field("k", "long")]


def in_file(offset=1, **more):
    return {"deletes": [{"kind": "bitmap", "file": 0, "offset": offset, **more}]}


def test_each_kind_of_container(table, read, stored):
    span, random = 1 << 16, np.random.default_rng(1)
    sparse, dense = random.choice(span, 4096, replace=False), span + random.choice(span, 30_000, replace=False)
    gone = {*sparse.tolist(), *dense.tolist(), *range(2 * span + 5, 4 * span + 9), 4 * span + 99}
    other, keys = framed(bitmap([1])), np.arange(4 * span + 100)
    vectors = stored("vectors.bin", b"\1" + other + framed(bitmap(gone)))
    file = pa.table({"k": keys}), in_file(1 + len(other), count=len(gone))
    side = table(FIELDS, file, delete_files=[vectors], row_group_size=50_000)
    assert np.array_equal(read(side)["k"], keys[~np.isin(keys, list(gone))])


@pytest.mark.parametrize("gone", [[], [0, 3, 9], range(10)])
def test_an_inline_bitmap_in_a_file_of_many_row_groups(table, read, gone):
    entry = {"deletes": [{"kind": "bitmap", "inline": base64.b64encode(bitmap(gone)).decode()}]}
    fields = [*FIELDS, field("note", "string", default="so long that a block holds few rows" * 40_000)]
    side = table(fields, (pa.table({"k": range(10)}), entry), row_group_size=4)
    assert read(side)["k"].to_pylist() == [k for k in range(10) if k not in gone]


@pytest.mark.parametrize(
    ("content", "entry", "message"),
    [
        (framed(bitmap([1]))[:-1], in_file(0), "cut short or corrupt"),
        (framed(bitmap([1]))[:-6] + b"\2\0" + framed(bitmap([1]))[-4:], in_file(0), "cut short or corrupt"),
        (framed(bitmap([1])), in_file(2), "cut short or corrupt"),
        (framed(bitmap([1]) + b"more"), in_file(0), "cut short or corrupt"),
        (framed(bitmap([1])), in_file(0, count=2), "does not fit that file, or the table's log"),
        (framed(bitmap([3])), in_file(0), "does not fit"),
        (framed(bitmap([2**32])), in_file(0), "does not fit"),
    ],
    ids=["short", "checksum", "offset", "long", "count", "past the end", "far past the end"],
)
def test_a_damaged_bitmap_is_refused(table, read, stored, content, entry, message):
    with pytest.raises(BadInput, match=rf"vectors\.bin: .*{message}"):
        read(table(FIELDS, (pa.table({"k": range(3)}), entry), delete_files=[stored("vectors.bin", content)]))
