"""A feed with no key and its own spellings, each night against the night before."""

import json
from pathlib import Path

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
