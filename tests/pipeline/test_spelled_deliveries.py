"""A feed with no key and its own spellings, each night against the night before."""

import json
from pathlib import Path

import pytest

from tests.support.command import tieout as tieout
from tests.support.pipelines import four_counts

FILE = r"""
[compare]
a = "previous"
key = "*"

[compare.b]
path = "in/{date}.csv"
null = ['\N', "NULL"]
thousands = ","
timezone = "Europe/Paris"
scale = { cents = 0.01 }
"""
KEPT = 'at,cents,note\n2026-10-25 02:30:00,"$1,250",\\N\n'


def test_a_baseline_is_read_as_its_delivery_was(tieout):
    def night(day, text):
        Path(f"in/2026-10-{day}.csv").write_text(text)
        result = json.loads(tieout(f"run feed.toml --json --date 2026-10-{day}").out)
        assert result["status"] == "released"
        return four_counts(result)

    Path("in").mkdir()
    Path("feed.toml").write_text(FILE)
    assert night(26, KEPT + "2026-10-26 08:00:00,(5),\\N\n" * 2) == (0, 0, 0, 3)
    assert night(27, KEPT + "2026-10-26 07:00:00Z,5-,NULL\n") == (1, 2, 0, 0)
    assert night(28, KEPT.replace("$", "€")) == (2, 0, 0, 1)


@pytest.mark.parametrize(("format", "text"), [("csv", "id,v\n1,x\n"), ("jsonl", '{"id":1,"v":"x"}\n')])
def test_a_baseline_from_before_the_key_was_renamed_says_how_to_match_it(format, text, tieout):
    def night(day, key, rename):
        Path(f"{day}.{format}").write_text(text)
        sides = f'a = "previous"\nb = {{ path = "{{date:%d}}.{format}", rename = {rename} }}'
        Path("feed.toml").write_text(f"[compare]\nkey = {key}\n{sides}\n")
        return tieout(f"run feed.toml --json --date 2026-10-{day}")

    night(26, '"id"', "{}")
    failed = night(27, '"k"', '{ id = "k" }')
    said = (failed.out + failed.err).replace('\\"', '"')
    assert 'set key = { a = "id", b = "k" } for one run' in said
    assert "delimiter" not in said
    for day, key in ((27, '{ a = "id", b = "k" }'), (28, '"k"')):
        assert four_counts(json.loads(night(day, key, '{ id = "k" }').out)) == (0, 1, 0, 0)
