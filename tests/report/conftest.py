from dataclasses import replace

import pytest

import tieout
from tests.report.reading import Page
from tieout.comparison.options import CompareOptions
from tieout.engine.job import RunLabels, run_comparison
from tieout.engine.task import Side
from tieout.report.occasion import Occasion


@pytest.fixture
def report(tmp_path):
    """The page of a plain comparison."""

    def write(a, b, key="id", out="out", **options):
        tieout.compare(a, b, key, out=tmp_path / out, **options)
        return Page(tmp_path / out / "report.html")

    return write


@pytest.fixture
def night(tmp_path):
    """The page of a `previous` pipeline's run. With None for `a`, it is the first."""

    def write(a, b, options=None, enforce_limits=True, **occasion):
        run_comparison(
            replace(Side("previous", table=a), is_released=True),
            Side("prices.csv", table=b),
            CompareOptions.parse({"key": "id"} | (options or {})),
            str(tmp_path / "run"),
            labels=RunLabels("run-1", "prices", "2026-03-04"),
            occasion=Occasion(**occasion),
            enforce_limits=enforce_limits,
        )
        return Page(tmp_path / "run/report.html")

    return write
