"""A JSON string may be longer than Arrow's own reader allows."""

import json

import pytest

import tieout


@pytest.mark.parametrize("other", [None, "\xe9"])
def test_a_string_of_over_a_megabyte_may_have_escapes(tmp_path, other):
    texts = ["\xe9 \n" * 150_000, "short\n"]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({"k": k, "v": v}) + "\n" for k, v in enumerate(texts * 2)))
    b = [{"k": k, "v": v} for k, v in enumerate([*texts, other, other])]

    counts = tieout.compare(tmp_path / "a.jsonl", b, key="k").summary.counts

    assert (counts["same"], counts["different"]) == (2, 2)
