"""What a newcomer sees first: `make demo`, and the picture of its state machine."""

import re
import sys
from xml.etree import ElementTree

from examples.demo.diagram import PICTURE, demo_definition, transitions
from tests.support.tools import ROOT, output_of


def test_the_demo_waits_compares_releases_and_says_where_the_files_are(tmp_path):
    printed = output_of(sys.executable, "-m", "examples.demo", "--out", tmp_path, cwd=ROOT)

    _, _, late, cut_short, files = re.split(r"^Night ", printed, flags=re.MULTILINE)
    story = [
        *["has not arrived", "Wait 10 minutes"] * 3,
        "vendor uploads",
        "is ready",
        "load-prices is called",
        "Released",
    ]
    assert re.findall("|".join(story), late) == story
    for output, rows in {"in_a_only": 4, "same": 973, "different": 23, "in_b_only": 7}.items():
        assert re.search(rf"{output} +{rows} ", late)
        assert str(tmp_path / f"{output}.csv") in files
        assert len((tmp_path / f"{output}.csv").read_text().splitlines()) == 1 + rows
    assert "OverLimit" in cut_short
    assert "load-prices" not in cut_short
    assert (tmp_path / "report.html").as_uri() in files


def test_the_picture_shows_the_synthesized_definition():
    titles = (title.text for title in ElementTree.parse(PICTURE).iterfind(".//{*}g[@class='edge']/{*}title"))
    drawn = {tuple(title.strip().split("->")) for title in titles}
    defined = {(source, target) for source, target, _ in transitions(demo_definition())}
    assert drawn == defined, "Draw it again: .venv/bin/python -m examples.demo.diagram"
