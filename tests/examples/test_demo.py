"""What a newcomer sees first: `make demo`, and the picture of its state machine."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest

from examples.demo.diagram import PICTURE, demo_definition, transitions
from tests.support.tools import ROOT, output_of


@pytest.mark.long
def test_the_demo_tells_of_a_late_file_a_rejection_a_mistake_and_its_rollback(tmp_path):
    printed = output_of(sys.executable, "-m", "examples.demo", "--out", tmp_path, cwd=ROOT)

    _, _, late, _, good, bad, accepted, undone = re.split(r"^Night |^Somebody|^In the morning", printed, flags=re.M)
    story = [
        *["has not arrived", "Wait 10 minutes"] * 3,
        "vendor uploads",
        "is ready",
        "load-prices applies",
        "Released",
    ]
    assert re.findall("|".join(story), late) == story
    assert ("OverLimit" in bad, "load-prices" in bad) == (True, False)
    assert bad.split("\n")[-3].strip() in accepted
    assert "are free" in accepted
    assert re.search(r"The shop has \S+ products\n", good)[0] in undone
    assert re.search("Rolled back to 2026-03-05 by .*: the export was broken", undone)
    assert (tmp_path / "report.html").as_uri() in undone
    counts = json.loads((tmp_path / "summary.json").read_text())["counts"]
    assert len((tmp_path / "in_a_only.csv").read_text().splitlines()) == 1 + counts["in_a_only"] > 200


def test_the_picture_shows_the_synthesized_definition():
    titles = (title.text for title in ElementTree.parse(PICTURE).iterfind(".//{*}g[@class='edge']/{*}title"))
    drawn = {tuple(title.strip().split("->")) for title in titles}
    defined = {(source, target) for source, target, _ in transitions(demo_definition())}
    assert drawn == defined, "Draw it again: .venv/bin/python -m examples.demo.diagram"
