"""What Spark's CSV writer makes of awkward texts, against its own Parquet of the same rows."""

import json
import subprocess

import pytest

import tieout
from tests.engine.spark.real_spark import BIN, environment
from tests.support.layouts import AWKWARD

pytestmark = pytest.mark.servers

_WRITER = """
import json, sys
from pyspark.sql import SparkSession
rows = SparkSession.builder.getOrCreate().createDataFrame(json.load(sys.stdin), "k int, v string, last string")
rows = rows.selectExpr("k", "k % 2 = 0 as even", "timestamp'2026-03-02 08:30:00.123' as at", "v", "last")
whole = {"ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}
rows.write.parquet("typed")
rows.write.options(**whole).csv("default")
rows.write.options(**whole, quoteAll=True, sep="~|~").csv("quoted")
rows.write.options(**whole, escape='"').csv("standard")
"""
COLUMNS = {"columns": ["k", "even", "at", "v", "last"]}
ESCAPED = COLUMNS | {"escape": "\\"}


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    rows = json.dumps([(number, text, None) for number, text in enumerate(AWKWARD)])
    command, settings = [BIN / "python", "-c", _WRITER], environment(folder, master="local")
    done = subprocess.run(command, input=rows, env=settings, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return lambda name, read, **more: tieout.compare(folder / "typed", {"path": folder / name, **read}, key="k", **more)


@pytest.mark.parametrize(("name", "read"), [("quoted", ESCAPED | {"delimiter": "~|~"}), ("standard", COLUMNS)])
def test_every_text_reads_back(compare, name, read):
    summary = compare(name, read).summary
    assert (summary.counts["same"], summary.differences, summary.warnings) == (len(AWKWARD), 0, [])


def test_by_default_it_leaves_a_backslash_outside_quotes_unescaped_which_is_warned_of(compare):
    result = compare("default", ESCAPED, on_error="continue")
    assert set(AWKWARD) - {row["v"] for row in result.same} == {"C:\\new\\table", "ends in\\", "\\."}
    assert any("a cell with no quotes has an `escape` in it" in it for it in result.summary.warnings)


def test_without_the_options_the_errors_name_them(compare):
    with pytest.raises(tieout.BadInput, match="set `columns`"):
        compare("default", {})
    with pytest.raises(tieout.BadInput, match="set escape"):
        compare("default", COLUMNS)
