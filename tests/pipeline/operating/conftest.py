import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.pipelines import as_csv

LOADER = """
import csv, json, pathlib, sys
result, held = json.load(sys.stdin), pathlib.Path("held.json")
if pathlib.Path("broken").exists():
    sys.exit(3)
rows = lambda output: {row[0]: int(row[1]) for row in list(csv.reader(open(result["outputs"][output])))[1:]}
prices = json.loads(held.read_text()) if held.exists() else {}
prices = {sku: price for sku, price in prices.items() if sku not in rows("in_a_only")}
held.write_text(json.dumps(prices | rows("different") | rows("in_b_only")))
print("loaded", result["date"])
"""
COMPARE = """
[compare]
a = "previous"
b = "in/{date}.csv"
key = "sku"
fail_over = { in_a_only = "30%" }
"""


class Shop:
    """A pipeline under cron, whose command step keeps a copy of the vendor's prices."""

    def __init__(self, command):
        self.tieout = command
        Path("in").mkdir()
        Path("load.py").write_text(LOADER)
        self.write(COMPARE)

    def write(self, settings):
        step = json.dumps([sys.executable, "-S", "load.py"])
        Path("prices.toml").write_text(f"{settings}\n[[then]]\ncommand = {step}\n")

    def night(self, day, prices=None, *flags):
        if prices is not None:
            Path(f"in/2026-03-{day:02}.csv").write_text(as_csv(prices))
        return self.tieout(f"run prices.toml --date 2026-03-{day:02}", *flags)

    def roll_back(self, to, *flags):
        to = f"2026-03-{to:02}" if isinstance(to, int) else to
        return self.tieout(f"rollback prices.toml --to {to} --reason", "it's a bad file", *flags)

    def paste(self, text):
        """Runs the last line of what was printed, split as a shell would."""
        program, *words = shlex.split(text.splitlines()[-1])
        assert program == "tieout"
        return self.tieout(*words)

    @property
    def held(self):
        return json.loads(Path("held.json").read_text())

    @property
    def history(self):
        return json.loads(self.tieout("history prices.toml --json").out)


@pytest.fixture
def shop(tieout):
    return Shop(tieout)
