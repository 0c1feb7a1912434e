"""Blocks follow the bytes that rows really hold, however they are encoded and wherever the large ones lie."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tieout.connectors.locations import files_at
from tieout.formats.blocks import Reading
from tieout.formats.columnar.sizes import row_sizes
from tieout.formats.columnar.table_blocks import plain_batch, table_part
from tieout.formats.options import ReadOptions
from tieout.formats.parquet.decoding import GroupDecoder
from tieout.formats.parts import Opening, open_part

BLOCK, LIMIT = 100_000, 400_000
SMALL, LARGE = 3000, 3000
WORDS = [None] * SMALL + [f"{row % 50:02}" * 1000 for row in range(LARGE)]
TEXTS = pa.array(WORDS)
LISTS = pa.array([[]] * SMALL + [[word] for word in WORDS[SMALL:]])
PLAIN = {"use_dictionary": False}

STORED = {
    "dictionary": (TEXTS, {}),
    "between groups": (TEXTS, {"row_group_size": 100}),
    "pages of nulls": (TEXTS, {"data_page_size": 1, "write_batch_size": 10}),
    "full dictionary": (TEXTS, {"dictionary_pagesize_limit": 10, "write_batch_size": 10}),
    "declared dictionary": (TEXTS.dictionary_encode(), {}),
    "large text": (TEXTS.cast(pa.large_string()), {}),
    "json": (pa.ExtensionArray.from_storage(pa.json_(), TEXTS), {}),
    "plain": (TEXTS, PLAIN),
    "delta": (pa.array(sorted(WORDS, key=lambda it: it or "")), PLAIN | {"column_encoding": "DELTA_BYTE_ARRAY"}),
    "list of text": (LISTS, {}),
    "long lists": (pa.array([[]] * SMALL + [[0] * 250] * LARGE), {}),
    "struct": (pa.StructArray.from_arrays([TEXTS.is_null(), TEXTS], ["no", "text"]), {}),
    "map": (pa.array([[("a", word)] for word in WORDS], pa.map_(pa.string(), pa.string())), {}),
}
GIVEN = {
    "plain": TEXTS,
    "dictionary": TEXTS.dictionary_encode(),
    "runs": pc.run_end_encode(pa.array(sorted(WORDS, key=lambda it: it or ""))),
    "views": TEXTS.cast(pa.string_view()),
    "list of dictionary": pa.ListArray.from_arrays(LISTS.offsets, LISTS.values.dictionary_encode()),
    "fixed list": pa.FixedSizeListArray.from_arrays(TEXTS, 1),
    "map": STORED["map"][0],
    "struct": pa.StructArray.from_arrays([TEXTS.dictionary_encode()], ["text"]),
}


def blocks_of(part):
    return [read().data for read in part.blocks(part.shape, Reading("a", (), BLOCK))]


def opened(path):
    return open_part(*files_at(str(path)), Opening(ReadOptions(), [], 1, LIMIT))


@pytest.mark.parametrize("name", STORED)
def test_no_more_is_decoded_at_once_than_fits(name, tmp_path, monkeypatch):
    values, settings = STORED[name]
    pq.write_table(pa.table({"v": values}), tmp_path / "a.parquet", **settings)
    decoded, steps = [], GroupDecoder._steps
    monkeypatch.setattr(GroupDecoder, "_steps", lambda *it: (decoded.append(x.nbytes) or x for x in steps(*it)))
    part = opened(tmp_path / "a.parquet")
    blocks = blocks_of(part)
    assert max(decoded) <= LIMIT
    assert max(block.nbytes for block in blocks) <= 2 * BLOCK
    assert len(blocks) < 130
    assert [value for block in blocks for value in block["v"].to_pylist()] == values.to_pylist()
    assert name == "delta" or sum(part.seams()) > LARGE * 2000


@pytest.mark.parametrize("name", GIVEN)
def test_a_callers_table_is_cut_by_what_it_stands_for(name):
    batch = pa.record_batch({"v": GIVEN[name]}).slice(7)
    blocks = blocks_of(table_part(pa.table(batch), "a"))
    assert max(block.nbytes for block in blocks) <= 2 * BLOCK
    assert [value for block in blocks for value in block["v"].to_pylist()] == batch["v"].to_pylist()
    whole = plain_batch(batch, batch.schema)
    for start in (0, SMALL - 10, SMALL + 500):
        assert row_sizes(batch.slice(start, 20)).sum() == pytest.approx(whole.slice(start, 20).nbytes, abs=200)


def test_dicts_are_cut_by_their_real_size():
    blocks = blocks_of(table_part([{"v": word} for word in WORDS], "a"))
    assert max(block.nbytes for block in blocks) <= 2 * BLOCK
    assert sum(map(len, blocks)) == len(WORDS)


def test_tiny_row_groups_and_batches_are_joined(tmp_path):
    table = pa.table({"k": np.arange(2000)})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=2)
    for part in (opened(tmp_path / "a.parquet"), table_part(pa.Table.from_batches(table.to_batches(2)), "a")):
        assert blocks_of(part) == table.to_batches()


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_small_file_of_large_rows_stays_within_memory(tmp_path):
    rows = np.arange(200_000)
    texts = pa.DictionaryArray.from_arrays(pa.array(rows % 50, mask=rows < 100), WORDS[SMALL : SMALL + 50])
    pq.write_table(pa.table({"k": rows, "v": texts}), tmp_path / "a.parquet", store_schema=False)
    script = """
import re, pathlib, tieout
result = tieout.compare("a.parquet", "a.parquet", "k", out="out", memory="512MB")
print(result.summary.counts["same"], re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""
    same, peak = map(int, subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split())
    assert same == len(rows)
    assert peak * 1024 < 512_000_000
