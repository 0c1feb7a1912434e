import csv
import io
import random
from itertools import pairwise

import pytest

from tieout.connectors.locations import files_at
from tieout.engine.spark import cuts
from tieout.engine.spark.cuts import ByteRange, Cut, cuts_from, scan
from tieout.formats.parts import TextSeams


def cuts_of(tmp_path, text, size, seams):
    """`text` follows a header of one line."""
    (tmp_path / "f").write_bytes(b"h\n" + text.encode())
    (file,) = files_at(str(tmp_path / "f"))
    edges = [*range(2, file.size, size), file.size]
    return list(cuts_from((scan(ByteRange(file, *span, seams)) for span in pairwise(edges)), first_line=2))


def records_by_python(text, quote):
    lines = io.StringIO(text, newline="\n").readlines()
    reader = csv.reader(
        lines, delimiter=";", quotechar=quote or None, quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
    )
    return {Cut(2 + len("".join(lines[:count])), 2 + count) for count in [0, *(reader.line_num for _ in reader)]}


@pytest.mark.parametrize("seed", range(20))
def test_every_cut_is_where_python_starts_a_record(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(cuts, "CHUNK_BYTES", rng.choice([1, 7, 1000]))
    quote = ['"', '"', "'", "^", "\\", "]", ""][seed % 7]
    text = "".join(rng.choices([quote, quote, 2 * quote, '"', ";", "\n", "\r\n", "x", ","], k=400))
    for size in (1, 13, 50):
        found = cuts_of(tmp_path, text, size, TextSeams(delimiter=";", quote=quote))
        assert len(found) > 3
        assert set(found) <= records_by_python(text, quote)
        assert found == sorted(found)


def test_a_file_that_is_nearly_all_quoted_lines_is_still_cut_evenly(tmp_path):
    record = '1;"' + "line\n" * 19 + '"\n'
    assert len(cuts_of(tmp_path, record * 100, 1010, TextSeams(delimiter=";", quote='"'))) == 10


def test_quotes_mean_nothing_in_json_lines(tmp_path):
    assert cuts_of(tmp_path, '"a\n"b\n"c\n', 4, TextSeams()) == [Cut(2, 2), Cut(8, 4)]
