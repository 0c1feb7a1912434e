import json
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieout.errors import BadInput
from tieout.formats.json import array as json_array
from tieout.formats.options import ReadOptions

awkward_text = st.text('\\"[]{},: \né', max_size=6)
values = st.recursive(
    st.none() | st.integers() | awkward_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward_text, inner, max_size=3),
    max_leaves=6,
)


@pytest.fixture
def opened(stored):
    def read(content):
        stream, unit = json_array.open_json(stored("a.json", content), ReadOptions())
        with stream:
            lines = np.frombuffer(stream.readall(), np.uint8)
            return (json_array.compacted(lines) if unit == "item" else lines).tobytes().decode(), unit

    return read


@given(items=st.lists(values, max_size=5), indent=st.sampled_from([None, 2]), chunk=st.integers(1, 40))
def test_each_item_becomes_a_line_wherever_chunks_end(opened, items, indent, chunk):
    with patch.object(json_array, "CHUNK_BYTES", chunk):
        lines, unit = opened(json.dumps(items, indent=indent) + "\n")
    assert (lines, unit) == ("".join(json.dumps(item, separators=(",", ":")) + "\n" for item in items), "item")


def test_spellings_are_kept_and_faults_are_not_mended(opened):
    lines, _ = opened('\ufeff [ {"n": 1.50, "e": 1E3, "s": "\\u00e9 x"},\r\n {"n": 1\n2} ]')
    assert lines == '{"n":1.50,"e":1E3,"s":"\\u00e9 x"}\n{"n":1 2}\n'


@pytest.mark.parametrize("content", ["", '{"k": 1}', '{"k": 1}\n{"k": 2}\n', '{"k":\n{"k": 2}\n'])
def test_json_lines_pass_through(opened, content):
    assert opened(content) == (content, "line")


def test_an_array_cut_anywhere_is_refused(opened):
    whole = '[{"k": "a]"}, {"k": [1]}]'
    for size in range(1, len(whole)):
        with pytest.raises(BadInput, match=r"a\.json: the JSON array is not closed"):
            opened(whole[:size])


@pytest.mark.parametrize("content", ["[{}][{}]", "[{}}", "[{},]", "[,{}]", "[{},,{}]", '[{"a\n"}]', "[] x"])
def test_a_corrupt_array_is_refused(opened, content):
    with pytest.raises(BadInput, match="corrupt"):
        opened(content)


@pytest.mark.parametrize("content", ['{\n  "data": [{"k": 1}]\n}', "<html>", "7"])
def test_other_json_is_refused(opened, content):
    with pytest.raises(BadInput, match="neither a JSON array nor JSON Lines"):
        opened(content)


def test_an_endless_item_is_refused(opened, monkeypatch):
    monkeypatch.setattr(json_array, "MAX_ROW_BYTES", 100)
    with pytest.raises(BadInput, match="item 2: the row is over the limit"):
        opened('[{}, {"k": "' + "x" * 200)
